"""Puts one finding, or one row of the account, into whole sentences. Most are those of `model/kinds.py`."""

from collections.abc import Callable, Iterable

from ..model.change import HISTORY_KINDS, Category
from ..model.evidence import Known
from ..model.kinds import CAUSES, DETAILS, KINDS, PATTERNS, VARIANTS, Words
from ..model.language import msgid, tr, trn
from ..safety.limits import Reason
from ..safety.names import WITHHELD
from .account_fields import FindingValue, PaidAgain
from .phrases import capitalised, commas, counted, duration, in_brackets, joined, listed, money, origin_words

When = Callable[[int], str]  # a request's number, as a host wants it shown

_GROWN_FROM = 50  # tokens. Fewer are within the estimate's error
_MOSTLY, _PARTLY = 0.8, 0.1  # of a row's tokens that a marker would save: it is then the cure, or a second one
_REASONS: dict[Reason, str] = {
    "too_large": msgid("It is too large."),
    "too_deep": msgid("It is nested too deeply, or holds a cycle."),
    "too_many_messages": msgid("It has too many messages."),
    "too_many_tools": msgid("It has too many tools."),
    "malformed": msgid("It does not fit its format."),
    "unsupported_value": msgid("It holds a value that cannot be read safely, such as a generator."),
    "unknown_format": msgid("Its format is unknown."),
    "bad_conversation": msgid("Its conversation is neither an id nor an object that can be weakly referenced."),
    "forgotten": msgid("Earlier requests were forgotten to make room for other conversations."),
    "busy": msgid("The observer was busy."),
    "error": msgid("Reading it raised an error."),
}
_CATEGORIES: dict[Category, str] = {
    "workspace-root": msgid("in the project's root"),
    "workspace-nested": msgid("in a subfolder"),
    "outside-workspace": msgid("outside the project"),
}
_NOT_SHARED = {
    "system": msgid("Conversations differ in the system prompt{at}, so the {n:,} tokens after that are not shared."),
    "messages": msgid("Conversations differ in an opening message{at}, so the {n:,} tokens after that are not shared."),
    "tools": msgid("Conversations differ in their tools, so the {n:,} tokens after that are not shared."),
}
_LIFETIME_SETTINGS = {  # by hours
    1: msgid('The setting is `"ttl": "1h"`.'),
    12: msgid('The setting is `"ttl": "12h"` in `prompt_cache_options`. Only the Responses API takes it.'),
    24: msgid('The setting is `"prompt_cache_retention": "24h"`.'),
}


def _words(value: FindingValue) -> list[Words]:
    """All that fit it, the most exact first."""
    variant = VARIANTS.get((value.kind, value.pattern or value.action or value.origin or value.name))
    return [*filter(None, [variant, value.pattern and PATTERNS[value.pattern]]), KINDS[value.kind]]


def what_happened(value: FindingValue) -> str:
    """A finding's first sentence."""
    words = _words(value)[0]
    blanks = {name: field or 0 for name, field in value} | {
        "at": _address(value),
        "names": listed(value.names or []),
        "origin": _whose(value),
        "category": value.category and tr(_CATEGORIES[value.category]),
    }
    return tr(words.several if words.several and (value.count or 1) > 1 else words.sentence, **blanks)


def sentence(value: FindingValue) -> str:
    """All that there is to say of a finding."""
    skills = (
        (msgid("Added: {names}."), value.added),
        (msgid("Removed: {names}."), value.removed),
        (msgid("The request no longer has the text of {names}."), value.dropped),
    )
    return joined(
        what_happened(value),
        _detail(value),
        *(tr(words, names=listed(names)) for words, names in skills if names),
        value.cause and tr(CAUSES[value.cause].sentence),
        value.reason and tr(_REASONS[value.reason]),
        _size(value),
    )


def _detail(value: FindingValue) -> str:
    return tr(DETAILS[value.detail].sentence) if value.detail else ""


def _whose(value: FindingValue) -> str:
    return origin_words(value.origin, value.name) if value.origin else ""


def _size(value: FindingValue) -> str | None:
    """By how much a change grew the prompt, and whose content it was."""
    grown, whose = value.grown or 0, _whose(value)
    if value.kind == "content_repeated" and value.tokens:
        return tr("The extra copies take {tokens:,} tokens in one request.", tokens=value.tokens)
    if abs(grown) < _GROWN_FROM:
        is_news = whose and value.kind in HISTORY_KINDS and value.origin != value.detail  # both may be "reasoning"
        return tr("The change is in {whose}.", whose=whose) if is_news else None
    if grown > 0 and whose:
        return tr("That added about {n:,} tokens, mostly {whose}.", n=grown, whose=whose)
    if grown > 0:
        return tr("It grew by about {n:,} tokens.", n=grown)
    if whose:
        return tr("That removed about {n:,} tokens, mostly {whose}.", n=-grown, whose=whose)
    return tr("It shrank by about {n:,} tokens.", n=-grown)


def _address(value: FindingValue) -> str:
    parts = []
    if value.before != value.after and None not in (value.before, value.after):
        parts.append(tr("from {before} to {after}", before=value.before, after=value.after))
    if value.places:
        parts.append(tr("in {n:,} places", n=value.places))
    if value.index is not None and value.kind != "system_changed":
        is_one = value.count == 1 or value.pattern or value.kind == "messages_inserted"
        parts.append(tr("index {n}", n=value.index) if is_one else tr("from index {n}", n=value.index))
    return in_brackets(commas(*parts, _place_in_text(value)))


def _place_in_text(value: FindingValue) -> str | None:
    if value.sections:
        return tr("in {sections}", sections=listed(value.sections))
    if value.block and value.line:
        return tr("line {line:,} of block {block}", line=value.line, block=value.block)
    if (value.line or 0) > 1:  # a first line may be the whole text
        return tr("line {line:,}", line=value.line)
    if value.offset:
        return tr("after character {n:,}", n=value.offset)
    return tr("in its first 256 characters") if value.offset == 0 and value.kind == "system_changed" else None


def cure(value: FindingValue) -> str:
    """What to do about a finding. A detail's cure is more exact than a kind's, and a pattern's more than either."""
    detail = [DETAILS[value.detail]] if value.detail and not value.pattern else []
    return tr(next(words.cure for words in (*detail, *_words(value)) if words.cure))


def all_of(cures: Iterable[str]) -> str:
    first, *others = dict.fromkeys(cures)
    return joined(first, *(tr("Also, {cure}", cure=each) for each in others))


def finding_text(value: FindingValue, own: int | None = None, when: When = str, everything: bool = False) -> str:
    """`own` is the conversation whose report this is, if it is one's."""
    if value.conversations:
        often = tr("{times:,} times in {n:,} conversations", times=value.times, n=value.conversations)
        where = commas(often, _by_agent(value.agent))
    else:
        where = _requests(value, value.agent, own, when, everything)
    total = value.times > 1 and value.totalTokens
    said = joined(sentence(value), tr("In all, that is {n:,} tokens.", n=total) if total else None)
    return placed(where, said)


def placed(where: str, what: str) -> str:
    return tr("{where}: {what}", where=capitalised(where), what=what)


def finding_line(finding: Known[FindingValue], own: int | None = None) -> str:
    return f"{finding_text(finding.value, own)} [{finding.status}]"


def row_clause(row: PaidAgain, in_brief: bool = False) -> str:
    """Why its tokens were paid twice. In brief, it is one line."""
    general, by, said = tr(CAUSES[row.cause].sentence), row.by, what_happened if in_brief else sentence
    if by and row.cause == "not_shared":
        exact = _NOT_SHARED.get(KINDS[by.kind].part or "")
        if not exact:
            return joined(general, said(by))
        each = row.tokens // max(1, row.times)  # a baseline's file may say 0
        return joined(tr(exact, at=_address(by), n=each), None if in_brief else _difference(by))
    if by and row.also and not in_brief:
        together = tr("These changes come together and each breaks the cache, so fixing one saves little.")
        return "\n- ".join([together, *map(said, (by, *row.also))])
    if by:
        return joined(*map(said, (by, *(row.also or ()))))
    if row.pauseSeconds:
        return _expiry(duration(row.pauseSeconds), row.lifetimeSeconds, row.times)
    if row.markedTokens is not None:
        return tr("The cache markers cover only about {n:,} tokens, below the model's minimum.", n=row.markedTokens)
    return general


def _difference(by: FindingValue) -> str:
    """Between two conversations. Nobody added or removed a tool there, so those words would mislead."""
    if by.kind in ("tool_added", "tool_removed"):
        return tr("Only some of them have {names}.", names=listed(by.names or [by.name or WITHHELD]))
    return sentence(by) if KINDS[by.kind].part == "tools" else _detail(by)


def _expiry(pause: str, lifetime: int | None, times: int) -> str:
    if not lifetime:  # the provider promises none
        return tr("The cache probably expired during a pause of up to {pause}.", pause=pause)
    once = "The cache lasts {lifetime}, and expired during a pause of {pause}."
    often = msgid("The cache lasts {lifetime}, and expired during pauses of up to {pause}.")
    return trn(once, often, times, lifetime=duration(lifetime), pause=pause)


def sent_from(place: str) -> str:
    return tr("Sent from: {place}", place=place)


def row_place(row: PaidAgain, own: int | None = None, when: When = str, everything: bool = False) -> str:
    return _requests(row, row.by.agent if row.by else None, own, when, everything)


def row_line(row: PaidAgain, own: int | None = None, when: When = str) -> str:
    return placed(row_place(row, own, when), row_clause(row, in_brief=bool(row.also)))


def row_cure(row: PaidAgain) -> str:
    """What to do about it: the text after "Do: "."""
    if row.longerLifetimeSeconds and row.longerLifetimeSavesTokens is not None:
        return _lifetime_cure(row, row.longerLifetimeSeconds // 3_600, row.longerLifetimeSavesTokens)
    if row.cause == "expired":
        return tr("compact before a long pause, or send the next request sooner.")
    unmarked = row.unmarkedTokens or 0
    if row.by and row.by.kind != "compacted" and unmarked >= _MOSTLY * row.tokens:
        return tr("put a cache marker on the last message that stays the same: that would save most of these tokens.")
    if unmarked >= _PARTLY * row.tokens > 0:
        marker = tr("A cache marker just ahead of the change would save {n:,} of these tokens.", n=unmarked)
        return joined(_cure_of_the_cause(row), marker)
    return _cure_of_the_cause(row)


def _cure_of_the_cause(row: PaidAgain) -> str:
    if row.by and row.cause == "changed":
        changes = [row.by, *(row.also or ())]
        if any(each.kind == "tool_removed" for each in changes):  # as at a handoff; a fixed list cures both
            changes = [each for each in changes if each.kind != "tool_added"]
        return all_of(map(cure, changes))
    if row.by and row.cause == "not_shared" and KINDS[row.by.kind].part == "tools":
        return tr("give them all the same tools, in the same order.")
    return tr(CAUSES[row.cause].cure)


def _lifetime_cure(row: PaidAgain, hours: int, tokens: int) -> str:
    """Writes cost more with a longer lifetime, so it can pay in one conversation and not in the whole run."""
    cost = row.longerLifetimeSavesCost
    if (tokens if cost is None else cost) > 0:
        said = tr("ask for the {longer} lifetime. Over these requests it would have saved {amount}.")
        said = joined(said, tr(_LIFETIME_SETTINGS.get(hours, "")))
    elif tokens:
        said = tr(
            "compact before a long pause. Over these requests the {longer} lifetime would have cost {amount} more."
        )
    else:
        said = tr("compact before a long pause. The {longer} lifetime would not have helped.")
    amount = tr("the price of {n:,} tokens", n=abs(tokens)) if cost is None else money(abs(cost))
    return said.format(longer=tr("one-hour") if hours == 1 else tr("{n}-hour", n=hours), amount=amount)


def _requests(of: FindingValue | PaidAgain, agent: str | None, own: int | None, when: When, everything: bool) -> str:
    first, last, whose = of.firstRequest, of.request, _by_agent(agent)
    if first is None or last is None:
        return commas(counted(of.times, "request"), whose)
    is_other = own is not None and of.conversation not in (None, own)
    if is_other:
        when = str  # a host's times are those of its own requests
    span = tr("requests {first}-{last}", first=when(first) if everything else first, last=when(last))
    return commas(
        tr("conversation {n}", n=of.conversation) if is_other and not whose else None,
        tr("request {n}", n=when(last)) if first == last else span,
        counted(of.times, "time") if of.times not in (1, last - first + 1) else None,
        whose,
    )


def _by_agent(agent: str | None) -> str | None:
    return None if agent in (None, WITHHELD) else tr("in {agent}", agent=agent)
