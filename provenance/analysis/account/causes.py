"""Says why repeated tokens were not read. The rules are tried in the order of docs/reference/cache.md."""

from ...model.cache_rules import usual_lifetime
from ...model.change import Change
from ...model.message import SIZEABLE
from .blame import blamed_break, cached_breaks, is_read_past
from .miss import Miss, repeated_after
from .offsets import TokenOffsets, at_least, increment_of, lifetime_of, needs_markers, rules_of
from .records import Break
from .tolerances import ROUNDING, TEMPLATE, USUALLY_BELOW
from .uncached import below_minimum, never_cached, no_marker
from .unchanged import evident_cause, without_a_change

_MAX_ALSO = 4  # changes that are named beside the one that is blamed


def explain(miss: Miss) -> None:
    """Fills in `losses`. What stays `left` was within the doubt about what is new."""
    offsets = TokenOffsets.of(miss.basis)
    increment = increment_of(miss.request)
    miss.blamed = blamed_break(miss.step, offsets, miss.read, increment)
    for rule in (_resent, below_minimum, no_marker, never_cached, _expired, _changed, without_a_change):
        if _is_rounding(miss, offsets, increment):
            miss.take("rounding", max(ROUNDING, increment))
            break
        rule(miss, offsets)
    miss.losses = [loss for loss in miss.losses if loss.tokens]


def _is_rounding(miss: Miss, basis: TokenOffsets, increment: int) -> bool:
    if miss.left <= ROUNDING:
        return True
    if miss.resent > ROUNDING and not miss.losses:
        return False
    slack = max(ROUNDING, increment + TEMPLATE)
    if miss.blamed is None:
        return miss.left <= slack + miss.doubt
    if repeated_after(miss, basis, miss.blamed) > ROUNDING:
        return False
    # Nothing behind the change is repeated, so what is left may be an error in the size of a long text that is new.
    is_read_up_to_it = miss.read >= at_least(basis.at(miss.blamed.start), miss.basis) - slack
    return miss.left <= slack + miss.doubt or (is_read_up_to_it and miss.doubt > 0 and miss.step.added >= SIZEABLE)


def _resent(miss: Miss, basis: TokenOffsets) -> None:
    if miss.resent > ROUNDING:
        miss.take("changed", miss.resent).by = miss.step.resent_by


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


def _changed(miss: Miss, basis: TokenOffsets) -> None:
    if miss.blamed and not miss.blamed.certain and evident_cause(miss):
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
    behind = repeated_after(miss, basis, blamed)
    found: dict[object, Change] = {}
    for each in cached_breaks(miss.step, basis):
        is_ignored = not each.by or each.by.slot in miss.request.history.ignored or is_read_past(each, basis, miss.read)
        if each.certain and not is_ignored and 2 * repeated_after(miss, basis, each) >= behind:
            found |= {change.slot: change for change in (each.by, *each.beside) if change}
    return tuple(change for change in found.values() if change is not blamed.by)[:_MAX_ALSO]
