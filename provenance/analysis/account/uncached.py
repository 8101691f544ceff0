"""The causes for which the basis never reached the cache: it was too short, had no marker, or cannot be cached.

Claude is sent 6,000 tokens with a marker after the first 2,000. The next request repeats all 6,000 and reads 2,000, so
4,000 go to `no_marker`.
"""

from .miss import Miss, repeated_after
from .offsets import TokenOffsets, at_least, needs_markers, rules_of
from .records import Break, RequestUsage
from .tolerances import READ_ERROR, ROUNDING, SPLIT_ERROR, TEMPLATE, USUALLY_BELOW

HIGHEST_MINIMUM = 4_096 + TEMPLATE  # tokens: no model is known to need more before it caches


def below_minimum(miss: Miss, basis: TokenOffsets) -> None:
    before, rules = miss.basis.usage, rules_of(miss.request)
    minimum = rules.minimum
    if miss.read or before is None:
        return
    is_too_little = miss.left - min(miss.doubt, SPLIT_ERROR * minimum) < minimum  # to be cached at all
    if miss.blamed and _is_all_that_is_shared_too_short(miss, basis, miss.blamed):
        miss.take("below_minimum")
    elif before.read or before.write:
        # So much was dropped that what is left of the cached prompt is too short. The minimum must be a known one.
        if rules.increment and is_too_little and minimum <= (before.read or 0) + (before.write or 0):
            miss.take("below_minimum")
    elif before.prompt < minimum + TEMPLATE:
        miss.take("below_minimum")
    elif needs_markers(miss.request) and miss.basis.marks and _is_too_short(basis, minimum):
        loss = miss.take("below_minimum")
        may_be_too_little = is_too_little or (miss.doubt > 0 and at_least(miss.left, miss.basis) < minimum)
        if not (miss.usage.write or may_be_too_little):
            loss.marked_tokens = round(basis.marked())
    elif before.write == 0 and _outgrew_the_minimum(miss, basis):
        miss.take("below_minimum")


def _is_all_that_is_shared_too_short(miss: Miss, basis: TokenOffsets, blamed: Break) -> bool:
    """A system prompt of 900 tokens, with another question after it each time."""
    if miss.left < rules_of(miss.request).minimum:
        return True
    ahead = at_least(basis.at(blamed.start), miss.basis)
    return ahead < rules_of(miss.request).minimum and repeated_after(miss, basis, blamed) <= ROUNDING


def _outgrew_the_minimum(miss: Miss, basis: TokenOffsets) -> bool:
    """Markers work now, so the last ones, which wrote nothing, were too early, whatever the table says."""
    return bool(miss.usage.write and miss.basis.marks) and basis.marked() < USUALLY_BELOW * HIGHEST_MINIMUM


def _is_too_short(basis: TokenOffsets, minimum: int) -> bool:
    """A marker at the very end covers the provider's own count. Any other is placed only roughly."""
    marked = basis.marked()
    may_be_less = marked < USUALLY_BELOW * minimum or at_least(marked, basis.request) < minimum
    return may_be_less and basis.whole - marked > ROUNDING


def no_marker(miss: Miss, basis: TokenOffsets) -> None:
    if not needs_markers(miss.request):
        return
    dropped = miss.step.dropped * basis.whole / max(1, miss.basis.weight)
    unmarked = max(miss.request.unmarked - miss.new, miss.basis.unmarked - dropped)
    if last_marker_was_dropped(miss.request) and last_marker_was_dropped(miss.basis):
        return
    if unmarked > ROUNDING + miss.doubt:
        miss.take("no_marker", unmarked)
        _absorb_remainder(miss)


def last_marker_was_dropped(request: RequestUsage) -> bool:
    """Whether what was read and written ends far ahead of it, as behind a gateway that keeps only the first marker."""
    usage = request.usage
    if usage is None or usage.write is None or not request.marks:
        return False
    offsets = TokenOffsets.of(request)
    cached, marked = (usage.read or 0) + usage.write, offsets.marked()
    is_at_the_end = marked > offsets.whole - 1
    if not cached or not is_at_the_end:  # any other marker is placed only roughly
        return False
    earlier_marker = offsets.marked(up_to=marked - ROUNDING)
    return cached < marked - ROUNDING and abs(cached - earlier_marker) < READ_ERROR * cached


def never_cached(miss: Miss, basis: TokenOffsets) -> None:
    if weight := min(miss.request.never_cached, miss.basis.never_cached):
        miss.take("never_cached", basis.system * weight / max(1, miss.basis.system_weight))
        _absorb_remainder(miss)


def _absorb_remainder(miss: Miss) -> None:
    """A share that rests on weights is rough, and its error is no second cause."""
    last = miss.losses[-1]
    if miss.left <= SPLIT_ERROR * last.tokens and miss.blamed is None:
        last.tokens += miss.left
        miss.left = 0
