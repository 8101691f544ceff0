"""DSPy's own transport, which writes to bare sockets."""

from __future__ import annotations

from ..sent import among, sent_to

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..exchange import HttpExchange
    from ..sent import Sent


def describe(_transport: object, request: Any) -> Sent | None:
    return sent_to(request.method, request.url, lambda name: among(request.headers, name), request.body)


def follow(response: Any, exchange: HttpExchange) -> None:
    if not exchange.answered(response.status):  # its chunks are decompressed
        return
    chunks, release = response._chunks, response._release

    def teed() -> Any:
        for chunk in chunks:
            exchange.write(chunk)
            yield chunk

    async def teed_async() -> Any:
        async for chunk in chunks:
            exchange.write(chunk)
            yield chunk

    def released(consumed: bool) -> Any:
        exchange.end(complete=consumed)
        return release(consumed)

    response._chunks = teed_async() if hasattr(chunks, "__anext__") else teed()
    response._release = released
