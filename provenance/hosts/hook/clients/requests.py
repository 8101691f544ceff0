"""requests and botocore. Hand-written clients, Google's client for Vertex and boto3 send through them."""

from __future__ import annotations

from ..sent import sent_to
from . import file_like

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..exchange import HttpExchange
    from ..sent import Sent


def describe(_session: object, request: Any, *_: object, **__: object) -> Sent | None:
    return sent_to(request.method, request.url, request.headers.get, request.body)


def follow(response: Any, exchange: HttpExchange) -> None:
    if isinstance(response._content, bytes):  # `content` would read a stream
        exchange.take_whole(response.status_code, response._content)
    elif exchange.answered(response.status_code):
        file_like.follow(response.raw, exchange)
