"""One process's connection to the command. It never holds the program up for long, and never writes anywhere else."""

from __future__ import annotations

import _socket
import os
import time
from _thread import RLock
from os import fstat, stat
from time import clock_gettime_ns  # not `monotonic`, nor looked up later: a test may have mocked it

from .protocol import END, PATIENCE, SOCKET_BUFFER, identity, opening

_NO_SIGPIPE = getattr(_socket, "MSG_NOSIGNAL", 0)  # a program may have chosen to die of that signal
_STEADY = time.CLOCK_MONOTONIC


class _Socket(_socket.socket):
    """Beneath `socket.socket`, which gevent and test tools replace."""

    inode = 0

    def is_ours(self) -> bool:
        """A daemon closes every file, and the next one that it opens takes our number."""
        try:
            return fstat(self.fileno()).st_ino == self.inode
        except OSError as error:
            _pass_on_if_the_programs(error)
            return False

    def let_go(self) -> None:
        if self.is_ours():
            self.close()
        else:
            self.detach()

    __del__ = let_go


class Link:
    """On a new `connection`, the command knows nothing of what was said on the last."""

    connection: _Socket | None
    _untold: int  # messages that were dropped, and that the command has not been told of

    def __init__(self, address: str) -> None:
        self._identity, _, path = address.partition(" ")
        self._paths = [path]
        self.is_gone = False
        self.connection = None
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)
        if os.geteuid() == 0 and hasattr(os, "O_PATH"):
            self._keep_within_reach()

    def open(self) -> bool:
        """Connects, unless that has been done. False if the command cannot be reached."""
        with self._lock:
            if not (self.connection and self.connection.is_ours()):
                self.connection = self._connect()
            return self.connection is not None

    def send(self, kind: str, *fields: object, payload: bytes = b"") -> bool:
        """False if the message was dropped. The command then gets to know that, unless it has gone."""
        with self._lock:
            parts = [opening((kind, clock_gettime_ns(_STEADY), *fields), len(payload)), payload, END]
            size = sum(map(len, parts))
            written = self._write(self.connection, parts) if self.open() and self.connection else 0
            self._is_stalled = written < size
            self._untold += not written  # the command itself counts a message that breaks off
            if self._untold and not self.is_gone:
                self._tell_of_drops()
            return written == size

    def _start_afresh(self) -> None:
        self._lock = RLock()  # a signal handler, or the garbage collector, may send in the middle of a message
        if self.connection:  # the parent's, which would seem to the command to outlive it
            self.connection.let_go()
        self.connection = None
        self._is_stalled = False
        self._untold = 0

    def _keep_within_reach(self) -> None:
        """A server that root starts may change to a user who cannot enter the socket's folder."""
        try:
            self._paths.append(f"/proc/self/fd/{os.open(self._paths[0], os.O_PATH)}")
        except OSError:
            self.is_gone = True

    def _connect(self) -> _Socket | None:
        """Stops for good once the socket is not the command's, or has no listener."""
        for path in () if self.is_gone else self._paths:
            try:
                if identity(stat(path)) != self._identity:
                    continue
                connection = _connected(path)
                if identity(stat(path)) == self._identity:  # so it was when we connected
                    return connection
            except OSError as error:
                _pass_on_if_the_programs(error)
                if not isinstance(error, FileNotFoundError | PermissionError | ConnectionRefusedError):
                    return None  # the command is busy, or this process has too many files open
        self.is_gone = True
        return None

    def _write(self, connection: _Socket, parts: list[bytes]) -> int:
        """How many bytes were taken. After one wait in vain, there is no other until a message has got through."""
        written, views = 0, [memoryview(part) for part in parts]
        try:
            patience = 0 if self._is_stalled else PATIENCE
            if connection.gettimeout() != patience:
                connection.settimeout(patience)
            while views:
                taken = connection.sendmsg(views, (), _NO_SIGPIPE)
                written += taken
                while views and taken >= len(views[0]):
                    taken -= len(views.pop(0))
                if views:
                    views[0] = views[0][taken:]
        except OSError as error:
            _pass_on_if_the_programs(error)
            if isinstance(error, ConnectionError):
                self.is_gone, self.connection = True, None
        return written

    def _tell_of_drops(self) -> None:
        """On a connection of its own, which has room even while the command is stopped."""
        aside = self._connect()
        message = opening(("dropped", clock_gettime_ns(_STEADY), self._untold), 0) + END
        if aside and self._write(aside, [message]) == len(message):
            self._untold = 0


def _connected(path: str) -> _Socket:
    connection = _Socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    connection.inode = fstat(connection.fileno()).st_ino
    connection.setsockopt(_socket.SOL_SOCKET, _socket.SO_SNDBUF, SOCKET_BUFFER)
    connection.setblocking(False)
    connection.connect(path)
    return connection


def _pass_on_if_the_programs(error: OSError) -> None:
    """A signal handler may raise one too, such as an alarm's `TimeoutError`. That ends in a frame of its own."""
    traceback = error.__traceback__
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    if traceback and traceback.tb_frame.f_globals is not globals():
        raise error
