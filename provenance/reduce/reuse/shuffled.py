"""Finds the tools in a JSON array that was shuffled, without parsing them.

Tools begin alike: `{"name": "read", ...}, {"name": "edit", ...}`. To cut the array at each `, {"name":` is a guess, as
those bytes may stand inside a tool too. It is right for each piece that an earlier request had as a tool. Any other
piece is parsed, which shows where it really ends.
"""

from typing import Any

from ...formats.request import LazyList
from ...model.lines import common_length
from ...model.reuse import KnownTools
from ...safety.fingerprint import numbers_of_bytes
from ...safety.limits import MAX_TOOLS, Refused
from .document import Document
from .known_json import any_shuffled_tools, shuffled_tools_with

_LONGEST_OPENING = 64  # bytes


class ShuffledTools(LazyList):
    """Each tool's raw number. Lives only while its request is reduced."""

    __slots__ = ("_document", "_start", "_starts", "end", "numbers")

    def __init__(self, document: Document, start: int) -> None:
        self.numbers: list[int] = []
        self.end = start
        self._document, self._start = document, start
        self._starts: dict[int, int] = {}  # of those that were parsed, by index

    @property
    def size(self) -> int:
        return self.end - self._start

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        if type(index) is int and index in self._starts:
            return self._document.value(self._starts[index])[0]
        return self._document.value(self._start)[0][index]

    def read(self, first: int, gap: bytes, opening: bytes, known: KnownTools) -> None:
        """`gap` stands between two tools, and most of them begin with `opening`."""
        document, cut = self._document, gap + opening
        room = known.bytes_read * 5 // 4  # for the gaps, and for a few tools more
        pieces = bytes(document.content[first + len(opening) : first + room]).split(cut)[:-1]
        numbers = numbers_of_bytes(pieces, opening)
        is_known = [*map(known.by_number.__contains__, numbers), False]
        index, piece_at = 0, first
        sign, at = ",", first
        while sign == ",":
            while piece_at < at and index < len(pieces):  # they were in the tool that was just parsed
                piece_at += len(pieces[index]) + len(cut)
                index += 1
            if piece_at == at:
                unknown = is_known.index(False, index)
                self.numbers += numbers[index:unknown]
                at += sum(map(len, pieces[index:unknown])) + len(cut) * (unknown - index)
                index, piece_at = unknown, at
            sign, at = self._parse(at)
        self.end = at

    def _parse(self, start: int) -> tuple[str, int]:
        """Adds the tool that starts here. Returns the punctuation after it, and where that ends."""
        if len(self.numbers) > MAX_TOOLS:
            raise Refused("too_many_tools")
        _, end = self._document.value(start)
        self._starts[len(self.numbers)] = start
        self.numbers += numbers_of_bytes([self._document.content[start:end]])
        return self._document.sign(end, ",]")


def read_if_shuffled(document: Document, start: int) -> ShuffledTools | None:
    """None unless the array that starts here has tools which were shuffled lately."""
    if not any_shuffled_tools():
        return None
    sign, first = document.enter(start, "[]")
    if sign == "]":
        return None
    first_end = document.value(first)[1]
    sign, second = document.sign(first_end, ",]")
    if sign == "]":
        return None
    two = [document.content[first:first_end], document.content[second : document.value(second)[1]]]
    known = shuffled_tools_with(numbers_of_bytes(two))  # one of them may have just lost a marker
    head = two[0][:_LONGEST_OPENING]
    alike = bytes(head[: common_length(head, two[1])])
    opening = alike[: alike.rfind(b":") + 1]
    if known is None or not opening:
        return None
    tools = ShuffledTools(document, start)
    tools.read(first, bytes(document.content[first_end:second]), opening, known)
    return tools
