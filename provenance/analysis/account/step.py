"""Reduces a request and its basis to the numbers that the account needs once usage has come."""

from ...model.change import Change
from ...model.message import MAX_MARKERS, Mark, Message
from ...model.observation import Observation
from ..by_origin import REASONING, WeightsByOrigin, first_droppable_reasoning
from ..compare import Comparison
from .breaks import breaks_of, message_place, toggles
from .kept import weigh
from .records import CacheHistory, Place, RequestUsage, Step


def awaiting_usage(
    request: Observation, by_origin: WeightsByOrigin, history: CacheHistory, at: float, recorded: bool
) -> RequestUsage:
    settings = request.settings
    parts = request.tools_weight, request.system.weight, request.messages.weight
    numbers = RequestUsage(
        sum(parts),
        *parts,
        by_origin.weights,
        by_origin.tools,
        by_origin.sections,
        settings.rules,
        settings.markers_only,
        settings.lifetime,
        settings.service_tier,
        request.on_wire,
        request.server_history is not None,
        request.server_prefix,
        settings.must_call,
        request.price,
        history,
        at,
        recorded,
    )
    if request.messages.marked or request.system.marks or request.tools.marked or settings.mark:
        _add_marks(numbers, _marks(request))
    if settings.rules.instructions_never_cached and request.format == "openai-responses":
        numbers.never_cached = (request.system_field or request.system).weight
    return numbers


def has_same_marks(old: Observation, new: Observation) -> bool:
    return [place for place, _ in _marks(old)] == [place for place, _ in _marks(new)]


def step_of(found: Comparison, before: WeightsByOrigin, after: WeightsByOrigin) -> Step:
    old, new = found.old, found.new
    step = weigh(found)
    if found.changes:
        _note_changes(step, found)
    step.breaks = breaks = breaks_of(found)
    if found.shared is None:
        return step
    if (before.switches or after.switches) and new.settings.rules.toggles:
        breaks += toggles(found, before.switches.keys() ^ after.switches.keys())
    if found.edits:
        return step
    if REASONING in before.weights:
        step.droppable_reasoning = _droppable_reasoning(old, new)
    if old.messages.marked or old.settings.mark:
        step.blocks_past_marker = _blocks_past_marker(old, new)
    return step


def _add_marks(request: RequestUsage, marks: list[tuple[Place, Mark]]) -> None:
    _, last = marks[-1]
    request.marks = [place for place, _ in marks]
    request.explicit_marks = last.explicit
    request.lifetime = last.lifetime or request.lifetime


def _marks(request: Observation) -> list[tuple[Place, Mark]]:
    marks: list[tuple[Place, Mark]] = []
    tools, messages = request.tools.items, request.messages.items
    for index in request.tools.marked:
        marks.append((Place("tools", sum([tool.weight for tool in tools[: index + 1]])), tools[index].marks[0]))
    for mark in request.system.marks:
        marks.append((Place("system", mark.weight), mark))
    for index in request.messages.marked[-MAX_MARKERS:]:
        marks += [(message_place(request, index, mark.weight), mark) for mark in messages[index].marks]
    if request.settings.mark:
        marks.append((Place("messages", request.messages.weight), request.settings.mark))
    return marks


def _note_changes(step: Step, found: Comparison) -> None:
    old, new = found.old, found.new
    by_kind: dict[str, Change] = {change.kind: change for change in found.merged.values()}
    step.same_route = old.settings.route == new.settings.route
    step.same_provider = old.settings.provider_identity == new.settings.provider_identity
    step.setting_change = by_kind.get("setting_changed")
    step.compacted = "compacted" in by_kind or "pruned" in by_kind
    if new.system_update and "system_changed" in by_kind:
        step.resent = min(new.system_update.weight, old.prompt.weight, step.added)
        step.resent_by = by_kind["system_changed"]


def _droppable_reasoning(old: Observation, new: Observation) -> Place | None:
    before = old.messages.items
    index = first_droppable_reasoning(before, new.messages.items[len(before) :])
    return None if index is None else message_place(old, index)


def _blocks_past_marker(old: Observation, new: Observation) -> int:
    """0 if the new request has no marker from there on."""
    if not old.messages.items:
        return 0
    index, block = _marked_blocks(old)[-1]
    for next_index, next_block in _marked_blocks(new):
        if (next_index, next_block) >= (index, block):
            between: list[Message] = new.messages.items[index:next_index]
            if not new.settings.rules.merges_tool_blocks:
                return sum([message.blocks for message in between]) + next_block - block
            first, last = new.messages.items[index], new.messages.items[next_index]
            return sum(map(_positions, between)) + min(next_block, _positions(last)) - min(block, _positions(first))
    return 0


def _positions(message: Message) -> int:
    """Its blocks, where all of its calls or results count as one."""
    return message.blocks - max(0, sum(1 for piece in message.details.pieces if piece.call) - 1)


def _marked_blocks(request: Observation) -> list[tuple[int, int]]:
    """Each marker's message, and its block there."""
    messages = request.messages.items
    marked = [(index, mark.blocks) for index in request.messages.marked for mark in messages[index].marks]
    if request.settings.mark:
        marked.append((len(messages) - 1, messages[-1].blocks))
    return marked
