"""Reduces a list of messages or tools, reading closely only what an earlier request did not have."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from ...model.observation import Item, ItemList
from ...safety.fingerprint import Sealed
from .json_spans import JsonSpan, remember
from .raw_digest import item_digest, raw_digest

_MAX_ITEMS = 64
_MAX_BYTES = 100_000  # keeps the buffer in the processor's cache
_MOVED_ITEMS = 10
_SMALL_BYTES = 16_000


@dataclass(slots=True, repr=False, eq=False)
class CachedBlock(Sealed, Generic[Item]):
    """Neighbours under one digest, so that an unchanged stretch costs one check.

    Only the first can have a cache marker, so that a marker which moves on spoils little.
    """

    items: list[Item]
    item_digests: "array[int]"
    weight: int
    bytes_read: int
    digest: bytes | None = None  # None while it is being put together; after that it never changes
    span: JsonSpan | None = None  # if they came as JSON: kept here so that it goes with the request

    def add(self, item: Item, digest: int, bytes_read: int) -> None:
        self.items.append(item)
        self.item_digests.append(digest)
        self.weight += item.weight
        self.bytes_read += bytes_read

    def has_room(self, items: int, bytes_read: int) -> bool:
        return len(self.items) + items <= _MAX_ITEMS and self.bytes_read + bytes_read <= _MAX_BYTES


def reduce_list(values: Sequence[Any], earlier: ItemList[Item] | None, reduce: Callable[[Any], Item]) -> ItemList[Item]:
    known: list[CachedBlock[Item]] = earlier.reuse if earlier and earlier.reuse else []
    blocks: list[CachedBlock[Item]] = []
    start = _add_unchanged(blocks, values, 0, known)
    if len(blocks) < len(known):
        _add_the_rest(blocks, values, start, _Moved(known[len(blocks) :]), reduce)
    elif earlier and start == len(values) and (known or not earlier.items):
        return earlier
    else:
        for index in range(start, len(values)):
            value, digest, bytes_read = item_digest(values, index)
            _add_new(blocks, reduce(value), digest, bytes_read)
    return _finished(blocks, values)


def last_but_one_digest(reduced: ItemList[Any]) -> int | None:
    digests = [digest for block in reduced.reuse[-2:] for digest in block.item_digests[-2:]]
    return digests[-2] if len(digests) > 1 else None


def _add_unchanged(
    blocks: list[CachedBlock[Item]], values: Sequence[Any], start: int, expected: list[CachedBlock[Item]]
) -> int:
    """Adds the expected blocks for as long as they stand in the values from `start` on. Returns where that ends."""
    for block in expected:
        end = start + len(block.items)
        if raw_digest(values[start:end])[1] != block.digest:
            break
        blocks.append(block)
        start = end
    return start


class _Moved(Generic[Item]):
    """The earlier blocks from the first changed one on. They may turn up later, whole or in part."""

    def __init__(self, blocks: list[CachedBlock[Item]]) -> None:
        self.blocks = blocks
        self.places = {block.item_digests[0]: place for place, block in enumerate(blocks)}  # by their first item
        self.items = dict(zip(blocks[0].item_digests, blocks[0].items, strict=True))
        self._indexed = False

    def look_further(self, digest: int, taken: list[CachedBlock[Item]]) -> Item | None:
        """For an item that was not in the first block. By then, the others have often turned up whole."""
        if not self._indexed:
            self._indexed = True
            for block in set(self.blocks[1:]).difference(taken):
                self.items.update(zip(block.item_digests, block.items, strict=True))
        return self.items.get(digest)


def _add_the_rest(
    blocks: list[CachedBlock[Item]],
    values: Sequence[Any],
    start: int,
    moved: _Moved[Item],
    reduce: Callable[[Any], Item],
) -> None:
    count = len(values)
    while start < count:
        value, digest, bytes_read = item_digest(values, start)
        place = moved.places.pop(digest, 0)
        if place and (end := _add_unchanged(blocks, values, start, moved.blocks[place:])) > start:
            start = end
            continue
        if item := moved.items.get(digest) or moved.look_further(digest, blocks):
            _add_moved(blocks, item, digest, bytes_read)
        else:
            _add_new(blocks, reduce(value), digest, bytes_read)
        start += 1


def _add_moved(blocks: list[CachedBlock[Item]], item: Item, digest: int, bytes_read: int) -> None:
    """What has moved will likely move again, as at the start of a sliding window, and a short block spoils less."""
    if not blocks or blocks[-1].digest or len(blocks[-1].items) >= _MOVED_ITEMS or item.marks:
        blocks.append(CachedBlock([], array("Q"), 0, 0))
    blocks[-1].add(item, digest, bytes_read)


def _add_new(blocks: list[CachedBlock[Item]], item: Item, digest: int, bytes_read: int) -> None:
    """A block that gains an item has to be read again, so one that is finished and large gains none."""
    last = blocks[-1] if blocks and not item.marks else None
    if last is None or not last.has_room(1, bytes_read) or (last.digest and last.bytes_read > _SMALL_BYTES):
        _join_last_two(blocks)
        blocks.append(CachedBlock([], array("Q"), 0, 0))
    elif last.digest:  # an earlier request still uses it
        blocks[-1] = CachedBlock(last.items.copy(), last.item_digests[:], last.weight, last.bytes_read)
    blocks[-1].add(item, digest, bytes_read)


def _join_last_two(blocks: list[CachedBlock[Item]]) -> None:
    """Keeps the blocks few."""
    if len(blocks) < 2:
        return
    first, second = blocks[-2:]
    if not second.items[0].marks and first.has_room(len(second.items), second.bytes_read):
        sums = first.weight + second.weight, first.bytes_read + second.bytes_read
        blocks[-2:] = [CachedBlock(first.items + second.items, first.item_digests + second.item_digests, *sums)]


def _finished(blocks: list[CachedBlock[Item]], values: Sequence[Any]) -> ItemList[Item]:
    items: list[Item] = []
    marked = []
    weight = 0
    for block in blocks:
        start = len(items)
        items += block.items
        weight += block.weight
        if block.items[0].marks:
            marked.append(start)
        if block.digest is None:
            part, block.digest, _ = raw_digest(values[start : len(items)])
            block.span = remember(part)
    return ItemList(items, weight, tuple(marked), blocks)
