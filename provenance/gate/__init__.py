"""The one way from the code that sees text to the code that keeps or emits. PRIVACY.md rests on it.

Request data is `Any`, so no type checker can say that a field holds no text. The gate looks at run time instead. It
goes by each value's exact type, and not by the field's name, so a new field is checked without being listed.

It stops mistakes. It cannot stop an author who spells text out in small numbers, or changes a record that has passed:
`provenance audit` looks for those.
"""

from array import array
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from ..model.evidence import Model
from ..model.price import Price
from ..safety.fingerprint import Digest, DigestArray, Joined, Sealed
from ..safety.limits import MAX_NUMBER, Refused
from ..safety.names import Name
from .words import WORDS

T = TypeVar("T")
_ALWAYS = frozenset({type(None), bool, float, Digest, Joined, DigestArray})


class Gate:
    """Admits numbers, fixed words, our own fingerprints and, if `names` allows it, names that may be shown."""

    def __init__(self, names: bool) -> None:
        self._harmless = _ALWAYS | {Name} if names else _ALWAYS
        self._stamp = object()  # on each record that has passed, since most of a request was in the one before
        self._price: Price | None = None  # the last that passed. It is frozen, so it takes no stamp

    def admit(self, value: T) -> T:
        """Gives the value back, or raises `Refused`."""
        self._check((value,))
        return value

    def _check(self, values: Iterable[Any]) -> None:
        harmless, stamp = self._harmless, self._stamp
        for value in values:
            kind = type(value)
            if kind in harmless:
                continue
            if kind is int:
                if -MAX_NUMBER < value < MAX_NUMBER:
                    continue
            elif kind is str:
                if value in WORDS:
                    continue
            elif kind is tuple:
                if value:
                    self._check(value)
                continue
            elif getattr(value, "admitted", None) is stamp or self._check_inside(value, kind):
                continue
            raise Refused("error")

    def _check_inside(self, value: Any, kind: type) -> bool:
        """False if it is no container that we know."""
        if kind is list:
            self._check(self._unstamped(value))
        elif kind is dict:
            self._check([*value, *value.values()])
        elif kind is array:  # positions in a body. They rise, as the bytes of a text would not
            positions: list[int] = value.tolist()
            return positions == sorted(positions) and value.typecode == "I"
        elif (read := _reader_of(kind)) is None:
            return kind is bytes and not value
        elif value is not self._price:
            self._check(read(value))
            if isinstance(value, Sealed):
                value.admitted = self._stamp
            elif kind is Price:
                self._price = value
        return True

    def _unstamped(self, values: list[Any]) -> list[Any]:
        """Those that have not passed. This is the quickest way through a long history."""
        stamp = self._stamp
        try:
            return [value for value in values if value.admitted is not stamp]
        except AttributeError:  # they are not records
            return values


@cache
def _reader_of(kind: type) -> Callable[[Any], Iterable[Any]] | None:
    """What gives all that one of our own records holds. None for any other class."""
    if not kind.__module__.startswith("provenance.") or not (is_dataclass(kind) or issubclass(kind, Model)):
        return None
    if kind.__dictoffset__:
        return lambda record: vars(record).values()
    names = [field.name for field in fields(kind) if field.name != "admitted"]
    return attrgetter(*names) if len(names) > 1 else lambda record: [getattr(record, name) for name in names]
