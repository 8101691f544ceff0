"""Weighs what a request kept of its basis, what it dropped and what it added.

Fingerprints say that a part differs, and not whether it was edited or gave way to something else. An edit counts as
repeated and a replacement as new, so what stands around the part has to decide.
"""

from ...model.message import ANSWER_ROLES, TEXT_ONLY, Message
from ...model.observation import Observation
from ...model.text import Text
from ..compare import Comparison
from ..history import Edit
from .records import Step

SIZEABLE = 1_000  # the weight from which two texts can be told to be unrelated
_CLOSE = 0.03  # of its weight, by which a message may differ and still be a touched-up copy


def weigh(found: Comparison) -> Step:
    old, new = found.old, found.new
    before, after = found.systems
    step = Step(new.messages.weight)
    same_history = found.shared is None or _weigh_history(step, found) > 0
    if before is after and old.tools is new.tools:
        return step
    # Another prompt over another history is another agent, such as a subagent or a call that names the chat.
    same_agent = before is after or same_history or is_alike(before, after)
    if old.tools is not new.tools:
        kept = _kept_tools_by_name(old, new) if same_agent else alike_tools_weight(old, new)
        _weigh(step, old.tools.weight, new.tools.weight, kept)
    if before is not after:
        common = before.common_weight(after)
        kept = min(before.weight, after.weight) if same_agent else min(common, after.weight)
        _weigh(step, before.weight, after.weight, kept)
        step.edited += max(0, kept - common)
    return step


def is_alike(old: Text, new: Text) -> bool:
    return old.resembles(new) or 2 * old.common_weight(new) >= new.weight > 0


def alike_tools_weight(old: Observation, new: Observation) -> int:
    """Unrelated agents both have a `search`, so a name alone does not make two tools the same."""
    before = {tool.identity: tool for tool in old.tools.items}
    pairs = [(before[tool.identity], tool) for tool in new.tools.items if tool.identity in before]
    alike = [min(a.weight, b.weight) for a, b in pairs if a.description == b.description or a.schema == b.schema]
    return min(old.tools.weight, sum(alike))


def _kept_tools_by_name(old: Observation, new: Observation) -> int:
    if old.tools.weight == new.tools.weight and {*old.tools.items} == {*new.tools.items}:
        return old.tools.weight  # the very same, in another order
    before = {tool.identity: tool.weight for tool in old.tools.items}
    return min(old.tools.weight, sum([min(tool.weight, before.get(tool.identity, 0)) for tool in new.tools.items]))


def _weigh(step: Step, before: int, after: int, kept: int) -> None:
    step.added += after - kept
    step.dropped += before - kept


def _weigh_history(step: Step, found: Comparison) -> int:
    """Returns the weight that was kept."""
    before = found.old.messages
    kept = before.weight - found.folded
    if found.appended and found.new.format == "openai-responses":
        # An item may have become a reference, which weighs less and costs the same.
        step.added = sum([message.weight for message in found.new.messages.items[found.shared :]])
        return kept
    if found.edits:
        kept -= _weigh_edits(step, found)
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
    for edit in edits:
        message = before.items[edit.at]
        gave_way = edit.at + 1 in removed and _has_other_text(edit, message)  # with those after it, as to a summary
        repeated = _repeated(edit, found, parted=edit.at >= parting or (gave_way and edit.at == 0))
        if edit.successor and edit.detail != "shape":
            step.edited += max(0, repeated - message.common_start(edit.successor))
        if edit.successor is None or edit.detail == "reasoning" or not repeated:
            step.dropped_reasoning += min(message.weight - repeated, _reasoning_weight(message))
        lost += message.weight - repeated
    return lost


def _repeated(edit: Edit, found: Comparison, parted: bool) -> int:
    """The weight of one message that is in what it became."""
    if edit.successor is None:
        return 0
    message = found.old.messages.items[edit.at]
    is_edit = not parted
    if edit.at == 0 and (old := found.old.opening) and (new := found.new.opening):
        # A short one is taken for an edit only if the conversation goes on from it as before.
        goes_on = is_edit and len(found.old.messages.items) > 1 and min(old.weight, new.weight) < SIZEABLE
        is_edit = goes_on or old.resembles(new) or old.common_weight(new) >= SIZEABLE
    if is_edit:
        return min(message.weight, edit.successor.weight)
    return min(_common_blocks_weight(message, edit.successor), edit.successor.weight)


def _common_blocks_weight(old: Message, new: Message) -> int:
    present = {fingerprint for fingerprint, _ in new.details.block_ends}
    common = start = 0
    for fingerprint, end in old.details.block_ends:
        if fingerprint in present:
            common += end - start
        start = end
    return common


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
    return edit.successor is not None and abs(edit.successor.weight - message.weight) <= _CLOSE * message.weight + 32


def _reasoning_weight(message: Message) -> int:
    return sum([piece.weight for piece in message.pieces if piece.origin == "reasoning"])
