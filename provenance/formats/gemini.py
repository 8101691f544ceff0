"""Gemini's `generateContent`. Parts have no `type`: their key says what they are.

The service takes every key in camel case and in snake case, and clients use both. The arguments of google-genai's
`generate_content` are read too: there, `config` holds all but the model and the contents.
"""

import re
from base64 import urlsafe_b64encode
from collections.abc import Mapping, Sequence
from typing import Any

from ..model.usage import Usage
from ..safety.limits import Budget, Refused
from .builtin import members, to_builtins
from .counts import count, including_cached
from .format import NOT_SETTINGS, Body, Format, Json, Vocabulary, absent, as_messages, fields_of, optional_list, path
from .request import LazyList, Request

_NOT_SETTINGS = NOT_SETTINGS | {"contents", "systemInstruction", "generationConfig", "labels", "continuationToken"}
_NOT_SETTINGS |= {"httpOptions", "automaticFunctionCalling", "automaticContinuation", "shouldReturnHttpResponse"}
_UNDERSCORE = re.compile(r"(?<=[a-z])_([a-z])")
_MEDIA_KEYS = ("inlineData", "fileData")
_PART_KEYS = {"text", "functionCall", "functionResponse", *_MEDIA_KEYS}


def _camel_case(value: object) -> Json:
    """An object's members, without those that an SDK object has left empty."""
    found = {}
    for key, item in fields_of(value).items():
        if item is None:
            continue
        if type(key) is str and "_" in key and key not in NOT_SETTINGS:
            key = _UNDERSCORE.sub(lambda match: match[1].upper(), key)
        found[key] = item
    return found


def _read(given: Body) -> Request:
    body = _camel_case(given)
    if "config" in body:
        body |= _camel_case(body.pop("config"))
    settings = {key: value for key, value in body.items() if key not in _NOT_SETTINGS}
    if "generationConfig" in body:
        settings |= _camel_case(body["generationConfig"])
    if "thinkingConfig" in settings:
        settings["thinkingConfig"] = _thinking(settings["thinkingConfig"])
    system = as_messages(body["systemInstruction"], _blocks_of) if "systemInstruction" in body else []
    if absent(body.get("contents")):
        raise Refused("malformed")
    request = Request(settings, system, _tools(body.get("tools")), _as_list(body["contents"]))
    request.server_prefix = "cachedContent" in body
    return request


def _thinking(given: object) -> Json:
    """Clients write the level in either case."""
    config = _camel_case(to_builtins(given, Budget()))
    if type(level := config.get("thinkingLevel")) is str:
        config["thinkingLevel"] = level.lower()
    return config


def _as_list(given: object) -> Sequence[Any]:
    """A single turn, part or tool may stand without a list around it."""
    if type(given) is list:
        return given
    if isinstance(given, str) or fields_of(given):
        return [given]
    return optional_list(given)


def _tools(given: object) -> Sequence[Any]:
    """One entry declares many functions. Its other keys are the provider's own tools, such as `googleSearch`."""
    groups: list[Sequence[Any]] = []
    for entry in _as_list(given):
        if type(entry) is not dict and members(entry) is None:
            raise Refused("unsupported_value")  # a Python function, which only the client can turn into a declaration
        for key, value in _camel_case(entry).items():
            if key == "functionDeclarations":
                groups.append(optional_list(value))
            else:
                groups.append([{"type": key, "options": value}])
    return groups[0] if len(groups) == 1 else [tool for group in groups for tool in group]


def _to_common(message: Any) -> Any:
    if type(message) is str:
        message = {"parts": [message]}
    elif type(message) is not dict:
        return message
    elif "parts" not in message and "role" not in message:
        message = _turn_of(_camel_case(message))
    role = message.get("role") or "user"
    return {"role": "assistant" if role == "model" else role, "content": _blocks_of(message)}


def _turn_of(part: Json) -> Json:
    if _PART_KEYS.isdisjoint(part):
        raise Refused("malformed")
    return {"role": "model" if "functionCall" in part else "user", "parts": [part]}


def _blocks_of(content: object) -> list[Any]:
    """`content` is a turn, or only its parts."""
    turn = fields_of(content)
    if "parts" in turn or "role" in turn:
        content = turn.get("parts")
    if type(content) is not list and isinstance(content, Mapping) and not content:
        return []
    blocks = []
    for given in _as_list(content):
        part = {"text": given} if isinstance(given, str) else _camel_case(given)
        if signature := part.pop("thoughtSignature", None):
            blocks.append({"type": "redacted_thinking", "data": _as_sent(signature)})
        blocks.append(_block(part))
    return blocks


def _as_sent(signature: object) -> object:
    return urlsafe_b64encode(signature).decode() if type(signature) is bytes else signature


def _block(part: Json) -> Json:
    if "functionCall" in part:
        return _call(_camel_case(part.pop("functionCall"))) | part
    if "functionResponse" in part:
        return _result(_camel_case(part.pop("functionResponse"))) | part
    # The provider's own tools have the names under which `tools` lists them.
    if "executableCode" in part:
        return _call({"name": "codeExecution", "args": part.pop("executableCode")}) | part
    if "codeExecutionResult" in part:
        return _result({"name": "codeExecution", "response": part.pop("codeExecutionResult")}) | part
    if "toolCall" in part:
        return _call(_camel_case(part.pop("toolCall"))) | part
    if "toolResponse" in part:
        return _result(_camel_case(part.pop("toolResponse"))) | part
    if part.get("thought"):
        return {"type": "thinking", **part}
    if "text" in part:
        return {"type": "text", **part}
    if any(key in part for key in _MEDIA_KEYS):
        return {"type": "file", **part}
    return part


def _call(call: Json) -> Json:
    return {"type": "tool_use", "input": call.pop("args", None), **call}


def _result(result: Json) -> Json:
    content = [{"type": "json", "value": result.pop("response", None)}]
    if "parts" in result:
        content += [{"type": "file", "file": each} for each in optional_list(result.pop("parts"))]
    return {"type": "tool_result", "tool_use_id": result.pop("id", None), "content": content, **result}


def _fits(body: Json) -> bool:
    return "contents" in body and not isinstance(body.get("messages"), list | LazyList)


def _read_usage(given: Body) -> Usage | None:
    """A cached count of 0 is left out."""
    usage = _camel_case(given)
    return including_cached(count(usage.get("promptTokenCount")), count(usage.get("cachedContentTokenCount", 0)), None)


FORMAT = Format(
    name="gemini",
    history_key="contents",
    read=_read,
    fits=_fits,
    read_usage=_read_usage,
    to_common=_to_common,
    prompt_keys=("systemInstruction", "system_instruction"),
    tools_keys=("functionDeclarations", "function_declarations"),
    tools_inside=("tools",),
    # A tuned model keeps its folder, by which its name is withheld.
    paths=(path(r"/((?:tunedModels/)?[^/]+):(?:streamG|g)enerateContent$"),),
    vocabulary=Vocabulary(
        reasoning_keys=["thoughtSignature"],
        settings="""toolConfig cachedContent safetySettings stopSequences responseMimeType responseSchema
            responseJsonSchema responseModalities mediaResolution speechConfig imageConfig responseFormat
            cacheControl""".split(),
        flags="""topP topK maxOutputTokens candidateCount presencePenalty frequencyPenalty thinkingConfig.thinkingBudget
            thinkingConfig.thinkingLevel thinkingConfig.includeThoughts serviceTier""".split(),
    ),
)
