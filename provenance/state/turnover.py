"""Notes which messages a request has gained and lost, where its weights alone would not show it.

In a sliding window one step goes as another comes, and the two requests weigh the same.
"""

from collections.abc import Sequence

from ..analysis.by_origin import weigh_part
from ..analysis.compare import Comparison
from ..model.message import Message
from .turn import Exchange, Turn


def note_turnover(exchange: Exchange, turn: Turn, basis: Turn, found: Comparison) -> None:
    """`step_of` has weighed the comparison."""
    turn.arrived = _arrived(found)
    if found.edits and not exchange.doubt:  # in doubt, it may be a history that comes back
        old, end = found.old.messages.items, found.edits[-1].at + 1
        gone = [old[edit.at] for edit in found.edits if edit.is_gone]
        exchange.gone = weigh_part(gone, old[end:], basis.by_origin.declared, old[:end]).weights


def _arrived(found: Comparison) -> Sequence[int]:
    """The places of the messages that are no version of an older one."""
    old, new = found.old.messages.items, found.new.messages.items
    end_of_old = 0 if found.shared is None else len(old)
    came: set[Message] = set()
    for edit in found.edits:
        if edit.inserted:
            end_of_old += 1
            came.add(edit.inserted)
        elif edit.successor is None:
            end_of_old -= 1
        elif edit.is_gone:
            came.add(edit.successor)
    appended = range(end_of_old, len(new))
    if not came:
        return appended
    return [at for at, message in enumerate(new) if message in came or at in appended]
