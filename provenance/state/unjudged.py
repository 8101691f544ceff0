"""Counts the tokens that may have been paid again where the account cannot see it: its upper bound, less its lower."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..analysis.account.offsets import weight_behind
from ..analysis.account.records import RequestUsage, Step
from ..analysis.account.tolerances import ROUNDING, WEIGHT_ERROR
from ..model.account import Entry
from ..model.change import Doubt
from ..model.message import ANSWER_ROLES, weight_of
from ..model.observation import Observation
from ..model.usage import USUAL_RATE


@dataclass(slots=True)
class Unjudged:
    """Tokens by the reason for which they cannot be judged."""

    tokens: dict[Doubt, float] = field(default_factory=dict)
    behind_a_break: float = 0  # of the uncounted ones: no cache can have served these

    def add(self, doubt: Doubt, tokens: float) -> None:
        if tokens:
            self.tokens[doubt] = self.tokens.get(doubt, 0) + tokens


@dataclass(slots=True)
class Wait:
    """What one request repeats. It is in doubt for as long as the request has no cache counts."""

    counters: Sequence[Unjudged]
    tokens: float
    behind_a_break: float = 0
    is_open: bool = False

    def set_open(self, is_open: bool) -> None:
        sign = is_open - self.is_open
        self.is_open = is_open
        for counter in self.counters if sign and self.tokens else ():
            counter.add("uncounted", sign * self.tokens)
            counter.behind_a_break += sign * self.behind_a_break

    def add(self, doubt: Doubt, tokens: float) -> None:
        for counter in self.counters:
            counter.add(doubt, tokens)

    def end(self, entry: Entry, is_judged: bool) -> None:
        """The counts have come. They settle nothing if the basis has none that they can be held against."""
        self.set_open(False)
        if not is_judged:
            self.add("uncounted", min(entry.new, max(0, self.tokens - entry.read)))


def wait_for(
    counters: Sequence[Unjudged], request: RequestUsage, step: Step | None, basis: RequestUsage | None
) -> Wait:
    if step is None or basis is None:
        return Wait(counters, 0)
    rate = basis.tally.rate if basis.tally else USUAL_RATE
    repeated = max(0, request.weight - step.added) * rate
    if request.server_history and basis.usage:
        repeated = basis.usage.prompt
    wait = Wait(counters, if_cacheable(repeated, request))
    if wait.tokens and step.breaks:
        behind = [weight_behind(each.start, step, basis) for each in step.breaks if each.certain]
        wait.behind_a_break = min(wait.tokens, max(behind, default=0) * rate)
    return wait


def if_cacheable(tokens: float, request: RequestUsage) -> float:
    return tokens if tokens >= request.rules.minimum else 0


def weight_since_last_answer(request: Observation) -> int | None:
    """What came after the request that got that answer. None without one: an answer at the very end is a prefill."""
    messages = request.messages.items
    if request.server_history:
        return request.messages.weight
    answers = [at for at, message in enumerate(messages[:-1]) if message.role in ANSWER_ROLES]
    return weight_of(messages[answers[-1] :]) if answers else None


def unread_of_earlier_requests(request: RequestUsage, entry: Entry, weight_since: int) -> float:
    """For a history whose earlier requests are unknown: the tokens that they had, and that the account calls new."""
    tally = request.tally
    since = weight_since * (tally.rate if tally else USUAL_RATE)
    is_beyond_error = entry.new - since > ROUNDING + WEIGHT_ERROR * since
    return entry.new - since if is_beyond_error and if_cacheable(entry.prompt - since, request) else 0
