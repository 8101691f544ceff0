"""Notes what a request is the first to show, so that the summary counts each call and each token once.

In a sliding window one call goes as another comes. The counts of the two requests are equal, and alone would show none.
"""

from ..analysis.by_origin import WeightsByOrigin, weigh_part
from ..analysis.compare import Comparison
from ..analysis.history import shared_prefix
from .turn import Exchange, Turn

Calls = dict[str, int]  # by tool


def note_turnover(exchange: Exchange, turn: Turn, basis: Turn, found: Comparison, latest: Turn | None = None) -> None:
    """`step_of` has weighed the comparison. `latest` is the conversation's request before this one."""
    if latest and latest is not basis and _goes_on_from(latest, turn):  # agents take turns on one history
        counted = _counted(latest)
    elif found.edits and not exchange.doubt:  # in doubt, it may be a history that comes back
        gone = _gone(found, basis.by_origin)
        counted, exchange.gone = _beyond(_counted(basis), gone.calls), gone.weights
    else:
        counted = _counted(basis)
    exchange.new_calls = _beyond(turn.by_origin.calls, counted)


def note_fork(turn: Turn, other: Turn) -> None:
    """For a first request: calls in the start that it shares with another conversation are not new."""
    before = other.observation.messages.items
    if turn.by_origin.calls and (shared := shared_prefix(before, turn.observation.messages.items)):
        not_shared = weigh_part(before[shared:], [], other.by_origin.declared)
        turn.exchange.new_calls = _beyond(turn.by_origin.calls, _beyond(_counted(other), not_shared.calls))


def _goes_on_from(old: Turn, new: Turn) -> bool:
    before = old.observation.messages.items
    return bool(old.by_origin.calls) and shared_prefix(before, new.observation.messages.items) == len(before)


def _counted(turn: Turn) -> Calls:
    """Those of its calls that the summary has. It takes a request's when its usage comes."""
    exchange = turn.exchange.for_summary or turn.exchange
    return turn.by_origin.calls if exchange.request.tally else _beyond(turn.by_origin.calls, exchange.new_calls)


def _gone(found: Comparison, before: WeightsByOrigin) -> WeightsByOrigin:
    old = found.old.messages.items
    messages = [old[edit.at] for edit in found.edits if edit.is_gone]
    return weigh_part(messages, old[found.edits[-1].at + 1 :], before.declared)


def _beyond(calls: Calls, others: Calls) -> Calls:
    return {name: count - others.get(name, 0) for name, count in calls.items() if count > others.get(name, 0)}
