"""A request and its response in one record, each with its headers and body, as claude-trace writes them."""

from typing import Any

from .call import RecordedCall
from .exchange import LoggedExchange, from_traffic, is_request
from .plain import annotated
from .values import mapping, seconds


def fits(record: dict[str, Any]) -> bool:
    request = mapping(record, "request")
    return ("body" in request or "url" in request) and not is_request(request)


def read(record: dict[str, Any]) -> RecordedCall:
    request, response = record["request"], mapping(record, "response")
    exchange = LoggedExchange(
        request.get("body"),
        request.get("url") or record.get("url"),
        request.get("method"),
        request.get("headers"),
        status=response.get("status_code", response.get("status") if "body" in response else None),
        response=response.get("body") or response.get("body_raw") or record.get("response"),
        usage=record.get("usage"),
    )
    call = from_traffic(exchange)
    call.at, call.answered_at = seconds(request.get("timestamp")), seconds(response.get("timestamp"))
    return annotated(call, record)
