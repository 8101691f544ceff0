"""The one observer of a run, in a thread of its own, and what is printed and written from it."""

import gc
import resource
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ...model.language import msgid, tr
from .. import CommandError, baseline, money, page, printable, say
from .listener import Listener
from .missed import Missed

if TYPE_CHECKING:
    from ...report.schema import RequestEntry, Summary

Result = TypeVar("Result")

_TURN = 0.0005  # seconds after which the observer's thread lets the socket be read. A hook may be waiting for that
_LAST_WORDS = 0.5  # seconds for a process that is ending along with the program
_NOTHING_SEEN = msgid(
    "provenance: no model request was seen. A request is seen when Python or Node sends it over HTTP, in the format of "
    "Anthropic, OpenAI, Gemini or Bedrock. For any other program, give a log of its requests to `provenance explain`."
)


class Account:
    """The core loads while the program starts, so that neither waits for the other."""

    def __init__(self, listener: Listener, missed: Missed, options: Namespace, earlier: "Summary | None") -> None:
        self._listener, self._missed, self._options = listener, missed, options
        self._started = time.time()
        self._earlier = earlier
        self._loaded = threading.Event()
        self._broken = Future[Any]()

    def start(self) -> None:
        """Call once the program has started, which is not to inherit these settings."""
        sys.setswitchinterval(_TURN)
        with suppress(ValueError, OSError):  # each process that calls a model has a connection
            resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
        for work in (self._listener.read_forever, self._observe_forever):
            threading.Thread(target=self._or_break, args=(work,), daemon=True).start()

    def _or_break(self, work: Callable[[], None]) -> None:
        """The program goes on, and the error is told at its end."""
        try:
            work()
        except Exception as error:
            self._broken.set_exception(CommandError(f"observing stopped at an error: {type(error).__name__}"))

    def _observe_forever(self) -> None:
        from ...observer import Observer
        from ..page.recorder import Recorder
        from .advice import Advice
        from .receiver import Receiver

        options = self._options
        self._recorder = None if options.html is None else Recorder()
        self._advice = Advice(self._started)
        price = money.price_function(options.prices)
        self._observer = Observer(
            names=not options.no_names, price=price, on_request=self._count, every_request=self._recorder is not None
        )
        self._receiver = Receiver(self._observer, self._missed, self._see)
        gc.freeze()  # or each full collection would go through all that has just been loaded
        self._loaded.set()
        for message in self._listener.messages():
            self._receiver.take(message)
            del message

    def addresses(self) -> set[tuple[str, int]]:
        return self._receiver.addresses.copy() if self._loaded.is_set() else set()

    def callers(self) -> list[int]:
        return self._receiver.callers() if self._loaded.is_set() else []

    def note_survivors(self) -> None:
        """Call when the program has ended."""
        deadline = time.monotonic() + _LAST_WORDS
        while (pids := self._when_caught_up(self.callers)) and time.monotonic() < deadline:
            time.sleep(_LAST_WORDS / 20)
        for pid in pids:
            self._missed.note("outlived", str(pid))

    def report(self) -> tuple["Summary", int]:
        """Also gives 1 if a file could not be written."""
        return self._when_caught_up(self._report)

    def report_so_far(self) -> None:
        """Does not wait, so that the program's signals are passed on meanwhile."""
        self._listener.after_all_so_far(self._report)

    def _see(self, *request: Any) -> None:
        """Finding a cause's source takes a fifth of the time, and is worth less than keeping up."""
        if not self._listener.is_far_behind():
            self._advice.see(*request)

    def _count(self, entry: "RequestEntry") -> None:
        self._advice.finder.count(entry)
        if self._recorder:
            self._recorder(entry)

    def _when_caught_up(self, action: Callable[[], Result]) -> Result:
        """Runs it in the observer's thread."""
        result = Future[Result]()

        def run() -> None:
            try:
                result.set_result(action())
            except Exception as error:
                result.set_exception(error)

        self._listener.after_all_so_far(run)
        done: Future[Result] = wait([result, self._broken], return_when=FIRST_COMPLETED).done.pop()
        return done.result()

    def _report(self) -> tuple["Summary", int]:
        for what, count in self._missed.collect().items():
            self._observer.note_missing(what, count)
        summary = self._observer.summary()
        if self._earlier is not None:
            say(f"\n{baseline.text(self._earlier, summary)}")
        if summary.requests.value or summary.findings:
            say(f"\n{self._advice.text(summary)}")
            if self._observer.price is None:
                say(tr(money.NO_PRICES))
        elif not self._missed:
            say(tr(_NOTHING_SEEN))
        try:
            self._write_files(summary)
        except (CommandError, OSError) as error:
            say(f"provenance: {printable(error)}")
            return summary, 1
        return summary, 0

    def _write_files(self, summary: "Summary") -> None:
        if self._options.json is not None:
            Path(self._options.json).write_text(summary.model_dump_json(indent=2) + "\n", encoding="utf-8")
        if self._recorder is not None:
            page.write_page(self._options.html, summary, self._recorder, baseline=self._earlier)
