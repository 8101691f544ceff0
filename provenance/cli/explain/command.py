"""The steps of the command, from its options to its exit status."""

import sys
from argparse import Namespace
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from ...model.language import tr
from ...report.hints import Hints, Subject
from ...report.schema import PaidAgain, Summary
from .. import CommandError, baseline, discard, gate, money, page
from .order import OutOfOrder, as_written
from .output import Addresses, Everything, Output, Ranked, SummaryAlone
from .remarks import Remarks, counted
from .replay import Replay, Settings, one_body_each
from .sources import Source, find_sources
from .spool import Spool
from .terminal import Progress
from .transcript.agent import SEE_MORE, USAGE_ALONE
from .transcript.store import Store

if TYPE_CHECKING:
    from ..page.recorder import Recorder


def run(options: Namespace) -> int:
    if not options.paths and sys.stdin.isatty():
        raise CommandError("give a file or a folder of recorded requests, or pipe one in")
    if options.html is not None:
        page.check(options.html)
    earlier = baseline.read(options.baseline, names=not options.no_names)
    price = money.price_function(options.prices)
    with ExitStack() as cleanup:
        spool = cleanup.enter_context(closing(Spool()))
        sources, other_files = find_sources(options.paths or ["-"], spool)
        settings = Settings(options.format, price, one_body_each(sources), names=not options.no_names)
        with closing(Progress()) as progress:
            try:
                attempt = _Attempt(options, settings, sources, spool, cleanup)
                attempt.replay.run(as_written(sources, progress))
            except OutOfOrder:
                from .sorter import Sorter  # loads a database

                attempt.replay.observer.close()
                attempt = _Attempt(options, settings, sources, spool, cleanup)
                sorter = Sorter(sources, spool, progress)
                attempt.replay.run(sorter.by_time())
                attempt.remarks.notes += sorter.notes()
        if other_files:
            attempt.remarks.notes.append(f"Passed over {counted(other_files, 'file')}: not named like a log.")
        return attempt.finish(earlier)


class _Attempt:
    """One replay of the log, with all that is collected from it."""

    def __init__(
        self, options: Namespace, settings: Settings, sources: list[Source], spool: Spool, cleanup: ExitStack
    ) -> None:
        self._options, self._settings = options, settings
        self.remarks = Remarks(sources)
        self._output = _output(options, sources, cleanup, Hints(cure=self._cure))
        self._recorder = None if options.html is None else _recorder()
        self._addresses = Addresses(sources, options.source)
        on_call = None if options.json else self._addresses.see
        self.replay = Replay(settings, self.remarks, Store(spool), self._output.add, self._recorder, on_call)

    def finish(self, earlier: Summary | None) -> int:
        options = self._options
        summary = self.replay.observer.summary()
        if self._settings.price is None and not options.json and self.replay.requests:
            self.remarks.notes.append(money.NO_PRICES)
        self.remarks.print()
        if not self.replay.requests:
            raise CommandError("no requests were found")
        if self._recorder is not None:
            page.write_page(options.html, summary, self._recorder, baseline=earlier)
        if not options.summary:
            self.replay.finish()
        try:
            if earlier is not None:
                print(baseline.text(earlier, summary), end="\n\n", file=sys.stderr if options.json else sys.stdout)
            self._output.print(summary, Hints(self._addresses.lines, self._cure))
            sys.stdout.flush()
        except BrokenPipeError:  # the gate still holds if the output goes through `head`
            discard(sys.stdout)
        return gate.status(summary, options.fail_over) or int(self.remarks.has_problems)

    def _cure(self, subject: Subject) -> str | None:
        is_unexplained = isinstance(subject, PaidAgain) and subject.cause == "unexplained"
        return tr(SEE_MORE) if is_unexplained and USAGE_ALONE in self.remarks.limits else None


def _recorder() -> "Recorder":
    from ..page.recorder import Recorder

    return Recorder()


def _output(options: Namespace, sources: list[Source], cleanup: ExitStack, hints: Hints) -> Output:
    if options.summary:
        return SummaryAlone(options.json)
    if options.json or options.all:
        return Everything(sources, cleanup.enter_context(closing(Spool())), options.json, hints)
    return Ranked(sources)
