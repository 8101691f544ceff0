"""Says why repeated tokens were not read. The rules are tried in the order of docs/reference/cache.md."""

from dataclasses import dataclass, field

from ...model.account import Loss
from ...model.cache_rules import AT_MOST_A_DAY, SHORTEST_LIFETIME, usual_lifetime
from ...model.change import Cause, Change
from ...model.message import SIZEABLE
from ...model.usage import Usage
from ..makeup import LATER_SYSTEM
from .blame import blamed_break, cached_breaks, is_read_past, stops_at
from .offsets import TokenOffsets, at_least, needs_markers, rules_of, step_size, weight_behind
from .records import Break, Place, RequestUsage, Step
from .tolerances import CLOSE_BELOW, READ_ERROR, ROUNDING, SPLIT_ERROR, TEMPLATE, USUALLY_BELOW

_APPENDS_FOR_CACHE_OFF = 3
_USUAL_STEP = 128  # tokens
_MAX_ALSO = 4  # changes that are named beside the one that is blamed
_HIGHEST_MINIMUM = 4_096 + TEMPLATE


@dataclass(slots=True)
class Miss:
    """A request that paid again for more than `ROUNDING`. Each rule takes its share of what is `left`."""

    step: Step
    basis: RequestUsage
    request: RequestUsage
    usage: Usage
    read: int
    new: int
    left: int
    doubt: float  # by how many tokens `new` may be off
    resent: int  # tokens
    losses: list[Loss] = field(default_factory=list)
    blamed: Break | None = None

    def take(self, cause: Cause, tokens: float | None = None) -> Loss:
        """All that is left, unless `tokens` are given."""
        loss = Loss(cause, self.left if tokens is None else min(self.left, round(tokens)))
        self.left -= loss.tokens
        self.losses.append(loss)
        return loss


def explain(miss: Miss) -> None:
    """Fills in `losses`. What stays `left` was within the doubt about what is new."""
    offsets = TokenOffsets.of(miss.basis)
    step = step_size(miss.request)
    miss.blamed = blamed_break(miss.step, offsets, miss.read, step)
    for rule in (_resent, _below_minimum, _no_marker, _never_cached, _expired, _changed, _without_a_change):
        if _is_rounding(miss, offsets, step):
            miss.take("rounding", max(ROUNDING, step))
            break
        rule(miss, offsets)
    miss.losses = [loss for loss in miss.losses if loss.tokens]


def _is_rounding(miss: Miss, basis: TokenOffsets, step: int) -> bool:
    if miss.left <= ROUNDING:
        return True
    if miss.resent > ROUNDING and not miss.losses:
        return False
    slack = max(ROUNDING, step + TEMPLATE)
    if miss.blamed is None:
        return miss.left <= slack + miss.doubt
    if _repeated_after(miss, basis, miss.blamed) > ROUNDING:
        return False
    # Nothing behind the change is repeated, so what is left may be an error in the size of a long text that is new.
    is_read_up_to_it = miss.read >= at_least(basis.at(miss.blamed.start), miss.basis) - slack
    return miss.left <= slack + miss.doubt or (is_read_up_to_it and miss.doubt > 0 and miss.step.added >= SIZEABLE)


def _repeated_after(miss: Miss, basis: TokenOffsets, found: Break) -> float:
    """Tokens from the break on that both requests have. Taken from weights alone, which is exact for none."""
    before = miss.basis
    if before.server_history or before.server_prefix or miss.request.server_history:
        return max(0, miss.read + miss.left - basis.at(found.start))
    behind = weight_behind(found.start, miss.step, before)
    if found.start.region == "messages":
        return behind * basis.messages / max(1, before.messages_weight)
    return behind * basis.whole / max(1, before.weight)


def _resent(miss: Miss, basis: TokenOffsets) -> None:
    if miss.resent > ROUNDING:
        miss.take("changed", miss.resent).by = miss.step.resent_by


def _below_minimum(miss: Miss, basis: TokenOffsets) -> None:
    before, rules = miss.basis.usage, rules_of(miss.request)
    minimum = rules.minimum
    if miss.read or before is None:
        return
    is_too_little = (
        miss.left - min(miss.doubt, SPLIT_ERROR * minimum) < minimum
    )  # what is repeated could never be cached
    if miss.blamed and _is_all_that_is_shared_too_short(miss, basis, miss.blamed):
        miss.take("below_minimum")
    elif before.read or before.write:
        # So much was dropped that what is left of the cached prompt is too short. The minimum must be a known one.
        if rules.step and is_too_little and minimum <= (before.read or 0) + (before.write or 0):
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
    return ahead < rules_of(miss.request).minimum and _repeated_after(miss, basis, blamed) <= ROUNDING


def _outgrew_the_minimum(miss: Miss, basis: TokenOffsets) -> bool:
    """Markers work now, so the last ones, which wrote nothing, were too early, whatever the table says."""
    return bool(miss.usage.write and miss.basis.marks) and basis.marked() < USUALLY_BELOW * _HIGHEST_MINIMUM


def _is_too_short(basis: TokenOffsets, minimum: int) -> bool:
    """A marker at the very end covers the provider's own count. Any other is placed only roughly."""
    marked = basis.marked()
    may_be_less = marked < USUALLY_BELOW * minimum or at_least(marked, basis.request) < minimum
    return may_be_less and basis.whole - marked > ROUNDING


def _no_marker(miss: Miss, basis: TokenOffsets) -> None:
    if not needs_markers(miss.request):
        return
    dropped = miss.step.dropped * basis.whole / max(1, miss.basis.weight)
    unmarked = max(miss.request.unmarked - miss.new, miss.basis.unmarked - dropped)
    if _last_marker_was_dropped(miss.request) and _last_marker_was_dropped(miss.basis):
        return
    if unmarked > ROUNDING + miss.doubt:
        miss.take("no_marker", unmarked)
        _absorb_remainder(miss)


def _last_marker_was_dropped(request: RequestUsage) -> bool:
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


def _never_cached(miss: Miss, basis: TokenOffsets) -> None:
    if weight := min(miss.request.never_cached, miss.basis.never_cached):
        miss.take("never_cached", basis.system * weight / max(1, miss.basis.system_weight))
        _absorb_remainder(miss)


def _absorb_remainder(miss: Miss) -> None:
    """A share that rests on weights is rough, and its error is no second cause."""
    last = miss.losses[-1]
    if miss.left <= SPLIT_ERROR * last.tokens and miss.blamed is None:
        last.tokens += miss.left
        miss.left = 0


def _expired(miss: Miss, basis: TokenOffsets) -> None:
    pause, rules = miss.request.pause_since(miss.basis), rules_of(miss.request)
    lifetime = lifetime_of(miss.basis)
    if pause is None or lifetime is None or pause <= lifetime:
        return
    if not miss.step.same_route:
        return  # no lifetime would have helped in another cache
    if miss.blamed and miss.read > USUALLY_BELOW * basis.head + ROUNDING:
        return  # the history was read up to the change, so it was still there
    loss = miss.take("expired")
    loss.pause, loss.lifetime = pause, lifetime
    if rules.longer_lifetime and usual_lifetime(rules.longer_lifetime) > lifetime:
        loss.longer_lifetime = rules.longer_lifetime


def lifetime_of(request: RequestUsage) -> int | None:
    """What usage said of its writes outranks what the request asked for."""
    if request.usage and (written := request.usage.written_lifetime):
        return written
    if stated := request.lifetime or request.history.lifetime or rules_of(request).lifetime:
        return usual_lifetime(stated)
    return SHORTEST_LIFETIME if needs_markers(request) else None


def _changed(miss: Miss, basis: TokenOffsets) -> None:
    if miss.blamed and not miss.blamed.certain and _evident_cause(miss):
        miss.blamed = None
    if miss.blamed is None:
        return
    place = basis.at(miss.blamed.start)
    also = _hidden_behind(miss, basis, miss.blamed) if len(miss.step.breaks) > 1 or miss.blamed.beside else ()
    loss = miss.take("changed")
    loss.by, loss.also = miss.blamed.by, also
    is_worth_a_marker = place - miss.read > ROUNDING and place >= rules_of(miss.request).minimum
    takes_markers = needs_markers(miss.request) or rules_of(miss.request).breakpoints
    if takes_markers and is_worth_a_marker:
        loss.unmarked_tokens = min(loss.tokens, round(place - miss.read))


def _hidden_behind(miss: Miss, basis: TokenOffsets, blamed: Break) -> tuple[Change, ...]:
    """The other changes that would stop the read if this one were fixed, before half of the loss was saved."""
    if blamed.part == "route" or miss.step.compacted:
        return ()  # a new cache, or a new history: nothing else could have been saved
    behind = _repeated_after(miss, basis, blamed)
    found: dict[object, Change] = {}
    for each in cached_breaks(miss.step, basis):
        is_ignored = not each.by or each.by.slot in miss.request.history.ignored or is_read_past(each, basis, miss.read)
        if each.certain and not is_ignored and 2 * _repeated_after(miss, basis, each) >= behind:
            found |= {change.slot: change for change in (each.by, *each.beside) if change}
    return tuple(change for change in found.values() if change is not blamed.by)[:_MAX_ALSO]


def _without_a_change(miss: Miss, basis: TokenOffsets) -> None:
    history = miss.request.history
    cause = _evident_cause(miss) or _inferred_cause(miss, basis)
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


def _evident_cause(miss: Miss) -> Cause | None:
    """One that the request or the response shows."""
    request, usage = miss.request, miss.usage
    if needs_markers(request):
        look_back = rules_of(request).look_back
        if not (miss.read or usage.write) and (usage.write == 0 or not request.history.has_read):
            may_be_too_short = usage.prompt < _HIGHEST_MINIMUM and rules_of(request).model_unknown
            return "below_minimum" if may_be_too_short else "marker_ignored"
        if _last_marker_was_dropped(request):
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
    if place is None or not stops_at(basis.at(place), basis, miss.read, step_size(miss.request)):
        return False
    # Any cause can leave nothing to read, so then the count has to show that the reasoning went.
    return miss.read > 0 or tally is None or tally.kept_reasoning == "this turn's"


def _moved_a_system_message(miss: Miss, basis: TokenOffsets) -> bool:
    """Some templates and gateways move a system message from within the history to the system prompt."""
    if miss.request.weights.get(LATER_SYSTEM, 0) <= miss.basis.weights.get(LATER_SYSTEM, 0):
        return False
    end = basis.at(Place("system", miss.basis.system_weight))
    is_caching = miss.request.history.has_read or rules_of(miss.request).ignores_markers
    return is_caching and stops_at(end, basis, miss.read, step_size(miss.request))


def _reads_an_old_request(miss: Miss, basis: TokenOffsets) -> bool:
    """Whether the read is that of a cache which last saw this conversation some requests ago."""
    history = miss.request.history
    near = max(TEMPLATE, rules_of(miss.request).step or _USUAL_STEP) + TEMPLATE
    if miss.read < CLOSE_BELOW * basis.head:
        return False  # any other conversation may have left that much
    if miss.basis.usage and miss.read == miss.basis.usage.read:
        return False  # the server that read this much last time would now hold more
    if any(abs(miss.read - prompt) <= near for prompt in history.prompts[:-1]):
        return True
    return any(abs(miss.read - prompt - answer) <= near + answer / 2 for prompt, answer in history.answer_ends)
