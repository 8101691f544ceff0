"""Says which of a conversation's older requests are kept, since a later one may go on from them.

Under one id, a planner hands off to a coder and later gets its turn back. Or one agent works on six tasks in turn, each
with its own history. Either way, the last request of what was set aside waits to be the basis of its next one.
"""

from collections.abc import Iterator
from itertools import islice

from ...analysis.agents import is_same_agent
from ...model.message import ANSWER_ROLES
from ...model.observation import Observation
from ...safety.limits import MAX_WAITING
from ..turn import Turn

_PATIENCE = 32  # requests for which a history waits. One that a summary has replaced never comes back
_LOOK_BACK = 32  # messages among which a request's latest answers are looked for
_LATEST = 2  # answers of a history, of which its next request has one. The very last may have been edited


def is_set_aside(old: Turn, new: Turn, was_rewritten: bool) -> bool:
    """`was_rewritten`: the host has said that it compacted or pruned the older history."""
    if not is_same_agent(old.observation, new.observation):
        return True
    if new.appended or was_rewritten:
        return False
    return _has_another_history(old.observation, set(answers_of(new.observation)))


def still_waiting(turns: tuple[Turn, ...], new: Turn) -> tuple[Turn, ...]:
    answers, waiting = set(answers_of(new.observation)), []
    for old in turns:
        is_recent = new.exchange.ordinal - old.exchange.ordinal <= _PATIENCE
        may_come_back = is_recent and _has_another_history(old.observation, answers)
        if may_come_back or not is_same_agent(old.observation, new.observation):
            waiting.append(old)
    return tuple(waiting[:MAX_WAITING])


def answers_of(request: Observation) -> Iterator[int]:
    """The identities of its latest answers, the last one first."""
    latest = reversed(request.messages.items[-_LOOK_BACK:])
    return filter(None, (message.identity for message in latest if message.role in ANSWER_ROLES))


def goes_on(old: Observation, answers: set[int]) -> bool:
    """Whether a request with these answers goes on from that one's history, whatever else has changed."""
    return not answers.isdisjoint(islice(answers_of(old), _LATEST))


def _has_another_history(old: Observation, answers: set[int]) -> bool:
    return any(answers_of(old)) and not goes_on(old, answers)
