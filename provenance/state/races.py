"""First requests that are sent at once with one prefix. One has to be cold, and need not be the one sent first."""

from dataclasses import dataclass, replace

from ..analysis.account.money import add_prices
from ..analysis.account.records import RequestUsage
from ..analysis.account.sharing import AT_ONCE, Overlap, has_expired, sent_at_once
from ..model.account import Entry, Loss
from ..model.usage import Usage

_NEARLY_ALL = 0.75  # of what is shared, as that is an estimate


@dataclass(slots=True, eq=False)
class Race:
    """Of those that are cold, the first to be answered pays nothing again."""

    warm: int  # the weight that the one sent first could read from an earlier conversation
    first_read: int | None = None  # None until it is answered
    closed_at: float = 0  # when that was, if its time was recorded
    other_miss: Entry | None = None  # of the others

    def is_open_to(self, request: RequestUsage) -> bool:
        """Whether it was sent before the first one's answer. Only numbers are kept, as that may be forgotten."""
        return self.first_read is None or (request.recorded and request.at < self.closed_at)

    def with_first(self, entry: Entry, request: RequestUsage, usage: Usage) -> Entry:
        """The entry, with a loss if another paid nothing for being cold, and this one is cold too."""
        self.first_read = entry.read
        self.closed_at = request.answered_at or request.at + AT_ONCE
        miss = self.other_miss
        if miss is None or _has_read_after(miss, entry.read) or entry.losses or not entry.new:
            return entry
        tokens = min(entry.new, miss.read + miss.losses[0].tokens - entry.read)
        charged = replace(entry, new=entry.new - tokens, losses=[Loss("concurrent", tokens)])
        add_prices(charged, request, usage)
        return charged

    def with_other(self, entry: Entry) -> Entry:
        """The entry, without its loss if this is the first request that was found cold."""
        if self.other_miss or [loss.cause for loss in entry.losses] != ["concurrent"]:
            return entry
        self.other_miss = entry
        if self.first_read is None or _has_read_after(entry, self.first_read):
            return replace(entry, new=entry.prompt - entry.read, losses=())
        return entry


def race_of(request: RequestUsage, overlap: Overlap | None, others: Race | None) -> tuple[Race, bool]:
    """A first request's race, and whether it opens it. `others` is that of the request that it overlaps."""
    if overlap is None or has_expired(request, overlap):
        return Race(warm=0), True
    if others and _joins(others, request, overlap):
        return others, False
    return Race(warm=overlap.repeated), True


def _joins(race: Race, request: RequestUsage, overlap: Overlap) -> bool:
    if race.warm >= _NEARLY_ALL * overlap.repeated:
        return False  # the prefix was in the cache already, so none had to be cold
    return race.is_open_to(request) and sent_at_once(request, overlap.other, overlap.unanswered)


def _has_read_after(miss: Entry, read: int) -> bool:
    """Whether a request with this read got what the other missed."""
    return read - miss.read >= _NEARLY_ALL * miss.losses[0].tokens
