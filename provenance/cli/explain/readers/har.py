"""HTTP Archive 1.2, as browsers, mitmproxy and other proxies write it."""

from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .call import RecordedCall
from .exchange import LoggedExchange, from_traffic
from .values import mapping, number, seconds

_BEFORE_THE_RESPONSE = ("blocked", "dns", "connect", "send", "wait")  # milliseconds; `connect` includes `ssl`


def entries_in(record: dict[str, Any]) -> Iterable[object] | None:
    entries = mapping(record, "log").get("entries")
    return entries if isinstance(entries, list) else None


def fits(record: dict[str, Any]) -> bool:
    return "startedDateTime" in record and "request" in record


def read(record: dict[str, Any]) -> RecordedCall:
    request, response = mapping(record, "request"), mapping(record, "response")
    exchange = LoggedExchange(
        _content(mapping(request, "postData")),
        request.get("url"),
        request.get("method"),
        request.get("headers"),
        status=response.get("status"),
        response=_content(mapping(response, "content")),
        response_headers=response.get("headers"),
    )
    call = from_traffic(exchange)
    call.at = seconds(record["startedDateTime"])
    timings = [number(mapping(record, "timings").get(phase)) for phase in _BEFORE_THE_RESPONSE]
    call.answered_at = call.at + sum(each for each in timings if each > 0) / 1000  # -1 is a phase that did not happen
    return call


def _content(holder: dict[str, Any]) -> object:
    content = holder.get("text")
    if holder.get("encoding") == "base64" and isinstance(content, str):
        with suppress(ValueError):
            return b64decode(content)
    return content
