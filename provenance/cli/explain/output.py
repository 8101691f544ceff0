"""Collects conversations' reports, and prints them once the whole log is known to have been read in order."""

import heapq
import io
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from ...call import Call
from ...report.account_text import costly_rows
from ...report.hints import NO_HINTS, Hints, Subject
from ...report.schema import PaidAgain, Report, Summary
from ...report.summary_text import summary_text
from ...report.wording import counted, row_clause
from ..source import Finder, Program, Records
from .pieces import Place
from .remarks import where
from .sources import Source
from .spool import Spool, SpoolReader
from .terminal import coloured

FEW = 3  # conversations printed in full, of many
MANY = 6
_HEADING = "The whole log"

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
        self.count = self.paying = 0

    def add(self, report: Report, start: Place) -> None:
        self.count += 1
        ranked = rank(report)
        self.paying += ranked[1] > 0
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


def _in_full(report: Report, start: Place, sources: list[Source]) -> str:
    return f"Conversation {report.conversation}, from {where(start, sources)}\n{coloured(str(report))}\n\n"


def _cause(row: PaidAgain) -> object:
    return row.cause, row.by and row.by.kind


def _size(row: PaidAgain) -> tuple[float, int]:
    return row.cost or 0, row.tokens


class Ranked:
    """The dearest few conversations, then the summary."""

    def __init__(self, sources: list[Source]) -> None:
        self._sources, self._dearest = sources, Dearest(MANY)
        self._examples: dict[object, tuple[PaidAgain, int | None, Place]] = {}  # the dearest case of each cause

    def add(self, report: Report, start: Place) -> None:
        self._dearest.add(report, start)
        for row in costly_rows(report.account):
            best = self._examples.get(_cause(row))
            if best is None or _size(row) > _size(best[0]):
                self._examples[_cause(row)] = row, report.conversation, start

    def print(self, summary: Summary, hints: Hints = NO_HINTS) -> None:
        shown, count = self._dearest.in_order(), self._dearest.count
        if count > MANY:
            shown = [(report, start) for report, start in shown[:FEW] if any(rank(report))]
        for report, start in shown:
            print(_in_full(report, start, self._sources), end="")
        if len(shown) < count:
            print(self._left_out(len(shown)), "--all prints each.")
            print(*self._other_causes([report for report, _ in shown]), sep="", end="\n")
        print(_HEADING, coloured(summary_text(summary, hints)), sep="\n")

    def _other_causes(self, shown: list[Report]) -> Iterator[str]:
        """So that a cause in the summary can be looked up in the log, though no one conversation paid most for it."""
        seen = {_cause(row) for report in shown for row in costly_rows(report.account)}
        others = [example for cause, example in self._examples.items() if cause not in seen]
        for row, number, start in sorted(others, key=lambda example: _size(example[0]), reverse=True)[:FEW]:
            yield f"  In conversation {number}, from {where(start, self._sources)}, {row_clause(row)}.\n"

    def _left_out(self, shown: int) -> str:
        rest = counted(self._dearest.count - shown, "other conversation" if shown else "conversation")
        paying = max(0, self._dearest.paying - shown)
        if paying:
            return f"Not shown: {rest}, of which {paying:,} also paid again."
        return f"Not shown: {rest}."


class Everything:
    """Each conversation, then the summary; or a JSON list of the reports."""

    def __init__(self, sources: list[Source], spool: Spool, as_json: bool) -> None:
        self._sources, self._spool, self._as_json = sources, spool, as_json

    def add(self, report: Report, start: Place) -> None:
        if self._as_json:
            text = (",\n" if self._spool.size else "") + report.model_dump_json()
        else:
            text = _in_full(report, start, self._sources)
        self._spool.add(text.encode())

    def print(self, summary: Summary, hints: Hints = NO_HINTS) -> None:
        if self._as_json:
            print("[")
        reader = io.BufferedReader(SpoolReader(self._spool, 0, self._spool.size), 1 << 16)
        shutil.copyfileobj(io.TextIOWrapper(reader, "utf-8"), sys.stdout)
        print("\n]" if self._as_json else f"{_HEADING}\n{coloured(summary_text(summary, hints))}")


class SummaryAlone:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json

    def add(self, report: Report, start: Place) -> None:
        pass

    def print(self, summary: Summary, hints: Hints = NO_HINTS) -> None:
        print(summary.model_dump_json() if self._as_json else coloured(summary_text(summary, hints)))
