"""Gemini's Interactions API. The history is a list of typed steps, and the provider may hold it."""

from collections.abc import Sequence
from typing import Any

from ..model.usage import Usage
from .counts import count, including_cached
from .format import (
    NOT_SETTINGS,
    Body,
    Format,
    Json,
    Vocabulary,
    absent,
    fields_of,
    first_objects,
    optional_list,
    path,
    take_apart,
)
from .request import Request

_NOT_SETTINGS = NOT_SETTINGS | {"input", "system_instruction", "generation_config", "previous_interaction_id"}
_NOT_SETTINGS |= {"continuation_token", "webhook_config"}
_OWN_KEYS = {"previous_interaction_id", "system_instruction", "generation_config", "agent_config"}
_ROLES = {"user_input": "user", "model_output": "assistant", "system_input": "system"}
_CONTENT = ("text", "image", "audio", "video", "document")


def _read(body: Body) -> Request:
    previous = body.get("previous_interaction_id")
    history, prompt = _steps(body.get("input")), body.get("system_instruction")
    request = take_apart(body, history, prompt, _NOT_SETTINGS, None if absent(previous) else previous)
    settings = request.settings
    settings |= fields_of(body.get("generation_config"))
    # These go by `generateContent`'s names. Here, `cache_control` is no marker: it turns the cache off.
    settings["cacheControl"] = settings.pop("cache_control", None)
    settings["cachedContent"] = settings.pop("cached_content", None)
    request.server_prefix = not absent(settings["cachedContent"])
    return request


def _steps(given: object) -> Sequence[Any]:
    """The input may also be the content of one user's turn: a text, a block or a list of blocks."""
    if isinstance(given, str):
        given = {"text": given, "type": "text"}  # as the client writes it once it is history
    items = [given] if fields_of(given) else optional_list(given)
    if items and fields_of(items[0]).get("type") in _CONTENT:
        return [{"type": "user_input", "content": list(items)}]
    return items


def _to_common(given: Any) -> Any:
    """Gives a step the shape that it would have in OpenAI Responses."""
    if type(given) is not dict:
        return given
    step = dict(given)
    kind = str(step.pop("type", None))
    if "role" in step:  # the first versions took turns in place of steps
        return step | {"role": "assistant" if step["role"] == "model" else step["role"]}
    if kind in _ROLES:
        return {"role": _ROLES[kind], **step}
    if kind == "thought":
        return {"type": "reasoning", "encrypted_content": step.pop("signature", None), **step}
    if kind.endswith("_result"):
        result = step.pop("result", None)
        is_content = type(result) is str or (kind == "function_result" and type(result) is list)
        output = result if is_content else [{"type": "json", "value": result}]
        return {"type": f"{kind}_output", "output": output, **step}
    return given


def _fits(body: Json) -> bool:
    if "contents" in body or "messages" in body:
        return False
    own_steps = (*_ROLES, "thought", "function_result")
    return not _OWN_KEYS.isdisjoint(body) or any(
        step.get("type") in own_steps for step in first_objects(body.get("input"))
    )


def _read_usage(given: Body) -> Usage | None:
    """A cached count of 0 may be left out."""
    prompt = count(given["total_input_tokens"])
    usage = including_cached(prompt, count(given.get("total_cached_tokens") or 0), None)
    if usage:
        usage.sums_rounds = count(given.get("initial_input_tokens")) not in (None, 0, prompt)
    return usage


FORMAT = Format(
    name="gemini-interactions",
    history_key="input",
    read=_read,
    fits=_fits,
    read_usage=_read_usage,
    to_common=_to_common,
    prompt_keys=("system_instruction",),
    paths=(path(r"/v1\w*/(?:projects/.+/)?interactions/?$", "model", "agent"),),
    vocabulary=Vocabulary(
        settings="agent agent_config environment response_modalities response_mime_type safety_settings".split(),
        flags=["thinking_level", "thinking_summaries"],
    ),
)
