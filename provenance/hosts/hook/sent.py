"""A request as any client describes it, and the quick test that keeps all other traffic from being looked at."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, TypeAlias

    Body: TypeAlias = bytes | dict[str, Any] | None  # None for a generator or a file: reading it would use it up

# All that is read of a request's headers.
HEADERS = ("anthropic-beta", "x-stainless-retry-count", "amz-sdk-request", "upgrade")

# A path may be a model's if it has one of these endings, or one of these parts. `formats` decides whether it is.
ENDINGS = {
    "POST": (
        *("/completions", "/messages", "/responses", "/interactions", "enerateContent", "awPredict"),
        *("/converse", "/converse-stream", "/invoke", "-response-stream"),
        # Formats that are not read, whose requests are only counted.
        *("/responses/compact", "/completion", "/v1/complete", "/batches", "/invocations"),
        *("/api/chat", "/api/generate", "/v1/chat", "/v2/chat", "-generation/generation"),
    ),
    "GET": ("/responses", "/realtime"),  # WebSockets
}
PARTS = {
    "POST": ("/threads/", "/ml/v1/text/", "/v1/conversations"),
    "GET": ("/responses/", "/interactions/", "BidiGenerateContent"),  # a response made in the background is fetched
}


class Sent:
    """Points into the client's own request, and lives only while that is handed over."""

    __slots__ = ("_header", "body", "hostname", "method", "path", "port")

    def __init__(
        self,
        method: str,
        hostname: str,
        port: int | None,  # None for the scheme's usual one
        path: str,
        header: Callable[[str], str | bytes | None],
        body: Body,
    ) -> None:
        self.method, self.hostname, self.port, self.path = method, hostname, port, path
        self._header, self.body = header, body

    def header(self, name: str) -> str:
        """`name` is one of `HEADERS`."""
        value = self._header(name) or ""
        return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def may_be_for_model(method: str, path: str) -> bool:
    """Also takes a whole URL without its query."""
    if method not in ENDINGS:
        return False
    return path.rstrip("/").endswith(ENDINGS[method]) or any(map(path.__contains__, PARTS[method]))


def sent_to(method: str, url: str, header: Callable[[str], Any], body: object) -> Sent | None:
    """For clients whose URL is a string."""
    hostname, port, path = split_url(url)
    if not may_be_for_model(method, path):
        return None
    return Sent(method, hostname, port, path, header, whole(body))


def split_url(url: str) -> tuple[str, int | None, str]:
    """The host, an unusual port, and the path. `urlsplit` would keep the URL in a cache, with any key that it holds."""
    address, slash, path = url.partition("?")[0].partition("#")[0].partition("//")[2].partition("/")
    host = address.rpartition("@")[2]
    name, colon, port = host.rpartition(":")
    if not colon or "]" in port:
        name, port = host, ""
    is_unusual = port.isdecimal() and port not in ("80", "443")
    return name.strip("[]").lower(), int(port) if is_unusual else None, slash + path


def among(headers: Iterable[tuple[str, str]], name: str) -> str | None:
    return next((value for key, value in headers if key.lower() == name), None)


def whole(body: object) -> bytes | None:
    """A body that is in memory."""
    if isinstance(body, str):
        return body.encode(errors="replace")
    if isinstance(body, bytes | bytearray | memoryview):
        return bytes(body)
    return None
