"""SEES TEXT, and keeps none. Does with the hooks' messages what `init()` does in place, for the one observer.

`inside/protocol.py` lists the messages. One that makes no sense is counted as garbled, and costs only itself.
"""

import os
import time
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ...formats import route, unread_api
from ...hosts.hook.sent import HEADERS, Sent
from ...hosts.http.exchange import Scanned, Wire
from ...hosts.latest import Latest
from ...observer import Call, Observer
from ...safety.fingerprint import digest
from ...safety.guard import contained
from ...safety.limits import Reason
from ..source.files import Program
from .listener import HookMessage, steady_time
from .missed import Missed

MAX_OPEN = 4_096  # responses that one process may be reading at once; the oldest is then given up
_MAX_DROPPED = 10**6  # in one message. The observer would refuse a wild count, and then nothing would be missing
_REFUSALS: dict[str, Reason] = {"too_large": "too_large", "unsupported_value": "unsupported_value"}
_OURS = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))) + os.sep

OnRequest = Callable[[Call, dict[str, Any], str, Program], object]


class _Peer:
    """What one connection has said. Paths are for the user's own screen, and never reach a report."""

    def __init__(self) -> None:
        self.runtime, self.pid, self.folder = "", 0, ""
        self.files: list[str] = []  # of the modules that the process has loaded
        self.open = Latest[str, Scanned](MAX_OPEN)  # by the hook's number
        self.redirected = deque[tuple[bytes, Scanned]](maxlen=MAX_OPEN)  # each with its body's fingerprint

    def take_redirected(self, fingerprint: bytes) -> Scanned | None:
        """Node sends a redirected request anew. One that does not come again stays unanswered."""
        for body, exchange in self.redirected:
            if body == fingerprint:
                self.redirected.remove((body, exchange))
                return exchange
        return None


class Receiver(Wire):
    def __init__(self, observer: Observer, missed: Missed, on_request: OnRequest = lambda *_: None) -> None:
        super().__init__(observer)
        self._missed, self._on_request = missed, on_request
        self._peers: dict[int, _Peer] = {}  # by connection
        self._sender = Program([])  # of the request that is being observed

    def take(self, message: HookMessage) -> None:
        peer = self._peers.get(message.connection) or self._peers.setdefault(message.connection, _Peer())
        with contained() as guard:
            if message.kind == "request":
                self._take_request(peer, message)
            elif message.kind in ("answered", "chunk", "end", "whole", "redirected"):
                self._take_response(peer, message)
            else:
                self._take_news(peer, message)
        if guard.reason:
            self._note_loss("garbled")

    def on_observed(self, call: Call, body: dict[str, Any], format: str) -> None:
        with contained():
            self._on_request(call, body, format, self._sender)

    def on_unread(self, api: str) -> None:
        self._missed.note("unread", api)

    def _take_request(self, peer: _Peer, message: HookMessage) -> None:
        number, method, hostname, port, path, conversation, frames, refusal, *values = message.fields
        headers = dict(zip(HEADERS, values, strict=True))
        sent = Sent(method, hostname, int(port) if port else None, path, headers.get, message.payload)
        if refusal:  # the hook could not copy the body
            if _sure_format(method, path):
                self.observer.not_observed(conversation or None, _REFUSALS[refusal])
            return
        if peer.redirected and (redirected := peer.take_redirected(digest(message.payload))):
            peer.open.add(number, redirected)
            return

        self._sender = Program([peer.folder], peer.files, _stack(frames, peer.folder), peer.runtime)
        exchange = self.begin(sent, conversation or None, _wall_time(message))
        if isinstance(exchange, Scanned):
            self._missed.note_caller(message.connection, peer.pid, hostname, sent.port)
            if oldest := peer.open.add(number, exchange):
                oldest.give_up()

    def _take_response(self, peer: _Peer, message: HookMessage) -> None:
        number, *fields = message.fields
        if number not in peer.open:  # it was no model's request
            return
        exchange = peer.open[number]
        match message.kind, *fields:
            case "answered", status, encoding:
                exchange.answered_at = _wall_time(message)
                exchange.answered(int(status), encoding)
            case ["chunk"]:
                exchange.write(message.payload)
            case "end", "lost":
                peer.open.pop(number).give_up()
            case "end", how:
                peer.open.pop(number).end(complete=how == "complete")
            case "whole", status:
                exchange.answered_at = _wall_time(message)
                exchange.take_whole(int(status), message.payload)
                del peer.open[number]
            case ["redirected"]:
                peer.redirected.append((digest(message.payload), peer.open.pop(number)))
            case _:
                self._note_loss("garbled")

    def _take_news(self, peer: _Peer, message: HookMessage) -> None:
        match message.kind, *message.fields:
            case "process", runtime, pid, folder:
                peer.runtime, peer.pid, peer.folder = runtime, int(pid), folder
                peer.files += map(os.path.normpath, os.fsdecode(message.payload).split("\0"))
            case ["closed"]:
                self._missed.callers.pop(message.connection, None)
                for each in self._peers.pop(message.connection).open.values():
                    each.end(complete=False)
            case "unseen", method, path:
                if format := _sure_format(method, path):
                    self._missed.note("client", format)
                elif api := unread_api(method, path, ()):
                    self.on_unread(api)
            case "missed", reason, subject:
                self._missed.note(reason, subject)
            case "dropped", count:
                self._note_loss("dropped", min(max(1, int(count)), _MAX_DROPPED))
            case _:
                self._note_loss("garbled")

    def _note_loss(self, reason: str, count: int = 1) -> None:
        self._missed.note(reason, count=count)
        self.observer.note_gap()


def _sure_format(method: str, path: str) -> str | None:
    """For a request whose body we lack. None where only the body could show that it is a model's."""
    found = route(path) if method == "POST" else None
    return found.format if found and not found.required_keys else None


@lru_cache(maxsize=256)  # a program sends from few places
def _stack(frames: str, folder: str) -> list[tuple[str, int]]:
    """Files and lines, innermost first. A frame such as `<string>` has no file."""
    found = []
    for frame in frames.split("\n"):
        line, _, file = frame.partition(":")
        if line.isdecimal() and not file.startswith(_OURS):
            found.append((file if file.startswith("<") else os.path.normpath(os.path.join(folder, file)), int(line)))
    return found


def _wall_time(message: HookMessage) -> float:
    """When it was sent, however long it has waited. A program's own idea of the time may be a test's."""
    return time.time() - (steady_time() - message.time) / 1e9
