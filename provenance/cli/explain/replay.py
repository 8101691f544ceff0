"""Hands recorded calls to an observer, through its public methods, as a host would have."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ...model.evidence import Unavailable
from ...model.price import PriceFunction
from ...observer import Call, Observer
from ...report.schema import Finding, Report, RequestEntry
from ...report.wording import sentence
from ...safety.limits import MAX_MESSAGES
from .duplicates import Duplicates, NestedSpans
from .order import Item
from .pieces import Piece, Place, pieces_of
from .readers import PassedOver, RecordedCall, Unreadable, UnreadTraffic, read
from .records import parse_lazily
from .remarks import Remarks
from .sources import Source
from .transcript.sessions import Sessions
from .transcript.store import Store


@dataclass(frozen=True, slots=True)
class Settings:
    format: str | None
    price: PriceFunction | None
    in_turn: bool  # all calls are one conversation
    names: bool


def one_body_each(sources: list[Source]) -> bool:
    """Whether these are files to compare in turn. A tool's log of one call a file is matched by history instead."""
    return len(sources) > 1 and all(_is_one_body(source) for source in sources if not source.problem)


def _is_one_body(source: Source) -> bool:
    found = list(islice(pieces_of(0, source, parse_lazily), 2))
    if len(found) != 1:
        return not found
    outcome = read(found[0].value)
    return not isinstance(outcome, RecordedCall) or (outcome.plain and outcome.conversation is None)


class Replay:
    """Gives each conversation's report to `deliver`, with the place where it began, as soon as it is final."""

    def __init__(
        self,
        settings: Settings,
        remarks: Remarks,
        store: Store,
        deliver: Callable[[Report, Place], object],
        on_request: Callable[[RequestEntry], object] | None,
        on_call: Callable[[Call, dict[str, Any], str, Place], object] | None,
    ) -> None:
        self._settings, self._remarks, self._deliver = settings, remarks, deliver
        self._store = store
        self._forgotten: list[Report] = []
        self._on_call = on_call
        self.observer = Observer(
            names=settings.names,
            on_finding=self._check,
            price=settings.price,
            on_request=on_request,
            on_forget=self._forgotten.append,
        )
        self._starts: dict[int | None, Place] = {}  # by a conversation's number, as its id is not kept
        self._place: Place | None = None  # of the call that is being observed
        self._duplicates, self._spans = Duplicates(), NestedSpans()
        self._sessions = Sessions(self.observer)
        self.requests = 0

    def run(self, items: Iterable[Item]) -> None:
        for piece, outcome in items:
            if isinstance(outcome, Unreadable):
                self._lose(piece.place, outcome)
            elif isinstance(outcome, UnreadTraffic):
                self._remarks.unread_traffic[str(outcome)] += 1
                self.observer.note_missing("unread")
            elif isinstance(outcome, PassedOver):
                self._remarks.pass_over(str(outcome))
            elif isinstance(outcome, RecordedCall):
                self._take(piece, outcome)
                if outcome.ends_session:
                    self._forgotten += self._sessions.end(outcome.conversation)
            while self._forgotten:  # not in the callback, where an error in writing would be contained
                self._finish(self._forgotten.pop(0))

    def finish(self) -> None:
        for report in self.observer.reports():
            self._finish(report)

    def _take(self, piece: Piece, recorded: RecordedCall) -> None:
        if self._duplicates.repeats(piece, recorded) or self._spans.repeats(recorded):
            self._remarks.pass_over("logged twice")
            return
        try:
            if recorded.lack:
                raise Unreadable(recorded.lack, recorded.conversation)
            if recorded.parts:
                recorded = replace(recorded, body=self._store.body(recorded.body, recorded.parts))
        except Unreadable as error:
            self._lose(piece.place, error)
        else:
            self._observe(piece, recorded)

    def _observe(self, piece: Piece, recorded: RecordedCall) -> None:
        self._remarks.limits.update(recorded.notes)
        for problem in recorded.problems:
            self._remarks.complain(piece.place, problem)
        conversation = "in turn" if self._settings.in_turn else recorded.conversation
        recorded.host.may_be_subagent &= not self._settings.in_turn
        format = self._settings.format or recorded.format
        if recorded.follows_compaction and recorded.host.branch is None:
            self.observer.note_rewrite(conversation, "compacted", range(MAX_MESSAGES))
        self._place = piece.place
        call = self.observer.observe(conversation, recorded.body, format, at=recorded.at, host=recorded.host)
        if self._on_call:
            self._on_call(call, recorded.body, format, piece.place)
        if recorded.failure:
            call.no_usage(recorded.failure)
        elif recorded.usage:
            began = recorded.answered_at if recorded.answered_at >= recorded.at else None
            call.usage(recorded.usage, response=recorded.response, at=began)
        self._sessions.note(recorded, call)
        self._place = None
        self._starts.setdefault(call.conversation, piece.place)
        self.requests += 1

    def _lose(self, place: Place, error: Unreadable) -> None:
        self._remarks.complain(place, str(error))
        if error.conversation is None:
            self.observer.note_missing("record")
            self.observer.note_gap()
        else:
            self.observer.not_observed(error.conversation, "malformed")

    def _check(self, finding: Finding) -> None:
        if self._place and finding.value.kind == "not_observed":
            self._remarks.complain(self._place, sentence(finding.value))

    def _finish(self, report: Report) -> None:
        start = self._starts.pop(report.conversation, None)
        if start and not isinstance(report.requests.current, Unavailable):  # else nothing but bad records
            self._deliver(report, start)
