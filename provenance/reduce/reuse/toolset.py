"""Reduces a list of tools, reading closely only those that an earlier request did not have.

The list seldom changes, so one digest covers it. If that differs, the tools are looked up one by one.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ...model.message import Tool
from ...model.observation import Toolset
from ...model.reuse import KnownTools
from ...safety.fingerprint import fingerprint, number_of
from .json_spans import JsonList, remember
from .known_json import remember_shuffled
from .raw_digest import item_numbers, raw_digest
from .shuffled import ShuffledTools

_AT_ONCE = 64  # tools. It keeps the buffer in the processor's cache
_TELLING_ORDER = 4  # tools that show whether a list was shuffled


def reduce_toolset(values: Sequence[Any], earlier: Toolset | None, reduce: Callable[[Any], Tool]) -> Toolset:
    raw = _digest_of_all(values) if earlier and earlier.raw else None
    if earlier and raw and raw == earlier.raw:
        return earlier
    values, numbers = item_numbers(values)
    items: list[Any] = _look_up(values, numbers, earlier.known) if earlier else [None] * len(numbers)
    order = number_of(numbers[:_TELLING_ORDER])
    is_shuffled = earlier is not None and order != earlier.order and any(items[:_TELLING_ORDER])
    if earlier and earlier.known.in_any_order == _in_any_order(numbers):
        tools = Toolset(items, earlier.weight, _marked(items) if earlier.marked else (), earlier.known, order)
    else:
        items = [tool or reduce(values[at]) for at, tool in enumerate(items)]
        tools = Toolset(items, sum([tool.weight for tool in items]), _marked(items), _known(numbers, items), order)
    if is_shuffled:  # they will likely be shuffled again, so a digest of them all would be work in vain
        remember_shuffled(tools)
    else:
        tools.raw, tools.span = raw or _digest_of_all(values), remember(values)
    return tools


def _look_up(values: Sequence[Any], numbers: list[int], known: KnownTools) -> list[Any]:
    """Each one's record, or None."""
    if type(values) is ShuffledTools and values.known is known:
        return values.found
    return [*map(known.by_number.get, numbers)]


def _in_any_order(numbers: list[int]) -> int:
    """Equal for the same tools, each as often. All that was worked out for them then holds, but for their places."""
    return number_of(sum(numbers))


def _known(numbers: list[int], items: list[Tool]) -> KnownTools:
    names = {tool.identity for tool in items if tool.identity}
    by_number = dict(zip(numbers, items, strict=True))
    providers = tuple([tool.name for tool in items if tool.is_providers])
    return KnownTools(by_number, _in_any_order(numbers), len(names) == len(items), providers)


def _marked(items: list[Tool]) -> tuple[int, ...]:
    return tuple([at for at, tool in enumerate(items) if tool.marks])


def _digest_of_all(values: Sequence[Any]) -> bytes | None:
    if type(values) is ShuffledTools:
        return None
    if type(values) is JsonList:
        return values.digest()
    digests = [raw_digest(values[at : at + _AT_ONCE])[1] for at in range(0, len(values), _AT_ONCE)]
    return digests[0] if len(digests) == 1 else fingerprint(digests)
