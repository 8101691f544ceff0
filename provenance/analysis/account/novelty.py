"""Says how many of a request's tokens its basis did not have.

On an append that is exactly the growth in the provider's count. Once something was dropped too, either what was added,
what was dropped or what was kept has to be taken from weights, and the smallest is the safest.
"""

from ...model.message import SIZEABLE
from ...model.usage import USUAL_RATE, Usage
from ..by_origin import MEDIA, OLD_REASONING, REASONING, SYSTEM, TOOLS
from ..tally import Tally
from .blame import first_break
from .offsets import TokenOffsets, at_least, at_most, increment_of, needs_markers, weight_behind
from .records import RequestUsage, Step
from .tolerances import WEIGHT_ERROR

# How the growth in a count may stand to what weights predict, and still be believed.
_OTHER_MODEL = 0.6, 1.6  # further apart, the two models have different tokenizers
_NOTHING_DROPPED = 0.7  # below this, the server has dropped something


def new_tokens(
    request: RequestUsage, usage: Usage, step: Step, basis: RequestUsage, before: int
) -> tuple[float, float]:
    """The tokens, and by how many that may be off."""
    growth = usage.prompt - before
    is_append = not (step.dropped or step.edited or step.droppable_reasoning)
    if is_append and step.same_route and not (usage.edited_by_server or request.history.uncounted):
        return growth, 0

    rate = _history_rate(basis.tally if step.same_route else request.tally)
    added, dropped = _added_and_dropped(request, step, basis, rate)
    new, doubt = growth + dropped, WEIGHT_ERROR * dropped
    if dropped > added or not _is_comparable(request, usage, step, new / max(1, added)):
        new, doubt = added, WEIGHT_ERROR * added
    if MEDIA in request.weights or MEDIA in basis.weights:
        doubt += _media_tokens(request, basis, at_most=min(added, dropped))
    counted, kept = _kept_behind_the_read(request, step, basis, rate) or (0, _kept(request, step, basis))
    if kept is not None and WEIGHT_ERROR * kept < doubt:
        new, doubt = usage.prompt - counted - kept, WEIGHT_ERROR * kept
    if step.edited and _edits_are_after_markers(request, step, basis):
        new += step.edited * rate
        doubt += WEIGHT_ERROR * step.edited * rate
    return new, doubt


def _media_tokens(request: RequestUsage, basis: RequestUsage, at_most: float) -> float:
    """An image's weight is a guess, so all that may be one is in doubt."""
    return min(at_most, max(each.weights.get(MEDIA, 0) for each in (request, basis)) * USUAL_RATE)


def _kept(request: RequestUsage, step: Step, basis: RequestUsage) -> float | None:
    """None unless the whole prompt was seen."""
    tally = basis.tally if step.same_route else request.tally
    if tally is None or not tally.complete or request.server_history:
        return None
    return (request.weight - step.added) * tally.rate


def _kept_behind_the_read(
    request: RequestUsage, step: Step, basis: RequestUsage, rate: float
) -> tuple[float, float] | None:
    """The tokens that were read, and an estimate of those that were kept beyond them.

    If the read went as far as the first change allows, it has counted what is ahead of that change. A system prompt
    of 3,000 tokens with other documents behind it each time needs no estimate then, and only the history does.
    """
    read, tally = request.usage.read if request.usage else None, basis.tally
    if not (read and tally and tally.complete and step.same_route) or request.server_history:
        return None
    if step.added < SIZEABLE:
        return None  # the count less so little is surer
    offsets = TokenOffsets.of(basis)
    first = min((each for each in step.breaks if each.certain), key=lambda each: offsets.at(each.start), default=None)
    if first is None:
        return None
    place = offsets.at(first.start)
    has_markers = needs_markers(request)
    reach, slack = (offsets.marked(up_to=place), 0) if has_markers else (place, increment_of(request))
    is_all_that_was_cached = has_markers and reach == offsets.marked() and read == tally.prompt - basis.unmarked
    if not (is_all_that_was_cached or at_least(reach, basis) - slack <= read <= at_most(reach, basis)):
        return None
    unread_ahead = place - reach if has_markers else min(slack, max(0, place - read))
    behind = weight_behind(first.start, step, basis)
    in_history = min(behind, step.kept_history)
    return read, unread_ahead + in_history * rate + (behind - in_history) * tally.rate


def _history_rate(tally: Tally | None) -> float:
    """Tokens for a unit of weight in the history's text, which is often of another kind than the system prompt's."""
    if tally is None:
        return USUAL_RATE
    weight, tokens = sum(tally.weights.values()), sum(tally.tokens.values())
    for row in (TOOLS, SYSTEM, MEDIA):
        weight -= tally.weights.get(row, 0)
        tokens -= tally.tokens.get(row, 0)
    return tokens / weight if weight >= SIZEABLE else tally.rate


def _added_and_dropped(request: RequestUsage, step: Step, basis: RequestUsage, rate: float) -> tuple[float, float]:
    """In tokens. Reasoning that the provider does not keep is neither."""
    added, dropped = step.added, step.dropped
    tally = request.tally
    if tally is None or basis.tally is None or tally.kept_reasoning == "all":
        return added * rate, dropped * rate
    added -= _reasoning(request) - _reasoning(basis) + step.dropped_reasoning
    dropped -= step.dropped_reasoning
    counted = tally.weights.get(REASONING, 0) * rate
    counted_before = basis.tally.tokens.get(REASONING, 0)
    if step.droppable_reasoning:
        return max(0, added) * rate + counted, dropped * rate + counted_before
    change = counted - basis.tally.weights.get(REASONING, 0) * rate
    return max(0, added) * rate + max(0, change), dropped * rate + max(0, -change)


def _reasoning(request: RequestUsage) -> int:
    return request.weights.get(REASONING, 0) + request.weights.get(OLD_REASONING, 0)


def _is_comparable(request: RequestUsage, usage: Usage, step: Step, against_weights: float) -> bool:
    """Whether the growth in the count can be believed. `against_weights` is 1 if it is just what weights predict."""
    if not step.same_route:  # perhaps another tokenizer
        return step.same_provider and _OTHER_MODEL[0] <= against_weights <= _OTHER_MODEL[1]
    server_may_have_dropped = usage.edited_by_server or step.droppable_reasoning or request.history.uncounted
    return not server_may_have_dropped or against_weights >= _NOTHING_DROPPED


def _edits_are_after_markers(request: RequestUsage, step: Step, basis: RequestUsage) -> bool:
    """Text that changes belongs after the last marker. There it is new each time, and no marker could save it."""
    return needs_markers(request) and bool(basis.marks) and first_break(step, TokenOffsets.of(basis)) is None
