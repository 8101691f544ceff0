"""The causes of a miss that no change of the request accounts for.

A request only appends, and reads just what the request before last had. So it reached a server that missed the one in
between, and the cause is `routing`.
"""

from ...model.cache_rules import AT_MOST_A_DAY, SHORTEST_LIFETIME
from ...model.change import Cause, Change
from ..by_origin import LATER_SYSTEM
from .blame import stops_at
from .miss import Miss
from .offsets import TokenOffsets, increment_of, needs_markers, rules_of
from .records import Place
from .tolerances import CLOSE_BELOW, ROUNDING, TEMPLATE
from .uncached import HIGHEST_MINIMUM, last_marker_was_dropped

_APPENDS_FOR_CACHE_OFF = 3  # that read nothing. One or two may be bad luck
_USUAL_INCREMENT = 128  # tokens


def without_a_change(miss: Miss, basis: TokenOffsets) -> None:
    history = miss.request.history
    cause = evident_cause(miss) or _inferred_cause(miss, basis)
    if cause == "unexplained" and not history.has_read and len(history.unexplained) + 1 >= _APPENDS_FOR_CACHE_OFF:
        cause = "cache_off"
    elif cause == "unexplained" and (pause := _pause_that_may_be_too_long(miss)):
        miss.take("expired").pause = pause
        return
    is_a_guess = cause == "unexplained" or (cause == "routing" and miss.usage.serving_host is None)
    difference = _any_difference(miss, basis) if is_a_guess else None
    miss.take("changed" if difference else cause).by = difference


def _any_difference(miss: Miss, basis: TokenOffsets) -> Change | None:
    """One that the provider's rules call harmless is still likelier than no reason at all.

    So is one that the read passed: a prompt that alternates between two forms reads the entry of an older request.
    """
    for each in reversed(miss.step.breaks):
        if each.certain and each.by and each.by.slot not in miss.request.history.ignored:
            return each.by
    return miss.step.setting_change if miss.read < basis.head + ROUNDING else None


def _pause_that_may_be_too_long(miss: Miss) -> float | None:
    """Where no lifetime is promised, a long pause is likelier than any cause that cannot be seen."""
    pause = miss.request.pause_since(miss.basis) or 0
    stated = miss.basis.lifetime or rules_of(miss.basis).lifetime
    return pause if pause > SHORTEST_LIFETIME and stated in (None, AT_MOST_A_DAY) else None


def evident_cause(miss: Miss) -> Cause | None:
    """One that the request or the response shows."""
    request, usage = miss.request, miss.usage
    if needs_markers(request):
        look_back = rules_of(request).look_back
        if not (miss.read or usage.write) and (usage.write == 0 or not request.history.has_read):
            may_be_too_short = usage.prompt < HIGHEST_MINIMUM and rules_of(request).model_unknown
            return "below_minimum" if may_be_too_short else "marker_ignored"
        if last_marker_was_dropped(request):
            return "marker_ignored"
        if look_back and miss.step.blocks_past_marker >= look_back:
            return "look_back"
    if usage.edited_by_server or request.history.uncounted:
        return "server_edit"
    before = miss.basis.usage
    if usage.serving_host and before and before.serving_host not in (None, usage.serving_host):
        return "routing"
    return None


def _inferred_cause(miss: Miss, basis: TokenOffsets) -> Cause:
    """One that only the place where the read stopped points to."""
    if _stopped_at_reasoning(miss, basis) or _moved_a_system_message(miss, basis):
        return "server_edit"
    if miss.usage.serving_host is None and _reads_an_old_request(miss, basis):
        return "routing"
    return "unexplained"


def _stopped_at_reasoning(miss: Miss, basis: TokenOffsets) -> bool:
    place, tally = miss.step.droppable_reasoning, miss.request.tally
    if place is None or not stops_at(basis.at(place), basis, miss.read, increment_of(miss.request)):
        return False
    # Any cause can leave nothing to read, so then the count has to show that the reasoning went.
    return miss.read > 0 or tally is None or tally.kept_reasoning == "this turn's"


def _moved_a_system_message(miss: Miss, basis: TokenOffsets) -> bool:
    """Some templates and gateways move a system message from within the history to the system prompt."""
    if miss.request.weights.get(LATER_SYSTEM, 0) <= miss.basis.weights.get(LATER_SYSTEM, 0):
        return False
    end = basis.at(Place("system", miss.basis.system_weight))
    is_caching = miss.request.history.has_read or rules_of(miss.request).ignores_markers
    return is_caching and stops_at(end, basis, miss.read, increment_of(miss.request))


def _reads_an_old_request(miss: Miss, basis: TokenOffsets) -> bool:
    """Whether the read is that of a cache which last saw this conversation some requests ago."""
    history = miss.request.history
    near = max(TEMPLATE, rules_of(miss.request).increment or _USUAL_INCREMENT) + TEMPLATE
    if miss.read < CLOSE_BELOW * basis.head:
        return False  # any other conversation may have left that much
    if miss.basis.usage and miss.read == miss.basis.usage.read:
        return False  # the server that read this much last time would now hold more
    if any(abs(miss.read - prompt) <= near for prompt in history.prompts[:-1]):
        return True
    return any(abs(miss.read - prompt - answer) <= near + answer / 2 for prompt, answer in history.answer_ends)
