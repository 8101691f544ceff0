"""The blocks of text that a report and the summary share. A block is a list of lines, with its label once."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ..model.change import HISTORY_KINDS, Origin
from ..model.evidence import Known, Unavailable
from ..model.kinds import KINDS
from ..model.language import msgid, tr, trn
from .account_fields import Account, FindingValue, OriginRow, PaidAgain
from .fields import ReportFields, SummaryFields
from .gate import bounds_of, what_is_behind_a_break
from .hints import NO_HINTS, Hints
from .phrases import RUNS, commas, counted, dollars, in_short, is_under_a_cent, joined, money, percent, scaled_up
from .wording import When, cure, finding_text, row_clause, row_cure, row_place, sent_from

SMALL = 0.01  # a row with less than this share is left out, unless everything is asked for
_CAUSES_SHOWN = 3
_LABEL = re.compile(r" ?\[(Observed|Estimated|Unavailable)]$")
_NO_CACHE = ("no_marker", "marker_ignored", "cache_off")
_WORTH_A_REMARK = 0.05  # of the prompt tokens


def paragraphs(blocks: Iterable[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(_labelled_once(lines)) for lines in blocks if lines)


def _labelled_once(lines: Sequence[str]) -> Iterator[str]:
    """A label holds for the lines after it, up to another label or the block's end."""
    in_force = None
    for line in lines:
        found = _LABEL.search(line)
        yield line[: found.start()] if found and found[1] == in_force else line
        in_force = found[1] if found else in_force


def estimated(*sentences: str | None) -> str:
    return f"{joined(*sentences)} [Estimated]"


def costly_rows(account: Account | Unavailable) -> list[PaidAgain]:
    """Those that there is something to do about."""
    rows = account.paidAgain.value if isinstance(account, Account) else []
    return by_cost(row for row in rows if not row.is_harmless)


def by_cost(rows: Iterable[PaidAgain]) -> list[PaidAgain]:
    """The dearest first: in money if each has a cost, or else in tokens."""
    rows = sorted(rows, key=lambda row: -row.tokens)
    return rows if any(row.cost is None for row in rows) else sorted(rows, key=lambda row: -(row.cost or 0))


def main_rows(account: Account | Unavailable, everything: bool = False) -> list[PaidAgain]:
    """Those of the first screen. The dearest is always there, so that no figure stands without a cause."""
    rows = costly_rows(account)
    if everything or isinstance(account, Unavailable):
        return rows
    tokens, bill = SMALL * account.promptTokens.value, SMALL * (account.bill or 0)
    large = [row for row in rows[1:] if row.tokens >= tokens or (row.cost or 0) > bill > 0]
    return (rows[:1] + large)[:_CAUSES_SHOWN]


def account_headline(view: SummaryFields | ReportFields) -> str | None:
    """Without its label. None if nothing worth knowing was paid twice, or may have been."""
    account, bounds = view.account, bounds_of(view)
    if isinstance(account, Unavailable):
        return None
    answer = _paid_twice(account)
    if not bounds.are_apart:
        return answer
    opening = joined(answer, tr("It may be more.")) if answer else tr("How much was paid twice is partly unknown.")
    between = tr(
        "It is between {lower:.0f}% and {upper:.0f}% of the prompt tokens.", lower=bounds.lower, upper=bounds.upper
    )
    return joined(opening, between, bounds.why, what_is_behind_a_break(view))


def _paid_twice(account: Account) -> str | None:
    if not (rows := costly_rows(account)):
        return None
    prompt, lost = account.promptTokens.value, sum(row.cost or 0 for row in rows)
    blanks = {"share": percent(sum(row.tokens for row in rows), prompt), "whole": in_short(prompt)}
    if not account.bill or any(row.cost is None for row in rows):
        return tr("Paid twice: {share} of {whole} prompt tokens.", **blanks)
    blanks |= {"lost": dollars(lost), "bill": dollars(account.bill)}
    return joined(tr("Paid twice: {share} of {whole} prompt tokens ({lost} of {bill}).", **blanks), scaled_up(lost))


def cause_blocks(
    account: Account | Unavailable, own: int | None, when: When = str, hints: Hints = NO_HINTS, everything: bool = False
) -> list[list[str]]:
    """For each cause: what happened, what it cost, where, and what to do. The headline has their label."""
    rows, shown, blocks = costly_rows(account), main_rows(account, everything), []
    for number, row in enumerate(shown, 1):
        cost = None if row.cost is None else money(row.cost)
        under = hints.under(row, row_cure(row))
        figures = commas(counted(row.tokens, "token"), cost, row_place(row, _unless_sent(own, under), when, everything))
        lines = [f"{number}. {row_clause(row)}", figures, *under]
        blocks.append(["\n".join(lines).replace("\n", "\n   ")])
    if rest := [row.tokens for row in rows if row not in shown]:
        one, many = "{n:,} smaller cause took {tokens:,} tokens.", msgid("{n:,} smaller causes took {tokens:,} tokens.")
        blocks.append([trn(one, many, len(rest), tokens=sum(rest))])
    return blocks


def _unless_sent(own: int | None, under: Sequence[str]) -> int | None:
    """None leaves out a conversation's number, which says less than the line that sent its requests."""
    return None if any(line.startswith(sent_from("")) for line in under) else own


def totals_lines(account: Account) -> list[str]:
    prompt = account.promptTokens.value
    counts = trn(
        "{n:,} request had {prompt:,} prompt tokens, of which {read} were read from the cache.",
        "{n:,} requests had {prompt:,} prompt tokens, of which {read} were read from the cache.",
        account.requests.value,
        prompt=prompt,
        read=percent(account.readTokens.value, prompt),
    )
    shares = [tr("{share} of all prompt tokens were new.", share=percent(account.newTokens.value, prompt))]
    too_short = sum(row.tokens for row in account.paidAgain.value if row.cause == "below_minimum" and row.is_harmless)
    if too_short >= _WORTH_A_REMARK * prompt > 0:
        shares.append(tr("{share} were repeated in prompts too short to cache.", share=percent(too_short, prompt)))
    return [f"{counts} [Observed]", estimated(*shares, *bill_sentences(account))]


def bill_sentences(account: Account) -> list[str]:
    output = account.outputTokens.value if isinstance(account.outputTokens, Known) else None
    said, amounts = [], {}
    if isinstance(account.cost, Known):
        amounts["prompts"] = account.cost.value
        said = [tr("The prompts cost {cost}.", cost=dollars(account.cost.value))]
    if amounts and isinstance(account.outputCost, Known):
        amounts |= {"answers": account.outputCost.value, "bill": account.bill or 0}
        bill = tr("The bill is {bill}: {prompts} for the prompts and {answers} for {n:,} output tokens.")
        said = [bill.format(n=output or 0, **{part: dollars(amount) for part, amount in amounts.items()})]
    elif output is not None:
        said.append(tr("The answers took {n:,} output tokens.", n=output))
    if any(map(is_under_a_cent, amounts.values())):
        said.append(tr("1,000 such runs would cost {cost}.", cost=dollars(RUNS * (account.bill or 0))))
    if account.unpricedTokens:
        said.append(tr("Costs leave out {n:,} tokens of models that have no price.", n=account.unpricedTokens.value))
    return said


def other_findings(findings: Sequence[Known[FindingValue]], rows: Sequence[PaidAgain]) -> list[Known[FindingValue]]:
    """Those that the rows of the account do not already give."""
    given = {_what(each) for row in rows if row.by and row.cause == "changed" for each in (row.by, *(row.also or ()))}
    return [each for each in findings if each.value.kind != "cache_missed" and _what(each.value) not in given]


def _what(value: FindingValue) -> object:
    name = None if value.kind in HISTORY_KINDS else value.name
    return value.kind, name, value.detail, value.agent, tuple(value.sections or ())


def needs_a_cure(value: FindingValue, account: Account | Unavailable) -> bool:
    """Advice does. So does a change that may cost something, now or once the cache works, though no row says so."""
    may_cost = isinstance(account, Unavailable) or any(row.cause in _NO_CACHE for row in account.paidAgain.value)
    return KINDS[value.kind].advisory or (may_cost and KINDS[value.kind].part is not None)


def finding_lines(
    findings: Sequence[Known[FindingValue]],
    account: Account | Unavailable,
    own: int | None,
    when: When = str,
    hints: Hints = NO_HINTS,
    everything: bool = False,
) -> list[str]:
    """Under one heading for each label."""
    lines = []
    for status in dict.fromkeys(finding.status for finding in findings):
        lines.append(f"{tr('Findings')} [{status}]")
        for value in (finding.value for finding in findings if finding.status == status):
            under = hints.under(value, cure(value)) if needs_a_cure(value, account) else hints.lines(value)
            text = finding_text(value, _unless_sent(own, under), when, everything)
            lines += [f"- {text}", *(f"  {line}" for line in under)]
    return lines


def by_origin(rows: Sequence[OriginRow], everything: bool = True) -> list[tuple[Origin, int, list[OriginRow]]]:
    """Each origin with its tokens and its rows, the largest first. Only `everything` has small and idle ones."""
    least = 0 if everything else SMALL * sum(row.tokens for row in rows)
    idle = [] if everything else [row for row in rows if row.builtIn and row.called is False]
    groups = []
    for origin in dict.fromkeys(row.origin for row in rows):
        own = [row for row in rows if row.origin == origin]
        if (tokens := sum(row.tokens for row in own)) >= least:
            groups.append((origin, tokens, [row for row in own if row.tokens >= least and row not in idle]))
    return sorted(groups, key=lambda each: -each[1])


def named_shares(rows: Sequence[OriginRow], total: int, of_origin: int | None = None) -> list[str]:
    """Such as "read at 44%" and "mcp__jira at 11%, never called".

    A row that has all the tokens `of_origin` is only named, as its share has just been given.
    """
    shares = []
    for row in rows:
        if row.name:
            share = tr("{name} at {share}", name=row.name, share=percent(row.tokens, total))
            idle = tr("never called") if row.called is False else None
            shares.append(commas(row.name if row.tokens == of_origin else share, idle))
    return shares
