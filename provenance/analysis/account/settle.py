"""Takes a request's usage, and gives its entry in the account."""

from dataclasses import dataclass
from math import gcd

from ...model.account import Entry, Loss
from ...model.change import Verdict
from ...model.kinds import CAUSES
from ...model.language import msgid
from ...model.usage import Usage
from ..by_origin import ASSISTANT, REASONING
from ..origins import first_tally, next_tally
from .blame import cached_breaks, is_read_past
from .causes import explain
from .miss import Miss
from .money import add_prices
from .novelty import new_tokens
from .offsets import TokenOffsets, needs_markers, rules_of
from .records import Break, RequestUsage, Step
from .tolerances import HEAD_ERROR, LEAST_ERROR, ROUNDING, TEMPLATE

_PROMPTS_KEPT = 10  # by which a read is seen to be an older request's
_MAX_IGNORED = 16  # kinds of change, to bound the memory
_AT_THE_MARKER = 0.6  # of a marker's estimated position. A read this far, with nothing written, has reached it
_SHRINKS_BY_ITSELF = 1.05  # a count may wobble this much, as when a provider counts an image anew
_ANSWER_ROWS = ASSISTANT, REASONING
_VERDICT_ORDER: tuple[Verdict, ...] = ("expired", "broken", "uncached", "unexplained")

NO_EARLIER_USAGE = msgid("The previous request has no usage.")
SEVERAL_ROUNDS = msgid("This count, or the one before it, seems to sum several rounds.")


@dataclass(slots=True)
class Settlement:
    """A request's entry in the account, and what its report says of the cache."""

    entry: Entry
    verdict: Verdict | None = None
    no_verdict: str = ""  # why not
    blamed: Break | None = None


def take_usage(request: RequestUsage, usage: Usage, step: Step | None, basis: RequestUsage | None) -> None:
    """Gives the request its usage, and its tokens by origin."""
    history = request.history
    request.usage = usage
    if usage.read is not None:
        history.reports_counts = True
        history.gives_zero |= usage.read == 0
    elif not usage.contradictory and (usage.write or _leaves_zero_out(request, step, basis)):
        usage.read = 0
    if usage.sums_rounds or usage.contradictory:
        return
    if basis and basis.tally and step and step.same_route:
        request.tally = next_tally(request.weights, usage.prompt, request.rules, basis.tally, request.server_history)
    else:
        complete = not (request.server_history or request.server_prefix)
        request.tally = first_tally(request.weights, usage.prompt, request.rules, complete)


def _leaves_zero_out(request: RequestUsage, step: Step | None, basis: RequestUsage | None) -> bool:
    if request.rules.zero_left_out or request.history.leaves_zero_out:
        return True
    # Another model at the same server: its cache is cold, whether or not it will ever report counts.
    return bool(basis and step and step.same_provider and not step.same_route and basis.history.leaves_zero_out)


def settle(request: RequestUsage, usage: Usage, read: int, step: Step | None, basis: RequestUsage | None) -> Settlement:
    """Without a basis to judge by, all that was not read is new."""
    _learn_from_usage(request, usage, read)
    settled = Settlement(Entry(usage.prompt, read, usage.prompt - read))
    if step is None or basis is None:
        settled.verdict = "reused" if read else "cold"
    elif basis.usage is None or basis.usage.contradictory:
        settled.no_verdict = NO_EARLIER_USAGE
    elif usage.sums_rounds or basis.usage.sums_rounds or _shrank_without_cause(step, usage, basis.usage, request):
        settled.no_verdict = SEVERAL_ROUNDS
    else:
        _judge(settled, request, usage, step, basis, basis.usage.prompt)
    request.history.prompts = (*request.history.prompts[1 - _PROMPTS_KEPT :], usage.prompt)
    add_prices(settled.entry, request, usage)
    return settled


def _learn_from_usage(request: RequestUsage, usage: Usage, read: int) -> None:
    history = request.history
    history.has_read |= read > 0
    if usage.write:
        history.has_written = True
        history.lifetime = usage.written_lifetime or history.lifetime
    if needs_markers(request):
        request.unmarked = _unmarked(request, usage, read)


def _unmarked(request: RequestUsage, usage: Usage, read: int) -> int:
    """The tokens after the last marker. Also notices a server that reads beyond it."""
    if usage.write:
        return usage.prompt - read - usage.write
    history = request.history
    if not (request.marks or request.on_wire) and (read or history.has_written):
        return 0  # the markers are added after the hook
    marked = TokenOffsets.of(request).marked()
    beyond_marker = read > (1 + HEAD_ERROR) * marked + LEAST_ERROR or (read > 0 and not request.marks)
    # A marker cache writes whatever is marked and was not read.
    nothing_written = usage.write == 0 and read > 0 and marked - read > ROUNDING and marked >= usage.prompt - 1
    if not history.has_written and (beyond_marker or nothing_written):
        history.reads_unmarked = True
        return 0
    if read >= _AT_THE_MARKER * marked and usage.write == 0:
        marked = read
    return max(0, round(usage.prompt - max(read, marked)))


def _shrank_without_cause(step: Step, usage: Usage, before: Usage, request: RequestUsage) -> bool:
    """An append cannot shrink the prompt, unless the earlier count covered the rounds of a server-side tool."""
    if step.dropped or step.breaks or step.droppable_reasoning or usage.edited_by_server or request.history.uncounted:
        return False
    return before.prompt > _SHRINKS_BY_ITSELF * usage.prompt + ROUNDING


def _judge(
    settled: Settlement, request: RequestUsage, usage: Usage, step: Step, basis: RequestUsage, before: int
) -> None:
    entry = settled.entry
    unread = entry.prompt - entry.read
    new, doubt = new_tokens(request, usage, step, basis, before)
    if step.same_route:
        new = max(new, usage.prompt - before)  # no more can be repeated than the basis had
    resent = round(new * step.resent / step.added) if step.resent else 0
    entry.new = max(0, min(unread, round(new) - resent))
    paid_again = unread - entry.new
    if paid_again > ROUNDING:
        _learn_block(request, basis, entry.read)
        miss = Miss(step, basis, request, usage, entry.read, entry.new, paid_again, doubt, resent)
        explain(miss)
        entry.new += miss.left
        entry.losses, settled.blamed = miss.losses, miss.blamed
        _learn_from_losses(entry, request)
    elif paid_again:
        entry.losses = [Loss("rounding", paid_again)]
    if entry.read > before + TEMPLATE or request.history.answer_ends:
        _learn_end_of_answer(request, basis)
    settled.verdict = _verdict(entry)
    if settled.verdict == "broken" and settled.blamed and settled.blamed.part != "messages":
        request.history.stopping_parts |= {settled.blamed.part}
    if step.breaks and entry.read:
        _learn_what_is_ignored(step, basis, entry.read)


def _learn_block(request: RequestUsage, basis: RequestUsage, read: int) -> None:
    """A cache of large blocks shows their size, as every read is a multiple of it."""
    history = request.history
    before = basis.usage.read if basis.usage and basis.history is history else None
    if read and before and read != before:
        history.block = gcd(history.block, read, before)


def _learn_from_losses(entry: Entry, request: RequestUsage) -> None:
    history = request.history
    for loss in entry.losses:
        if loss.cause == "unexplained" and not history.has_read:
            history.unexplained += (loss,)
        elif loss.cause == "cache_off":
            entry.now_cache_off = tuple(each for each in history.unexplained if each.cause == "unexplained")
            history.unexplained = (loss,) * len(history.unexplained)


def _learn_end_of_answer(request: RequestUsage, basis: RequestUsage) -> None:
    """For a cache that also holds what the model wrote: how far it could be read after the basis."""
    if request.tally and basis.tally:
        answer = sum([request.tally.tokens.get(row, 0) - basis.tally.tokens.get(row, 0) for row in _ANSWER_ROWS])
        history = request.history
        history.answer_ends = (*history.answer_ends[-_PROMPTS_KEPT:], (basis.tally.prompt, max(0, round(answer))))


def _learn_what_is_ignored(step: Step, basis: RequestUsage, read: int) -> None:
    """Only for what stands ahead of the history: there the same kind of change is at the same place each time."""
    if all(each.part == "messages" for each in step.breaks):
        return
    history, offsets = basis.history, TokenOffsets.of(basis)
    for each in cached_breaks(step, offsets):
        if each.by and each.part not in ("messages", *history.stopping_parts) and len(history.ignored) < _MAX_IGNORED:
            is_into_history = min(read, offsets.whole) >= offsets.head + ROUNDING
            passed = is_into_history and is_read_past(each, offsets, read)
            if passed and not rules_of(basis).instructions_never_cached:
                history.ignored |= {each.by.slot}


def _verdict(entry: Entry) -> Verdict:
    if entry.losses:
        verdicts = [CAUSES[loss.cause].verdict for loss in entry.losses if not loss.is_harmless]
        if verdicts:
            return min(verdicts, key=_VERDICT_ORDER.index)
    return "reused" if entry.read else "cold"
