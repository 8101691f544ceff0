"""Streams JSON objects from a file: one a line, in an array, or spread over lines. A bad one costs only itself.

ijson would do the streaming, but it stops at the first bad record.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from gzip import GzipFile
from io import BufferedReader
from typing import Any

from ...formats import FORMATS
from ...formats.builtin import parse_json
from ...reduce.reuse.json_spans import read_json
from ...safety.limits import Refused

MAX_RECORD = 256_000_000
_CHUNK = 1 << 18
# Bytes from which the messages that the observer has seen are passed over. A conversation that grows past this length
# is read afresh, which soon costs more than the quicker parsing of its short records has saved.
_LONG = 4_000
_LISTS = {"tools", *(each.history_key for each in FORMATS.values())}
_WRAPPERS = ("request", "body", "model_parameters")
_BETWEEN = re.compile(r"(?:[ \t\r\n,\[\]\x1e]++|\xef\xbb\xbf)*+")  # the last is a byte order mark
_OPENS_BLOCK = re.compile(r"\{[ \t\r]*+\n")
_decode = json.JSONDecoder().raw_decode

Parse = Callable[[bytes], Any]


@dataclass(slots=True, repr=False)
class Record:
    line: int
    value: dict[str, Any] | str  # the object, or what is wrong with it. That never quotes the file
    content: bytes = b""
    start: int = 0  # where `content` stands in the file


def parse_lazily(content: bytes) -> Any:
    """As `parse_json`, but a long record's messages are parsed only when they are looked at."""
    if len(content) > _LONG:
        try:
            return read_json(content, _LISTS, _WRAPPERS)
        except Refused:
            pass  # a record that is too large for the observer is still JSON
    return parse_json(content)


def parse_leniently(content: bytes, parse: Parse = parse_json) -> Any:
    """Takes bytes that are not UTF-8, too. A request's text is only compared, and is never shown."""
    try:
        return parse(content)
    except ValueError:
        return json.loads(content.decode("utf-8-sig", "surrogateescape"))


class Records:
    """A line that holds one object is parsed at once. Anything else is stepped through, until a line starts anew."""

    def __init__(self, stream: BufferedReader | GzipFile, parse: Parse) -> None:
        self._stream, self._parse = stream, parse
        self._text, self._at = "", 0  # what is in hand, as Latin-1, in which each character is one byte
        self._read = 0
        self._line, self._indent = 1, 0

    def __iter__(self) -> Iterator[Record]:
        while True:
            if self._holds_more():
                yield self._step()
                continue
            line = self._stream.readline(4 * _CHUNK)
            if line.startswith(b"{"):
                yield from self._whole_line(line)
            elif not self._hold(line):
                return

    def _whole_line(self, line: bytes) -> Iterator[Record]:
        if not line.endswith(b"\n"):
            line += self._stream.readline(MAX_RECORD - len(line))
        try:
            record = Record(self._line, self._parse(line), line, self._read)
        except (ValueError, RecursionError):
            self._hold(line)
            return
        self._line, self._indent = self._line + 1, 0
        self._read += len(line)
        yield record

    def _hold(self, more: bytes) -> bool:
        self._read += len(more)
        self._text, self._at = self._text[self._at :] + more.decode("latin-1"), 0
        return bool(more)

    def _fill(self) -> bool:
        """At least doubles what is in hand, so that a long record is parsed only a few times."""
        more = self._stream.read(max(_CHUNK, len(self._text) - self._at))
        return self._hold(more + self._stream.readline(4 * _CHUNK))

    def _advance(self, to: int) -> None:
        newline = self._text.rfind("\n", self._at, to)
        if newline >= 0:
            self._line += self._text.count("\n", self._at, newline + 1)
            self._indent = -(newline + 1 - self._at)
        self._indent += to - self._at
        self._at = to

    def _holds_more(self) -> bool:
        """Goes past what stands between records."""
        if self._at < len(self._text) and (between := _BETWEEN.match(self._text, self._at)):
            self._advance(between.end())
        return self._at < len(self._text)

    def _step(self) -> Record:
        line = self._line
        found = self._value()
        if isinstance(found, Record):
            self._skip_bad_record()
            return found
        value, end = found
        content = self._text[self._at : end].encode("latin-1")
        start = self._read - len(self._text) + self._at
        self._advance(end)
        try:
            return Record(line, value if type(value) is dict and content.isascii() else reread(content), content, start)
        except (ValueError, RecursionError):
            return Record(line, "not a JSON object")

    def _value(self) -> tuple[Any, int] | Record:
        """The value that starts here and where it ends, or what is wrong with it."""
        if not self._text.startswith(("{", '"{'), self._at):
            return Record(self._line, "not a JSON object")
        while True:
            try:
                return _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if len(self._text) - self._at >= MAX_RECORD:
                    return Record(self._line, f"longer than {MAX_RECORD // 1_000_000} MB")
                line = self._line_of(error.pos)
                if not (cut and self._fill()):
                    return Record(line, "not valid JSON, or cut short")
            except RecursionError:
                return Record(self._line, "nested too deeply")
            except ValueError:
                return Record(self._line, "holds a number with too many digits")

    def _line_of(self, error: int) -> int:
        """A record of one line that is cut short fails on the next, which is not to blame."""
        if _OPENS_BLOCK.match(self._text, self._at):
            return self._line + self._text.count("\n", self._at, error)
        return self._line

    def _skip_bad_record(self) -> None:
        """Goes to the next line; or, if the record is spread over lines, to the next one that starts a record."""
        spread = _OPENS_BLOCK.match(self._text, self._at)
        resume = re.compile(rf"\n(?=[ \t]{{0,{self._indent}}}\{{)" if spread else r"\n")
        while not (found := resume.search(self._text, self._at)):
            self._advance(len(self._text) - self._text.endswith("\n"))
            if not self._fill():
                self._at = len(self._text)
                return
        self._advance(found.start())


def reread(content: bytes, parse: Parse = parse_json) -> Any:
    """The value of a record's `content`, which is an object, or a string that holds one."""
    if content.startswith(b'"'):
        return json.loads(parse_leniently(content))
    return parse_leniently(content, parse)
