"""A JSON body, of which only the parts that are asked for are parsed or hashed. It lives only while it is reduced."""

import json
import re
from codecs import BOM_UTF8
from typing import Any

from ...formats.builtin import parse_json
from ...safety.fingerprint import digest, tag_of
from ...safety.limits import Refused

_PUNCTUATION = re.compile(r"[ \t\n\r]*+([\[\]{}:,])[ \t\n\r]*+")
_decode = json.JSONDecoder().raw_decode


class Document:
    def __init__(self, content: bytes) -> None:
        content = content.removeprefix(BOM_UTF8)
        self.content = memoryview(content)
        # As Latin-1, each byte is one character, and JSON's punctuation stands where it does in UTF-8.
        self.text = content.decode("latin-1")
        self._values: dict[int, tuple[Any, int]] = {}
        self._tags: dict[tuple[int, int], int] = {}
        self._digests: dict[tuple[int, int], bytes] = {}

    def value(self, start: int) -> tuple[Any, int]:
        """The value that starts here, and where it ends."""
        if start not in self._values:
            try:
                value, end = _decode(self.text, start)
                if not (self.text.isascii() or self.text[start:end].isascii()):  # the first copies nothing
                    value = parse_json(bytes(self.content[start:end]))
            except ValueError:
                raise Refused("malformed") from None
            self._values[start] = value, end
        return self._values[start]

    def digest(self, start: int, end: int) -> bytes:
        if (found := self._digests.get((start, end))) is None:
            found = self._digests[start, end] = digest(self.content[start:end])
        return found

    def tag(self, start: int, end: int) -> int:
        if (found := self._tags.get((start, end))) is None:
            found = self._tags[start, end] = tag_of(self.content[start:end])
        return found

    def enter(self, at: int, brackets: str) -> tuple[str, int]:
        """Enters an object or array, and leaves it again if it is empty."""
        sign, at = self.sign(at, brackets[0])
        return self.sign(at, brackets[1]) if self.text.startswith(brackets[1], at) else (sign, at)

    def sign(self, at: int, allowed: str) -> tuple[str, int]:
        """The punctuation that comes next, and where the space after it ends."""
        match = _PUNCTUATION.match(self.text, at)
        if not (match and match[1] in allowed):
            raise Refused("malformed")
        return match[1], match.end()
