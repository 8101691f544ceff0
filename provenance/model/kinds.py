"""What each kind of finding and each cause of a cost means, and what to do about it.

The text of a report and docs/findings.md both take their sentences from here.
"""

from dataclasses import dataclass

from .change import Cause, Detail, Kind, Part, Pattern, Verdict


@dataclass(frozen=True)
class KindRow:
    part: Part | None  # of the request that it changes, if it does
    sentence: str  # `report/wording.py` fills in the braces
    cure: str
    advisory: bool = False  # it is about what the context holds, and says nothing of a stable prefix


KINDS: dict[Kind, KindRow] = {
    "provider_changed": KindRow(
        "route", "the provider changed{switch}", "keep a conversation at one provider: each has its own cache"
    ),
    "model_changed": KindRow(
        "route", "the model changed{switch}", "keep a conversation on one model, or switch while it is short"
    ),
    "setting_changed": KindRow(
        "settings", "setting {name} changed", "keep this setting the same for the whole conversation"
    ),
    "system_changed": KindRow(
        "system",
        "the system prompt changed {place} ({detail})",
        "keep the system prompt fixed. Send what changes in the latest message, and leave it there in later requests",
    ),
    "tool_added": KindRow(
        "tools", "{tools} {were} added", "connect all tools before the first request, or load them on demand"
    ),
    "tool_removed": KindRow(
        "tools", "{tools} {were} removed", "keep the list of tools fixed, and refuse a call instead of hiding its tool"
    ),
    "tool_changed": KindRow(
        "tools", "{tools} changed ({detail})", "keep live data out of tool definitions: return it from a call"
    ),
    "tools_reordered": KindRow("tools", "tools were reordered from index {index}", "sort the tools by name"),
    "message_changed": KindRow(
        "messages",
        "{messages} changed {at} index {index}{offset} ({detail})",
        "send earlier messages exactly as before, and append what is new",
    ),
    "messages_removed": KindRow(
        "messages",
        "{messages} {were} removed {at} index {index}",
        "trim the history rarely, and in large steps: at its limit, drop the older half",
    ),
    "messages_inserted": KindRow(
        "messages",
        "{messages} {were} inserted {before} index {index}",
        "append retrieved context and memories to the history, and leave them there in later requests",
    ),
    "compacted": KindRow(
        "messages",
        "{messages} {were} compacted {at} index {index}",
        "nothing, if it is rare: what a summary keeps has to be cached again",
    ),
    "pruned": KindRow(
        "messages", "{messages} {were} pruned {at} index {index}", "prune many results at once, not one at each step"
    ),
    "instructions_changed": KindRow(
        None, "an instruction file ({category}) was {action}", "check that the agent still has the rules you expect"
    ),
    "skills_changed": KindRow(None, "skills changed ({skills})", "install skills before the session starts"),
    "context_changed": KindRow(
        None, "the injected context changed in {sections}", "inject only what changed, and only when it does"
    ),
    "content_repeated": KindRow(
        None,
        "the same content is in the prompt {count} times, in {origin}{extra_tokens}",
        "send it once, and refer to the earlier copy",
        advisory=True,
    ),
    "large_addition": KindRow(
        None,
        "one step added {tokens} tokens, most in {origin}",
        "cap or page it: every later request carries it",
        advisory=True,
    ),
    "prompt_truncated": KindRow(
        None,
        "requests grew by about {tokens} tokens that the server did not count, so it seems to cut them",
        "raise the server's context length, or compact before it is reached",
        advisory=True,
    ),
    "summary_lossy": KindRow(
        None,
        "a summary lost {count} of the edited paths, over half",
        "tell the summariser to keep the edited files and the user's values exactly",
        advisory=True,
    ),
    "request_repeated": KindRow(
        None,
        "the same request was sent {count} times",
        "cap the retries, and raise the client's time limit if the answer takes longer",
        advisory=True,
    ),
    "window_full": KindRow(
        None,
        "the prompt fills the model's context window",
        "compact or trim the history sooner, or raise the context length",
        advisory=True,
    ),
    "count_implausible": KindRow(
        None,
        "the provider counted {tokens} prompt tokens, far more than the request can have",
        "check the provider's bill; this request is left out of the account",
        advisory=True,
    ),
    "cache_missed": KindRow(None, "{tokens} tokens were paid again, as {cause}", "see its cause"),
    "not_observed": KindRow(None, "not observed: {reason}", "see its reason"),
}


@dataclass(frozen=True)
class DetailRow:
    words: str
    cure: str | None = None  # where it is more exact than its kind's


_TICKS = "move what ticks to the end of the latest message, and leave it there in later requests"
DETAILS: dict[Detail, DetailRow] = {
    "shape": DetailRow("same text, other form", "build it in one way: always a string, or always the same blocks"),
    "whitespace": DetailRow("only whitespace", "build it once, and send the same string each time"),
    "digits": DetailRow("only digits: a clock or counter?", _TICKS),
    "date": DetailRow("only a date", _TICKS),
    "tag": DetailRow("only a UUID or hex tag", "leave the id out, or put it in the latest message for good"),
    "text": DetailRow("text"),
    "description": DetailRow("description"),
    "schema": DetailRow("schema"),
    "key_order": DetailRow("only key order", "serialise it the same way each time, as with sorted keys"),
    "ids": DetailRow("only ids", "keep the ids that the model gave its calls"),
    "reasoning": DetailRow("reasoning blocks", "send reasoning blocks back as they came, in every later request"),
    "media": DetailRow("images or files", "drop old images rarely, and many at once"),
}


@dataclass(frozen=True)
class CauseRow:
    clause: str
    cure: str
    verdict: Verdict = "uncached"


CAUSES: dict[Cause, CauseRow] = {
    "rounding": CauseRow("the cache works in steps", "nothing", "reused"),
    "below_minimum": CauseRow(
        "what could be cached was below the model's minimum", "put a cache marker later, as on the last message"
    ),
    "no_marker": CauseRow(
        "no cache marker covered them", "put cache markers at the end of the system prompt and on the last message"
    ),
    "never_cached": CauseRow(
        "this model never caches `instructions`", "send them as a developer message at the start of the input"
    ),
    "expired": CauseRow("the cache expired", "ask for a longer lifetime, or compact before a pause", "expired"),
    "changed": CauseRow("the prefix changed", "keep the start of the request fixed, and only append", "broken"),
    "marker_ignored": CauseRow(
        "cache markers were sent but not honoured", "check that no proxy or gateway on the way drops them"
    ),
    "look_back": CauseRow(
        "a step added more blocks than the provider looks back over",
        "keep a second marker where the previous request ended",
    ),
    "server_edit": CauseRow(
        "the server cleared, stripped or moved content",
        "have it keep earlier reasoning, and clear results rarely. If it moves later system messages to the top, "
        "send them as user messages",
    ),
    "routing": CauseRow(
        "the request went to another server", "pin the upstream provider, or send a session or cache key"
    ),
    "cache_off": CauseRow("this route never reads from a cache", "turn on prefix caching at the server or gateway"),
    "not_shared": CauseRow(
        "conversations could not share their start",
        "put what they share first, and what differs after it. If the model takes cache markers, put one between",
    ),
    "concurrent": CauseRow(
        "requests with one prefix were sent at once", "send one first, and the rest when its answer has begun"
    ),
    "evicted": CauseRow("other conversations pushed it out of the cache", "give the server more cache slots or memory"),
    "unexplained": CauseRow(
        "the cache missed for no visible reason",
        "look for a proxy that edits requests, or a change of API key; a rare miss is normal",
        "unexplained",
    ),
}


# Parts of a cache's key that are told as settings, though they are no key of the body.
OTHER_SETTINGS: dict[str | None, KindRow] = {
    "anthropic-beta": KindRow("settings", "the anthropic-beta header changed", "send the same flags in every request"),
    "citations": KindRow(
        "settings", "citations were turned on or off", "have them on from the first request, or never"
    ),
    "images": KindRow(
        "settings",
        "the first image came or the last one went",
        "nothing: this provider then reads the history anew, once",
    ),
}


# Where a change looks like one of these habits, its words take the place of its kind's.
PATTERNS: dict[Pattern, KindRow] = {
    "reminder": KindRow(
        "messages",
        "each request ends with the same reminder, and new turns are inserted ahead of it",
        "put the reminder in the system prompt, or leave each copy where it was sent",
    ),
    "history_ahead": KindRow(
        "messages",
        "new turns were inserted at index {index}, ahead of content that had been sent before",
        "put files and other standing context ahead of the history, and append new turns at the end",
    ),
    "growing": KindRow(
        None,
        "{part} holds text that keeps growing, such as the history or files{offset}",
        "send what is added as new messages at the end, and put any line that is rewritten after them. "
        "If the model takes cache markers, put one ahead of that line",
    ),
    "rewritten": KindRow(
        "messages",
        "message {index} was rewritten{offset}, ahead of the history",
        "rewrite it rarely, or move it after the history. If the model takes cache markers, put one ahead of it",
    ),
}


def pattern_row(pattern: Pattern | None) -> KindRow | None:
    return PATTERNS[pattern] if pattern else None


# Kinds that have another sentence for one `action` or `origin`.
VARIANTS: dict[tuple[Kind, str | None], str] = {
    ("instructions_changed", "truncated"): "an instruction file ({category}) was cut from {file} to {kept} bytes",
    ("instructions_changed", "omitted"): "an instruction file ({category}) was left out, to fit {budget} bytes",
    ("summary_lossy", "user"): "a summary lost {count} of the values that the user typed, over half",
}


def row_for(kind: Kind, name: str | None) -> KindRow:
    if kind == "setting_changed" and name in OTHER_SETTINGS:
        return OTHER_SETTINGS[name]
    return KINDS[kind]


def cure_for(kind: Kind, name: str | None, detail: Detail | None) -> str:
    if detail and (cure := DETAILS[detail].cure):
        return cure
    return row_for(kind, name).cure
