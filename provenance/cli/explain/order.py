"""Gives a log's calls as they were written, which in most logs is the order in which they were made.

At the first sign that it is not, the caller starts again with `sorter`.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ...model.evidence import Known
from ...observer import Observer
from .files import Item, items_in
from .readers import BatchResult, RecordedCall
from .readers.values import mapping, sequence, text
from .sources import Source
from .terminal import Progress

_MAX_KEYS = 4_096  # conversations whose lengths are followed at once
# Read backwards, each step of a conversation is shorter, and only a compaction is longer. Forwards, a window or an undo
# can make a good part of them shorter, so a bare majority is no proof.
_SHORTER_FOR_EACH_LONGER = 4
_MARKERS = ("cache_control", "cachePoint")


class OutOfOrder(Exception):
    """What was given so far has to be forgotten."""


def as_written(sources: list[Source], progress: Progress) -> Iterator[Item]:
    """Raises `OutOfOrder` as soon as it is known that this order is not the calls' own."""
    progress.start("Reading", sum(source.size for source in sources))
    latest = -math.inf
    for source in sources:
        direction = Direction(source)
        for record, outcome in items_in(source, progress=progress):
            if isinstance(outcome, BatchResult):  # its request may stand anywhere
                raise OutOfOrder
            if isinstance(outcome, RecordedCall):
                if outcome.at < latest or outcome.is_batch_result:
                    raise OutOfOrder
                latest = max(latest, outcome.at)  # NaN never wins
                direction.note(outcome)
            yield record, outcome
        if direction.histories_shrink():
            raise OutOfOrder


class Direction:
    """Whether a file runs newest first: its times mostly fall or, if they do not say, its histories keep shrinking."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._calls = 0
        self._has_ids = False
        self.span: tuple[float, float] | None = None  # the time that stands first, and the latest
        self.last_time: float | None = None
        self._times = Counter[int]()  # steps up (1) and down (-1)
        self._by_id, self._by_opening = _Lengths(), _Lengths()

    def note(self, call: RecordedCall) -> None:
        self._calls += 1
        self._has_ids |= call.conversation is not None
        if not math.isnan(call.at):
            self._note_time(call.at)
        if not self._times and (history := call.history):
            self._by_id.note(call.conversation, len(history), self._calls)
            self._by_opening.note((call.conversation, _opening(history)), len(history), self._calls)

    def times_fall(self) -> bool:
        return self._times[-1] > self._times[1]

    def histories_shrink(self) -> bool:
        """False if the times tell. A few shorter histories among many longer ones are compactions."""
        if self._times:
            return False
        lengths = self._by_opening
        if lengths.shorter + lengths.longer < 2:  # the opening itself may change in every request
            lengths = self._by_id
        if lengths.shorter > 1 + _SHORTER_FOR_EACH_LONGER * lengths.longer:
            return True
        # Among other steps, as of a sliding window, one shorter history is an undo. Without ids, one may be anyone's.
        if self._by_id.steps > (1 if self._has_ids else 2):
            return False
        lone = self._by_opening.lone_shrink() or self._by_id.lone_shrink()
        return lone is not None and self._is_no_compaction(lone)

    def _note_time(self, at: float) -> None:
        first, latest = self.span or (at, at)
        self.span = first, max(latest, at)
        if self.last_time is not None and at != self.last_time:
            self._times[1 if at > self.last_time else -1] += 1
        self.last_time = at

    def _is_no_compaction(self, numbers: tuple[int, int]) -> bool:
        """Whether the first of these calls only appends to the second. They are read again, as this is rarely asked."""
        calls = (outcome for _, outcome in items_in(self._source) if isinstance(outcome, RecordedCall))
        pair = [call for number, call in enumerate(calls, 1) if number in numbers]
        observer = Observer()
        for call in reversed(pair):
            observer.observe("pair", call.body, call.format)
        rewritten = observer.report("pair").requests.comparison.historyRewritten
        return isinstance(rewritten, Known) and not rewritten.value


class _Lengths:
    """Counts how often a history is longer or shorter than the one before it under the same key."""

    def __init__(self) -> None:
        self.steps = self.longer = self.shorter = 0
        self._latest: dict[int, tuple[int, int]] = {}  # a history's length and its call's number, by the key's hash
        self._shrink: tuple[int, int] | None = None

    def note(self, key: object, length: int, number: int) -> None:
        if len(self._latest) > _MAX_KEYS:
            self._latest.clear()
        length_before, number_before = self._latest.get(hash(key), (length, number))
        self._latest[hash(key)] = length, number
        self.steps += number_before != number
        if length > length_before:
            self.longer += 1
        elif length < length_before:
            self.shorter += 1
            self._shrink = number_before, number

    def lone_shrink(self) -> tuple[int, int] | None:
        """The numbers of the two calls, if a history got shorter once and none got longer."""
        return self._shrink if self.shorter == 1 and not self.longer else None


def _opening(history: Sequence[Any]) -> tuple[str, ...]:
    """The first message that is not the system's, which tells apart conversations that have no id."""
    with suppress(RecursionError):
        for message in map(mapping, history):
            if message.get("role") not in ("system", "developer"):
                return _unmarked(message)
    return ()


def _unmarked(message: dict[str, Any]) -> tuple[str, ...]:
    """A first request has a cache marker here, for which a client may also turn a string into a block."""
    content = message.get("content")
    if isinstance(content, str):
        return (content,)
    blocks = [{key: each[key] for key in each if key not in _MARKERS} for each in map(mapping, sequence(content))]
    return tuple(text(block.get("text")) or repr(block) for block in blocks if block) or (repr(message),)
