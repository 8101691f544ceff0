"""The standard library's `urllib.request`."""

from __future__ import annotations

from ..sent import among, sent_to
from . import file_like

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..exchange import HttpExchange
    from ..sent import Sent


def describe(_handler: object, _connection: object, request: Any, **_: object) -> Sent | None:
    return sent_to(
        request.get_method(), request.full_url, lambda name: among(request.header_items(), name), request.data
    )


def follow(response: Any, exchange: HttpExchange) -> None:
    if exchange.answered(response.status, response.headers.get("content-encoding", "")):
        file_like.follow(response, exchange)
