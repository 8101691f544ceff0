"""The summary as plain ASCII text that fits one screen. The first line is the answer."""

from collections.abc import Sequence

from ..model.evidence import Known, Unavailable
from ..model.kinds import KINDS
from .account_fields import Account, FindingValue, PaidAgain, Waste
from .account_text import (
    account_headline,
    by_origin,
    costly_rows,
    finding_lines,
    named_share,
    other_findings,
    row_lines,
    totals_line,
)
from .fields import SummaryFields
from .gate import what_is_behind_a_break, what_is_missing
from .hints import NO_HINTS, Hints
from .wording import counted, in_short, listed, money, origin_words, percent, sentence

_ROWS, _FINDINGS, _ORIGINS, _NAMES = 4, 3, 5, 2
_NO_ALL_CLEAR = ("content_repeated", "prompt_truncated", "request_repeated", "window_full", "count_implausible")
_ANY = 0  # no conversation has this number, so each finding says whose it is


def summary_text(summary: SummaryFields, hints: Hints = NO_HINTS) -> str:
    rows = costly_rows(summary.account)
    own = _ANY if summary.conversations.value > 1 else None
    findings = ranked_findings(summary, rows[:_ROWS])
    lines = [headline(summary), *row_lines(rows, _ROWS, own, hints=hints)]
    lines += finding_lines(findings[:_FINDINGS], own, hints=hints)
    if len(findings) > _FINDINGS:
        lines.append(f"and {counted(len(findings) - _FINDINGS, 'more finding')}")
    return "\n  ".join(lines + _totals(summary) + _origins(summary))


def ranked_findings(summary: SummaryFields, rows: Sequence[PaidAgain]) -> list[Known[FindingValue]]:
    """Those that `rows` do not give: what was not observed, then advice, then changes, each by how often."""

    def rank(finding: Known[FindingValue]) -> tuple[bool, bool, int]:
        value = finding.value
        return value.kind != "not_observed", not KINDS[value.kind].advisory, -value.times

    return sorted(other_findings(summary.findings, rows), key=rank)


def headline(summary: SummaryFields) -> str:
    missing = what_is_missing(summary)
    if answer := account_headline(summary):
        return f"{answer} {missing}" if missing else answer
    requests, account = summary.requests.value, summary.account
    if not requests:
        return f"No request could be observed. {missing}" if missing else "No request yet."
    if isinstance(account, Unavailable):
        answer = f"What {counted(requests, 'request')} paid for twice is unknown. {account.note}"
        answer += what_is_behind_a_break(summary)
    elif missing:
        answer = f"What was paid for twice is partly unknown. {missing} No avoidable cache miss was seen in the rest."
    elif not summary.comparedRequests.value:
        answer = f"None of {counted(requests, 'request')} had an earlier one to be compared with."
    else:
        answer = _without_a_miss(summary, account)
    changes = [each.value for each in summary.findings if each.value.kind != "cache_missed"]
    if changes and isinstance(account, Unavailable):
        return f"Most often, {sentence(max(changes, key=lambda each: each.times))}. {answer}"
    return answer


def _without_a_miss(summary: SummaryFields, account: Account) -> str:
    """It is an all-clear only if the findings do not say otherwise."""
    prompt = f"{in_short(account.promptTokens.value)} prompt tokens"
    wasteful = [each.value for each in summary.findings if each.value.kind in _NO_ALL_CLEAR]
    if wasteful:
        worst = max(wasteful, key=lambda each: each.tokens or 0)
        return f"No avoidable cache miss in {prompt}, but {sentence(worst)}. [Estimated]"
    for kind in _NO_ALL_CLEAR:
        if kind in summary.findingCounts.value:
            return f"No avoidable cache miss in {prompt}, but a {kind} finding is no longer kept. [Estimated]"
    return f"Nothing avoidable was paid again in {prompt}. [Estimated]"


def _totals(summary: SummaryFields) -> list[str]:
    if not isinstance(summary.account, Account):
        return []
    return [
        f"{counted(summary.conversations.value, 'conversation')}, {totals_line(summary.account)}",
        *left_out_lines(summary),
    ]


def left_out_lines(summary: SummaryFields) -> list[str]:
    """On the requests that the account does not have."""
    if not isinstance(summary.account, Account) or summary.requests.value <= summary.account.requests.value:
        return []
    line = (
        f"left out: {counted(summary.requests.value - summary.account.requests.value, 'request')} without cache counts"
    )
    if streams := summary.withoutUsage.value.get("not_requested"):
        line += f', {streams:,} of them Chat streams without stream_options={{"include_usage": True}}'
    return [line]


def _origins(summary: SummaryFields) -> list[str]:
    if isinstance(summary.origins, Unavailable):
        return []
    total = sum(row.tokens for row in summary.origins.value)
    part = ""
    if isinstance(summary.account, Account) and total < summary.account.promptTokens.value:
        part = f", for the {in_short(total)} tokens of those that were seen whole"
    lines = [f"where the prompts came from{part} [Estimated]"]
    for origin, tokens, rows in by_origin(summary.origins.value)[:_ORIGINS]:
        costs = [row.cost for row in rows if row.cost is not None]
        cost = f" {money(sum(costs)):>9}" if costs else ""
        named = [named_share(row, total) for row in rows if row.name and 100 * row.tokens >= total][:_NAMES]
        names = f": {'; '.join(named)}" if named else ""
        lines.append(f"{percent(tokens, total):>6} {in_short(tokens):>9}{cost}  {origin_words(origin)}{names}")
    return lines + waste_lines(summary)


def waste_lines(summary: SummaryFields) -> list[str]:
    """On unused tools and repeated content."""
    if isinstance(summary.origins, Unavailable):
        return []
    total = sum(row.tokens for row in summary.origins.value)
    lines = []
    unused, repeated = summary.unusedTools, summary.repeatedContent
    if isinstance(unused, Known) and unused.value.count:
        tools = f"{counted(unused.value.count, 'tool')} never called ({listed(unused.value.names or [])})"
        lines.append(f"{tools}: {_carrying(unused.value, total)}")
    if isinstance(repeated, Known) and repeated.value.tokens:
        lines.append(f"extra copies of repeated content: {_carrying(repeated.value, total)}")
    return lines


def _carrying(waste: Waste, total: int) -> str:
    cost = "" if waste.cost is None else f", {money(waste.cost)}"
    return f"carrying them took {in_short(waste.tokens)} tokens ({percent(waste.tokens, total)}){cost}"
