"""The input and result files of OpenAI's, Anthropic's, Gemini's, Vertex AI's and Bedrock's batch services."""

import json
from collections.abc import Iterable
from typing import Any

from ....formats import FORMATS, failure_of, read_body
from ....safety.limits import Refused
from .answers import read_answer
from .call import BatchResult, RecordedCall
from .exchange import LoggedExchange, to_call
from .values import mapping, sequence

_REQUESTS = ("body", "params", "request", "modelInput")  # OpenAI, Anthropic, Google, Bedrock


def entries_in(record: dict[str, Any]) -> Iterable[object] | None:
    """The body that creates one of Anthropic's batches."""
    requests = sequence(record.get("requests"))
    return requests if requests and "custom_id" in mapping(requests[0]) else None


def fits(record: dict[str, Any]) -> bool:
    if "modelInput" in record or ("processed_time" in record and "request" in record):
        return True
    if "key" in record:  # Gemini's has nothing else, and so cannot be taken for a log with a key of its own
        return len(record) == 2 and any(key in record for key in ("request", "response", "error"))
    return "custom_id" in record and any(key in record for key in (*_REQUESTS, "response", "result"))


def read(record: dict[str, Any]) -> RecordedCall | BatchResult:
    result = _result(record)
    bodies = [record[key] for key in _REQUESTS if key in record]
    if not bodies:
        return result
    call = to_call(LoggedExchange(bodies[0], record.get("url")))
    if "modelInput" in record:
        call.host.provider = "aws"
    if result.usage or result.failure:
        result.answer(call)
        call.is_batch_result = True
    else:
        call.batch_id = result.id
    return call


def prompt_text(call: RecordedCall) -> str | None:
    """The same for a request and for its repetition in a result, where keys may be reordered and nulls added.

    Tools are only counted, as a service may rewrite their schemas.
    """
    try:
        request = read_body(call.body, FORMATS[call.format])
        written = json.dumps([len(request.tools), *request.system, *request.messages], skipkeys=True, default=str)
        return json.dumps(json.loads(written, object_hook=_without_nulls), sort_keys=True)
    except (ValueError, RecursionError, Refused):
        return None


def _without_nulls(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if value is not None}


def _result(record: dict[str, Any]) -> BatchResult:
    response = mapping(record, "response", "body") or mapping(record, "response")
    response = response or mapping(record, "result", "message") or mapping(record, "modelOutput")
    usage, _ = read_answer(response)
    error = response or record.get("result") or record.get("error") or record.get("status")
    failure = failure_of(None, error) if error and not usage else None
    return BatchResult(str(record.get("custom_id", record.get("key"))), usage, response, failure)
