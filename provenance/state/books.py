"""A conversation's findings and totals. They also go into those of the conversation that it is a branch or child of."""

import weakref
from collections.abc import Iterator

from ..model.account import Entry
from .findings import FindingLog, StoredFinding
from .totals import Payer, Totals
from .unjudged import Unjudged


class Books:
    """They hold no fingerprint."""

    __slots__ = ("__weakref__", "_parent", "findings", "later", "others", "totals", "uncompared", "unjudged")

    def __init__(self, capacity: int) -> None:
        self.findings = FindingLog(capacity)
        self.totals = Totals(keeps_changes=capacity > 0)
        self.unjudged = Unjudged()
        self.others = 0  # requests of branches and children
        self.later = 0  # those since the conversation's own latest
        self.uncompared = 0  # those of the later ones that had nothing to be compared with
        self._parent: weakref.ref[Books] | None = None

    def report_to(self, parent: "Books") -> None:
        if self._parent is None and parent is not self and self not in parent._ancestors():
            self._parent = weakref.ref(parent)

    def count_request(self, compared: bool) -> None:
        self.later = self.uncompared = 0
        for books in self._ancestors() if self._parent else ():
            books.others += 1
            books.later += 1
            books.uncompared += not compared

    def add_finding(self, finding: StoredFinding) -> None:
        self.findings.add_own(finding)
        for books in self._ancestors() if self._parent else ():
            books.findings.add_other(finding)

    def add_entry(self, entry: Entry, payer: Payer) -> None:
        for books in (self, *self._ancestors()) if self._parent else (self,):
            books.totals.add(entry, payer)
            if entry.losses:
                books.findings.note_costs(entry.losses, payer.agent, is_own=books is self)

    def all_unjudged(self) -> list[Unjudged]:
        return [self.unjudged, *(books.unjudged for books in self._ancestors())] if self._parent else [self.unjudged]

    def _ancestors(self) -> Iterator["Books"]:
        books = self
        while books._parent and (parent := books._parent()):
            yield parent
            books = parent
