"""Finds every place at which a request parts from its basis, and so can stop a read."""

from collections.abc import Iterator
from itertools import accumulate, zip_longest
from operator import attrgetter

from ...model.change import Change
from ...model.kinds import KINDS
from ...model.message import IGNORING_KEY_ORDER, Message, Tool, weight_of
from ...model.observation import Observation
from ...model.text import CHUNK, Text
from ..by_origin import Switch
from ..compare import Comparison
from ..history import Edit
from ..merge import merge_key
from ..text import only_wrapped_for_marker
from .records import START, Break, Place

_MESSAGES = Place("messages")
_SYSTEM = Place("system")
_SETTING_STARTS = {"all": START, "system": _SYSTEM, "messages": _MESSAGES}


def breaks_of(found: Comparison) -> list[Break]:
    """Places are in the basis."""
    old, new = found.old, found.new
    breaks: list[Break] = []
    if found.changes:
        breaks += _setting_breaks(found)
    if old.tools is not new.tools or old.late_tools != new.late_tools:
        breaks += _tool_breaks(found)
    if found.systems[0] is not found.systems[1]:
        breaks += _system_breaks(found)
    if found.edits:
        breaks += _history_breaks(found)
    if found.shared and (old.messages.marked or new.messages.marked):
        breaks += _marker_flips(old, new, found.shared)
    return breaks


def message_place(request: Observation, index: int, into: int = 0) -> Place:
    """Counted from the end, which is nearer to most of what is asked for."""
    after = weight_of(request.messages.items[index:])
    return Place("messages", request.messages.weight - after + into)


def text_span(old: Text, new: Text) -> tuple[int, int]:
    """The weights between which two texts part."""
    start = old.common_weight(new)
    return start, min(old.weight, start + old.weight_of(CHUNK))


def _setting_breaks(found: Comparison) -> Iterator[Break]:
    for change in found.merged.values():
        part = KINDS[change.kind].part
        if part == "route":
            yield Break("route", None, START, START, change)
        elif part == "settings" and (reach := found.new.settings.rules.invalidates.get(change.name or "")):
            # Providers seldom say how far a setting reaches, so it may stop a read anywhere ahead of the history.
            yield Break("settings", None, _SETTING_STARTS[reach], _MESSAGES, change)


def _tool_breaks(found: Comparison) -> Iterator[Break]:
    old, new = found.old, found.new
    weight = 0
    for before, after in zip_longest(old.tools_in_prefix, new.tools_in_prefix):
        if before and after and before[1].prefix == after[1].prefix:
            weight += before[1].weight
            continue
        index, width = (before[0], before[1].weight) if before else (len(old.tools.items), 0)
        by = _tool_change(found, [each[1] for each in (before, after) if each])
        beside = tuple(each for each in found.merged.values() if KINDS[each.kind].part == "tools" and each is not by)
        yield Break("tools", index, Place("tools", weight), Place("tools", weight + width), by, beside=beside)
        break
    if not found.same_tools:
        yield from _tools_outside_prefix(found, old, new)
        yield from _tools_outside_prefix(found, new, old)


def _tools_outside_prefix(found: Comparison, side: Observation, other: Observation) -> Iterator[Break]:
    """For tools that only `side` has, and that stand in the system prompt or the history."""
    if not (side.late_tools or any(map(attrgetter("in_system"), side.tools.items))):
        return
    old = found.old
    present = {tool.exact for tool in other.tools.items}
    for index, tool in enumerate(side.tools.items):
        if tool.exact in present:
            continue
        announced = (side.late_tools or {}).get(tool.identity, len(old.messages.items))
        if tool.in_system:
            yield Break("tools", min(index, len(old.tools.items)), _SYSTEM, _SYSTEM, _tool_change(found, [tool]))
        elif announced < len(old.messages.items):  # its announcement comes and goes with it
            place = message_place(old, announced)
            yield Break("messages", announced + old.leading_system_count, place, place, _tool_change(found, [tool]))


def _tool_change(found: Comparison, tools: list[Tool]) -> Change | None:
    names = {None, *(tool.name for tool in tools)}  # a reordering has no name
    for change in found.changes:
        if KINDS[change.kind].part == "tools" and change.name in names:
            return found.merged[merge_key(change)]
    return None


def _system_breaks(found: Comparison) -> Iterator[Break]:
    old, new = found.systems
    if old.exact == new.exact or (found.new.settings.rules.instructions_never_cached and _only_field_changed(found)):
        return
    if only_wrapped_for_marker(old, new):
        yield Break("system", None, _SYSTEM, _SYSTEM, Change("system_changed", detail="shape", offset=0), certain=False)
        return
    # At a compaction, a host may fold a prompt that it had appended into the first one.
    kinds = ("system_changed", "compacted", "pruned")
    by = next((change for change in found.merged.values() if change.kind in kinds), None)
    start, end = text_span(old, new)
    if old.ignoring_shape == new.ignoring_shape:
        start = old.weight_of(old.common_blocks(new)) if old.blocks != new.blocks else 0
    yield Break("system", None, Place("system", start), Place("system", end), by)


def _only_field_changed(found: Comparison) -> bool:
    """Whether it was Responses' `instructions` that changed, and no leading message."""
    old, new = found.old, found.new
    if new.format != "openai-responses":
        return False
    return (old.system_field or old.system).exact != (new.system_field or new.system).exact


def _history_breaks(found: Comparison) -> Iterator[Break]:
    """One for the first edit of each kind, since a provider may ignore some kinds."""
    old = found.old
    firsts: dict[tuple[object, object], Edit] = {}
    for edit in found.edits:
        firsts.setdefault((edit.kind, edit.detail), edit)
    last = max(edit.at for edit in firsts.values())
    ahead = [0, *accumulate(message.weight for message in old.messages.items[:last])]
    for edit in firsts.values():
        start, end = _span(edit, found)
        places = Place("messages", ahead[edit.at] + start), Place("messages", ahead[edit.at] + end)
        by = found.merged.get(_removal_behind(edit, found) or Change(edit.kind, detail=edit.detail).slot)
        yield Break("messages", edit.at + old.leading_system_count, *places, by)


def _removal_behind(edit: Edit, found: Comparison) -> tuple[object, ...] | None:
    """Other text in the place of a run of messages is a summary that nobody announced. Their going is the cause."""
    if edit.kind != "message_changed" or edit.detail not in ("text", "media"):
        return None
    is_followed = any(each.kind == "messages_removed" and each.at == edit.at + 1 for each in found.edits)
    return Change("messages_removed").slot if is_followed else None


def _span(edit: Edit, found: Comparison) -> tuple[int, int]:
    """The weights within the message between which the edit begins."""
    if edit.successor is None:
        return 0, 0
    message = found.old.messages.items[edit.at]
    start = message.common_start(edit.successor)
    old, new = found.old.opening, found.new.opening
    if edit.at == 0 and old and new and old.chunks != new.chunks:
        in_text, end = text_span(old, new)
        return max(start, in_text), max(start, end)
    return start, message.weight


def _marker_flips(old: Observation, new: Observation, shared: int) -> Iterator[Break]:
    """A string that became a block to carry a marker is no finding, but some servers render the two differently."""
    for index in sorted({*old.messages.marked, *new.messages.marked}):
        if index < shared and _differs_in_form(old.messages.items[index], new.messages.items[index]):
            at = index + old.leading_system_count
            by = Change("message_changed", detail="shape", index=at, count=1)
            place = message_place(old, index)
            yield Break("messages", at, place, place, by, certain=False)
            return


def _differs_in_form(old: Message, new: Message) -> bool:
    return old is not new and old.fingerprints[IGNORING_KEY_ORDER] != new.fingerprints[IGNORING_KEY_ORDER]


def toggles(found: Comparison, flipped: set[Switch]) -> Iterator[Break]:
    """For switches that a message can flip: the first image, and citations."""
    if "citations" in flipped:
        yield Break("system", None, _SYSTEM, _SYSTEM, Change("setting_changed", name="citations"), certain=False)
    elif found.shared and "images" in flipped:
        by = Change("setting_changed", name="images")
        yield Break("messages", found.old.leading_system_count, _MESSAGES, _MESSAGES, by, certain=False)
