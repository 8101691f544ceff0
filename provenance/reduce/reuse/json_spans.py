"""Reads a request that is already JSON, without parsing again the messages and tools that an earlier one had."""

import json
import re
from array import array
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Sequence
from typing import Any, overload

from ...formats.builtin import parse_json
from ...formats.format import Format
from ...formats.request import LazyList
from ...model.reuse import JsonSpan
from ...safety.fingerprint import digest, tag_of
from ...safety.limits import MAX_MESSAGES, Budget, Refused
from .json_guess import guessed_items
from .known_json import remember_span, shuffled_block_with, span_starting_with

# One item of a list: a short raw digest, the bytes that were read for it, and the item as built-in data. An item that
# is still JSON has None there.
Single = tuple[int, int, Any]
_PUNCTUATION = re.compile(r"[ \t\n\r]*+([\[\]{}:,])[ \t\n\r]*+")
_FIRST_BYTES = 256  # past a role and a type, so that few items begin alike
_decode = json.JSONDecoder().raw_decode


def read_json(content: bytes, lists: Collection[str], inside: Collection[str] = ()) -> dict[str, Any]:
    """A JSON object, in which the arrays under the keys `lists` are `JsonList`.

    So they are in the objects under the keys `inside`, where a log's record wraps a request.
    """
    return _Document(content, lists, inside, ()).read()


def read_request(content: bytes, format: Format) -> dict[str, Any]:
    """Likewise, where the format is known. Its system prompt may then be a `JsonList` too, of one message."""
    return _Document(content, (format.history_key, "tools"), format.tools_inside, format.prompt_keys).read()


class JsonList(LazyList):
    """The items of a JSON array, each parsed when it is asked for. Lives only while its request is reduced."""

    __slots__ = ("bounds", "document", "is_prompt")

    def __init__(self, document: "_Document", bounds: "array[int]", is_prompt: bool = False) -> None:
        self.document = document
        self.bounds = bounds  # where each item starts and ends
        self.is_prompt = is_prompt

    def __len__(self) -> int:
        return len(self.bounds) // 2

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> "JsonList": ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            start, end, _ = index.indices(len(self.bounds) // 2)
            return JsonList(self.document, self.bounds[2 * start : 2 * end], self.is_prompt)
        value = self.document.value(self.bounds[2 * index])[0]
        return {"content": value} if self.is_prompt else value

    def digest(self) -> bytes:
        """Of these items' bytes."""
        return self.document.digest(self.bounds[0], self.bounds[-1]) if self.bounds else digest(b"")

    def each_item(self, start: int) -> Iterator[Single]:
        tag, bounds = self.document.tag, iter(self.bounds[2 * start :])
        return ((tag(at, end), end - at, None) for at, end in zip(bounds, bounds, strict=True))


def remember(items: Sequence[Any]) -> JsonSpan | None:
    """If they came as JSON, lets later requests pass over these items for as long as the result is kept."""
    if type(items) is not JsonList:
        return None
    span = JsonSpan(items.digest(), items.bounds)
    start, end = items.bounds[:2]
    remember_span(span, items.document.tag(start, start + _FIRST_BYTES), items.document.tag(start, end))
    return span


class _Document:
    """Steps through the outer levels of a body. JSON libraries read the values."""

    def __init__(
        self, content: bytes, lists: Collection[str], inside: Collection[str], prompts: Collection[str]
    ) -> None:
        self._lists, self._inside, self._prompts = lists, inside, prompts
        content = content.removeprefix(BOM_UTF8)
        # As Latin-1, each byte is one character, and JSON's punctuation stands where it does in UTF-8.
        self._content, self._text = memoryview(content), content.decode("latin-1")
        self._values: dict[int, tuple[Any, int]] = {}
        self._tags: dict[int, tuple[int, int]] = {}  # by where some bytes start: their end, and their tag
        self._digests: dict[tuple[int, int], bytes] = {}

    def value(self, start: int) -> tuple[Any, int]:
        """The value that starts here, and where it ends."""
        if start not in self._values:
            try:
                value, end = _decode(self._text, start)
                if not (self._text.isascii() or self._text[start:end].isascii()):  # the first copies nothing
                    value = parse_json(bytes(self._content[start:end]))
            except ValueError:
                raise Refused("malformed") from None
            self._values[start] = value, end
        return self._values[start]

    def digest(self, start: int, end: int) -> bytes:
        if (found := self._digests.get((start, end))) is None:
            found = self._digests[start, end] = digest(self._content[start:end])
        return found

    def tag(self, start: int, end: int) -> int:
        found = self._tags.get(start)
        if found is None or found[0] != end:
            found = self._tags[start] = end, tag_of(self._content[start:end])
        return found[1]

    def read(self) -> dict[str, Any]:
        found, end = self._members(0, Budget(), 0)
        if end < len(self._text):
            raise Refused("malformed")
        return found

    def _members(self, at: int, budget: Budget, depth: int) -> tuple[dict[str, Any], int]:
        found: dict[str, Any] = {}
        sign, at = self._open(at, "{}")
        while sign != "}":
            budget.spend(1, depth)
            key, at = self.value(at)
            if type(key) is not str:
                raise Refused("malformed")
            _, at = self._sign(at, ":")
            if key in self._lists and key not in found and self._text.startswith("[", at):
                found[key], at = self._items(at, are_tools=key == "tools")
            elif key in self._inside and self._text.startswith("{", at):
                found[key], at = self._members(at, budget, depth + 1)
            elif key in self._prompts and self._text.startswith(('"', "["), at):
                found[key], at = self._prompt(at)
            else:
                found[key], at = self.value(at)
            sign, at = self._sign(at, ",}")
        return found, at

    def _prompt(self, at: int) -> tuple[JsonList, int]:
        """A span of one value says where it ends."""
        span = self._span_at(at, at + _FIRST_BYTES, set())
        end = at + span.size if span and len(span.bounds) == 2 else self.value(at)[1]
        return JsonList(self, array("I", (at, end)), is_prompt=True), end

    def _items(self, at: int, are_tools: bool) -> tuple[JsonList, int]:
        bounds = array("I")
        missed: set[JsonSpan] = set()  # or many equal items would each cost a long check
        guessed: dict[int, tuple[int, int]] = {}
        gap = 0  # between two of those
        sign, at = self._open(at, "[]")
        while sign != "]":
            span = self._span_at(at, at + _FIRST_BYTES, missed) or self._span_at(at, self.value(at)[1], missed)
            if span is None:
                bounds.extend((at, self.value(at)[1]))
            elif shift := at - span.bounds[0]:
                bounds.extend([each + shift for each in span.bounds])
            else:
                bounds += span.bounds
            if len(bounds) > 2 * MAX_MESSAGES:
                raise Refused("too_many_tools" if are_tools else "too_many_messages")
            sign, at = self._sign(bounds[-1], ",]")
            if are_tools and len(bounds) == 2 and sign == ",":
                guessed, gap = self._if_shuffled(bounds[0], bounds[1], at), at - bounds[1]
            while sign == "," and at in guessed:
                end = guessed[at][0]
                bounds.extend((at, end))
                at = end + gap
        return JsonList(self, bounds), at

    def _if_shuffled(self, start: int, end: int, second: int) -> dict[int, tuple[int, int]]:
        """The items that can be told without parsing. One of the first two may have just lost a marker."""
        block = shuffled_block_with(self.tag(start, end), self.tag(second, self.value(second)[1]))
        if block is None:
            return {}
        stretch = self._content[: start + block.bytes_read * 5 // 4]  # with room for what stands between the items
        guessed = guessed_items(stretch, start, end, second, set(block.item_digests))
        self._tags |= guessed
        return guessed

    def _span_at(self, at: int, end: int, missed: set[JsonSpan]) -> JsonSpan | None:
        """One that is known to start with the bytes up to `end`, if all of its bytes stand here."""
        guess = span_starting_with(self.tag(at, end))
        if guess is None or guess in missed:
            return None
        if self.digest(at, at + guess.size) == guess.digest:
            return guess
        missed.add(guess)
        return None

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
