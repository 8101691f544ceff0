"""What is kept of a run of requests: a bounded row of bars, and the causes of what they paid twice."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, Self

from ...model.change import HISTORY_KINDS, Cause, Kind, Origin
from ...report.schema import PaidAgain, RequestEntry

MAX_BARS = 160  # in one track: more would be under two pixels wide on a phone
MAX_REASONS = 16
_MAX_MODELS = 8

Mark = Kind | Literal["history_cut"]


@dataclass(slots=True)
class Bar:
    """The sums over one request, or over several neighbours."""

    first: int
    last: int
    agent: str | None  # if all are of one
    requests: int = 0
    prompt: int = 0
    read: int = 0
    new: int = 0
    paid: Counter[Cause] = field(default_factory=Counter)  # without what there is nothing to do about
    changes: Counter[Mark] = field(default_factory=Counter)
    origins: Counter[Origin] = field(default_factory=Counter)
    cost: float | None = 0
    pause: float = 0  # the longest, in seconds

    @classmethod
    def of(cls, entry: RequestEntry, number: int, marks: list[Mark]) -> Self:
        bar = cls(number, number, entry.agent, requests=1, cost=entry.cost, pause=entry.pauseSeconds or 0)
        bar.prompt, bar.read, bar.new = entry.promptTokens, entry.readTokens, entry.newTokens
        bar.changes.update(dict.fromkeys(marks, 1))
        for row in _avoidable(entry):
            bar.paid[row.cause] += row.tokens
        for part in entry.origins:
            bar.origins[part.origin] += part.tokens
        return bar

    def absorb(self, other: "Bar") -> None:
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        self.requests += other.requests
        self.prompt += other.prompt
        self.read += other.read
        self.new += other.new
        self.paid.update(other.paid)
        self.changes.update(other.changes)
        self.origins.update(other.origins)
        self.cost = _sum_if_known(self.cost, other.cost)
        self.pause = max(self.pause, other.pause)
        if self.agent != other.agent:
            self.agent = None


@dataclass(slots=True)
class Reason:
    """Rows of the account that say the same, added up."""

    example: PaidAgain  # the one with the longest pause, or else the dearest
    first: int
    last: int
    times: int = 0
    tokens: int = 0
    cost: float | None = 0

    def add(self, row: PaidAgain, number: int) -> None:
        self.example = max(self.example, row, key=_weight)
        self.first, self.last = min(self.first, number), max(self.last, number)
        self.times += 1
        self.tokens += row.tokens
        self.cost = _sum_if_known(self.cost, row.cost)

    def row(self) -> PaidAgain:
        sums = {"tokens": self.tokens, "times": self.times, "cost": self.cost}
        return self.example.model_copy(update=sums | {"firstRequest": self.first, "request": self.last})


@dataclass(slots=True)
class Track:
    """One conversation's requests, in the order in which their usage came in."""

    conversation: int
    bars: list[Bar] = field(default_factory=list)
    requests_per_bar: int = 1  # doubles whenever the bars run out
    reasons: dict[str, Reason] = field(default_factory=dict)
    latest_prompt: int = 0
    models: list[str] = field(default_factory=list)

    def marks_for(self, entry: RequestEntry) -> list[Mark]:
        """Few hosts say when they compact. Elsewhere it shows as a removal that takes over a third of the prompt."""
        marks: list[Mark] = [kind for kind in entry.changes if kind not in ("cache_missed", "not_observed")]
        if "messages_removed" in marks and 3 * entry.promptTokens < 2 * self.latest_prompt:
            marks[marks.index("messages_removed")] = "history_cut"
        return marks

    def add(self, entry: RequestEntry, marks: list[Mark]) -> None:
        self.append(Bar.of(entry, entry.request, marks))
        self.latest_prompt = entry.promptTokens
        if entry.model and entry.model not in self.models and len(self.models) < _MAX_MODELS:
            self.models.append(entry.model)
        for row in _avoidable(entry):
            self._reason_for(row, entry.request).add(row, entry.request)

    def append(self, bar: Bar) -> None:
        if self.bars and self.bars[-1].requests + bar.requests <= self.requests_per_bar:
            self.bars[-1].absorb(bar)
            return
        self.bars.append(bar)
        if len(self.bars) > MAX_BARS:
            self.halve()

    def halve(self) -> None:
        for left, right in zip(self.bars[::2], self.bars[1::2], strict=False):
            left.absorb(right)
        self.bars = self.bars[::2]
        self.requests_per_bar *= 2

    def total(self) -> Bar:
        start = self.bars[0]
        total = Bar(start.first, start.last, start.agent)
        for bar in self.bars:
            total.absorb(bar)
        return total

    def _reason_for(self, row: PaidAgain, number: int) -> Reason:
        if len(self.reasons) >= MAX_REASONS and reason_key(row) not in self.reasons:
            row = PaidAgain(cause=row.cause, tokens=row.tokens, times=1)  # only its cause: there are few of those
        return self.reasons.setdefault(reason_key(row), Reason(row, number, number))


def reason_key(row: PaidAgain) -> str:
    """The same for rows that say the same, wherever they were found."""
    if row.cause == "evicted":
        return "unexplained"  # as it looks in one request: an eviction shows only over many
    if row.by is None:
        return row.cause
    name = None if row.by.kind in HISTORY_KINDS else row.by.name  # there it only says whose content it mostly was
    return repr((row.cause, row.by.kind, name, row.by.detail, row.by.sections, row.by.agent))


def _avoidable(entry: RequestEntry) -> list[PaidAgain]:
    return [row for row in entry.paidAgain if not row.is_harmless]


def _weight(row: PaidAgain) -> tuple[int, float, int]:
    return row.pauseSeconds or 0, row.cost or 0, row.tokens


def _sum_if_known(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else one + other
