"""Takes a request's usage into its conversation's totals, and into the process's."""

from ..analysis.account import overhead
from ..analysis.account.settle import settle, take_usage
from ..analysis.advice import full_window, is_implausible, large_addition, note_truncation, repeated_tokens
from ..model.account import Entry
from ..model.change import Change
from ..model.evidence import Status
from ..model.kinds import CAUSES
from ..model.usage import REFUSED, NoUsage, Usage
from .account_totals import Payer
from .conversation import Conversation
from .findings import StoredFinding
from .process import ProcessTotals
from .registry import Registry
from .turn import Exchange


def answer(
    exchange: Exchange, usage: Usage | None, conversation: Conversation | None, registry: Registry
) -> tuple[list[StoredFinding], Entry | None]:
    """The new findings, and the entry as the summary has it. The first usage with cache counts stands."""
    if exchange.settled:
        return [], None
    exchange.answered = True
    if usage is None:
        return [], None
    _note_arrival(exchange, usage, registry)
    request = exchange.request
    if exchange.sending.purpose != "plugin" and is_implausible(usage, request):
        return _log([Change("count_implausible", tokens=usage.prompt)], "Estimated", exchange, conversation), None
    is_first_usage = request.usage is None
    take_usage(request, usage, exchange.step, exchange.basis)
    changes = _advice(exchange) if is_first_usage else []
    if usage.read is not None:
        exchange.settled = settle(request, usage, usage.read, exchange.step, exchange.basis)
        _add_overhead(exchange, exchange.settled.entry)
    if exchange.sending.earlier:
        return [], None

    entry = registry.process.add(exchange, usage, is_first_usage)
    if exchange.settled and exchange.wait:
        exchange.wait.end(exchange.settled.entry, is_judged=not exchange.has_no_basis_to_judge_by)
    if conversation is None:
        return [], entry
    if exchange.settled:
        own = exchange.settled.entry
        conversation.totals.add_entry(own, Payer(conversation.serial, exchange.agent, exchange.ordinal))
        if own.losses:
            changes += _misses(own)
    if conversation.compactions:
        _note_compaction(exchange, usage, conversation, is_first_usage)
    return _log(changes, "Estimated", exchange, conversation) if changes else [], entry


def answer_without_usage(
    exchange: Exchange, reason: NoUsage, conversation: Conversation | None, process: ProcessTotals
) -> list[StoredFinding]:
    """Returns the new findings."""
    if exchange.request.usage is not None:
        return []
    _note_no_usage(exchange, reason, process)
    return _log([Change("window_full")], "Observed", exchange, conversation) if reason == "too_long" else []


def _log(
    changes: list[Change], status: Status, exchange: Exchange, conversation: Conversation | None
) -> list[StoredFinding]:
    if conversation is None:
        return []
    found = [conversation.log(change, status, "usage", exchange.agent, exchange.ordinal) for change in changes]
    exchange.findings += found
    return found


def _note_arrival(exchange: Exchange, usage: Usage, registry: Registry) -> None:
    if usage.response_id and exchange.status == "Estimated":
        registry.by_response[usage.response_id] = exchange
    if exchange.no_usage:  # a retry succeeded, or a background response was fetched
        _note_no_usage(exchange, None, registry.process)


def _note_no_usage(exchange: Exchange, reason: NoUsage | None, process: ProcessTotals) -> None:
    """Replaces the reason that was given before."""
    counts = process.no_usage
    if before := exchange.no_usage:
        counts[before] -= 1
        if not counts[before]:
            del counts[before]
    if reason:
        counts[reason] = counts.get(reason, 0) + 1
    exchange.request.refused = reason in REFUSED
    for wait in filter(None, (exchange.wait, exchange.summary_wait)):
        wait.set_open(reason not in REFUSED)
    exchange.no_usage = reason


def _add_overhead(exchange: Exchange, entry: Entry) -> None:
    if exchange.sending.purpose == "plugin":
        entry.overhead = overhead.of_plugin_call(entry)
    elif exchange.injected and exchange.step:  # what a first request holds is the agent's setting, and no overhead
        entry.overhead = overhead.of_injected(entry, exchange.step, exchange.injected)


def _advice(exchange: Exchange) -> list[Change]:
    request, step, basis = exchange.request, exchange.step, exchange.basis
    if request.tally is None or exchange.sending.purpose:
        return []
    for repeat, change in exchange.new_repeats:
        change.tokens = repeated_tokens(repeat, request.tally)
    found = [full_window(request)]
    if step and basis and step.same_route:
        found += large_addition(request, basis), note_truncation(request, step, basis)
    return [*filter(None, found)]


def _misses(entry: Entry) -> list[Change]:
    """One for each cause."""
    misses: dict[str, Change] = {}
    for loss in entry.losses:
        if not loss.is_harmless:
            miss = misses.setdefault(
                loss.cause, Change("cache_missed", verdict=CAUSES[loss.cause].verdict, cause=loss.cause)
            )
            miss.tokens = (miss.tokens or 0) + loss.tokens
    return list(misses.values())


def _note_compaction(exchange: Exchange, usage: Usage, conversation: Conversation, is_first_usage: bool) -> None:
    compactions, before = conversation.compactions, exchange.basis.usage if exchange.basis else None
    if compactions is None:
        return
    if exchange.sending.purpose:
        if exchange.settled:
            compactions.note_call(exchange.settled.entry)
    elif is_first_usage and before and exchange.step and exchange.step.compacted:
        compactions.note_freed(max(0, before.prompt - usage.prompt))
