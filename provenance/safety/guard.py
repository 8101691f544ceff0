"""Keeps our failures from the host, without swallowing the host's own time limits."""

import logging
import signal
from inspect import getargvalues
from itertools import pairwise
from traceback import walk_tb
from types import FrameType

from .limits import Reason, Refused

_log = logging.getLogger("provenance")


class contained:
    """`with contained() as guard:` ends the block at an error of ours, and `guard.reason` then says why."""

    reason: Reason | None = None

    def __enter__(self) -> "contained":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if error is None or not _is_ours(error):
            return False
        self.reason = _logged_reason(error)
        return True


def _is_ours(error: BaseException) -> bool:
    """Cancellation, Ctrl-C, exit and whatever a signal handler raises are the host's, and must reach it."""
    if isinstance(error, Refused):
        return True
    if not isinstance(error, Exception):
        # Each Rust extension has a class of its own for panics, which cannot be imported.
        return type(error).__name__ == "PanicException"
    try:
        return not _raised_by_signal_handler(error)
    except MemoryError:
        return True


def _logged_reason(error: BaseException) -> Reason:
    """Logs the error's type, never its message."""
    if isinstance(error, Refused):
        return error.reason
    try:
        _log_type(error)
    except Exception as failure:  # memory is still short, or the host's log handler is broken
        if not _is_ours(failure):
            raise
    if isinstance(error, MemoryError):
        return "too_large"
    return "too_deep" if isinstance(error, RecursionError) else "error"


def _log_type(error: BaseException) -> None:
    """A log handler that fails prints the error being handled, with its message. So an empty one takes its place."""
    try:
        raise Refused("error") from None
    except Refused:
        _log.debug("contained %s", type(error).__name__)


def _raised_by_signal_handler(error: Exception) -> bool:
    """An alarm raises in whatever code is running, so its traceback goes from our frames into the handler's."""
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    handlers = _installed_handlers()
    return any(called.f_code in handlers or _called_as_handler(called, caller) for caller, called in pairwise(frames))


def _installed_handlers() -> set[object]:
    """The code objects of the handlers, be they functions, partials or objects with `__call__`."""
    codes = set[object]()
    for number in signal.valid_signals():
        handler = signal.getsignal(number)
        if callable(handler):
            function = getattr(handler, "func", handler)
            codes.add(getattr(function, "__code__", None))
            codes.add(getattr(type(function).__call__, "__code__", None))
    return codes


def _called_as_handler(called: FrameType, caller: FrameType) -> bool:
    """Knows a handler that has uninstalled itself by its arguments: a number, and the frame that it interrupted."""
    names, star, _, values = getargvalues(called)
    if len(names) >= 2 and names[-2] not in values and names[-1] not in values:
        return True  # it began with `del signum, frame`
    arguments = [values.get(name) for name in names]
    if star and type(values.get(star)) is tuple:
        arguments += values[star]
    return any(issubclass(type(first), int) and second is caller for first, second in pairwise(arguments))
