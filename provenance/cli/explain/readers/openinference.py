"""The attributes of OpenInference's spans, as Phoenix's and Arize's instrumentation writes them."""

import re
from typing import Any

from ....formats import read_usage, recognise
from .call import RecordedCall, Unreadable, chat_usage
from .exchange import is_request
from .values import below, mapping, parsed

KIND = "openinference.span.kind"
_ITEM = re.compile(r"(\d{1,9})\.(.+)")
_SETTINGS = ("max_tokens", "temperature", "top_p", "tool_choice", "reasoning_effort", "thinking", "response_format")
_COUNTS = ("prompt", "completion", "prompt_details.cache_read", "prompt_details.cache_write")
_HIDDEN = "__REDACTED__"
_ATTRIBUTE_LIMIT = 128  # OpenTelemetry's default. Past it, a span loses its first attributes
_NO_CONTENT = "the span has no llm.input_messages with content; see OPENINFERENCE_HIDE_INPUTS and the settings like it"
_CUT = "the span has lost some of its attributes; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"


def read_into(call: RecordedCall, attributes: dict[str, Any]) -> None:
    """A client library's span has the call's arguments. A framework's has its own objects, and Google's a `config`."""
    call.usage = chat_usage(*(attributes.get(f"llm.token_count.{name}") for name in _COUNTS))
    sent = mapping(parsed(attributes.get("input.value")))
    if "model" not in sent or "config" in sent or not is_request(sent):
        call.body = _body(attributes)
        call.response = {"output": [*map(_message, _items(attributes, "llm.output_messages."))] or None}
        return
    call.response = response = mapping(parsed(attributes.get("output.value")))
    call.usage = response["usage"] if read_usage(response.get("usage")) else call.usage
    call.body, call.format, call.host.on_wire = sent, recognise(sent, call.usage), True


def _body(attributes: dict[str, Any]) -> dict[str, Any]:
    """In the Chat format, from lists that are spelt out one field an attribute."""
    messages = _items(attributes, "llm.input_messages.")
    if not messages or any(_is_hidden(*field) for message in messages for field in message.items()):
        raise Unreadable(_NO_CONTENT)
    if len(attributes) == _ATTRIBUTE_LIMIT or "message.role" not in messages[0]:
        raise Unreadable(_CUT)
    given = mapping(parsed(attributes.get("llm.invocation_parameters")))
    return {key: given[key] for key in _SETTINGS if given.get(key) is not None} | {
        "model": given.get("model") or attributes.get("llm.model_name"),
        "messages": [_message(each) for each in messages],
        "tools": [mapping(parsed(each.get("tool.json_schema"))) for each in _items(attributes, "llm.tools.")],
    }


def _is_hidden(key: str, value: object) -> bool:
    """A large image is hidden too, by default. Only a change of that image then goes unseen."""
    return value == _HIDDEN and key.endswith((".content", ".text"))


def _items(attributes: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    """The list that keys such as `PREFIX0.name` stand for."""
    items: dict[int, dict[str, Any]] = {}
    for key, value in below(attributes, prefix).items():
        if found := _ITEM.fullmatch(key):
            items.setdefault(int(found[1]), {})[found[2]] = value
    if items and 0 not in items and prefix.startswith("llm."):
        raise Unreadable(_CUT)
    return [items[index] for index in sorted(items)]


def _message(fields: dict[str, Any]) -> dict[str, Any]:
    blocks = [_block(each) for each in _items(fields, "message.contents.") if "tool_call.id" not in each]
    message = {"role": fields.get("message.role"), "content": blocks or fields.get("message.content")}
    if calls := _items(fields, "message.tool_calls."):
        message["tool_calls"] = [_call(each) for each in calls]
    if "message.tool_call_id" in fields:
        message["tool_call_id"] = fields["message.tool_call_id"]
    return message


def _call(fields: dict[str, Any]) -> dict[str, Any]:
    function = {key: fields.get(f"tool_call.function.{key}") for key in ("name", "arguments")}
    return {"id": fields.get("tool_call.id"), "type": "function", "function": function}


def _block(fields: dict[str, Any]) -> dict[str, Any]:
    kind, words = fields.get("message_content.type"), fields.get("message_content.text")
    if kind == "reasoning":
        return {"type": "thinking", "thinking": words}
    return {"type": "image_url", "image_url": fields} if words is None else {"type": "text", "text": words}
