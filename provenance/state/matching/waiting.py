"""Says which of a conversation's older requests are kept, since a later one may go on from them.

Under one id, a planner hands off to a coder and later gets its turn back. Or one agent works on six tasks in turn, each
with its own history. Either way, the last request of what was set aside waits to be the basis of its next one.
"""

from itertools import islice

from ...analysis.agents import is_same_agent
from ...analysis.history import shared_prefix
from ...model.message import TEXT_ONLY, Message, weight_of
from ...model.observation import Observation
from ...safety.limits import MAX_WAITING
from ..conversation import Conversation
from ..turn import Turn
from .continuation import opens_with_another_question

_PATIENCE = 32  # requests for which a history waits. One that a summary has replaced never comes back
_LOOK_BACK = 64  # messages among which a request's answers are looked for
_LATEST = 4  # answers of a history, of which its next request has at least half. Two tasks may both have said "Done."
_A_SENTENCE = 60  # the weight from which a question without an answer waits. Any task may begin with "Hello"
_MAX_LET_GO = 64  # answers


class NewRequest:
    """Holds a request against the kept ones."""

    def __init__(self, request: Observation) -> None:
        self.request = request
        self._keys: set[int] | None = None

    def _has(self, key: int) -> bool:
        """Whether that is one of its answers."""
        if self._keys is None:  # `cached_property` takes a lock on Python 3.11, which a fork could leave held
            self._keys = set(map(_key, _answers(self.request, _LOOK_BACK)))
        return key in self._keys

    def goes_on_from(self, old: Observation) -> bool:
        """Whether it has that history, whatever else has changed."""
        messages, latest = self.request.messages.items, _answers(old, _LATEST)
        if not latest:
            return shared_prefix(old.messages.items, messages) == len(old.messages.items)
        recent = messages[-_LOOK_BACK:]
        kept = sum([answer in recent or self._has(_key(answer)) for answer in latest])  # the first is quicker
        return 2 * kept >= len(latest) and not opens_with_another_question(old, self.request)

    def leaves_waiting(self, old: Observation, requests_ago: int) -> bool:
        if not is_same_agent(old, self.request):
            return True
        is_a_task = bool(_answers(old, 1)) or weight_of(old.messages.items[-1:]) >= _A_SENTENCE
        return is_a_task and requests_ago <= _PATIENCE and not self.goes_on_from(old)

    def returns_to(self, let_go: tuple[int, ...]) -> bool:
        return any(map(self._has, let_go))


def keep(conversation: Conversation, turn: Turn) -> None:
    """Makes it the current turn. The one that is no longer among the latest two waits, if it was set aside."""
    leaving, current, waiting = conversation.previous, conversation.current, conversation.waiting
    if leaving and leaving.set_aside:
        waiting = (leaving, *waiting)
    if current and (turn.appended or conversation.rewrites):
        current.set_aside = not is_same_agent(current.observation, turn.observation)
    elif current:
        current.set_aside = NewRequest(turn.observation).leaves_waiting(current.observation, 1)
    conversation.previous, conversation.current, conversation.rewrites = current, turn, {}
    if waiting:
        _go_on_waiting(conversation, waiting, turn)


def _go_on_waiting(conversation: Conversation, turns: tuple[Turn, ...], turn: Turn) -> None:
    """Of what has to go unfinished, the last answer is remembered. If that comes back, the account says its doubt."""
    new, now = NewRequest(turn.observation), turn.exchange.ordinal
    staying = [old for old in turns if new.leaves_waiting(old.observation, now - old.exchange.ordinal)]
    if len(staying) > MAX_WAITING:  # the lightest has the least to lose, and of equals the oldest goes
        staying.remove(min(reversed(staying), key=lambda old: old.observation.weight))
    conversation.waiting = tuple(staying)
    for old in turns:
        if old not in staying and not new.goes_on_from(old.observation):
            conversation.let_go = (*conversation.let_go[1 - _MAX_LET_GO :], *map(_key, _answers(old.observation, 1)))


def _answers(request: Observation, count: int) -> list[Message]:
    """Its latest, the last one first."""
    latest = reversed(request.messages.items[-_LOOK_BACK:])
    return list(islice((each for each in latest if each.role in ("assistant", "call")), count))


def _key(answer: Message) -> int:
    """Two tasks may make the same call, but not under the same id."""
    return hash((answer.fingerprints[TEXT_ONLY], answer.call))
