"""OpenTelemetry spans with GenAI or OpenInference attributes: from the console exporter, or as OTLP's JSON."""

import json
from collections.abc import Iterable
from typing import Any

from ....formats import HostFacts, provider_of, read_usage, recognise
from . import openinference, other_tools
from .call import NOT_A_MODEL_CALL, PassedOver, RecordedCall, Span, Unreadable, failure_by_exception
from .values import mapping, number, parsed, seconds, sequence, text

ENTRIES_UNDER = ("resourceSpans",)
_MODEL_CALLS = ("chat", "generate_content", "text_completion")
_PROVIDERS = {"gcp": "google", "gemini": "google", "vertex_ai": "google", "az": "azure", "bedrock": "aws"}
_SETTINGS = ("model", "max_tokens", "temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty")
_MEDIA = ("blob", "uri", "file", "binary", "image-url", "audio-url", "video-url", "document-url")
_WRITES = (
    "cache_write.input_tokens",
    "cache_creation.input_tokens",
    "cache_creation_input_tokens",
    "details.cache_write_tokens",
)
_ERRORS = ("ERROR", "STATUS_CODE_ERROR", 2)
_CUT = "the span has only part of its messages; raise ANTHROPIC_OPEN_TELEMETRY_TRACES_MAX_CONTENT_BYTES"
_NO_CONTENT = "the span has no gen_ai.input.messages with content; turn on the instrumentation's content capture"


def entries_in(record: dict[str, Any]) -> Iterable[object] | None:
    if "resourceSpans" not in record:
        return None
    scopes = (
        scope for each in sequence(record["resourceSpans"]) for scope in sequence(mapping(each).get("scopeSpans"))
    )
    return (span for scope in scopes for span in sequence(mapping(scope).get("spans")))


def fits(record: dict[str, Any]) -> bool:
    if "spanId" in record or "span_id" in mapping(record, "context"):
        return True
    return any(key in mapping(record, "attributes") for key in ("gen_ai.operation.name", openinference.KIND))


def read(record: dict[str, Any]) -> RecordedCall:
    attributes = record.get("attributes")
    attributes = _from_otlp(attributes) if isinstance(attributes, list) else mapping(attributes)
    conversation = text(attributes.get("gen_ai.conversation.id") or attributes.get("session.id"))
    call = RecordedCall({}, "openai-chat", _host(attributes), conversation)
    is_openinference = attributes.get(openinference.KIND, record.get("span_kind")) == "LLM"
    try:
        if is_openinference and "gen_ai.input.messages" not in attributes:
            _read_openinference(call, attributes)
        elif _is_model_call(attributes):
            call.usage, call.response = _usage(attributes), _response(attributes)
            call.body = _body(attributes)
        else:
            call.lack = other_tools.problem_with(attributes)
    except Unreadable as error:
        call.lack = other_tools.problem_with(attributes) or str(error)
    if not (call.body or call.lack):
        raise PassedOver(NOT_A_MODEL_CALL)
    call.at = seconds(record.get("start_time", record.get("startTimeUnixNano")))
    call.answered_at = call.at + number(attributes.get("gen_ai.response.time_to_first_chunk"))
    call.span = Span(str(record.get("name")), seconds(record.get("end_time", record.get("endTimeUnixNano"))))
    status = mapping(record, "status")
    if not call.usage and status.get("status_code", status.get("code", record.get("status_code"))) in _ERRORS:
        message = text(status.get("description") or status.get("message")) or ""
        call.failure = failure_by_exception(attributes.get("error.type") or message.partition(":")[0], message)
    return call


def _read_openinference(call: RecordedCall, attributes: dict[str, Any]) -> None:
    call.usage = openinference.usage(attributes)
    sent = openinference.request_as_sent(attributes)
    if sent is None:
        call.body = openinference.body(attributes)
        return
    call.response = response = openinference.response(attributes)
    call.usage = response["usage"] if read_usage(response.get("usage")) else call.usage
    call.body, call.format, call.host.on_wire = sent, recognise(sent, call.usage), True


def _is_model_call(attributes: dict[str, Any]) -> bool:
    """An agent's own span may repeat its model calls' messages and sum their usage."""
    if "gen_ai.operation.name" in attributes:
        return attributes["gen_ai.operation.name"] in _MODEL_CALLS
    return "gen_ai.input.messages" in attributes or attributes.get("llm.request.type") == "chat"


def _response(attributes: dict[str, Any]) -> dict[str, Any]:
    reasons = sequence(attributes.get("gen_ai.response.finish_reasons"))
    return {
        "id": attributes.get("gen_ai.response.id"),
        "finish_reason": reasons[0] if reasons else attributes.get("anthropic.message.stop_reason"),
        "service_tier": attributes.get(
            "openai.response.service_tier", attributes.get("anthropic.response.service_tier")
        ),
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
    host.provider = provider_of(host.endpoint) if host.endpoint else None
    named = text(attributes.get("gen_ai.provider.name") or attributes.get("gen_ai.system"))
    named = named or text(attributes.get("llm.provider"))
    if named and host.provider in (None, "other"):
        maker = named.lower().partition(".")[0]  # as in aws.bedrock
        host.provider = _PROVIDERS.get(maker, maker)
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
    body = {key: attributes[f"gen_ai.request.{key}"] for key in _SETTINGS if f"gen_ai.request.{key}" in attributes}
    if effort := attributes.get("gen_ai.request.reasoning.level"):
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
    if kind == "text" and "content" not in part:
        raise Unreadable(_NO_CONTENT)
    if kind == "text":
        return {"type": "text", "text": part["content"]}
    if kind in ("reasoning", "thinking"):
        return {"type": "thinking", "thinking": part.get("content")}
    return {"type": "image_url", "image_url": part} if kind in _MEDIA else part


def _string(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _usage(attributes: dict[str, Any]) -> object:
    def count(*names: str) -> Any:
        values = (attributes.get(f"gen_ai.usage.{name}") for name in names)
        return next((value for value in values if value is not None), None)

    prompt = count("input_tokens", "prompt_tokens")  # by the conventions, with the cached ones
    read = count("cache_read.input_tokens", "cache_read_input_tokens", "details.cache_read_tokens")
    write = count(*_WRITES)
    if prompt is None:
        return None
    if read is None and "logfire.json_schema" in attributes:
        read = 0  # pydantic-ai leaves a zero out; other instrumentation may not record the cache at all
    for_an_hour = attributes.get("anthropic.usage.cache_creation.ephemeral_1h_input_tokens")
    return {
        "prompt_tokens": prompt,
        "completion_tokens": count("output_tokens", "completion_tokens"),
        "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": write},
        "cache_creation": {"ephemeral_1h_input_tokens": for_an_hour},
    }
