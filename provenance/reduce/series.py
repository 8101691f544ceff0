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
    values: Sequence[Any], earlier: Series[Item] | None, reduce_item: Callable[[Any, bytes], Item]
) -> Series[Item]:
    runs = earlier.runs if earlier else []
    items: list[Item] = []
    spans: list[list[Any]] = []  # start, end and weight of each new run, and the old run if it is just that
    known: dict[bytes, Item] = {}
    starts: dict[bytes, int] = {}
    expected = 0  # the old run that should come next
    while (start := len(items)) < len(values):
        run = runs[expected] if expected < len(runs) else None
        if run and stamped(values[start : start + len(run.items)])[1] == run.stamp:
            items += run.items
            weight = run.weight
            expected += 1
        else:
            if run and earlier and not known:
                known = {item.stamp: item for item in earlier.items}
                starts = {old.items[0].stamp: index for index, old in enumerate(runs) if old is not run}
            value, stamp, weight = stamped(values[start : start + 1])
            expected = starts.pop(stamp, len(runs))
            if expected < len(runs):
                continue  # the history has shifted, and an old run may begin here
            items.append(known.get(stamp) or reduce_item(value[0], stamp))
            run = None
        last = spans[-1] if spans else None
        if last and len(items) - last[0] <= _RUN_ITEMS and last[2] + weight <= _RUN_BYTES and not items[start].mark:
            last[1:] = len(items), last[2] + weight, None
        else:
            spans.append([start, len(items), weight, run])

    if earlier and [span[3] for span in spans] == runs:
        return earlier
    series = Series(items, [], 0, None)
    for start, end, weight, run in spans:
        if run is None:
            members = items[start:end]
            part, stamp, _ = stamped(values[start:end])
            stretch = part.remember() if type(part) is Encoded else None
            run = Run(stamp, weight, sum([item.size for item in members]), members, stretch)
        series.runs.append(run)
        series.size += run.size
        if items[start].mark:
            series.marked = start
    return series
