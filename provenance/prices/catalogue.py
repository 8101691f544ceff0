"""List prices from `genai-prices`, as a price function that is quick enough to call for every request."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from ..model.price import Price
from ..safety.fingerprint import Sealed, tag_of
from .lookup import find_model, types

MAX_MODELS = 1_024  # remembered at a time
_MAX_NAME = 300
_RATES = ("input_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok", "output_mtok")
# What the library is told of a request in each service tier.
_SERVICES = {
    "batch": {"processing": "batch"},
    "fast": {"service_tier": "fast", "speed": "fast"},
    **{tier: {"service_tier": tier} for tier in ("flex", "priority", "ultrafast")},
}
_DATES = 1_577_836_800, 7_258_118_400  # 2020 to 2200: a time outside is counted from a log's start, and is no date
_DAY = 86_400


class Catalogue(Sealed):
    def __init__(self) -> None:
        self._tariffs: dict[int, _Tariff] = {}

    def __call__(self, model: str, provider: str | None, at: float) -> Price | None:
        if len(model) > _MAX_NAME:
            return None
        key = tag_of(f"{provider}\n{model}".encode(errors="replace"))
        tariff = self._tariffs.get(key)
        if tariff is None:
            if len(self._tariffs) >= MAX_MODELS:
                self._tariffs.clear()
            tariff = self._tariffs[key] = _Tariff(find_model(model, provider))
        return tariff.price_at(at)

    def __reduce__(self) -> Any:
        return Catalogue, ()


class _Tariff:
    """One model's prices, which may depend on the date and on the time of day."""

    def __init__(self, model: types.ModelInfo | None) -> None:
        self._model = model
        conditional = [*model.prices] if model and isinstance(model.prices, list) else []
        self._constraints = [each.constraint for each in conditional + _variants(model) if each.constraint]
        self._prices: dict[tuple[bool, ...], Price | None] = {}  # by which of the constraints hold
        self._latest: tuple[float, Price | None] = (0, None)  # a minute, and its price
        self._undated = self._full_price()

    def price_at(self, at: float) -> Price | None:
        if not (self._constraints and _DATES[0] < at < _DATES[1]):
            return self._undated
        latest = self._latest
        if latest[0] != at // 60:
            latest = self._latest = at // 60, self._look_up(at)
        return latest[1]

    def _full_price(self) -> Price | None:
        """Today's, with no off-peak discount, so that a log without times costs the same whenever it is read."""
        midnight = time.time() // _DAY * _DAY
        prices = filter(None, (self._look_up(midnight + 3_600 * hour) for hour in range(24)))
        return max(prices, key=lambda price: price.input, default=None)

    def _look_up(self, at: float) -> Price | None:
        when = datetime.fromtimestamp(at, UTC)
        active = tuple(constraint.active(when) for constraint in self._constraints)
        if active not in self._prices:
            self._prices[active] = _with_services(self._model, when) if self._model else None
        return self._prices[active]


def _variants(model: types.ModelInfo | None) -> list[Any]:
    """Its prices in other service tiers. Older versions of the library have none."""
    return list(getattr(model, "price_variants", None) or ())


def _with_services(model: types.ModelInfo, when: datetime) -> Price | None:
    standard = _listed_price(model.get_prices(when))
    if standard is None or not _variants(model):
        return standard
    services = {name: _listed_price(model.get_prices(when, told)) for name, told in _SERVICES.items()}
    return replace(standard, services=tuple((name, own) for name, own in services.items() if own and own != standard))


def _listed_price(listed: types.ModelPrice) -> Price | None:
    rates = [vars(listed).get(key) for key in _RATES]
    if not rates[0]:  # the catalogue writes "free" and "not priced by the token" alike
        return None
    starts = {tier.start for rate in rates if isinstance(rate, types.TieredPrices) for tier in rate.tiers}
    return _price(rates, 0, tuple((start, _price(rates, start + 1)) for start in sorted(starts)))


def _price(rates: list[Any], tokens: int, tiers: tuple[tuple[int, Price], ...] = ()) -> Price:
    plain, read, write, hour, output = (_dollars(rate, tokens) for rate in rates)
    plain = plain or 0.0
    return Price(plain, plain if read is None else read, write, hour, tiers, output)


def _dollars(rate: Any, tokens: int) -> float | None:
    """For a million tokens, in a prompt of this length."""
    if isinstance(rate, types.TieredPrices):
        passed = [tier.price for tier in rate.tiers if tokens > tier.start]
        rate = passed[-1] if passed else rate.base
    return None if rate is None else float(rate)
