"""The one observer of a run, and what is printed and written from it. Importing this loads the core.

SEES TEXT, and keeps none: each request is shown to the search for `Where:` while it is at hand.
"""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...model.language import msgid, tr
from ...observer import Call, Observer
from ...report.hints import Hints
from ...report.schema import RequestEntry, Summary
from ...report.summary_text import summary_text
from .. import CommandError, baseline, money, page, printable, say
from ..cures import Cures
from ..source.files import Program
from ..source.finder import Finder
from .missed import Missed
from .receiver import Receiver

_NOTHING_SEEN = msgid(
    "provenance: no model request was seen. A request is seen when Python or Node sends it over HTTP, in the format of "
    "Anthropic, OpenAI, Gemini or Bedrock. For any other program, give a log of its requests to `provenance explain`."
)


class Answer:
    """Give `receiver` the hooks' messages. `earlier` is the baseline, and `started` is when the program was."""

    def __init__(
        self, options: Namespace, earlier: Summary | None, missed: Missed, started: float, is_behind: Callable[[], bool]
    ) -> None:
        self._options, self._earlier, self._missed, self._is_behind = options, earlier, missed, is_behind
        self._finder, self._cures = Finder(started=started), Cures()
        self._recorder = page.recorder_for(options.html)
        price = money.price_function(options.prices)
        self._observer = Observer(
            names=not options.no_names, price=price, on_request=self._count, every_request=self._recorder is not None
        )
        self.receiver = Receiver(self._observer, missed, self._see)

    def report(self) -> tuple[Summary, int]:
        """Also gives 1 if a file could not be written."""
        for what, count in self._missed.collect().items():
            self._observer.note_missing(what, count)
        summary = self._observer.summary()
        self._print(summary)
        try:
            if self._options.json is not None:
                Path(self._options.json).write_text(summary.model_dump_json(indent=2) + "\n", encoding="utf-8")
            if self._recorder is not None:
                page.write_page(self._options.html, summary, self._recorder, baseline=self._earlier)
        except (CommandError, OSError) as error:
            say(f"provenance: {printable(error)}")
            return summary, 1
        return summary, 0

    def _print(self, summary: Summary) -> None:
        if self._earlier is not None:
            say(f"\n{baseline.text(self._earlier, summary)}")
        if summary.requests.value or summary.findings:
            hints = Hints(lines=self._finder.lines, cure=self._cures.cure)
            say("\n".join(["", summary_text(summary, hints), *self._cures.notes(summary)]))
            if self._observer.price is None:
                say(tr(money.NO_PRICES))
        elif not self._missed:
            say(tr(_NOTHING_SEEN))

    def _see(self, call: Call, body: dict[str, Any], format: str, program: Program) -> None:
        """Finding a cause's source takes a fifth of the time, and is worth less than keeping up."""
        if not self._is_behind():
            self._finder.see(call, body, format, program)
            self._cures.see(body, format, program.stack)

    def _count(self, entry: RequestEntry) -> None:
        self._finder.count(entry)
        if self._recorder:
            self._recorder(entry)
