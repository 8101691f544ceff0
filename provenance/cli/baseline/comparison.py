"""Sets two summaries side by side: the bill, then the causes, then the context."""

from collections.abc import Iterator
from typing import NamedTuple

from ...model.evidence import Known
from ...model.language import msgid, tr, trn
from ...model.usage import REFUSED
from ...report.account_text import costly_rows
from ...report.gate import bounds_of
from ...report.phrases import CENT, RUNS, columns, in_brackets, joined
from ...report.schema import Account, PaidAgain, Summary
from ...report.wording import row_clause
from .context import context
from .rows import Table, TableRow, Trend, count_row, money_row, trend

_BILL: dict[Trend, str] = {
    "rose": msgid("the bill rose from {before} to {after}"),
    "fell": msgid("the bill fell from {before} to {after}"),
    "same": msgid("the bill stayed at {after}"),
}
_TOKENS: dict[Trend, str] = {
    "rose": msgid("the prompts grew from {before} to {after} tokens"),
    "fell": msgid("the prompts shrank from {before} to {after} tokens"),
    "same": msgid("the prompts stayed at {after} tokens"),
}
_PAID_TWICE: dict[Trend | None, str] = {
    "rose": msgid("paid twice rose from {before} to {after}"),
    "fell": msgid("paid twice fell from {before} to {after}"),
    "same": msgid("paid twice stayed at {after}"),
    None: msgid("paid twice was {before} and is now {after}"),  # the ranges overlap
}
_FATES = {  # by whether the baseline has the cause, and whether this run does
    (True, False): msgid("Gone: {cause}"),
    (True, True): msgid("Still there: {cause}"),
    (False, True): msgid("New: {cause}"),
}
_REQUESTS = msgid("Requests went from {old:,} to {new:,}, and the average for one request from {before} to {after}.")
_CAUSES_SHOWN = 8


class AgainstBaseline(NamedTuple):
    headline: str
    sections: list[Table]

    def __str__(self) -> str:
        heading = TableRow("", tr("Baseline"), tr("Now"), "")
        rows = [row for section in self.sections for row in section.rows]
        _, *widths = (max(map(columns, column)) for column in zip(heading, *rows, strict=True))

        def line(row: TableRow) -> str:
            cells = zip((row.before, row.after, row.change), widths, strict=True)
            figures = "  ".join(" " * (width - columns(cell)) + cell for cell, width in cells)
            return f"  {figures}  {row.label}".rstrip()

        lines = [f"{self.headline} [Estimated]"]
        for section in self.sections:
            lines.append(line(heading) if section is self.sections[0] else tr("{heading}:", heading=section.title))
            lines += [*map(line, section.rows), *(f"  {note}" for note in section.notes)]
        return "\n  ".join(lines)


def compare(before: Summary, after: Summary) -> AgainstBaseline:
    old, new = before.account, after.account
    if not isinstance(old, Account):
        return AgainstBaseline(tr("The baseline has no cache counts, so there is no bill to compare with."), [])
    if not isinstance(new, Account):
        return AgainstBaseline(
            tr("This run has no cache counts, so its bill cannot be compared with the baseline's."), []
        )
    in_all = Table(tr("In all"), list(_totals(before, after, old, new)), list(_limits(before, after, old, new)))
    sections = [each for each in (in_all, _causes(before, after), context(before, after)) if each.rows or each.notes]
    return AgainstBaseline(joined(*_headline(before, after, old, new)), sections)


def _headline(before: Summary, after: Summary, old: Account, new: Account) -> Iterator[str]:
    bills = _bills(old, new)
    amounts = bills or (old.promptTokens.value, new.promptTokens.value)
    whole, each = _in_all_and_each(old, new)
    bill = tr((_BILL if bills else _TOKENS)[trend(*amounts)], before=whole.before, after=whole.after)
    bill += in_brackets(whole.change)
    yield tr("Against the baseline, {bill}; {paid_twice}.", bill=bill, paid_twice=_paid_twice(before, after))
    if old.requests.value != new.requests.value:
        mean = each.after + in_brackets(each.change)
        yield tr(_REQUESTS, old=old.requests.value, new=new.requests.value, before=each.before, after=mean)
    if _has_gaps(before) or _has_gaps(after):
        yield tr("Some requests are left out of these figures.")
    if "models" not in before.model_fields_set:  # which came with the present rules
        yield tr("An earlier version saved the baseline, and may have judged paying twice differently.")


def _bills(old: Account, new: Account) -> tuple[float, float] | None:
    """None unless every model has a price. The answers count only if both summaries have their cost."""
    if not isinstance(old.cost, Known) or not isinstance(new.cost, Known) or old.unpricedTokens or new.unpricedTokens:
        return None
    if isinstance(old.outputCost, Known) and isinstance(new.outputCost, Known):
        return old.cost.value + old.outputCost.value, new.cost.value + new.outputCost.value
    return old.cost.value, new.cost.value


def _in_all_and_each(old: Account, new: Account) -> list[TableRow]:
    """The bill, or else the prompt tokens."""
    bills = _bills(old, new)
    amounts = bills or (old.promptTokens.value, new.promptTokens.value)
    means = amounts[0] / old.requests.value, amounts[1] / new.requests.value
    if bills:
        return [money_row(tr("bill"), *amounts), money_row(tr("bill for each request"), *means)]
    return [count_row(tr("prompt tokens"), *amounts), count_row(tr("prompt tokens for each request"), *means)]


def _totals(before: Summary, after: Summary, old: Account, new: Account) -> Iterator[TableRow]:
    bills, prompts = _bills(old, new), (old.promptTokens.value, new.promptTokens.value)
    if bills:
        yield from _in_all_and_each(old, new)
    if bills and 0 < min(bills) < CENT:
        yield money_row(tr("bill for 1,000 such runs"), RUNS * bills[0], RUNS * bills[1])
    yield count_row(tr("requests"), old.requests.value, new.requests.value)
    yield from [count_row(tr("prompt tokens"), *prompts)] if bills else _in_all_and_each(old, new)
    unread = prompts[0] - old.readTokens.value, prompts[1] - new.readTokens.value
    yield count_row(tr("prompt tokens not read from the cache"), *unread)
    if isinstance(old.outputTokens, Known) and isinstance(new.outputTokens, Known):
        yield count_row(tr("output tokens"), old.outputTokens.value, new.outputTokens.value)
    # Copies are read from the cache, so no cause shows that they went.
    copies = [each.value.tokens for each in (before.repeatedContent, after.repeatedContent) if isinstance(each, Known)]
    if len(copies) == 2 and any(copies):
        yield count_row(tr("prompt tokens in extra copies of repeated content"), *copies)


def _limits(before: Summary, after: Summary, old: Account, new: Account) -> Iterator[str]:
    """What keeps the two from being alike."""
    if not _bills(old, new):
        yield tr("Tokens are compared instead of the bill, which needs a price for every model in both runs.")
    elif not isinstance(old.outputCost, Known):
        yield tr("The baseline has no cost of output tokens, so both bills are those of the prompts alone.")
    elif not isinstance(new.outputCost, Known):
        yield tr("This run has no cost of output tokens, so both bills are those of the prompts alone.")
    if _has_gaps(before):
        yield tr("The baseline leaves out requests that had no cache counts or were not observed.")
    if _has_gaps(after):
        yield tr("This run leaves out requests that had no cache counts or were not observed.")


def _has_gaps(summary: Summary) -> bool:
    """A request that was refused was not billed."""
    counted = summary.account.requests.value if isinstance(summary.account, Account) else 0
    refused = sum(count for reason, count in summary.withoutUsage.value.items() if reason in REFUSED)
    return counted + refused < summary.requests.value or bool(summary.missing.value)


def _bounds(summary: Summary) -> tuple[int, int]:
    """Of the percent that was paid twice, as the summary's first line shows them."""
    bounds = bounds_of(summary)
    return round(bounds.lower), round(bounds.upper if bounds.are_apart else bounds.lower)


def _paid_twice(before: Summary, after: Summary) -> str:
    """It rose or fell only if that holds wherever the truth lies between the bounds."""
    old, new = _bounds(before), _bounds(after)
    way: Trend | None = None
    if old == new:
        way = "same"
    elif old[1] < new[0]:
        way = "rose"
    elif new[1] < old[0]:
        way = "fell"
    was, now = (f"{low}%" if low == high else f"{low}-{high}%" for low, high in (old, new))
    return tr(_PAID_TWICE[way], before=was, after=now)


def _causes(before: Summary, after: Summary) -> Table:
    old, new = costly_rows(before.account), costly_rows(after.account)
    rows = []
    for earlier, later in sorted(_by_cause(old, new), key=lambda group: -max(map(_tokens, group))):
        fate = _FATES[bool(earlier), bool(later)]
        cause = row_clause((later or earlier)[0], in_brief=True)
        rows.append(count_row(tr(fate, cause=cause), _tokens(earlier), _tokens(later)))
    more = len(rows[_CAUSES_SHOWN:])
    notes = [trn("{n:,} smaller cause is not shown.", "{n:,} smaller causes are not shown.", more)] if more else []
    return Table(tr("Paid twice, in tokens"), rows[:_CAUSES_SHOWN], notes)


def _by_cause(old: list[PaidAgain], new: list[PaidAgain]) -> list[tuple[list[PaidAgain], list[PaidAgain]]]:
    """Rows of either run that share a cause and a kind of change, wherever that was.

    If a handoff changed the system prompt and the tools, and now changes only the tools, its cause has stayed.
    """
    groups: list[set[object]] = []
    for keys in map(_keys, old + new):
        merged = keys.union(*(group for group in groups if group & keys))
        groups = [*(group for group in groups if not group & keys), merged]
    return [([row for row in old if _keys(row) <= keys], [row for row in new if _keys(row) <= keys]) for keys in groups]


def _keys(row: PaidAgain) -> set[object]:
    return {(row.cause, change and change.kind) for change in (row.by, *(row.also or ()))}


def _tokens(rows: list[PaidAgain]) -> int:
    return sum(row.tokens for row in rows)
