"""pydantic-ai's model settings: those that are sent, and the cache markers that the others stand for."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from ...formats.builtin import as_serialised
from ...model.cache_rules import CacheRules
from ...safety.limits import Budget

Item = dict[str, Any]

# A family of model classes, and the prefixes of the settings that it reads.
FAMILIES = {
    "anthropic": ("anthropic",),
    "bedrock": ("bedrock",),
    "google": ("google",),
    "openrouter": ("openrouter", "openai"),
    "openai": ("openai",),
}
# Settings, without their prefix, that steer the client. At this hook the history is always whole.
_NOT_SENT = {"timeout", "request_timeout", "first_event_timeout", "reasoning_deadline", "max_retries", "extra_headers"}
_NOT_SENT |= {"previous_response_id", "previous_message_id", "conversation_id", "continuous_usage_stats", "transport"}
_NOT_SENT |= {"betas", "labels", "request_metadata"}
_RENAMED = {
    "effort": "output_config",
    "text_verbosity": "verbosity",
    "reasoning_summary": "reasoning",
    "cached_content": "cachedContent",
    "additional_model_requests_fields": "additionalModelRequestFields",
}
_PARTS = ("tool_definitions", "instructions", "messages")
_CACHE_SETTINGS = {"cache": "messages"} | {f"cache_{part}": part for part in _PARTS}


@dataclass(slots=True)
class Markers:
    key: str | None = None  # what a marker is called, if this model is sent any
    lifetimes: dict[str, str] = field(default_factory=dict)  # by the part of the prompt whose end is marked

    def put(self, part: str, items: list[Item]) -> None:
        if self.key and items and part in self.lifetimes:
            items[-1][self.key] = {"ttl": self.lifetimes[part]}


def read_settings(
    given: Item, parameters: Any, family: str, rules: CacheRules, retentions: Collection[str]
) -> tuple[Item, Markers]:
    """`retentions` are the lifetimes that the model's profile lets it ask for."""
    budget = Budget()
    sent: Item = {}
    marked: Item = {}
    for key in sorted(given, key=len):  # a provider's own form of a setting wins
        name = _own_name(key, family)
        if name is None or name in _NOT_SENT or key == "cache":
            continue
        if name in _CACHE_SETTINGS:
            part = _CACHE_SETTINGS[name]
            marked[part] = marked.get(part) or given[key]
        else:
            sent[_RENAMED.get(name, name)] = as_serialised(given[key], budget)
    # The setting that all providers share counts only if none of the provider's own is given.
    if not marked:
        marked = _parts_cached_by(given.get("cache", parameters.cache))
        if family == "openai" and "30m" in retentions and marked["instructions"]:
            sent.setdefault("prompt_cache_options", _openai_cache_options(marked, retentions))
    lifetimes = {part: value if type(value) is str else "5m" for part, value in marked.items() if value}
    if rules.needs_markers and family in ("anthropic", "bedrock", "openrouter"):
        return sent, Markers("cache_control", lifetimes)
    if family == "openai" and sent.get("prompt_cache_options"):
        return sent, Markers("prompt_cache_breakpoint", {"instructions": ""} if "instructions" in lifetimes else {})
    return sent, Markers()


def _openai_cache_options(marked: Item, retentions: Collection[str]) -> Item:
    is_long = marked["instructions"] == "12h" and "12h" in retentions
    return {"mode": "implicit" if "messages" in marked else "explicit", "ttl": "12h" if is_long else "30m"}


def _own_name(key: str, family: str) -> str | None:
    """The name without its prefix, or None for another provider's setting."""
    prefix, _, name = key.partition("_")
    if prefix not in FAMILIES:
        return key
    return name.removeprefix("interactions_") if prefix in FAMILIES[family] else None


def _parts_cached_by(cache: Any) -> Item:
    if type(cache) is not dict:
        return dict.fromkeys(_PARTS, cache)
    parts = _PARTS if cache.get("messages", True) else _PARTS[:-1]
    return dict.fromkeys(parts, cache.get("retention", True))
