"""SEES TEXT, and keeps it only while it waits its turn. The command's end of the socket.

One thread only reads, so that no hook waits while the other observes. Between them is a queue of bounded size. When
that is full the reading stops, and the hooks wait for a moment and then drop their copies.
"""

import os
import re
import selectors
import socket
import struct
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from operator import attrgetter
from queue import SimpleQueue
from typing import cast

from .inside.protocol import END, MAX_PAYLOAD, SOCKET_BUFFER, START, identity, opening

MAX_WAITING = 64 * 2**20  # bytes
_MAX_HEAD = 2**20
_OVERHEAD = 400  # bytes that a waiting message takes besides its own
_READ = 2 * SOCKET_BUFFER  # Linux lets a socket hold twice what was asked for
_REST = 0.002  # seconds between rounds while the observer is busy, since each round interrupts it
_LONGEST_FOLDER = 64  # bytes; a socket's whole path may have about 100
_OWN = 0  # the number of the connection on which the command writes to itself
_SIZES = struct.Struct(f">{len(START)}xII")  # after START, those of the head and of the payload
_UP_TO_NEXT_START = re.compile(b".[^%b]*" % START[:1], re.DOTALL)


@dataclass(slots=True, repr=False)
class HookMessage:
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
    """`address` is for the hooks. What they send is handed over in the order in which it happened."""

    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, "socket")
        self.server = socket.socket(socket.AF_UNIX)
        self.server.bind(self.path)
        os.chmod(self.path, 0o666)  # the folder keeps others out. This lets in a worker that changes its user
        self.server.listen(socket.SOMAXCONN)
        self.server.setblocking(False)
        self._identity = identity(os.stat(self.path))
        self.address = f"{self._identity} {self.path}"

        self._selector, self._numbers = selectors.DefaultSelector(), count(_OWN)
        self._selector.register(self.server, selectors.EVENT_READ)
        self._own_end, self._to_self = socket.socketpair()
        self._register(self._own_end)
        self._scratch = memoryview(bytearray(_READ))
        self._actions = deque[Callable[[], object]]()
        self._queue = SimpleQueue[HookMessage]()
        self._put = self._taken = 0  # bytes; each is written by one thread only

    def close(self) -> None:
        """For a listener that is not being read."""
        for each in (self.server, self._own_end, self._to_self, self._selector):
            each.close()

    def is_in_place(self) -> bool:
        with suppress(OSError):
            return identity(os.stat(self.path)) == self._identity
        return False

    def is_far_behind(self) -> bool:
        return self._put - self._taken > MAX_WAITING // 2

    def after_all_so_far(self, action: Callable[[], object]) -> None:
        """Has it called once all that was sent before now is handed over. A message of our own keeps its place."""
        self._actions.append(action)
        self._to_self.sendall(opening(("action", steady_time()), 0) + END)

    def hand_over_forever(self, take: Callable[[HookMessage], object]) -> None:
        while True:
            message = self._queue.get()
            self._taken += message.size
            if message.connection == _OWN:
                self._actions.popleft()()
            else:
                take(message)
            del message  # or the last request's text would stay until the next

    def read_forever(self) -> None:
        held: list[HookMessage] = []
        while True:
            if not held:
                self._selector.select()
            is_busy = self._put > self._taken
            held = self._round(held)
            while is_busy or self._put - self._taken > MAX_WAITING:
                time.sleep(_REST)
                is_busy = False

    def _round(self, held: list[HookMessage]) -> list[HookMessage]:
        """One worker's answer can lead to another's request, and the two sockets may be read the other way round.

        So a round reads them all, and passes on in order what was sent before it began. It returns the rest.
        """
        began = steady_time()
        found = sorted([*held, *self._read_all()], key=attrgetter("time"))
        for message in found:
            if message.time <= began:
                self._put += message.size
                self._queue.put(message)
        return [message for message in found if message.time > began]

    def _read_all(self) -> Iterator[HookMessage]:
        with suppress(OSError):  # no more are waiting, or no more files can be opened just now
            while True:
                self._register(self.server.accept()[0])
        for key, _ in self._selector.select(0):
            if key.fileobj is not self.server:
                yield from self._read(cast(socket.socket, key.fileobj), key.data)

    def _register(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._selector.register(connection, selectors.EVENT_READ, Cutter(next(self._numbers)))

    def _read(self, connection: socket.socket, cutter: "Cutter") -> Iterator[HookMessage]:
        try:
            size = connection.recv_into(self._scratch)
        except BlockingIOError:
            return
        except OSError:
            size = 0
        yield from cutter.take(self._scratch[:size])
        self._scratch[:size] = bytes(size)  # or the text would stay until it is written over
        if not size:
            self._selector.unregister(connection)
            connection.close()


class Cutter:
    """Cuts one hook's bytes into messages."""

    def __init__(self, number: int) -> None:
        self._number = number
        self._unfinished = bytearray()  # most messages arrive in one piece, and are not copied here
        self._time = 0  # of the last message, so that none passes another of the same connection
        self._is_astray = False  # what is being passed over has been counted

    def take(self, data: memoryview) -> Iterator[HookMessage]:
        """No data means that the connection has ended."""
        is_closed = not data
        if self._unfinished:
            self._unfinished += data
            data = memoryview(self._unfinished)
        while data:
            size = _size_of_first(data)
            if size > len(data) and not is_closed:
                break
            if message := self._message(data, size):
                yield message
            else:
                if data[: len(START)] == START or not self._is_astray:
                    yield HookMessage(self._number, "garbled", self._time, [])
                size = next(_UP_TO_NEXT_START.finditer(data)).end()
            self._is_astray, data = message is None, data[size:]
        if len(data) != len(self._unfinished):  # a long message is not copied anew with each piece
            self._unfinished = bytearray(data)
        if is_closed:
            yield HookMessage(self._number, "closed", self._time, [])

    def _message(self, data: memoryview, size: int) -> HookMessage | None:
        if not size or data[size - len(END) : size] != END:
            return None
        head_end = _SIZES.size + _SIZES.unpack_from(data)[0]
        try:
            kind, when, *fields = str(data[_SIZES.size : head_end], errors="replace").split("\0")
            self._time = max(self._time, min(int(when), steady_time()))
        except ValueError:
            return None
        payload = bytes(data[head_end : size - len(END)])
        return HookMessage(self._number, kind, self._time, fields, payload, size + _OVERHEAD)


def _size_of_first(data: memoryview) -> int:
    """The least that the message at the start can take. 0 if there is none, or it is past the limits."""
    if not START.startswith(data[: len(START)]):
        return 0
    head, payload = _SIZES.unpack_from(data) if len(data) >= _SIZES.size else (0, 0)
    return _SIZES.size + head + payload + len(END) if head <= _MAX_HEAD and payload <= MAX_PAYLOAD else 0
