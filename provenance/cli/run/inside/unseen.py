"""Notices a model's request that goes past the hooks: from `http.client`, bare urllib3, a WebSocket or a raw socket.

Whatever library made it, its first line is written to a socket. Only that line's method and path are passed on.
"""

from __future__ import annotations

from ....hosts.hook.exchange import being_sent
from ....hosts.hook.guard import contained
from ....hosts.hook.imports import ImportWatcher
from ....hosts.hook.patches import named_like
from ....hosts.hook.sent import may_be_for_model, split_url

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Tell = Callable[[str, str], object]

_WRITERS = {
    "socket": (("socket", "send"), ("socket", "sendall")),
    "ssl": (("SSLSocket", "send"), ("SSLObject", "write")),
}
_OPENINGS = (b"POST ", b"GET /")
_HEAD = 4_096  # bytes that are looked at


def watch_sockets(tell: Tell) -> None:
    def on_import(name: str, module: object) -> None:
        with contained():
            for class_name, method in _WRITERS[name]:
                owner = getattr(module, class_name)
                setattr(owner, method, _watched(getattr(owner, method), tell))

    ImportWatcher(_WRITERS, on_import).start()


def _watched(write: Any, tell: Tell) -> Any:
    def watched(self: object, data: Any, *arguments: Any, **options: Any) -> Any:
        if _is_plain(data) and data[:5] in _OPENINGS and not being_sent():
            with contained():
                _look_at(bytes(data[:_HEAD]).decode("latin-1"), tell)
        return write(self, data, *arguments, **options)

    return named_like(write, watched)


def _is_plain(data: object) -> bool:
    return type(data) in (bytes, bytearray) or (type(data) is memoryview and data.ndim == 1)


def _look_at(head: str, tell: Tell) -> None:
    method, target, *version = head.partition("\r\n")[0].split(" ")
    if version not in (["HTTP/1.1"], ["HTTP/1.0"]):  # a line on its way to a log
        return
    path = split_url("//" + target if target.startswith("/") else target)[2]  # a proxy is given the whole URL
    if may_be_for_model(method, path) and (method == "POST" or "upgrade: websocket" in head.lower()):
        tell(method, path)
