"""What is remembered of recent requests: keyed fingerprints that place a later change to within a clause."""

import re
from array import array
from collections import OrderedDict
from dataclasses import dataclass
from itertools import islice
from weakref import WeakValueDictionary

from ...safety.fingerprint import Sealed, as_number, digest

# A short line, or else 16 characters and on to the next punctuation. Shorter pieces could be guessed one by one.
_CLAUSE = re.compile(r"(?=.)[^\n]{0,16}[^\n.,:;。，：；]{0,64}.?", re.DOTALL)
_MAX_BYTES = 32_000_000  # of all outlines, roughly: enough for 100 MB of different text
_BYTES_AN_OBJECT = 300


class Clauses(Sealed):
    """One fingerprint for each clause of a text, which covers the text from its start up to there."""

    __slots__ = ("__weakref__", "numbers")

    def __init__(self, text: str) -> None:
        self.numbers, so_far = array("Q"), b""
        for clause in _CLAUSE.findall(text):
            so_far = digest(so_far + clause.encode(errors="replace"))
            self.numbers.append(as_number(so_far))

    def parting(self, old: "Clauses", text: str) -> tuple[int, int]:
        """Where, in this one's `text`, the first clause that differs starts and ends."""
        pairs = enumerate(zip(self.numbers, old.numbers, strict=False))
        same = next((at for at, (mine, theirs) in pairs if mine != theirs), len(old.numbers))
        clause = next(islice(_CLAUSE.finditer(text), same, None), None)
        return clause.span() if clause else (len(text), len(text))

    def starts_like(self, other: "Clauses") -> bool:
        return self.numbers[:1] == other.numbers[:1]


@dataclass(slots=True, repr=False, eq=False)
class Outline(Sealed):
    system: Clauses
    tools: list[Clauses]
    messages: list[Clauses]


class Outlines(Sealed):
    """Those of the latest requests. Equal texts share their clauses."""

    def __init__(self) -> None:
        self._by_text = WeakValueDictionary[bytes, Clauses]()
        self._latest = OrderedDict[object, tuple[Outline, int]]()
        self._bytes = self._new_bytes = 0

    def clauses(self, text: str) -> Clauses:
        key = digest(text.encode(errors="replace"))
        found = self._by_text.get(key)
        if found is None:
            found = self._by_text[key] = Clauses(text)
            self._new_bytes += _BYTES_AN_OBJECT + found.numbers.itemsize * len(found.numbers)
        return found

    def get(self, request: object) -> Outline | None:
        return self._latest[request][0] if request in self._latest else None

    def keep(self, request: object, outline: Outline) -> None:
        size = self._new_bytes + _BYTES_AN_OBJECT + outline.system.numbers.itemsize * len(outline.messages)
        self._bytes += size - self._latest.pop(request, (None, 0))[1]
        self._latest[request], self._new_bytes = (outline, size), 0
        while self._bytes > _MAX_BYTES:
            self._bytes -= self._latest.popitem(last=False)[1][1]
