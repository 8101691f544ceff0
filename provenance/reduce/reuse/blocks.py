"""Reduces a list of messages or tools, reading closely only what an earlier request did not have.

Neighbours are kept in blocks under one digest. After a window has slid by two messages, the first block is spoilt: its
other messages are found one by one. The later blocks turn up whole, and the two new messages are reduced.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from ...model.observation import ItemList
from ...model.reuse import CachedBlock, Item
from ...safety.fingerprint import array_of, array_of_tags
from .json_spans import Single, remember
from .known_json import remember_shuffled
from .raw_digest import each_item, raw_digest

_MAX_ITEMS = 64  # in a block. An edit of one has all the others found singly
_MAX_BYTES = 100_000  # keeps the buffer in the processor's cache
_MOVED_ITEMS = 10  # in a block of items that have moved
_SMALL_BYTES = 16_000  # up to which it is cheaper to read a block again than to check one more
_TELLING_ORDER = 4  # items that show whether a list was shuffled

Blocks = list[CachedBlock[Item]]


def reduce_list(values: Sequence[Any], earlier: ItemList[Item] | None, reduce: Callable[[Any], Item]) -> ItemList[Item]:
    known: Blocks[Item] = earlier.reuse if earlier and earlier.reuse else []
    blocks, start = _whole_blocks(values, 0, known)
    if earlier and earlier.reuse is not None and len(blocks) == len(known) and start == len(values):
        return earlier
    if len(blocks) < len(known):
        _add_after_a_change(blocks, values, start, known[len(blocks) :], reduce)
    else:
        for index, (digest, size, given) in enumerate(each_item(values, start), start):
            _add_new(blocks, reduce(given or values[index]), digest, size)
    reduced = _finished(blocks, values)
    if earlier and earlier.index_keys:
        reduced.index_keys = earlier.index_keys.part(0, start)
    return reduced


def last_but_one_digest(reduced: ItemList[Any]) -> int | None:
    digests = [digest for block in (reduced.reuse or [])[-2:] for digest in block.item_digests[-2:]]
    return digests[-2] if len(digests) > 1 else None


def digest_at(values: Sequence[Any], index: int) -> int:
    return next(each_item(values[index : index + 1], 0))[0]


def continues(values: Sequence[Any], earlier: ItemList[Any]) -> bool:
    """Whether the last item but one is still in its place. The last often has a marker that has moved on."""
    index = len(earlier.items) - 2
    return 0 <= index < len(values) and digest_at(values, index) == last_but_one_digest(earlier)


def _whole_blocks(values: Sequence[Any], start: int, expected: Blocks[Item]) -> tuple[Blocks[Item], int]:
    """The expected blocks, for as long as they stand in the values from `start` on; and where that ends."""
    found = []
    for block in expected:
        end = start + len(block.items)
        if block.digest is None or raw_digest(values[start:end])[1] != block.digest:
            break
        found.append(block)
        start = end
    return found, start


def _add_after_a_change(
    blocks: Blocks[Item], values: Sequence[Any], start: int, moved: Blocks[Item], reduce: Callable[[Any], Item]
) -> None:
    """The `moved` blocks may turn up among the values from `start` on, whole or item by item."""
    stretches = list(_stretches(values, start, moved))
    spoilt = set(moved).difference(*[whole for _, _, whole in stretches])
    known: dict[int, Item] = {}
    for block in spoilt:
        known.update(zip(block.item_digests, block.items, strict=True))
    for first, singles, whole in stretches:
        digests = [digest for digest, _, _ in singles]
        items = [known.get(each[0]) or reduce(each[2] or values[at]) for at, each in enumerate(singles, first)]
        if _is_shuffled(digests, known, moved):
            blocks += _without_digests(items, digests, sum([size for _, size, _ in singles]))
        else:
            for item, (digest, size, _) in zip(items, singles, strict=True):
                add = _add_moved if digest in known else _add_new
                add(blocks, item, digest, size)
        blocks += whole


def _stretches(
    values: Sequence[Any], start: int, moved: Blocks[Item]
) -> Iterator[tuple[int, list[Single], Blocks[Item]]]:
    """Each has its start, the items up to the next block that is still whole, and the whole blocks from there on."""
    by_first_item = {block.item_digests[0]: at for at, block in enumerate(moved) if at and block.digest}
    while start < len(values):
        singles: list[Single] = []
        whole: Blocks[Item] = []
        end = len(values)
        for single in each_item(values, start):
            if single[0] in by_first_item:
                whole, after = _whole_blocks(values, start + len(singles), moved[by_first_item.pop(single[0]) :])
                if whole:
                    end = after
                    break
            singles.append(single)
        yield start, singles, whole
        start = end


def _is_shuffled(digests: list[int], known: dict[int, Item], moved: Blocks[Item]) -> bool:
    """Whether they begin with known items, of which two have become neighbours."""
    start = digests[:_TELLING_ORDER]
    if len(start) < _TELLING_ORDER or not all(digest in known for digest in start):
        return False
    order_before = array_of(*[block.item_digests for block in moved])
    return array_of_tags(start).tobytes() not in order_before.tobytes()


def _without_digests(items: list[Item], digests: list[int], bytes_read: int) -> Blocks[Item]:
    """What was shuffled will likely be shuffled again, so a digest of several would be work in vain."""
    cuts = [0, *[at for at, item in enumerate(items) if item.marks and at], len(items)]
    blocks = []
    for at, end in pairwise(cuts):
        weight, its_bytes = sum([item.weight for item in items[at:end]]), bytes_read * (end - at) // len(items)
        blocks.append(CachedBlock(items[at:end], array_of_tags(digests[at:end]), weight, its_bytes, finished=True))
    remember_shuffled(blocks[0])
    return blocks


def _add_moved(blocks: Blocks[Item], item: Item, digest: int, bytes_read: int) -> None:
    """What has moved will likely move again, as at the start of a sliding window, and a short block spoils less."""
    if not blocks or blocks[-1].finished or len(blocks[-1].items) >= _MOVED_ITEMS or item.marks:
        blocks.append(CachedBlock([], array_of(), 0, 0))
    _add(blocks[-1], item, digest, bytes_read)


def _add_new(blocks: Blocks[Item], item: Item, digest: int, bytes_read: int) -> None:
    """A block that gains an item has to be read again, so one that is finished and large gains none."""
    last = blocks[-1] if blocks and not item.marks else None
    if last is None or not _has_room(last, 1, bytes_read) or (last.finished and last.bytes_read > _SMALL_BYTES):
        _join_last_two(blocks)
        blocks.append(CachedBlock([], array_of(), 0, 0))
    elif last.finished:  # an earlier request still uses it
        blocks[-1] = CachedBlock(last.items.copy(), array_of(last.item_digests), last.weight, last.bytes_read)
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
        digests = array_of(first.item_digests, second.item_digests)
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
    values, block.digest = raw_digest(values)
    block.span = remember(values)
