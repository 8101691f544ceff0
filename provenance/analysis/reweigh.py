"""Weighs a request by origin from the weights of its basis, so that what both have is not gone through again."""

from typing import TypeVar

from ..model.message import ANSWER_ROLES, CONTENT_SIZE, Message
from ..model.observation import Observation
from .by_origin import (
    MAX_CALLED,
    MAX_ROWS,
    SYSTEM,
    TOOLS,
    WeightsByOrigin,
    add_messages,
    from_the_start,
    section_shares,
    tool_shares,
    weigh_part,
)
from .compare import Comparison
from .history import SameEnd
from .tools import declared_names

Key = TypeVar("Key")
_SHORT_HEAD = 0.25  # of the history. Two longer heads take about as long to weigh as all of it


def reweigh(earlier: WeightsByOrigin, found: Comparison) -> WeightsByOrigin:
    """`earlier` is that of the older request."""
    old, new = found.old, found.new
    by_origin = WeightsByOrigin(
        earlier.weights.copy(),
        earlier.tools if found.same_tools else tool_shares(new),
        earlier.sections if old.system is new.system else section_shares(new),
        earlier.declared if found.same_tools else _declared(new, earlier.declared),
        earlier.calls.copy(),
        earlier.contents,
        earlier.repeats.copy(),
        earlier.repeated.copy(),
        {},
        earlier.switches.copy(),
        earlier.memory,
    )
    if old.system is not new.system and _repeats_depend_on_system(new, earlier):
        start = None
    elif found.appended:
        start = len(old.messages.items)
    elif found.same_end and found.same_tools:
        start = _replace_head(by_origin, old.messages.items, new.messages.items, found.same_end)
    else:
        start = None
    if start is None:
        return from_the_start(new, by_origin.tools, by_origin.declared, dict.fromkeys(earlier.calls, 0))
    if new.server_history is not None:
        start = by_origin.memory = 0
    if new.server_history is not None and new.format == "anthropic":  # a thread keeps its tools and system prompt
        by_origin.tools, by_origin.sections = earlier.tools, earlier.sections
    else:
        by_origin.weights[TOOLS] = new.tools.weight
        by_origin.weights[SYSTEM] = new.system.weight
    add_messages(by_origin, new.messages.items, start)
    return by_origin


def _declared(request: Observation, earlier: dict[int, str]) -> dict[int, str]:
    """A tool that was withdrawn still names its calls in the history."""
    kept = earlier if len(earlier) < MAX_CALLED else {}
    return kept | declared_names(request)


def _repeats_depend_on_system(new: Observation, earlier: WeightsByOrigin) -> bool:
    """Whether another system prompt may add a repeat or take one away. A history that the server holds must be kept."""
    blocks = new.system.blocks
    return new.server_history is None and bool(earlier.repeats or len(set(blocks)) < len(blocks))


def _replace_head(by_origin: WeightsByOrigin, old: list[Message], new: list[Message], end: SameEnd) -> int | None:
    """After a sliding window or an early edit: takes the start of the old history away, and adds that of the new one.

    Returns the index of the first message that is still to be added; or None, if all must be weighed anew.
    """
    cut = _start_of_an_answer(old, end.in_old)
    if cut is None or len(by_origin.weights) >= MAX_ROWS:
        return None
    went = weigh_part(old[:cut], old[cut:], by_origin.declared)
    came = weigh_part(new[: cut - end.in_old + end.in_new], old[cut:], by_origin.declared)
    for content in _each_content(went):
        if content in by_origin.repeats:
            return None
        by_origin.contents = by_origin.contents.replace(content, b"")
    if came.repeats or any(content in by_origin.contents for content in _each_content(came)):
        return None
    by_origin.contents += came.contents
    by_origin.memory += came.memory - went.memory
    _shift(by_origin.weights, went.weights, came.weights)
    _shift(by_origin.switches, went.switches, came.switches)
    _shift(by_origin.calls, went.calls, came.calls)
    by_origin.calls = dict.fromkeys(went.calls, 0) | by_origin.calls
    return end.in_new + end.length


def _start_of_an_answer(messages: list[Message], after: int) -> int | None:
    """A result is named by its call, so a head ends only where every call has its result. None if that is far on."""
    for index in range(after + 1, int(_SHORT_HEAD * len(messages))):
        if messages[index].role in ANSWER_ROLES and messages[index - 1].role not in ANSWER_ROLES:
            return index
    return None


def _each_content(by_origin: WeightsByOrigin) -> list[bytes]:
    return [by_origin.contents[at : at + CONTENT_SIZE] for at in range(0, len(by_origin.contents), CONTENT_SIZE)]


def _shift(counts: dict[Key, int], went: dict[Key, int], came: dict[Key, int]) -> None:
    """Drops a key of which nothing is left."""
    for key, count in came.items():
        counts[key] = counts.get(key, 0) + count
    for key, count in went.items():
        counts[key] = counts.get(key, 0) - count
        if counts[key] <= 0:
            del counts[key]
