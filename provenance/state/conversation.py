"""One conversation's state: its two latest requests, its totals, and its compactions."""

import weakref
from dataclasses import dataclass, field, replace

from ..analysis.compare import has_same_history
from ..model.change import Change, Rewrite
from ..model.evidence import Status
from ..model.message import Message
from ..model.observation import Observation
from ..safety.fingerprint import Sealed
from .compactions import Compactions
from .conversation_totals import ConversationTotals
from .findings import FindingLog, StoredFinding
from .turn import Turn


@dataclass(slots=True, repr=False)
class Thread:
    """Conversations without an id that the summary takes for one."""

    serial: int  # of the first
    latest: "weakref.ref[Conversation]"


@dataclass(slots=True, repr=False, eq=False, weakref_slot=True)
class Conversation(Sealed):
    """The requests of one agent, or of several that take turns under one id."""

    serial: int
    status: Status  # Estimated if its requests were matched, rather than named
    totals: ConversationTotals
    all_findings: FindingLog  # the process's
    requests: int = 0
    current: Turn | None = None
    previous: Turn | None = None
    waiting: tuple[Turn, ...] = ()  # the last request of each agent or history that was set aside, the latest first
    let_go: tuple[int, ...] = ()  # the last answers of those that could not wait, as short fingerprints
    call_keys: bytes = b""  # of its latest tool calls, so that the summary counts each once
    rewrites: dict[int, Rewrite] = field(default_factory=dict)  # what the host says it did to `current`'s messages
    compactions: Compactions | None = None
    # By the registry's clock, which counts requests.
    started: int = 0
    last_used: int = 0
    # Only for the summary.
    thread: Thread | None = None
    may_follow: "weakref.ref[Conversation] | None" = None  # it began with some of that one's own runs
    requests_before: int = 0  # in its thread

    def in_summary(self, request: int) -> tuple[int, int]:
        """The numbers by which the summary knows this conversation and a request of it."""
        return self.thread.serial if self.thread else self.serial, self.requests_before + request

    @property
    def latest(self) -> Turn | None:
        """The latest request, unless it could not be observed."""
        if self.current and self.current.exchange.ordinal == self.requests:
            return self.current
        return None

    @property
    def history(self) -> list[Message]:
        return self.current.observation.messages.items if self.current else []

    @property
    def turns(self) -> list[Turn]:
        """All that are kept, the latest first."""
        return [turn for turn in (self.current, self.previous, *self.waiting) if turn]

    def is_retry(self, new: Observation) -> bool:
        """Whether the latest request had the same messages, and got no usage."""
        last = self.latest
        return last is not None and not last.exchange.answered and has_same_history(last.observation, new)

    def skip(self, change: Change, source: str) -> StoredFinding:
        """Counts a request that could not be observed."""
        self.requests += 1
        return self.log(change, "Observed", source, None, self.requests)

    def log(self, change: Change, status: Status, source: str, agent: str | None, request: int) -> StoredFinding:
        finding = StoredFinding(change, status, source, self.serial, agent, request, request)
        self.totals.add_finding(finding)
        if self.thread:
            serial, number = self.in_summary(request)
            self.all_findings.add_other(replace(finding, conversation=serial, request=number, first_request=number))
        else:
            self.all_findings.add_other(finding)
        return finding

    def hand_over(self, other: "Conversation") -> None:
        """Gives all requests so far to a branch, and starts again. Its own totals go on covering them."""
        other.requests, other.current, other.previous = self.requests, self.current, self.previous
        other.totals.account = self.totals.account.copy()
        other.totals.findings.slots = {key: replace(each) for key, each in self.totals.findings.slots.items()}
        self.totals.others += self.requests
        self.requests, self.current, self.previous, self.waiting = 0, None, None, ()
