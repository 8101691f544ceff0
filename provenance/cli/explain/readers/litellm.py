"""LiteLLM's standard logging payload, as its callbacks and its S3 and GCS loggers write it."""

from typing import Any

from .call import NOT_A_MODEL_CALL, PassedOver, RecordedCall, Unreadable, UnreadTraffic, failure_by_exception
from .exchange import host_facts, seller_of, split_url
from .values import mapping, parsed, seconds, sequence, text

# The format that the caller used, by `call_type`. The asynchronous ones have an `a` in front.
FORMATS = {"completion": "openai-chat", "anthropic_messages": "anthropic", "responses": "openai-responses"}
FORMATS |= {f"a{name}": format for name, format in FORMATS.items()}
# Model calls whose request the payload does not keep in a form that can be compared.
_INCOMPLETE = "pass_through passthrough generate_content text_completion websocket realtime interaction compact".split()
OWN_CACHE = "answered from LiteLLM's own cache"
_REDACTED = "redacted-by-litellm"


def fits(record: dict[str, Any]) -> bool:
    return "call_type" in record and "model_parameters" in record


def read(record: dict[str, Any]) -> RecordedCall:
    format = _format(str(record["call_type"]))
    if record.get("cache_hit") is True:
        raise PassedOver(OWN_CACHE)
    session = text(record.get("session_id"))
    messages = sequence(parsed(record.get("messages")))
    if not messages or mapping(messages[0]).get("content") == _REDACTED:
        raise Unreadable("LiteLLM left the messages out, or cut them short; see its turn_off_message_logging", session)

    seller = text(record.get("custom_llm_provider"))
    host = host_facts(split_url(record.get("api_base")))
    host.provider = seller_of(host.provider, seller)
    # LiteLLM translates a request after it is logged, and a session holds an agent's side calls too.
    host.source, host.on_wire, host.may_be_subagent = "LiteLLM's log", False, True
    model = (text(record.get("model")) or "").removeprefix(f"{seller}/")
    body = mapping(record, "model_parameters") | {"model": model} | _prompt(messages, format)
    call = RecordedCall(body, format, host, session, seconds(record.get("startTime")))
    call.answered_at = seconds(record.get("completionStartTime"))
    if record.get("status") == "failure":
        name = mapping(record, "error_information").get("error_class")
        call.failure = failure_by_exception(name, record.get("error_str"))
    else:
        call.usage, call.response = _usage(record), mapping(record, "response")
    return call


def _format(call_type: str) -> str:
    if call_type in FORMATS:
        return FORMATS[call_type]
    if any(word in call_type for word in _INCOMPLETE):
        raise UnreadTraffic("LiteLLM's calls other than completion, anthropic_messages and responses")
    raise PassedOver(NOT_A_MODEL_CALL)


def _prompt(messages: Any, format: str) -> dict[str, Any]:
    if format == "openai-responses":
        return {"input": messages}
    first = mapping(messages[0])
    if format == "anthropic" and first.get("role") == "system":  # LiteLLM puts it there for the log
        return {"system": first.get("content"), "messages": messages[1:]}
    return {"messages": messages}


def _usage(record: dict[str, Any]) -> object:
    usage = mapping(record, "response", "usage") or mapping(record, "metadata", "usage_object")
    from_provider = any(usage.get(key) is not None for key in ("prompt_tokens_details", "input_tokens"))
    if record.get("stream") and not from_provider:
        return None  # for a stream that reported none, LiteLLM counts the tokens itself
    return usage or None
