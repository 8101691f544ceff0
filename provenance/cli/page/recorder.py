"""Keeps each request's figures for the page, within a bound. Pass a `Recorder` as the observer's `on_request`."""

import os
import threading
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from pydantic import TypeAdapter

from ...report.schema import RequestEntry
from .tracks import Bar, Track

MAX_TRACKS = 2_000
MAX_BARS_IN_ALL = 20_000
_DEAREST_KEPT = 20  # these keep their detail when room is made
_FEW_BARS = 4


@dataclass
class Recording:
    tracks: list[Track]
    everything: Track  # all requests, numbered as they came in
    dropped_requests: int  # those of conversations that were dropped to make room


@cache
def _adapter() -> TypeAdapter[Recording]:
    """Slow to build, and a running program's recording is dumped after each request."""
    return TypeAdapter(Recording)


class Recorder:
    def __init__(self) -> None:
        self._start_afresh()
        _RECORDERS.add(self)

    def __call__(self, entry: RequestEntry) -> None:
        with self._lock:
            key = 0, entry.conversation
            track = self._tracks.get(key) or Track(entry.conversation)
            marks = track.marks_for(entry)
            self._requests += 1
            self._everything.append(Bar.of(entry, self._requests, marks))
            self._bars -= len(track.bars)
            track.add(entry, marks)
            self._bars += len(track.bars)
            self._tracks.pop(key, None)
            self._tracks[key] = track
            self._stay_in_bounds()

    def recording(self) -> Recording:
        """A copy, which later requests leave alone."""
        return _adapter().validate_python(self.dump())

    def dump(self) -> Any:
        """Data for `json.dumps`, and then for `merged`."""
        with self._lock:
            recording = Recording(list(self._tracks.values()), self._everything, self._dropped_requests)
            return _adapter().dump_python(recording, mode="json")

    @classmethod
    def merged(cls, dumps: Iterable[Any]) -> Self:
        """One recorder from the dumps of several processes. Raises `ValueError` for anything else."""
        recorder, processes = cls(), 0
        for dump in dumps:
            recording = _adapter().validate_python(dump)
            processes += bool(recording.tracks)
            recorder._take(recording, processes)
        if processes == 1:
            for track in recorder._tracks.values():
                track.process = 0
            recorder._tracks = {(0, track.conversation): track for track in recorder._tracks.values()}
        return recorder

    def _start_afresh(self) -> None:
        self._lock = threading.RLock()  # a signal handler may ask for a dump in the middle of a request
        self._tracks: dict[tuple[int, int], Track] = {}  # the longest idle first
        self._everything = Track(conversation=0)
        self._bars = self._requests = self._dropped_requests = 0

    def _take(self, recording: Recording, process: int) -> None:
        self._dropped_requests += recording.dropped_requests
        for track in recording.tracks:
            track.process = process
            self._tracks[process, track.conversation] = track
            self._bars += len(track.bars)
            self._stay_in_bounds()
        for bar in recording.everything.bars:
            bar.first, bar.last = self._requests + 1, self._requests + bar.requests
            self._requests = bar.last
            self._everything.append(bar)

    def _stay_in_bounds(self) -> None:
        if len(self._tracks) > MAX_TRACKS:
            self._drop_cheapest()
        while self._bars > MAX_BARS_IN_ALL:
            self._coarsen_cheapest()

    def _drop_cheapest(self) -> None:
        """Spares the half that was last active: a young conversation is cheap only so far."""
        idle = list(self._tracks.values())[: len(self._tracks) // 2]
        for track in dearest_first(idle)[len(idle) // 2 :]:
            del self._tracks[track.process, track.conversation]
            self._bars -= len(track.bars)
            self._dropped_requests += sum(bar.requests for bar in track.bars)

    def _coarsen_cheapest(self) -> None:
        """Frees a quarter of the bars, so that the ranking is rarely needed."""
        for track in reversed(dearest_first(list(self._tracks.values()))[_DEAREST_KEPT:]):
            self._bars -= len(track.bars)
            while len(track.bars) > _FEW_BARS:
                track.halve()
            self._bars += len(track.bars)
            if self._bars <= MAX_BARS_IN_ALL * 3 // 4:
                return


def dearest_first(tracks: Sequence[Track]) -> list[Track]:
    """By what was paid again, and then by size. In money if all of it has a price, or else in tokens."""
    is_priced = all(reason.cost is not None for track in tracks for reason in track.reasons.values())

    def dearness(track: Track) -> tuple[float, int, int]:
        reasons = track.reasons.values()
        cost = sum(reason.cost or 0 for reason in reasons) if is_priced else 0
        return cost, sum(reason.tokens for reason in reasons), sum(bar.prompt for bar in track.bars)

    return sorted(tracks, key=dearness, reverse=True)


def _forget_the_parent() -> None:
    """As the observer does: a forked child reports only its own requests."""
    for recorder in _RECORDERS:
        recorder._start_afresh()


_RECORDERS: weakref.WeakSet[Recorder] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_forget_the_parent)
