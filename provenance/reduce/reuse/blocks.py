"""Reduces a list of messages or tools, reading closely only what an earlier request did not have."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Generic

from ...model.observation import ItemList
from ...model.reuse import CachedBlock, Item
from ...safety.fingerprint import row_of
from .json_spans import remember
from .raw_digest import item_digest, raw_digest

_MAX_ITEMS = 64
_MAX_BYTES = 100_000  # keeps the buffer in the processor's cache
_MOVED_ITEMS = 10
_SMALL_BYTES = 16_000
_NOTHING = 0  # in place of the digest of the item before a block


Blocks = list[CachedBlock[Item]]


def reduce_list(values: Sequence[Any], earlier: ItemList[Item] | None, reduce: Callable[[Any], Item]) -> ItemList[Item]:
    known: Blocks[Item] = earlier.reuse if earlier and earlier.reuse else []
    blocks: Blocks[Item] = []
    start = _add_unchanged(blocks, values, 0, known)
    if len(blocks) < len(known):
        _add_after_a_change(blocks, values, start, known[len(blocks) :], reduce)
    elif earlier and earlier.reuse is not None and start == len(values):
        return earlier
    else:
        for index in range(start, len(values)):
            alone, digest, bytes_read = item_digest(values, index)
            _add_new(blocks, reduce(alone[0]), digest, bytes_read)
    reduced = _finished(blocks, values)
    if earlier and earlier.index_keys:
        reduced.index_keys = earlier.index_keys.part(0, start)
    return reduced


def last_but_one_digest(reduced: ItemList[Any]) -> int | None:
    digests = [digest for block in (reduced.reuse or [])[-2:] for digest in block.item_digests[-2:]]
    return digests[-2] if len(digests) > 1 else None


def continues(values: Sequence[Any], earlier: ItemList[Any]) -> bool:
    """Whether the last item but one is still in its place. The last often has a marker that has moved on."""
    index = len(earlier.items) - 2
    return 0 <= index < len(values) and item_digest(values, index)[1] == last_but_one_digest(earlier)


def _add_unchanged(blocks: Blocks[Item], values: Sequence[Any], start: int, expected: Blocks[Item]) -> int:
    """Adds the expected blocks for as long as they stand in the values from `start` on. Returns where that ends."""
    for block in expected:
        end = start + len(block.items)
        if block.restless or raw_digest(values[start:end])[1] != block.digest:
            break
        blocks.append(block)
        start = end
    return start


def _add_after_a_change(
    blocks: Blocks[Item], values: Sequence[Any], start: int, moved: Blocks[Item], reduce: Callable[[Any], Item]
) -> None:
    """The `moved` blocks may turn up among the values from `start` on, whole or in part."""
    known: _Known[Item] = _Known()
    known.add(moved[0])
    others = moved[1:]  # indexed only for an item that is not in the first; by then most have turned up whole
    by_first_item = {block.item_digests[0]: at for at, block in enumerate(others)}
    before = _NOTHING
    while start < len(values):
        alone, digest, bytes_read = item_digest(values, start)
        at = by_first_item.pop(digest, None)
        if at is not None and (end := _add_unchanged(blocks, values, start, moved[at + 1 :])) > start:
            start, before = end, _NOTHING
            continue
        if others and digest not in known.items:
            for block in set(others).difference(blocks):
                known.add(block)
            others = []
        if digest in known.items:
            _add_moved(blocks, known.items[digest], digest, bytes_read)
            blocks[-1].restless |= not known.follows(before, digest)
        else:
            _add_new(blocks, reduce(alone[0]), digest, bytes_read)
        start, before = start + 1, digest


class _Known(Generic[Item]):
    """The items of some blocks, by digest. One may stand in several places, as "continue" does."""

    def __init__(self) -> None:
        self.items: dict[int, Item] = {}
        self._neighbours: set[tuple[int, int]] = set()

    def add(self, block: CachedBlock[Item]) -> None:
        self.items.update(zip(block.item_digests, block.items, strict=True))
        self._neighbours.update(pairwise([_NOTHING, *block.item_digests]))

    def follows(self, before: int, digest: int) -> bool:
        """Whether it came after that one then too, or began a block."""
        return (before, digest) in self._neighbours or (_NOTHING, digest) in self._neighbours


def _add_moved(blocks: Blocks[Item], item: Item, digest: int, bytes_read: int) -> None:
    """What has moved will likely move again, as at the start of a sliding window, and a short block spoils less."""
    if not blocks or blocks[-1].finished or len(blocks[-1].items) >= _MOVED_ITEMS or item.marks:
        blocks.append(CachedBlock([], row_of(), 0, 0))
    _add(blocks[-1], item, digest, bytes_read)


def _add_new(blocks: Blocks[Item], item: Item, digest: int, bytes_read: int) -> None:
    """A block that gains an item has to be read again, so one that is finished and large gains none."""
    last = blocks[-1] if blocks and not item.marks else None
    if last is None or not _has_room(last, 1, bytes_read) or (last.finished and last.bytes_read > _SMALL_BYTES):
        _join_last_two(blocks)
        blocks.append(CachedBlock([], row_of(), 0, 0))
    elif last.finished:  # an earlier request still uses it
        blocks[-1] = CachedBlock(last.items.copy(), row_of(last.item_digests), last.weight, last.bytes_read)
    _add(blocks[-1], item, digest, bytes_read)


def _add(block: CachedBlock[Item], item: Item, digest: int, bytes_read: int) -> None:
    block.items.append(item)
    block.item_digests.append(digest)
    block.weight += item.weight
    block.bytes_read += bytes_read


def _has_room(block: CachedBlock[Item], items: int, bytes_read: int) -> bool:
    return len(block.items) + items <= _MAX_ITEMS and block.bytes_read + bytes_read <= _MAX_BYTES


def _join_last_two(blocks: Blocks[Item]) -> None:
    """Keeps the blocks few."""
    if len(blocks) < 2:
        return
    first, second = blocks[-2:]
    if not second.items[0].marks and _has_room(first, len(second.items), second.bytes_read):
        sums = first.weight + second.weight, first.bytes_read + second.bytes_read
        digests = row_of(first.item_digests, second.item_digests)
        blocks[-2:] = [CachedBlock(first.items + second.items, digests, *sums)]


def _finished(blocks: Blocks[Item], values: Sequence[Any]) -> ItemList[Item]:
    items: list[Item] = []
    marked = []
    weight = 0
    for block in blocks:
        start = len(items)
        items += block.items
        weight += block.weight
        if block.items[0].marks:
            marked.append(start)
        if not block.finished:
            _finish(block, values[start : len(items)])
    return ItemList(items, weight, tuple(marked), blocks)


def _finish(block: CachedBlock[Item], values: Sequence[Any]) -> None:
    block.finished = True
    if not block.restless:
        values, block.digest, _ = raw_digest(values)
        block.span = remember(values)
