"""Takes a request's usage into its conversation's books, and into the process's."""

from ..analysis.account.settle import settle, take_usage
from ..analysis.advice import large_addition, note_truncation, repeated_tokens
from ..model.account import Entry
from ..model.change import Change
from ..model.kinds import CAUSES
from ..model.usage import REFUSED, NoUsage, Usage
from .conversation import Conversation
from .findings import StoredFinding
from .process import ProcessBooks
from .totals import Payer
from .turn import Exchange


def answer(
    exchange: Exchange, usage: Usage | None, conversation: Conversation | None, serial: int, process: ProcessBooks
) -> tuple[list[StoredFinding], Entry | None]:
    """The new findings, and the entry as the summary has it. The first usage with cache counts stands."""
    if exchange.settled:
        return [], None
    exchange.answered = True
    if usage is None:
        return [], None
    if exchange.no_usage:  # a retry succeeded, or a background response was fetched
        note_no_usage(exchange, None, process)
    request = exchange.request
    is_first_usage = request.usage is None
    take_usage(request, usage, exchange.step, exchange.basis)
    changes = _advice(exchange) if is_first_usage else []
    if usage.read is not None:
        exchange.settled = settle(request, usage, usage.read, exchange.step, exchange.basis)
    if exchange.sending.earlier:
        return [], None

    payer = Payer(serial, exchange.agent, exchange.ordinal)
    entry = process.add(exchange, usage, payer, is_first_usage)
    if conversation is None:
        return [], entry
    if exchange.settled:
        own = exchange.settled.entry
        conversation.books.add_entry(own, payer)
        if own.losses:
            changes += _misses(own)
    if conversation.compactions:
        _note_compaction(exchange, usage, conversation, is_first_usage)
    found = []
    for change in changes:
        found.append(conversation.log(change, "Estimated", "usage", exchange.agent, exchange.ordinal))
    exchange.findings += found
    return found, entry


def note_no_usage(exchange: Exchange, reason: NoUsage | None, process: ProcessBooks) -> None:
    """Replaces the reason that was given before."""
    counts = process.no_usage
    if before := exchange.no_usage:
        counts[before] -= 1
        if not counts[before]:
            del counts[before]
    if reason:
        counts[reason] = counts.get(reason, 0) + 1
    if reason in REFUSED:
        process.unjudged.stop_waiting(exchange)
    elif before in REFUSED:
        process.unjudged.await_counts(exchange)
    exchange.no_usage = reason


def _advice(exchange: Exchange) -> list[Change]:
    request, step, basis = exchange.request, exchange.step, exchange.basis
    if request.tally is None or exchange.sending.purpose:
        return []
    for repeat, change in exchange.new_repeats:
        change.tokens = repeated_tokens(repeat, request.tally)
    if step is None or basis is None or not step.same_route:
        return []
    return [*filter(None, (large_addition(request, basis), note_truncation(request, step, basis)))]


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
