"""Keeps one process's summary up to date in its file, so that it is there however the process ends.

The file is written as soon as the observer learns anything, while that takes little of the process's time. In a busy
server it is marked as behind instead, and written by a timer, at exit, or before `os._exit`.
"""

import atexit
import json
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import wraps
from typing import NoReturn

from ...hosts.http.exchange import Wire
from ...observer import Observer
from ...safety.guard import contained
from ..page.recorder import Recorder
from .folder import BEHIND, SUMMARY_SUFFIX, UP_TO_DATE

_SHARE_OF_TIME = 0.02  # what writing may take in the long run
_SAVED_UP = 1.0  # seconds that it may take in a burst
_SHORTEST_DELAY = 0.05  # seconds


def published_wire(folder: str, names: bool, for_page: bool, on_failure: Callable[[], object]) -> Wire:
    recorder = Recorder() if for_page else None
    observer = Observer(names=names, on_request=recorder)
    publisher = Publisher(folder, observer, recorder, on_failure)
    wire = Wire(observer, publisher.changed)
    publisher.line()  # whatever this imports is imported now, with the program's namesakes set aside
    publisher.watch_exits()
    return wire


class Publisher:
    def __init__(
        self, folder: str, observer: Observer, recorder: Recorder | None, on_failure: Callable[[], object]
    ) -> None:
        self._folder, self._observer, self._recorder = folder, observer, recorder
        self._on_failure = on_failure
        self._file: _File | None = None
        self._start_afresh()

    def watch_exits(self) -> None:
        """multiprocessing's children end with `os._exit`, which skips `atexit`."""
        exit_now = os._exit

        @wraps(exit_now)
        def _exit(status: int) -> NoReturn:
            try:
                self._finish()
            finally:
                exit_now(status)

        os._exit = _exit
        atexit.register(self._finish)
        os.register_at_fork(after_in_child=self._start_afresh)

    def changed(self) -> None:
        """Never waits: a finaliser may call it while this thread holds the observer's lock."""
        self._stale = True
        with contained():
            while self._stale and self._has_time():
                if not self._write(wait=0):
                    break
            if self._stale:
                self._put_off()

    def _start_afresh(self) -> None:
        if self._file:
            self._file.close()
        self._file = None
        self._lock = threading.Lock()
        self._stale = self._timer_runs = self._has_complained = False
        self._credit, self._credit_at, self._cost = _SAVED_UP, time.monotonic(), 0.0

    def _has_time(self) -> bool:
        now = time.monotonic()
        if self._credit < _SAVED_UP:
            self._credit = min(_SAVED_UP, self._credit + _SHARE_OF_TIME * max(0, now - self._credit_at))
        self._credit_at = now
        return self._credit > 0

    def _put_off(self) -> None:
        if self._file:
            self._file.write(BEHIND)
        if not self._timer_runs:
            timer = threading.Timer(max(_SHORTEST_DELAY, self._cost / _SHARE_OF_TIME), self._catch_up)
            timer.daemon = self._timer_runs = True
            timer.start()

    def _catch_up(self) -> None:
        self._timer_runs = False
        with contained():
            self._write(wait=1)
            if self._stale:
                self._put_off()

    def _finish(self) -> None:
        self._credit = math.inf  # requests from other exit handlers are written at once
        with contained():
            self._write(wait=1)

    def _write(self, wait: float) -> bool:
        """False if another thread is writing."""
        if not self._lock.acquire(timeout=wait):
            return False
        try:
            if self._stale:
                self._stale = False
                began = time.thread_time()
                with contained() as guard:
                    self._store(self.line())
                if guard.reason:
                    self._on_failure()
                self._cost = time.thread_time() - began
                self._credit -= self._cost
        except (KeyboardInterrupt, SystemExit):
            self._stale = True
            raise
        finally:
            self._lock.release()
        return True

    def line(self) -> bytes:
        summary = self._observer.summary().model_dump_json()
        page = json.dumps(self._recorder.dump() if self._recorder else None)
        priced = json.dumps(self._observer.price is not None)
        return f'{{"summary": {summary}, "page": {page}, "priced": {priced}}}\n'.encode()

    def _store(self, line: bytes) -> None:
        try:
            self._file = self._file or _File(self._folder)
            self._file.write(UP_TO_DATE + line)
        except FileNotFoundError:
            pass  # the command has ended
        except OSError as error:
            if not self._has_complained:
                self._has_complained = True
                print(f"provenance: the summary will lack process {os.getpid()}: {error.strerror}", file=sys.stderr)


class _File:
    """Stays open, so that nothing is opened for later requests."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, f"{time.time_ns()}-{os.getpid()}{SUMMARY_SUFFIX}")
        self._open(os.O_CREAT | os.O_EXCL)

    def write(self, content: bytes) -> None:
        if not self._is_ours():
            self._open(0)
        os.pwrite(self._descriptor, content, 0)

    def close(self) -> None:
        if self._is_ours():
            os.close(self._descriptor)

    def _open(self, flags: int) -> None:
        self._descriptor = os.open(self._path, os.O_WRONLY | flags, 0o600)
        self._identity = os.fstat(self._descriptor)

    def _is_ours(self) -> bool:
        """A daemon closes every descriptor, and the number then goes to a file of its own."""
        try:
            return os.path.samestat(os.fstat(self._descriptor), self._identity)
        except OSError:
            return False
