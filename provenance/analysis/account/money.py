"""Prices a request's entry in the account."""

from dataclasses import dataclass
from typing import Self

from ...model.account import Entry, Loss
from ...model.cache_rules import AN_HOUR, CacheRules, usual_lifetime
from ...model.price import Price
from ...model.usage import Usage
from .offsets import lifetime_of, rules_of
from .records import RequestUsage

_MILLION = 1_000_000
_USUAL_READ = 0.1  # of the input price
_NOT_WRITTEN = ("no_marker", "below_minimum", "never_cached", "marker_ignored")


@dataclass(slots=True)
class _Rates:
    """For one token."""

    input: float
    read: float
    short_write: float
    long_write: float  # for the longer lifetime

    @classmethod
    def in_dollars(cls, price: Price, rules: CacheRules) -> Self:
        short = price.input if price.write is None else price.write
        long = price.write_for_an_hour
        if long is None:  # price lists leave it out for GPT's 12 hours, and for some sellers of Claude
            long = max(short, price.input * rules.write_ratios[1])
        return cls(*(rate / _MILLION for rate in (price.input, price.read, short, long)))

    @classmethod
    def in_input_tokens(cls, rules: CacheRules) -> Self:
        """Without a price, these still say whether a longer lifetime pays."""
        return cls(1, _USUAL_READ, *rules.write_ratios)

    def write(self, long_share: float) -> float:
        return self.short_write + (self.long_write - self.short_write) * long_share

    def prompt(self, usage: Usage, long_share: float) -> float:
        read, written = usage.read or 0, usage.write or 0
        return read * self.read + written * self.write(long_share) + (usage.prompt - read - written) * self.input


def add_prices(entry: Entry, request: RequestUsage, usage: Usage) -> None:
    entry.output = usage.output
    service = usage.service_tier or request.service_tier  # a provider may serve in another tier than was asked
    price = request.price and request.price.for_service(service).for_prompt(entry.prompt)
    rates = _Rates.in_dollars(price, rules_of(request)) if price else None
    _weigh_longer_lifetime(entry, request, usage, rates)
    if price is None or rates is None:
        return
    if usage.output is not None and price.output is not None:
        entry.output_cost = usage.output * price.output / _MILLION
    entry.read_cost = entry.read * rates.read
    entry.cost = sum(rates.prompt(each, _long_share(request, each)) for each in (usage, *usage.also_billed))
    _price_losses(entry, usage.write or 0, rates, rates.write(_long_share(request, usage)))


def _price_losses(entry: Entry, written: int, rates: _Rates, write_rate: float) -> None:
    """What the last request did not cache is taken to lie after this one's markers too, as far as there is room."""
    plain = entry.prompt - entry.read - written
    for loss in entry.losses:
        at_write = max(0, loss.tokens - plain) if loss.cause in _NOT_WRITTEN else min(loss.tokens, written)
        written -= at_write
        plain -= loss.tokens - at_write
        loss.cost = at_write * write_rate + (loss.tokens - at_write) * rates.input - loss.tokens * rates.read


def _long_share(request: RequestUsage, usage: Usage) -> float:
    """The share of the written tokens that is kept for an hour or more."""
    if usage.write and usage.write_for_an_hour is not None:
        return usage.write_for_an_hour / usage.write
    return float((request.lifetime or 0) >= AN_HOUR)


def _weigh_longer_lifetime(entry: Entry, request: RequestUsage, usage: Usage, dollars: _Rates | None) -> None:
    """It makes every write dearer, and turns the tokens that expired within it into reads."""
    rules = rules_of(request)
    if rules.longer_lifetime is None or (lifetime_of(request) or 0) >= usual_lifetime(rules.longer_lifetime):
        return
    tokens = _Rates.in_input_tokens(rules)
    # A cache that works on its own writes all that it did not read, whether or not it says so.
    written = entry.prompt - entry.read if usage.write is None and not rules.needs_markers else usage.write or 0
    short_writes = written * (1 - _long_share(request, usage))
    entry.surcharge = _surcharge(short_writes, tokens)
    entry.surcharge_cost = _surcharge(short_writes, dollars) if dollars else 0
    for loss in entry.losses:
        if loss.longer_lifetime and (loss.pause or 0) <= usual_lifetime(loss.longer_lifetime):
            loss.saving = _saving(loss, tokens)
            loss.saving_cost = _saving(loss, dollars) if dollars else 0


def _surcharge(tokens: float, rates: _Rates) -> float:
    return tokens * (rates.long_write - rates.short_write)


def _saving(loss: Loss, rates: _Rates) -> float:
    return loss.tokens * (rates.long_write - rates.read)
