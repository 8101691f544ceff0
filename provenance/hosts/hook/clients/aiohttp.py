"""aiohttp, which Google's async client prefers when it is installed."""

from __future__ import annotations

from ..sent import Sent, among, may_be_for_model, whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable
    from typing import Any

    from ..exchange import Exchange
    from ..sent import Body


def describe(session: Any, method: str, str_or_url: object, **options: Any) -> Sent | None:
    method = method.upper()
    url = session._build_url(str_or_url)
    if not may_be_for_model(method, url.path):
        return None
    port = None if url.is_default_port() else url.port
    headers = [*_pairs(options.get("headers")), *session.headers.items()]
    return Sent(method, url.host or "", port, url.path, lambda name: among(headers, name), _body(options))


def follow(response: Any, exchange: Exchange) -> None:
    if response._body is not None:  # a middleware has read it
        exchange.take_whole(response.status, response._body)
    elif exchange.answered(response.status):  # aiohttp has decompressed what its reader gives
        response.content = _Reader(response.content, exchange)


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


def _reading(name: str) -> Callable[..., Awaitable[Any]]:
    async def read(self: _Reader, *arguments: Any, **options: Any) -> Any:
        try:
            result = await getattr(self._reader, name)(*arguments, **options)
        except Exception:
            if self._reader.exception():
                self._exchange.end(complete=False)
            raise
        self._passed_on(result[0] if name == "readchunk" else result)
        return result

    return read


def _iterating(name: str) -> Callable[..., Any]:
    """aiohttp's own iterator, made to read through us."""
    return lambda self, *arguments, **options: getattr(self.__class__, name)(self, *arguments, **options)


class _Reader:
    """Stands for a response's `StreamReader`, whose slots leave no room for a hook."""

    _reader: Any = None
    _exchange: Exchange

    def __init__(self, reader: Any, exchange: Exchange) -> None:
        vars(self).update(_reader=reader, _exchange=exchange)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._reader.__class__  # type: ignore[no-any-return]  # a proxy server hands it to `isinstance`

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._reader, name, value)  # programs raise `_high_water`, to read a very long line

    def __repr__(self) -> str:
        return repr(self._reader)

    read, readany, readchunk = _reading("read"), _reading("readany"), _reading("readchunk")
    readline, readuntil, readexactly = _reading("readline"), _reading("readuntil"), _reading("readexactly")
    iter_any, iter_chunks, iter_chunked = _iterating("iter_any"), _iterating("iter_chunks"), _iterating("iter_chunked")
    __aiter__ = _iterating("__aiter__")

    def read_nowait(self, n: int = -1) -> Any:
        chunk = self._reader.read_nowait(n)
        self._passed_on(chunk)
        return chunk

    def set_exception(self, *arguments: Any) -> None:
        """This is how a response that is closed or released tells its reader."""
        self._exchange.end(complete=False)
        self._reader.set_exception(*arguments)

    def _passed_on(self, chunk: bytes) -> None:
        self._exchange.write(chunk)
        if self._reader.at_eof():
            self._exchange.end(complete=True)
