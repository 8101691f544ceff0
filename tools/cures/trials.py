"""For each cure, a program that has the problem and the edit that the cure asks for.

An edit puts new text in place of old. A comment such as `# Claude` in a program marks where a setting can be added.
"""

from dataclasses import dataclass, field

from .model import agent_script, editing_script, long_task_script
from .stage import program_of


@dataclass(frozen=True)
class Trial:
    framework: str
    problem: str
    cure: dict
    variant: str = "claude"
    start: dict = field(default_factory=dict)  # edits that both runs have
    shapes: tuple = ("chat",)
    script: object = agent_script
    gap: int = 5  # seconds between requests
    helps: bool = True  # if not, `cure` is the nearest setting, and the table says that there is none

    def sources(self):
        """The program before and after."""
        before = _edited(program_of(self.framework).read_text(), self.start)
        return before, _edited(before, self.cure)


def _edited(source, edits):
    for old, new in edits.items():
        if old.startswith(("# ", "// ")):
            old, new = f"{old}\n", f"{new},  {old}\n"
        assert old in source, old
        source = source.replace(old, new)
    return source


def _markers(framework, edits, hour=None, shapes=("chat", "batch"), **details):
    """Adding markers; and then, with pauses of ten minutes, the edit that makes them last an hour."""
    yield Trial(framework, "no_marker", edits, shapes=shapes, **details)
    if hour:
        yield Trial(framework, "needs_an_hour", hour, start=edits, gap=600, **details)


def _usage(framework, edits):
    return Trial(framework, "no_usage", edits, "stream")


_MARKER = '{"type": "ephemeral"}'
_HOUR = {_MARKER: '{"type": "ephemeral", "ttl": "1h"}'}
_MARKED_POLICY = f'[{{"type": "text", "text": POLICY, "cache_control": {_MARKER}}}]'
_POINTS = '[{"location": "message", "role": "system"}, {"location": "message", "index": -1}]'
_HOUR_POINTS = {'"message",': f'"message", "control": {_HOUR[_MARKER]},'}
_12_HOURS = 'prompt_cache_options={"ttl": "12h"}'
_OPTIONS = 'providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } }'
_ADK = {"# App": "context_cache_config=ContextCacheConfig()"}
_ADK_HOUR = {"ContextCacheConfig()": "ContextCacheConfig(ttl_seconds=3600)"}

TRIALS = (
    *_markers(
        "anthropic",
        {
            "# create": f"cache_control={_MARKER}",
            "system=POLICY": f"system={_MARKED_POLICY}",
        },
        _HOUR,
    ),
    _usage("openai", {"# chat.completions.create": 'stream_options={"include_usage": True}'}),
    Trial("openai", "needs_12_hours", {"# responses.create": _12_HOURS}, "gpt", gap=3_000),
    *_markers("litellm", {"# completion": f"cache_control_injection_points={_POINTS}"}, _HOUR_POINTS),
    _usage("litellm", {"# completion": 'stream_options={"include_usage": True}'}),
    *_markers(
        "langchain",
        {"# create_agent": "middleware=[AnthropicPromptCachingMiddleware()]"},
        {"Middleware()": 'Middleware(ttl="1h")'},
    ),
    *_markers(
        "langchain",
        {"# invoke": f"cache_control={_MARKER}", '"system", POLICY': f'"system", {_MARKED_POLICY}'},
        variant="bare",
    ),
    _usage("langchain", {"# ChatOpenAI": "stream_usage=True"}),
    *_markers("pydantic-ai", {"# Agent": 'model_settings={"cache": True}'}, {'"cache": True': '"cache": "1h"'}),
    *_markers(
        "openai-agents",
        {"# ModelSettings": f'extra_args={{"cache_control_injection_points": {_POINTS}}}'},
        _HOUR_POINTS,
    ),
    Trial("openai-agents", "needs_12_hours", {"# ModelSettings": _12_HOURS}, "gpt", gap=3_000),
    _usage("openai-agents", {"# ModelSettings": "include_usage=True"}),
    *_markers("smolagents", {"# LiteLLMModel": f"cache_control_injection_points={_POINTS}"}, _HOUR_POINTS),
    *_markers("google-adk", _ADK, _ADK_HOUR),
    *_markers("google-adk", _ADK, _ADK_HOUR, variant="litellm"),
    Trial(
        "google-adk",
        "system_changed",
        {' + POLICY if VARIANT == "state" else POLICY': ", static_instruction=POLICY"},
        "state",
    ),
    *_markers(
        "agno",
        {"# Claude": f'cache_system_prompt=True, request_params={{"cache_control": {_MARKER}}}'},
        _HOUR | {"cache_system_prompt=True": "cache_system_prompt=True, extended_cache_time=True"},
    ),
    Trial("agno", "clock", {'add_datetime_to_context=VARIANT == "clock"': "add_datetime_to_context=False"}, "clock"),
    Trial(
        "agno",
        "system_changed",
        {
            'add_session_state_to_context=VARIANT == "state"': "add_session_state_to_context=False",
            "agent.run(text,": 'agent.run(f"{text} Topic: {text[:40]}",',
        },
        "state",
    ),
    Trial("agno", "messages_removed", {'None if VARIANT == "window" else 100': "100"}, "window"),
    Trial(
        "crewai",
        "no_marker",
        {"# LLM": f"is_litellm=True, cache_control_injection_points={_POINTS}"},
        script=long_task_script,
    ),
    Trial("crewai", "clock", {"%Y-%m-%d %H:%M:%S.%f": "%Y-%m-%d"}, "clock"),
    *_markers(
        "dspy",
        {"# LM": 'prompt_cache=dspy.lm15.CacheConfig(prefix="stable")'},
        {'prefix="stable"': 'prefix="stable", retention="long"'},
    ),
    *_markers("llamaindex", {"# Anthropic": f'additional_kwargs={{"cache_control": {_MARKER}}}'}, _HOUR, ("chat",)),
    Trial(
        "llamaindex",
        "system_changed",
        {
            "ContextChatEngine.from_defaults(Pages(), ": "SimpleChatEngine.from_defaults(",
            "engine.chat(text)": "engine.chat(Pages().retrieve(text)[0].text + text)",
        },
        "context",
    ),
    _usage("llamaindex", {"# OpenAI": 'additional_kwargs={"stream_options": {"include_usage": True}}'}),
    Trial("aider", "no_marker", {"# aider": '"--cache-prompts"'}),
    _usage("aider", {"# aider": '"--no-stream"'}),
    Trial("aider", "message_changed", {"# aider": '*"--map-refresh manual".split()'}, "map"),
    Trial("aider", "history_ahead", {'"--file", "policy.py"': '"--read", "policy.py"'}, "edits", script=editing_script),
    Trial("aider", "reminder", {"reminder: sys": "reminder: user"}, "reminder", helps=False),
    *_markers(
        "ai-sdk",
        {
            "// streamText": _OPTIONS,
            "const lookup": f"const content = shop.policy, {{ providerOptions }} = {{ {_OPTIONS} }};\nconst lookup",
            "system: shop.policy": 'system: { role: "system", content, providerOptions }',
        },
        {'type: "ephemeral"': 'type: "ephemeral", ttl: "1h"'},
    ),
    _usage("ai-sdk", {"// createOpenAICompatible": "includeUsage: true"}),
)
