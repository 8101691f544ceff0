"""What each kind of finding and each cause of a cost means, and what to do about it.

Each is a whole sentence, and a cure is the text after "Do: ". `report/wording.py` translates them and fills in the
braces. `{at}` is an address in brackets, such as " (index 7, line 35)", or nothing. `tools/catalogue.py` takes every
sentence of these tables for translation, so they need no mark.
"""

from dataclasses import dataclass

from .change import Cause, Detail, Kind, Part, Pattern, Verdict


@dataclass(frozen=True)
class Words:
    sentence: str
    cure: str = ""  # where it is empty, that of the finding's kind serves
    several: str = ""  # the sentence for a count above one


@dataclass(frozen=True)
class KindRow(Words):
    part: Part | None = None  # of the request that it changes, if it does
    advisory: bool = False  # it is about what the context holds, and says nothing of a stable prefix


@dataclass(frozen=True)
class CauseRow(Words):
    verdict: Verdict = "uncached"


KINDS: dict[Kind, KindRow] = {
    "provider_changed": KindRow(
        "The provider changed{at}.", "keep a conversation at one provider: each has its own cache.", part="route"
    ),
    "model_changed": KindRow(
        "The model changed{at}.", "keep a conversation on one model, or switch while it is short.", part="route"
    ),
    "setting_changed": KindRow(
        "The setting {name} changed.", "keep this setting the same for the whole conversation.", part="settings"
    ),
    "system_changed": KindRow(
        "The system prompt changed{at}.",
        "keep the system prompt fixed. Send what changes in the latest message, and leave it there in later requests.",
        part="system",
    ),
    "tool_added": KindRow(
        "The tool {name} was added.",
        "connect all tools before the first request, or load them on demand.",
        "{count} tools were added: {names}.",
        part="tools",
    ),
    "tool_removed": KindRow(
        "The tool {name} was removed.",
        "keep the list of tools fixed, and refuse a call instead of hiding its tool.",
        "{count} tools were removed: {names}.",
        part="tools",
    ),
    "tool_changed": KindRow(
        "The definition of the tool {name} changed.",
        "keep live data out of tool definitions: return it from a call.",
        "The definitions of {count} tools changed: {names}.",
        part="tools",
    ),
    "tools_reordered": KindRow("The tools were sent in another order{at}.", "sort the tools by name.", part="tools"),
    "message_changed": KindRow(
        "An earlier message changed{at}.",
        "send earlier messages exactly as before, and append what is new.",
        "{count} earlier messages changed{at}.",
        part="messages",
    ),
    "messages_removed": KindRow(
        "A message was removed from the history{at}.",
        "trim the history rarely, and in large steps: at its limit, drop the older half.",
        "{count} messages were removed from the history{at}.",
        part="messages",
    ),
    "messages_inserted": KindRow(
        "A message was inserted into the history{at}.",
        "append retrieved context and memories to the history, and leave them there in later requests.",
        "{count} messages were inserted into the history{at}.",
        part="messages",
    ),
    "compacted": KindRow(
        "A message was compacted{at}.",
        "nothing, if it is rare: what a summary keeps has to be cached again.",
        "{count} messages were compacted{at}.",
        part="messages",
    ),
    "pruned": KindRow(
        "A message was pruned{at}.",
        "prune many results at once, not one at each step.",
        "{count} messages were pruned{at}.",
        part="messages",
    ),
    "instructions_changed": KindRow(
        "An instruction file was replaced ({category}).", "check that the agent still has the rules you expect."
    ),
    "skills_changed": KindRow("The skills changed.", "install skills before the session starts."),
    "context_changed": KindRow("The injected context changed{at}.", "inject only what changed, and only when it does."),
    "content_repeated": KindRow(
        "The same content is in the prompt {count} times, in {origin}.",
        "send it once, and refer to the earlier copy. If a memory adds it at each turn, give it once in the "
        "system prompt instead.",
        advisory=True,
    ),
    "large_addition": KindRow(
        "One step added {tokens:,} tokens, mostly {origin}.",
        "limit its size, or return it in pages: every later request carries it.",
        advisory=True,
    ),
    "prompt_truncated": KindRow(
        "The server seems to cut the prompts: they grew by about {tokens:,} tokens that it did not count.",
        "raise the server's context length, or compact before it is reached.",
        advisory=True,
    ),
    "summary_lossy": KindRow(
        "A summary lost {count} of the edited files' paths, which is over half.",
        "tell the summariser to keep the edited files and the user's values exactly.",
        advisory=True,
    ),
    "request_repeated": KindRow(
        "The same request was sent {count} times.",
        "cap the retries, and raise the client's time limit if the answer takes longer.",
        advisory=True,
    ),
    "window_full": KindRow(
        "The prompt fills the model's context window.",
        "compact or trim the history sooner, or raise the context length.",
        advisory=True,
    ),
    "count_implausible": KindRow(
        "The provider counted {tokens:,} prompt tokens, far more than the request can have.",
        "check the provider's bill; this request is left out of the account.",
        advisory=True,
    ),
    "cache_missed": KindRow("{tokens:,} tokens were paid twice.", "see its cause."),
    "not_observed": KindRow("A request was not observed.", "see its reason."),
}


_CLOCK = "move the time or counter to the end of the latest message, and leave it there in later requests."
# What differs between two versions. The sentence follows that of the kind.
DETAILS: dict[Detail, Words] = {
    "shape": Words(
        "The text is the same but its form is not, such as a string instead of blocks.",
        "build it in one way: always a string, or always the same blocks.",
    ),
    "whitespace": Words("Only whitespace differs.", "build it once, and send the same string each time."),
    "digits": Words("Only digits differ, so it is probably a clock or counter.", _CLOCK),
    "date": Words("Only a date differs.", _CLOCK),
    "tag": Words(
        "Only a UUID or a hex id differs.",
        "leave the id out, or put it in the latest message and leave it there in later requests.",
    ),
    "text": Words(""),
    "description": Words("The description differs."),
    "schema": Words("The schema differs."),
    "key_order": Words(
        "Only the order of the keys differs.", "serialise it the same way each time, as with sorted keys."
    ),
    "ids": Words("Only the ids differ.", "keep the ids that the model gave its calls."),
    "reasoning": Words(
        "The reasoning blocks differ.", "send reasoning blocks back as they came, in every later request."
    ),
    "media": Words("The images or files differ.", "drop old images rarely, and many at once."),
}


CAUSES: dict[Cause, CauseRow] = {
    "rounding": CauseRow("The cache stores whole blocks of tokens only.", "nothing.", verdict="reused"),
    "below_minimum": CauseRow(
        "The part that could be cached was shorter than the model's minimum.",
        "put a cache marker later, as on the last message.",
    ),
    "no_marker": CauseRow(
        "Repeated content had no cache marker after it, and this model caches nothing without one.",
        "put cache markers (`cache_control` for Claude) at the end of the system prompt and on the last message.",
    ),
    "never_cached": CauseRow(
        "This model never caches `instructions`.", "send them as a developer message at the start of the input."
    ),
    "expired": CauseRow(
        "The cache expired.", "ask for a longer lifetime, or compact before a pause.", verdict="expired"
    ),
    "changed": CauseRow(
        "The start of the prompt changed.", "keep the start of the request fixed, and only append.", verdict="broken"
    ),
    "marker_ignored": CauseRow(
        "Cache markers were sent, but the provider cached nothing.",
        "check that no proxy or gateway on the way drops them.",
    ),
    "look_back": CauseRow(
        "One step added more content blocks than the provider searches for a cache hit.",
        "keep a second marker where the previous request ended.",
    ),
    "server_edit": CauseRow(
        "The server cleared, stripped or moved part of the prompt.",
        "have it keep earlier reasoning, and clear results rarely. If it moves later system messages to the "
        "top, send them as user messages.",
    ),
    "routing": CauseRow(
        "The request went to another server, which did not have the cache.",
        "pin the upstream provider, or send a session or cache key, such as `prompt_cache_key`.",
    ),
    "cache_off": CauseRow(
        "This server or gateway never reads from a cache.", "turn on prefix caching at the server or gateway."
    ),
    "not_shared": CauseRow(
        "Conversations start differently, so they cannot share what they have in common.",
        "put what they share first, and what differs after it. If the model takes cache markers, put one between.",
    ),
    "concurrent": CauseRow(
        "Requests with the same prefix were sent at once, before the first had filled the cache.",
        "send one first, and the rest when its answer has begun.",
    ),
    "evicted": CauseRow(
        "Other conversations pushed this prompt out of the cache.", "give the server more cache slots or memory."
    ),
    "unexplained": CauseRow(
        "The cache missed, though no change was seen in the request.",
        "look for a proxy that edits requests, or a change of API key; a rare miss is normal.",
        verdict="unexplained",
    ),
}

# Where a change looks like one of these habits, its words take the place of its kind's. Like those, they do not say
# that the cache missed: only usage can tell, and such a change may be free.
PATTERNS: dict[Pattern, Words] = {
    "reminder": Words(
        "Each request ends with the same reminder, and new turns are inserted ahead of it.",
        "put the reminder in the system prompt, or leave each copy where it was sent.",
    ),
    "history_ahead": Words(
        "New turns are inserted ahead of files or other context that was already sent{at}.",
        "put files and other context that does not change ahead of the history, and append new turns at the end.",
    ),
    "growing": Words(
        "A message changed{at}. It is rebuilt each time with more text, such as the history or files.",
        "send what is added as new messages at the end, and put any line that is rewritten after them. If the"
        " model takes cache markers, put one ahead of that line.",
    ),
    "rewritten": Words(
        "A long message, such as a repository map or a block of files, was rewritten{at}.",
        "rewrite that message rarely, or send the part that changes after the history. If the model takes cache "
        "markers, put one ahead of that part.",
    ),
}

# Kinds that have other words for one `pattern`, `action`, `origin` or `name`.
VARIANTS: dict[tuple[Kind, str | None], Words] = {
    ("system_changed", "growing"): Words(
        "The system prompt changed{at}. It is rebuilt each time with more text, such as the history or files."
    ),
    ("instructions_changed", "added"): Words("An instruction file was added ({category})."),
    ("instructions_changed", "removed"): Words("An instruction file was removed ({category})."),
    ("instructions_changed", "dropped"): Words(
        "An instruction file was dropped from the request, though nobody removed it ({category})."
    ),
    ("instructions_changed", "truncated"): Words(
        "An instruction file was cut from {fileBytes:,} to {keptBytes:,} bytes ({category})."
    ),
    ("instructions_changed", "omitted"): Words(
        "An instruction file was left out, to fit {budgetBytes:,} bytes ({category})."
    ),
    ("summary_lossy", "user"): Words("A summary lost {count} of the values that the user typed, which is over half."),
    ("setting_changed", "other"): Words(
        "A top-level key of the request changed. It is no known setting, so it is not named.",
        "compare the top-level keys of the two requests, and keep them the same.",
    ),
    # Parts of a cache's key that are told as settings, though they are no key of the body.
    ("setting_changed", "anthropic-beta"): Words(
        "The anthropic-beta header changed.", "send the same flags in every request."
    ),
    ("setting_changed", "citations"): Words(
        "Citations were turned on or off.", "have them on from the first request, or never."
    ),
    ("setting_changed", "images"): Words(
        "The first image was added, or the last one removed.",
        "nothing: this provider then reads the history anew, once.",
    ),
}
