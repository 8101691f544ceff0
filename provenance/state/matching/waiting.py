"""Says which of a conversation's older requests are kept, since a later one may go on from them.

Under one id, a planner hands off to a coder and later gets its turn back. Or one agent works on six tasks in turn, each
with its own history. Either way, the last request of what was set aside waits to be the basis of its next one.
"""

from itertools import islice, pairwise

from ...analysis.agents import is_same_agent
from ...analysis.history import shared_prefix
from ...analysis.strangers import answer_key, may_be_two_tasks
from ...model.lines import bytes_in, runs_not_in
from ...model.message import Message, weight_of
from ...model.observation import Observation
from ...safety.limits import MAX_WAITING
from ..conversation import Conversation
from ..turn import Turn

_PATIENCE = 32  # requests for which a history waits. One that a summary has replaced never comes back
_LOOK_BACK = 64  # messages among which a request's answers are looked for
_LATEST = 4  # answers of a history, of which its next request has at least half. Two tasks may both have said "Done."
_A_SENTENCE = 60  # the weight from which a question without an answer waits. Any task may begin with "Hello"
_A_FEW_LINES = 200  # bytes that a prompt may lose while it is added to, such as a clock and who may speak next
_MAX_LET_GO = 256  # answers


class NewRequest:
    """Holds a request against the kept ones."""

    def __init__(self, request: Observation) -> None:
        self.request = request
        self._keys: set[int] | None = None

    @property
    def _answer_keys(self) -> set[int]:
        if self._keys is None:  # `cached_property` takes a lock on Python 3.11, which a fork could leave held
            self._keys = set(map(answer_key, _answers(self.request, _LOOK_BACK)))
        return self._keys

    def lacks_the_prompt_of(self, old: Observation) -> bool:
        """Whether that one may have its history in its system prompt, and this one has not all of it."""
        if not _may_have_a_history_in_its_prompt(old, self.request):
            return False
        return bytes_in(runs_not_in(old.prompt.lines.runs, self.request.prompt.lines.runs)) > _A_FEW_LINES

    def adds_to_the_prompt_of(self, old: Observation) -> bool:
        is_longer = self.request.prompt.weight > old.prompt.weight and is_same_agent(old, self.request)
        return is_longer and _may_have_a_history_in_its_prompt(old, self.request) and not self.lacks_the_prompt_of(old)

    def goes_on_from(self, old: Observation) -> bool:
        """Whether it has that history, whatever else has changed."""
        return self.has_the_end_of(old) and not may_be_two_tasks(old, self.request)

    def has_the_end_of(self, old: Observation) -> bool:
        messages, latest = self.request.messages.items, _answers(old, _LATEST)
        recent = messages[-_LOOK_BACK:]
        if not latest:
            return _goes_on_without_answers(old.messages.items, messages)
        kept = sum([each in recent or answer_key(each) in self._answer_keys for each in latest])  # the first is quicker
        return 2 * kept >= len(latest)

    def leaves_waiting(self, turn: Turn, requests_ago: int, may_be_its_past: bool) -> bool:
        old = turn.observation
        if not is_same_agent(old, self.request):
            return True
        if requests_ago > _PATIENCE:
            return False
        if _may_have_a_history_in_its_prompt(old, self.request):
            return not may_be_its_past or self.lacks_the_prompt_of(old)
        is_a_task = bool(old.server_history or _answers(old, 1)) or weight_of(old.messages.items[-1:]) >= _A_SENTENCE
        if not is_a_task:
            return False
        return not (may_be_its_past and (is_chained_to(self.request, turn) or self.goes_on_from(old)))

    def returns_to(self, let_go: tuple[int, ...]) -> bool:
        return not self._answer_keys.isdisjoint(let_go)


def _may_have_a_history_in_its_prompt(old: Observation, new: Observation) -> bool:
    """Neither has an answer among its messages, and their prompts differ by more than a clock."""
    if old.prompt.likeness.ignoring_hex == new.prompt.likeness.ignoring_hex:
        return False
    return old.server_history is None and not (_answers(old, 1) or _answers(new, 1))


def _goes_on_without_answers(before: list[Message], after: list[Message]) -> bool:
    """From a first question; or from a group chat in a window, whose last two messages have more after them now."""
    if shared_prefix(before, after) == len(before):
        return True
    end = tuple(message.identity for message in before[-2:])
    return any(pair == end for pair in pairwise(message.identity for message in after[-_LOOK_BACK:-1]))


def is_chained_to(new: Observation, turn: Turn) -> bool:
    """Where the provider holds the history: whether it names that turn's answer, or the history that the turn named."""
    usage = turn.exchange.request.usage
    named = usage and usage.response_id, turn.observation.server_history
    return new.server_history is not None and new.server_history in named


def keep(conversation: Conversation, turn: Turn, basis: Turn | None) -> None:
    """Makes it the current turn. The one that is no longer among the latest two waits, if it was set aside.

    A request has one past. So it can end the wait of its basis alone, however like it the other tasks are.
    """
    leaving, current, waiting = conversation.previous, conversation.current, conversation.waiting
    if leaving and leaving.set_aside:
        waiting = (leaving, *waiting)
    is_next_step = turn.appended or conversation.rewrites
    if current and is_next_step and not _may_have_a_history_in_its_prompt(current.observation, turn.observation):
        current.set_aside = not is_same_agent(current.observation, turn.observation)
    elif current:
        is_back_at_another = basis is not None and basis.set_aside
        current.set_aside = NewRequest(turn.observation).leaves_waiting(current, 1, not is_back_at_another)
    conversation.previous, conversation.current, conversation.rewrites = current, turn, {}
    if waiting:
        _go_on_waiting(conversation, waiting, turn, basis)


def _go_on_waiting(conversation: Conversation, turns: tuple[Turn, ...], turn: Turn, basis: Turn | None) -> None:
    """Of what has to go unfinished, the last answer is remembered. If that comes back, the account says its doubt."""
    new, now = NewRequest(turn.observation), turn.exchange.ordinal
    staying = [old for old in turns if new.leaves_waiting(old, now - old.exchange.ordinal, old is basis)]
    if len(staying) > MAX_WAITING:  # the lightest has the least to lose, and of equals the oldest goes
        staying.remove(min(reversed(staying), key=lambda old: old.observation.weight))
    conversation.waiting = tuple(staying)
    for old in turns:
        if old not in staying and not new.goes_on_from(old.observation):
            last_answer = map(answer_key, _answers(old.observation, 1))
            conversation.let_go = (*conversation.let_go[1 - _MAX_LET_GO :], *last_answer)


def _answers(request: Observation, count: int) -> list[Message]:
    """Its latest, the last one first."""
    latest = reversed(request.messages.items[-_LOOK_BACK:])
    return list(islice((each for each in latest if each.role in ("assistant", "call")), count))
