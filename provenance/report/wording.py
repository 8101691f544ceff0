"""Puts one finding, or one row of the account, into words. The sentences are those of `model/kinds.py`."""

from collections.abc import Callable, Sequence

from ..model.change import Origin
from ..model.evidence import Known
from ..model.kinds import CAUSES, DETAILS, VARIANTS, cure_for, pattern_row, row_for
from ..safety.limits import Reason
from ..safety.names import WITHHELD
from .account_fields import FindingValue, PaidAgain

When = Callable[[int], str]  # a request's number, as a host wants it shown

_NAMES_SHOWN = 4
_GROWN_FROM = 50  # tokens
_RESPONSES_ONLY = 43_200  # a lifetime that OpenAI refuses in Chat Completions
_REASONS: dict[Reason, str] = {
    "too_large": "the request is too large",
    "too_deep": "the request is nested too deeply, or holds a cycle",
    "too_many_messages": "too many messages",
    "too_many_tools": "too many tools",
    "malformed": "the request does not fit its format",
    "unsupported_value": "the request holds a value that cannot be read safely, such as a generator",
    "unknown_format": "the format is unknown",
    "bad_conversation": "the conversation is neither an id nor an object that can be weakly referenced",
    "forgotten": "earlier requests were forgotten to make room for other conversations",
    "busy": "the observer was busy",
    "error": "reading the request raised an error",
}
_ORIGINS: dict[Origin, str] = {
    "tool_results": "tool results",
    "injected": "injected context",
    "user": "user messages",
    "assistant": "answers",
    "media": "images and files",
    "summary": "summaries",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def in_short(tokens: int) -> str:
    return f"{tokens / 1e6:,.1f}M" if tokens >= 1_000_000 else f"{tokens:,}"


def percent(part: float, whole: float) -> str:
    share = 100 * part / max(1, whole)
    return "<1%" if 0 < share < 1 else f"{share:.0f}%"


def money(cost: float) -> str:
    return "<$0.01" if cost < 0.005 else f"${cost:,.2f}"


def duration(seconds: int) -> str:
    if seconds < 120:
        return f"{seconds} s"
    if seconds < 7_200:
        return f"{seconds / 60:.3g} min"
    return f"{seconds / 3_600:,.0f} h"


def origin_words(origin: Origin, name: str | None = None) -> str:
    words = _ORIGINS.get(origin, origin)
    return f"{words} ({name})" if name else words


def sentence(value: FindingValue) -> str:
    count = value.count or 1
    several = f" ({value.places} such changes)" if value.places and value.count is None else ""
    template = pattern_row(value.pattern) or row_for(value.kind, value.name)
    variant = VARIANTS.get((value.kind, value.action or value.origin))
    return ((variant or template.sentence) + several + _size(value)).format_map(
        {
            "part": "the system prompt" if value.kind == "system_changed" else f"message {value.index}",
            "budget": f"{value.budgetBytes or 0:,}",
            "file": f"{value.fileBytes or 0:,}",
            "kept": f"{value.keptBytes or 0:,}",
            "name": value.name,
            "index": value.index,
            "count": value.count,
            "category": value.category,
            "tokens": f"{value.tokens or 0:,}",
            "messages": counted(count, "message"),
            "were": "was" if count == 1 else "were",
            "at": _at(value),
            "before": f"{_at(value)} before" if value.places else "before",
            "tools": f"{count} tools ({listed(value.names)})" if value.names else f"tool {value.name}",
            "switch": _switch(value),
            "place": _place(value),
            "offset": f", {_place(value)}" if value.offset or value.block or (value.line or 0) > 1 else "",
            "sections": listed(value.sections or []),
            "skills": _skills(value),
            "detail": DETAILS[value.detail].words if value.detail else "",
            "action": "dropped from the request, though nobody removed it"
            if value.action == "dropped"
            else value.action,
            "origin": origin_words(value.origin, value.name) if value.origin else "",
            "extra_tokens": f": {value.tokens:,} tokens too many" if value.tokens else "",
            "cause": CAUSES[value.cause].clause if value.cause else "",
            "reason": _REASONS[value.reason] if value.reason else "",
        }
    )


def _size(value: FindingValue) -> str:
    """Whose content a change was in, and by how much that grew. A few tokens are not worth the words."""
    if abs(value.grown or 0) < _GROWN_FROM:
        return ""
    whose = " of {origin}" if value.origin else ""
    return f", {'adding' if (value.grown or 0) > 0 else 'taking away'} about {abs(value.grown or 0):,} tokens{whose}"


def cure(value: FindingValue) -> str:
    if row := pattern_row(value.pattern):
        return row.cure
    return cure_for(value.kind, value.name, value.detail)


def finding_line(finding: Known[FindingValue], own: int | None = None, when: When = str) -> str:
    """`own` is the conversation whose report this is, if it is one's."""
    value = finding.value
    total = f"; {value.totalTokens:,} in all" if value.totalTokens and value.times > 1 else ""
    if value.conversations:
        where = f"{value.times} times in {value.conversations} conversations{by_agent(value.agent)}"
    else:
        where = _requests(value.firstRequest, value.request, value.times, value.conversation, value.agent, own, when)
    return f"{where}: {sentence(value)}{total} [{finding.status}]"


def row_clause(row: PaidAgain) -> str:
    """Why its tokens were paid again, as a clause."""
    clause = CAUSES[row.cause].clause
    if row.cause == "not_shared" and row.by:
        return f"{clause}: from one to the next, {sentence(row.by)}"
    if row.by:
        return ", and ".join(map(sentence, (row.by, *(row.also or ()))))
    if row.pauseSeconds and row.lifetimeSeconds:
        pauses = "a pause of" if row.times == 1 else "pauses of up to"
        return f"{clause}, after {pauses} {duration(row.pauseSeconds)}; it lasts {duration(row.lifetimeSeconds)}"
    if row.pauseSeconds:
        return f"the cache probably expired during a pause, the longest of which was {duration(row.pauseSeconds)}"
    if row.markedTokens is not None:
        return f"only about {row.markedTokens:,} tokens were marked, below the model's minimum"
    return clause


def row_line(row: PaidAgain, own: int | None = None, when: When = str) -> str:
    agent = row.by.agent if row.by else None
    if row.firstRequest is None or row.request is None:
        where = counted(row.times, "time") + by_agent(agent)
    else:
        where = _requests(row.firstRequest, row.request, row.times, row.conversation, agent, own, when)
    return f"{where}: {row_clause(row)}"


def row_cure(row: PaidAgain) -> str:
    """What to do about it: the text after "Do: "."""
    if row.longerLifetimeSeconds and row.longerLifetimeSavesTokens is not None:
        return _lifetime_cure(row, _lifetime_words(row.longerLifetimeSeconds), row.longerLifetimeSavesTokens)
    if row.cause == "expired":
        return "compact before a long pause, or send the next request sooner."
    text = cure(row.by) if row.by and row.cause == "changed" else CAUSES[row.cause].cure
    if row.also and row.cause == "changed":
        cures = dict.fromkeys([text, *map(cure, row.also)])
        text = f"{'; and '.join(cures)}. Each of these changes stops the read, so fixing one saves little"
    if row.by and row.by.kind != "compacted" and (row.unmarkedTokens or 0) >= 0.8 * row.tokens:
        return "put a cache marker on the last message that stays as it is: most of this lay ahead of the change."
    if row.unmarkedTokens and 10 * row.unmarkedTokens >= row.tokens:
        return f"{text}. A cache marker just ahead of the change would save {row.unmarkedTokens:,} of these."
    return f"{text}."


def _lifetime_words(seconds: int) -> str:
    return "one-hour" if seconds == 3_600 else f"{seconds // 3_600}-hour"


def _lifetime_cure(row: PaidAgain, longer: str, tokens: int) -> str:
    cost = row.longerLifetimeSavesCost
    amount = f"the price of {abs(tokens):,} tokens" if cost is None else money(abs(cost))
    if (tokens if cost is None else cost) > 0:
        where = " Only the Responses API takes it." if row.longerLifetimeSeconds == _RESPONSES_ONLY else ""
        return f"ask for the {longer} lifetime. Here it would have saved {amount}.{where}"
    why = f"would have cost {amount} more" if tokens else "would not have helped"
    return f"compact before a long pause. The {longer} lifetime {why}."


def _requests(first: int, last: int, times: int, of: int | None, agent: str | None, own: int | None, when: When) -> str:
    is_other = own is not None and of not in (None, own)
    if is_other:
        when = str  # a host's times are those of its own requests
    text = f"request {when(last)}" if first == last else f"requests {when(first)}-{when(last)}"
    if times > 1:
        text += f", {times} times"
    if is_other and agent in (None, WITHHELD):
        return f"conversation {of}, {text}"
    return text + by_agent(agent)


def by_agent(agent: str | None) -> str:
    return "" if agent in (None, WITHHELD) else f", in {agent}"


def _at(value: FindingValue) -> str:
    if value.places:
        return f"in {value.places} places, from"
    return "at" if value.count == 1 else "from"


def _place(value: FindingValue) -> str:
    if value.sections:
        return f"in {listed(value.sections)}"
    if value.block or (value.line or 0) > 1:  # a first line may be the whole text
        return f"at line {value.line:,} of block {value.block}" if value.block else f"at line {value.line:,}"
    if value.offset is None:
        return "somewhere"
    return f"after character {value.offset:,}" if value.offset else "in its first 256 characters"


def _switch(value: FindingValue) -> str:
    if value.before == value.after or None in (value.before, value.after):
        return ""
    return f" from {value.before} to {value.after}"


def _skills(value: FindingValue) -> str:
    changes = (
        ("added", value.added),
        ("removed", value.removed),
        ("the request no longer has the text of", value.dropped),
    )
    return "; ".join(f"{how} {listed(names)}" for how, names in changes if names)
