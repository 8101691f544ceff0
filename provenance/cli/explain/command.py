"""The steps of the command, from its options to its exit status."""

import sys
from argparse import Namespace
from contextlib import closing

from ...model.price import PriceFunction
from .. import CommandError, baseline, discard, gate, money, page
from .order import OutOfOrder, as_written
from .remarks import counted
from .replay import Replay
from .sources import find_sources
from .spool import Spool
from .terminal import Progress


def run(options: Namespace) -> int:
    if not options.paths and sys.stdin.isatty():
        raise CommandError("give a file or a folder of recorded requests, or pipe one in")
    if options.html is not None:
        page.check(options.html)
    earlier = baseline.read(options.baseline, names=not options.no_names)
    price = money.price_function(options.prices)
    with closing(Spool()) as spool, closing(Spool()) as reports:
        replay = _replayed(options, price, spool, reports)
        summary = replay.observer.summary()
        if price is None and not options.json and replay.requests:
            replay.remarks.notes.append(money.NO_PRICES)
        replay.remarks.print()
        if not replay.requests:
            raise CommandError("no requests were found")
        if replay.recorder:
            page.write_page(options.html, summary, replay.recorder, baseline=earlier)
        try:
            if earlier is not None:
                print(baseline.text(earlier, summary), end="\n\n", file=sys.stderr if options.json else sys.stdout)
            replay.print(summary)
            sys.stdout.flush()
        except BrokenPipeError:  # the gate still holds if the output goes through `head`
            discard(sys.stdout)
    return gate.status(summary, options.fail_over) or int(bool(replay.remarks.problems))


def _replayed(options: Namespace, price: PriceFunction | None, spool: Spool, reports: Spool) -> Replay:
    """As the log was written; or, at the first sign that this is not the order of its calls, again and sorted."""
    sources, other_files = find_sources(options.paths or ["-"], spool)
    replay = Replay(options, price, sources, spool, reports)
    with closing(Progress()) as progress:
        try:
            replay.run(as_written(sources, progress))
        except OutOfOrder:
            from .sorter import by_time  # loads a database

            replay.observer.close()
            replay = Replay(options, price, sources, spool, reports)
            replay.run(by_time(sources, spool, progress, replay.remarks.notes))
    if other_files:
        replay.remarks.notes.append(f"Passed over {counted(other_files, 'file')}: not named like a log.")
    return replay
