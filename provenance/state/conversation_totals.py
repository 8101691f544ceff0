"""A conversation's findings and totals. They also go into those of the conversation that it is a branch or child of."""

import weakref
from collections.abc import Iterator

from ..model.account import Entry
from .account_totals import AccountTotals, Payer
from .findings import FindingLog, StoredFinding
from .unjudged import Unjudged


class ConversationTotals:
    """They hold no fingerprint."""

    __slots__ = ("__weakref__", "_parent", "account", "findings", "later", "others", "uncompared", "unjudged")

    def __init__(self, capacity: int) -> None:
        self.findings = FindingLog(capacity)
        self.account = AccountTotals(keeps_changes=capacity > 0)
        self.unjudged = Unjudged()
        self.others = 0  # requests of branches and children
        self.later = 0  # those since the conversation's own latest
        self.uncompared = 0  # those of the later ones that had nothing to be compared with
        self._parent: weakref.ref[ConversationTotals] | None = None

    def report_to(self, parent: "ConversationTotals") -> None:
        if self._parent is None and parent is not self and self not in parent._ancestors():
            self._parent = weakref.ref(parent)

    def count_request(self, compared: bool) -> None:
        self.later = self.uncompared = 0
        for totals in self._ancestors() if self._parent else ():
            totals.others += 1
            totals.later += 1
            totals.uncompared += not compared

    def add_finding(self, finding: StoredFinding) -> None:
        self.findings.add_own(finding)
        for totals in self._ancestors() if self._parent else ():
            totals.findings.add_other(finding)

    def add_entry(self, entry: Entry, payer: Payer) -> None:
        for totals in (self, *self._ancestors()) if self._parent else (self,):
            totals.account.add(entry, payer)
            if entry.losses:
                totals.findings.note_costs(entry.losses, payer.agent, is_own=totals is self)

    def all_unjudged(self) -> list[Unjudged]:
        return [self.unjudged, *(totals.unjudged for totals in self._ancestors())] if self._parent else [self.unjudged]

    def _ancestors(self) -> Iterator["ConversationTotals"]:
        totals = self
        while totals._parent and (parent := totals._parent()):
            yield parent
            totals = parent
