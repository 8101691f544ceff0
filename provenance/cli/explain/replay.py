"""Hands recorded calls to an observer, through its public methods, as a host would have."""

from argparse import Namespace
from collections.abc import Iterable
from itertools import islice

from ...formats import read_usage
from ...model.evidence import Unavailable
from ...model.language import tr
from ...model.price import PriceFunction
from ...observer import Observer
from ...report.hints import Hints, Subject
from ...report.schema import Finding, PaidAgain, Report, Summary
from ...report.wording import sentence
from ...safety.limits import MAX_MESSAGES
from .. import page
from ..source.records import RecordFinder
from .duplicates import Duplicates, NestedSpans
from .files import Item, items_in
from .output import Output
from .readers import PassedOver, RecordedCall, Unreadable, UnreadTraffic
from .readers.answers import problems_in
from .readers.call import LOGGED_TWICE
from .records import LogPlace, Record
from .remarks import Remarks
from .sources import Source
from .spool import Spool
from .transcript.agent import SEE_MORE, USAGE_ALONE
from .transcript.sessions import Sessions
from .transcript.store import Store


class Replay:
    """One pass over the log, with all that is collected from it."""

    def __init__(
        self, options: Namespace, price: PriceFunction | None, sources: list[Source], spool: Spool, reports: Spool
    ) -> None:
        self._options, self._in_turn = options, _one_body_each(sources)
        self.requests, self.remarks = 0, Remarks()
        self.recorder = page.recorder_for(options.html)
        self._forgotten: list[Report] = []
        self.observer = Observer(
            names=not options.no_names,
            on_finding=self._check,
            price=price,
            on_request=self.recorder,
            on_forget=self._forgotten.append,
        )
        self._store, self._sessions = Store(spool), Sessions(self.observer)
        self._duplicates, self._spans = Duplicates(), NestedSpans()
        self._output = Output(options, reports, Hints(cure=self._cure))
        # These say under a cause where it is in the log, and in the source if `--source` gave any.
        self._records, self._finder = RecordFinder(), None
        if options.source:
            from ..source.files import Program
            from ..source.finder import Finder

            self._program, self._finder = Program.in_folders(options.source), Finder(each.name for each in sources)
        self._starts: dict[int | None, LogPlace] = {}  # by a conversation's number, as its id is not kept
        self._place: LogPlace | None = None  # of the call that is being observed

    def run(self, items: Iterable[Item]) -> None:
        for record, outcome in items:
            if isinstance(outcome, Unreadable):
                self._lose(record.place, outcome)
            elif isinstance(outcome, UnreadTraffic):
                self.remarks.unread_traffic[str(outcome)] += 1
                self.observer.note_missing("unread")
            elif isinstance(outcome, PassedOver):
                self.remarks.passed_over[str(outcome)] += 1
            elif isinstance(outcome, RecordedCall):
                self._take(record, outcome)
                if outcome.ends_session:
                    self._forgotten += self._sessions.end(outcome.conversation)
            while self._forgotten:  # not in the callback, where an error in writing would be contained
                self._hand_over(self._forgotten.pop(0))
        for place, lack in self._spans.waiting.values():
            self._lose(place, Unreadable(lack))

    def print(self, summary: Summary) -> None:
        for report in [] if self._options.summary else self.observer.reports():
            self._hand_over(report)
        self._output.print(summary, Hints(self._addresses, self._cure))

    def _take(self, record: Record, recorded: RecordedCall) -> None:
        if self._duplicates.repeats(record, recorded) or self._spans.repeats(recorded):
            self.remarks.passed_over[LOGGED_TWICE] += 1
            return
        if self._spans.lets_wait(record.place, recorded):
            self.observer.note_gap()  # it may yet prove to be lost
            return
        try:
            if recorded.lack:
                raise Unreadable(recorded.lack, recorded.conversation)
            body = self._store.body(recorded.body, recorded.parts) if recorded.parts else recorded.body
        except Unreadable as error:
            self._lose(record.place, error)
        else:
            self._observe(record.place, recorded, body)

    def _observe(self, place: LogPlace, recorded: RecordedCall, body: dict[str, object]) -> None:
        for note in recorded.notes:
            self.remarks.limits[note] += 1
        conversation = "in turn" if self._in_turn else recorded.conversation
        recorded.host.may_be_subagent &= not self._in_turn
        format = self._options.format or recorded.format
        if recorded.follows_compaction and recorded.host.branch is None:
            self.observer.note_rewrite(conversation, "compacted", range(MAX_MESSAGES))
        self._place = place
        call = self.observer.observe(conversation, body, format, at=recorded.at, host=recorded.host)
        if not self._options.json:
            self._records.see(call, body, format, place)
        if not self._options.json and self._finder:
            self._finder.see(call, body, format, self._program)
        if recorded.failure:
            call.no_usage(recorded.failure)
        elif recorded.usage:
            began = recorded.answered_at if recorded.answered_at >= recorded.at else None
            call.usage(recorded.usage, response=recorded.response, at=began)
        self._place = None
        if recorded.has_own_usage and not call.counted and read_usage(recorded.usage) is None:
            recorded.problems.append('"usage" has no prompt token count that is a whole number, so it was left out')
        for problem in recorded.problems or problems_in(recorded.usage):
            self.remarks.complain(place, problem)
        self._sessions.note(recorded, call)
        self._starts.setdefault(call.conversation, place)
        self.requests += 1

    def _lose(self, place: LogPlace, error: Unreadable) -> None:
        self.remarks.complain(place, str(error))
        if error.conversation is None:
            self.observer.note_missing("record")
            self.observer.note_gap()
        else:
            self.observer.not_observed(error.conversation, "malformed")

    def _check(self, finding: Finding) -> None:
        if self._place and finding.value.kind == "not_observed":
            self.remarks.complain(self._place, sentence(finding.value))

    def _hand_over(self, report: Report) -> None:
        """Takes a report that is final."""
        start = self._starts.pop(report.conversation, None)
        if start and not isinstance(report.requests.current, Unavailable):  # else nothing but bad records
            self._output.add(report, start)

    def _addresses(self, subject: Subject) -> list[str]:
        return (self._finder.lines(subject) if self._finder else []) + self._records.lines(subject)

    def _cure(self, subject: Subject) -> str | None:
        is_unexplained = isinstance(subject, PaidAgain) and subject.cause == "unexplained"
        return tr(SEE_MORE) if is_unexplained and USAGE_ALONE in self.remarks.limits else None


def _one_body_each(sources: list[Source]) -> bool:
    """Whether these are files to compare in turn. A tool's log of one call a file is matched by history instead."""
    return len(sources) > 1 and all(map(_is_one_body, sources))


def _is_one_body(source: Source) -> bool:
    """A file that is empty, or cannot be read, does not count against it."""
    outcomes = [outcome for _, outcome in islice(items_in(source), 2)]
    calls = [each for each in outcomes if isinstance(each, RecordedCall)]
    return len(outcomes) < 2 and all(call.plain and call.conversation is None for call in calls)
