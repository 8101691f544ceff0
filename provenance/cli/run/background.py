"""The two threads that work while the command waits for the program: one reads the socket, and one observes."""

import gc
import os
import resource
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from .. import CommandError
from .listener import Listener
from .missed import Missed

if TYPE_CHECKING:
    from ...report.schema import Summary

Result = TypeVar("Result")

_TURN = 0.0005  # seconds after which the observer's thread lets the socket be read. A hook may be waiting for that
_LAST_WORDS = 0.5  # seconds for a process that is ending along with the program


class Background:
    """The core loads in the observer's thread while the program starts, so that neither waits for the other."""

    def __init__(self, listener: Listener, missed: Missed, options: Namespace, earlier: "Summary | None") -> None:
        self._listener, self._missed, self._options, self._earlier = listener, missed, options, earlier
        self._started = time.time()
        self._broken = Future[Any]()

    def start(self) -> None:
        """Call once the program has started, which is not to inherit these settings."""
        sys.setswitchinterval(_TURN)
        with suppress(ValueError, OSError):  # each process that calls a model has a connection
            resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
        if sys.platform == "linux":
            with suppress(OSError):  # or the thread that a hook wakes would take the processor from that very program
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        for work in (self._listener.read_forever, self._observe_forever):
            threading.Thread(target=self._or_break, args=(work,), daemon=True).start()

    def report_so_far(self) -> None:
        """Does not wait, so that the program's signals are passed on meanwhile."""
        self._listener.after_all_so_far(self._report)

    def last_report(self) -> tuple["Summary", int]:
        """Call when the program has ended. Also gives 1 if a file could not be written."""
        deadline = time.monotonic() + _LAST_WORDS
        while (survivors := self._when_caught_up(self._missed.callers.copy)) and time.monotonic() < deadline:
            time.sleep(_LAST_WORDS / 20)
        for pid in survivors.values():
            self._missed.note("outlived", str(pid))
        return self._when_caught_up(self._report)

    def _or_break(self, work: Callable[[], None]) -> None:
        """The program goes on, and the error is told at its end."""
        try:
            work()
        except Exception as error:
            self._broken.set_exception(CommandError(f"observing stopped at an error: {type(error).__name__}"))

    def _observe_forever(self) -> None:
        from .answer import Answer

        self._answer = Answer(self._options, self._earlier, self._missed, self._started, self._listener.is_far_behind)
        gc.freeze()  # or each full collection would go through all that has just been loaded
        self._listener.hand_over_forever(self._answer.receiver.take)

    def _report(self) -> tuple["Summary", int]:
        return self._answer.report()

    def _when_caught_up(self, action: Callable[[], Result]) -> Result:
        """Runs it in the observer's thread."""
        result = Future[Result]()
        self._listener.after_all_so_far(lambda: result.set_result(action()))
        done: Future[Result] = wait([result, self._broken], return_when=FIRST_COMPLETED).done.pop()
        return done.result()
