"""One request's place in the account: prompt = read + new + the sum of its losses."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from operator import attrgetter

from .change import Cause, Change, OverheadKind


@dataclass(slots=True)
class Loss:
    """Tokens that an earlier request had, and that were not read from the cache."""

    cause: Cause
    tokens: int
    by: Change | None = None
    cost: float | None = None  # above the read price
    unmarked_tokens: int = 0  # ahead of the change: a marker there would have saved them
    marked_tokens: int | None = None  # if they are too few to cache, and a later marker would help
    pause: float | None = None
    lifetime: int | None = None
    longer_lifetime: int | None = None  # if one can be asked for
    # What that lifetime would have saved, before its own surcharge: in tokens at the input price, and in dollars.
    saving: float = 0.0
    saving_cost: float = 0.0
    also: tuple[Change, ...] = ()  # beside `by`: each of these stops the read too, so fixing one saves little

    def copy(self) -> "Loss":
        return Loss(*_each_field(self))

    @property
    def size(self) -> float:
        """For finding the dearest: dollars, or else tokens at a price so low that any dollars outrank them."""
        return self.tokens * 1e-12 if self.cost is None else self.cost

    @property
    def is_harmless(self) -> bool:
        """Whether there is nothing to do about it."""
        return self.cause == "rounding" or (self.cause == "below_minimum" and self.marked_tokens is None)


_each_field = attrgetter(*(field.name for field in fields(Loss)))  # several times quicker than `replace`


@dataclass(frozen=True, slots=True)
class Overhead:
    """New tokens that neither the user nor the agent asked for."""

    kind: OverheadKind
    name: str | None
    tokens: int
    cost: float | None
    times: int = 1


@dataclass(slots=True)
class Entry:
    """Tokens as the provider counted them, and dollars if there is a price."""

    prompt: int
    read: int
    new: int
    losses: Sequence[Loss] = ()
    overhead: Sequence[Overhead] = ()  # a part of `new`
    cost: float | None = None
    output: int | None = None  # tokens of the answer, reasoning included
    output_cost: float | None = None
    read_cost: float = 0.0  # the part of `cost` that is for what was read
    # What the longer lifetime would have added to this request's writes: in tokens at the input price, and in dollars.
    surcharge: float = 0.0
    surcharge_cost: float = 0.0
    now_cache_off: tuple[Loss, ...] = ()  # earlier `unexplained` losses, which this request explains
