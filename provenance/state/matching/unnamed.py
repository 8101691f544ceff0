"""Places a request that has no conversation id.

Strangers can send the very same words, so shared messages alone prove little. A request that only appends to a
conversation's latest may join it, whoever sent that, as nothing will be found between them. Any other must show that
it is that conversation's next step, and no other's. In doubt it starts a conversation, and is not compared.
"""

from dataclasses import dataclass
from itertools import pairwise

from ...analysis.agents import is_same_agent
from ...analysis.compare import compare_heads
from ...analysis.history import shared_prefix
from ...analysis.strangers import DISTINCTIVE, are_strangers, count_answers
from ...model.message import ANSWER_ROLES, Message, weight_of
from ...model.observation import Observation
from .pool import TAIL, Member, Pool, Signature

_LOOK_BACK = 64  # messages that one step may append
_TWINS = 4  # conversations with one key that are compared in full
_CANDIDATES = 3  # conversations that may have the history in another form
_MORE_THAN_A_TURN = 3  # messages: strangers may share one short question and its answer


@dataclass(slots=True)
class Match:
    member: Member | None  # None starts a conversation
    gained: int = 0  # messages, at least
    suspected: bool = False


def match(pool: Pool, new: Observation, signature: Signature, is_retry: bool) -> Match:
    messages = new.messages.items
    if new.server_history is not None:
        return Match(pool.answered_with(new.server_history))
    if not pool.members or not messages:
        return Match(None)
    if is_retry:
        found = _with_the_same_start(pool, new, signature, len(messages))
        if found and found.conversation.is_retry(new):
            return Match(found)
    if not has_answer(messages):
        return Match(None)
    if found := _continued(pool, new, signature):
        return Match(found, len(messages) - len(found.conversation.history))
    return _rewritten(pool, new)


def has_answer(messages: list[Message]) -> bool:
    return any(message.role in ANSWER_ROLES or message.role == "summary" for message in reversed(messages))


def _continued(pool: Pool, new: Observation, signature: Signature) -> Member | None:
    """The conversation whose whole history the request begins with."""
    messages = new.messages.items
    other_head = None  # only one conversation has that history, but it had another prompt, tools or settings
    answered = False
    for length in range(len(messages) - 1, max(0, len(messages) - 1 - _LOOK_BACK), -1):
        answered = answered or messages[length].role in ANSWER_ROLES
        found = _with_the_same_start(pool, new, signature, length)
        if found and (answered or found.own_messages):
            # With a clock in the prompt, whoever has just opened has the same head. A customer's number is their own.
            if other_head and not pool.by_head.only(signature.head):
                return other_head if weight_of(other_head.conversation.history[length:]) >= DISTINCTIVE else found
            return found
        if answered and other_head is None:
            other_head = _only_one_with(pool, messages, signature, length)
    return other_head or _sent_again(pool, new, signature)


def _sent_again(pool: Pool, new: Observation, signature: Signature) -> Member | None:
    """Many users send the same first request, but a later one that comes again is a retry."""
    messages = new.messages.items
    found = _with_the_same_start(pool, new, signature, len(messages))
    if found and found.own_messages:
        return found
    found = _only_one_with(pool, messages, signature, len(messages))
    if found and found.own_messages and weight_of(messages[-found.own_messages :]) >= DISTINCTIVE:
        return found
    return None


def _with_the_same_start(pool: Pool, new: Observation, signature: Signature, length: int) -> Member | None:
    for serial in pool.by_request.latest((signature.head, signature.history(length)), _TWINS):
        member = pool.members[serial]
        turn = member.conversation.current
        if turn and _begins_with(new.messages.items, member) and not compare_heads(turn.observation, new).changes:
            return member
    return None


def _only_one_with(pool: Pool, messages: list[Message], signature: Signature, length: int) -> Member | None:
    serial = pool.by_history.only(signature.history(length))
    if serial is None or not _begins_with(messages, pool.members[serial]):
        return None
    return pool.members[serial]


def _begins_with(messages: list[Message], member: Member) -> bool:
    history = member.conversation.history
    return shared_prefix(history, messages) == len(history)


def _rewritten(pool: Pool, new: Observation) -> Match:
    """The conversation whose history the request has in another form."""
    messages = new.messages.items
    holders = (pool.by_message.only(message.identity) for message in reversed(messages[-_LOOK_BACK:]))
    candidates = [pool.members[serial] for serial in dict.fromkeys(holders) if serial is not None][:_CANDIDATES]
    suspected = False
    for member in candidates:
        if _is_anothers(member, new):
            continue
        history = member.conversation.history
        shared = shared_prefix(history, messages)
        if _keeps_its_end(pool, member, messages, shared):
            return Match(member, gained=2)
        if _goes_on_from_an_edit(history, messages, shared):
            if member.suspected or _edit_is_its_own(member, messages, shared):
                return Match(member, gained=2, suspected=True)
            suspected = True
    return Match(None, suspected=suspected)


def _is_anothers(member: Member, new: Observation) -> bool:
    """A subagent gets the same reminders as its parent. It reads the same files, and so may a stranger."""
    turn = member.conversation.current
    if turn is None:
        return False
    is_another_agent = bool(new.tools.items) and not is_same_agent(turn.observation, new)
    return is_another_agent or are_strangers(turn.observation, new)


def _keeps_its_end(pool: Pool, member: Member, messages: list[Message], shared: int) -> bool:
    """Whether the request goes on from the conversation's latest messages, after a sliding window or an early edit."""
    history = member.conversation.history
    identities = [message.identity for message in messages]
    # Of the messages that a conversation began with, only the very last show anything.
    start = max(shared, len(history) - min(TAIL, max(2, member.own_messages)))
    end = [message.identity for message in history[start:] if message.identity]
    with_text = [identity for identity in identities if identity]
    neighbours = set(pairwise(with_text))
    anchors = [each for pair in pairwise(end) if pair in neighbours for each in pair]
    if end and (end[-1] == identities[0] or (end[-1] in identities and history[-1].weight >= DISTINCTIVE)):
        anchors.append(end[-1])
    before = [message.identity for message in history]
    for anchor in anchors:
        is_unique = pool.by_message.only(anchor) and before.count(anchor) == identities.count(anchor) == 1
        if not is_unique:
            continue
        theirs, mine = history[before.index(anchor) :], messages[identities.index(anchor) :]
        # A stranger's model may read the same file, under another call's id.
        if (shared or theirs[0].call == mine[0].call) and _gains_an_answer(theirs, mine, member):
            return True
    return False


def _gains_an_answer(before: list[Message], after: list[Message], member: Member) -> bool:
    """Both begin at the same message. What a conversation has gained itself, nobody else starts with."""
    return count_answers(after) > count_answers(before) or member.own_messages > len(before)


def _goes_on_from_an_edit(history: list[Message], messages: list[Message], shared: int) -> bool:
    """Whether the request parts from the history only in its last step, and has one more answer."""
    if shared == 0 or shared == len(history) or count_answers(history[shared + 1 :]):
        return False
    return count_answers(messages[shared:]) == count_answers(history[shared:]) + 1


def _edit_is_its_own(member: Member, messages: list[Message], shared: int) -> bool:
    """Users who begin with the same examples look like this too, but share nothing that one of them gained."""
    history = member.conversation.history
    if history[shared].common_start(messages[shared]):
        return True
    gained = history[max(0, len(history) - member.own_messages) : shared]
    return len(gained) >= _MORE_THAN_A_TURN or weight_of(gained) >= DISTINCTIVE
