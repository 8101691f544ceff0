"""Says whether two requests have histories of their own, though much of what follows their parting is the same.

Two users ask different questions, and both their models read README.md. Or one question is tried twice, and both tries
begin with the same call. Neither paid again for the other's file, as no order of the prompt could have put it first.

`before` and `after` are the two histories from the first message in which they differ.
"""

from itertools import pairwise

from ..model.message import ANSWER_ROLES, IGNORING_SHAPE, TEXT_ONLY, Message, weight_of
from ..model.observation import Observation
from .compare import Comparison
from .history import shared_prefix

DISTINCTIVE = 200  # the weight from which two strangers are unlikely to have the same messages
_A_QUESTION = 2_000  # the weight up to which a message is somebody's question, and not a map or a document


def are_strangers(old: Observation, new: Observation) -> bool:
    """Another question, and nothing after it to show that the newer is the older one's next step."""
    before, after = _parted(old, new)
    return _has_another_question(before, after) and _is_no_next_step(before, after)


def may_be_two_tasks(old: Observation, new: Observation) -> bool:
    """Here it is enough that there is no further answer, as tasks may share examples. A wrong yes only keeps both."""
    before, after = _parted(old, new)
    if not _has_another_question(before, after) or _has_moved(before, after):
        return False
    return _share_only_steps(before, after) or count_answers(after) <= count_answers(before)


def may_be_strangers(old: Observation, new: Observation) -> bool:
    """Here another short question is enough, though an agent may also put a new note ahead of its own history."""
    before, after = _parted(old, new)
    if not _has_another_question(before, after):
        return False
    return max(before[0].weight, after[0].weight) <= _A_QUESTION or _is_no_next_step(before, after)


def may_have_a_new_opening(old: Observation, new: Observation) -> bool:
    """Whether two that look like strangers may as well be one agent, which replaces its first message at each step."""
    before, after = _parted(old, new)
    return _share_a_result(before, after) and not _lacks_its_turn(before, after) and _is_further_on(before, after)


def most_kept(found: Comparison) -> int:
    """The weight of the older history that can count as repeated. All of it, unless the request has another history."""
    whole, end = found.old.messages, found.same_end
    if end and end.in_old != end.in_new:
        return whole.weight  # as after a sliding window
    before, after = whole.items[found.shared :], found.new.messages.items[found.shared :]
    if not (before and after and _is_another_history(before, after) and _share_a_result(before, after)):
        return whole.weight
    return whole.weight - weight_of(before) + before[0].shared_weight(after[0])


def may_have_kept_more(found: Comparison) -> bool:
    """Whether what `most_kept` takes for another history may be this one's next step, with more than one change."""
    is_cut = bool(found.edits) and most_kept(found) < found.old.messages.weight
    return is_cut and _is_further_on(*_parted(found.old, found.new))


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


def _is_no_next_step(before: list[Message], after: list[Message]) -> bool:
    return _share_only_steps(before, after) and not _has_moved(before, after)


def _is_another_history(before: list[Message], after: list[Message]) -> bool:
    """These two were taken for one conversation's, so it takes two signs of three.

    One alone is no more than a rewritten first message, call ids that were made anew, or a step that is sent again.
    """
    signs = _has_another_question(before, after) + _lacks_its_turn(before, after)
    if signs == 1:
        signs += not _is_further_on(before, after)
    return signs == 2 and _share_only_steps(before, after)


def _lacks_its_turn(before: list[Message], after: list[Message]) -> bool:
    """Whether the older one's latest turn is surely its own, by a unique call id or a long reply, and is gone."""
    for latest in reversed(before):
        if latest.call:
            return latest.call > 0 and all(latest.call != each.call for each in reversed(after))
        if latest.role == "assistant" and not latest.tool and latest.weight >= DISTINCTIVE:
            return all(latest.identity != each.identity for each in reversed(after))
    return False


def _is_further_on(before: list[Message], after: list[Message]) -> bool:
    result = _latest_result(after)
    has_a_new_result = result is not None and all(result.identity != each.identity for each in before)
    return has_a_new_result or count_answers(after) > count_answers(before) or _has_moved(before, after)


def _has_moved(before: list[Message], after: list[Message]) -> bool:
    """Whether the older one's latest step stands further up now, as in a window or behind a summary."""
    answer = next((message for message in reversed(before) if message.role == "assistant"), None)
    steps = filter(None, (answer, _latest_result(before)))
    return any(each.identity == step.identity for step in steps for each in after[: before.index(step)])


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
    """No user's message, no long answer, and no call under a unique id: some servers only count, as in `call_0`.

    The very last message may be anyone's reminder.
    """
    present = {message.fingerprints[IGNORING_SHAPE] for message in after}
    own = before[:-1] if before[-1].origin == "user" else before
    return not any(each.fingerprints[IGNORING_SHAPE] in present for each in own if _is_telling(each))


def _is_telling(message: Message) -> bool:
    if message.call > 0:
        return True
    return message.weight >= DISTINCTIVE if message.role in ANSWER_ROLES else message.origin == "user"


def _share_a_result(before: list[Message], after: list[Message]) -> bool:
    results = {each.identity for each in before if each.origin == "tool_results"}
    return any(each.identity in results for each in after)


def _latest_result(messages: list[Message]) -> Message | None:
    return next((message for message in reversed(messages) if message.origin == "tool_results"), None)
