"""A finding as a typed value. `kinds.py` says what each kind means."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

from ..safety.limits import Reason

Kind = Literal[
    "provider_changed",
    "model_changed",
    "setting_changed",
    "system_changed",
    "tool_added",
    "tool_removed",
    "tool_changed",
    "tools_reordered",
    "message_changed",
    "messages_removed",
    "messages_inserted",
    "compacted",
    "pruned",
    "instructions_changed",
    "skills_changed",
    "context_changed",
    "content_repeated",
    "large_addition",
    "prompt_truncated",
    "summary_lossy",
    "request_repeated",
    "window_full",
    "count_implausible",
    "cache_missed",
    "not_observed",
]
Detail = Literal[
    "shape",
    "whitespace",
    "digits",
    "date",
    "tag",
    "text",
    "description",
    "schema",
    "key_order",
    "ids",
    "reasoning",
    "media",
]
# A usual habit of agents that a change looks like.
Pattern = Literal["reminder", "history_ahead", "growing", "rewritten"]
Cause = Literal[
    "rounding",
    "below_minimum",
    "no_marker",
    "never_cached",
    "expired",
    "changed",
    "marker_ignored",
    "look_back",
    "server_edit",
    "routing",
    "cache_off",
    "not_shared",
    "concurrent",
    "evicted",
    "unexplained",
]
Origin = Literal[
    "tools",
    "system",
    "instructions",
    "skills",
    "injected",
    "tool_results",
    "user",
    "assistant",
    "reasoning",
    "media",
    "summary",
]
Action = Literal["added", "replaced", "removed", "dropped", "truncated", "omitted"]
Category = Literal["workspace-root", "workspace-nested", "outside-workspace"]
Verdict = Literal["cold", "reused", "broken", "expired", "uncached", "unexplained"]
# What is known to have escaped the observer. `unread`: a model request in a format that it does not read.
Missing = Literal["request", "process", "connection", "record", "unread"]
Doubt = Literal["uncounted", "unanswered", "unmatched", "forgotten"]  # why the account cannot judge some tokens
# What a host's plugins add to the bill without breaking the cache.
OverheadKind = Literal["injected", "plugin_calls"]
Part = Literal["route", "settings", "tools", "system", "messages"]
Rewrite = Literal["compacted", "pruned", "folded"]  # what a host says it did to a message; folded: into its prompt


@dataclass(slots=True)
class Change:
    """It holds no fingerprint. docs/reference/findings.md says which kind has which fields."""

    kind: Kind
    name: str | None = None
    detail: Detail | None = None
    sections: tuple[str, ...] | None = None
    action: Action | None = None
    category: Category | None = None
    added: tuple[str, ...] | None = None
    removed: tuple[str, ...] | None = None
    dropped: tuple[str, ...] | None = None
    verdict: Verdict | None = None
    cause: Cause | None = None
    origin: Origin | None = None
    reason: Reason | None = None
    # Changes that differ only in the fields from here on are repeats of one another.
    names: tuple[str, ...] | None = None
    before: str | None = None
    after: str | None = None
    index: int | None = None
    count: int | None = None
    places: int | None = None
    offset: int | None = None
    block: int | None = None
    line: int | None = None
    grown: int | None = None
    pattern: Pattern | None = None
    tokens: int | None = None
    budgetBytes: int | None = None
    fileBytes: int | None = None
    keptBytes: int | None = None

    @property
    def slot(self) -> tuple[object, ...]:
        """Equal for changes that are repeats of one another."""
        return _what_happened(self) if self.kind in HISTORY_KINDS else _what_changed(self)


_SLOT_FIELDS = "kind name detail sections action category added removed dropped verdict cause origin reason".split()
_what_changed = attrgetter(*_SLOT_FIELDS)
# For these, `origin` and `name` only say whose content it mostly was.
HISTORY_KINDS = frozenset({"message_changed", "messages_removed", "messages_inserted", "compacted", "pruned"})
_what_happened = attrgetter("kind", "detail")
