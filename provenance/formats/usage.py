"""Reads token counts from any usage. Its shape decides, as gateways and frameworks mix formats."""

from ..model.usage import Usage
from . import anthropic, bedrock_converse, dsh, gemini, gemini_interactions, openai_chat, openai_responses
from .counts import JUNK, count, including_cached, largest, usage_fields, with_hour_writes
from .format import Body
from .response import add_response, service_tier

_SERVICE_TIERS = ("", "priority_", "flex_")


def _langchain(given: Body) -> Usage | None:
    """It puts the service tier before a count's name, and splits writes by lifetime."""
    details = usage_fields(given["input_token_details"])
    read = largest(*(details.get(f"{tier}cache_read") for tier in _SERVICE_TIERS))
    short, long = (count(details.get(f"ephemeral_{lifetime}_input_tokens")) for lifetime in ("5m", "1h"))
    split = (short or 0) + (long or 0)
    write = largest(split or None, *(details.get(f"{tier}cache_creation") for tier in _SERVICE_TIERS))
    return with_hour_writes(including_cached(count(given.get("input_tokens")), read, write), long)


def _pydantic_ai(given: Body) -> Usage | None:
    read, write = count(given["cache_read_tokens"]), count(given.get("cache_write_tokens"))
    usage = including_cached(count(given.get("input_tokens")), read, write)
    return with_hour_writes(usage, given.get("cache_write_1h_tokens"))


# The first of these keys that a usage has tells its shape.
_SHAPES = {
    "prompt_tokens": openai_chat.FORMAT.read_usage,
    "input_tokens_details": openai_responses.FORMAT.read_usage,
    "input_token_details": _langchain,
    "cache_read_tokens": _pydantic_ai,
    "input_tokens": anthropic.FORMAT.read_usage,
    "promptTokenCount": gemini.FORMAT.read_usage,
    "prompt_token_count": gemini.FORMAT.read_usage,
    "total_input_tokens": gemini_interactions.FORMAT.read_usage,
}
_CONVERSE_KEYS = {
    "cacheReadInputTokens",
    "cacheWriteInputTokens",
    "cacheReadInputTokenCount",
    "cacheWriteInputTokenCount",
}
# What an answer took is under one of these.
_OUTPUT_KEYS = """completion_tokens output_tokens outputTokens candidatesTokenCount candidates_token_count
    total_output_tokens""".split()
_THOUGHT_KEYS = ("thoughtsTokenCount", "thoughts_token_count", "total_thought_tokens")  # Gemini counts them apart
# What Gemini's own tools returned, which is billed as input.
_TOOL_USE_KEYS = ("toolUsePromptTokenCount", "tool_use_prompt_token_count", "total_tool_use_tokens")
_TIER_KEYS = ("speed", "service_tier", "serviceTier", "trafficType", "traffic_type")


def read_usage(given: object, response: object = None) -> Usage | None:
    """None if there is no prompt count to trust. Of the `response`, only the fields in `response.py` are read."""
    fields = usage_fields(given)
    usage = _counts(fields)
    if usage is None:
        return None
    if usage.output is None:
        usage.output = _output(fields, usage)
    usage.service_tier = service_tier(*map(fields.get, _TIER_KEYS))
    if (by_tools := largest(*map(fields.get, _TOOL_USE_KEYS)) or 0) > 0:
        usage.also_billed = (Usage(by_tools, 0, None),)
    if response is not None:
        add_response(usage, response)
    return usage


def _counts(given: Body) -> Usage | None:
    for key, read in _SHAPES.items():
        if given.get(key) is not None:
            return read(given)
    if "inputTokens" not in given:
        return None
    if _CONVERSE_KEYS.isdisjoint(given):
        return dsh.read_usage(given)
    return bedrock_converse.FORMAT.read_usage(given)


def _output(given: Body, usage: Usage) -> int | None:
    answer, thoughts = largest(*map(given.get, _OUTPUT_KEYS)), largest(*map(given.get, _THOUGHT_KEYS))
    if answer is None and thoughts is None:
        return None
    if JUNK in (answer, thoughts):
        return None
    return (answer or 0) + (thoughts or _reasoning_left_out(given, usage))


def _reasoning_left_out(given: Body, usage: Usage) -> int:
    """xAI, and Gemini in OpenAI's format, have reasoning in the total alone. Some gateways add the cache's counts."""
    total, answer = count(given.get("total_tokens")), count(given.get("completion_tokens"))
    if total is None or answer is None:
        return 0
    rest, read, write = total - usage.prompt - answer, usage.read or 0, usage.write or 0
    return 0 if rest in (read, write, read + write) or usage.contradictory else max(rest, 0)
