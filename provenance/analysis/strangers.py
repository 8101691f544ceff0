"""Says whether two requests have histories of their own, though much of what follows their parting is the same.

Two users ask different questions, and both their models read README.md. Or one question is tried twice, and both tries
begin with the same call. Neither paid again for the other's file, as no order of the prompt could have put it first.

`before` and `after` are the two histories from the first message in which they differ.
"""

from itertools import dropwhile, pairwise

from ..model.message import ANSWER_ROLES, IGNORING_SHAPE, TEXT_ONLY, Message, weight_of
from ..model.observation import Observation
from .compare import Comparison
from .history import shared_prefix

DISTINCTIVE = 200  # the weight from which two strangers are unlikely to have the same messages
_A_QUESTION = 2_000  # the weight up to which a message is somebody's question, and not a map or a document


def are_strangers(old: Observation, new: Observation) -> bool:
    """Equal call ids do not speak against it, as some servers number them: `call_0`, `call_1`."""
    before, after = _parted(old, new)
    return _has_another_question(before, after) and _share_only_steps(before, after)


def may_be_strangers(old: Observation, new: Observation) -> bool:
    """Here another short question is enough, though an agent may also put a new note ahead of its own history."""
    before, after = _parted(old, new)
    if not _has_another_question(before, after):
        return False
    return max(before[0].weight, after[0].weight) <= _A_QUESTION or _share_only_steps(before, after)


def may_have_a_new_opening(old: Observation, new: Observation) -> bool:
    """Whether two that look like strangers may as well be one agent, which replaces its first message at each step."""
    before, after = _parted(old, new)
    has_its_steps = _share_a_result(before, after) and not _lacks_the_latest_answer(before, after)
    return has_its_steps and _is_one_step_on(before, after)


def most_kept(found: Comparison) -> int:
    """The weight of the older history that can count as repeated. All of it, unless the request has another history."""
    whole, end = found.old.messages, found.same_end
    if end and end.in_old != end.in_new:
        return whole.weight  # as after a sliding window
    before, after = whole.items[found.shared :], found.new.messages.items[found.shared :]
    if not (before and after and _is_another_history(before, after) and _share_a_result(before, after)):
        return whole.weight
    return whole.weight - weight_of(before) + before[0].shared_weight(after[0])


def count_answers(messages: list[Message]) -> int:
    """One answer may be several items in a row."""
    roles = [False, *(message.role in ANSWER_ROLES for message in messages)]
    return sum(second and not first for first, second in pairwise(roles))


def answer_key(answer: Message) -> int:
    """Two tasks may make the same call, but seldom under the same id."""
    return hash((answer.fingerprints[TEXT_ONLY], answer.call))


def _parted(old: Observation, new: Observation) -> tuple[list[Message], list[Message]]:
    shared = shared_prefix(old.messages.items, new.messages.items)
    return old.messages.items[shared:], new.messages.items[shared:]


def _is_another_history(before: list[Message], after: list[Message]) -> bool:
    """These two were taken for one conversation's, so it takes two signs of three.

    One alone is no more than a rewritten first message, call ids that were made anew, or a request that was missed.
    """
    if after[0].origin == "tool_results":
        return False  # an old result was cleared
    signs = _has_another_question(before, after) + _lacks_the_latest_answer(before, after)
    if signs == 1:
        signs += not _is_one_step_on(before, after)
    return signs == 2 and _share_only_steps(before, after)


def _is_one_step_on(before: list[Message], after: list[Message]) -> bool:
    """Whether the latest answer of the one reads as the last but one of the other."""
    earlier = dropwhile(_is_answer, dropwhile(lambda message: not _is_answer(message), reversed(after)))
    theirs, mine = next(filter(_is_answer, reversed(before)), None), next(filter(_is_answer, earlier), None)
    return bool(theirs and mine and theirs.identity == mine.identity)


def _is_answer(message: Message) -> bool:
    return message.role in ANSWER_ROLES


def _has_another_question(before: list[Message], after: list[Message]) -> bool:
    if min(len(before), len(after)) < 2 or before[0].origin != "user" or after[0].origin != "user":
        return False
    return not (_is_among(after[0], before) or _is_among(before[0], after))


def _is_among(message: Message, others: list[Message]) -> bool:
    """In any form, and at any place: a window moves it up, and an inserted turn moves it down."""
    return any(
        message.outline == each.outline or message.shared_weight(each) for each in others if each.origin == "user"
    )


def _share_only_steps(before: list[Message], after: list[Message]) -> bool:
    """No user's message, no call under a unique id, and no answer that is long enough to be one's own.

    The very last message may be anyone's reminder. The steps must not have moved up, as they do behind a summary.
    """
    present = {message.fingerprints[IGNORING_SHAPE] for message in after}
    if any(each.fingerprints[IGNORING_SHAPE] in present for each in before[1:-1] if _is_telling(each)):
        return False
    at = _latest_answer(before)
    return at is None or answer_key(before[at]) not in map(answer_key, after[:at])


def _is_telling(message: Message) -> bool:
    if message.call > 0:
        return True
    return message.weight >= DISTINCTIVE if message.role in ANSWER_ROLES else message.origin == "user"


def _share_a_result(before: list[Message], after: list[Message]) -> bool:
    results = {each.identity for each in before if each.origin == "tool_results"}
    return any(each.identity in results for each in after)


def _lacks_the_latest_answer(history: list[Message], other: list[Message]) -> bool:
    at = _latest_answer(history)
    return at is not None and answer_key(history[at]) not in map(answer_key, reversed(other))


def _latest_answer(messages: list[Message]) -> int | None:
    return next((at for at in reversed(range(len(messages))) if messages[at].role in ("assistant", "call")), None)
