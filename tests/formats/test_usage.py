"""Each provider, gateway and framework counts in its own way. All of these are a prompt of 1,000 tokens."""

import pytest
from agents.usage import Usage as AgentsUsage
from anthropic.types import Usage as AnthropicUsage
from anthropic.types.beta import BetaMessage, BetaUsage
from google.genai.types import GenerateContentResponseUsageMetadata
from langchain_anthropic.chat_models import _create_usage_metadata as langchain_anthropic
from langchain_openai.chat_models.base import _create_usage_metadata as langchain_openai
from openai.types import CompletionUsage
from openai.types.responses import ResponseUsage
from pydantic_ai.usage import RequestUsage

from provenance.formats import read_usage

CLAUDE = {"input_tokens": 100, "output_tokens": 7, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 300}
LIFETIMES = {"ephemeral_5m_input_tokens": 250, "ephemeral_1h_input_tokens": 50}
DETAILS = {"cached_tokens": 600, "cache_write_tokens": 300}
CHAT = {"prompt_tokens": 1_000, "completion_tokens": 7, "total_tokens": 1_007}
RESPONSES = {"input_tokens": 1_000, "input_tokens_details": DETAILS, "output_tokens": 7, "total_tokens": 1_007}
CONVERSE = {"inputTokens": 100, "totalTokens": 1_007, "cacheReadInputTokens": 600, "cacheWriteInputTokens": 300}
LATER_ROUND = CLAUDE | {"input_tokens": 4_000}

# The usage; and the tokens read, written, and written for an hour.
SHAPES = {
    "Anthropic": (CLAUDE, 600, 300, None),
    "Anthropic's object": (AnthropicUsage(**CLAUDE, cache_creation=LIFETIMES), 600, 300, 50),
    "Anthropic's, dumped": (BetaUsage(**CLAUDE).model_dump(), 600, 300, None),
    "Anthropic, in rounds": (
        BetaUsage(**LATER_ROUND, iterations=[CLAUDE | {"type": "message"}, LATER_ROUND | {"type": "message"}]),
        *(600, 300, None),
    ),
    "Anthropic, with a fallback": (
        LATER_ROUND | {"iterations": [CLAUDE | {"type": "message"}, LATER_ROUND | {"type": "fallback_message"}]},
        *(600, 300, None),
    ),
    "Chat's object": (CompletionUsage(**CHAT, prompt_tokens_details=DETAILS), 600, 300, None),
    "Chat, without cache counts": (CompletionUsage(**CHAT).model_dump(), None, None, None),
    "DeepSeek": (CompletionUsage(**CHAT, prompt_cache_hit_tokens=600, prompt_cache_miss_tokens=400), 600, None, None),
    "Kimi": (CHAT | {"cached_tokens": 600}, 600, None, None),
    "DashScope": (
        CHAT | {"prompt_tokens_details": {"cached_tokens": 600, "cache_creation_input_tokens": 300}},
        *(600, 300, None),
    ),
    "LiteLLM": (
        CHAT
        | {"cache_read_input_tokens": 600, "cache_creation_input_tokens": 300}
        | {"prompt_tokens_details": {"cached_tokens": 600, "cache_creation_token_details": LIFETIMES}},
        *(600, 300, 50),
    ),
    "a gateway with empty fields": (CLAUDE | {"prompt_tokens": None, "input_tokens_details": None}, 600, 300, None),
    "Responses' object": (ResponseUsage(**RESPONSES, output_tokens_details={"reasoning_tokens": 0}), 600, 300, None),
    "openai-agents": (AgentsUsage(**RESPONSES), 600, 300, None),
    "Gemini": ({"promptTokenCount": 1_000, "cachedContentTokenCount": 600}, 600, None, None),
    "Gemini, which leaves 0 out": ({"promptTokenCount": 1_000, "toolUsePromptTokenCount": 90}, 0, None, None),
    "Gemini's object": (
        GenerateContentResponseUsageMetadata(prompt_token_count=1_000, cached_content_token_count=600),
        *(600, None, None),
    ),
    "Gemini's, dumped": (GenerateContentResponseUsageMetadata(prompt_token_count=1_000).model_dump(), 0, None, None),
    "Converse": (CONVERSE, 600, 300, None),
    "Converse, by lifetime": (
        CONVERSE | {"cacheDetails": [{"ttl": "1h", "inputTokens": 50}, {"ttl": "5m", "inputTokens": 250}]},
        *(600, 300, 50),
    ),
    "Converse, without cache counts": ({"inputTokens": 1_000, "totalTokens": 1_007}, None, None, None),
    "Nova": ({"inputTokens": 100, "cacheReadInputTokenCount": 600, "cacheWriteInputTokenCount": 300}, 600, 300, None),
    "DeepSeek Harness": ({"inputTokens": 100, "cacheReadTokens": 600, "cacheWriteTokens": 300}, 600, 300, None),
    "LangChain on Anthropic": (langchain_anthropic(AnthropicUsage(**CLAUDE, cache_creation=LIFETIMES)), 600, 300, 50),
    "LangChain on OpenAI": (langchain_openai(CHAT | {"prompt_tokens_details": DETAILS}), 600, 300, None),
    "LangChain, by tier": (langchain_openai(CHAT | {"prompt_tokens_details": DETAILS}, "priority"), 600, 300, None),
    "pydantic-ai": (RequestUsage(input_tokens=1_000, cache_read_tokens=600, cache_write_tokens=300), 600, 300, None),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_counts(shape):
    given, *expected = SHAPES[shape]
    usage = read_usage(given)
    assert [usage.prompt, usage.read, usage.write, usage.write_for_an_hour] == [1_000, *expected]
    assert not (usage.contradictory or usage.sums_rounds or usage.edited_by_server)


@pytest.mark.parametrize("junk", [-1, "600", True, 1.5, float("nan"), 10**12, [600], {"n": 600}], ids=repr)
@pytest.mark.parametrize(
    ("given", "key"),
    [
        (CLAUDE, "cache_read_input_tokens"),
        (CHAT, "cached_tokens"),
        (CONVERSE, "cacheReadInputTokens"),
        ({"promptTokenCount": 1_000}, "cachedContentTokenCount"),
    ],
)
def test_junk_gives_no_cache_count(given, key, junk):
    usage = read_usage(given | {key: junk})
    assert usage is None or (usage.read is None and usage.contradictory)


@pytest.mark.parametrize(
    "given",
    [
        CLAUDE | {"server_tool_use": {"web_search_requests": 2, "web_fetch_requests": 0}},
        CHAT | {"cached_tokens": 600, "server_tool_use": {"web_search_requests": 2}},
        CHAT | {"prompt_tokens_details": {"cached_tokens": 600, "initial_prompt_tokens": 400}},
    ],
)
def test_counts_that_are_summed_over_rounds(given):
    assert read_usage(given).sums_rounds


def test_server_tools_that_did_not_run():
    assert not read_usage(CLAUDE | {"server_tool_use": {"web_search_requests": 0}}).sums_rounds


@pytest.mark.parametrize(
    ("fields", "edited"),
    [
        ({}, False),
        ({"context_management": {"applied_edits": []}}, False),
        ({"context_management": {"applied_edits": [{"type": "clear_tool_uses_20250919"}]}}, True),
        ({"input_transformations": [{"type": "thinking_mismatch_allowed"}]}, False),
        ({"input_transformations": [{"type": "thinking_dropped"}]}, True),
    ],
)
def test_the_server_says_that_it_edited_the_prompt(fields, edited):
    body = {"usage": CLAUDE} | fields
    message = BetaMessage.construct(**body)
    for usage in (read_usage(body["usage"], body), read_usage(message.usage, message)):
        assert (usage.prompt, usage.edited_by_server) == (1_000, edited)


def test_the_serving_host_is_compared_and_not_kept():
    first, again, other = (read_usage(CHAT, {"provider": name}).serving_host for name in ("North", "North", "South"))
    assert first == again != other
    assert b"North" not in first


def test_a_server_side_compaction_is_missing_from_the_sums():
    compaction = {"type": "compaction", "input_tokens": 100, "output_tokens": 82, "cache_creation_input_tokens": 55_096}
    answer = {"input_tokens": 229, "output_tokens": 8, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    usage = read_usage(answer | {"iterations": [compaction, answer | {"type": "message"}]})
    assert (usage.prompt, usage.read, usage.write, usage.output) == (55_425, 0, 55_096, 90)
    assert usage.edited_by_server


@pytest.mark.parametrize(("long", "lifetime"), [(0, 1_800), (300, 43_200)])
def test_openai_says_for_how_long_it_wrote(long, lifetime):
    split = {"cache_write_tokens_details": {"ttl_30m_tokens": 300 - long, "ttl_12h_tokens": long}}
    assert read_usage(RESPONSES | {"input_tokens_details": DETAILS | split}).written_lifetime == lifetime


@pytest.mark.parametrize(("echo", "lifetime"), [("in_memory", 300), ("24h", None)])
def test_openai_echoes_its_retention(echo, lifetime):
    assert read_usage(RESPONSES, {"prompt_cache_retention": echo}).written_lifetime == lifetime
