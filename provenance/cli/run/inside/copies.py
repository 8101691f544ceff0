"""Copies each request that may be a model's to the command, with its response and where it was sent from."""

from __future__ import annotations

import sys
from itertools import count
from os import fsencode, getcwd, getpid  # taken now, as a test may mock them

from ....hosts.hook.exchange import HttpExchange, is_on_its_way
from ....hosts.hook.guard import contained
from ....hosts.hook.sent import HEADERS
from . import caller
from .protocol import MAX_PAYLOAD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ....hosts.hook.sent import Body, Sent
    from .link import Link

_ALWAYS_DECODABLE = ("", "identity", "gzip", "deflate")  # the command may lack the library for any other


class Copier:
    def __init__(self, link: Link) -> None:
        self._link, self._numbers = link, count(1)
        self._introduced_on: object = None
        self._folder, self._module_count = "", 0
        self._files: set[str] = set()

    def begin(self, sent: Sent) -> HttpExchange | None:
        if self._link.is_gone or is_on_its_way(self, sent):
            return None
        number, is_copied = next(self._numbers), False
        with contained() as guard:
            self._introduce()
            body, refusal = _as_bytes(sent.body)
            address = sent.method, sent.hostname, sent.port or "", sent.path
            origin = caller.conversation(), caller.stack()
            headers = map(sent.header, HEADERS)
            is_copied = self._link.send("request", number, *address, *origin, refusal, *headers, payload=body)
        if guard.failed:
            self._link.send("dropped", 1)
        return _Copied(self, sent, self._link, number) if is_copied else HttpExchange(self, sent)

    def _introduce(self) -> None:
        """Says what is new about this process."""
        link, folder = self._link, _working_folder()
        if not link.open():
            return
        if self._introduced_on is not link.connection:
            self._files = set()
        elif (folder, len(sys.modules)) == (self._folder, self._module_count):
            return
        self._introduced_on, self._folder, self._module_count = link.connection, folder, len(sys.modules)
        new = [file for file in caller.loaded_files() if file not in self._files]
        self._files.update(new)
        link.send("process", "python", getpid(), folder, payload=fsencode("\0".join(new)))


class _Copied(HttpExchange):
    def __init__(self, listener: object, sent: Sent, link: Link, number: int) -> None:
        super().__init__(listener, sent)
        self._link, self._number, self._is_open = link, number, True
        self._decode: Callable[[bytes], object] | None = None

    def answered(self, status: int, encoding: str = "") -> bool:
        with contained():
            if encoding.lower() not in _ALWAYS_DECODABLE:
                from ....hosts.http.decompress import decompressing

                link, number = self._link, self._number
                self._decode = decompressing(encoding, lambda chunk: link.send("chunk", number, payload=chunk))
                encoding = ""
        self._send("answered", status, encoding)
        return self._is_open

    def write(self, chunk: bytes) -> None:
        if self._decode is None:
            if chunk:
                self._send("chunk", payload=chunk)
            return
        with contained() as guard:
            self._decode(chunk)
        if guard.failed:
            self.give_up()

    def take_whole(self, status: int, content: bytes) -> None:
        """One message in place of three, since each wakes the command."""
        self._send("whole", status, payload=content)
        self._is_open = False

    def end(self, complete: bool) -> None:
        self._close("complete" if complete else "left")

    def give_up(self) -> None:
        self._close("lost")

    def _close(self, how: str) -> None:
        self._send("end", how)
        self._is_open, self._decode = False, None

    def _send(self, kind: str, *fields: object, payload: bytes = b"") -> None:
        """Nothing follows a message that was dropped."""
        if self._is_open:
            self._is_open = False
            with contained():
                self._is_open = self._link.send(kind, self._number, *fields, payload=payload)


def _as_bytes(body: Body) -> tuple[bytes, str]:
    """The body, or else the reason why it cannot be observed."""
    if isinstance(body, dict):  # only from aiohttp, which has imported `json`, and will do the same with it
        with contained():
            body = sys.modules["json"].dumps(body).encode()
    if not isinstance(body, bytes):
        return b"", "unsupported_value"
    return (body, "") if len(body) <= MAX_PAYLOAD else (b"", "too_large")


def _working_folder() -> str:
    with contained():
        return getcwd()
    return ""  # it has been removed
