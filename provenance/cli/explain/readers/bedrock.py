"""Amazon Bedrock's model invocation logs: the files in S3, or the events that CloudWatch Logs returns."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from ....formats import failure_of, read_usage
from .call import NOT_A_MODEL_CALL, PassedOver, RecordedCall, Unreadable, UnreadTraffic
from .exchange import LoggedExchange, is_request, to_call
from .values import mapping, parsed, seconds, sequence, text

_SCHEMA = "ModelInvocationLog"
# The log has an ARN even where the program gave only the model's id. These two kinds end in that id.
_ARN = re.compile(r"\Aarn:[^/]*:(?:inference-profile|foundation-model)/")
_COUNTS = {
    "inputTokens": "inputTokenCount",
    "cacheReadInputTokens": "cacheReadInputTokenCount",
    "cacheWriteInputTokens": "cacheWriteInputTokenCount",
    "outputTokens": "outputTokenCount",
}


def entries_in(record: dict[str, Any]) -> Iterable[object] | None:
    """What `aws logs filter-log-events` prints, or a subscription delivers."""
    events = sequence(record.get("events") or record.get("logEvents"))
    messages = [text(mapping(event).get("message")) or "" for event in events]
    if not any(_SCHEMA in message for message in messages):
        return None
    return (_loaded(message) for message in messages)


def _loaded(message: str) -> object:
    try:
        return json.loads(message)
    except (ValueError, RecursionError):
        return {"schemaType": _SCHEMA} if _SCHEMA not in message else None  # Bedrock's test of its permissions


def fits(record: dict[str, Any]) -> bool:
    return record.get("schemaType") == _SCHEMA


def with_bodies(record: dict[str, Any], load: Callable[[str], bytes | None]) -> dict[str, Any] | None:
    """Puts back the bodies of over 100 KB, which Bedrock keeps in files of their own. None if the record names none."""
    completed = {}
    for side in ("input", "output") if fits(record) else ():
        path = text(mapping(record, side).get(f"{side}BodyS3Path"))
        if path:
            completed[side] = record[side] | {f"{side}BodyJson": load(path.rpartition("/")[2])}
    return record | completed if completed else None


def read(record: dict[str, Any]) -> RecordedCall:
    given, model = mapping(record, "input"), text(record.get("modelId")) or ""
    operation = str(record.get("operation"))
    body = parsed(given.get("inputBodyJson"))
    is_call = operation.startswith(("Converse", "InvokeModel")) or (is_request(body) and "Count" not in operation)
    if not is_call or "embed" in model or "rerank" in model:
        raise PassedOver(NOT_A_MODEL_CALL)
    if body is None and record.get("errorCode"):
        raise PassedOver("refused by Bedrock")
    if body is None:
        raise Unreadable("no body; Bedrock keeps those of over 100 KB in `data` folders, so give those too")
    if not is_request(body):
        raise UnreadTraffic("Bedrock InvokeModel")

    exchange = LoggedExchange(body, response=parsed(mapping(record, "output").get("outputBodyJson")))
    if operation.startswith("Converse"):
        exchange.url = "/model/any/converse"  # which settles the format
    call = to_call(exchange)
    call.host.model = _ARN.sub("", model) or None
    call.host.provider, call.host.endpoint = "aws", text(record.get("region"))
    call.at = seconds(record.get("timestamp"))
    if record.get("errorCode"):
        call.failure = failure_of(None, record.get("output"))
    else:
        call.usage = _fuller(call.usage, given | mapping(record, "output"))
    return call


def _fuller(in_body: object, beside: dict[str, Any]) -> object:
    """By the operation, the cache counts stand in the response's body, beside it, or in both places."""
    logged = {name: beside[key] for name, key in _COUNTS.items() if beside.get(key) is not None}
    counts = read_usage(in_body)
    if counts and (counts.read is not None or "cacheReadInputTokens" not in logged):
        return in_body
    return logged if "inputTokens" in logged else in_body
