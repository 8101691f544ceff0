"""Keeps each request's figures for the page, within a bound. Pass a `Recorder` as the observer's `on_request`."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ...report.schema import RequestEntry
from .tracks import Bar, Track

MAX_TRACKS = 2_000
MAX_BARS_IN_ALL = 20_000
_DEAREST_KEPT = 20  # these keep their detail when room is made
_FEW_BARS = 4


@dataclass(eq=False)
class Recorder:
    """Not for several threads at once: each command observes and writes its page in one."""

    tracks: dict[int, Track] = field(default_factory=dict)  # by conversation, the longest idle first
    everything: Track = field(default_factory=lambda: Track(conversation=0))  # all requests, numbered as they came in
    dropped_requests: int = 0  # those of conversations that were dropped to make room
    _requests: int = 0
    _bars: int = 0

    def __call__(self, entry: RequestEntry) -> None:
        track = self.tracks.pop(entry.conversation, None) or Track(entry.conversation)
        self.tracks[entry.conversation] = track
        marks = track.marks_for(entry)
        self._requests += 1
        self.everything.append(Bar.of(entry, self._requests, marks))
        self._bars -= len(track.bars)
        track.add(entry, marks)
        self._bars += len(track.bars)
        if len(self.tracks) > MAX_TRACKS:
            self._drop_cheapest()
        while self._bars > MAX_BARS_IN_ALL:
            self._coarsen_cheapest()

    def _drop_cheapest(self) -> None:
        """Spares the half that was last active: a young conversation is cheap only so far."""
        idle = list(self.tracks.values())[: len(self.tracks) // 2]
        for track in dearest_first(idle)[len(idle) // 2 :]:
            del self.tracks[track.conversation]
            self._bars -= len(track.bars)
            self.dropped_requests += sum(bar.requests for bar in track.bars)

    def _coarsen_cheapest(self) -> None:
        """Frees a quarter of the bars, so that the ranking is rarely needed."""
        for track in reversed(dearest_first(self.tracks.values())[_DEAREST_KEPT:]):
            self._bars -= len(track.bars)
            while len(track.bars) > _FEW_BARS:
                track.halve()
            self._bars += len(track.bars)
            if self._bars <= MAX_BARS_IN_ALL * 3 // 4:
                return


def dearest_first(tracks: Collection[Track]) -> list[Track]:
    """By what was paid twice, and then by size. In money if all of it has a price, or else in tokens."""
    is_priced = all(reason.cost is not None for track in tracks for reason in track.reasons.values())

    def dearness(track: Track) -> tuple[float, int, int]:
        reasons = track.reasons.values()
        cost = sum(reason.cost or 0 for reason in reasons) if is_priced else 0
        return cost, sum(reason.tokens for reason in reasons), sum(bar.prompt for bar in track.bars)

    return sorted(tracks, key=dearness, reverse=True)
