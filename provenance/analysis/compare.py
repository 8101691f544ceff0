"""Two observations in, every change between them out, in prefix order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..model.change import Change, Rewrite
from ..model.observation import Observation, Settings
from ..model.text import Text
from ..model.usage import USUAL_RATE
from .history import Edit, SameEnd, common_end, history_edits, runs_of_edits, shared_prefix
from .labels import label
from .merge import merged
from .rules import host_changes
from .text import opening_change, system_change
from .tools import is_reordering, tool_changes


@dataclass(slots=True, repr=False)
class Comparison:
    """It refers to both requests, so it is not kept."""

    old: Observation
    new: Observation
    systems: tuple[Text, Text]  # as far as they can be compared
    changes: list[Change]
    merged: dict[tuple[object, ...], Change]  # like changes joined, by `merge_key`
    same_tools: bool = True  # the very same records, in whatever order
    shared: int | None = None  # messages that both begin with; None if the provider holds the history
    appended: bool = False  # the new request has all of the old one's messages, or the provider has them
    edits: Sequence[Edit] = ()  # what became of the other messages
    same_end: SameEnd | None = None
    folded: int = 0  # the weight of appended system prompts that the host has folded into the first


def compare(old: Observation, new: Observation, rewrites: Mapping[int, Rewrite], rate: float) -> Comparison:
    """`rewrites` is what the host says it did to `old`'s messages. `rate` is the tokens for a unit of weight."""
    found = compare_heads(old, new, rate)
    changes = len(found.changes)
    if new.server_history is not None:
        found.appended = True
    elif old.server_history is None:
        found.shared = shared_prefix(old.messages.items, new.messages.items)
        found.appended = found.shared == len(old.messages.items)
        if not found.appended:
            _compare_history(found, found.shared, rewrites, rate)
    if old.instructions is not None:
        found.changes += host_changes(old, new)
    if len(found.changes) > changes:
        found.merged = merged(found.changes)
    return found


def compare_heads(old: Observation, new: Observation, rate: float = USUAL_RATE) -> Comparison:
    """Only what stands ahead of the history."""
    systems = old.system, new.system
    if old.server_history is not None or new.server_history is not None:
        # System messages stay in a history that the provider holds, so only the field can be compared.
        systems = old.system_field or old.system, new.system_field or new.system
    changes: list[Change] = []
    if old.settings is not new.settings:
        changes += _setting_changes(old.settings, new.settings)
    if new.server_history is not None and new.format == "anthropic":  # a thread keeps its tools and system prompt
        return Comparison(old, new, (old.system, old.system), changes, merged(changes), old.tools is new.tools)
    same_tools = old.tools is new.tools or is_reordering(old.tools, new.tools)
    if old.tools is not new.tools:
        changes += tool_changes(old.tools.items, new.tools.items, same_tools)
    before, after = old.system_update or systems[0], new.system_update or systems[1]
    if before is not after and (change := system_change(before, after, rate)):
        changes.append(change)
    return Comparison(old, new, systems, changes, merged(changes) if changes else {}, same_tools)


def has_same_history(old: Observation, new: Observation) -> bool:
    before, after = old.messages.items, new.messages.items
    return old.server_history == new.server_history and len(before) == len(after) == shared_prefix(before, after)


def _setting_changes(old: Settings, new: Settings) -> Iterator[Change]:
    if old.provider_identity != new.provider_identity:
        yield Change("provider_changed", before=old.provider, after=new.provider)
    if old.model_identity != new.model_identity:
        yield Change("model_changed", before=old.model, after=new.model)
    for name in sorted(old.values | new.values):
        if old.values.get(name) != new.values.get(name):
            yield Change("setting_changed", name=name)


def _compare_history(found: Comparison, shared: int, rewrites: Mapping[int, Rewrite], rate: float) -> None:
    old, new = found.old, found.new
    before, after = old.messages.items, new.messages.items
    if old.system_update and not new.system_update:
        folded: dict[int, Rewrite] = {at: "folded" for at, message in enumerate(before) if message.role == "system"}
        rewrites = folded | dict(rewrites)
        found.folded = sum(before[at].weight for at in folded if rewrites[at] == "folded")
    found.same_end = None if rewrites else common_end(before, after, shared)
    found.edits = edits = history_edits(before, after, shared, rewrites, found.same_end)
    opening = _opening_change(found)
    if opening:
        edits[0].detail = opening.detail
    changes = []
    for run in runs_of_edits(edits):
        first = run[0]
        changes.append(
            Change(first.kind, detail=first.detail, index=first.at + old.leading_system_count, count=len(run))
        )
        label(changes[-1], run, old, new, rate)
    if opening:
        changes[0].offset = opening.offset
    found.changes += changes


def _opening_change(found: Comparison) -> Change | None:
    """Hosts put their context in the first message, so an edit of its text is looked at as closely as a prompt's."""
    old, new = found.old.opening, found.new.opening
    if not (old and new and found.edits):
        return None
    first = found.edits[0]
    if first.at or first.detail != "text" or first.successor is not found.new.messages.items[0]:
        return None
    return opening_change(Change("message_changed", detail="text"), old, new)
