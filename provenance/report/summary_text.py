"""The summary as plain text. The first line is the answer, and the first screen has its causes."""

from collections.abc import Sequence

from ..model.evidence import Known, Unavailable
from ..model.kinds import KINDS
from ..model.language import tr, trn
from .account_fields import Account, FindingValue, PaidAgain, Waste
from .account_text import (
    SMALL,
    account_headline,
    by_origin,
    cause_blocks,
    costly_rows,
    estimated,
    finding_lines,
    named_shares,
    other_findings,
    paragraphs,
    totals_lines,
)
from .fields import SummaryFields
from .gate import what_is_behind_a_break, what_is_missing
from .hints import NO_HINTS, Hints
from .phrases import (
    NAMES_SHOWN,
    RUNS,
    commas,
    dollars,
    in_short,
    is_under_a_cent,
    joined,
    listed,
    money,
    origin_words,
    percent,
)
from .wording import sentence

_FINDINGS, _ORIGINS, _NAMES = 3, 5, 2  # that are shown unless everything is asked for
_NO_ALL_CLEAR = ("content_repeated", "prompt_truncated", "request_repeated", "window_full", "count_implausible")
_ASKS_FOR_USAGE = 'stream_options={"include_usage": True}'
_ANY = 0  # no conversation has this number, so each finding says whose it is


def summary_text(summary: SummaryFields, hints: Hints = NO_HINTS, everything: bool = False) -> str:
    account, own = summary.account, _ANY if summary.conversations.value > 1 else None
    findings = ranked_findings(summary, costly_rows(account))
    shown = findings if everything else findings[:_FINDINGS]
    found = finding_lines(shown, account, own, hints=hints)
    if rest := len(findings) - len(shown):
        found.append(trn("{n:,} more finding is not shown.", "{n:,} more findings are not shown.", rest))
    causes = cause_blocks(account, own, hints=hints, everything=everything)
    return paragraphs([[headline(summary)], *causes, found, _totals(summary), _origins(summary, everything)])


def ranked_findings(summary: SummaryFields, rows: Sequence[PaidAgain]) -> list[Known[FindingValue]]:
    """Those that `rows` do not give: what was not observed, then advice, then changes, each by how often."""

    def rank(finding: Known[FindingValue]) -> tuple[bool, bool, int]:
        value = finding.value
        return value.kind != "not_observed", not KINDS[value.kind].advisory, -value.times

    return sorted(other_findings(summary.findings, rows), key=rank)


def headline(summary: SummaryFields) -> str:
    requests, account, missing = summary.requests.value, summary.account, what_is_missing(summary)
    if answer := account_headline(summary):
        return estimated(answer, missing)
    if not requests:
        return joined(tr("No request could be observed."), missing) if missing else tr("No request yet.")
    if isinstance(account, Unavailable):
        one = "How much was paid twice in {n:,} request is unknown."
        unknown = trn(one, "How much was paid twice in {n:,} requests is unknown.", requests)
        return joined(unknown, tr(account.note), what_is_behind_a_break(summary), missing)
    if missing:
        partly = tr("How much was paid twice is partly unknown.")
        return joined(partly, missing, tr("No avoidable cache miss was seen in the rest."))
    if not summary.comparedRequests.value:
        only = "The only request had no earlier one to be compared with."
        return trn(only, "None of {n:,} requests had an earlier one to be compared with.", requests)
    return estimated(_without_a_miss(summary, in_short(account.promptTokens.value)))


def _without_a_miss(summary: SummaryFields, tokens: str) -> str:
    """It is an all-clear only if the findings do not say otherwise."""
    kinds = [kind for kind in _NO_ALL_CLEAR if kind in summary.findingCounts.value]
    if not kinds:
        return tr("Nothing avoidable was paid twice in {tokens} prompt tokens.", tokens=tokens)
    problem = tr("A {kind} finding is no longer kept.", kind=kinds[0])
    if kept := [each.value for each in summary.findings if each.value.kind in kinds]:
        problem = sentence(max(kept, key=lambda each: each.tokens or 0))
    no_miss = tr("No avoidable cache miss in {tokens} prompt tokens, but there is another problem.", tokens=tokens)
    return joined(no_miss, problem)


def models_line(summary: SummaryFields) -> str:
    if isinstance(summary.models, Unavailable) or not (models := summary.models.value):
        return ""
    names, count = listed(sorted(models, key=models.__getitem__, reverse=True)), summary.conversations.value
    return trn("{n:,} conversation used {names}.", "{n:,} conversations used {names}.", count, names=names)


def _totals(summary: SummaryFields) -> list[str]:
    totals = totals_lines(summary.account) if isinstance(summary.account, Account) else []
    return [*filter(None, [models_line(summary)]), *totals, *left_out_lines(summary)]


def left_out_lines(summary: SummaryFields) -> list[str]:
    """On the requests that the account does not have."""
    count = summary.requests.value - summary.account.requests.value if isinstance(summary.account, Account) else 0
    if count <= 0:
        return []
    one = "{n:,} request without cache counts is left out."
    said = [trn(one, "{n:,} requests without cache counts are left out.", count)]
    if streams := summary.withoutUsage.value.get("not_requested"):
        one = "{n:,} is a Chat stream without {option}."
        said.append(trn(one, "{n:,} are Chat streams without {option}.", streams, option=_ASKS_FOR_USAGE))
    return [joined(*said)]


def _origins(summary: SummaryFields, everything: bool) -> list[str]:
    """A table. Its columns are the share, the tokens, the cost if there is one, and the origin with its names."""
    if isinstance(summary.origins, Unavailable):
        return []
    every_row = summary.origins.value
    total = sum(row.tokens for row in every_row)
    groups = by_origin(every_row, everything)[: None if everything else _ORIGINS]
    costs = [sum(row.cost or 0 for row in every_row if row.origin == origin) for origin, _, _ in groups]
    heading, runs = tr("Where the prompts came from"), [1] if any(costs) else []
    if any(map(is_under_a_cent, costs)):
        heading, runs = tr("Where the prompts came from, with the cost of this run and of 1,000 such runs"), [1, RUNS]
    lines = [estimated(heading)]
    for (origin, tokens, rows), cost in zip(groups, costs, strict=True):
        figures = "".join(f"{dollars(count * cost):>10}" for count in runs)
        what = origin_words(origin)
        if names := named_shares(rows, total, tokens)[: None if everything else _NAMES]:
            what = tr("{where}: {what}", where=what, what=tr("; ").join(names))
        lines.append(f"{percent(tokens, total):>5}{in_short(tokens):>10}{figures}  {what}")
    if isinstance(summary.account, Account) and total < summary.account.promptTokens.value:
        lines.append(tr("This covers the {tokens} tokens of the prompts that were seen whole.", tokens=in_short(total)))
    return lines + waste_lines(summary, everything)


def waste_lines(summary: SummaryFields, everything: bool = False) -> list[str]:
    """On unused tools and repeated content."""
    if isinstance(summary.origins, Unavailable):
        return []
    total, lines = sum(row.tokens for row in summary.origins.value), []
    least = 1 if everything else SMALL * total
    unused, repeated = _unused_tools(summary, everything), summary.repeatedContent
    if unused and unused.count and unused.tokens >= least:
        lines.append(
            trn(
                "{n:,} tool was never called: {names}. Sending it took {amount}.",
                "{n:,} tools were never called: {names}. Sending them took {amount}.",
                unused.count,
                names=_largest(unused),
                amount=_amount(unused, total),
            )
        )
    if isinstance(repeated, Known) and repeated.value.tokens >= least:
        lines.append(tr("Extra copies of repeated content took {amount}.", amount=_amount(repeated.value, total)))
    return lines


def _unused_tools(summary: SummaryFields, everything: bool) -> Waste | None:
    """On a host with tools of its own, only those that its user added."""
    if isinstance(summary.unusedTools, Unavailable):
        return None
    every = summary.unusedTools.value
    return every if everything else every.added or every


def _largest(unused: Waste) -> str:
    """A server's name stands for all its tools, so names cannot be counted against tools."""
    names = unused.names or []
    shown = listed(names[:NAMES_SHOWN])
    return tr("{names} and others", names=shown) if len(names) > NAMES_SHOWN else shown


def _amount(waste: Waste, total: int) -> str:
    tokens = tr("{tokens} tokens ({share})", tokens=in_short(waste.tokens), share=percent(waste.tokens, total))
    return commas(tokens, None if waste.cost is None else money(waste.cost))
