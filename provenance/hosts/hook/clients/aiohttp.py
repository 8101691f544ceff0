"""aiohttp, which Google's async client prefers when it is installed."""

from __future__ import annotations

from ..sent import Sent, among, may_be_for_model, whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..exchange import HttpExchange
    from ..sent import Body


def describe(session: Any, method: str, str_or_url: object, **options: Any) -> Sent | None:
    method = method.upper()
    url = session._build_url(str_or_url)
    if not may_be_for_model(method, url.path):
        return None
    port = None if url.is_default_port() else url.port
    headers = [*_pairs(options.get("headers")), *session.headers.items()]
    return Sent(method, url.host or "", port, url.path, lambda name: among(headers, name), _body(options))


def follow(response: Any, exchange: HttpExchange) -> None:
    """A reader can be read in a dozen ways, but is fed in one. So the bytes are taken as they arrive, decompressed."""
    reader = response.content
    if response._body is not None:  # a middleware has read it
        exchange.take_whole(response.status, response._body)
    elif reader.is_eof():
        exchange.take_whole(response.status, b"".join(reader._buffer))
    elif exchange.answered(response.status):
        exchange.write(b"".join(reader._buffer))
        reader.__class__ = _teed(type(reader), exchange)


def _pairs(headers: Any) -> Any:
    """Nothing of an iterator, which reading would use up."""
    if isinstance(headers, list | tuple):
        return headers
    return headers.items() if hasattr(headers, "items") else ()


def _body(options: dict[str, Any]) -> Body:
    if isinstance(options.get("json"), dict):
        return options["json"]  # type: ignore[no-any-return]
    data = options.get("data")
    return whole(getattr(data, "_value", data))  # a payload holds its bytes there


def _teed(base: Any, exchange: HttpExchange) -> type:
    """A class for one response's `StreamReader`, whose slots leave no room for the exchange."""

    class StreamReader(base):  # type: ignore[misc]
        __slots__ = ()

        def feed_data(self, data: bytes, *arguments: Any, **options: Any) -> Any:
            exchange.write(bytes(data))
            return super().feed_data(data, *arguments, **options)

        def feed_eof(self) -> None:
            exchange.end(complete=True)
            super().feed_eof()

        def set_exception(self, *arguments: Any, **options: Any) -> None:
            """This is also how a response that is closed or released tells its reader."""
            exchange.end(complete=False)
            super().set_exception(*arguments, **options)

    return StreamReader
