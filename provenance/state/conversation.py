"""One conversation's state: its two latest requests, its books, and its compactions."""

import weakref
from dataclasses import dataclass, field, replace

from ..analysis.account.records import CacheHistory
from ..analysis.account.step import awaiting_usage, has_same_marks, step_of
from ..analysis.advice import new_repeats, repeated_tokens
from ..analysis.compare import Comparison, compare, has_same_history
from ..analysis.makeup import WeightsByOrigin, makeup_after, makeup_of
from ..analysis.merge import merge_key
from ..analysis.rules import cut_instructions
from ..model.change import Change, Rewrite
from ..model.evidence import Status
from ..model.message import Message
from ..model.observation import Observation
from ..safety.fingerprint import Sealed
from .books import Books
from .compactions import Compactions
from .findings import FindingLog, StoredFinding
from .turn import OFTEN, Exchange, PreviousRequest, Sending, Turn, has_system
from .unjudged import if_cacheable, wait_for
from .waiting import is_set_aside, still_waiting

_BYTES_A_TURN, _BYTES_A_TOOL, _BYTES_A_REFERENCE = 7_000, 520, 24  # of memory, a little above what was measured
_BYTES_A_RUN, _BYTES_A_CHUNK = 4, 8


@dataclass(slots=True, repr=False)
class Thread:
    """Conversations without an id that the summary takes for one."""

    serial: int  # of the first
    latest: "weakref.ref[Conversation]"


@dataclass(slots=True, repr=False, eq=False, weakref_slot=True)
class Conversation(Sealed):
    serial: int
    status: Status  # Estimated if its requests were matched, rather than named
    books: Books
    all_findings: FindingLog  # the process's
    requests: int = 0
    current: Turn | None = None
    previous: Turn | None = None
    waiting: tuple[Turn, ...] = ()  # the last request of each agent or history that was set aside, the latest first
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

    @property
    def memory(self) -> int:
        """Bytes, roughly and on the high side."""
        total = _BYTES_A_TURN
        newer = None
        for turn in self.turns:
            total += _memory(turn, newer if turn is self.previous else None)
            newer = turn
        return total

    def record(
        self, new: Observation, basis: Turn | None, sending: Sending, gaps: int
    ) -> tuple[Exchange, list[StoredFinding]]:
        """Moves the pair on, unless this is a retry or a summariser's call. Also returns the new findings."""
        if basis is None:
            turn = self._first_turn(new, sending, gaps)
            return turn.exchange, self._take(turn, None, None)
        comparison = compare(basis.observation, new, self.rewrites if basis is self.current else {}, basis.rate)
        is_same = not comparison.changes and basis is self.latest and has_same_history(basis.observation, new)
        sends = basis.exchange.sends + 1 if is_same and has_same_marks(basis.observation, new) else 1
        if is_same and not basis.exchange.answered:
            self._retry(basis, new, sending)
            return basis.exchange, self._count_sends(basis, sends)
        turn = self._next_turn(sending, gaps, basis, comparison)
        found = self._take(turn, basis, comparison)
        if not sending.purpose:
            found += self._count_sends(turn, sends)
        return turn.exchange, found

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
        self.books.add_finding(finding)
        if self.thread:
            serial, number = self.in_summary(request)
            self.all_findings.add_other(replace(finding, conversation=serial, request=number, first_request=number))
        else:
            self.all_findings.add_other(finding)
        return finding

    def hand_over(self, other: "Conversation") -> None:
        """Gives all requests so far to a branch, and starts again. Its own books go on covering them."""
        other.requests, other.current, other.previous = self.requests, self.current, self.previous
        other.books.totals = self.books.totals.copy()
        other.books.findings.slots = {key: replace(each) for key, each in self.books.findings.slots.items()}
        self.books.others += self.requests
        self.requests, self.current, self.previous, self.waiting = 0, None, None, ()

    def _retry(self, turn: Turn, new: Observation, sending: Sending) -> None:
        """An attempt that got no answer at all, as after a time-out, may well have been billed."""
        exchange, turn.observation = turn.exchange, new
        for request in (exchange.request, (exchange.for_summary or exchange).request):
            request.at, request.recorded = sending.at, sending.recorded
        is_billed = not exchange.request.refused
        exchange.request.refused = False  # that was the attempt before
        exchange.sent_in_vain = is_billed * if_cacheable(new.weight * turn.rate, exchange.request)
        if exchange.wait:
            exchange.wait.add("unanswered", exchange.sent_in_vain)

    def _count_sends(self, turn: Turn, sends: int) -> list[StoredFinding]:
        exchange = turn.exchange
        exchange.sends = sends
        if sends < OFTEN:
            return []
        change = Change("request_repeated", count=sends)
        return [self.log(change, exchange.status, turn.observation.source, exchange.agent, exchange.ordinal)]

    def _first_turn(self, new: Observation, sending: Sending, gaps: int) -> Turn:
        makeup = makeup_of(new)
        turn = Turn(new, makeup, self._exchange(new, makeup, CacheHistory(), sending), gaps)
        turn.exchange.new_calls = makeup.calls
        turn.exchange.wait = wait_for(self.books.all_unjudged(), turn.exchange.request, None, None)
        return turn

    def _next_turn(self, sending: Sending, gaps: int, basis: Turn, comparison: Comparison) -> Turn:
        old, new = comparison.old, comparison.new
        same_route = old.settings is new.settings or old.settings.route == new.settings.route
        makeup = makeup_after(basis.makeup, comparison)
        history = basis.exchange.request.history if same_route else CacheHistory()
        exchange = self._exchange(new, makeup, history, sending)
        if makeup.calls != basis.makeup.calls:
            exchange.new_calls = calls_since(basis.makeup.calls, makeup.calls)
        turn = Turn(new, makeup, exchange, gaps)
        turn.appended = comparison.appended and basis is self.current

        exchange.basis_place = self.in_summary(basis.exchange.ordinal)
        if basis.exchange.request.tally is None:
            basis, comparison = self._last_paid(basis, comparison)
        exchange.step = step_of(comparison, basis.makeup, makeup)
        exchange.injected = new.just_injected
        exchange.basis = basis.exchange.request
        exchange.basis_unanswered = basis.exchange.is_in_flight
        exchange.wait = wait_for(self.books.all_unjudged(), exchange.request, exchange.step, exchange.basis)
        exchange.wait.set_open(not sending.earlier)
        return turn

    def _exchange(self, new: Observation, makeup: WeightsByOrigin, history: CacheHistory, sending: Sending) -> Exchange:
        request = awaiting_usage(new, makeup, history, sending.at, sending.recorded)
        is_counted = sending.purpose is None and not sending.earlier
        return Exchange(
            self.serial, self.requests + is_counted, new.agent, self.status, request, sending, makeup.repeated
        )

    def _last_paid(self, basis: Turn, comparison: Comparison) -> tuple[Turn, Comparison]:
        """A request without sound usage may have failed, and cached nothing. The account goes by the one before."""
        before = self.previous
        if basis is not self.current or before is None or before.exchange.request.tally is None:
            return basis, comparison
        rewrites = self.rewrites if basis.appended else {}  # after an append, the positions are the same
        return before, compare(before.observation, comparison.new, rewrites, before.rate)

    def _take(self, turn: Turn, basis: Turn | None, comparison: Comparison | None) -> list[StoredFinding]:
        """Makes it the current turn, and returns its findings."""
        exchange = turn.exchange
        if exchange.sending.purpose:
            return []
        adjacent = self.current is self.latest
        # After a gap the changes are real, but which request made them is a guess.
        if not adjacent or (basis and basis.gaps != turn.gaps):
            exchange.status = "Estimated"
        if basis and comparison and adjacent:
            turn.previous = _previous_request(basis, comparison)
        self.requests = exchange.ordinal
        self._keep(turn)
        if exchange.sending.earlier:
            return []
        self.books.count_request(basis is not None)
        if comparison and comparison.changes:
            self._log_changes(exchange, comparison)
        if exchange.ordinal == 1 and turn.observation.instructions:
            self._log_cut_instructions(turn)
        if turn.makeup.recounted:
            self._log_repeats(turn, basis)
        return [*exchange.findings]

    def _keep(self, turn: Turn) -> None:
        leaving, current = self.previous, self.current
        if current:
            current.set_aside = is_set_aside(current, turn, was_rewritten=bool(self.rewrites))
        self.previous, self.current, self.rewrites = current, turn, {}
        if leaving and leaving.set_aside:
            self.waiting = (leaving, *self.waiting)
        if self.waiting:
            self.waiting = still_waiting(self.waiting, turn)

    def _log_changes(self, exchange: Exchange, found: Comparison) -> None:
        where = exchange.status, found.new.source, exchange.agent, exchange.ordinal
        slots = {key: self.log(change, *where) for key, change in found.merged.items()}
        for change in found.changes:
            joined = slots[merge_key(change)]
            single = joined.but(change, joined.times, joined.total_tokens)
            single.status = exchange.status
            exchange.findings.append(single)

    def _log_cut_instructions(self, turn: Turn) -> None:
        """A file that is cut from the start shows in no comparison."""
        exchange = turn.exchange
        for change in cut_instructions(turn.observation):
            if all(change != each.change for each in exchange.findings):
                exchange.findings.append(self.log(change, "Observed", turn.observation.source, exchange.agent, 1))

    def _log_repeats(self, turn: Turn, basis: Turn | None) -> None:
        exchange = turn.exchange
        tally = basis.exchange.request.tally if basis else None
        exchange.new_repeats = fresh = []
        for repeat in new_repeats(turn.makeup, basis.makeup if basis else None):
            change = Change("content_repeated", origin=repeat.row[0], name=repeat.row[1] or None, count=repeat.count)
            if tally:
                change.tokens = repeated_tokens(repeat, tally)
            fresh.append((repeat, change))
            exchange.findings.append(
                self.log(change, "Estimated", turn.observation.source, exchange.agent, self.requests)
            )


def calls_since(before: dict[str, int], now: dict[str, int]) -> dict[str, int]:
    return {name: count - before.get(name, 0) for name, count in now.items() if count > before.get(name, 0)}


def _previous_request(basis: Turn, found: Comparison) -> PreviousRequest:
    old, exchange = basis.observation, basis.exchange
    return PreviousRequest(
        exchange.ordinal,
        None if found.shared is None else not found.appended,
        has_system(old),
        old.leading_system_count > 0,
        old.instructions is not None,
        old.breakdown,
        exchange.request,
    )


def _memory(turn: Turn, newer: Turn | None) -> int:
    """Of a turn, leaving out what it shares with the `newer` one."""
    own = turn.observation
    total = _BYTES_A_TURN + _BYTES_A_REFERENCE * len(own.messages.items)
    if not (newer and newer.appended):
        total += turn.makeup.memory
    if not (newer and newer.observation.tools is own.tools):
        total += _BYTES_A_TOOL * len(own.tools.items)
    total += _BYTES_A_RUN * (len(turn.own_runs) + len(turn.inherited_runs))
    for text in filter(None, (own.system, own.opening)):
        total += _BYTES_A_CHUNK * len(text.chunks) + _BYTES_A_RUN * len(text.lines.runs)
    return total + (_BYTES_A_RUN * len(own.edited[1].runs) if own.edited else 0)
