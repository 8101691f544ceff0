"""What is known of each provider's prompt cache: one row a cache, the same in every host.

A row says what to expect, and usage outranks it. docs/reference/providers.md gives the sources, and marks
what is assumed.
"""

import re
from dataclasses import replace

from ..model.cache_rules import AN_HOUR, AT_MOST_A_DAY, CacheRules, Reach

_MINUTE = 60

_LONGEST_NAME = 256  # characters of a provider's or model's name that are looked at


def _settings(everything: str = "", system: str = "", messages: str = "") -> dict[str, Reach]:
    groups: dict[Reach, str] = {"all": everything, "system": system, "messages": messages}
    return {name: reach for reach, names in groups.items() for name in names.split()}


_EFFORT = "reasoning reasoning_effort reasoningEffort"
_CLAUDE_SETTINGS = _settings(
    # Thinking and effort always reach the messages, and on some models the tools and the system prompt too.
    everything="anthropic-beta anthropic_beta betas mcp_servers thinking output_config additionalModelRequestFields "
    + _EFFORT,
    system="speed output_format response_format outputConfig",
    messages="tool_choice toolConfig context_management",
)
_GPT_SETTINGS = _settings(
    everything="prompt_cache_key service_tier parallel_tool_calls text response_format verbosity context_management "
    f"prompt {_EFFORT}",
    messages="conversation",
)
_GEMINI_SETTINGS = _settings(
    everything="cachedContent cacheControl toolConfig tool_choice response_format thinkingConfig thinking_level "
    + _EFFORT
)
_DEEPSEEK_SETTINGS = _settings(everything=f"user_id thinking {_EFFORT}", system="tool_choice response_format")
_TEMPLATE_SETTINGS = _GPT_SETTINGS | _settings(everything="chat_template_kwargs enable_thinking thinking cachedContent")

_CLAUDE = CacheRules(
    "claude",
    needs_markers=True,
    increment=1,
    lifetime=5 * _MINUTE,
    longer_lifetime=AN_HOUR,
    write_ratios=(1.25, 2),
    look_back=20,
    tool_preamble=350,
    toggles=True,
    invalidates=_CLAUDE_SETTINGS,
)
_NEWER_CLAUDE = replace(_CLAUDE, strips_old_reasoning=False)
_NOVA = CacheRules("nova", needs_markers=True, increment=1, lifetime=5 * _MINUTE, invalidates=_settings("toolConfig"))
_GPT = CacheRules("gpt", ignores_markers=True, increment=128, lifetime=5 * _MINUTE, invalidates=_GPT_SETTINGS)
# The longer lifetime is for a request that was kept in memory, as is the default under zero data retention.
_GPT_FOR_A_DAY = replace(_GPT, name="gpt-24h", lifetime=AT_MOST_A_DAY, longer_lifetime=AT_MOST_A_DAY)
_GPT_5_6 = CacheRules(
    "gpt-5.6",
    increment=128,
    lifetime=30 * _MINUTE,
    longer_lifetime=12 * AN_HOUR,
    write_ratios=(1.25, 2),
    breakpoints=True,
    strips_old_reasoning=False,
    invalidates=_GPT_SETTINGS,
)
_GEMINI = CacheRules("gemini", minimum=4_096, increment=2_048, strips_old_reasoning=False, invalidates=_GEMINI_SETTINGS)
_DEEPSEEK = CacheRules(
    "deepseek",
    system_first=True,
    ignores_markers=True,
    minimum=64,
    lifetime=2 * AN_HOUR,
    invalidates=_DEEPSEEK_SETTINGS,
)
_UNKNOWN = CacheRules("unknown", invalidates=_TEMPLATE_SETTINGS)

# Providers that run one cache for every model, whatever it is called. A row applies if its word is in their name.
_BY_PROVIDER = {
    "deepseek": _DEEPSEEK,
    "groq": replace(_UNKNOWN, name="groq", system_first=True, ignores_markers=True, lifetime=2 * AN_HOUR),
    "moonshot": replace(
        _UNKNOWN, name="kimi", ignores_markers=True, lifetime=5 * _MINUTE, longer_lifetime=AN_HOUR, write_ratios=(1, 2)
    ),
}

# The first pattern found in the model's name decides. Dots and underscores in the name have become hyphens, and a
# version is never followed by a digit, so that the date in `claude-opus-4-20250514` is not taken for one.
_BY_MODEL = {
    r"(sonnet|haiku)-(5-[5-9]|[6-9])\b|(opus|fable|mythos)-[5-9]\b": replace(
        _NEWER_CLAUDE, name="claude-5.5", minimum=512
    ),
    r"sonnet-(4-6|5)\b|4-6-sonnet|opus-4-8\b": replace(_NEWER_CLAUDE, name="claude-sonnet-4.6"),
    r"opus-4-7\b|4-7-opus|mythos-preview": replace(_NEWER_CLAUDE, name="claude-opus-4.7", minimum=2_048),
    r"opus-4-[56]\b|4-[56]-opus": replace(_NEWER_CLAUDE, name="claude-opus-4.5", minimum=4_096),
    r"3-(5-)?haiku|haiku-3\b": replace(_CLAUDE, name="claude-haiku-3", minimum=2_048),
    r"haiku": replace(_CLAUDE, name="claude-haiku-4.5", minimum=4_096),
    r"claude|\b(sonnet|opus)\b": _CLAUDE,
    r"\bnova-(\d-)?(micro|lite|pro|premier)": _NOVA,
    r"gpt-oss|qwen|qwq": replace(_UNKNOWN, name="open-system-first", system_first=True),
    r"glm|kimi|minimax": replace(_UNKNOWN, name="open-tools-first"),
    r"gpt-(6-[2-9]|[7-9])\b": replace(_GPT_5_6, name="gpt-6.2", instructions_never_cached=True),
    r"gpt-(5-[6-9]|6)\b": _GPT_5_6,
    r"gpt-5-5\b": replace(_GPT, name="gpt-5.5", increment=2_048, lifetime=30 * _MINUTE),
    r"gpt-(4-1|5|5-[1-4])(-codex(-max|-mini)?|-chat)?(-latest|-\d{4}.*)?$": _GPT_FOR_A_DAY,
    r"gpt-[345]|^(openai[/:])?o[134]\b": _GPT,
    r"gemini-[12]\b": replace(_GEMINI, name="gemini-2.5", minimum=2_048),
    r"gemini": _GEMINI,
    r"deepseek": _DEEPSEEK,
    # Bedrock's name for a model that the account has set up. Nearly all that cache there need markers.
    r"application-inference-profile|:provisioned-model/|:prompt/": replace(_CLAUDE, model_unknown=True),
}

# Where a seller refuses the longer lifetime for these models, or is not known to take it.
_NO_LONGER_LIFETIME = {
    "aws": r"gpt|claude-3|(sonnet|opus)-4-(1-)?20|arn:.*(application|provisioned|prompt)",
    "azure": r"gpt-(5-[6-9]|[6-9])",
    "moonshot": r"kimi-k2|moonshot-v1",
    "openrouter": r"gpt",
}

# For a model that no pattern knows, such as a deployment's own name, the format is all there is to go by.
_BY_FORMAT = {"anthropic": replace(_CLAUDE, model_unknown=True), "gemini": _GEMINI, "gemini-interactions": _GEMINI}
ROWS = (_UNKNOWN, *_BY_PROVIDER.values(), *_BY_MODEL.values(), *_BY_FORMAT.values())


def rules_for(provider: str | None, model: str | None, format: str) -> CacheRules:
    """The cache that serves this model at this provider. Nothing of the arguments is kept."""
    provider, model = _normal(provider), _normal(model)
    rules = _at_seller(_row(provider, model, format), provider, model)
    if _leaves_zero_out(rules, provider, format):
        return replace(rules, zero_left_out=True)
    return rules


def _at_seller(rules: CacheRules, provider: str, model: str) -> CacheRules:
    if provider == "anthropic" and rules.look_back:
        return replace(rules, merges_tool_blocks=True)
    if provider == "azure" and rules is _GPT_FOR_A_DAY:  # there, the day has to be asked for
        return replace(rules, lifetime=_GPT.lifetime)
    for seller, pattern in _NO_LONGER_LIFETIME.items():
        if seller in provider and re.search(pattern, model):
            return replace(rules, longer_lifetime=None)
    return rules


def _normal(name: str | None) -> str:
    return re.sub(r"[._ ]", "-", (name or "")[:_LONGEST_NAME].lower())


def _row(provider: str, model: str, format: str) -> CacheRules:
    for word, rules in _BY_PROVIDER.items():
        if word in provider:
            return rules
    for pattern, rules in _BY_MODEL.items():
        if re.search(pattern, model):
            return rules
    if format == "dsh" and "anthropic" in provider:  # the harness has one format for all its providers
        return _BY_FORMAT["anthropic"]
    return _BY_FORMAT.get(format, _UNKNOWN)


def _leaves_zero_out(rules: CacheRules, provider: str, format: str) -> bool:
    """Only where the cache is known to report its reads: elsewhere, silence may mean that nobody counted."""
    if rules.name.startswith("gemini"):
        return format in ("gemini", "gemini-interactions", "dsh") or "google" in provider
    if format == "bedrock-converse":
        return rules.needs_markers and not rules.model_unknown
    return format == "dsh" and rules.lifetime is not None
