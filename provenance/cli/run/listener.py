"""SEES TEXT, and keeps it only while it waits its turn. The command's end of the socket.

One thread only reads, so that no hook waits while the other observes. Between them is a queue of bounded size. When
that is full the reading stops, and the hooks wait for a moment and then drop their copies.
"""

import os
import select
import selectors
import socket
import tempfile
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from operator import attrgetter
from queue import SimpleQueue
from typing import cast

from .inside.protocol import END, MAX_PAYLOAD, SOCKET_BUFFER, START, identity

MAX_WAITING = 64 * 2**20  # bytes
_MAX_HEAD = 2**20
_OVERHEAD = 400  # bytes that a waiting message takes besides its own
_READ = 2 * SOCKET_BUFFER  # Linux lets a socket hold twice what was asked for
_REST = 0.002  # seconds between rounds while the observer is busy, since each round interrupts it
_LONGEST_FOLDER = 64  # bytes; a socket's whole path may have about 100
_SIZES = len(START) + 8


@dataclass(slots=True, repr=False)
class Message:
    """Besides the hooks' kinds there are "garbled", and "closed" for the end of a connection."""

    connection: int
    kind: str
    time: int  # on the steady clock
    fields: list[str]
    payload: bytes = b""
    size: int = _OVERHEAD


def steady_time() -> int:
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC)


def private_folder() -> "tempfile.TemporaryDirectory[str]":
    """Only its owner can enter it."""
    parent = os.path.realpath(tempfile.gettempdir())
    parent = parent if len(os.fsencode(parent)) <= _LONGEST_FOLDER else "/tmp"
    return tempfile.TemporaryDirectory(prefix="provenance-run-", dir=parent, ignore_cleanup_errors=True)


class Listener:
    """`address` is for the hooks. `messages()` gives what they send, in the order in which it happened."""

    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, "socket")
        self.server = socket.socket(socket.AF_UNIX)
        self.server.bind(self.path)
        os.chmod(self.path, 0o666)  # the folder keeps others out. This lets in a worker that changes its user
        self.server.listen(socket.SOMAXCONN)
        self.server.setblocking(False)
        self._identity = identity(os.stat(self.path))
        self.address = f"{self._identity} {self.path}"

        self._selector, self._numbers = selectors.DefaultSelector(), count(1)
        self._selector.register(self.server, selectors.EVENT_READ)
        self._woken, self._wake = socket.socketpair()
        self._selector.register(self._woken, selectors.EVENT_READ)
        self._scratch = memoryview(bytearray(_READ))
        self._asked = deque[Callable[[], object]]()
        self._queue = SimpleQueue[Message | Callable[[], object]]()
        self._put = self._taken = 0  # bytes; each is written by one thread only

    def close(self) -> None:
        """For a listener that is not being read."""
        for each in (self.server, self._woken, self._wake, self._selector):
            each.close()

    def is_in_place(self) -> bool:
        with suppress(OSError):
            return identity(os.stat(self.path)) == self._identity
        return False

    def is_far_behind(self) -> bool:
        return self._put - self._taken > MAX_WAITING // 2

    def after_all_so_far(self, action: Callable[[], object]) -> None:
        """`messages()` calls it once it has given all that was sent before now."""
        self._asked.append(action)
        self._wake.send(b".")

    def messages(self) -> Iterator[Message]:
        while True:
            item = self._queue.get()
            if isinstance(item, Message):
                self._taken += item.size
                yield item
            else:
                item()
            del item  # or the last request's text would stay until the next

    def read_forever(self) -> None:
        """One worker's answer can lead to another's request, and the two sockets may be read the other way round.

        So each round reads them all, and passes on in order what was sent before it began. The rest waits a round.
        """
        held: list[Message] = []
        while True:
            if not held:
                self._selector.select()
            is_busy = self._put > self._taken
            held = self._round(held)
            while is_busy or self._put - self._taken > MAX_WAITING:
                time.sleep(_REST)
                is_busy = False

    def _round(self, held: list[Message]) -> list[Message]:
        asked = [self._asked.popleft() for _ in range(len(self._asked))]
        began = steady_time()
        found = sorted([*held, *self._read_all()], key=attrgetter("time"))
        due = len(found) if asked else sum(message.time <= began for message in found)
        self._put += sum(message.size for message in found[:due])
        for message in found[:due]:
            self._queue.put(message)
        for action in asked:
            self._queue.put(action)
        if self._asked:
            self._wake.send(b".")  # this round may have taken its byte
        return found[due:]

    def _read_all(self) -> Iterator[Message]:
        for key, _ in self._selector.select(0):
            if key.fileobj is self.server:
                for accepted in self._accepted():
                    yield from self._read(accepted)
            elif key.fileobj is self._woken:
                self._woken.recv(select.PIPE_BUF)
            else:
                yield from self._read(key)

    def _accepted(self) -> Iterator[selectors.SelectorKey]:
        with suppress(OSError):  # no more are waiting, or no more files can be opened just now
            while True:
                connection = self.server.accept()[0]
                connection.setblocking(False)
                yield self._selector.register(connection, selectors.EVENT_READ, Cutter(next(self._numbers)))

    def _read(self, key: selectors.SelectorKey) -> Iterator[Message]:
        connection = cast(socket.socket, key.fileobj)
        try:
            size = connection.recv_into(self._scratch)
        except BlockingIOError:
            return
        except OSError:
            size = 0
        yield from key.data.take(self._scratch[:size])
        if not size:
            self._selector.unregister(connection)
            connection.close()


class Cutter:
    """Cuts one hook's bytes into messages."""

    def __init__(self, number: int) -> None:
        self._number = number
        self._buffer = bytearray()
        self._time = 0  # of the last message, so that none passes another of the same connection
        self._is_astray = False  # what is being passed over has been counted

    def take(self, data: memoryview) -> Iterator[Message]:
        """No data means that the connection has ended."""
        if not self._buffer and data:
            data = yield from self._take_whole(data)
            if not data:
                return
        buffer = self._buffer
        buffer += data
        while buffer:
            size = _size_of_first(buffer)
            if size is not None and size > len(buffer) and data:
                break
            message = self._message(buffer, size) if size and size <= len(buffer) else None
            if message:
                del buffer[:size]
                yield message
                continue
            if buffer.startswith(START) or not self._is_astray:
                yield Message(self._number, "garbled", self._time, [])
            self._is_astray = True
            start = buffer.find(START[:1], 1)
            del buffer[: start if start > 0 else len(buffer)]
        if not data:
            yield Message(self._number, "closed", self._time, [])

    def _take_whole(self, data: memoryview) -> Generator[Message, None, memoryview]:
        """Most messages arrive in one piece, and need no copy in the buffer. Returns what is left."""
        while (size := _size_of_first(bytes(data[:_SIZES]))) and size <= len(data):
            if not (message := self._message(data, size)):
                break
            yield message
            data = data[size:]
        return data

    def _message(self, data: bytearray | memoryview, size: int) -> Message | None:
        with memoryview(data) as view:
            head_end = _SIZES + int.from_bytes(view[len(START) : len(START) + 4])
            if view[size - len(END) : size] != END:
                return None
            try:
                kind, when, *fields = str(view[_SIZES:head_end], errors="replace").split("\0")
                self._time = max(self._time, min(int(when), steady_time()))
            except ValueError:
                return None
            payload = bytes(view[head_end : size - len(END)])
        self._is_astray = False
        return Message(self._number, kind, self._time, fields, payload, size + _OVERHEAD)


def _size_of_first(buffer: bytes | bytearray) -> int | None:
    """The least that the message at the start can take. None if there is none, or it is past the limits."""
    if not START.startswith(buffer[: len(START)]):
        return None
    if len(buffer) < _SIZES:
        return _SIZES
    head, payload = int.from_bytes(buffer[_SIZES - 8 : _SIZES - 4]), int.from_bytes(buffer[_SIZES - 4 : _SIZES])
    return _SIZES + head + payload + len(END) if head <= _MAX_HEAD and payload <= MAX_PAYLOAD else None
