"""A conversation's ledger of compactions."""

from dataclasses import dataclass, field

from ..model.account import Entry
from ..model.compaction import CompactionAudit, CompactionEvent, Failure, Ledger, with_audit
from ..model.evidence import Unavailable

_FAILURES: dict[Failure, str] = {"refused": "refused", "provider_error": "providerErrors"}


@dataclass(slots=True)
class Compactions:
    ledger: Ledger = field(default_factory=Ledger)
    audit: CompactionAudit | Unavailable | None = None  # of the last summary
    # The summariser's own calls, where the host shows them.
    calls: int = 0
    prompt: int = 0
    read: int = 0
    cost: float | None = None

    def note(
        self, event: CompactionEvent, audit: CompactionAudit | Unavailable | None, failure: Failure | None
    ) -> None:
        if event in ("none", "earlier"):
            self.audit = audit or self.audit
            return
        if event == "started" or not self.ledger.open:  # it may have begun before the observer was loaded
            self._add(started=1, open=1)
        if event == "failed":
            self._add(open=-1, failed=1)
            if failure:
                self._add(**{_FAILURES[failure]: 1})
        if event == "summarized":
            self._add(open=-1, summarized=1)
            self.audit = audit
            if isinstance(audit, CompactionAudit):
                self.ledger = with_audit(self.ledger, audit)

    def note_freed(self, tokens: int) -> None:
        self._add(freedTokens=tokens)

    def note_call(self, entry: Entry) -> None:
        self.calls += 1
        self.prompt += entry.prompt
        self.read += entry.read
        if entry.cost is not None:
            self.cost = (self.cost or 0) + entry.cost

    def _add(self, **counts: int) -> None:
        sums = {name: (getattr(self.ledger, name) or 0) + count for name, count in counts.items()}
        self.ledger = self.ledger.model_copy(update=sums)
