"""Aligns two lists of fingerprints in near-linear time."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

Pair = tuple[int, int]
_LOOK_AHEAD = 16  # keys that agree, after which no other choice is likely to do better


def align(old: Sequence[Hashable], new: Sequence[Hashable], open_end: bool) -> list[Pair]:
    """Positions of equal keys, rising in both lists. With `open_end`, `new` may have been appended to."""
    pairs: list[Pair] = []
    i = j = 0
    for anchor in _anchors(old, new):
        if anchor != (i, j):
            pairs += _between(old, new, i, j, *anchor, open_end=False)
        pairs.append(anchor)
        i, j = anchor[0] + 1, anchor[1] + 1
    return pairs + _between(old, new, i, j, len(old), len(new), open_end)


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """The longest chain of keys that stand once in each list, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    place = {key: j for j, key in enumerate(new) if in_new[key] == 1}
    unique = [(i, place[key]) for i, key in enumerate(old) if key in place and in_old[key] == 1]
    ends: list[int] = []  # the lowest position in `new` that ends a chain of each length
    lengths = []
    for _, j in unique:
        length = bisect_left(ends, j)
        ends[length : length + 1] = (j,)
        lengths.append(length)
    chain: list[Pair] = []
    for pair, length in zip(reversed(unique), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def _between(
    old: Sequence[Hashable], new: Sequence[Hashable], i: int, j: int, old_end: int, new_end: int, open_end: bool
) -> list[Pair]:
    """Matches a stretch without anchors: first what leads up to its end, then greedily from its start."""
    head: list[Pair] = []
    while i < old_end and j < new_end and old[i] == new[j]:
        head.append((i, j))
        i, j = i + 1, j + 1
    tail: list[Pair] = []
    while not open_end and i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
        tail.append((old_end, new_end))
    middle = _greedy(old[i:old_end], new[j:new_end]) if i < old_end and j < new_end else ()
    return head + [(i + x, j + y) for x, y in middle] + tail[::-1]


def _greedy(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Pair]:
    """At each mismatch, takes the edit, removal or insertion after which the lists agree for longest."""
    in_old, in_new = _positions(old), _positions(new)

    def agreement(option: Pair) -> int:
        for step in range(_LOOK_AHEAD):
            x, y = option[0] + step, option[1] + step
            if x == len(old):
                return _LOOK_AHEAD  # whatever follows in `new` was appended
            if y == len(new) or old[x] != new[y]:
                return step
        return _LOOK_AHEAD

    i = j = 0
    while i < len(old) and j < len(new):
        if old[i] == new[j]:
            yield i, j
            i, j = i + 1, j + 1
            continue
        options = [(i + 1, j + 1)]
        options += [(x, j) for x in _next(in_old, new[j], i)]
        options += [(i, y) for y in _next(in_new, old[i], j)]
        i, j = max(options, key=lambda option: (agreement(option), option == (i, j + 1)))


def _positions(keys: Sequence[Hashable]) -> dict[Hashable, list[int]]:
    positions: dict[Hashable, list[int]] = {}
    for index, key in enumerate(keys):
        positions.setdefault(key, []).append(index)
    return positions


def _next(positions: dict[Hashable, list[int]], key: Hashable, start: int) -> list[int]:
    found = positions.get(key, [])
    at = bisect_left(found, start)
    return found[at : at + 1]
