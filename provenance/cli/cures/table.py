"""Each framework's setting for a problem, or the news that it has none.

A row enters only with a trial in tools/cures/trials.py, which applies the code that the row gives to the real framework
and sees the waste fall.
"""

from dataclasses import dataclass
from typing import Literal

from .frameworks import Caller

Problem = Literal[
    "no_marker",
    "needs_an_hour",  # the cache expired, and this longer lifetime would have paid off
    "needs_12_hours",
    "no_usage",  # Chat streams did not ask for it
    "clock",  # in the system prompt
    "system_changed",
    "message_changed",
    "messages_removed",
    "history_ahead",  # of content that was sent before
    "reminder",  # at the end of each request
]


@dataclass(frozen=True)
class Cure:
    framework: str
    problem: Problem
    api: str | None  # the format of the requests that it works for; None for all
    text: str  # follows "Do: "; for an expiry it follows the general advice
    client: str | None = None  # if it works only through this one

    def is_for(self, caller: Caller) -> bool:
        return caller.framework == self.framework and self.client in (None, caller.client)


_MARKER = '{"type": "ephemeral"}'
_HOUR_MARKER = '{"type": "ephemeral", "ttl": "1h"}'
_MARKED_TEXT = f'[{{"type": "text", "text": ..., "cache_control": {_MARKER}}}]'
_POINTS = '[{"location": "message", "role": "system"}, {"location": "message", "index": -1}]'
_USAGE = '{"include_usage": True}'
_LITELLM_HOUR = f'Add `"control": {_HOUR_MARKER}` to each of the `cache_control_injection_points`.'

CURES = (
    Cure(
        "anthropic",
        "no_marker",
        "anthropic",
        f"pass `cache_control={_MARKER}` to `messages.create`, and give the system prompt as `system={_MARKED_TEXT}`.",
    ),
    Cure("anthropic", "needs_an_hour", "anthropic", f"Make each `cache_control` `{_HOUR_MARKER}`."),
    Cure("openai", "no_usage", "openai-chat", f"pass `stream_options={_USAGE}` to `chat.completions.create`."),
    Cure(
        "openai",
        "needs_12_hours",
        "openai-responses",
        'Pass `prompt_cache_options={"ttl": "12h"}` to `responses.create`.',
    ),
    Cure("litellm", "no_marker", "anthropic", f"pass `cache_control_injection_points={_POINTS}` to `completion`."),
    Cure("litellm", "needs_an_hour", "anthropic", _LITELLM_HOUR),
    Cure("litellm", "no_usage", "openai-chat", f"pass `stream_options={_USAGE}` to `completion`."),
    Cure(
        "langchain",
        "no_marker",
        "anthropic",
        "pass `middleware=[AnthropicPromptCachingMiddleware()]`, from `langchain_anthropic.middleware`, to "
        f"`create_agent`. If you call the model yourself, pass `cache_control={_MARKER}` to `invoke`, and give the "
        f"system message's content as `{_MARKED_TEXT}`.",
        client="anthropic",
    ),
    Cure(
        "langchain",
        "needs_an_hour",
        "anthropic",
        'Use `AnthropicPromptCachingMiddleware(ttl="1h")`.',
        client="anthropic",
    ),
    Cure("langchain", "no_usage", "openai-chat", "pass `stream_usage=True` to `ChatOpenAI`.", client="openai"),
    Cure("pydantic-ai", "no_marker", "anthropic", 'pass `model_settings={"cache": True}` to `Agent`.'),
    Cure("pydantic-ai", "needs_an_hour", "anthropic", 'Pass `model_settings={"cache": "1h"}` to `Agent`.'),
    Cure(
        "openai-agents",
        "no_marker",
        "anthropic",
        f'pass `extra_args={{"cache_control_injection_points": {_POINTS}}}` to `ModelSettings`.',
        client="litellm",
    ),
    Cure("openai-agents", "needs_an_hour", "anthropic", _LITELLM_HOUR, client="litellm"),
    Cure(
        "openai-agents",
        "needs_12_hours",
        "openai-responses",
        'Pass `prompt_cache_options={"ttl": "12h"}` to `ModelSettings`.',
    ),
    Cure("openai-agents", "no_usage", "openai-chat", "pass `include_usage=True` to `ModelSettings`."),
    Cure("smolagents", "no_marker", "anthropic", f"pass `cache_control_injection_points={_POINTS}` to `LiteLLMModel`."),
    Cure("smolagents", "needs_an_hour", "anthropic", _LITELLM_HOUR),
    Cure(
        "google-adk",
        "no_marker",
        "anthropic",
        "run the agent in an `App`, and give that `context_cache_config=ContextCacheConfig()`, from "
        "`google.adk.agents.context_cache_config`.",
    ),
    Cure("google-adk", "needs_an_hour", "anthropic", "Use `ContextCacheConfig(ttl_seconds=3600)`."),
    Cure(
        "google-adk",
        "system_changed",
        None,
        "keep the system prompt fixed. If an agent's `instruction` holds session state, move its fixed text to "
        "`static_instruction`: the rest is then sent as a message.",
    ),
    Cure(
        "agno",
        "no_marker",
        "anthropic",
        f'pass `cache_system_prompt=True` and `request_params={{"cache_control": {_MARKER}}}` to `Claude`.',
        client="anthropic",
    ),
    Cure(
        "agno",
        "needs_an_hour",
        "anthropic",
        f'Pass `extended_cache_time=True` and `request_params={{"cache_control": {_HOUR_MARKER}}}` to `Claude`.',
        client="anthropic",
    ),
    Cure(
        "agno",
        "clock",
        None,
        "give the time in the latest message, not in the system prompt. If Agno adds it, set "
        "`add_datetime_to_context=False`.",
    ),
    Cure(
        "agno",
        "system_changed",
        None,
        "keep the system prompt fixed, and give what changes in the message that you pass to `run`. If Agno adds the "
        "session state, set `add_session_state_to_context=False`.",
    ),
    Cure(
        "agno",
        "messages_removed",
        None,
        "if Agno trims the history, to 3 runs by default, raise the limit, as with `num_history_runs=100`. No setting "
        "trims it in large steps. A long history can cost more than it saves, so compare the bill with --baseline.",
    ),
    Cure(
        "crewai",
        "no_marker",
        "anthropic",
        f"install crewai[litellm], and pass `is_litellm=True, cache_control_injection_points={_POINTS}` to `LLM`. "
        "CrewAI's own client marks only the system prompt and the task, and has no setting for the steps after them.",
        client="anthropic",
    ),
    Cure(
        "crewai",
        "clock",
        None,
        'give the time in the task, not in the system prompt. If `inject_date` adds it, set `date_format="%Y-%m-%d"`.',
    ),
    Cure(
        "dspy",
        "no_marker",
        "anthropic",
        'pass `prompt_cache=dspy.lm15.CacheConfig(prefix="stable")` to `dspy.LM`. That marks the instructions, but no '
        "history after them.",
    ),
    Cure("dspy", "needs_an_hour", "anthropic", 'Add `retention="long"` to the `CacheConfig`.'),
    Cure(
        "llamaindex",
        "no_marker",
        "anthropic",
        f'pass `additional_kwargs={{"cache_control": {_MARKER}}}` to `Anthropic`. That pays off only where a '
        "conversation goes on: no setting marks the system prompt.",
        client="anthropic",
    ),
    Cure(
        "llamaindex",
        "needs_an_hour",
        "anthropic",
        f'Pass `additional_kwargs={{"cache_control": {_HOUR_MARKER}}}` to `Anthropic`.',
        client="anthropic",
    ),
    Cure(
        "llamaindex",
        "system_changed",
        None,
        "keep the system prompt fixed, and give what changes in the latest message. If `ContextChatEngine` adds what "
        "it retrieves, use `SimpleChatEngine`, and call the retriever yourself.",
    ),
    Cure(
        "llamaindex",
        "no_usage",
        "openai-chat",
        f'pass `additional_kwargs={{"stream_options": {_USAGE}}}` to `OpenAI`.',
        client="openai",
    ),
    Cure(
        "aider",
        "no_marker",
        "anthropic",
        "start aider with `--cache-prompts`. That leaves the latest turns unmarked, and works only for a model name "
        "that aider lists: claude-sonnet-4-5, but not anthropic/claude-sonnet-4-5.",
    ),
    Cure("aider", "no_usage", "openai-chat", "start aider with `--no-stream`."),
    Cure(
        "aider",
        "message_changed",
        None,
        "if the repository map changes, start aider with `--map-refresh manual`, and type /map-refresh when you need "
        "a new one. No setting helps when a file in the chat changes.",
    ),
    Cure(
        "aider",
        "history_ahead",
        None,
        "give the files that need no edits with `--read` or /read-only. aider puts each finished turn ahead of the "
        "other files, and no setting changes that order.",
    ),
    Cure(
        "aider",
        "reminder",
        None,
        "nothing. aider ends each request with its rules for edits, and no setting moves them ahead of the history.",
    ),
    Cure(
        "ai-sdk",
        "no_marker",
        "anthropic",
        'pass `providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } }` to the call, and give the '
        'system prompt as `system: { role: "system", content, providerOptions }`, with the same options.',
    ),
    Cure("ai-sdk", "needs_an_hour", "anthropic", 'Make each `cacheControl` `{ type: "ephemeral", ttl: "1h" }`.'),
    Cure("ai-sdk", "no_usage", "openai-chat", "pass `includeUsage: true` to `createOpenAICompatible`."),
)
