"""Reads a request that is already JSON, without parsing again the messages and tools that an earlier one had."""

import json
import re
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, overload
from weakref import WeakValueDictionary

from .fingerprint import Sealed, digest
from .limits import MAX_MESSAGES, Budget, Reason, Refused
from .plain import parse_json

_HEAD = 2_048  # bytes by which a stretch is looked up. A shorter one is simply parsed again
_PUNCTUATION = re.compile(r"[ \t\n\r]*+([\[\]{}:,])[ \t\n\r]*+")
_decode = json.JSONDecoder().raw_decode


@dataclass(slots=True, repr=False, eq=False, weakref_slot=True)
class Stretch(Sealed):
    """Neighbours in a JSON array, known by the stamp of their bytes."""

    stamp: bytes
    bounds: "array[int]"  # where each started and ended


# By the fingerprint of their head. Each lives only as long as the reduced request that holds it.
_stretches = WeakValueDictionary[bytes, Stretch]()


def read_json(content: bytes, lists: Collection[str]) -> dict[str, Any]:
    """A JSON object, in which the arrays under the keys `lists` are `Encoded`."""
    return _Document(content).members(lists)


class Encoded(Sequence[Any]):
    """The items of a JSON array, each parsed when it is asked for. Lives only while its request is reduced."""

    __slots__ = ("bounds", "document")

    def __init__(self, document: "_Document", bounds: "array[int]") -> None:
        self.document, self.bounds = document, bounds  # where each item starts and ends

    def __len__(self) -> int:
        return len(self.bounds) // 2

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> "Encoded": ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            start, end, _ = index.indices(len(self.bounds) // 2)
            return Encoded(self.document, self.bounds[2 * start : 2 * end])
        return self.document.value(self.bounds[2 * index])[0]

    def stamp(self) -> tuple[bytes, int]:
        """The stamp of these items' bytes, and how many bytes they are."""
        start, end = (self.bounds[0], self.bounds[-1]) if self.bounds else (0, 0)
        return self.document.stamp(start, end), end - start


def remember(items: Sequence[Any]) -> Stretch | None:
    """If they are `Encoded`, lets later requests pass over these items for as long as the result is kept."""
    if type(items) is not Encoded or items.bounds[-1] - (start := items.bounds[0]) < _HEAD:
        return None
    stretch = _stretches[items.document.stamp(start, start + _HEAD)] = Stretch(items.stamp()[0], items.bounds)
    return stretch


class _Document:
    """Steps through the two outer levels of a body. JSON libraries read the values."""

    def __init__(self, content: bytes) -> None:
        # As Latin-1, each byte is one character, and JSON's punctuation stands where it does in UTF-8.
        self._content, self._text = memoryview(content), content.decode("latin-1")
        self._values: dict[int, tuple[Any, int]] = {}
        self._stamps: dict[tuple[int, int], bytes] = {}

    def value(self, start: int) -> tuple[Any, int]:
        """The value that starts here, and where it ends."""
        if start not in self._values:
            try:
                value, end = _decode(self._text, start)
                if not self._text[start:end].isascii():
                    value = parse_json(bytes(self._content[start:end]))
            except ValueError:
                raise Refused("malformed") from None
            self._values[start] = value, end
        return self._values[start]

    def stamp(self, start: int, end: int) -> bytes:
        if (found := self._stamps.get((start, end))) is None:
            found = self._stamps[start, end] = digest(self._content[start:end])
        return found

    def members(self, lists: Collection[str]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        budget = Budget()
        sign, at = self._open(0, "{}")
        while sign != "}":
            budget.spend(1, 0)
            key, at = self.value(at)
            if type(key) is not str:
                raise Refused("malformed")
            _, at = self._sign(at, ":")
            if key in lists and self._text.startswith("[", at):
                found[key], at = self._items(at, "too_many_tools" if key == "tools" else "too_many_messages")
            else:
                found[key], at = self.value(at)
            sign, at = self._sign(at, ",}")
        if at < len(self._text):
            raise Refused("malformed")
        return found

    def _items(self, at: int, too_many: Reason) -> tuple[Encoded, int]:
        bounds = array("I")
        missed: set[Stretch] = set()  # or many items that begin alike would each cost a long check
        sign, at = self._open(at, "[]")
        while sign != "]":
            stretch = _stretches.get(self.stamp(at, at + _HEAD))
            shift = at - stretch.bounds[0] if stretch else 0
            if stretch and stretch not in missed and self.stamp(at, stretch.bounds[-1] + shift) == stretch.stamp:
                bounds.extend([each + shift for each in stretch.bounds] if shift else stretch.bounds)
            else:
                bounds.extend((at, self.value(at)[1]))
                missed.update((stretch,) if stretch else ())
            if len(bounds) > 2 * MAX_MESSAGES:
                raise Refused(too_many)
            sign, at = self._sign(bounds[-1], ",]")
        return Encoded(self, bounds), at

    def _open(self, at: int, brackets: str) -> tuple[str, int]:
        """Enters an object or array, and leaves it again if it is empty."""
        sign, at = self._sign(at, brackets[0])
        return self._sign(at, brackets[1]) if self._text.startswith(brackets[1], at) else (sign, at)

    def _sign(self, at: int, allowed: str) -> tuple[str, int]:
        """The punctuation that comes next, and where the space after it ends."""
        match = _PUNCTUATION.match(self._text, at)
        if not (match and match[1] in allowed):
            raise Refused("malformed")
        return match[1], match.end()
