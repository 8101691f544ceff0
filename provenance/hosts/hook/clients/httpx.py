"""httpx2 and httpx, which the OpenAI, Anthropic and Google clients and most frameworks send through."""

from __future__ import annotations

import sys

from ..sent import Sent, may_be_for_model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Iterator
    from typing import Any

    from ..exchange import HttpExchange

_tees: dict[type, type] = {}  # each library accepts only streams of its own base class


def libraries() -> list[Any]:
    """Those that the program has imported."""
    return [library for library in map(sys.modules.get, ("httpx2", "httpx")) if hasattr(library, "AsyncClient")]


def describe(_client: object, request: Any, *_: object, **__: object) -> Sent | None:
    url = request.url
    path = url.path
    if not may_be_for_model(request.method, path):
        return None
    return Sent(request.method, url.host, url.port, path, request.headers.get, _body(request.stream))


def follow(response: Any, exchange: HttpExchange) -> None:
    if response.is_stream_consumed:
        exchange.take_whole(response.status_code, response.content)
    elif exchange.answered(response.status_code, response.headers.get("content-encoding", "")):
        response.stream = _tee_for(response.stream)(response.stream, exchange)


def _body(stream: Any) -> bytes | None:
    is_in_memory = any(type(stream) is library.ByteStream for library in libraries())
    return b"".join(stream) if is_in_memory else None


def _tee_for(stream: object) -> Any:
    for library in libraries():
        for tee, base in ((_SyncTee, library.SyncByteStream), (_AsyncTee, library.AsyncByteStream)):
            if isinstance(stream, base):
                return _tees.get(base) or _tees.setdefault(base, type(tee.__name__, (tee, base), {}))
    raise TypeError


class _Tee:
    _stream: Any = None

    def __init__(self, stream: Any, exchange: HttpExchange) -> None:
        self._stream, self._exchange = stream, exchange

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)  # httpx2 reads `elapsed` from the stream


class _SyncTee(_Tee):
    def __iter__(self) -> Iterator[bytes]:
        exchange = self._exchange
        try:
            for chunk in self._stream:
                exchange.write(chunk)
                yield chunk
            exchange.end(complete=True)
        finally:
            exchange.end(complete=False)

    def close(self) -> None:
        try:
            self._stream.close()
        finally:
            self._exchange.end(complete=False)


class _AsyncTee(_Tee):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        exchange, chunks = self._exchange, aiter(self._stream)
        try:
            async for chunk in chunks:
                exchange.write(chunk)
                yield chunk
            exchange.end(complete=True)
        finally:
            exchange.end(complete=False)
            if hasattr(chunks, "athrow"):  # a generator
                await chunks.aclose()

    async def aclose(self) -> None:
        try:
            await self._stream.aclose()
        finally:
            self._exchange.end(complete=False)
