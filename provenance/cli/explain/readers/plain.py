"""A request's body, alone or with what is known about it, beside its own keys or around it."""

import math
from typing import Any

from .call import RecordedCall, Unreadable
from .exchange import LoggedExchange, is_request, to_call
from .values import mapping, seconds, text

_BESIDE = ("usage", "at", "timestamp", "conversation", "url", "headers", "response")
_WRAPPER = frozenset(("request", *_BESIDE))
# No provider takes these in a request, and many logs have them. Read as settings, they would change on every call.
_FOREIGN = frozenset(
    """id object choices output outputs result completion status level event type name time ts date datetime created
    created_at createdAt startTime start_time endTime end_time duration duration_ms latency latency_ms cost spend
    trace_id traceId span_id kwargs params parameters attributes error prompt_tokens input_tokens total_tokens
    """.split()
)


def is_own(record: dict[str, Any]) -> bool:
    """Whether it is this command's own wrapper, with nothing else. No other reader need then be asked."""
    return _WRAPPER.issuperset(record) and is_request(record.get("request"))


def fits(record: dict[str, Any]) -> bool:
    return "request" in record or "body" in record or is_request(record)


def read(record: dict[str, Any]) -> RecordedCall:
    body = record.get("request", record.get("body"))
    if "request" not in record and "body" not in record:
        body = _own_keys(record)
    response = record.get("response")
    exchange = LoggedExchange(body, record.get("url"), headers=record.get("headers"), response=response)
    if "body" in mapping(response):
        exchange.response, exchange.status = mapping(response)["body"], mapping(response).get("status_code")
    exchange.usage = record.get("usage")
    try:
        call = to_call(exchange)
    except Unreadable as error:
        error.conversation = conversation_of(record)
        raise
    call.plain = True
    return annotated(call, record)


def annotated(call: RecordedCall, record: dict[str, Any]) -> RecordedCall:
    """Adds the record's `conversation` and `at`, and names the fields that make no sense."""
    held = _held_by_provider(call.body.get("conversation"))
    named = None if record.get("conversation") is call.body.get("conversation") and held else conversation_of(record)
    call.conversation = held if named is None else named
    key = "timestamp" if record.get("at") is None else "at"
    if record.get(key) is not None:
        call.at = seconds(record[key])
        if math.isnan(call.at):
            call.problems.append(f'"{key}" is neither a count of seconds nor an ISO time, so it was left out')
    call.has_own_usage = bool(record.get("usage"))
    return call


def conversation_of(record: dict[str, Any]) -> str | int | None:
    given = record.get("conversation")
    if isinstance(given, bool) or not isinstance(given, str | int | None):
        raise Unreadable('"conversation" is neither a string nor a whole number')
    return None if given == "" else given


def _own_keys(record: dict[str, Any]) -> dict[str, Any]:
    foreign = sorted(_FOREIGN.intersection(record))
    if foreign:
        raise Unreadable(f'not a known kind of log: no request has "{foreign[0]}". Put the body under "request"')
    body = {key: value for key, value in record.items() if key not in _BESIDE}
    if "messages" not in body and "contents" not in body and _held_by_provider(record.get("conversation")):
        body["conversation"] = record["conversation"]
    return body


def _held_by_provider(conversation: object) -> str | None:
    """The id, if this is the Responses format's own `conversation`."""
    if isinstance(conversation, dict):
        return text(conversation.get("id"))
    return conversation if isinstance(conversation, str) and conversation.startswith("conv_") else None
