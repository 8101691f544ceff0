"""One conversation's report as plain text. The first line is the answer, and the first screen has its causes."""

from ..model.evidence import Known, Unavailable
from ..model.kinds import KINDS
from ..model.language import msgid, tr, trn
from .account_fields import Account, FindingValue, OriginRow
from .account_text import (
    account_headline,
    by_origin,
    cause_blocks,
    estimated,
    finding_lines,
    main_rows,
    named_shares,
    other_findings,
    paragraphs,
    totals_lines,
)
from .bar import bar
from .compaction_text import compaction_lines
from .fields import Finding, ReportFields
from .gate import what_is_behind_a_break
from .hints import NO_HINTS, Hints
from .phrases import commas, counted, in_brackets, joined, money, origin_words, percent
from .wording import When, placed, sentence

_FINDINGS, _ORIGINS = 12, 3  # that are shown unless everything is asked for
_WITHOUT_AN_ID = msgid(
    "These requests have no conversation id, so they were matched by their history. "
    "The summary may join them with others, and find more."
)


def report_text(report: ReportFields, *, when: When = str, everything: bool = False, hints: Hints = NO_HINTS) -> str:
    """`when` shows a request's number, as with its time."""
    causes = cause_blocks(report.account, report.conversation, when, hints, everything)
    rows = main_rows(report.account, everything)
    if any(row.cause == "unexplained" for row in rows):
        causes.append([tr("Only the summary can tell whether other conversations pushed this one out of the cache.")])
    findings = other_findings(findings_to_show(report), rows)
    found = latest_findings(report, findings, when, hints, everything)
    headline = joined(*headline_sentences(report, when))
    return paragraphs([[headline], *causes, found, figure_lines(report, when, everything)])


def latest_findings(
    report: ReportFields, findings: list[Known[FindingValue]], when: When, hints: Hints, everything: bool
) -> list[str]:
    shown = findings if everything else findings[-_FINDINGS:]
    lines = finding_lines(shown, report.account, report.conversation, when, hints, everything)
    if rest := len(findings) - len(shown):
        lines.append(trn("{n:,} earlier finding is not shown.", "{n:,} earlier findings are not shown.", rest))
    return lines


def figure_lines(report: ReportFields, when: When = str, everything: bool = False) -> list[str]:
    """What follows the causes and findings: the totals, the latest request and the compactions."""
    account = report.account
    totals = totals_lines(account) if isinstance(account, Account) and account.requests.value > 1 else []
    if requests := report.branches.value.requests:
        one = "This includes {n:,} request of subagents and side calls."
        totals.insert(1, trn(one, "This includes {n:,} requests of subagents and side calls.", requests))
    # What is estimated goes last, so that each label is needed once.
    lines = sorted(totals + _latest_request(report, when), key=lambda line: line.endswith("[Estimated]"))
    lines += _compactions(report) + (bar(report.cache) if everything else [])
    if report.findingCounts.status == "Estimated" and _number(report):
        lines.append(tr(_WITHOUT_AN_ID))
    return lines


def origins_text(report: ReportFields, everything: bool = True) -> str:
    """The rows of the latest request's origins."""
    if isinstance(report.origins, Unavailable):
        return joined(tr("Origins are Unavailable."), tr(report.origins.note))
    total = sum(row.tokens for row in report.origins.value)

    def figures(tokens: int, grown: int) -> str:
        return f"{percent(tokens, total):>4} {tokens:>9,} {f'{grown:+,}' if grown else '':>9}"

    has_grown = any(row.grown for row in report.origins.value)
    legend = tr("A signed number is the change since the request before.") if has_grown else None
    lines = [estimated(tr("Request {number} has {total:,} tokens.", number=_number(report), total=total), legend)]
    for origin, tokens, rows in by_origin(report.origins.value, everything):
        grown = sum(row.grown for row in report.origins.value if row.origin == origin)
        lines.append(f"{figures(tokens, grown)}  {origin_words(origin)}")
        named = [row for row in rows if row.name]
        for row in named:
            lines.append(f"{figures(row.tokens, row.grown)}    {commas(row.name, _calls(row))}")
            tokens, grown = tokens - row.tokens, grown - row.grown
        if named and tokens:
            lines.append(f"{figures(tokens, grown)}    {tr('the rest')}")
    return "\n  ".join(lines)


def _calls(row: OriginRow) -> str | None:
    if row.calls:
        return counted(row.calls, "call")
    if row.called:  # in history that is gone
        return tr("called earlier")
    return None if row.calls is None else tr("never called")


def findings_to_show(report: ReportFields) -> list[Finding]:
    """The findings that were kept, or the latest pair's if none are."""
    changes = report.requests.comparison.changes
    return report.findings or ([] if isinstance(changes, Unavailable) else changes)


def headline_sentences(report: ReportFields, when: When = str) -> list[str]:
    """What the whole conversation paid twice; or else the latest change; or else what was added."""
    if answer := account_headline(report):
        return [estimated(answer)]
    findings = [each.value for each in findings_to_show(report) if each.value.kind != "cache_missed"]
    changes = report.requests.comparison.changes
    if findings:
        return _latest_change(report, findings, when)
    if isinstance(changes, Unavailable):
        return _no_comparison(report, changes, when)
    return _only_appended(report, when)


def _number(report: ReportFields) -> int:
    current = report.requests.current
    return 0 if isinstance(current, Unavailable) else current.ordinal.value


def _latest_change(report: ReportFields, findings: list[FindingValue], when: When) -> list[str]:
    """Tells the first finding of the last request that had any, and then what is known of its cost."""
    last, changes = findings[-1], report.requests.comparison.changes
    together = [each for each in findings if (each.conversation, each.request) == (last.conversation, last.request)]
    first = last if last.kind == "not_observed" else together[0]
    is_own = last.conversation == report.conversation
    is_latest = is_own and last.request == _number(report)
    where = tr("Request {n}", n=when(last.request))
    if not is_own:
        where = tr("Request {n} of {agent}", n=last.request, agent=last.agent or tr("another agent"))
    elif is_latest and isinstance(changes, list):
        first = _as_it_was(first, changes)
    elif first.times > 1 and first.firstRequest < last.request:
        where = tr("Requests {first}-{last}", first=first.firstRequest, last=when(last.request))
    said = [placed(where, sentence(first))]
    if more := len(together) - 1:
        said.append(trn("It has {n:,} more finding.", "It has {n:,} more findings.", more))
    if KINDS[first.kind].advisory or first.kind == "not_observed":
        return said
    if isinstance(report.account, Unavailable):
        return [*said, tr("What that cost is unknown."), what_is_behind_a_break(report)]
    if is_latest and any(each.kind == "compacted" for each in together) and _growth(report) < 0:
        said.append(tr("The prompt now has {n:,} fewer tokens.", n=-_growth(report)))
    elif is_latest and isinstance(report.cache.verdict, Known) and report.cache.verdict.value == "reused":
        said.append(tr("The cache was still reused."))
    return said


def _as_it_was(merged: FindingValue, latest: list[Finding]) -> FindingValue:
    """A merged finding has the labels of its dearest occurrence, which may not be the latest request's."""
    same = [each.value for each in latest if (each.value.kind, each.value.detail) == (merged.kind, merged.detail)]
    return same[0] if len(same) == 1 else merged


def _no_comparison(report: ReportFields, changes: Unavailable, when: When) -> list[str]:
    current = report.requests.current
    if not isinstance(current, Unavailable):
        return [tr("Request {n} has no comparison.", n=when(current.ordinal.value)), tr(changes.note)]
    if report.findingCounts.value:
        return [tr(changes.note)]
    if requests := report.branches.value.requests:
        one = "Nothing was found in {n:,} request of other agents."
        return [trn(one, "Nothing was found in {n:,} requests of other agents.", requests)]
    return [tr("No request yet.") if report.conversation or current.note.startswith("No request") else tr(current.note)]


def _only_appended(report: ReportFields, when: When) -> list[str]:
    branches, number = report.branches.value, when(_number(report))
    if branches.uncompared:
        later = tr("The requests after request {n} seemed to be another agent's.", n=number)
        return [later, tr("{n:,} of {later:,} had no comparison.", n=branches.uncompared, later=branches.later)]
    said = [tr("Nothing changed in request {n}.", n=number)]
    if not isinstance(report.requests.comparison.historyRewritten, Known):
        said = [tr("Nothing that can be seen changed in request {n}.", n=number)]
    if isinstance(report.origins, Known) and (grown := sum(row.grown for row in report.origins.value)) > 0:
        most = max(report.origins.value, key=lambda row: row.grown)
        said.append(tr("It added {n:,} tokens, mostly {whose}.", n=grown, whose=origin_words(most.origin, most.name)))
    if isinstance(report.cache.verdict, Unavailable):
        said.append(tr("Whether the cache was reused is unknown."))
    return said


def latest_lines(report: ReportFields, when: When = str) -> list[str]:
    """On the latest request, and the compactions before it."""
    return _latest_request(report, when) + _compactions(report)


def _compactions(report: ReportFields) -> list[str]:
    lines = compaction_lines(report.compaction.ledger, report.compaction.last)
    if isinstance(report.compaction.summariser, Known):
        value = report.compaction.summariser.value
        took = trn(
            "The summariser's call took {prompt:,} prompt tokens, of which {read:,} were read from the cache.",
            "The summariser's {n:,} calls took {prompt:,} prompt tokens, of which {read:,} were read from the cache.",
            value.calls,
            prompt=value.promptTokens,
            read=value.readTokens,
        )
        lines.append(estimated(took, None if value.cost is None else tr("That cost {cost}.", cost=money(value.cost))))
    return lines


def _latest_request(report: ReportFields, when: When) -> list[str]:
    current, cache = report.requests.current, report.cache
    if isinstance(current, Unavailable):
        return []
    number = when(current.ordinal.value)
    said = tr("The latest is request {n}.", n=number)
    if isinstance(current.model, Known):
        said = tr("The latest is request {n}, to {model}.", n=number, model=current.model.value)
    if isinstance(cache.readTokens, Known) and isinstance(cache.promptTokens, Known):
        counts = {"read": cache.readTokens.value, "prompt": cache.promptTokens.value}
        read = tr("It read {read:,} of its {prompt:,} tokens from the cache.", **counts)
        lines = [f"{joined(said, read)} [Observed]"]
    else:
        lines = [f"{joined(said, tr(cache.verdict.note or ''))} [Unavailable]"]
    if isinstance(report.origins, Known):
        total, parts = sum(row.tokens for row in report.origins.value), []
        for origin, tokens, rows in by_origin(report.origins.value, everything=False)[:_ORIGINS]:
            largest = next(iter(named_shares(rows, total, tokens)), None)
            parts.append(f"{origin_words(origin)} {percent(tokens, total)}{in_brackets(largest)}")
        lines.append(estimated(tr("The largest parts of the latest request are: {parts}.", parts=commas(*parts))))
    return lines


def _growth(report: ReportFields) -> int:
    """Of the latest prompt, by the provider's counts. 0 without them."""
    delta = report.requests.comparison.estimatedTokenDelta
    return delta.value if isinstance(delta, Known) and delta.source == "usage" else 0
