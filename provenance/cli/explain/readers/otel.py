"""OpenTelemetry spans with GenAI or OpenInference attributes: from the console exporter, or as OTLP's JSON."""

import json
from collections.abc import Iterable
from typing import Any

from ....formats import HostFacts, provider_of
from . import litellm, openinference, other_tools
from .call import (
    LOGGED_TWICE,
    NOT_A_MODEL_CALL,
    PassedOver,
    RecordedCall,
    Span,
    Unreadable,
    chat_usage,
    failure_by_exception,
)
from .exchange import seller_of
from .values import below, first, mapping, number, parsed, seconds, sequence, text

_MODEL_CALLS = ("chat", "generate_content", "text_completion", *litellm.FORMATS)  # LiteLLM gives its function's name
_SETTINGS = ("model", "max_tokens", "temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty")
_MEDIA = ("blob", "uri", "file", "binary", "image-url", "audio-url", "video-url", "document-url")
_WRITES = """cache_write.input_tokens cache_creation.input_tokens cache_creation_input_tokens
    details.cache_write_tokens""".split()
_ERRORS = ("ERROR", "STATUS_CODE_ERROR", 2)
_CUT = "the span has only part of its messages; raise ANTHROPIC_OPEN_TELEMETRY_TRACES_MAX_CONTENT_BYTES"
_NO_CONTENT = "the span has no gen_ai.input.messages with content; turn on the instrumentation's content capture"


def entries_in(record: dict[str, Any]) -> Iterable[object]:
    return _under(_under(_under([record], "resourceSpans"), "scopeSpans"), "spans")


def _under(holders: Iterable[object], key: str) -> Iterable[object]:
    return (each for holder in holders for each in sequence(mapping(holder).get(key)))


def fits(record: dict[str, Any]) -> bool:
    if "spanId" in record or "span_id" in mapping(record, "context"):
        return True
    return any(key in mapping(record, "attributes") for key in ("gen_ai.operation.name", openinference.KIND))


def read(record: dict[str, Any]) -> RecordedCall:
    attributes = record.get("attributes")
    attributes = _from_otlp(attributes) if isinstance(attributes, list) else mapping(attributes)
    conversation = text(first(attributes, "gen_ai.conversation.id", "session.id"))
    call = RecordedCall({}, "openai-chat", _host(attributes), conversation)
    is_openinference = attributes.get(openinference.KIND, record.get("span_kind")) == "LLM"
    try:
        if is_openinference and "gen_ai.input.messages" not in attributes:
            openinference.read_into(call, attributes)
        elif _is_model_call(attributes):
            call.usage, call.response = _usage(attributes), _response(attributes)
            call.body = _body(attributes)
        else:
            call.lack = other_tools.problem_with(attributes)
    except Unreadable as error:
        call.lack = other_tools.problem_with(attributes) or str(error)
    if not (call.body or call.lack):
        raise PassedOver(NOT_A_MODEL_CALL)
    if attributes.get("litellm.cache_hit") is True:
        raise PassedOver(litellm.OWN_CACHE)
    call.at = seconds(first(record, "start_time", "startTimeUnixNano"))
    call.answered_at = call.at + number(attributes.get("gen_ai.response.time_to_first_chunk"))
    ended_at = seconds(first(record, "end_time", "endTimeUnixNano"))
    call.span = Span(str(record.get("name")), ended_at, text(attributes.get("gen_ai.response.id")))
    status = mapping(record, "status")
    if not call.usage and status.get("status_code", status.get("code", record.get("status_code"))) in _ERRORS:
        message = text(status.get("description") or status.get("message")) or ""
        call.failure = failure_by_exception(attributes.get("error.type") or message.partition(":")[0], message)
    elif call.body and "request_data" in attributes:
        _mend_logfires(call, attributes)
    return call


def _mend_logfires(call: RecordedCall, attributes: dict[str, Any]) -> None:
    """Logfire writes a stream twice: as a span with no answer, and then, at its end, as a log that has all of it."""
    if attributes.get("logfire.span_type") != "log" and not call.usage and "gen_ai.output.messages" not in attributes:
        raise PassedOver(LOGGED_TWICE)
    if (duration := number(attributes.get("duration"))) > 0:
        call.at -= duration


def _is_model_call(attributes: dict[str, Any]) -> bool:
    """An agent's own span may repeat its model calls' messages and sum their usage."""
    if "gen_ai.operation.name" in attributes:
        return attributes["gen_ai.operation.name"] in _MODEL_CALLS
    return "gen_ai.input.messages" in attributes or attributes.get("llm.request.type") == "chat"


def _response(attributes: dict[str, Any]) -> dict[str, Any]:
    reasons = sequence(attributes.get("gen_ai.response.finish_reasons"))
    return {
        "id": attributes.get("gen_ai.response.id"),
        "output": sequence(parsed(attributes.get("gen_ai.output.messages"))) or None,
        "finish_reason": reasons[0] if reasons else attributes.get("anthropic.message.stop_reason"),
        "service_tier": first(attributes, "openai.response.service_tier", "anthropic.response.service_tier"),
    }


def _from_otlp(pairs: object) -> dict[str, Any]:
    return {str(mapping(pair).get("key")): _any_value(mapping(pair).get("value")) for pair in sequence(pairs)}


def _any_value(value: object) -> Any:
    for kind, content in mapping(value).items():
        if kind == "arrayValue":
            return [_any_value(each) for each in sequence(mapping(content).get("values"))]
        if kind == "kvlistValue":
            return _from_otlp(mapping(content).get("values"))
        return number(content) if kind == "intValue" else content  # OTLP writes whole numbers as strings
    return None


def _host(attributes: dict[str, Any]) -> HostFacts:
    """A span leaves out cache markers and most settings, and subagents share their conversation's id."""
    host = HostFacts(source="OpenTelemetry spans", on_wire=False, may_be_subagent=True)
    host.betas = ",".join(map(str, sequence(attributes.get("anthropic.beta")))) or None
    host.agent = text(attributes.get("gen_ai.agent.name"))
    host.endpoint = text(attributes.get("server.address"))
    named = text(first(attributes, "gen_ai.provider.name", "gen_ai.system", "llm.provider"))
    host.provider = seller_of(host.endpoint and provider_of(host.endpoint), named)
    return host


def _body(attributes: dict[str, Any]) -> dict[str, Any]:
    """In the Chat format, which the conventions follow most closely."""
    history = sequence(parsed(attributes.get("gen_ai.input.messages")))
    if attributes.get("anthropic.content.truncated"):
        raise Unreadable(_CUT)
    if not history:
        raise Unreadable(_NO_CONTENT)
    instructions = attributes.get("gen_ai.system_instructions")
    if instructions:
        parts = sequence(parsed(instructions)) or [{"type": "text", "content": instructions}]
        history = [{"role": "system", "parts": parts}, *history]
    settings = below(attributes, "gen_ai.request.")
    body = {key: settings[key] for key in _SETTINGS if key in settings}
    if effort := settings.get("reasoning.level"):
        body["reasoning_effort"] = effort
    body["messages"] = [each for message in history for each in _messages(mapping(message))]
    body["tools"] = [_tool(mapping(each)) for each in sequence(parsed(attributes.get("gen_ai.tool.definitions")))]
    return body


def _tool(definition: dict[str, Any]) -> dict[str, Any]:
    if "function" in definition or definition.get("type", "function") != "function":
        return definition
    return {"type": "function", "function": {key: value for key, value in definition.items() if key != "type"}}


def _messages(message: dict[str, Any]) -> list[dict[str, Any]]:
    """Chat gives each tool's result a message of its own."""
    if "parts" not in message:
        return [message]
    results, calls, content = [], [], []
    for part in map(mapping, sequence(message["parts"])):
        if part.get("type") == "tool_call_response":
            result = _string(part.get("response", part.get("result")))
            results.append({"role": "tool", "tool_call_id": part.get("id"), "content": result})
        elif part.get("type") == "tool_call":
            function = {"name": part.get("name"), "arguments": _string(part.get("arguments"))}
            calls.append({"id": part.get("id"), "type": "function", "function": function})
        elif part.get("visible") is not False:
            content.append(_block(part))
    rest = {"role": message.get("role"), "content": content} | ({"tool_calls": calls} if calls else {})
    return [*results, rest] if content or calls else results


def _block(part: dict[str, Any]) -> dict[str, Any]:
    kind = part.get("type")
    if kind == "text" and "content" not in part and "text" not in part:  # LiteLLM leaves a block as it was given
        raise Unreadable(_NO_CONTENT)
    if kind == "text":
        return {"type": "text", "text": part.get("content", part.get("text"))}
    if kind in ("reasoning", "thinking"):
        return {"type": "thinking", "thinking": part.get("content")}
    return {"type": "image_url", "image_url": part} if kind in _MEDIA else part


def _string(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _usage(attributes: dict[str, Any]) -> object:
    counts = below(attributes, "gen_ai.usage.")
    prompt = first(counts, "input_tokens", "prompt_tokens")  # by the conventions, with the cached ones
    read = first(counts, "cache_read.input_tokens", "cache_read_input_tokens", "details.cache_read_tokens")
    if read is None and "logfire.json_schema" in attributes:
        read = 0  # pydantic-ai leaves a zero out; other instrumentation may not record the cache at all
    usage = chat_usage(prompt, first(counts, "output_tokens", "completion_tokens"), read, first(counts, *_WRITES))
    for_an_hour = attributes.get("anthropic.usage.cache_creation.ephemeral_1h_input_tokens")
    return usage and usage | {"cache_creation": {"ephemeral_1h_input_tokens": for_an_hour}}
