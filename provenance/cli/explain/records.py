"""Streams JSON objects from a file: one a line, in an array, spread over lines, or behind a logger's prefix.

A bad one costs only itself. ijson would do the streaming, but it stops at the first bad record.

`Records` holds a window of the file as text, and has `json` parse the value at its start. An error near the window's
end means that the value goes on, so the window grows. Any other error is the record's, and reading resumes at the next
line that can start one. What stands between records, such as an array's brackets and commas, is passed over unchecked.
"""

import json
import pickle
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BufferedReader
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from ...formats import FORMATS
from ...formats.builtin import parse_json
from ...model.language import tr
from ...reduce.reuse.json_spans import read_json
from ...safety.limits import Refused

if TYPE_CHECKING:
    from .readers import Outcome

MAX_RECORD = 256_000_000
_CHUNK = 1 << 18
_LINE_PART = 1 << 20  # bytes of a line that are read before its kind is known: a whole array may be on it
# Bytes from which the messages that the observer has seen are passed over. A conversation that grows past this length
# is read afresh, which soon costs more than the quicker parsing of its short records has saved.
_LONG = 4_000
_LISTS = {"tools", *(each.history_key for each in FORMATS.values())}
_WRAPPERS = ("request", "body", "model_parameters")
_BETWEEN = re.compile(r"(?:[ \t\r\n,\[\]\x1e]++|\xef\xbb\xbf)*+")  # the last is a byte order mark
_OPENS_BLOCK = re.compile(r"\{[ \t\r]*+\n")
_OPENS_RECORD = re.compile(r'"\{|\{\s*+(?:["}]|\Z)')
# A level, a time or a label, up to the first object. JSON's punctuation shows the rest of a record that was cut.
_PREFIX = re.compile(r'(?![}"])(?:(?!"[:,}\]])[^\n]){1,1000}?(?=\{\s*+")')
_OPENS_HAR = re.compile(r'\{\s*+"log"\s*+:\s*+\{(?=\s*+"(?:version|creator|browser|pages|entries|comment)")')
_KEY = re.compile(r'\s*+,?\s*+"([^"\\]*+)"\s*+:\s*+')
_NEXT_ENTRY = re.compile(r"\s*+[\[,]?\s*+(?:(\])|(?=\S))")
_CLOSES = re.compile(r"\s*+\}")
_LOOK_AHEAD = 4_096  # characters in hand for these patterns to match in
_TOO_LONG = f"longer than {MAX_RECORD // 1_000_000} MB, which is the limit for one record"
_CUT_SHORT = "not valid JSON, or cut short"
_decode = json.JSONDecoder().raw_decode

Parse = Callable[[bytes], Any]


class LogPlace(NamedTuple):
    source: int  # the file's number
    line: int  # 0 for the file as a whole
    entry: int  # from 1, within a record that holds many; else 0
    file: str  # as it is shown

    def __str__(self) -> str:
        line = f":{self.line}" if self.line else ""
        entry = tr(", entry {n}", n=self.entry) if self.entry else ""
        return f"{self.file}{line}{entry}"


@dataclass(slots=True, repr=False)
class Record:
    """What may describe one call: a JSON object of a file, an entry inside one, or what was made of several."""

    place: LogPlace
    value: "dict[str, Any] | str | Outcome"  # a string says what is wrong with it, and never quotes the file
    content: bytes = b""  # its JSON; or its first line, if something is wrong with it
    start: int | None = None  # where that stands, if it can be read from the file as it is
    in_log: bool = False  # among a program's other output

    def as_bytes(self) -> bytes:
        """Its JSON, or else a pickle, since a cassette holds bytes too."""
        try:
            return self.content if self.content and isinstance(self.value, dict) else pickle.dumps(self.value)
        except RecursionError:
            return pickle.dumps("nested too deeply")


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

    def __init__(self, stream: BufferedReader, place: LogPlace, parse: Parse, is_log: bool, is_file: bool) -> None:
        self._stream, self._place, self._parse = stream, place, parse
        self._is_log = is_log  # a program wrote other things to this file too
        self._is_file = is_file  # positions in the stream are the file's own
        self._text, self._at = "", 0  # what is in hand, as Latin-1, in which each character is one byte
        self._read = 0
        self._line, self._indent = 1, 0

    def __iter__(self) -> Iterator[Record]:
        while True:
            if self._holds_more():
                yield from self._har() if self._take(_OPENS_HAR) else [self._step()]
                continue
            line = self._stream.readline(_LINE_PART)
            if line.startswith(b"{") and b'"log"' not in line[:16]:
                yield from self._whole_line(line)
            elif not self._hold(line):
                return

    def _whole_line(self, line: bytes) -> Iterator[Record]:
        if not line.endswith(b"\n"):
            line += self._stream.readline(MAX_RECORD - len(line))
        try:
            record = self._record(self._line, self._parse(line), line, self._read) if len(line) < MAX_RECORD else None
        except (ValueError, RecursionError):
            record = None
        if record is None:
            self._hold(line)
            return
        self._line, self._indent = self._line + 1, 0
        self._read += len(line)
        yield record

    def _record(self, line: int, value: Any, content: bytes = b"", start: int | None = None) -> Record:
        place = LogPlace(self._place.source, line, 0, self._place.file)
        return Record(place, value, content, start if self._is_file else None, self._is_log)

    def _hold(self, more: bytes) -> bool:
        self._read += len(more)
        self._text, self._at = self._text[self._at :] + more.decode("latin-1"), 0
        return bool(more)

    def _fill(self) -> bool:
        """At least doubles what is in hand, so that a long record is parsed only a few times."""
        held = len(self._text) - self._at
        more = self._stream.read(max(_CHUNK, min(held, MAX_RECORD - held)))
        return self._hold(more + self._stream.readline(_LINE_PART))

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

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if len(self._text) - self._at < _LOOK_AHEAD:
            self._fill()
        if found := pattern.match(self._text, self._at):
            self._advance(found.end())
        return found

    def _har(self) -> Iterator[Record]:
        """A HAR file is one object, which would take five times its size in memory. So its entries come one by one."""
        for _ in range(2):  # the members of `log`, then any that follow it
            while key := self._take(_KEY):
                if key[1] == "entries":
                    yield from self._entries()
                elif not isinstance(found := self._value(), Record):
                    self._advance(found[1])
            if not self._take(_CLOSES):
                yield self._record(self._line, _CUT_SHORT)
                self._skip_to(r"\n(?=\{)")
                return

    def _entries(self) -> Iterator[Record]:
        for number in count(1):
            between = self._take(_NEXT_ENTRY)
            if between is None or between[1]:
                return
            record = self._step()
            record.place = record.place._replace(entry=number)
            yield record

    def _step(self) -> Record:
        if not _OPENS_RECORD.match(self._text, self._at) and self._take(_PREFIX):
            self._is_log = True
        line = self._line
        found = self._value() if _OPENS_RECORD.match(self._text, self._at) else self._record(line, "not a JSON object")
        if isinstance(found, Record):
            found.content = self._rest_of_line()
            self._skip_bad_record()
            return found
        value, end = found
        content = self._text[self._at : end].encode("latin-1")
        start = self._read - len(self._text) + self._at
        self._advance(end)
        try:
            value = value if type(value) is dict and content.isascii() else reread(content)
        except (ValueError, RecursionError):
            return self._record(line, "not a JSON object")
        return self._record(line, value, content, start)

    def _value(self) -> tuple[Any, int] | Record:
        """The value that starts here and where it ends, or what is wrong with it."""
        while True:
            try:
                return _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # A literal, number or escape that the window's end has cut fails a few characters before that end.
                cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if cut and len(self._text) - self._at >= MAX_RECORD:
                    return self._record(self._line, _TOO_LONG)
                line = self._line_of(error.pos)
            except RecursionError:
                return self._record(self._line, "nested too deeply")
            except ValueError:
                return self._record(self._line, "holds a number with too many digits")
            if not (cut and self._fill()):
                return self._record(line, _CUT_SHORT)

    def _rest_of_line(self) -> bytes:
        end = self._text.find("\n", self._at, self._at + _CHUNK)
        return self._text[self._at : self._at + _CHUNK if end < 0 else end].encode("latin-1")

    def _line_of(self, error: int) -> int:
        """A record of one line that is cut short fails on the next, which is not to blame."""
        if _OPENS_BLOCK.match(self._text, self._at):
            return self._line + self._text.count("\n", self._at, error)
        return self._line

    def _skip_bad_record(self) -> None:
        """Goes to the next line; or, if the record is spread over lines, to the next one that starts a record."""
        spread = _OPENS_BLOCK.match(self._text, self._at) and not self._is_log
        self._skip_to(rf"\n(?=[ \t]{{0,{self._indent}}}\{{)" if spread else r"\n")

    def _skip_to(self, pattern: str) -> None:
        resume = re.compile(pattern)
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
