"""vcrpy's cassettes, in YAML or JSON."""

from collections.abc import Iterable
from typing import Any

from .call import RecordedCall
from .exchange import LoggedExchange, from_traffic
from .values import header, mapping, seconds


def entries_in(record: dict[str, Any]) -> Iterable[object] | None:
    interactions = record.get("interactions")
    if not isinstance(interactions, list):
        return None
    return ({key: mapping(each, key) for key in ("request", "response")} for each in interactions)


def fits(record: dict[str, Any]) -> bool:
    return "uri" in mapping(record, "request")


def read(record: dict[str, Any]) -> RecordedCall:
    request, response = record["request"], mapping(record, "response")
    # For httpx, vcrpy before 6 wrote `content` and `status_code`. pydantic-ai's serialiser writes `parsed_body`.
    content = mapping(response, "body").get("string") or response.get("content")
    exchange = LoggedExchange(
        request.get("body") or request.get("parsed_body"),
        request["uri"],
        request.get("method"),
        request.get("headers"),
        status=mapping(response, "status").get("code", response.get("status_code")),
        response=content if isinstance(content, str | bytes) else mapping(response, "parsed_body"),
        response_headers=response.get("headers"),
    )
    call = from_traffic(exchange)
    call.at = seconds(header(response.get("headers"), "date"))  # a cassette has no other time
    return call
