"""A JSON body, of which only the parts that are asked for are parsed or hashed. It lives only while it is reduced."""

import json
import re
from codecs import BOM_UTF8
from typing import Any

from ...formats.builtin import parse_json
from ...safety.fingerprint import digest, tag_of
from ...safety.limits import Budget, Refused

_PUNCTUATION = re.compile(r"[ \t\n\r]*+([\[\]{}:,])[ \t\n\r]*+")
_PLAIN_KEY = re.compile(r'"([A-Za-z_]++)"[ \t\n\r]*+:[ \t\n\r]*+')  # nearly all are, and need no parser
_NEARBY, _BASE64 = 4_096, 32_768  # bytes. So many without a quote or a comma are taken for base64
_decode = json.JSONDecoder().raw_decode


class Document:
    def __init__(self, content: bytes) -> None:
        content = content.removeprefix(BOM_UTF8)
        self.content = memoryview(content)
        # As Latin-1, each byte is one character, and JSON's punctuation stands where it does in UTF-8.
        self.text = content.decode("latin-1")
        self.roles: dict[int, str | None] = {}  # of some messages that were passed over, by where they start
        self._budget = Budget()
        self._values: dict[int, tuple[Any, int]] = {}
        self._tags: dict[tuple[int, int], int] = {}
        self._digests: dict[tuple[int, int], bytes] = {}

    def value(self, start: int) -> tuple[Any, int]:
        """The value that starts here, and where it ends."""
        if start not in self._values:
            try:
                self._values[start] = self._around_base64(start) or self._parsed(start)
            except ValueError:
                raise Refused("malformed") from None
        return self._values[start]

    def _parsed(self, start: int) -> tuple[Any, int]:
        value, end = _decode(self.text, start)
        if not (self.text.isascii() or self.text[start:end].isascii()):  # the first copies nothing
            value = parse_json(bytes(self.content[start:end]))
        return value, end

    def _around_base64(self, start: int) -> tuple[Any, int] | None:
        """Finds the end of an image by a search, in a tenth of the parser's time. None unless one starts nearby."""
        text, probe = self.text, start + _NEARBY
        if probe + _BASE64 > len(text):
            return None
        if text.find('"', probe, probe + _BASE64) >= 0 or text.find(",", probe, probe + _BASE64) >= 0:
            return None
        if text[start] in "[{":
            return self._container(start)
        end = text.find('"', start + 1) if text[start] == '"' else start
        if end < probe or text.find("\\", start, end) >= 0:
            return None
        return str(self.content[start + 1 : end], "utf-8", "surrogatepass"), end + 1

    def _container(self, start: int) -> tuple[Any, int]:
        is_object = self.text[start] == "{"
        closing = "}" if is_object else "]"
        keys, values, end = [], [], start
        sign, at = self.enter(start, self.text[start] + closing)
        while sign != closing:
            self._budget.spend(1, 0)
            if is_object:
                key, at = self.key(at)
                keys.append(key)
            value, end = self.value(at)
            values.append(value)
            sign, at = self.sign(end, "," + closing)
        found = dict(zip(keys, values, strict=True)) if is_object else values
        return found, self.text.index(closing, end) + 1

    def key(self, at: int) -> tuple[str, int]:
        """An object's key, and where its value starts."""
        if plain := _PLAIN_KEY.match(self.text, at):
            return plain[1], plain.end()
        key, at = self.value(at)
        if type(key) is not str:
            raise Refused("malformed")
        return key, self.sign(at, ":")[1]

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
