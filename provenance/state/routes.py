"""What all conversations together have shown of each cache. Only the summary uses it."""

from dataclasses import dataclass

from ..analysis.account.offsets import TokenOffsets
from ..analysis.account.records import RequestUsage
from ..analysis.account.tolerances import ROUNDING
from ..model.account import Entry
from ..safety.fingerprint import Sealed
from .account_totals import LossRow, Payer

_MAX_ROUTES = 256


@dataclass(slots=True)
class RouteRecord:
    """Of one endpoint and model."""

    last_conversation: int = 0
    reports_counts: bool = False
    gives_zero: bool = False  # so a missing count is not one
    has_read: bool = False
    unread_repeats: int = 0  # first requests that repeated another's start, while nothing has ever been read
    # Of requests that came right after another conversation's.
    hits: int = 0
    misses: LossRow | None = None  # those with no other explanation

    def note_after_another(self, entry: Entry, payer: Payer, request: RequestUsage) -> None:
        """A read of only the tools and system prompt is no hit, as the other may have left those."""
        if self.hits:
            return  # which settles it
        unexplained = [loss for loss in entry.losses if loss.cause == "unexplained"]
        if unexplained:
            row = LossRow(unexplained[0].copy(), payer, payer.request)
            if self.misses:
                self.misses.add(row)
            else:
                self.misses = row
        elif entry.read > TokenOffsets.of(request).head + ROUNDING and all(loss.is_harmless for loss in entry.losses):
            self.hits += 1

    @property
    def evicted(self) -> LossRow | None:
        """The misses, if they are several and other conversations have never left the cache alone."""
        return self.misses if self.misses and self.misses.times > 1 and not self.hits else None


class Routes(Sealed):
    def __init__(self) -> None:
        self.records: dict[bytes, RouteRecord] = {}  # by the fingerprints of endpoint and model
        self.latest_server = b""  # the fingerprint of the latest request's endpoint

    def record_of(self, route: bytes) -> RouteRecord:
        if route not in self.records:
            if len(self.records) >= _MAX_ROUTES:
                del self.records[next(iter(self.records))]
            self.records[route] = RouteRecord()
        return self.records[route]
