"""Bedrock's Converse. A block is an object with one key, and a cache marker is a block of its own."""

from base64 import b64encode
from typing import Any

from ..model.usage import Usage
from .counts import excluding_cached, usage_fields, with_hour_writes
from .format import (
    NOT_SETTINGS,
    Body,
    Format,
    Json,
    Vocabulary,
    as_messages,
    fields_of,
    first_objects,
    optional_list,
    path,
    required_list,
)
from .request import Request

CACHE_POINT = "cachePoint"
_NOT_SETTINGS = NOT_SETTINGS | {"messages", "system", "modelId", "inferenceConfig", "toolConfig", "requestMetadata"}
_NOT_SETTINGS |= {"additionalModelResponseFieldPaths"}
_OWN_KEYS = {"modelId", "inferenceConfig", "toolConfig", "additionalModelRequestFields", "guardrailConfig"}
_OWN_KEYS |= {"promptVariables"}
_MEDIA_KEYS = ("image", "document", "video", "audio")


def _read(body: Body) -> Request:
    settings = {key: value for key, value in body.items() if key not in _NOT_SETTINGS}
    settings |= fields_of(body.get("inferenceConfig"))
    if "modelId" in body:
        settings["model"] = body["modelId"]
    tool_config = dict(fields_of(body.get("toolConfig")))
    tools = optional_list(tool_config.pop("tools", None))
    settings["toolConfig"] = tool_config or None
    system = as_messages(body.get("system"), _blocks)
    # A stored prompt needs no messages.
    read_list = optional_list if "promptVariables" in body else required_list
    return Request(settings, system, tools, read_list(body.get("messages")))


def _to_common(message: Any) -> Any:
    if type(message) is not dict:
        return message
    return {**message, "content": _blocks(message.get("content"))}


def _blocks(content: object) -> list[Any]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [_block(block) if type(block) is dict else block for block in optional_list(content)]


def _block(block: Json) -> Json:
    if "text" in block:
        return {"type": "text", **block}
    if "toolUse" in block:
        call = dict(fields_of(block["toolUse"]))
        return {"id": call.pop("toolUseId", None), **call, "type": "tool_use"}
    if "toolResult" in block:
        result = dict(fields_of(block["toolResult"]))
        result["content"] = _blocks(result.get("content"))
        return {"tool_use_id": result.pop("toolUseId", None), **result, "type": "tool_result"}
    if "reasoningContent" in block:
        return _reasoning(dict(fields_of(block["reasoningContent"])))
    if "guardContent" in block:
        return _guarded(fields_of(block["guardContent"]))
    if "json" in block:
        return {"type": "json", "value": block["json"]}
    if any(key in block for key in _MEDIA_KEYS):
        return _media(block)
    return block


def _reasoning(reasoning: Json) -> Json:
    if "redactedContent" in reasoning:
        data = reasoning["redactedContent"]  # bytes in boto3's arguments, and base64 on the wire
        return {"type": "redacted_thinking", "data": b64encode(data).decode() if type(data) is bytes else data}
    return {**fields_of(reasoning.pop("reasoningText", None)), **reasoning, "type": "thinking"}


def _guarded(content: Body) -> Json:
    """The model reads it like any other text or image. LangChain wraps only the latest turn so."""
    if "text" in content:
        return {"type": "text", "text": fields_of(content["text"]).get("text")}
    return _media(dict(content))


def _media(block: Json) -> Json:
    """A document that is given as text counts as text."""
    document = fields_of(block.get("document"))
    source = fields_of(document.get("source"))
    if "text" in source or "content" in source:
        return {**document, "type": "document", "source": {**source, "type": "text"}}
    return {**block, "type": "file"}


def _fits(body: Json) -> bool:
    if not _OWN_KEYS.isdisjoint(body):
        return True
    if "max_tokens" in body:  # which Converse has inside `inferenceConfig`
        return False
    blocks = [block for each in first_objects(body.get("messages"), 1) for block in first_objects(each.get("content"))]
    return bool(blocks) and "type" not in blocks[0]


def _read_usage(given: Body) -> Usage | None:
    """Nova's InvokeModel has the same counts, with `Count` at the end of their names."""
    read = given.get("cacheReadInputTokens", given.get("cacheReadInputTokenCount"))
    write = given.get("cacheWriteInputTokens", given.get("cacheWriteInputTokenCount"))
    usage = excluding_cached(given["inputTokens"], read, write)
    if type(details := given.get("cacheDetails")) is list and details:
        by_lifetime = {str(each.get("ttl")): each.get("inputTokens") for each in map(usage_fields, details)}
        return with_hour_writes(usage, by_lifetime.get("1h", 0))
    return usage


FORMAT = Format(
    name="bedrock-converse",
    history_key="messages",
    read=_read,
    fits=_fits,
    read_usage=_read_usage,
    to_common=_to_common,
    prompt_keys=("system",),
    tools_inside=("toolConfig",),
    paths=(path(r"/model/(.+)/converse(?:-stream)?$"),),
    vocabulary=Vocabulary(
        settings="""toolConfig additionalModelRequestFields guardrailConfig performanceConfig outputConfig serviceTier
            stopSequences promptVariables projectIdentifier""".split(),
        flags=["maxTokens", "topP", "serviceTier.type"],
    ),
)
