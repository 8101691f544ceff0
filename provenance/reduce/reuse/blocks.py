"""Reduces a history, reading closely only the messages that an earlier request did not have.

Neighbours are kept in blocks under one digest. After a window has slid by two messages, the first block is spoilt: its
other messages are found one by one. The later blocks turn up whole, and the two new messages are reduced.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...model.message import Message
from ...model.observation import History, Observation
from ...model.reuse import CachedBlock
from ...safety.fingerprint import array_of
from .json_spans import Single, remember
from .raw_digest import each_item, raw_digest

_MAX_ITEMS = 64  # in a block. An edit of one has all the others found singly
_MAX_BYTES = 100_000  # keeps the buffer in the processor's cache
_MOVED_ITEMS = 10  # in a block of messages that have moved
_SMALL_BYTES = 16_000  # up to which it is cheaper to read a block again than to check one more
_LOOK_BACK = 16  # messages that a step may add

Blocks = list[CachedBlock]
Reduce = Callable[[Any], Message]


def reduce_history(values: Sequence[Any], earlier: History | None, reduce: Reduce) -> History:
    known = earlier.reuse if earlier and earlier.reuse else []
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


def last_but_one_digest(reduced: History) -> int | None:
    digests = [digest for block in (reduced.reuse or [])[-2:] for digest in block.item_digests[-2:]]
    return digests[-2] if len(digests) > 1 else None


def digest_at(values: Sequence[Any], index: int) -> int:
    return next(each_item(values[index : index + 1], 0))[0]


def continues(values: Sequence[Any], earlier: History) -> bool:
    """Whether the last message but one is still in its place. The last often has a marker that has moved on."""
    index = len(earlier.items) - 2
    return 0 <= index < len(values) and digest_at(values, index) == last_but_one_digest(earlier)


def have_one_history(kept: list[Observation]) -> bool:
    """Whether the latest of one or two requests has gone on from the other, so that there is nothing to choose."""
    if len(kept) != 2:
        return len(kept) == 1
    latest, before = kept[0].messages.items, kept[1].messages.items
    return len(before) > 1 and before[-2] in latest[-_LOOK_BACK:]


def _whole_blocks(values: Sequence[Any], start: int, expected: Blocks) -> tuple[Blocks, int]:
    """The expected blocks, for as long as they stand in the values from `start` on; and where that ends."""
    found = []
    for block in expected:
        end = start + len(block.items)
        if raw_digest(values[start:end])[1] != block.digest:
            break
        found.append(block)
        start = end
    return found, start


def _add_after_a_change(blocks: Blocks, values: Sequence[Any], start: int, moved: Blocks, reduce: Reduce) -> None:
    """The `moved` blocks may turn up among the values from `start` on, whole or message by message."""
    stretches = list(_stretches(values, start, moved))
    spoilt = set(moved).difference(*[whole for _, _, whole in stretches])
    known: dict[int, Message] = {}
    for block in spoilt:
        known.update(zip(block.item_digests, block.items, strict=True))
    for first, singles, whole in stretches:
        for at, (digest, size, given) in enumerate(singles, first):
            if message := known.get(digest):
                _add_moved(blocks, message, digest, size)
            else:
                _add_new(blocks, reduce(given or values[at]), digest, size)
        blocks += whole


def _stretches(values: Sequence[Any], start: int, moved: Blocks) -> Iterator[tuple[int, list[Single], Blocks]]:
    """Each has its start, the messages up to the next block that is still whole, and the whole blocks from there on."""
    by_first_item = {block.item_digests[0]: at for at, block in enumerate(moved) if at}
    while start < len(values):
        singles: list[Single] = []
        whole: Blocks = []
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


def _add_moved(blocks: Blocks, message: Message, digest: int, bytes_read: int) -> None:
    """What has moved will likely move again, as at the start of a sliding window, and a short block spoils less."""
    last = blocks[-1] if blocks and not message.marks else None
    if last is None or last.digest or len(last.items) >= _MOVED_ITEMS or not _has_room(last, 1, bytes_read):
        blocks.append(CachedBlock([], array_of(), 0, 0))
    _add(blocks[-1], message, digest, bytes_read)


def _add_new(blocks: Blocks, message: Message, digest: int, bytes_read: int) -> None:
    """A block that gains a message has to be read again, so one that is finished and large gains none."""
    last = blocks[-1] if blocks and not message.marks else None
    if last is None or not _has_room(last, 1, bytes_read) or (last.digest and last.bytes_read > _SMALL_BYTES):
        _join_last_two(blocks)
        blocks.append(CachedBlock([], array_of(), 0, 0))
    elif last.digest:  # an earlier request still uses it
        blocks[-1] = CachedBlock(last.items.copy(), array_of(last.item_digests), last.weight, last.bytes_read)
    _add(blocks[-1], message, digest, bytes_read)


def _add(block: CachedBlock, message: Message, digest: int, bytes_read: int) -> None:
    block.items.append(message)
    block.item_digests.append(digest)
    block.weight += message.weight
    block.bytes_read += bytes_read


def _has_room(block: CachedBlock, items: int, bytes_read: int) -> bool:
    return len(block.items) + items <= _MAX_ITEMS and block.bytes_read + bytes_read <= _MAX_BYTES


def _join_last_two(blocks: Blocks) -> None:
    """Keeps the blocks few."""
    if len(blocks) < 2:
        return
    first, second = blocks[-2:]
    if not second.items[0].marks and _has_room(first, len(second.items), second.bytes_read):
        sums = first.weight + second.weight, first.bytes_read + second.bytes_read
        digests = array_of(first.item_digests, second.item_digests)
        blocks[-2:] = [CachedBlock(first.items + second.items, digests, *sums)]


def _finished(blocks: Blocks, values: Sequence[Any]) -> History:
    items: list[Message] = []
    marked = []
    weight = 0
    for block in blocks:
        start = len(items)
        items += block.items
        weight += block.weight
        if block.items[0].marks:
            marked.append(start)
        if block.digest is None:
            its_values, block.digest = raw_digest(values[start : len(items)])
            block.span = remember(its_values, _sure_role(block.items[0]))
    return History(items, weight, tuple(marked), blocks)


def _sure_role(message: Message) -> str | None:
    """A system message is read again, since this word may have come from its `type`."""
    return None if message.role in ("system", "developer") else message.role
