"""A bounded log of findings, in which repeats share one slot."""

from dataclasses import dataclass

from ..model.change import Change, Kind
from ..model.evidence import Status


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

    def but(self, change: Change) -> "StoredFinding":
        """The same finding for one of the changes that were joined in it."""
        return StoredFinding(
            change,
            self.status,
            self.source,
            self.conversation,
            self.agent,
            self.request,
            self.first_request,
            self.times,
            self.total_tokens,
        )


class FindingLog:
    __slots__ = ("capacity", "counts", "slots")

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.slots: dict[tuple[object, ...], StoredFinding] = {}  # by when each last happened
        self.counts: dict[Kind, int] = {}  # of all that there have been, kept or not

    def add_own(self, finding: StoredFinding) -> None:
        """Also tells the finding how often it has happened."""
        finding.total_tokens = finding.change.tokens or 0
        earlier = self._put((finding.change.slot, finding.agent, True), finding)
        if earlier:
            finding.first_request = earlier.first_request
            _add_repeat(finding, earlier)

    def add_other(self, finding: StoredFinding) -> None:
        """Takes another conversation's finding, after that one's own log has."""
        copy = finding.but(finding.change)
        copy.times, copy.total_tokens = 1, finding.change.tokens or 0
        earlier = self._put((finding.change.slot, finding.agent, False), copy)
        if earlier:
            is_first_there = finding.times == 1 and finding.conversation != earlier.conversation
            copy.conversations = earlier.conversations + is_first_there
            _add_repeat(copy, earlier)

    def _put(self, key: tuple[object, ...], finding: StoredFinding) -> StoredFinding | None:
        kind = finding.change.kind
        self.counts[kind] = self.counts.get(kind, 0) + 1
        earlier = self.slots.pop(key, None)
        self.slots[key] = finding
        if len(self.slots) > self.capacity:
            del self.slots[next(iter(self.slots))]
        return earlier


def _add_repeat(finding: StoredFinding, earlier: StoredFinding) -> None:
    finding.times += earlier.times
    finding.total_tokens += earlier.total_tokens
    if earlier.status == "Estimated":
        finding.status = "Estimated"
