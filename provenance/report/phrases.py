"""Numbers, amounts, lists and names as a person reads them."""

from collections.abc import Sequence
from unicodedata import east_asian_width

from ..model.change import Origin
from ..model.language import msgid, tr, trn

CENT = 0.01
RUNS = 1_000  # an amount under a cent is also given for this many runs
NAMES_SHOWN = 4
_ORIGINS: dict[Origin, str] = {
    "tools": msgid("tool definitions"),
    "system": msgid("system prompt"),
    "instructions": msgid("instruction files"),
    "skills": msgid("skills"),
    "injected": msgid("injected context"),
    "tool_results": msgid("tool results"),
    "user": msgid("user messages"),
    "assistant": msgid("assistant messages"),
    "reasoning": msgid("reasoning"),
    "media": msgid("images and files"),
    "summary": msgid("summaries"),
}


def joined(*sentences: str | None) -> str:
    """Those that there are, as one paragraph. Chinese has no space after a full stop."""
    return " ".join(filter(None, sentences)).replace("。 ", "。")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def columns(text: str) -> int:
    """On a screen, where a Chinese character takes two."""
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text)


def counted(count: int, noun: str) -> str:
    return trn(f"{{n:,}} {noun}", f"{{n:,}} {noun}s", count)


def commas(*parts: str | None) -> str:
    return tr(", ").join(filter(None, parts))


def in_brackets(text: str | None) -> str:
    """To follow a word. Nothing, if there is no text."""
    return tr(" ({address})", address=text) if text else ""


def listed(names: Sequence[str]) -> str:
    shown = commas(*names[:NAMES_SHOWN]).replace("，", "、")  # Chinese has a comma of its own for lists
    more = len(names) - NAMES_SHOWN
    return tr("{names} and {more:,} more", names=shown, more=more) if more > 0 else shown


def in_short(tokens: int) -> str:
    return f"{tokens / 1e6:,.1f}M" if tokens >= 1_000_000 else f"{tokens:,}"


def percent(part: float, whole: float) -> str:
    share = 100 * part / max(1, whole)
    return "<1%" if 0 < share < 1 else f"{share:.0f}%"


def is_under_a_cent(cost: float) -> bool:
    """A trial run often costs too little to judge by, so such an amount is also given for many runs."""
    return 0 < cost < CENT


def dollars(cost: float) -> str:
    """With two digits at least, so that small amounts add up to their total."""
    if is_under_a_cent(cost):
        return f"${cost:.4f}" if round(cost, 4) else "<$0.0001"
    return f"${cost:.3f}" if 0 < cost < 10 * CENT else f"${cost:,.2f}"


def money(cost: float) -> str:
    if is_under_a_cent(cost):
        return tr("{one} ({many} for 1,000 such runs)", one=dollars(cost), many=dollars(RUNS * cost))
    return dollars(cost)


def scaled_up(cost: float | None) -> str | None:
    """What `money` adds, as a sentence to follow one with the bare amount."""
    if cost and is_under_a_cent(cost):
        return tr("In 1,000 such runs, that is {lost}.", lost=dollars(RUNS * cost))
    return None


def duration(seconds: int) -> str:
    if seconds < 120:
        return counted(seconds, "second")
    if seconds < 7_200:
        return tr("{n:.3g} minutes", n=seconds / 60)
    hours = seconds / 3_600  # with decimals, or a pause that just outlasts a lifetime would seem to equal it
    return tr("{n:,g} hours", n=round(hours, 2 if hours < 10 else 1))


def origin_words(origin: Origin, name: str | None = None) -> str:
    return tr(_ORIGINS[origin]) + in_brackets(name)
