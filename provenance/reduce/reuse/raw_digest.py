"""A fingerprint of data exactly as it was handed over.

Every byte is still read each time: Python objects can be edited in place, so identity proves nothing.
"""

from collections.abc import Sequence
from marshal import dumps
from typing import Any

from ...formats.builtin import to_builtins
from ...safety.fingerprint import digest
from ...safety.limits import MAX_BYTES, Budget, Refused
from .json_spans import JsonList


def raw_digest(value: Any) -> tuple[Any, bytes, int]:
    """The value as built-in data, its digest, and the bytes read.

    Marshal version 4 is the fastest serialiser that ends on every cycle and leaves no copy on the caller's strings;
    orjson and msgspec refuse lone surrogates. Equal bytes mean equal data. Equal data may give other bytes, which
    costs a second reading and nothing else.
    """
    if type(value) is JsonList:
        return value, *value.digest()
    try:
        data = dumps(value, 4)
    except ValueError:  # it holds an SDK object, an enum or a subclass
        value = to_builtins(value, Budget())
        data = dumps(value, 4)
    size = len(data)
    if size > MAX_BYTES:
        raise Refused("too_large")
    return value, digest(data), size


def item_digest(values: Sequence[Any], index: int) -> tuple[Sequence[Any], int, int]:
    """The same for one item of a list, which comes back in a list. Its digest is cut to 64 bits to save memory."""
    alone, found, bytes_read = raw_digest(values[index : index + 1])
    return alone, int.from_bytes(found) >> 64, bytes_read
