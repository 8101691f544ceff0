"""A bounded log of findings, in which repeats share one slot. A slot has the labels of the dearest, or of the first."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..model.account import Loss
from ..model.change import Change, Kind
from ..model.evidence import Status
from ..model.kinds import KINDS


@dataclass(slots=True)
class StoredFinding:
    """It holds no fingerprint."""

    change: Change
    status: Status
    source: str
    conversation: int
    agent: str | None
    request: int
    first_request: int
    times: int = 1
    total_tokens: int = 0
    conversations: int = 1
    dearest: float = 0  # what `change` cost

    def but(self, change: Change, times: int, total_tokens: int) -> "StoredFinding":
        """Another at the same request. This takes a tenth of the time of `dataclasses.replace`."""
        where = self.source, self.conversation, self.agent, self.request, self.first_request
        return StoredFinding(change, self.status, *where, times, total_tokens)


class FindingLog:
    __slots__ = ("capacity", "counts", "slots")

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.slots: dict[tuple[object, ...], StoredFinding] = {}  # by when each last happened
        self.counts: dict[Kind, int] = {}  # of all that there have been, kept or not

    def add_own(self, finding: StoredFinding) -> None:
        """Also tells the finding how often it has happened."""
        kept, earlier = self._put(finding, is_own=True)
        if earlier:
            kept.first_request = finding.first_request = earlier.first_request
        finding.times, finding.total_tokens, finding.status = kept.times, kept.total_tokens, kept.status

    def add_other(self, finding: StoredFinding) -> None:
        """Takes another conversation's finding, after that one's own log has."""
        kept, earlier = self._put(finding, is_own=False)
        if earlier and finding.conversation == earlier.conversation:
            kept.first_request = min(kept.first_request, earlier.first_request)
        if earlier:
            is_first_there = finding.times == 1 and finding.conversation != earlier.conversation
            kept.conversations = earlier.conversations + is_first_there

    def note_costs(self, losses: Sequence[Loss], agent: str | None, is_own: bool) -> None:
        """Usage has shown what some changes cost."""
        for loss in losses:
            for change in (loss.by, *loss.also) if loss.by else ():
                kept = self.slots.get((change.slot, agent, is_own))
                if kept and loss.size > kept.dearest:
                    kept.change, kept.dearest = change, loss.size

    def _put(self, finding: StoredFinding, is_own: bool) -> tuple[StoredFinding, StoredFinding | None]:
        change = finding.change
        self.counts[change.kind] = self.counts.get(change.kind, 0) + 1
        key = change.slot, finding.agent, is_own
        earlier = self.slots.pop(key, None)
        kept = self.slots[key] = finding.but(change, 1, change.tokens or 0)
        if len(self.slots) > self.capacity:
            del self.slots[next(iter(self.slots))]
        if earlier:
            _add_repeat(kept, earlier)
        return kept, earlier


def _add_repeat(finding: StoredFinding, earlier: StoredFinding) -> None:
    finding.times += earlier.times
    finding.total_tokens += earlier.total_tokens
    if earlier.status == "Estimated":
        finding.status = "Estimated"
    if _own_size(finding.change) <= _own_size(earlier.change):
        finding.change, finding.dearest = earlier.change, earlier.dearest


def _own_size(change: Change) -> tuple[int, int]:
    """Of a finding that says itself how large it is. Any other's cost shows only in usage."""
    if KINDS[change.kind].advisory or change.kind == "cache_missed":
        return change.count or 0, change.tokens or 0
    return 0, 0
