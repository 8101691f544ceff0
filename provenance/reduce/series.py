"""Reduces a list of messages or tools, walking only what the previous request did not have.

Every byte is still read each time: Python objects can be edited in place, so identity proves nothing.
"""

import marshal
from collections.abc import Callable, Sequence
from typing import Any

from ..encoded import Encoded
from ..fingerprint import digest
from ..limits import MAX_BYTES, Budget, Refused
from ..plain import plain
from .observation import Item, Run, Series

_RUN_ITEMS = 32
_RUN_BYTES = 100_000  # keeps the buffer in the processor's cache


def stamped(value: Any) -> tuple[Any, bytes, int]:
    """The value as built-in data, its stamp, and the bytes read.

    Marshal version 4 is the fastest serialiser that ends on every cycle and leaves no copy on the caller's strings.
    Equal bytes mean equal data. Equal data may give other bytes, which costs a second walk and nothing else.
    """
    if type(value) is Encoded:
        return value, *value.stamp()
    try:
        data = marshal.dumps(value, 4)
    except ValueError:
        value = plain(value, Budget())
        data = marshal.dumps(value, 4)
    if (weight := len(data)) > MAX_BYTES:
        raise Refused("too_large")
    return value, digest(data), weight


def reduce_series(
    values: Sequence[Any], earlier: Series[Item] | None, reduce: Callable[[Any, bytes, Budget], Item], budget: Budget
) -> Series[Item]:
    old = earlier.runs if earlier else []
    kept = start = 0
    for run in old:
        if stamped(values[start : start + len(run.items)])[1] != run.stamp:
            break
        kept, start = kept + 1, start + len(run.items)
    if earlier and kept == len(old) and start == len(values):
        return earlier

    series = Series(earlier.items[:start] if earlier else [], old[:kept], 0, None)
    _extend(series, values, old[kept:], reduce, budget)
    start = 0
    for run in series.runs:
        end = start + len(run.items)
        if not run.stamp:
            part, run.stamp, _ = stamped(values[start:end])
            run.stretch = part.remember() if type(part) is Encoded else None
        if run.items[0].mark:
            series.marked = start
        series.size, start = series.size + run.size, end
    return series


def _extend(
    series: Series[Item],
    values: Sequence[Any],
    unplaced: list[Run[Item]],
    reduce: Callable[[Any, bytes, Budget], Item],
    budget: Budget,
) -> None:
    """Adds the remaining values. The runs that were not where they had been may hold some, or turn up whole."""
    items, runs = series.items, series.runs
    known, starts = _index(unplaced) if unplaced else ({}, {})
    expected = 0  # the run that should come next, if any: the first has been tried
    while (start := len(items)) < len(values):
        run = unplaced[expected] if 0 < expected < len(unplaced) else None
        if run and stamped(values[start : start + len(run.items)])[1] == run.stamp:
            added, weight, size = run.items, run.weight, run.size
            expected += 1
        else:
            value, stamp, weight = stamped(values[start : start + 1])
            if expected := starts.pop(stamp, 0):
                continue
            item = known.get(stamp) or reduce(value[0], stamp, budget)
            run, added, size = None, [item], item.size
        items += added
        last = runs[-1] if runs and not added[0].mark else None
        if not last or len(last.items) + len(added) > _RUN_ITEMS or last.weight + weight > _RUN_BYTES:
            runs.append(run or Run(b"", weight, size, added, None))
        elif last.stamp:  # the earlier request still uses it
            runs[-1] = Run(b"", last.weight + weight, last.size + size, last.items + added, None)
        else:
            last.items += added
            last.weight += weight
            last.size += size


def _index(runs: list[Run[Item]]) -> tuple[dict[bytes, Item], dict[bytes, int]]:
    """By their stamps: the items, and the place of the run that each first item begins."""
    known = {item.stamp: item for run in runs for item in run.items}
    return known, {run.items[0].stamp: index for index, run in enumerate(runs)}
