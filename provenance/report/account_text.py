"""The lines on the account and on origins that a report and the summary share."""

from collections.abc import Sequence

from ..model.change import HISTORY_KINDS, Origin
from ..model.evidence import Known, Unavailable
from ..model.kinds import KINDS
from .account_fields import Account, FindingValue, OriginRow, PaidAgain
from .fields import ReportFields, SummaryFields
from .gate import bounds_of, what_is_behind_a_break
from .hints import NO_HINTS, Hints
from .wording import (
    When,
    by_agent,
    counted,
    cure,
    finding_line,
    in_short,
    money,
    origin_words,
    percent,
    row_clause,
    row_cure,
    row_line,
)

_TOP_ORIGINS = 3


def costly_rows(account: Account | Unavailable) -> list[PaidAgain]:
    """Those that there is something to do about, the dearest first: by cost, if each has one."""
    if isinstance(account, Unavailable):
        return []
    rows = [row for row in account.paidAgain.value if not row.is_harmless]
    if all(row.cost is not None for row in rows):
        rows.sort(key=lambda row: -(row.cost or 0))
    return rows


def account_headline(view: SummaryFields | ReportFields) -> str | None:
    """None if nothing worth knowing was paid again, or may have been."""
    account, bounds = view.account, bounds_of(view)
    rows = costly_rows(account)
    if isinstance(account, Unavailable) or not (rows or bounds.are_apart):
        return None
    between = f"It is between {bounds.lower:.0f}% and {bounds.upper:.0f}%. {bounds.why}{what_is_behind_a_break(view)}"
    if not rows:
        return f"What was paid for twice is partly unknown. {between} [Estimated]"
    prompt, tokens = account.promptTokens.value, sum(row.tokens for row in rows)
    if len(rows) == 1:
        share = ""
    elif 2 * rows[0].tokens > tokens:
        share = "most "
    else:
        share = "the dearest part "
    agent = by_agent(rows[0].by.agent if rows[0].by else None)
    paid = f"{percent(tokens, prompt)} of {in_short(prompt)} prompt tokens were paid again"
    doubt = f" It may be more. {between}" if bounds.are_apart else ""
    return f"{paid}, {share}since {row_clause(rows[0])}{agent}.{doubt} [Estimated]"


def row_lines(
    rows: Sequence[PaidAgain], most: int | None, own: int | None, when: When = str, hints: Hints = NO_HINTS
) -> list[str]:
    shown, rest = rows[:most], rows[most:] if most else ()
    tokens = [f"{row.tokens:,}" for row in shown]
    costs = ["" if row.cost is None else f"  {money(row.cost)}" for row in shown]
    widths = max(map(len, tokens), default=0), max(map(len, costs), default=0)
    lines: list[str] = []
    for row, count, cost in zip(shown, tokens, costs, strict=True):
        figures = f"{count:>{widths[0]}}{cost:>{widths[1]}}  "
        lines.append(figures + row_line(row, own, when))
        lines += [" " * len(figures) + line for line in hints.under(row, row_cure(row))]
    if rest:
        lines.append(f"and {sum(row.tokens for row in rest):,} tokens for {counted(len(rest), 'smaller cause')}")
    return lines


def totals_line(account: Account) -> str:
    prompt, requests = account.promptTokens.value, account.requests.value
    text = f"{counted(requests, 'request')} with {prompt:,} prompt tokens: "
    text += f"{percent(account.readTokens.value, prompt)} read from the cache [Observed], "
    text += f"{percent(account.newTokens.value, prompt)} new"
    too_short = sum(row.tokens for row in account.paidAgain.value if row.cause == "below_minimum" and row.is_harmless)
    if 20 * too_short >= prompt > 0:
        text += f", {percent(too_short, prompt)} repeated in prompts too short to cache"
    if isinstance(account.cost, Known):
        text += f"; they cost {money(account.cost.value)}"
    if isinstance(account.outputTokens, Known):
        text += f"; the answers took {account.outputTokens.value:,} tokens"
    if isinstance(account.outputCost, Known) and account.bill is not None:
        text += f" and {money(account.outputCost.value)}, so the bill is {money(account.bill)}"
    if account.unpricedTokens:
        text += f", without {account.unpricedTokens.value:,} tokens of models that have no price"
    return f"{text} [Estimated]"


def other_findings(findings: Sequence[Known[FindingValue]], rows: Sequence[PaidAgain]) -> list[Known[FindingValue]]:
    """Those that the rows of the account do not already give."""
    given = {_what(each) for row in rows if row.by and row.cause == "changed" for each in (row.by, *(row.also or ()))}
    return [each for each in findings if each.value.kind != "cache_missed" and _what(each.value) not in given]


def finding_lines(
    findings: Sequence[Known[FindingValue]], own: int | None, when: When = str, hints: Hints = NO_HINTS
) -> list[str]:
    """An advisory finding has a "Do" line. Any other that is no row of the account has cost nothing."""
    lines = []
    for finding in findings:
        lines.append(finding_line(finding, own, when))
        if KINDS[finding.value.kind].advisory:
            lines += [f"  {line}" for line in hints.under(finding.value, f"{cure(finding.value)}.")]
        else:
            lines += [f"  {line}" for line in hints.lines(finding.value)]
    return lines


def by_origin(rows: Sequence[OriginRow]) -> list[tuple[Origin, int, list[OriginRow]]]:
    """Each origin with its tokens and its rows, the largest first."""
    groups: dict[Origin, list[OriginRow]] = {}
    for row in rows:
        groups.setdefault(row.origin, []).append(row)
    found = [(origin, sum(row.tokens for row in group), group) for origin, group in groups.items()]
    return sorted(found, key=lambda each: -each[1])


def origin_shares(rows: Sequence[OriginRow]) -> str:
    """Such as "tool results 52% (read 44%), tools 24% (mcp__jira 11%, never called), system 14%"."""
    total = sum(row.tokens for row in rows)
    parts = []
    for origin, tokens, group in by_origin(rows)[:_TOP_ORIGINS]:
        named = [row for row in group if row.name and 20 * row.tokens >= total]
        parts.append(f"{origin_words(origin)} {percent(tokens, total)}")
        if named:
            parts[-1] += f" ({named_share(named[0], total)})"
    return ", ".join(parts)


def named_share(row: OriginRow, total: int) -> str:
    return f"{row.name} {percent(row.tokens, total)}{', never called' if row.called is False else ''}"


def _what(value: FindingValue) -> object:
    name = None if value.kind in HISTORY_KINDS else value.name
    return value.kind, name, value.detail, value.agent, tuple(value.sections or ())
