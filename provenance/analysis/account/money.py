"""Prices a request's entry in the account."""

from ...model.account import Entry, Loss
from ...model.price import Price
from ...model.usage import Usage
from .causes import lifetime_of
from .records import Outcome
from .ruler import needs_markers, rules_of

_MILLION = 1_000_000
# In units of the input price. Without a price, these still say whether a longer lifetime pays.
_WITH_MARKERS = Price(input=1, read=0.1, write=1.25, write_for_an_hour=2)
_AUTOMATIC = Price(input=1, read=0.1)
_NOT_WRITTEN = ("no_marker", "below_minimum", "never_cached", "marker_ignored")


def add_prices(entry: Entry, request: Outcome, usage: Usage) -> None:
    entry.output = usage.output
    if usage.write or entry.losses:
        _weigh_longer_lifetime(entry, request, usage)
    if request.price is None:
        return
    price = request.price.for_prompt(entry.prompt)
    if usage.output is not None and price.output is not None:
        entry.output_cost = usage.output * price.output / _MILLION
    written = usage.write or 0
    write_price = _write_price(price, request, usage)
    entry.read_cost = entry.read * price.read / _MILLION
    plain = entry.prompt - entry.read - written
    entry.cost = entry.read_cost + (written * write_price + plain * price.input) / _MILLION
    for loss in entry.losses:
        at_write = 0 if loss.cause in _NOT_WRITTEN else min(loss.tokens, written)
        paid = at_write * write_price + (loss.tokens - at_write) * price.input
        loss.cost = (paid - loss.tokens * price.read) / _MILLION


def _short_and_long(price: Price) -> tuple[float, float]:
    """The price of a write for each lifetime."""
    short = price.input if price.write is None else price.write
    return short, short if price.write_for_an_hour is None else price.write_for_an_hour


def _hour_share(request: Outcome, usage: Usage) -> float:
    """The share of the written tokens that is kept for an hour."""
    if usage.write and usage.write_for_an_hour is not None:
        return usage.write_for_an_hour / usage.write
    return float(request.shape.lifetime == 3_600)


def _write_price(price: Price, request: Outcome, usage: Usage) -> float:
    short, long = _short_and_long(price)
    return short + (long - short) * _hour_share(request, usage)


def _weigh_longer_lifetime(entry: Entry, request: Outcome, usage: Usage) -> None:
    """It makes every write dearer, and turns the tokens that expired within it into reads."""
    longer = rules_of(request).longer_lifetime
    if longer is None or (lifetime_of(request) or 0) >= longer:
        return
    ratios = _WITH_MARKERS if needs_markers(request) else _AUTOMATIC
    price = request.price.for_prompt(entry.prompt) if request.price else None
    short_writes = (usage.write or 0) * (1 - _hour_share(request, usage))
    entry.surcharge = _surcharge(short_writes, ratios)
    if price:
        entry.surcharge_cost = _surcharge(short_writes, price) / _MILLION
    for loss in entry.losses:
        if loss.longer_lifetime and (loss.pause or 0) <= loss.longer_lifetime:
            loss.saving = _saving(loss, ratios)
            loss.saving_cost = _saving(loss, price) / _MILLION if price else 0


def _surcharge(tokens: float, price: Price) -> float:
    short, long = _short_and_long(price)
    return tokens * (long - short)


def _saving(loss: Loss, price: Price) -> float:
    return loss.tokens * (_short_and_long(price)[1] - price.read)
