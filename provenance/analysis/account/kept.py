"""Weighs what a request kept of its basis, what it dropped and what it added.

Of an edited part, only what both versions have counts as repeated, wherever it stands. The lines of a long text show
that. Of a short message nothing is known but that it differs, so what stands around it has to decide.
"""

from collections import Counter
from operator import attrgetter

from ...model.message import ANSWER_ROLES, SIZEABLE, TEXT_ONLY, Message, weight_of
from ...model.text import Text
from ..compare import Comparison
from ..history import Edit
from ..strangers import most_kept
from ..tools import alike_tools_weight, named_tools_weight
from ..twins import edited_twins
from .records import Step

_CLOSE, _A_WORD_OR_TWO = 0.03, 32  # a touched-up copy of a message differs by this share of its weight, and this much
_WHOLE = 0.9  # of a message, as far as a sample of its lines can tell
_fingerprints = attrgetter("fingerprints")


def weigh(found: Comparison) -> Step:
    old, new = found.old, found.new
    before, after = found.systems
    step = Step(new.messages.weight)
    if found.shared is not None:
        step.kept_history = _weigh_history(step, found)
    same_history = found.shared is None or step.kept_history > 0
    if before is after and found.same_tools:
        return step
    # Another prompt over another history is another agent, such as a subagent or a call that names the chat.
    same_agent = before is after or same_history or is_alike(before, after)
    if not found.same_tools:
        kept = named_tools_weight(old, new) if same_agent else alike_tools_weight(old, new)
        _weigh(step, old.tools.weight, new.tools.weight, kept)
    if before is not after:
        common = before.common_weight(after)
        kept = before.shared_weight(after) if same_agent else min(common, after.weight)
        _weigh(step, before.weight, after.weight, kept)
        step.edited += max(0, kept - common)
    return step


def is_alike(old: Text, new: Text) -> bool:
    return old.resembles(new) or 2 * old.common_weight(new) >= new.weight > 0


def _weigh(step: Step, before: int, after: int, kept: int) -> None:
    step.added += after - kept
    step.dropped += before - kept


def _weigh_history(step: Step, found: Comparison) -> int:
    """Returns the weight that was kept."""
    before = found.old.messages
    kept = before.weight - found.folded
    if found.appended and found.new.format == "openai-responses":
        # An item may have become a reference, which weighs less and costs the same.
        step.added = weight_of(found.new.messages.items[found.shared :])
        return kept
    if found.edits:
        kept = min(kept - _weigh_edits(step, found), most_kept(found))
    kept = min(kept, found.new.messages.weight)
    step.added -= kept
    step.dropped += before.weight - kept
    return kept


def _weigh_edits(step: Step, found: Comparison) -> int:
    """Returns the weight that they took away."""
    before, lost = found.old.messages, 0
    edits = [edit for edit in found.edits if edit.kind != "messages_inserted"]
    parting = _parting(edits, before.items)
    removed = {edit.at for edit in edits if edit.successor is None}
    moved = _moved(edits, found)
    for edit in edits:
        message = before.items[edit.at]
        gave_way = edit.at + 1 in removed and _has_other_text(edit, message)  # with those after it, as to a summary
        is_whole_history = edit.at == 0 and (gave_way or len(before.items) == 1)
        if edit.at == 0 and (shared := _shared_by_openings(edit, found)) is not None:
            repeated = shared
        else:
            repeated = _repeated(message, edit.successor, parted=edit.at >= parting or is_whole_history)
        if message in moved:
            repeated = min(message.weight, repeated + _repeated(message, moved[message], parted=True))
        if edit.successor and edit.detail != "shape":
            step.edited += max(0, repeated - message.common_start(edit.successor))
        if edit.successor is None or edit.detail == "reasoning" or not repeated:
            step.dropped_reasoning += min(message.weight - repeated, _reasoning_weight(message))
        edit.is_gone = 2 * repeated < min(message.weight, (edit.successor or message).weight)
        lost += message.weight - repeated
    return lost


def _repeated(message: Message, successor: Message | None, parted: bool) -> int:
    """The weight of one message that is in what it became."""
    if successor is None:
        return 0
    is_same_text = message.fingerprints[TEXT_ONLY] == successor.fingerprints[TEXT_ONLY]
    if is_same_text or not (parted or (message.sample and successor.sample) or _calls(message) != _calls(successor)):
        return min(message.weight, successor.weight)
    return message.shared_weight(successor)


def _calls(message: Message) -> list[int]:
    """Hosts shorten a call or its result, or give them a new id, but seldom do both."""
    return [piece.call for piece in message.pieces if piece.call]


def _shared_by_openings(edit: Edit, found: Comparison) -> int | None:
    """All lines of a first message are kept, which is more exact than a sample. None if they do not decide."""
    old, new, message = found.old.opening, found.new.opening, found.old.messages.items[0]
    if not (old and new and edit.successor is found.new.messages.items[0] and _has_other_text(edit, message)):
        return None
    if edit.detail in ("digits", "date", "tag", "whitespace") and old.weight < SIZEABLE:
        return min(message.weight, edit.successor.weight)
    if min(old.weight, new.weight) < SIZEABLE:
        return None
    return min(edit.successor.weight, max(old.shared_weight(new), message.common_start(edit.successor)))


def _moved(edits: list[Edit], found: Comparison) -> dict[Message, Message]:
    """Long messages that left their place and stand at another, as a block that is put back ahead of each question."""
    old, new = found.old.messages.items, found.new.messages.items
    gone = [old[edit.at] for edit in edits if old[edit.at].sample and not _is_still_there(edit, old[edit.at])]
    if not gone:
        return {}
    successors = {edit.successor for edit in edits if edit.successor and old[edit.at].shared_weight(edit.successor)}
    if end := found.same_end:  # nothing there has moved
        old, new = old[: end.in_old], new[: end.in_new] + new[end.in_new + end.length :]
    copies, copies_before = (Counter(map(_fingerprints, each)) for each in (new, old))
    same = {each: each for each in gone if copies[each.fingerprints] >= copies_before[each.fingerprints]}
    came = [each for each in new if each.fingerprints not in copies_before and each not in successors]
    return same | edited_twins([each for each in gone if each not in same], came)


def _is_still_there(edit: Edit, message: Message) -> bool:
    return edit.successor is not None and _repeated(message, edit.successor, parted=True) >= _WHOLE * message.weight


def _parting(edits: list[Edit], old: list[Message]) -> int:
    """The index from which the conversation went another way, as after a fork, a rewind or a summary.

    No message from there on is left, and the model's own answer is among them: hosts seldom rewrite that.
    """
    gone: list[Edit] = []
    for edit in reversed(edits):
        if edit.at != len(old) - 1 - len(gone) or edit.kind == "pruned" or not _has_other_text(edit, old[edit.at]):
            break
        gone.append(edit)
    has_answer = any(old[edit.at].role in ANSWER_ROLES for edit in gone)
    if has_answer and not all(_is_touched_up(edit, old[edit.at]) for edit in gone):
        return gone[-1].at
    return len(old)


def _has_other_text(edit: Edit, message: Message) -> bool:
    return edit.successor is None or edit.successor.fingerprints[TEXT_ONLY] != message.fingerprints[TEXT_ONLY]


def _is_touched_up(edit: Edit, message: Message) -> bool:
    return (
        edit.successor is not None
        and abs(edit.successor.weight - message.weight) <= _CLOSE * message.weight + _A_WORD_OR_TWO
    )


def _reasoning_weight(message: Message) -> int:
    return sum([piece.weight for piece in message.pieces if piece.origin == "reasoning"])
