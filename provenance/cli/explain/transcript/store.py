"""Puts requests together from their messages, tools and system blocks, each of which the spool has once.

Whole requests would take as much room as the square of a session's length.
"""

import json
from decimal import Decimal
from typing import Any

from ..readers.call import Address, Parts, Unreadable
from ..records import parse_lazily
from ..spool import Spool

_CACHED = 16_000_000  # bytes: the histories of a dozen sessions that run side by side
_PLAIN_NUMBERS = 1e-6, 1e21  # JavaScript writes an exponent outside this range
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def encoded(text: str) -> bytes:
    """Half of an emoji cannot be encoded, and its escape is the one that JSON uses."""
    return text.encode(errors="backslashreplace")


def canonical(value: object) -> str:
    """JSON as Claude Code hashes it: as JavaScript writes it, with no spaces and with sorted keys."""
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be", "surrogatepass"))
        return "{" + ",".join(f"{_quoted(key)}:{canonical(value[key])}" for key in keys) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    if isinstance(value, float) and _PLAIN_NUMBERS[0] <= abs(value) < _PLAIN_NUMBERS[1]:
        return format(Decimal(repr(value)), "f").removesuffix(".0")
    return _quoted(value).replace("e-0", "e-") if isinstance(value, float) else _quoted(value)


class Store:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._cache: dict[Address, bytes] = {}
        self._cached = 0

    def body(self, settings: dict[str, Any], parts: Parts) -> Any:
        """Made as JSON, since the observer then passes over the messages that it has seen."""
        lists = {key: [self._load(each) for each in addresses] for key, addresses in parts.lists.items()}
        try:
            for (key, index, *path), marker in parts.markers:
                lists[key][index] = _marked(lists[key][index], path, marker)
            members = [_dumped(key) + b":" + _dumped(value) for key, value in settings.items()]
        except (LookupError, TypeError, ValueError, RecursionError):
            raise Unreadable("a cache marker of this request points at nothing in it") from None
        members += [b"%s:[%s]" % (_dumped(key), b",".join(items)) for key, items in lists.items()]
        return parse_lazily(b"{%s}" % b",".join(members))

    def _load(self, address: Address) -> bytes:
        if (content := self._cache.get(address)) is None:
            if self._cached > _CACHED:
                self._cache, self._cached = {}, 0
            content = self._cache[address] = self._spool.read(*address)
            self._cached += len(content)
        return content


def _dumped(value: object) -> bytes:
    return encoded(_quoted(value))


def _marked(content: bytes, path: list[Any], marker: object) -> bytes:
    item = block = json.loads(content)
    for step in path:  # a stand-in for a missing message has only one block
        block = block[min(step, len(block) - 1) if isinstance(block, list) else step]
    block["cache_control"] = marker
    return _dumped(item)
