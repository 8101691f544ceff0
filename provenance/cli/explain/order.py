"""Gives a log's calls as they were written, which in most logs is the order in which they were made.

At the first sign that it is not, the caller starts again with a `Sorter`.
"""

import math
from collections.abc import Iterator

from .direction import Direction
from .pieces import Piece, pieces_of
from .readers import BatchResult, Outcome, RecordedCall, read
from .records import parse_lazily
from .sources import Source
from .terminal import Progress

Item = tuple[Piece, Outcome]


class OutOfOrder(Exception):
    """What was given so far has to be forgotten."""


def as_written(sources: list[Source], progress: Progress) -> Iterator[Item]:
    """Raises `OutOfOrder` as soon as it is known that this order is not the calls' own."""
    progress.start("Reading", sum(source.size for source in sources))
    latest = -math.inf
    for number, source in enumerate(sources):
        direction = Direction(source)
        for piece in pieces_of(number, source, parse_lazily, progress):
            outcome = read(piece.value)
            if isinstance(outcome, BatchResult):  # its request may stand anywhere
                raise OutOfOrder
            if isinstance(outcome, RecordedCall):
                if outcome.at < latest or outcome.is_batch_result:
                    raise OutOfOrder
                latest = max(latest, outcome.at)  # NaN never wins
                direction.note(outcome)
            yield piece, outcome
        if direction.histories_shrink():
            raise OutOfOrder
