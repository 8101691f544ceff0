"""A report as plain ASCII text. The first line is the answer."""

from ..model.evidence import Known, Unavailable
from ..model.kinds import KINDS
from .account_fields import Account, FindingValue
from .account_text import (
    account_headline,
    by_origin,
    costly_rows,
    finding_lines,
    origin_shares,
    other_findings,
    row_lines,
    totals_line,
)
from .bar import bar
from .compaction_text import compaction_lines
from .fields import Finding, ReportFields
from .gate import what_is_behind_a_break
from .hints import NO_HINTS, Hints
from .wording import When, counted, money, origin_words, percent, sentence

_ROWS, _FINDINGS = 5, 12  # that are shown unless everything is asked for


def report_text(report: ReportFields, *, when: When = str, everything: bool = False, hints: Hints = NO_HINTS) -> str:
    """`when` shows a request's number, as with its time."""
    rows = costly_rows(report.account)
    findings = other_findings(findings_to_show(report), rows if everything else rows[:_ROWS])
    lines = [headline(report, when), *row_lines(rows, None if everything else _ROWS, report.conversation, when, hints)]
    if len(findings) > _FINDINGS and not everything:
        lines.append(f"{counted(len(findings) - _FINDINGS, 'earlier finding')} left out")
        findings = findings[-_FINDINGS:]
    lines += finding_lines(findings, report.conversation, when, hints)
    return "\n  ".join(lines + figure_lines(report, when))


def figure_lines(report: ReportFields, when: When = str, *, with_bar: bool = True) -> list[str]:
    """What follows the causes and findings: the latest request, the totals and the compactions."""
    lines = _latest_request(report, when, with_bar)
    if isinstance(report.account, Account) and report.account.requests.value > 1:
        lines.append(totals_line(report.account))
    lines += _notes(report)
    lines += compaction_lines(report.compaction.ledger, report.compaction.last)
    return lines + _summariser(report)


def origins_text(report: ReportFields) -> str:
    """Every row of the latest request's origins."""
    if isinstance(report.origins, Unavailable):
        return f"Origins are Unavailable. {report.origins.note}"
    total = sum(row.tokens for row in report.origins.value)
    lines = [f"Request {_number(report)} has {total:,} tokens. [Estimated]"]
    for origin, tokens, rows in by_origin(report.origins.value):
        grown = sum(row.grown for row in rows)
        lines.append(f"{percent(tokens, total):>4} {tokens:>9,} {_signed(grown):>9}  {origin_words(origin)}")
        for row in rows if any(each.name for each in rows) else ():
            calls = "" if row.calls is None else f", {counted(row.calls, 'call') if row.called else 'never called'}"
            figures = f"{percent(row.tokens, total):>4} {row.tokens:>9,} {_signed(row.grown):>9}"
            lines.append(f"{figures}    {row.name or 'the rest'}{calls}")
    return "\n  ".join(lines)


def findings_to_show(report: ReportFields) -> list[Finding]:
    """The findings that were kept, or the latest pair's if none are."""
    changes = report.requests.comparison.changes
    return report.findings or ([] if isinstance(changes, Unavailable) else changes)


def headline(report: ReportFields, when: When = str) -> str:
    """The dearest cause in the whole conversation; or else the latest change; or else what was added."""
    if answer := account_headline(report):
        return answer
    findings = [each.value for each in findings_to_show(report) if each.value.kind != "cache_missed"]
    if findings:
        return _latest_change(report, findings, when)
    changes = report.requests.comparison.changes
    if isinstance(changes, Unavailable):
        return _no_comparison(report, changes, when)
    return _only_appended(report, when)


def _number(report: ReportFields) -> int:
    current = report.requests.current
    return 0 if isinstance(current, Unavailable) else current.ordinal.value


def _latest_change(report: ReportFields, findings: list[FindingValue], when: When) -> str:
    last = findings[-1]
    is_own = last.conversation == report.conversation
    request = (
        f"request {when(last.request)}" if is_own else f"request {last.request} of {last.agent or 'another agent'}"
    )
    if last.kind == "not_observed":
        return f"R{request[1:]} was {sentence(last)}."
    together = [each for each in findings if (each.conversation, each.request) == (last.conversation, last.request)]
    changes = report.requests.comparison.changes
    if is_own and last.request == _number(report) and isinstance(changes, list):
        together = [_as_it_was(each, changes) for each in together]
    elif together[0].times > 1 and together[0].firstRequest < last.request and is_own:
        request = f"requests {when(together[0].firstRequest)}-{when(last.request)}"
    more = f" (and {counted(len(together) - 1, 'more finding')})" if len(together) > 1 else ""
    answer = f"In {request}, {sentence(together[0])}{more}."
    if KINDS[together[0].kind].advisory:
        return answer
    if isinstance(report.account, Unavailable):
        return f"{answer} What that cost is unknown.{what_is_behind_a_break(report)}"
    is_latest = is_own and last.request == _number(report)
    if is_latest and any(each.kind == "compacted" for each in together) and _growth(report) < 0:
        return f"{answer} The prompt now has {-_growth(report):,} fewer tokens."
    if is_latest and isinstance(report.cache.verdict, Known) and report.cache.verdict.value == "reused":
        return f"{answer} The cache was still reused."
    return answer


def _as_it_was(merged: FindingValue, latest: list[Finding]) -> FindingValue:
    """A merged finding has the labels of its dearest occurrence, which may not be the latest request's."""
    same = [each.value for each in latest if (each.value.kind, each.value.detail) == (merged.kind, merged.detail)]
    return same[0] if len(same) == 1 else merged


def _no_comparison(report: ReportFields, changes: Unavailable, when: When) -> str:
    current = report.requests.current
    if not isinstance(current, Unavailable):
        return f"Request {when(current.ordinal.value)} has no comparison. {changes.note}"
    if report.findingCounts.value:
        return changes.note
    if report.branches.value.requests:
        return f"Nothing was found in {counted(report.branches.value.requests, 'request')} of other agents."
    return "No request yet." if report.conversation or current.note.startswith("No request") else current.note


def _only_appended(report: ReportFields, when: When) -> str:
    branches = report.branches.value
    number = when(_number(report))
    if branches.uncompared:
        later = counted(branches.later, "later request")
        return (
            f"After request {number} came {later} that seemed another agent's; {branches.uncompared} had no comparison."
        )
    seen = "" if isinstance(report.requests.comparison.historyRewritten, Known) else " that can be seen"
    answer = f"Nothing{seen} changed in request {number}"
    if isinstance(report.origins, Known) and (grown := sum(row.grown for row in report.origins.value)) > 0:
        most = max(report.origins.value, key=lambda row: row.grown)
        answer += f": it added {grown:,} tokens, most in {origin_words(most.origin, most.name)}"
    if isinstance(report.cache.verdict, Unavailable):
        return f"{answer}. Whether the cache was reused is unknown."
    return f"{answer}."


def _latest_request(report: ReportFields, when: When, with_bar: bool) -> list[str]:
    if isinstance(report.requests.current, Unavailable):
        return []
    lines = []
    if isinstance(report.origins, Known):
        rows = report.origins.value
        size = f"{sum(row.tokens for row in rows):,} tokens"
        if growth := _growth(report):
            size += f", {abs(growth):,} {'more' if growth > 0 else 'fewer'}"
        lines.append(f"Request {when(_number(report))} has {size}: {origin_shares(rows)}. [Estimated]")
    return [*lines, *(bar(report.cache) if with_bar else ()), _cache_line(report)]


def _growth(report: ReportFields) -> int:
    """Of the latest prompt, by the provider's counts. 0 without them."""
    delta = report.requests.comparison.estimatedTokenDelta
    return delta.value if isinstance(delta, Known) and delta.source == "usage" else 0


def _cache_line(report: ReportFields) -> str:
    cache = report.cache
    verdict = f"{cache.verdict.value} [Estimated]" if isinstance(cache.verdict, Known) else "[Unavailable]"
    if isinstance(cache.readTokens, Known) and isinstance(cache.promptTokens, Known):
        read = f"{cache.readTokens.value:,} of {cache.promptTokens.value:,} tokens read"
        return f"cache: {read} [Observed], verdict {verdict}"
    return f"cache: {cache.verdict.note} {verdict}"


def _notes(report: ReportFields) -> list[str]:
    lines = []
    if requests := report.branches.value.requests:
        lines.append(f"this covers {counted(requests, 'request')} of subagents and side calls too")
    if report.findingCounts.status == "Estimated" and not isinstance(report.requests.previous, Unavailable):
        lines.append("requests have no conversation id, and were matched by their history [Estimated]")
    return lines


def _summariser(report: ReportFields) -> list[str]:
    if isinstance(report.compaction.summariser, Unavailable):
        return []
    value = report.compaction.summariser.value
    cost = "" if value.cost is None else f", and cost {money(value.cost)}"
    took = f"took {value.promptTokens:,} prompt tokens, of which {value.readTokens:,} were read"
    return [f"the summariser's {counted(value.calls, 'call')} {took}{cost} [Estimated]"]


def _signed(tokens: int) -> str:
    return f"{tokens:+,}" if tokens else ""
