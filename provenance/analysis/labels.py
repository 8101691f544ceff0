"""Says of a change in the history whose content it was, by how much it grew, and which usual habit it looks like."""

from collections.abc import Sequence

from ..model.change import Change, Origin, Pattern
from ..model.lines import Lines
from ..model.message import ANSWER_ROLES, SIZEABLE, Message, weight_of
from ..model.observation import Observation
from ..safety.names import WITHHELD
from .history import Edit
from .tools import declared_names, tools_called

_A_TURN = 100  # the weight by which a text must grow, if that is to be more than an edit
_NEARLY_ALL = 0.85  # of a text that is still there, if it was only added to. A line or two may change beside that


def label(change: Change, edits: Sequence[Edit], old: Observation, new: Observation, rate: float) -> None:
    """`edits` are those that the change stands for. `rate` is the tokens for a unit of weight."""
    before = old.messages.items
    went = [before[edit.at] for edit in edits if edit.kind != "messages_inserted"]
    came = [message for edit in edits if (message := edit.successor or edit.inserted)]
    change.grown = round(rate * (weight_of(came) - weight_of(went)))
    if went or came:
        change.origin, change.name = _main_origin(went or came, old, new, edits[0].at)
    if change.kind == "messages_inserted" and any(message.role in ANSWER_ROLES for message in came):
        has_answer_after = any(message.role in ANSWER_ROLES for message in before[edits[0].at :])
        change.pattern = "history_ahead" if has_answer_after else "reminder"
    elif change.kind == "messages_removed" and weight_of(went) >= SIZEABLE and _are_all_in(went, new):
        change.pattern = "history_ahead"
    elif change.kind == "message_changed" and went[0].fingerprints != came[0].fingerprints:
        _label_edit(change, went[0], came[0], old, new)


def text_pattern(old_weight: int, new_weight: int, shared: int) -> Pattern | None:
    is_added_to = new_weight - _A_TURN > old_weight >= SIZEABLE and shared >= _NEARLY_ALL * old_weight
    return "growing" if is_added_to else None


def _are_all_in(messages: list[Message], request: Observation) -> bool:
    return not {each.fingerprints for each in messages}.difference(
        [each.fingerprints for each in request.messages.items]
    )


def _label_edit(change: Change, before: Message, after: Message, old: Observation, new: Observation) -> None:
    old_lines, new_lines = _all_lines(before, old), _all_lines(after, new)
    if old_lines and new_lines and (place := new_lines.parting(old_lines)):
        change.block, change.line = place
    if change.detail != "text" or before.origin not in ("user", "system"):
        return
    change.pattern = text_pattern(before.weight, after.weight, before.shared_weight(after))
    if change.pattern is None and before.weight >= SIZEABLE and before is not old.messages.items[-1]:
        change.pattern = "rewritten"


def _all_lines(message: Message, request: Observation) -> Lines | None:
    if request.opening and message is request.messages.items[0]:
        return request.opening.lines
    return request.edited[1] if request.edited and request.edited[0] is message else None


def _main_origin(messages: list[Message], old: Observation, new: Observation, at: int) -> tuple[Origin, str | None]:
    """As in a report's origins. `at` is where the first of the messages stands in the older request."""
    weights: dict[Origin, int] = {}
    pieces = [piece for message in messages for piece in message.pieces]
    for piece in pieces:
        weights[piece.origin] = weights.get(piece.origin, 0) + piece.weight
    origin = max(weights, key=weights.__getitem__)
    largest = max((piece for piece in pieces if piece.origin == origin), key=lambda piece: piece.weight)
    if origin == "assistant":
        return origin, None
    name = largest.name
    if origin == "tool_results":
        declared = declared_names(new) if old.tools is new.tools else declared_names(old) | declared_names(new)
        history = [*old.messages.items[: at + len(messages)], *messages]
        called = tools_called(history, {largest.call} - {0}, declared)
        name = called.get(largest.call) or declared.get(largest.tool, name)
    return origin, None if name == WITHHELD else name
