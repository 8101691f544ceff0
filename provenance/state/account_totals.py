"""Running totals of the account: numbers, fixed words and shown names, in a bounded table."""

from copy import copy
from dataclasses import dataclass, field, replace

from ..model.account import Entry, Loss, Overhead
from ..model.change import Cause

_MAX_ROWS = 32  # beyond these, the cheapest row loses its `by` and its agent


@dataclass(slots=True)
class Payer:
    """The request that paid, by its conversation's number and its own."""

    conversation: int
    agent: str | None
    request: int


@dataclass(slots=True)
class LossRow:
    """All losses that have one cause, and one change behind it."""

    loss: Loss  # the sum of its losses, with the changes of the dearest
    latest: Payer
    first_request: int
    times: int = 1
    several_conversations: bool = False
    dearest: tuple[float, Payer] = field(init=False)  # the size of that loss, and whose it was

    def __post_init__(self) -> None:
        self.dearest = self.loss.size, self.latest

    def add(self, other: "LossRow") -> None:
        mine, theirs = self.loss, other.loss
        mine.tokens += theirs.tokens
        mine.unmarked_tokens += theirs.unmarked_tokens
        mine.saving += theirs.saving
        mine.saving_cost += theirs.saving_cost
        if theirs.cost is not None:
            mine.cost = (mine.cost or 0) + theirs.cost
        if theirs.pause is not None and theirs.pause >= (mine.pause or 0):
            mine.pause, mine.lifetime, mine.longer_lifetime = theirs.pause, theirs.lifetime, theirs.longer_lifetime
        if other.dearest[0] > self.dearest[0]:
            self.dearest = other.dearest
            mine.by, mine.also, mine.marked_tokens = theirs.by, theirs.also, theirs.marked_tokens
        self.several_conversations |= (
            other.several_conversations or other.latest.conversation != self.latest.conversation
        )
        self.times += other.times
        self.latest = other.latest


@dataclass(slots=True, repr=False, eq=False)
class AccountTotals:
    """The sums of some entries."""

    keeps_changes: bool
    requests: int = 0
    prompt: int = 0
    read: int = 0
    new: int = 0
    unpriced: int = 0  # prompt tokens of models without a price
    cost: float = 0.0
    surcharge: float = 0.0
    surcharge_cost: float = 0.0
    output: int | None = None
    output_cost: float | None = None
    rows: dict[tuple[object, ...], LossRow] = field(default_factory=dict)
    overhead: dict[tuple[str, str | None], Overhead] = field(default_factory=dict)

    def add(self, entry: Entry, payer: Payer) -> None:
        self.requests += 1
        self.prompt += entry.prompt
        self.read += entry.read
        self.new += entry.new
        self.surcharge += entry.surcharge
        if entry.cost is None:
            self.unpriced += entry.prompt
        else:
            self.cost += entry.cost
            self.surcharge_cost += entry.surcharge_cost
        if entry.output is not None:
            self.output = (self.output or 0) + entry.output
        if entry.output_cost is not None:
            self.output_cost = (self.output_cost or 0) + entry.output_cost
        for part in entry.overhead:
            self._add_overhead(part)
        if entry.losses:
            self._add_losses(entry, payer)

    def move(self, part: LossRow, cause: Cause) -> None:
        """Gives a cause to a part of what was `unexplained`."""
        key = _key(part.loss, None)
        source = self.rows.get(key)
        if source is None:
            return
        moved = replace(part, loss=replace(part.loss, cause=cause, tokens=min(part.loss.tokens, source.loss.tokens)))
        source.loss.tokens -= moved.loss.tokens
        source.times = max(1, source.times - part.times)
        if source.loss.cost is not None and moved.loss.cost is not None:
            moved.loss.cost = min(moved.loss.cost, source.loss.cost)
            source.loss.cost -= moved.loss.cost
        if not source.loss.tokens:
            del self.rows[key]
        self._add_row(moved)

    def copy(self) -> "AccountTotals":
        rows = {key: copy(row) for key, row in self.rows.items()}
        for row in rows.values():
            row.loss = row.loss.copy()
        return replace(self, rows=rows, overhead=self.overhead.copy())

    def _add_overhead(self, part: Overhead) -> None:
        if len(self.overhead) >= _MAX_ROWS and (part.kind, part.name) not in self.overhead:
            part = replace(part, name=None)
        if kept := self.overhead.get((part.kind, part.name)):
            cost = kept.cost if part.cost is None else part.cost + (kept.cost or 0)
            part = replace(part, tokens=kept.tokens + part.tokens, cost=cost, times=kept.times + 1)
        self.overhead[part.kind, part.name] = part

    def _add_losses(self, entry: Entry, payer: Payer) -> None:
        for loss in entry.now_cache_off:
            self.move(LossRow(loss, payer, payer.request - len(entry.now_cache_off)), "cache_off")
        for loss in entry.losses:
            kept = loss if self.keeps_changes else replace(loss, by=None, also=())
            self._add_row(LossRow(kept, payer, payer.request))

    def _add_row(self, row: LossRow) -> None:
        key = _key(row.loss, row.latest.agent)
        kept = self.rows.setdefault(key, row)
        if kept is not row:
            kept.add(row)
            return
        row.loss = row.loss.copy()  # as it will be added to
        if len(self.rows) > _MAX_ROWS:
            cheapest = min(
                (each for each in self.rows if self.rows[each].loss.by), key=lambda each: self.rows[each].loss.tokens
            )
            folded = self.rows.pop(cheapest)
            folded.loss.by, folded.loss.also = None, ()
            self._add_row(folded)


def _key(loss: Loss, agent: str | None) -> tuple[object, ...]:
    if loss.by is None:
        return loss.cause, loss.is_harmless
    return loss.cause, loss.by.slot, agent
