"""Cuts a response into its events, as its bytes arrive. Of a long event it holds only the two ends.

The first byte says how a response is framed: as one JSON value, as server-sent events, or as AWS's binary messages.
Each framing gives `read` the JSON documents of every event that may matter, and passes over the rest unparsed.
"""

import json
import re
from binascii import a2b_base64
from collections.abc import Callable
from contextlib import suppress
from typing import Any

KEEP = 32_768  # bytes from each end of a long event
DONE = {"type": "done"}  # stands for the `[DONE]` that ends a Chat stream
CUT = {"type": "cut"}  # says that the middle of an event was dropped

Read = Callable[[dict[str, Any]], None]

_GAP = b"\0"  # stands for what was dropped; no JSON holds it
# A key cannot match inside a JSON string, whose quotes are escaped. Choices that each begin with a letter are quickest.
_MATTERS = re.compile(
    rb"""
    "(?: usage(?:Metadata)?" \s*+ : \s*+ \{
       | error" \s*+ (?: : \s*+ \{ | [,}] )
       | length"
       | max_tokens"
       | model_(?:length|context_window_exceeded)"
       | server_tool_use"
       | mcp_tool_use"
       | name" \s*+ : \s*+ "[^"]
       | response\.created"
       | interaction\.created"
    )""",
    re.VERBOSE,
)
_WANTED_KEY = re.compile(
    rb'"(?:usage|usageMetadata|provider|context_management|input_transformations'
    rb'|id|stop_reason|stopReason|incomplete_details|service_tier)"\s*+:\s*+'
)
_EVENT_END = re.compile(rb"\n\r?\n|\r\r")
_DATA = re.compile(rb"(?:^|(?<=[\r\n]))data:([^\r\n]*+)")
_MAX_TRIES = 16
# What may stand around the wanted keys: an object, an event's `response`, or Gemini's array of objects.
# An `interaction` that has lost its start passes for a `response`.
_OBJECT, _RESPONSE, _ARRAY = (b"{", b"}"), (b'{"response":{', b"}}"), (b"[{", b"}]")
Wrappings = tuple[tuple[bytes, bytes], ...]
_decode = json.JSONDecoder().raw_decode


def framing(first_byte: int, read: Read) -> "Framing":
    if first_byte in b"{[":
        return Framing(read)
    if first_byte == 0:  # the top of a 32-bit length
        return _AwsMessages(read)
    return _ServerSentEvents(read)


class Framing:
    """The plainest, in which the whole response is one JSON value."""

    def __init__(self, read: Read) -> None:
        self._read, self._buffer = read, bytearray()

    def write(self, piece: bytes) -> None:
        """Takes at most `KEEP` bytes."""
        self._buffer += piece
        _drop_middle(self._buffer)

    def end(self) -> None:
        wrapping = _ARRAY if self._buffer.startswith(b"[") else _OBJECT
        _parse(bytes(self._buffer), self._read, (wrapping,))


class _ServerSentEvents(Framing):
    def write(self, piece: bytes) -> None:
        buffer = self._buffer
        if not buffer and piece.endswith(b"\n\n") and not _may_matter(piece):
            return  # nearly every chunk of a stream
        start = max(0, len(buffer) - 2)
        buffer += piece
        last_end = max(buffer.rfind(ending, start) for ending in (b"\n\n", b"\n\r\n", b"\r\r"))
        if last_end >= 0:
            events = bytes(buffer[:last_end])
            del buffer[: last_end + 2]
            self._finished(events)
        _drop_middle(buffer)

    def end(self) -> None:
        self._finished(bytes(self._buffer))

    def _finished(self, events: bytes) -> None:
        if not _may_matter(events):
            return
        for event in filter(_may_matter, _EVENT_END.split(events)):
            data = b"".join(_DATA.findall(event))
            if data.strip() == b"[DONE]":
                self._read(DONE)
            else:
                _parse(data, self._read, (_OBJECT, _RESPONSE))


class _AwsMessages(Framing):
    """A message is its length, its headers' length, a checksum, the headers, a JSON payload and another checksum."""

    _PRELUDE, _CHECKSUM = 12, 4
    _to_skip = 0  # what is left of a long message. Those with usage are short

    def write(self, piece: bytes) -> None:
        skipped = min(self._to_skip, len(piece))
        self._to_skip -= skipped
        buffer = self._buffer
        buffer += piece[skipped:]
        while len(buffer) >= self._PRELUDE:
            length = max(int.from_bytes(buffer[:4]), self._PRELUDE)
            if length > 2 * KEEP:
                self._to_skip = max(0, length - len(buffer))
            elif length > len(buffer):
                return
            else:
                payload_start = self._PRELUDE + int.from_bytes(buffer[4:8])
                self._payload(bytes(buffer[payload_start : length - self._CHECKSUM]))
            del buffer[:length]

    def end(self) -> None:
        pass

    def _payload(self, payload: bytes) -> None:
        if b'"bytes"' in payload:  # InvokeModel wraps the model's own event in base64
            with suppress(ValueError, KeyError, TypeError, RecursionError):
                payload = a2b_base64(json.loads(payload)["bytes"])
        if _may_matter(payload):
            _parse(payload, self._read)


def _may_matter(text: bytes) -> bool:
    """Runs for each chunk of a stream, so it avoids `bytes in bytes`, which first tries its operand as a number."""
    return text.find(b"[DONE]") >= 0 or _GAP[0] in text or _MATTERS.search(text) is not None


def _drop_middle(buffer: bytearray) -> None:
    if len(buffer) > 3 * KEEP:
        buffer[KEEP:-KEEP] = _GAP


def _parse(text: bytes, read: Read, wrappings: Wrappings = ()) -> None:
    head, gap, tail = text.partition(_GAP)
    if not gap:
        documents = _objects(text)
    else:
        parts = [each for candidate in _rebuilt(head, tail, wrappings) for each in _objects(candidate)]
        documents = [CUT, _joined(parts)]
    for document in documents:
        read(document)


def _objects(text: bytes) -> list[dict[str, Any]]:
    """Python's own parser, since pydantic's aborts the process when memory runs out."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return [each for each in (value if type(value) is list else [value]) if type(each) is dict]


def _rebuilt(head: bytes, tail: bytes, wrappings: Wrappings) -> list[bytes]:
    """Ways to make each end whole again, around a wanted key. Only those with the key at its true depth will parse."""
    candidates = []
    characters = head.decode("latin-1")  # one for each byte
    for key in list(_WANTED_KEY.finditer(head))[:_MAX_TRIES]:
        with suppress(ValueError, RecursionError):
            value_end = _decode(characters, key.end())[1]
            if not head.startswith(b"["):  # an array's early counts are not its final ones
                candidates += [head[:value_end] + closing for _, closing in wrappings]
    for key in list(_WANTED_KEY.finditer(tail))[-_MAX_TRIES:]:
        candidates += [opening + tail[key.start() :] for opening, _ in wrappings]
    return candidates


def _joined(parts: list[dict[str, Any]]) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    for part in parts:
        if type(part.get("response")) is dict and type(whole.get("response")) is dict:
            part["response"] = whole["response"] | part["response"]
        whole |= part
    return whole
