"""Which cause and which origin gets which colour of `page.css`. One choice holds for the whole page.

There are more causes and origins than colours that everyone can tell apart, so the small ones share a colour.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar, get_args

from ...model.change import Cause, Origin
from ...model.evidence import Known
from ...model.language import msgid, tr
from ...report.account_text import by_origin, costly_rows
from ...report.phrases import origin_words
from ...report.schema import Summary
from .tracks import Bar

Key = TypeVar("Key", Cause, Origin)

READ, NEW, UNAVOIDABLE = msgid("read from the cache"), msgid("new"), msgid("too little to cache")
_CAUSES: dict[Cause, str] = {
    "rounding": msgid("rounding"),
    "below_minimum": msgid("below the minimum"),
    "no_marker": msgid("no marker"),
    "never_cached": msgid("never cached"),
    "expired": msgid("expired"),
    "changed": msgid("changed"),
    "marker_ignored": msgid("marker ignored"),
    "look_back": msgid("too many new blocks"),
    "server_edit": msgid("edited by the server"),
    "routing": msgid("another server"),
    "cache_off": msgid("cache off"),
    "not_shared": msgid("not shared"),
    "concurrent": msgid("sent at once"),
    "evicted": msgid("evicted"),
    "unexplained": msgid("unexplained"),
}
_CAUSE_COLOURS, _ORIGIN_COLOURS = 3, 5


@dataclass(frozen=True)
class Group(Generic[Key]):
    label: str
    colour: str
    members: list[Key]

    def sum_of(self, tokens: Mapping[Key, int]) -> int:
        return sum(tokens.get(member, 0) for member in self.members)


class Palette:
    def __init__(self, summary: Summary, everything: Iterable[Bar]) -> None:
        causes = [row.cause for row in costly_rows(summary.account)]
        causes += [cause for bar in everything for cause in bar.paid]
        self.causes = _cause_groups(list(dict.fromkeys(causes)))
        rows = summary.origins.value if isinstance(summary.origins, Known) else []
        self.origins = _origin_groups([origin for origin, _, _ in by_origin(rows)])

    def of_cause(self, cause: Cause) -> str:
        return next(group.colour for group in self.causes if cause in group.members)

    def of_origin(self, origin: Origin) -> str:
        return next(group.colour for group in self.origins if origin in group.members)


def cause_words(cause: Cause) -> str:
    return tr(_CAUSES[cause])


def _cause_groups(ranked: list[Cause]) -> list[Group[Cause]]:
    """The summary's evictions are unexplained misses in a bar, so these two share a colour."""
    alike: dict[Cause, list[Cause]] = {}
    for cause in ranked:
        alike.setdefault("unexplained" if cause == "evicted" else cause, []).append(cause)
    sets = list(alike.values())
    own, rest = sets[:_CAUSE_COLOURS], [cause for causes in sets[_CAUSE_COLOURS:] for cause in causes]
    groups = [Group(_label(causes), f"cause-{rank}", causes) for rank, causes in enumerate(own)]
    return [*groups, Group(_label(rest), "cause-other", rest)]


def _label(causes: list[Cause]) -> str:
    words = tr("other causes") if len(causes) > 2 else tr(" or ").join(map(cause_words, causes))
    return tr("paid twice: {cause}", cause=words)


def _origin_groups(ranked: list[Origin]) -> list[Group[Origin]]:
    """In the order of a prompt, so that what is fixed lies at the bottom of a stack."""
    in_order: tuple[Origin, ...] = get_args(Origin)
    own = [origin for origin in in_order if origin in ranked[:_ORIGIN_COLOURS]]
    groups = [Group(origin_words(origin), f"origin-{place}", [origin]) for place, origin in enumerate(own)]
    return [*groups, Group(tr("other"), "origin-other", [origin for origin in in_order if origin not in own])]
