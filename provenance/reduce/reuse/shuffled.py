"""Finds the tools in a JSON array that was shuffled, without parsing them.

Tools begin alike: `{"name": "read", ...}, {"name": "edit", ...}`. To cut the array at each `, {"name":` is a guess, as
those bytes may stand inside a tool too. It is right for each piece that an earlier request had as a tool. Any other
piece is parsed, which shows where it really ends.
"""

import re
from typing import Any

from ...formats.request import LazyList
from ...model.lines import common_length
from ...model.message import Tool
from ...model.reuse import KnownTools
from ...safety.fingerprint import numbers_of_bytes
from ...safety.limits import MAX_TOOLS, Refused
from .document import Document
from .known_json import any_shuffled_tools, shuffled_tools_with

_LONGEST_OPENING = 64  # bytes
_UP_TO_A_VALUE = re.compile(rb'.*:\s*"?', re.DOTALL)  # with its quote, as a longer cut is found sooner
_WINDOW = 1 << 16  # bytes that are cut up at once. They stay in the processor's cache, and few are past the array


class ShuffledTools(LazyList):
    """Each tool's raw number, and its record if it is known. Lives only while its request is reduced."""

    __slots__ = ("_document", "_goes_on", "_start", "_starts", "end", "found", "known", "numbers")

    def __init__(self, document: Document, start: int, known: KnownTools) -> None:
        self.known = known
        self.numbers: list[int] = []
        self.found: list[Tool | None] = []  # what `known` has for each
        self.end = start  # of what has been read
        self._goes_on = True
        self._document, self._start = document, start
        self._starts: dict[int, int] = {}  # of those that were parsed, by index

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        if type(index) is int and index in self._starts:
            return self._document.value(self._starts[index])[0]
        return self._document.value(self._start)[0][index]

    def read(self, first: int, gap: bytes, opening: bytes) -> None:
        """`gap` stands between two tools, and most of them begin with `opening`."""
        self.end = first
        uncut = 0, len(self.known.by_number) - 1  # a piece has a cut at each end, which the first and the last lack
        while self._goes_on:
            if len(self.numbers) in uncut:
                self._parse_up_to(self.end + 1)
            else:
                self._read_window(gap, opening)
            if len(self.numbers) > MAX_TOOLS:
                raise Refused("too_many_tools")

    def _read_window(self, gap: bytes, opening: bytes) -> None:
        """Adds the next tools, and at least one."""
        cut = gap + opening
        window = bytes(self._document.content[self.end - len(gap) : self.end + _WINDOW])
        before, *pieces = window.split(cut)
        if len(pieces) < 2:
            self._parse_up_to(self.end + _WINDOW)
            return
        unfinished = pieces.pop()
        numbers = numbers_of_bytes(pieces, opening)
        found = [*map(self.known.by_number.get, numbers)]
        if not before and all(found):
            self.numbers += numbers
            self.found += found
            self.end += len(window) - len(cut) - len(unfinished)
            return
        start = self.end + len(before)
        self._parse_up_to(start)
        for piece, number in zip(pieces, numbers, strict=True):
            is_next = self._goes_on and self.end == start  # or it is in a tool that was parsed, or past the array
            start += len(piece) + len(cut)
            if is_next and number in self.known.by_number:
                self._add(number)
                self.end = start
            else:
                self._parse_up_to(start)

    def _parse_up_to(self, limit: int) -> None:
        """Adds each further tool that starts before this."""
        document = self._document
        while self._goes_on and self.end < limit:
            start, end = self.end, document.value(self.end)[1]
            self._starts[len(self.numbers)] = start
            self._add(*numbers_of_bytes([document.content[start:end]]))
            sign, self.end = document.sign(end, ",]")
            self._goes_on = sign == ","

    def _add(self, number: int) -> None:
        self.numbers.append(number)
        self.found.append(self.known.by_number.get(number))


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
    opening = _UP_TO_A_VALUE.match(head[: common_length(head, two[1])])
    if known is None or not opening:
        return None
    tools = ShuffledTools(document, start, known)
    tools.read(first, bytes(document.content[first_end:second]), bytes(opening[0]))
    return tools
