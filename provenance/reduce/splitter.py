"""Sorts the content of one message or tool into the things that a ladder of fingerprints can ignore."""

from typing import Any

from ..formats.bedrock_converse import CACHE_POINT
from ..formats.builtin import SCALARS, parse_json, to_builtins
from ..formats.table import VOCABULARY
from ..model.change import Origin
from ..model.message import Mark
from ..safety.fingerprint import digest
from ..safety.limits import Budget, Refused
from .markers import MARKER_KEYS, is_only_marker, read_marker
from .weight import KEY_WEIGHT, MEDIA_WEIGHT, utf8, weigh

Json = dict[Any, Any]
_LONG_TEXT = 400  # characters from which a text gets a fingerprint of its own, by which a repeat is found
_OWN_BLOCKS = 1  # the depth of the list that holds a message's own blocks
_SET_ASIDE = {*VOCABULARY.media, *VOCABULARY.reasoning}
_EMPTY_WORDS = {"message", "completed", "input_text", "output_text"}  # say nothing about content
_TEXT_OR_FINGERPRINT = {str, bytes}
_CAN_BE_EMPTY = {str, list, tuple, type(None)}

# What a key of a message or block holds. Inside tool arguments and schemas, no key is special.
_HOLDS = {
    **dict.fromkeys(MARKER_KEYS, "marker"),
    **dict.fromkeys([*VOCABULARY.id_keys, *VOCABULARY.result_id_keys], "id"),
    **dict.fromkeys(VOCABULARY.reasoning_keys, "reasoning"),
    **dict.fromkeys(VOCABULARY.block_keys, "blocks"),
    "arguments": "json",
    "type": "word",
    "status": "word",
}


def text_of(block: Json) -> str | None:
    kind, text = block.get("type"), block.get("text")
    if type(kind) is str and kind in VOCABULARY.text and type(text) is str:
        return text
    return None


class ContentSplitter:
    """Reads built-in data once. Its methods return the content with keys sorted, and set the rest aside."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        # What is set aside.
        self.key_order: list[Any] = []
        self.shape: list[Any] = []
        self.ids: list[Any] = []
        self.reasoning: list[Any] = []
        self.media: list[Any] = []
        self.marks: list[Mark] = []
        self.wrapped_for_marker = 0
        self.cites = False
        # What has been read since the last `take_weight`.
        self.long_texts: list[bytes] = []
        self.weights_aside: list[tuple[Origin, int]] = []  # of media and reasoning
        self._short_texts: list[str] = []
        self._weight = 0

    def take_weight(self) -> int:
        """The weight of what was read since the last call, media and reasoning aside."""
        short = "".join(self._short_texts)
        self.budget.read(len(short))
        weight = self._weight + weigh(utf8(short))
        self._weight, self._short_texts = 0, []
        return weight

    def text(self, text: str) -> str | bytes:
        """A long text is replaced by its fingerprint."""
        if len(text) < _LONG_TEXT:
            self._short_texts.append(text)
            return text
        self.budget.read(len(text))
        encoded = utf8(text)
        self._weight += weigh(encoded)
        found = digest(encoded)
        self.long_texts.append(found)
        return found

    def data(self, value: Any, depth: int) -> Any:
        """Any value in which no key has a meaning for us, such as a tool's arguments."""
        kind = type(value)
        if kind is str:
            return self.text(value)
        if kind is dict:
            return self._object(value, depth)
        if kind is list or kind is tuple:
            self.budget.spend(len(value), depth)
            return self._items(value, depth + 1)
        if kind is bytes:
            self.budget.read(len(value))
            self._weight += len(value)
            return digest(value)
        if kind in SCALARS:
            return value
        return self.data(to_builtins(value, self.budget, depth), depth)

    def blocks(self, value: Any, depth: int) -> Any:
        """Content as a list of blocks, or as its text if it is only one block of text."""
        if type(value) is not list:
            if type(value) is dict:
                value = (value,)
            elif type(value) is not tuple:
                return self.data(value, depth)
        self.budget.spend(len(value), depth)
        marks = len(self.marks)
        found: list[Any] = []
        read = self._own_blocks if depth == _OWN_BLOCKS else self._each_block
        read(value, found, depth + 1)
        match found:
            case [["text", text, "type", "text"]] if text and type(text) in _TEXT_OR_FINGERPRINT:
                self.shape.append(len(self.key_order))
                if len(self.marks) > marks:
                    self.wrapped_for_marker += len(self.key_order)
                return text
        return found

    def block(self, block: Any, into: list[Any], depth: int) -> None:
        """Adds a message or block to `into`, unless it is reasoning, media or a marker."""
        if type(block) is not dict:
            into.append({"value": self.data(block, depth)})
            return
        kind = block.get("type")
        if CACHE_POINT in block and is_only_marker(block):
            self._marker(CACHE_POINT, block[CACHE_POINT])
        elif type(kind) is not str or kind not in _SET_ASIDE or _is_text_document(block):
            into.append(self._members(block, depth))
        elif kind in VOCABULARY.media:
            self._set_aside(block, self.media, len(into), depth)
            self.weights_aside.append(("media", MEDIA_WEIGHT))
        else:
            self._set_aside(block, self.reasoning, len(into), depth)
            self.weights_aside.append(("reasoning", _reasoning_weight(block)))

    def _each_block(self, blocks: Any, found: list[Any], depth: int) -> None:
        for block in blocks:
            self.block(block, found, depth)

    _own_blocks = _each_block  # until `pieces.py`, which notes where each ends

    def _items(self, items: Any, depth: int) -> list[Any]:
        return [self.data(item, depth) for item in items]

    def _object(self, value: Json, depth: int) -> Json:
        keys = [*value]
        self.budget.spend(len(keys), depth)
        self.key_order.append(keys)
        found = {}
        for key in _sorted_keys(keys):
            self._weight += KEY_WEIGHT + len(key) if type(key) is str else KEY_WEIGHT
            found[key] = self.data(value[key], depth + 1)
        return found

    def _members(self, block: Json, depth: int) -> list[Any]:
        keys = [*block]
        self.budget.spend(len(keys), depth)
        self.key_order.append(keys)
        found: list[Any] = []
        for key in sorted(keys):
            value = block[key]
            holds = _HOLDS.get(key)
            if type(value) is str and (holds is None or _is_content(holds, value)):
                found += key, self.text(value)
            elif holds == "marker":
                keys.remove(key)
                self._marker(key, value)
            elif type(value) in _CAN_BE_EMPTY and not value:
                self.shape.append((len(self.key_order), key, value is None))
            elif holds == "blocks":
                if content := self.blocks(value, depth + 1):
                    found += key, content
            elif holds == "id":
                self.ids.append(self.data(value, depth + 1))
            else:
                found += self._member(key, value, holds, depth + 1)
        return found

    def _member(self, key: str, value: Any, holds: str | None, depth: int) -> tuple[Any, ...]:
        """The key and its content, or nothing if it is all set aside."""
        if holds == "reasoning":
            apart = ContentSplitter(self.budget)
            self.reasoning.append((key, apart.data(value, depth)))
            self.key_order += apart.key_order
            self.weights_aside.append(("reasoning", apart.take_weight()))
            return ()
        if holds == "json" and type(value) is str:
            return key, self._decoded(value, depth)
        if holds == "word" and type(value) is str:
            self.shape.append((len(self.key_order), key, value))
            return (key, "text") if value in VOCABULARY.text else ()
        if key == "citations" and type(value) is dict and value.get("enabled") is True:
            self.cites = True
        return key, self.data(value, depth)

    def _marker(self, key: str, value: object) -> None:
        if mark := read_marker(key, value):
            self.marks.append(mark)

    def _set_aside(self, block: Json, into: list[Any], position: int, depth: int) -> None:
        """Reads a block without weighing it."""
        self.shape.append((position, len(into)))
        before = self.take_weight()
        long_texts, aside = len(self.long_texts), len(self.weights_aside)
        into.append(self._members(block, depth))
        self.take_weight()
        del self.long_texts[long_texts:], self.weights_aside[aside:]
        self._weight = before

    def _decoded(self, text: str, depth: int) -> Any:
        """JSON-encoded arguments by their meaning. Their spelling counts as key order."""
        spelling = self.text(text)
        self.key_order.append(spelling)
        try:
            return ContentSplitter(self.budget).data(parse_json(text), depth)
        except (ValueError, RecursionError, Refused):
            return (spelling,)


def _is_content(holds: str, text: str) -> bool:
    if holds == "word":
        return text not in _EMPTY_WORDS
    return holds == "blocks" and text != ""


def _is_text_document(block: Json) -> bool:
    source = block.get("source")
    return type(source) is dict and source.get("type") in ("text", "content")


def _reasoning_weight(block: Json) -> int:
    """Reasoning that comes back encrypted is about as long as its text was: 3/4 of its base64, at 1.2 a byte."""
    text = block.get("thinking") or block.get("text")
    if type(text) is str:
        return weigh(utf8(text))
    encrypted = block.get("encrypted_content") or block.get("data")
    return len(encrypted) * 9 // 10 if type(encrypted) is str else 0


def _sorted_keys(keys: list[Any]) -> list[Any]:
    try:
        return sorted(keys)
    except TypeError:
        return sorted(keys, key=str)
