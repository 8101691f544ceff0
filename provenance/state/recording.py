"""Takes a request into its conversation: compares it with its basis, logs the findings, and keeps it."""

from ..analysis.account.records import CacheHistory
from ..analysis.account.step import awaiting_usage, has_same_marks, step_of
from ..analysis.advice import new_repeats, repeated_tokens
from ..analysis.by_origin import WeightsByOrigin, weigh_by_origin
from ..analysis.compare import Comparison, compare, has_same_history
from ..analysis.merge import merge_key
from ..analysis.reweigh import reweigh
from ..analysis.rules import cut_instructions
from ..analysis.strangers import may_have_kept_more
from ..model.change import Change
from ..model.observation import Observation
from .conversation import Conversation
from .findings import StoredFinding
from .matching.basis import basis_for
from .matching.waiting import NewRequest, keep
from .turn import OFTEN, Exchange, PreviousRequest, Sending, Turn, has_system
from .turnover import note_turnover
from .unjudged import if_cacheable, wait_for, weight_since_last_answer


def record(
    conversation: Conversation, new: Observation, sending: Sending, gaps: int
) -> tuple[Exchange, list[StoredFinding]]:
    """Moves the pair on, unless this is a retry or a summariser's call. Also returns the new findings."""
    basis = basis_for(conversation, new)
    if basis is None:
        turn = _first_turn(conversation, new, sending, gaps)
        return turn.exchange, _take(conversation, turn, None, None)
    rewrites = conversation.rewrites if basis is conversation.current else {}
    comparison = compare(basis.observation, new, rewrites, basis.rate)
    may_be_sent_again = basis is conversation.latest or basis.exchange.no_usage is not None  # others may come between
    is_same = may_be_sent_again and not comparison.changes and has_same_history(basis.observation, new)
    sends = basis.exchange.sends + 1 if is_same and has_same_marks(basis.observation, new) else 1
    if is_same and not basis.exchange.answered:
        _retry(basis, new, sending)
        return basis.exchange, _count_sends(conversation, basis, sends)
    turn = _next_turn(conversation, sending, gaps, basis, comparison)
    found = _take(conversation, turn, basis, comparison)
    if not sending.purpose:
        found += _count_sends(conversation, turn, sends)
    return turn.exchange, found


def _retry(turn: Turn, new: Observation, sending: Sending) -> None:
    """An attempt that got no answer at all, as after a time-out, may well have been billed."""
    exchange, turn.observation = turn.exchange, new
    for request in (exchange.request, (exchange.for_summary or exchange).request):
        request.at, request.recorded = sending.at, sending.recorded
    is_billed = not exchange.request.refused
    exchange.request.refused = False  # that was the attempt before
    exchange.sent_in_vain = is_billed * if_cacheable(new.weight * turn.rate, exchange.request)
    if exchange.wait:
        exchange.wait.add("unanswered", exchange.sent_in_vain)


def _count_sends(conversation: Conversation, turn: Turn, sends: int) -> list[StoredFinding]:
    exchange = turn.exchange
    exchange.sends = sends
    if sends < OFTEN:
        return []
    change = Change("request_repeated", count=sends)
    return [conversation.log(change, exchange.status, turn.observation.source, exchange.agent, exchange.ordinal)]


def _first_turn(conversation: Conversation, new: Observation, sending: Sending, gaps: int) -> Turn:
    by_origin = weigh_by_origin(new)
    turn = Turn(new, by_origin, _exchange(conversation, new, by_origin, CacheHistory(), sending), gaps)
    turn.arrived = range(len(new.messages.items))
    turn.exchange.wait = wait_for(conversation.totals.all_unjudged(), turn.exchange.request, None, None)
    return turn


def _next_turn(conversation: Conversation, sending: Sending, gaps: int, basis: Turn, comparison: Comparison) -> Turn:
    old, new = comparison.old, comparison.new
    same_route = old.settings is new.settings or old.settings.route == new.settings.route
    by_origin = reweigh(basis.by_origin, comparison)
    history = basis.exchange.request.history if same_route else CacheHistory()
    exchange = _exchange(conversation, new, by_origin, history, sending)
    turn = Turn(new, by_origin, exchange, gaps)
    turn.appended = comparison.appended and basis is conversation.current

    if conversation.let_go and not comparison.appended and _was_let_go(conversation, old, new):
        exchange.doubt, exchange.weight_of_its_own = "forgotten", weight_since_last_answer(new)
    elif not comparison.appended and may_have_kept_more(comparison):
        exchange.doubt, exchange.weight_of_its_own = "unmatched", weight_since_last_answer(new)
    exchange.basis_place = conversation.in_summary(basis.exchange.ordinal)
    if basis.exchange.request.tally is None:
        basis, comparison = _last_paid(conversation, basis, comparison)
    exchange.step = step_of(comparison, basis.by_origin, by_origin)
    note_turnover(exchange, turn, basis, comparison)
    exchange.injected = new.just_injected
    exchange.basis = basis.exchange.request
    exchange.basis_unanswered = basis.exchange.is_in_flight
    exchange.wait = wait_for(conversation.totals.all_unjudged(), exchange.request, exchange.step, exchange.basis)
    exchange.wait.set_open(not sending.earlier)
    return turn


def _was_let_go(conversation: Conversation, basis: Observation, new: Observation) -> bool:
    held = NewRequest(new)
    return held.returns_to(conversation.let_go) and not held.goes_on_from(basis)


def _exchange(
    conversation: Conversation, new: Observation, by_origin: WeightsByOrigin, history: CacheHistory, sending: Sending
) -> Exchange:
    request = awaiting_usage(new, by_origin, history, sending.at, sending.recorded)
    is_counted = sending.purpose is None and not sending.earlier
    ordinal = conversation.requests + is_counted
    return Exchange(conversation.serial, ordinal, new.agent, conversation.status, request, sending, by_origin.repeated)


def _last_paid(conversation: Conversation, basis: Turn, comparison: Comparison) -> tuple[Turn, Comparison]:
    """A request without sound usage may have failed, and cached nothing. The account goes by the one before."""
    before = conversation.previous
    if basis is not conversation.current or before is None or before.exchange.request.tally is None:
        return basis, comparison
    if before.exchange.request is not basis.exchange.basis:
        return basis, comparison  # it was another agent's or task's
    rewrites = conversation.rewrites if basis.appended else {}  # after an append, the positions are the same
    return before, compare(before.observation, comparison.new, rewrites, before.rate)


def _take(
    conversation: Conversation, turn: Turn, basis: Turn | None, comparison: Comparison | None
) -> list[StoredFinding]:
    """Makes it the current turn, and returns its findings."""
    exchange = turn.exchange
    if exchange.sending.purpose:
        return []
    adjacent = conversation.current is conversation.latest
    # After a gap the changes are real, but which request made them is a guess.
    if not adjacent or (basis and basis.gaps != turn.gaps):
        exchange.status = "Estimated"
    if basis and comparison and adjacent:
        turn.previous = _previous_request(basis, comparison)
    conversation.requests = exchange.ordinal
    keep(conversation, turn, basis)
    if exchange.sending.earlier:
        return []
    conversation.totals.count_request(basis is not None)
    if comparison and comparison.changes:
        _log_changes(conversation, exchange, comparison)
    if exchange.ordinal == 1 and turn.observation.instructions:
        _log_cut_instructions(conversation, turn)
    if turn.by_origin.recounted:
        _log_repeats(conversation, turn, basis)
    return [*exchange.findings]


def _log_changes(conversation: Conversation, exchange: Exchange, found: Comparison) -> None:
    where = exchange.status, found.new.source, exchange.agent, exchange.ordinal
    slots = {key: conversation.log(change, *where) for key, change in found.merged.items()}
    for change in found.changes:
        joined = slots[merge_key(change)]
        single = joined.but(change, joined.times, joined.total_tokens)
        single.status = exchange.status
        exchange.findings.append(single)


def _log_cut_instructions(conversation: Conversation, turn: Turn) -> None:
    """A file that is cut from the start shows in no comparison."""
    exchange = turn.exchange
    for change in cut_instructions(turn.observation):
        if all(change != each.change for each in exchange.findings):
            exchange.findings.append(conversation.log(change, "Observed", turn.observation.source, exchange.agent, 1))


def _log_repeats(conversation: Conversation, turn: Turn, basis: Turn | None) -> None:
    exchange = turn.exchange
    tally = basis.exchange.request.tally if basis else None
    exchange.new_repeats = fresh = []
    for repeat in new_repeats(turn.by_origin, basis.by_origin if basis else None):
        change = Change("content_repeated", origin=repeat.row[0], name=repeat.row[1] or None, count=repeat.count)
        if tally:
            change.tokens = repeated_tokens(repeat, tally)
        fresh.append((repeat, change))
        finding = conversation.log(change, "Estimated", turn.observation.source, exchange.agent, exchange.ordinal)
        exchange.findings.append(finding)


def _previous_request(basis: Turn, found: Comparison) -> PreviousRequest:
    old, exchange = basis.observation, basis.exchange
    return PreviousRequest(
        exchange.ordinal,
        None if found.shared is None else not found.appended,
        has_system(old),
        old.leading_system_count > 0,
        old.instructions is not None,
        old.breakdown,
        exchange.request,
    )
