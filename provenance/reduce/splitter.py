"""Sorts the content of one message into the things that a ladder of fingerprints can ignore."""

from typing import Any

from ..formats.bedrock_converse import CACHE_POINT
from ..formats.builtin import parse_json
from ..formats.table import VOCABULARY
from ..model.change import Origin
from ..model.message import Mark
from ..safety.fingerprint import Digest
from ..safety.limits import Budget, Refused
from .data import DataSplitter, Json
from .markers import MARKER_KEYS, is_only_marker, marker_of, read_marker
from .weight import MEDIA_WEIGHT, utf8, weigh

_OWN_BLOCKS = 1  # the depth of the list that holds a message's own blocks
_SET_ASIDE = {*VOCABULARY.media, *VOCABULARY.reasoning}
_EMPTY_WORDS = {"message", "completed", "input_text", "output_text"}  # say nothing about content
_TEXT_OR_FINGERPRINT = {str, Digest}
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


class BlockSplitter(DataSplitter):
    """For messages and blocks, whose keys have a meaning. `pieces.py` completes it."""

    def __init__(self, budget: Budget) -> None:
        DataSplitter.__init__(self, budget)
        # What is set aside, besides the key order.
        self.shape: list[Any] = []
        self.ids: list[Any] = []
        self.reasoning: list[Any] = []
        self.media: list[Any] = []
        self.weights_aside: list[tuple[Origin, int]] = []  # of media and reasoning, which `take_weight` leaves out
        self.marks: list[Mark] = []
        self.wrapped_for_marker = 0
        self.cites = False

    def blocks(self, value: Any, holder: Json, depth: int) -> Any:
        """The content of `holder` as a list of blocks, or as its text if it is only one block of text."""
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
                if len(self.marks) > marks or marker_of(holder):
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

    def _own_blocks(self, blocks: Any, found: list[Any], depth: int) -> None:
        """Likewise for the message's own list."""
        self._each_block(blocks, found, depth)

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
                if content := self.blocks(value, block, depth + 1):
                    found += key, content
            elif holds == "id":
                self.ids.append(self.data(value, depth + 1))
            else:
                found += self._member(key, value, holds, depth + 1)
        return found

    def _member(self, key: str, value: Any, holds: str | None, depth: int) -> tuple[Any, ...]:
        """The key and its content, or nothing if it is all set aside."""
        if holds == "reasoning":
            apart = DataSplitter(self.budget)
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
        texts, long_texts, aside = len(self.texts), len(self.long_texts), len(self.weights_aside)
        weighs, self._weighs = self._weighs, False
        into.append(self._members(block, depth))
        self._weighs = weighs
        self.take_weight()
        del self.texts[texts:], self.long_texts[long_texts:], self.weights_aside[aside:]
        self._weight = before

    def _decoded(self, text: str, depth: int) -> Any:
        """JSON-encoded arguments by their meaning. Their spelling counts as key order."""
        spelling = self.text(text)
        self.key_order.append(spelling)
        try:
            return DataSplitter(self.budget).data(parse_json(text), depth)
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
