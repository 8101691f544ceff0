"""Lets the observer forget sessions whose transcripts have ended. Thousands of them would fill its memory."""

from collections import deque

from ....observer import Call, Observer, Report
from ..readers import RecordedCall

_KEPT = 32  # that have ended: a subagent may still be running, and a fork continues the history


class Sessions:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._calls: dict[object, dict[str | None, Call]] = {}  # the latest, by session and subagent
        self._ended = deque[object]()

    def note(self, recorded: RecordedCall, call: Call) -> None:
        if recorded.parts:
            self._calls.setdefault(recorded.conversation, {})[recorded.host.branch] = call

    def end(self, session: object) -> list[Report]:
        """The reports of the session that is forgotten for it, and of its subagents."""
        self._ended.append(session)
        if len(self._ended) <= _KEPT:
            return []
        oldest = self._ended.popleft()
        reports = [call.report() for call in self._calls.pop(oldest, {}).values() if call.conversation]
        self._observer.forget(oldest)
        return reports
