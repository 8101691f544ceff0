"""A fingerprint of data exactly as it was handed over.

Every byte is still read each time: Python objects can be edited in place, so identity proves nothing.
"""

from collections.abc import Iterator, Sequence
from marshal import dumps
from typing import Any

from ...formats.builtin import to_builtins
from ...safety.fingerprint import digest, numbers_of_bytes, tag_of
from ...safety.limits import MAX_BYTES, MAX_CHARACTERS, Budget, Refused
from .json_spans import JsonList, Single
from .shuffled import ShuffledTools


def raw_digest(value: Any) -> tuple[Any, bytes]:
    """The value as built-in data, and its digest."""
    if type(value) is JsonList:
        return value, value.digest()
    value, data = _serialised(value)
    return value, digest(data)


def each_item(values: Sequence[Any], start: int) -> Iterator[Single]:
    """From `start` on, as far as they are asked for."""
    if type(values) is JsonList:
        return values.each_item(start)
    return map(_single, map(values.__getitem__, range(start, len(values))))


def item_numbers(values: Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
    """The values as built-in data, and a short raw digest for each."""
    if type(values) is ShuffledTools:
        return values, values.numbers
    if type(values) is JsonList:
        return values, numbers_of_bytes(values.each_content())
    items, serialised, size = [], [], 0
    for item, data in map(_serialised, values):
        items.append(item)
        serialised.append(data)
        size += len(data)
        if size > MAX_CHARACTERS:  # they may all share one long text
            raise Refused("too_large")
    return items, numbers_of_bytes(serialised)


def _single(item: Any) -> Single:
    item, data = _serialised(item)
    return tag_of(data), len(data), item


def _serialised(value: Any) -> tuple[Any, bytes]:
    """Equal bytes mean equal data. Equal data may give other bytes, which costs a second reading and nothing else.

    Marshal version 4 is the fastest serialiser that ends on every cycle and leaves no copy on the caller's strings;
    orjson and msgspec refuse lone surrogates.
    """
    try:
        data = dumps(value, 4)
    except ValueError:  # it holds an SDK object, an enum or a subclass
        value = to_builtins(value, Budget())
        data = dumps(value, 4)
    if len(data) > MAX_BYTES:
        raise Refused("too_large")
    return value, data
