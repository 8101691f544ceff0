"""Running totals of where prompts came from: numbers, fixed words and shown names, in bounded tables."""

from dataclasses import dataclass

from ..analysis.account.offsets import rules_of
from ..analysis.account.records import RequestUsage
from ..analysis.by_origin import SYSTEM, TOOLS, OriginRow, Shares
from ..analysis.origins import Tally, split_row
from ..model.account import Entry
from ..safety.limits import MAX_NAMES
from .turn import Exchange

_MAX_UNSPLIT = 1_024  # names
_MOSTLY = 2 / 3  # a conversation of two requests shows one of its two answers, which is enough


@dataclass(slots=True)
class Amount:
    """What one origin has come to."""

    tokens: float = 0  # over all the requests that carried them
    grown: float = 0  # each token once, when it was added
    cost: float = 0
    unseen: float = 0  # of a tool's tokens, those of requests that would not show a call of it

    @property
    def shows_calls(self) -> bool:
        return self.unseen <= _MOSTLY * self.tokens

    def add(self, other: "Amount", share: float = 1) -> None:
        self.tokens += other.tokens * share
        self.grown += other.grown * share
        self.cost += other.cost * share
        self.unseen += other.unseen * share


class OriginTotals:
    def __init__(self) -> None:
        self.requests = self.prompt = 0
        self.priced = False
        self.repeated = Amount()  # the extra copies of content that is in a prompt several times
        self._rows: dict[OriginRow, Amount] = {}
        # Tools and system prompts are split by name only when many are waiting, or when somebody asks.
        self._unsplit: dict[tuple[OriginRow, Shares], Amount] = {}
        self._unsplit_names = 0
        # Those of the latest request.
        self._tools: Shares | None = None
        self._sections: Shares | None = None
        self._head: dict[OriginRow, Amount] = {}

    def add(self, exchange: Exchange, tally: Tally, entry: Entry | None) -> None:
        request, basis = exchange.request, exchange.basis
        before = basis.tally.tokens if basis and basis.tally else {}
        replaced = _tokens_of(exchange.gone, basis.tally) if exchange.gone and basis and basis.tally else {}
        self.requests += 1
        self.prompt += tally.prompt
        if request.tools is not self._tools or request.sections is not self._sections:
            self._go_on_with(request.tools, request.sections)
        prices = None
        if entry and entry.cost is not None:
            prices, self.priced = _UnitPrices(request, tally, before, entry), True
        for row, tokens in tally.tokens.items():
            amount = self._head.get(row) or self._rows.get(row) or self._new_row(row)
            amount.tokens += tokens
            grown = tokens - before.get(row, 0)
            new = grown + replaced[row] if row in replaced else grown
            if new > 0:
                amount.grown += new
            if prices:
                amount.cost += prices.cost(row, tokens, grown)
        if not request.shows_calls:
            self._head[TOOLS].unseen += tally.tokens.get(TOOLS, 0)
        if exchange.repeated:
            self._add_repeats(exchange, tally, prices)

    def rows(self) -> dict[OriginRow, Amount]:
        """A copy."""
        self._split()
        return {row: Amount(each.tokens, each.grown, each.cost, each.unseen) for row, each in self._rows.items()}

    def _new_row(self, row: OriginRow) -> Amount:
        if len(self._rows) >= MAX_NAMES or not row[1]:
            row = row[0], None
        return self._rows.setdefault(row, Amount())

    def _go_on_with(self, tools: Shares, sections: Shares) -> None:
        if self._unsplit_names > _MAX_UNSPLIT and (tools, sections) != (self._tools, self._sections):
            self._split()
        self._tools, self._sections = tools, sections
        self._head = {TOOLS: self._waiting(TOOLS, tools), SYSTEM: self._waiting(SYSTEM, sections)}

    def _waiting(self, row: OriginRow, shares: Shares) -> Amount:
        fresh = Amount()
        amount = self._unsplit.setdefault((row, shares), fresh)
        if amount is fresh:
            self._unsplit_names += len(shares)
        return amount

    def _split(self) -> None:
        for (row, shares), amount in self._unsplit.items():
            for named, share in split_row(row, 1, shares, shares) if amount.tokens else ():
                (self._rows.get(named) or self._new_row(named)).add(amount, share)
        self._unsplit, self._unsplit_names = {}, 0
        self._tools = self._sections = None

    def _add_repeats(self, exchange: Exchange, tally: Tally, prices: "_UnitPrices | None") -> None:
        fresh = {repeat.row: repeat.weight for repeat, _ in exchange.new_repeats}
        for row, weight in exchange.repeated.items():
            rate = tally.rate_of(row)
            tokens, grown = weight * rate, min(weight, fresh.get(row, 0)) * rate
            self.repeated.tokens += tokens
            self.repeated.grown += grown
            if prices:
                self.repeated.cost += prices.cost(row, tokens, grown)


def _tokens_of(weights: dict[OriginRow, int], tally: Tally) -> dict[OriginRow, float]:
    """What a part of that prompt took."""
    return {row: min(weight, tally.weights.get(row, 0)) * tally.rate_of(row) for row, weight in weights.items()}


class _UnitPrices:
    """A token costs by its place: the read price as far as the read went, and after that what the rest cost."""

    def __init__(self, request: RequestUsage, tally: Tally, before: dict[OriginRow, float], entry: Entry) -> None:
        self._read = entry.read
        self._read_price = entry.read_cost / max(1, entry.read)
        self._unread_price = ((entry.cost or 0) - entry.read_cost) / max(1, entry.prompt - entry.read)
        tools, system = tally.tokens.get(TOOLS, 0), tally.tokens.get(SYSTEM, 0)
        tools_start, system_start = (system, 0.0) if rules_of(request).system_first else (0.0, tools)
        self._head = {TOOLS: self._mean(tools_start, tools), SYSTEM: self._mean(system_start, system)}
        carried = 0.0
        for row, tokens in tally.tokens.items():
            if row not in self._head:
                carried += min(tokens, before.get(row, 0))
        self._carried = self._mean(tools + system, carried)
        self._grown = self._mean(tools + system + carried, entry.prompt - tools - system - carried)

    def cost(self, row: OriginRow, tokens: float, grown: float) -> float:
        if row in self._head:
            return tokens * self._head[row]
        if grown <= 0:
            return tokens * self._carried
        return grown * self._grown + (tokens - grown) * self._carried

    def _mean(self, start: float, length: float) -> float:
        read = self._read - start
        if length <= 0 or read <= 0:
            return self._unread_price
        if read >= length:
            return self._read_price
        return (read * self._read_price + (length - read) * self._unread_price) / length
