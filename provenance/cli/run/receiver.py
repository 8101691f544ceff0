"""SEES TEXT, and keeps none. Does with the hooks' messages what `init()` does in place, for the one observer."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, get_args

from ...formats import route, unread_api
from ...hosts.hook.exchange import Exchange
from ...hosts.hook.sent import HEADERS, Sent
from ...hosts.http.exchange import Scanned, Wire
from ...observer import Call, Observer
from ...safety.guard import contained
from ...safety.limits import Reason
from .listener import Message, steady_time
from .missed import Missed
from .sender import Process, Sender

MAX_OPEN = 4_096  # responses that one process may be reading at once; the oldest is then given up

OnRequest = Callable[[Call, dict[str, Any], str, Sender], object]


@dataclass(slots=True)
class _Peer:
    process: Process = field(default_factory=Process)
    pid: int = 0
    has_called: bool = False
    exchanges: dict[str, Exchange] = field(default_factory=dict)


class Receiver(Wire):
    def __init__(self, observer: Observer, missed: Missed, on_request: OnRequest = lambda *_: None) -> None:
        super().__init__(observer)
        self._missed, self._on_request = missed, on_request
        self._peers: dict[int, _Peer] = {}  # by connection
        self._sender: Sender | None = None  # of the request that is being observed
        self.addresses: set[tuple[str, int]] = set()  # to which model requests went, if the port is an unusual one

    def take(self, message: Message) -> None:
        peer = self._peers.get(message.connection) or self._peers.setdefault(message.connection, _Peer())
        with contained() as guard:
            _HANDLERS[message.kind](self, peer, message)
        if guard.reason:
            self._missed.note("garbled")

    def callers(self) -> list[int]:
        """The ids of the processes that have called a model, and are still connected."""
        return [peer.pid for peer in list(self._peers.values()) if peer.has_called]

    def on_observed(self, call: Call, body: dict[str, Any], format: str) -> None:
        if self._sender:
            with contained():
                self._on_request(call, body, format, self._sender)

    def on_unread(self, api: str) -> None:
        self._missed.note("unread", api)

    def _process(self, peer: _Peer, message: Message) -> None:
        peer.process.runtime, pid, peer.process.folder = message.fields
        peer.pid = int(pid)
        peer.process.files += filter(None, os.fsdecode(message.payload).split("\0"))

    def _request(self, peer: _Peer, message: Message) -> None:
        number, method, hostname, port, path, conversation, frames, refusal, *values = message.fields
        headers = dict(zip(HEADERS, values, strict=True))
        sent = Sent(method, hostname, int(port) if port else None, path, headers.get, message.payload)
        if refusal:
            self._refused(path, conversation, refusal)
            return
        self._sender = Sender(peer.process, frames)
        exchange = self.begin(sent, conversation or None, _wall_time(message))
        if not isinstance(exchange, Scanned):
            return
        peer.exchanges[number], peer.has_called = exchange, True
        if sent.port and len(self.addresses) < MAX_OPEN:
            self.addresses.add((hostname, sent.port))
        if len(peer.exchanges) > MAX_OPEN:
            peer.exchanges.pop(next(iter(peer.exchanges))).give_up()

    def _refused(self, path: str, conversation: str, refusal: str) -> None:
        """The hook could not copy the body. Where only a body could show that it was a model's, it is passed over."""
        [reason] = [reason for reason in get_args(Reason) if reason == refusal]
        found = route(path)
        if found and not found.required_keys:
            self.observer.not_observed(conversation or None, reason)

    def _answered(self, peer: _Peer, message: Message) -> None:
        number, status, encoding = message.fields
        if isinstance(exchange := peer.exchanges.get(number), Scanned):
            exchange.answered_at = _wall_time(message)
            exchange.answered(int(status), encoding)

    def _chunk(self, peer: _Peer, message: Message) -> None:
        if exchange := peer.exchanges.get(message.fields[0]):
            exchange.write(message.payload)

    def _end(self, peer: _Peer, message: Message) -> None:
        number, how = message.fields
        exchange = peer.exchanges.pop(number, None)
        if exchange and how == "lost":
            exchange.give_up()
        elif exchange:
            exchange.end(complete=how == "complete")

    def _closed(self, peer: _Peer, message: Message) -> None:
        del self._peers[message.connection]
        for exchange in peer.exchanges.values():
            exchange.end(complete=False)

    def _unseen(self, peer: _Peer, message: Message) -> None:
        method, path = message.fields
        found = route(path) if method == "POST" else None
        if found and not found.required_keys:
            self._missed.note("client", found.format)
        elif api := unread_api(method, path, ()):
            self.on_unread(api)

    def _missed_child(self, peer: _Peer, message: Message) -> None:
        reason, subject = message.fields
        self._missed.note(reason, subject)

    def _dropped(self, peer: _Peer, message: Message) -> None:
        self._missed.note("dropped", count=max(1, int(message.fields[0])))
        self.observer.note_gap()

    def _garbled(self, peer: _Peer, message: Message) -> None:
        self._missed.note("garbled")
        self.observer.note_gap()


_HANDLERS = {
    "process": Receiver._process,
    "request": Receiver._request,
    "answered": Receiver._answered,
    "chunk": Receiver._chunk,
    "end": Receiver._end,
    "closed": Receiver._closed,
    "unseen": Receiver._unseen,
    "missed": Receiver._missed_child,
    "dropped": Receiver._dropped,
    "garbled": Receiver._garbled,
}


def _wall_time(message: Message) -> float:
    """When it was sent, however long it has waited. A program's own idea of the time may be a test's."""
    return time.time() - (steady_time() - message.time) / 1e9
