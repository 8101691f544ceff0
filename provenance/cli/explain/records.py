"""Streams JSON objects from a file: one a line, in an array, or spread over lines. A bad one costs only itself."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

_CHUNK = 1 << 18
_MAX_RECORD = 256_000_000
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*+")
_OPENS_BLOCK = re.compile(r"\{[ \t]*+\n")
_decode = json.JSONDecoder().raw_decode


class Records:
    """Yields each object's line number, and the object or what is wrong with it. Never quotes the file."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._text, self._at, self._line = stream, "", 0, 1
        self._indent = 0
        self.characters = 0

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any] | str]]:
        if self._fill() and "\0" in self._text[:64]:
            yield 1, "the file is not UTF-8 text; if it is UTF-16 or compressed, convert it first"
            return
        while self._skip_to_record():
            line, record = self._line, self._parse()
            if isinstance(record, str):
                self._skip_bad_record()
            yield line, record

    def _fill(self) -> bool:
        """At least doubles what is in hand, so that a long record is parsed only a few times."""
        rest = self._text[self._at :]
        more = self._stream.read(max(_CHUNK, len(rest))) + self._stream.readline(4 * _CHUNK)
        self.characters += len(more)
        self._text, self._at = rest + more, 0
        return bool(more)

    def _advance(self, to: int) -> None:
        if (newline := self._text.rfind("\n", self._at, to)) >= 0:
            self._line += self._text.count("\n", self._at, newline + 1)
            self._indent = to - newline - 1
        self._at = to

    def _skip_to_record(self) -> bool:
        while True:
            self._advance(found.end() if (found := _BETWEEN.match(self._text, self._at)) else self._at)
            if self._at < len(self._text):
                return True
            if not self._fill():
                return False

    def _parse(self) -> dict[str, Any] | str:
        if self._text[self._at] != "{":
            return "not a JSON object"
        while True:
            try:
                record, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if len(self._text) - self._at > _MAX_RECORD:
                    return f"longer than {_MAX_RECORD:,} characters"
                if not (cut and self._fill()):
                    return "not valid JSON, or cut short"
            except RecursionError:
                return "nested too deeply"
            except ValueError:
                return "holds a number with too many digits"
            else:
                self._advance(end)
                return dict(record)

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
