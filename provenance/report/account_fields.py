"""The JSON contract of findings, the account and origins, which a report and the summary share."""

from ..model.change import Action, Category, Cause, Detail, Kind, Origin, OverheadKind, Pattern, Verdict
from ..model.evidence import Known, Model, Unavailable, optional
from ..model.language import msgid
from ..safety.limits import Reason

_NO_OUTPUT = Unavailable(source="usage", note=msgid("The answers were not counted."))


class FindingValue(Model):
    kind: Kind
    request: int
    firstRequest: int
    times: int
    conversation: int | None = optional()
    agent: str | None = optional()
    conversations: int | None = optional()  # where those of several are merged; the numbers are then the latest's
    name: str | None = optional()
    names: list[str] | None = optional()
    before: str | None = optional()
    after: str | None = optional()
    detail: Detail | None = optional()
    index: int | None = optional()
    count: int | None = optional()
    places: int | None = optional()
    offset: int | None = optional()
    block: int | None = optional()  # of the newer request's system prompt or message, from 0
    line: int | None = optional()  # in that block, from 1
    grown: int | None = optional()  # estimated tokens by which the part grew; negative if it shrank
    pattern: Pattern | None = optional()
    sections: list[str] | None = optional()
    action: Action | None = optional()
    category: Category | None = optional()
    added: list[str] | None = optional()
    removed: list[str] | None = optional()
    dropped: list[str] | None = optional()
    origin: Origin | None = optional()
    verdict: Verdict | None = optional()
    cause: Cause | None = optional()
    tokens: int | None = optional()
    budgetBytes: int | None = optional()  # the host's, for all instruction files
    fileBytes: int | None = optional()
    keptBytes: int | None = optional()
    totalTokens: int | None = optional()
    reason: Reason | None = optional()


class RequestNumber(Model):
    conversation: int
    request: int


class PaidAgain(Model):
    cause: Cause
    tokens: int
    times: int
    by: FindingValue | None = optional()
    also: list[FindingValue] | None = optional()  # other changes of that request, each of which stops the read too
    dearest: RequestNumber | None = optional()  # the occurrence that `by` describes
    cost: float | None = optional()  # US dollars above the read price
    # Where it happened, if that was in one conversation.
    conversation: int | None = optional()
    firstRequest: int | None = optional()
    request: int | None = optional()
    unmarkedTokens: int | None = optional()
    markedTokens: int | None = optional()
    pauseSeconds: int | None = optional()  # the longest
    lifetimeSeconds: int | None = optional()
    longerLifetimeSeconds: int | None = optional()
    longerLifetimeSavesTokens: int | None = optional()  # at the input price, after its surcharge; may be negative
    longerLifetimeSavesCost: float | None = optional()

    @property
    def is_harmless(self) -> bool:
        """Whether there is nothing to do about it."""
        return self.cause == "rounding" or (self.cause == "below_minimum" and self.markedTokens is None)


class OverheadRow(Model):
    """New tokens that a host's plugins added, by injecting context or by calling the model themselves."""

    kind: OverheadKind
    name: str | None = optional()
    tokens: int
    times: int
    cost: float | None = optional()


class Account(Model):
    """promptTokens = readTokens + newTokens + the sum of paidAgain"""

    requests: Known[int]
    promptTokens: Known[int]
    readTokens: Known[int]
    newTokens: Known[int]
    paidAgain: Known[list[PaidAgain]]
    cost: Known[float] | Unavailable
    unpricedTokens: Known[int] | None = optional()  # the prompt tokens that `cost` leaves out, if it has a value
    overhead: Known[list[OverheadRow]] | None = optional()  # a part of newTokens, the largest first
    outputTokens: Known[int] | Unavailable = _NO_OUTPUT  # of the answers, reasoning included
    outputCost: Known[float] | Unavailable = _NO_OUTPUT  # `cost` is that of the prompts alone

    @property
    def bill(self) -> float | None:
        """US dollars for the prompts, and for the answers as far as they are known."""
        if isinstance(self.cost, Unavailable):
            return None
        return self.cost.value + (self.outputCost.value if isinstance(self.outputCost, Known) else 0)

    def paid_again_share(self) -> float:
        """Percent of the prompt tokens, without the rows that there is nothing to do about."""
        rows = [row for row in self.paidAgain.value if not row.is_harmless]
        return 100 * sum(row.tokens for row in rows) / self.promptTokens.value


class OriginRow(Model):
    origin: Origin
    name: str | None = optional()
    tokens: int
    grown: int
    calls: int | None = optional()
    called: bool | None = optional()  # ever, also in history that is gone
    builtIn: bool | None = optional()  # the tool comes with the host
    cost: float | None = optional()


class Waste(Model):
    """Tokens over all the requests that carried them."""

    tokens: int
    cost: float | None = optional()
    count: int | None = optional()
    names: list[str] | None = optional()


class UnusedTools(Waste):
    added: Waste | None = optional()  # on a host with tools of its own: the others


class RequestEntry(Model):
    """One request's place in the summary's account, for `on_request`. From `newTokens` on, it is estimated."""

    conversation: int
    request: int
    agent: str | None
    model: str | None = None
    at: float | None
    pauseSeconds: float | None
    promptTokens: int
    readTokens: int
    newTokens: int
    paidAgain: list[PaidAgain]
    cost: float | None
    changes: list[Kind]
    origins: list[OriginRow]
