"""Chooses the break at which a read stopped."""

from collections.abc import Sequence

from .offsets import TokenOffsets, needs_markers
from .records import Break, Step
from .tolerances import (
    CLOSE_BELOW,
    CLOSE_TOKENS,
    HALF_A_TOKEN,
    HEAD_ERROR,
    HISTORY_ERROR,
    LEAST_ERROR,
    ROUNDING,
    USUALLY_ABOVE,
    USUALLY_BELOW,
)


def cached_breaks(step: Step, basis: TokenOffsets) -> Sequence[Break]:
    """The breaks inside what the basis had cached, in prefix order."""
    cached, inside = basis.cached(), step.breaks
    if cached < basis.whole:
        inside = [each for each in inside if basis.at(each.start) < cached - HALF_A_TOKEN]
    if len(inside) < 2:
        return inside
    return sorted(inside, key=lambda each: basis.at(each.start))


def first_break(step: Step, basis: TokenOffsets) -> Break | None:
    """By the provider's rules alone."""
    return next((each for each in cached_breaks(step, basis) if each.certain), None)


def is_read_past(found: Break, basis: TokenOffsets, read: int) -> bool:
    """Whether the read clears this change beyond doubt, however roughly it was placed."""
    if read <= LEAST_ERROR:
        return False
    end = basis.at(found.end)
    if found.end.region in ("tools", "system") and not needs_markers(basis.request):
        end = max(end, _in_other_order(found, basis))
    margin = HEAD_ERROR * min(end, basis.head) + HISTORY_ERROR * max(0, end - basis.head)
    return read > end + margin + LEAST_ERROR


def blamed_break(step: Step, basis: TokenOffsets, read: int, increment: int) -> Break | None:
    """The one nearest to where the read stopped."""
    ignored = basis.request.history.ignored
    breaks = [each for each in cached_breaks(step, basis) if not is_read_past(each, basis, read)]
    certain = [each for each in breaks if each.certain and not (each.by and each.by.slot in ignored)]
    # A break that the read seems to have passed is blamed only if there is none further on.
    ahead = [each for each in certain if read <= CLOSE_BELOW * basis.at(each.end) + CLOSE_TOKENS] or certain[-1:]
    doubtful = [each for each in breaks if not each.certain and stops_at(basis.at(each.start), basis, read, increment)]
    if ahead and doubtful and stops_at(basis.at(ahead[0].start), basis, read, increment):
        doubtful = []
    if (doubtful or not ahead) and (undone := _change_back(step, basis)):
        return undone
    candidates = doubtful or ahead
    if len(candidates) == 1:
        return candidates[0]
    nearest = min(candidates, key=lambda each: _distance(each, basis, read), default=None)
    # Turns that are inserted ahead of a message stop the read before an edit of that message can.
    return next(
        (each for each in candidates if nearest and each.part == "messages" and each.index == nearest.index), nearest
    )


def _change_back(step: Step, basis: TokenOffsets) -> Break | None:
    """Finds a change that restored an earlier prefix.

    Request 4 adds a tool and request 8 removes it. Request 8 hits request 3's entry, and so reads past the tools.
    """
    stopping_parts = basis.request.history.stopping_parts
    return next((each for each in cached_breaks(step, basis) if each.certain and each.part in stopping_parts), None)


def expected_read(place: float, basis: TokenOffsets) -> float:
    """What a cache still holds if the prompt changes at this place."""
    if needs_markers(basis.request) and basis.request.marks:
        place = basis.marked(up_to=place)
    return place if place >= USUALLY_BELOW * basis.request.rules.minimum else 0


def stops_at(place: float, basis: TokenOffsets, read: int, increment: int) -> bool:
    """Whether a change at this place accounts for the read."""
    least = USUALLY_ABOVE * expected_read(place, basis) - increment
    return least - ROUNDING <= read <= USUALLY_BELOW * place + ROUNDING


def _distance(found: Break, basis: TokenOffsets, read: int) -> float:
    start = basis.at(found.start)
    if found.part != "settings" and start <= read <= basis.at(found.end):
        return 0
    return abs(start - read)


def _in_other_order(found: Break, basis: TokenOffsets) -> float:
    """A server's template may put tools and system prompt the other way round."""
    turned = TokenOffsets(
        basis.request, basis.tools, basis.system, basis.messages, not basis.system_first, basis.head, basis.whole
    )
    return turned.at(found.end)
