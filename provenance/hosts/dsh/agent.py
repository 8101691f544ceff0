"""All that this adapter keeps of one agent, besides the observer's conversation. None of it is text."""

import time
from bisect import bisect_right
from collections import deque
from dataclasses import dataclass, field

from ...model.compaction import CompactionAudit, Failure
from ...model.evidence import Unavailable
from ...model.usage import Usage
from ...observer import Call, Observer

_MINUTES_KEPT = 2_048


class RequestTimes:
    """The minute in which each request was sent, for the latest minutes that had one."""

    __slots__ = ("_latest", "_starts")

    def __init__(self) -> None:
        self._starts = deque[tuple[int, int]](maxlen=_MINUTES_KEPT)  # a minute's first request, and that minute
        self._latest = 0

    def note(self, request: int | None, at: float) -> None:
        """A request that was not observed comes without its number, which is the next."""
        self._latest = request or self._latest + 1
        minute = int(at // 60)
        if not self._starts or self._starts[-1][1] != minute:
            self._starts.append((self._latest, minute))

    def label(self, request: int) -> str:
        """Such as "12 (14:05)", in local time, with the date unless it is today's."""
        after = bisect_right(self._starts, request, key=lambda start: start[0])
        if after == 0:
            return str(request)
        then = time.localtime(self._starts[after - 1][1] * 60)
        form = "%H:%M" if then[:3] == time.localtime()[:3] else "%Y-%m-%d %H:%M"
        return f"{request} ({time.strftime(form, then)})"


@dataclass(slots=True, repr=False, eq=False, weakref_slot=True)
class Agent:
    """Owns its conversation, which goes when this does."""

    observer: Observer
    call: Call | None = None  # the request that the next usage belongs to
    times: RequestTimes = field(default_factory=RequestTimes)
    before: Usage | None = None  # the host's totals from before the plugin saw this session
    told: deque[object] = field(default_factory=lambda: deque(maxlen=256))  # causes that have had their notice
    # If it is a child.
    parent: "Agent | None" = None
    role: str | None = None  # subagent or fork
    # Of a compaction that the host has not ended yet.
    audit: CompactionAudit | Unavailable | None = None
    failure: Failure | None = None
