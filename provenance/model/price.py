"""What a token costs. The core is given prices, and imports no price library."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from .usage import ServiceTier

_BATCH_SHARE = 0.5  # of the usual price, at every provider that has batches


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    read: float
    write: float | None = None  # None if writing to the cache costs no more than input
    write_for_an_hour: float | None = None  # or for longer
    tiers: tuple[tuple[int, "Price"], ...] = ()  # rising: a prompt longer than this many tokens has that price
    output: float | None = None  # None if it is not known
    services: tuple[tuple[str, "Price"], ...] = ()  # by service tier, such as "priority"

    def plain(self) -> "Price":
        """A user's own may be a subclass, hold NumPy's numbers or name a tier that is never asked for."""
        rates = self.write, self.write_for_an_hour, self.output
        write, hour, output = (None if rate is None else float(rate) for rate in rates)
        tiers = tuple((int(longer_than), tier.plain()) for longer_than, tier in self.tiers)
        services = tuple((name, price.plain()) for name, price in self.services if name in get_args(ServiceTier))
        return Price(float(self.input), float(self.read), write, hour, tiers, output, services)

    def for_prompt(self, tokens: int) -> "Price":
        price = self
        for longer_than, tier in self.tiers:
            if tokens > longer_than:
                price = tier
        return price

    def for_service(self, service: str | None) -> "Price":
        for name, price in self.services:
            if name == service:
                return price
        return self._scaled(_BATCH_SHARE) if service == "batch" else self

    def _scaled(self, share: float) -> "Price":
        write, hour, output = (rate and rate * share for rate in (self.write, self.write_for_an_hour, self.output))
        tiers = tuple((longer_than, tier._scaled(share)) for longer_than, tier in self.tiers)
        return Price(self.input * share, self.read * share, write, hour, tiers, output)


# Takes the model, the provider if it is known, and the time in seconds or NaN. Gives None for an unknown model.
PriceFunction = Callable[[str, str | None, float], Price | None]
