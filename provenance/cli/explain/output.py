"""Collects conversations' reports, and prints them once the whole log is known to have been read in order."""

import heapq
import io
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from ...call import Call
from ...model.language import tr, trn
from ...report.account_text import costly_rows, paragraphs
from ...report.hints import NO_HINTS, Hints, Subject
from ...report.phrases import joined
from ...report.schema import Report, Summary
from ...report.summary_text import summary_text
from ...report.text import latest_lines, report_text
from ..source import Finder, Program, Records
from .pieces import Place
from .remarks import where
from .sources import Source
from .spool import Spool, SpoolReader
from .terminal import coloured

FEW = 3  # conversations printed in full
_MOST = 0.8  # of what the summary found. Parts of conversations that show less would only crowd its answer

Rank = tuple[float, int, int]


def rank(report: Report) -> Rank:
    """By what was paid again: in money where there is a price, then in tokens. Without usage, by what changed."""
    rows = costly_rows(report.account)
    changes = sum(finding.value.times for finding in report.findings)
    return sum(row.cost or 0 for row in rows), sum(row.tokens for row in rows), changes


class Dearest:
    """Keeps the reports of the dearest conversations."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._heap: list[tuple[Rank, int, Report, Place]] = []
        self.count = self.tokens = 0  # of all reports, and what they paid twice

    def add(self, report: Report, start: Place) -> None:
        self.count += 1
        ranked = rank(report)
        self.tokens += ranked[1]
        heapq.heappush(self._heap, (ranked, -self.count, report, start))
        if len(self._heap) > self._size:
            heapq.heappop(self._heap)

    def in_order(self) -> list[tuple[Report, Place]]:
        return [(report, start) for _, _, report, start in sorted(self._heap, reverse=True)]


class Addresses:
    """Says under a cause where it is in the log, and in the source if `--source` gave any."""

    def __init__(self, sources: list[Source], folders: Sequence[str]) -> None:
        self._records = Records[Place](lambda place: where(place, sources))
        self._program, self._finder = Program.in_folders(folders), Finder(source.name for source in sources)

    def see(self, call: Call, body: Mapping[str, Any], format: str, place: Place) -> None:
        self._records.see(call, body, format, place)
        if self._program.folders:
            self._finder.see(call, body, format, self._program)

    def lines(self, subject: Subject) -> list[str]:
        return self._finder.lines(subject) + self._records.lines(subject)


class Output(Protocol):
    def add(self, report: Report, start: Place) -> None: ...

    def print(self, summary: Summary, hints: Hints = NO_HINTS) -> None: ...


def _heading(report: Report, start: Place, sources: list[Source]) -> str:
    return tr("Conversation {n}, from {place}", n=report.conversation, place=where(start, sources))


def _why_they_differ(summary: Summary, count: int) -> str:
    """How the conversations' own reports stand to the summary."""
    if count > summary.conversations.value:
        return tr(
            "For requests without a conversation id, the answer above follows each history through its changes. "
            "Matched strictly, the log has {n:,} conversations with numbers of their own, which show less.",
            n=count,
        )
    return tr(
        "Each conversation is judged alone below, so its figures and advice can differ from the answer above. "
        "That also counts what conversations could have shared, and weighs a longer cache lifetime over all of them."
    )


class Ranked:
    """The summary, then the dearest few conversations."""

    def __init__(self, sources: list[Source]) -> None:
        self._sources, self._dearest = sources, Dearest(FEW)

    def add(self, report: Report, start: Place) -> None:
        self._dearest.add(report, start)

    def print(self, summary: Summary, hints: Hints = NO_HINTS) -> None:
        print(paragraphs([[coloured(summary_text(summary, hints))], *self._conversations(summary, hints)]))

    def _conversations(self, summary: Summary, hints: Hints) -> Iterator[list[str]]:
        dearest, count = self._dearest.in_order(), self._dearest.count
        if count == 1:  # the summary has said the rest
            report, start = dearest[0]
            yield [_heading(report, start, self._sources), *latest_lines(report)]
            return
        shown = [(report, start) for report, start in dearest if any(rank(report))]
        is_joined = count > summary.conversations.value
        if is_joined and self._dearest.tokens < _MOST * sum(row.tokens for row in costly_rows(summary.account)):
            shown = []
        if shown:
            yield [_why_they_differ(summary, count)]
        for report, start in shown:
            text = report_text(report, hints=Hints(cure=hints.cure))  # the addresses go by the summary's numbers
            yield [f"{_heading(report, start, self._sources)}\n{coloured(text)}"]
        if is_joined and not shown:
            yield [joined(_why_they_differ(summary, count), tr("--all prints them."))]
        elif rest := count - len(shown):
            left_out = trn(
                "{n:,} conversation is not shown. --all prints everything.",
                "{n:,} conversations are not shown. --all prints everything.",
                rest,
            )
            yield [left_out]


class Everything:
    """The summary, then each conversation; or a JSON list of the reports."""

    def __init__(self, sources: list[Source], spool: Spool, as_json: bool, hints: Hints) -> None:
        self._sources, self._spool, self._as_json, self._hints = sources, spool, as_json, hints
        self._count = 0

    def add(self, report: Report, start: Place) -> None:
        self._count += 1
        if self._as_json:
            text = (",\n" if self._spool.size else "") + report.model_dump_json()
        else:
            body = report_text(report, everything=True, hints=self._hints)
            text = f"\n{_heading(report, start, self._sources)}\n{coloured(body)}\n"
        self._spool.add(text.encode())

    def print(self, summary: Summary, hints: Hints = NO_HINTS) -> None:
        print("[" if self._as_json else coloured(summary_text(summary, hints, everything=True)))
        if self._count > 1 and not self._as_json:
            print(f"\n{_why_they_differ(summary, self._count)}")
        reader = io.BufferedReader(SpoolReader(self._spool, 0, self._spool.size), 1 << 16)
        shutil.copyfileobj(io.TextIOWrapper(reader, "utf-8"), sys.stdout)
        if self._as_json:
            print("\n]")


class SummaryAlone:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json

    def add(self, report: Report, start: Place) -> None:
        pass

    def print(self, summary: Summary, hints: Hints = NO_HINTS) -> None:
        print(summary.model_dump_json() if self._as_json else coloured(summary_text(summary, hints)))
