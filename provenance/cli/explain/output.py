"""Collects conversations' reports, and prints them once the whole log is known to have been read in order."""

import io
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator

from ...model.language import tr, trn
from ...report.account_text import costly_rows, paragraphs
from ...report.hints import Hints
from ...report.phrases import joined
from ...report.schema import Report, Summary
from ...report.summary_text import summary_text
from ...report.text import latest_lines, report_text
from .records import LogPlace
from .spool import Spool
from .terminal import coloured

_FEW = 3  # conversations printed in full
_MOST = 0.8  # of what the summary found. Parts of conversations that show less would only crowd its answer


class Output:
    """Keeps the dearest few reports; or, if all are wanted, what is to be printed of each, in the spool.

    A report's `hints` have no addresses, since those go by the summary's numbers.
    """

    def __init__(self, options: Namespace, spool: Spool, hints: Hints) -> None:
        self._options, self._spool, self._hints = options, spool, hints
        self._start = spool.size  # what stands before this is from a pass that was given up
        self._dearest: list[tuple[tuple[float, int, int], Report, str]] = []  # each with its rank and its heading
        self._count = self._paid_twice = 0  # of all reports
        self._any_unnamed = False

    def add(self, report: Report, start: LogPlace) -> None:
        if self._options.summary:
            return
        self._count += 1
        self._any_unnamed |= report.findingCounts.status == "Estimated"
        heading = tr("Conversation {n}, from {place}", n=report.conversation, place=start)
        if self._options.json:
            self._spool.add((b",\n" if self._count > 1 else b"") + report.model_dump_json().encode())
        elif self._options.all:
            text = report_text(report, everything=True, hints=self._hints)
            self._spool.add(f"\n{heading}\n{coloured(text)}\n".encode())
        else:
            rank = _rank(report)
            self._paid_twice += rank[1]
            self._dearest.append((rank, report, heading))
            self._dearest.sort(key=lambda each: each[0], reverse=True)
            del self._dearest[_FEW:]

    def print(self, summary: Summary, hints: Hints) -> None:
        if self._options.json and self._options.summary:
            print(summary.model_dump_json())
        elif self._options.json:
            print("[")
            self._print_spool()
            print("\n]")
        elif self._options.all:
            print(coloured(summary_text(summary, hints, everything=True)))
            if self._count > 1:
                print(f"\n{self._why_they_differ(summary)}")
            self._print_spool()
        else:
            print(paragraphs([[each] for each in (coloured(summary_text(summary, hints)), *self._ranked(summary))]))

    def _print_spool(self) -> None:
        shutil.copyfileobj(io.TextIOWrapper(self._spool.open(self._start, self._spool.size), "utf-8"), sys.stdout)

    def _ranked(self, summary: Summary) -> Iterator[str]:
        """The paragraphs that follow the summary."""
        if self._count <= 1:  # the summary has said the rest
            yield from ("\n".join([heading, *latest_lines(report)]) for _, report, heading in self._dearest)
            return
        shown = [(report, heading) for rank, report, heading in self._dearest if any(rank)]
        shows_little = self._paid_twice < _MOST * sum(row.tokens for row in costly_rows(summary.account))
        if self._is_split(summary) and (shows_little or not shown):
            yield joined(self._why_they_differ(summary), tr("--all prints them."))
            return
        if not shown:
            yield tr("--all also prints a report for each of the {n:,} conversations.", n=self._count)
            return
        yield self._why_they_differ(summary)
        for report, heading in shown:
            yield f"{heading}\n{coloured(report_text(report, hints=self._hints))}"
        if rest := self._count - len(shown):
            yield trn(
                "{n:,} conversation is not shown. --all prints everything.",
                "{n:,} conversations are not shown. --all prints everything.",
                rest,
            )

    def _is_split(self, summary: Summary) -> bool:
        """Whether the summary has joined some of them. A subagent's report also adds to their number."""
        return self._any_unnamed and self._count > summary.conversations.value

    def _why_they_differ(self, summary: Summary) -> str:
        """How the conversations' own reports stand to the summary."""
        if self._is_split(summary):
            return tr(
                "These requests have no conversation ids. The answer above joins those that continue one history. "
                "Reports of single conversations are stricter: they split the log into {n:,} conversations, and so may "
                "find less.",
                n=self._count,
            )
        return tr(
            "Below, each conversation is judged on its own, so its figures and advice can differ. Only the answer "
            "above counts what conversations could have shared, and whether a longer cache lifetime pays off over all "
            "of them."
        )


def _rank(report: Report) -> tuple[float, int, int]:
    """By what was paid again: in money where there is a price, then in tokens. Without usage, by what changed."""
    rows = costly_rows(report.account)
    changes = sum(finding.value.times for finding in report.findings)
    return sum(row.cost or 0 for row in rows), sum(row.tokens for row in rows), changes
