"""Splits a prompt into coloured parts. The colours are classes of `page.css`, and one choice holds for the whole page.

There are more causes and origins than colours that everyone can tell apart, so the small ones share a colour.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from ...model.change import Cause, Kind, Origin
from ...model.evidence import Known
from ...model.language import tr
from ...report.account_text import by_origin, costly_rows
from ...report.phrases import origin_words
from ...report.schema import Summary
from .tracks import Bar

# A cause's or a finding's own name serves as its label, where it says enough.
LABELS = {name: name.replace("_", " ") for name in (*get_args(Cause), *get_args(Kind))} | {
    "below_minimum": "below the minimum",
    "look_back": "too many new blocks",
    "server_edit": "edited by the server",
    "routing": "another server",
    "concurrent": "sent at once",
    "system_changed": "system prompt changed",
    "history_cut": "history cut (compacted?)",
}
_CAUSE_COLOURS, _ORIGIN_COLOURS = 3, 5


class Part(NamedTuple):
    colour: str
    label: str
    tokens: int


class _Group(NamedTuple):
    colour: str
    label: str
    members: Sequence[str]

    def part_of(self, tokens: Counter[Any]) -> Part:
        return Part(self.colour, self.label, sum(tokens[member] for member in self.members))


class Palette:
    def __init__(self, summary: Summary, everything: list[Bar]) -> None:
        causes = [row.cause for row in costly_rows(summary.account)]
        causes += [cause for bar in everything for cause in bar.paid]
        self._causes = _cause_groups(list(dict.fromkeys(causes)))
        rows = summary.origins.value if isinstance(summary.origins, Known) else []
        self._origins = _origin_groups([origin for origin, _, _ in by_origin(rows)])

    def colour_of(self, member: Cause | Origin) -> str:
        return next(group.colour for group in self._causes + self._origins if member in group.members)

    def by_payment(self, bar: Bar) -> list[Part]:
        """From the bottom up as a prompt lies: what was read, what should have been, and what is new."""
        return [
            Part("read", tr("read from the cache"), bar.read),
            *(group.part_of(bar.paid) for group in self._causes),
            Part("unavoidable", tr("too little to cache"), bar.prompt - bar.read - bar.new - bar.paid.total()),
            Part("new", tr("new"), bar.new),
        ]

    def by_origin(self, bar: Bar) -> list[Part]:
        known = [group.part_of(bar.origins) for group in self._origins]
        return [*known, Part("unavoidable", tr("unknown"), bar.prompt - bar.origins.total())]


def label_of(name: str) -> str:
    return tr(LABELS[name])


def _cause_groups(ranked: list[Cause]) -> list[_Group]:
    """The summary's evictions are unexplained misses in a bar, so these two share a colour."""
    alike: dict[Cause, list[Cause]] = {}
    for cause in ranked:
        alike.setdefault("unexplained" if cause == "evicted" else cause, []).append(cause)
    sets = list(alike.values())
    own, rest = sets[:_CAUSE_COLOURS], [cause for causes in sets[_CAUSE_COLOURS:] for cause in causes]
    return [*(_cause_group(rank, causes) for rank, causes in enumerate(own)), _cause_group("other", rest)]


def _cause_group(rank: int | str, causes: list[Cause]) -> _Group:
    words = tr("other causes") if len(causes) > 2 else tr(" or ").join(map(label_of, causes))
    return _Group(f"cause-{rank}", tr("paid twice: {cause}", cause=words), causes)


def _origin_groups(ranked: list[Origin]) -> list[_Group]:
    """In the order of a prompt, so that what is fixed lies at the bottom of a stack."""
    in_order: tuple[Origin, ...] = get_args(Origin)
    own = [origin for origin in in_order if origin in ranked[:_ORIGIN_COLOURS]]
    groups = [_Group(f"origin-{place}", origin_words(origin), [origin]) for place, origin in enumerate(own)]
    return [*groups, _Group("origin-other", tr("other"), [origin for origin in in_order if origin not in own])]
