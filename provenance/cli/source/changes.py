"""What the observer says of a request, in the terms that this package needs."""

from collections.abc import Sequence

from ...analysis.merge import owner_of
from ...report.schema import FindingValue

_SIGNS = {"messages_inserted": 1, "messages_removed": -1}


def topic_of(change: FindingValue) -> object:
    """Equal for the changes that one row or finding sums up."""
    is_named = change.kind in ("tool_changed", "tool_added", "tool_removed", "setting_changed", "content_repeated")
    return change.kind, change.detail, owner_of(change.name or "") if is_named else None


def new_index(change: FindingValue, changes: Sequence[FindingValue]) -> int:
    """A change's index counts in the older request. This is the same place in the newer one."""
    index = change.index or 0
    earlier = [each for each in changes if each.index is not None and _order(each) < _order(change)]
    return max(0, index + sum(_SIGNS.get(each.kind, 0) * (each.count or 1) for each in earlier))


def _order(change: FindingValue) -> tuple[int, bool]:
    """Messages are inserted ahead of the one that has their index."""
    return change.index or 0, change.kind != "messages_inserted"
