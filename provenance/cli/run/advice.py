"""SEES TEXT, and keeps none. Adds to a run's summary where each cause comes from, and the framework's own cure."""

from typing import Any

from ...call import Call
from ...report.hints import Hints
from ...report.schema import Summary
from ...report.summary_text import summary_text
from ..cures import Cures
from ..source import Finder, Program
from .sender import Sender


class Advice:
    def __init__(self, started: float) -> None:
        self.finder, self._cures = Finder(started=started), Cures()

    def see(self, call: Call, body: dict[str, Any], format: str, sender: Sender) -> None:
        process, stack = sender.process, sender.stack
        self.finder.see(call, body, format, Program([process.folder], process.files, stack, process.runtime))
        self._cures.see(body, format, stack)

    def text(self, summary: Summary) -> str:
        hints = Hints(lines=self.finder.lines, cure=self._cures.cure)
        return "\n".join([summary_text(summary, hints), *self._cures.notes(summary)])
