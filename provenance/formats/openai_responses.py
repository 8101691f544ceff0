"""OpenAI Responses. Calls, results and reasoning are items of their own, and the provider may hold the history."""

from collections.abc import Sequence
from typing import Any

from ..model.usage import Usage
from .counts import count, including_cached, usage_fields, with_hour_writes
from .format import NOT_SETTINGS, Body, Format, Json, Vocabulary, absent, optional_list, path, required_list, take_apart
from .request import LazyList, Request

_NOT_SETTINGS = NOT_SETTINGS | {"input", "instructions"}
_SHORT_LIFETIME, _LONG_LIFETIME = 1_800, 43_200  # seconds


def _read(body: Body) -> Request:
    request = take_apart(body, _history(body), body.get("instructions"), _NOT_SETTINGS, _server_history(body))
    if request.leading_system_count:
        request.system_field = request.system[: -request.leading_system_count]
    return request


def _history(body: Body) -> Sequence[Any]:
    given = body.get("input")
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    if "messages" not in body and ("model" in body or "prompt" in body):
        return optional_list(given)  # a stored prompt or response needs no input
    return required_list(given)


def _server_history(body: Body) -> object:
    for key in ("previous_response_id", "conversation"):
        if not absent(body.get(key)):
            return body[key]
    return None


def _fits(body: Json) -> bool:
    return not isinstance(body.get("messages"), list | LazyList)


def _read_usage(given: Body) -> Usage | None:
    details = usage_fields(given["input_tokens_details"])
    read, write = count(details.get("cached_tokens")), count(details.get("cache_write_tokens"))
    for_12_hours = usage_fields(details.get("cache_write_tokens_details")).get("ttl_12h_tokens")
    usage = with_hour_writes(including_cached(count(given.get("input_tokens")), read, write), for_12_hours)
    if usage and usage.write_for_an_hour is not None:
        usage.lifetime = _LONG_LIFETIME if usage.write_for_an_hour == write else _SHORT_LIFETIME
    return usage


FORMAT = Format(
    name="openai-responses",
    history_key="input",
    read=_read,
    fits=_fits,
    read_usage=_read_usage,
    prompt_keys=("instructions",),
    paths=(path(r"/v1/responses/?$"), path(r"/responses/?$", "model", "previous_response_id")),
    vocabulary=Vocabulary(
        text=["input_text", "output_text"],
        media=["input_image", "computer_screenshot", "input_file", "image_generation_call"],
        reasoning=["reasoning"],
        calls=["function_call", "custom_tool_call"],
        result_id_keys=["call_id"],
        block_keys=["output"],
        settings="include prompt conversation access_programs background_options image storage_routing".split(),
        flags="""max_output_tokens max_tool_calls truncation background reasoning.effort reasoning.summary
            text.verbosity""".split(),
    ),
)
