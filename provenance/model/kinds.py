"""What each kind of finding and each cause of a cost means, and what to do about it.

Each is a whole sentence, and a cure is the text after "Do: ". `report/wording.py` translates them and fills in the
braces. `{at}` is an address in brackets, such as " (index 7, line 35)", or nothing.
"""

from dataclasses import dataclass

from .change import Cause, Detail, Kind, Part, Pattern, Verdict
from .language import msgid


@dataclass(frozen=True)
class KindRow:
    part: Part | None  # of the request that it changes, if it does
    sentence: str
    cure: str
    several: str | None = None  # the sentence for a count above one
    advisory: bool = False  # it is about what the context holds, and says nothing of a stable prefix


KINDS: dict[Kind, KindRow] = {
    "provider_changed": KindRow(
        "route",
        msgid("The provider changed{at}."),
        msgid("keep a conversation at one provider: each has its own cache."),
    ),
    "model_changed": KindRow(
        "route",
        msgid("The model changed{at}."),
        msgid("keep a conversation on one model, or switch while it is short."),
    ),
    "setting_changed": KindRow(
        "settings",
        msgid("The setting {name} changed."),
        msgid("keep this setting the same for the whole conversation."),
    ),
    "system_changed": KindRow(
        "system",
        msgid("The system prompt changed{at}."),
        msgid(
            "keep the system prompt fixed. Send what changes in the latest message, and leave it there in later "
            "requests."
        ),
    ),
    "tool_added": KindRow(
        "tools",
        msgid("The tool {name} was added."),
        msgid("connect all tools before the first request, or load them on demand."),
        msgid("{count} tools were added: {names}."),
    ),
    "tool_removed": KindRow(
        "tools",
        msgid("The tool {name} was removed."),
        msgid("keep the list of tools fixed, and refuse a call instead of hiding its tool."),
        msgid("{count} tools were removed: {names}."),
    ),
    "tool_changed": KindRow(
        "tools",
        msgid("The definition of the tool {name} changed."),
        msgid("keep live data out of tool definitions: return it from a call."),
        msgid("The definitions of {count} tools changed: {names}."),
    ),
    "tools_reordered": KindRow(
        "tools", msgid("The tools were sent in another order{at}."), msgid("sort the tools by name.")
    ),
    "message_changed": KindRow(
        "messages",
        msgid("An earlier message changed{at}."),
        msgid("send earlier messages exactly as before, and append what is new."),
        msgid("{count} earlier messages changed{at}."),
    ),
    "messages_removed": KindRow(
        "messages",
        msgid("A message was removed from the history{at}."),
        msgid("trim the history rarely, and in large steps: at its limit, drop the older half."),
        msgid("{count} messages were removed from the history{at}."),
    ),
    "messages_inserted": KindRow(
        "messages",
        msgid("A message was inserted into the history{at}."),
        msgid("append retrieved context and memories to the history, and leave them there in later requests."),
        msgid("{count} messages were inserted into the history{at}."),
    ),
    "compacted": KindRow(
        "messages",
        msgid("A message was compacted{at}."),
        msgid("nothing, if it is rare: what a summary keeps has to be cached again."),
        msgid("{count} messages were compacted{at}."),
    ),
    "pruned": KindRow(
        "messages",
        msgid("A message was pruned{at}."),
        msgid("prune many results at once, not one at each step."),
        msgid("{count} messages were pruned{at}."),
    ),
    "instructions_changed": KindRow(
        None,
        msgid("An instruction file was replaced ({category})."),
        msgid("check that the agent still has the rules you expect."),
    ),
    "skills_changed": KindRow(None, msgid("The skills changed."), msgid("install skills before the session starts.")),
    "context_changed": KindRow(
        None, msgid("The injected context changed{at}."), msgid("inject only what changed, and only when it does.")
    ),
    "content_repeated": KindRow(
        None,
        msgid("The same content is in the prompt {count} times, in {origin}."),
        msgid(
            "send it once, and refer to the earlier copy. If a memory adds it at each turn, give it once in the "
            "system prompt instead."
        ),
        advisory=True,
    ),
    "large_addition": KindRow(
        None,
        msgid("One step added {tokens:,} tokens, mostly {origin}."),
        msgid("cap or page it: every later request carries it."),
        advisory=True,
    ),
    "prompt_truncated": KindRow(
        None,
        msgid("The server seems to cut the prompts: they grew by about {tokens:,} tokens that it did not count."),
        msgid("raise the server's context length, or compact before it is reached."),
        advisory=True,
    ),
    "summary_lossy": KindRow(
        None,
        msgid("A summary lost {count} of the edited files' paths, which is over half."),
        msgid("tell the summariser to keep the edited files and the user's values exactly."),
        advisory=True,
    ),
    "request_repeated": KindRow(
        None,
        msgid("The same request was sent {count} times."),
        msgid("cap the retries, and raise the client's time limit if the answer takes longer."),
        advisory=True,
    ),
    "window_full": KindRow(
        None,
        msgid("The prompt fills the model's context window."),
        msgid("compact or trim the history sooner, or raise the context length."),
        advisory=True,
    ),
    "count_implausible": KindRow(
        None,
        msgid("The provider counted {tokens:,} prompt tokens, far more than the request can have."),
        msgid("check the provider's bill; this request is left out of the account."),
        advisory=True,
    ),
    "cache_missed": KindRow(None, msgid("{tokens:,} tokens were paid twice."), msgid("see its cause.")),
    "not_observed": KindRow(None, msgid("A request was not observed."), msgid("see its reason.")),
}


@dataclass(frozen=True)
class DetailRow:
    sentence: str  # it follows its kind's
    cure: str | None = None  # where it is more exact than its kind's


_CLOCK = msgid("move the time or counter to the end of the latest message, and leave it there in later requests.")
DETAILS: dict[Detail, DetailRow] = {
    "shape": DetailRow(
        msgid("The text is the same but its form is not, such as a string instead of blocks."),
        msgid("build it in one way: always a string, or always the same blocks."),
    ),
    "whitespace": DetailRow(
        msgid("Only whitespace differs."), msgid("build it once, and send the same string each time.")
    ),
    "digits": DetailRow(msgid("Only digits differ, so it is probably a clock or counter."), _CLOCK),
    "date": DetailRow(msgid("Only a date differs."), _CLOCK),
    "tag": DetailRow(
        msgid("Only a UUID or a hex id differs."), msgid("leave the id out, or put it in the latest message for good.")
    ),
    "text": DetailRow(""),
    "description": DetailRow(msgid("The description differs.")),
    "schema": DetailRow(msgid("The schema differs.")),
    "key_order": DetailRow(
        msgid("Only the order of the keys differs."), msgid("serialise it the same way each time, as with sorted keys.")
    ),
    "ids": DetailRow(msgid("Only the ids differ."), msgid("keep the ids that the model gave its calls.")),
    "reasoning": DetailRow(
        msgid("The reasoning blocks differ."), msgid("send reasoning blocks back as they came, in every later request.")
    ),
    "media": DetailRow(msgid("The images or files differ."), msgid("drop old images rarely, and many at once.")),
}


@dataclass(frozen=True)
class CauseRow:
    sentence: str
    cure: str
    verdict: Verdict = "uncached"


CAUSES: dict[Cause, CauseRow] = {
    "rounding": CauseRow(msgid("The cache stores whole blocks of tokens only."), msgid("nothing."), "reused"),
    "below_minimum": CauseRow(
        msgid("The part that could be cached was shorter than the model's minimum."),
        msgid("put a cache marker later, as on the last message."),
    ),
    "no_marker": CauseRow(
        msgid("Repeated content had no cache marker after it, and this model caches nothing without one."),
        msgid("put cache markers at the end of the system prompt and on the last message."),
    ),
    "never_cached": CauseRow(
        msgid("This model never caches `instructions`."),
        msgid("send them as a developer message at the start of the input."),
    ),
    "expired": CauseRow(
        msgid("The cache expired."), msgid("ask for a longer lifetime, or compact before a pause."), "expired"
    ),
    "changed": CauseRow(
        msgid("The start of the prompt changed."),
        msgid("keep the start of the request fixed, and only append."),
        "broken",
    ),
    "marker_ignored": CauseRow(
        msgid("Cache markers were sent, but the provider cached nothing."),
        msgid("check that no proxy or gateway on the way drops them."),
    ),
    "look_back": CauseRow(
        msgid("One step added more content blocks than the provider searches for a cache hit."),
        msgid("keep a second marker where the previous request ended."),
    ),
    "server_edit": CauseRow(
        msgid("The server cleared, stripped or moved part of the prompt."),
        msgid(
            "have it keep earlier reasoning, and clear results rarely. If it moves later system messages to the "
            "top, send them as user messages."
        ),
    ),
    "routing": CauseRow(
        msgid("The request went to another server, which did not have the cache."),
        msgid("pin the upstream provider, or send a session or cache key."),
    ),
    "cache_off": CauseRow(
        msgid("This server or gateway never reads from a cache."),
        msgid("turn on prefix caching at the server or gateway."),
    ),
    "not_shared": CauseRow(
        msgid("Conversations start differently, so they cannot share what they have in common."),
        msgid(
            "put what they share first, and what differs after it. If the model takes cache markers, put one between."
        ),
    ),
    "concurrent": CauseRow(
        msgid("Requests with the same prefix were sent at once, before the first had filled the cache."),
        msgid("send one first, and the rest when its answer has begun."),
    ),
    "evicted": CauseRow(
        msgid("Other conversations pushed this prompt out of the cache."),
        msgid("give the server more cache slots or memory."),
    ),
    "unexplained": CauseRow(
        msgid("The cache missed, though no change was seen in the request."),
        msgid("look for a proxy that edits requests, or a change of API key; a rare miss is normal."),
        "unexplained",
    ),
}

# Parts of a cache's key that are told as settings, though they are no key of the body.
OTHER_SETTINGS: dict[str | None, KindRow] = {
    "anthropic-beta": KindRow(
        "settings", msgid("The anthropic-beta header changed."), msgid("send the same flags in every request.")
    ),
    "citations": KindRow(
        "settings", msgid("Citations were turned on or off."), msgid("have them on from the first request, or never.")
    ),
    "images": KindRow(
        "settings",
        msgid("The first image was added, or the last one removed."),
        msgid("nothing: this provider then reads the history anew, once."),
    ),
}

# Where a change looks like one of these habits, its words take the place of its kind's.
PATTERNS: dict[Pattern, KindRow] = {
    "reminder": KindRow(
        "messages",
        msgid(
            "Each request ends with the same reminder, and new turns are inserted ahead of it, so the reminder is"
            " never read from the cache."
        ),
        msgid("put the reminder in the system prompt, or leave each copy where it was sent."),
    ),
    "history_ahead": KindRow(
        "messages",
        msgid(
            "New turns are inserted ahead of files or other context that was already sent{at}, so that context is"
            " not read from the cache."
        ),
        msgid("put files and other standing context ahead of the history, and append new turns at the end."),
    ),
    "growing": KindRow(
        None,
        msgid(
            "One message is rebuilt with more text each time{at}, such as the history or files, so nothing after "
            "the change is read from the cache."
        ),
        msgid(
            "send what is added as new messages at the end, and put any line that is rewritten after them. If the"
            " model takes cache markers, put one ahead of that line."
        ),
    ),
    "rewritten": KindRow(
        "messages",
        msgid(
            "A long message ahead of the history, such as a repository map or a block of files, was "
            "rewritten{at}, so what follows it is not read from the cache."
        ),
        msgid(
            "rewrite that message rarely, or move it after the history. If the model takes cache markers, put one"
            " ahead of it."
        ),
    ),
}

# Kinds that have another sentence for one `pattern`, `action` or `origin`.
VARIANTS: dict[tuple[Kind, str | None], str] = {
    ("system_changed", "growing"): msgid(
        "The system prompt is rebuilt with more text each time{at}, such as the history or files, so nothing "
        "after the change is read from the cache."
    ),
    ("instructions_changed", "added"): msgid("An instruction file was added ({category})."),
    ("instructions_changed", "removed"): msgid("An instruction file was removed ({category})."),
    ("instructions_changed", "dropped"): msgid(
        "An instruction file was dropped from the request, though nobody removed it ({category})."
    ),
    ("instructions_changed", "truncated"): msgid(
        "An instruction file was cut from {fileBytes:,} to {keptBytes:,} bytes ({category})."
    ),
    ("instructions_changed", "omitted"): msgid(
        "An instruction file was left out, to fit {budgetBytes:,} bytes ({category})."
    ),
    ("summary_lossy", "user"): msgid("A summary lost {count} of the values that the user typed, which is over half."),
}
