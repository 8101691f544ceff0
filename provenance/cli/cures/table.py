"""Each framework's setting for a problem, or the news that it has none.

A row enters only with a trial in tools/cures/trials.py, which applies the code that the row gives to the real framework
and sees the waste fall.
"""

from typing import Literal, NamedTuple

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


# The format of the requests for which a problem's settings work. Those for the other problems work for all.
API_OF: dict[Problem | None, str] = {
    "no_marker": "anthropic",
    "needs_an_hour": "anthropic",
    "needs_12_hours": "openai-responses",
    "no_usage": "openai-chat",
}


class Cure(NamedTuple):
    framework: str
    client: str | None
    problem: Problem
    text: str

    def is_for(self, caller: Caller | None) -> bool:
        return caller is not None and caller.framework == self.framework and self.client in (None, caller.client)


_MARKER = '{"type": "ephemeral"}'
_HOUR_MARKER = '{"type": "ephemeral", "ttl": "1h"}'
_MARKED_TEXT = f'[{{"type": "text", "text": ..., "cache_control": {_MARKER}}}]'
_POINTS = '[{"location": "message", "role": "system"}, {"location": "message", "index": -1}]'
_USAGE = '{"include_usage": True}'
_LITELLM_HOUR = f'Add `"control": {_HOUR_MARKER}` to each of the `cache_control_injection_points`.'

# By the framework, and by the client if the settings work only through that one. A text follows "Do: ", but for an
# expiry it follows the general advice.
_TEXTS: dict[tuple[str, str | None], dict[Problem, str]] = {
    ("anthropic", None): {
        "no_marker": (
            f"pass `cache_control={_MARKER}` to `messages.create`, and give the system prompt as "
            f"`system={_MARKED_TEXT}`."
        ),
        "needs_an_hour": f"Make each `cache_control` `{_HOUR_MARKER}`.",
    },
    ("openai", None): {
        "no_usage": f"pass `stream_options={_USAGE}` to `chat.completions.create`.",
        "needs_12_hours": 'Pass `prompt_cache_options={"ttl": "12h"}` to `responses.create`.',
    },
    ("litellm", None): {
        "no_marker": f"pass `cache_control_injection_points={_POINTS}` to `completion`.",
        "needs_an_hour": _LITELLM_HOUR,
        "no_usage": f"pass `stream_options={_USAGE}` to `completion`.",
    },
    ("langchain", "anthropic"): {
        "no_marker": (
            "pass `middleware=[AnthropicPromptCachingMiddleware()]`, from `langchain_anthropic.middleware`, to "
            f"`create_agent`. If you call the model yourself, pass `cache_control={_MARKER}` to `invoke`, and give the "
            f"system message's content as `{_MARKED_TEXT}`."
        ),
        "needs_an_hour": 'Use `AnthropicPromptCachingMiddleware(ttl="1h")`.',
    },
    ("langchain", "openai"): {
        "no_usage": "pass `stream_usage=True` to `ChatOpenAI`.",
    },
    ("pydantic-ai", None): {
        "no_marker": 'pass `model_settings={"cache": True}` to `Agent`.',
        "needs_an_hour": 'Pass `model_settings={"cache": "1h"}` to `Agent`.',
    },
    ("openai-agents", "litellm"): {
        "no_marker": f'pass `extra_args={{"cache_control_injection_points": {_POINTS}}}` to `ModelSettings`.',
        "needs_an_hour": _LITELLM_HOUR,
    },
    ("openai-agents", None): {
        "needs_12_hours": 'Pass `prompt_cache_options={"ttl": "12h"}` to `ModelSettings`.',
        "no_usage": "pass `include_usage=True` to `ModelSettings`.",
    },
    ("smolagents", None): {
        "no_marker": f"pass `cache_control_injection_points={_POINTS}` to `LiteLLMModel`.",
        "needs_an_hour": _LITELLM_HOUR,
    },
    ("google-adk", None): {
        "no_marker": (
            "run the agent in an `App`, and give that `context_cache_config=ContextCacheConfig()`, from "
            "`google.adk.agents.context_cache_config`."
        ),
        "needs_an_hour": "Use `ContextCacheConfig(ttl_seconds=3600)`.",
        "system_changed": (
            "keep the system prompt fixed. If an agent's `instruction` holds session state, move its fixed text to "
            "`static_instruction`: the rest is then sent as a message."
        ),
    },
    ("agno", "anthropic"): {
        "no_marker": (
            f'pass `cache_system_prompt=True` and `request_params={{"cache_control": {_MARKER}}}` to `Claude`.'
        ),
        "needs_an_hour": (
            f'Pass `extended_cache_time=True` and `request_params={{"cache_control": {_HOUR_MARKER}}}` to `Claude`.'
        ),
    },
    ("agno", None): {
        "clock": (
            "give the time in the latest message, not in the system prompt. If Agno adds it, set "
            "`add_datetime_to_context=False`."
        ),
        "system_changed": (
            "keep the system prompt fixed, and give what changes in the message that you pass to `run`. If Agno adds "
            "the session state, set `add_session_state_to_context=False`."
        ),
        "messages_removed": (
            "if Agno trims the history, to 3 runs by default, raise the limit, as with `num_history_runs=100`. No "
            "setting trims it in large steps. A long history can cost more than it saves, so compare the bill with "
            "--baseline."
        ),
    },
    ("crewai", "anthropic"): {
        "no_marker": (
            f"install crewai[litellm], and pass `is_litellm=True, cache_control_injection_points={_POINTS}` to `LLM`. "
            "CrewAI's own client marks only the system prompt and the task, and has no setting for the steps after "
            "them."
        ),
    },
    ("crewai", None): {
        "clock": (
            "give the time in the task, not in the system prompt. If `inject_date` adds it, set "
            '`date_format="%Y-%m-%d"`.'
        ),
    },
    ("dspy", None): {
        "no_marker": (
            'pass `prompt_cache=dspy.lm15.CacheConfig(prefix="stable")` to `dspy.LM`. That marks the instructions, but '
            "no history after them."
        ),
        "needs_an_hour": 'Add `retention="long"` to the `CacheConfig`.',
    },
    ("llamaindex", "anthropic"): {
        "no_marker": (
            f'pass `additional_kwargs={{"cache_control": {_MARKER}}}` to `Anthropic`. That pays off only where a '
            "conversation goes on: no setting marks the system prompt."
        ),
        "needs_an_hour": f'Pass `additional_kwargs={{"cache_control": {_HOUR_MARKER}}}` to `Anthropic`.',
    },
    ("llamaindex", None): {
        "system_changed": (
            "keep the system prompt fixed, and give what changes in the latest message. If `ContextChatEngine` adds "
            "what it retrieves, use `SimpleChatEngine`, and call the retriever yourself."
        ),
    },
    ("llamaindex", "openai"): {
        "no_usage": f'pass `additional_kwargs={{"stream_options": {_USAGE}}}` to `OpenAI`.',
    },
    ("aider", None): {
        "no_marker": (
            "start aider with `--cache-prompts`. That leaves the latest turns unmarked, and works only for a model "
            "name that aider lists: claude-sonnet-4-5, but not anthropic/claude-sonnet-4-5."
        ),
        "no_usage": "start aider with `--no-stream`.",
        "message_changed": (
            "if the repository map changes, start aider with `--map-refresh manual`, and type /map-refresh when you "
            "need a new one. No setting helps when a file in the chat changes."
        ),
        "history_ahead": (
            "give the files that need no edits with `--read` or /read-only. aider puts each finished turn ahead of the "
            "other files, and no setting changes that order."
        ),
        "reminder": (
            "nothing. aider ends each request with its rules for edits, and no setting moves them ahead of the history."
        ),
    },
    ("ai-sdk", None): {
        "no_marker": (
            'pass `providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } }` to the call, and give the '
            'system prompt as `system: { role: "system", content, providerOptions }`, with the same options.'
        ),
        "needs_an_hour": 'Make each `cacheControl` `{ type: "ephemeral", ttl: "1h" }`.',
        "no_usage": "pass `includeUsage: true` to `createOpenAICompatible`.",
    },
}
CURES = [Cure(*caller, problem, text) for caller, texts in _TEXTS.items() for problem, text in texts.items()]
