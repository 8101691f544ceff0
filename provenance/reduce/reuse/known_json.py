"""What is remembered of JSON that earlier requests had, so that `json_spans.py` can pass over it.

The tables are the process's, since a body is read before its conversation is known. They hold only short fingerprints
and weak references, so an entry goes with the request that it is of.
"""

from collections import deque
from typing import Any
from weakref import WeakValueDictionary, ref

from ...model.reuse import CachedBlock, JsonSpan

# By the tag of a span's first bytes, which needs no parsing, and of its first item, as others may share those bytes.
_starting_with = WeakValueDictionary[int, JsonSpan]()
_shuffled: deque[ref[CachedBlock[Any]]] = deque(maxlen=16)  # the latest blocks whose items came in a new order

span_starting_with = _starting_with.get


def remember_span(span: JsonSpan, *tags: int) -> None:
    for tag in tags:
        _starting_with[tag] = span


def remember_shuffled(block: CachedBlock[Any]) -> None:
    _shuffled.append(ref(block))


def shuffled_block_with(*tags: int) -> CachedBlock[Any] | None:
    """The latest that has one of these items."""
    for reference in reversed(_shuffled.copy()):  # another thread may add one
        block: CachedBlock[Any] | None = reference()
        if block and any(tag in block.item_digests for tag in tags):
            return block
    return None
