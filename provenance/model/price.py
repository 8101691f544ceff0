"""What a token costs. The core is given prices, and imports no price library."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    read: float
    write: float | None = None  # None if writing to the cache costs no more than input
    write_for_an_hour: float | None = None
    tiers: tuple[tuple[int, "Price"], ...] = ()  # rising: a prompt longer than this many tokens has that price
    output: float | None = None  # None if it is not known

    def for_prompt(self, tokens: int) -> "Price":
        price = self
        for longer_than, tier in self.tiers:
            if tokens > longer_than:
                price = tier
        return price


# Takes the model, the provider if it is known, and the time in seconds or NaN. Gives None for an unknown model.
PriceFunction = Callable[[str, str | None, float], Price | None]
