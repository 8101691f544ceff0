"""Reads a request that is already JSON, without parsing again the messages and tools that an earlier one had."""

from array import array
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, overload

from ...formats import FORMATS, Format
from ...formats.request import LazyList
from ...model.reuse import JsonSpan
from ...safety.fingerprint import digest
from ...safety.limits import MAX_MESSAGES, Refused
from .document import Document
from .known_json import remember_span, span_starting_with
from .shuffled import read_if_shuffled

# One item of a list: a short raw digest, the bytes that were read for it, and the item as built-in data. An item that
# is still JSON has None there.
Single = tuple[int, int, Any]
_TOOLS = {key for format in FORMATS.values() for key in format.tools_keys}
_FIRST_BYTES = 256  # past a role and a type, so that few items begin alike
_NEAR_THE_START = 1_024  # bytes, with room for a block's other keys and for indentation


def read_json(content: bytes, lists: Collection[str], inside: Collection[str] = ()) -> dict[str, Any]:
    """A JSON object, in which the arrays under the keys `lists` are `JsonList`.

    So they are in the objects under the keys `inside`, where a log's record wraps a request.
    """
    return _BodyReader(content, lists, inside, ()).read()


def read_request(content: bytes, format: Format) -> dict[str, Any]:
    """Likewise, where the format is known. Its system prompt may then be a `JsonList` too, of one message."""
    lists = format.history_key, *format.tools_keys
    return _BodyReader(content, lists, format.tools_inside, format.prompt_keys).read()


class JsonList(LazyList):
    """The items of a JSON array, each parsed when it is asked for. Lives only while its request is reduced."""

    __slots__ = ("bounds", "document", "to_content")

    def __init__(
        self, document: Document, bounds: "array[int]", to_content: Callable[[Any], Any] | None = None
    ) -> None:
        self.document = document
        self.bounds = bounds  # where each item starts and ends
        self.to_content = to_content  # set if the one item is a system prompt, which is then given as a message

    def __len__(self) -> int:
        return len(self.bounds) // 2

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> "JsonList": ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            start, end, _ = index.indices(len(self.bounds) // 2)
            return JsonList(self.document, self.bounds[2 * start : 2 * end], self.to_content)
        value = self.document.value(self.bounds[2 * index])[0]
        return {"content": self.to_content(value)} if self.to_content else value

    def as_prompt(self, to_content: Callable[[Any], Any]) -> "JsonList":
        return JsonList(self.document, self.bounds, to_content)

    def known_role(self, index: int) -> str | None:
        return self.document.roles.get(self.bounds[2 * index])

    def may_open_with(self, text: str) -> bool:
        return text in self.document.text[self.bounds[0] : self.bounds[0] + _NEAR_THE_START]

    def digest(self) -> bytes:
        """Of these items' bytes."""
        return self.document.digest(self.bounds[0], self.bounds[-1]) if self.bounds else digest(b"")

    def each_item(self, start: int) -> Iterator[Single]:
        tag, bounds = self.document.tag, iter(self.bounds[2 * start :])
        return ((tag(at, end), end - at, None) for at, end in zip(bounds, bounds, strict=True))

    def each_content(self) -> Iterator[memoryview]:
        content, bounds = self.document.content, iter(self.bounds)
        return (content[at:end] for at, end in zip(bounds, bounds, strict=True))


def remember(items: Sequence[Any], role: str | None = None) -> JsonSpan | None:
    """If they came as JSON, lets later requests pass over these items for as long as the result is kept."""
    if type(items) is not JsonList or not items:
        return None
    span = JsonSpan(items.digest(), items.bounds, None if items.to_content else role)
    start, end = items.bounds[:2]
    remember_span(span, items.document.tag(start, start + _FIRST_BYTES), items.document.tag(start, end))
    return span


class _BodyReader(Document):
    """Steps through the outer levels of a body."""

    def __init__(
        self, content: bytes, lists: Collection[str], inside: Collection[str], prompts: Collection[str]
    ) -> None:
        super().__init__(content)
        self._lists, self._inside, self._prompts = lists, inside, prompts

    def read(self) -> dict[str, Any]:
        found, end = self._members(0, 0)
        if end < len(self.text):
            raise Refused("malformed")
        return found

    def _members(self, at: int, depth: int) -> tuple[dict[str, Any], int]:
        found: dict[str, Any] = {}
        sign, at = self.enter(at, "{}")
        while sign != "}":
            self._budget.spend(1, depth)
            key, at = self.key(at)
            if key in self._lists and key not in found and self.text.startswith("[", at):
                found[key], at = self._items(at, are_tools=key in _TOOLS)
            elif key in self._inside and self.text.startswith("{", at):
                found[key], at = self._members(at, depth + 1)
            elif key == "tools" and key in self._inside and self.text.startswith("[", at):
                found[key], at = self._groups(at, depth + 1)
            elif key in self._prompts and self.text.startswith(('"', "[", "{"), at):
                found[key], at = self._prompt(at)
            else:
                found[key], at = self.value(at)
            sign, at = self.sign(at, ",}")
        return found, at

    def _groups(self, at: int, depth: int) -> tuple[list[Any], int]:
        """Gemini's tools come in groups. Most requests have one, so only the first is stepped through."""
        groups: list[Any] = []
        sign, at = self.enter(at, "[]")
        while sign != "]":
            self._budget.spend(1, depth)
            group, at = self.value(at) if groups else self._members(at, depth)
            groups.append(group)
            sign, at = self.sign(at, ",]")
        return groups, at

    def _prompt(self, at: int) -> tuple[JsonList, int]:
        """A span of one value says where it ends."""
        span = self._span_at(at, at + _FIRST_BYTES, set())
        end = at + span.size if span and len(span.bounds) == 2 else self.value(at)[1]
        return JsonList(self, array("I", (at, end))), end

    def _items(self, at: int, are_tools: bool) -> tuple[LazyList, int]:
        if are_tools and (tools := read_if_shuffled(self, at)):
            return tools, tools.end
        bounds = array("I")
        missed: set[JsonSpan] = set()  # or many equal items would each cost a long check
        sign, at = self.enter(at, "[]")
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
            sign, at = self.sign(bounds[-1], ",]")
        return JsonList(self, bounds), at

    def _span_at(self, at: int, end: int, missed: set[JsonSpan]) -> JsonSpan | None:
        """One that is known to start with the bytes up to `end`, if all of its bytes stand here."""
        guess = span_starting_with(self.tag(at, end))
        if guess is None or guess in missed:
            return None
        if self.digest(at, at + guess.size) == guess.digest:
            self.roles[at] = guess.role
            return guess
        missed.add(guess)
        return None
