"""First requests that are sent at once with one prefix. One has to be cold, and need not be the one sent first."""

from dataclasses import dataclass, replace

from ..analysis.account.records import Outcome
from ..analysis.account.sharing import Overlap, has_expired, sent_at_once
from ..model.account import Entry
from .totals import Totals

_NEARLY_ALL = 0.75  # of what is shared, as that is an estimate


@dataclass(slots=True, eq=False)
class Race:
    """The opener was sent first. If it read what it shares with the others, one of them must have overtaken it."""

    warm: int  # the weight that the opener could read from an earlier conversation
    opener_read: int = 0
    first_miss: Entry | None = None

    def add_opener(self, entry: Entry, totals: Totals) -> None:
        self.opener_read = entry.read
        if self.first_miss and self._overtook(self.first_miss):
            totals.count_as_new(self.first_miss.losses[0])

    def add_other(self, entry: Entry) -> Entry:
        """The entry, without its loss if it is known by now that this request was the one that had to be cold."""
        if self.first_miss or [loss.cause for loss in entry.losses] != ["concurrent"]:
            return entry
        self.first_miss = entry
        if self._overtook(entry):
            return replace(entry, new=entry.prompt - entry.read, losses=())
        return entry

    def _overtook(self, miss: Entry) -> bool:
        return self.opener_read - miss.read >= _NEARLY_ALL * miss.losses[0].tokens


def race_of(request: Outcome, overlap: Overlap | None, others: Race | None) -> tuple[Race, bool]:
    """A first request's race, and whether it opens it. `others` is that of the request that it overlaps."""
    if overlap is None or has_expired(request, overlap):
        return Race(warm=0), True
    was_cold = others is not None and others.warm < _NEARLY_ALL * overlap.repeated
    if others and was_cold and sent_at_once(request, overlap.other, overlap.unanswered):
        return others, False
    return Race(warm=overlap.repeated), True
