"""What is wrong in a session, the most pressing first. `/provenance` and the notices both tell these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from unicodedata import east_asian_width

from ...report.account_fields import Account, OverheadRow, PaidAgain
from ...report.account_text import costly_rows
from ...report.fields import ReportFields
from ...report.wording import When, counted, listed, money, percent, row_clause, row_cure, row_line
from .advice import Advice, changed_sections

FIRST_LINE = 90  # columns that the host's web page shows of a command's answer before it is opened
WORTH_KNOWING = 500  # tokens. A smaller cause is told unasked once it has added up to this
_LARGE_SHARE = 0.1  # of the tokens that were not read from the cache
_RECURRING = 3  # injections. Fewer are events, such as a changed permission, and no habit


class Rank(IntEnum):
    JUST_FORGOTTEN = 0  # whoever asks right after a compaction wants to know what it lost
    LARGE_COST = 1
    MISSING_RULES = 2
    FORGOTTEN = 3
    COST = 4  # small, or the host's own doing


@dataclass(frozen=True)
class Problem:
    rank: Rank
    headline: str
    lines: Sequence[str]
    cause: object  # equal for what needs no second notice
    is_news: bool = True  # worth a notice
    tokens: int = 0
    cost: float | None = None


def in_order(problems: Sequence[Problem]) -> list[Problem]:
    is_priced = all(each.cost is not None for each in problems if each.tokens)
    return sorted(problems, key=lambda each: (each.rank, -(each.cost or 0) if is_priced else 0, -each.tokens))


def fitting(*wordings: str) -> str:
    """The first wording that fits the first line, or else the start of the last."""
    line = next((each for each in wordings if _columns(each) <= FIRST_LINE), wordings[-1])
    if _columns(line) <= FIRST_LINE:
        return line
    while _columns(line) > FIRST_LINE - len("..."):
        line = line[:-1]
    return f"{line}..."


def _estimate(*wordings: str) -> str:
    """The line below has the label too, so a name goes before it."""
    line = fitting(*wordings)
    return fitting(f"{line} [Estimated]", line)


def _columns(text: str) -> int:
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text)


def costs(report: ReportFields, advice: Advice, when: When) -> Iterator[Problem]:
    account = report.account
    if isinstance(account, Account):
        for row in costly_rows(account):
            yield _paid_again(row, account, advice, row_line(row, report.conversation, when))
        yield from overhead(account, advice)


def overhead(account: Account, advice: Advice) -> Iterator[Problem]:
    """Only what is large. A little of it is how plugins do their work."""
    rows = account.overhead.value if account.overhead else []
    habits = [row for row in rows if row.kind == "plugin_calls" or row.times >= _RECURRING]
    if _is_large(sum(row.tokens for row in habits), account):
        yield from (_added(row, account, advice) for row in habits if row.tokens >= WORTH_KNOWING)


def _uncached(account: Account) -> int:
    return account.promptTokens.value - account.readTokens.value


def _is_large(tokens: int, account: Account) -> bool:
    return tokens >= max(WORTH_KNOWING, _LARGE_SHARE * _uncached(account))


def _amount(row: PaidAgain | OverheadRow) -> str:
    tokens = counted(row.tokens, "token")
    return tokens if row.cost is None else f"{tokens} ({money(row.cost)})"


def _paid_again(row: PaidAgain, account: Account, advice: Advice, detail: str) -> Problem:
    action, by = advice.action(row), row.by
    if action:
        headline = fitting(f"{action.headline} [Estimated]".format(tokens=f"{row.tokens:,}"))
    else:
        headline = _paid_again_headline(row, account, [plugin.name for plugin in advice.plugins(row)])
    return Problem(
        Rank.LARGE_COST if _is_large(row.tokens, account) and not action else Rank.COST,
        headline,
        [f"{_amount(row)}, {detail}. [Estimated]", *advice.hints.under(row, row_cure(row))],
        (row.cause, by.kind, by.name, by.sections, by.agent) if by else row.cause,
        row.tokens >= WORTH_KNOWING,
        row.tokens,
        row.cost,
    )


def _paid_again_headline(row: PaidAgain, account: Account, plugins: list[str]) -> str:
    share, prompt = percent(row.tokens, account.promptTokens.value), account.promptTokens.value
    if plugins:
        who, sections = _who(plugins), listed(changed_sections(row))
        return _estimate(
            f"{who}: {share} of prompt tokens were paid again, for changes in {sections}.",
            f"{who}: {share} paid again, for changes in {sections}.",
            f"{who}: {share} of prompt tokens were paid again.",
            f"{who}: {share} paid again.",
        )
    clause = row_clause(row)
    return _estimate(
        f"{share} of {prompt:,} prompt tokens were paid again: {clause}.",
        f"About {share} of prompt tokens were paid again: {clause.partition(' (')[0]}.",
        f"About {share} was paid again: {clause.partition(' (')[0]}.",
    )


def _who(plugins: list[str]) -> str:
    return f"Plugin {plugins[0]}" if len(plugins) == 1 else f"Plugins {listed(plugins)}"


def _added(row: OverheadRow, account: Account, advice: Advice) -> Problem:
    share, plugins = percent(row.tokens, _uncached(account)), [plugin.name for plugin in advice.plugins(row)]
    if row.kind == "plugin_calls":
        what = "its own model calls" if len(plugins) == 1 else "plugins' own model calls"
        detail = f"{_amount(row)} were not read from the cache in {counted(row.times, 'model call')} by plugins."
    else:
        what = f"context injected as {row.name}" if row.name not in (None, "plugin") else "injected context"
        detail = f"{_amount(row)} of {what} came with {row.times:,} requests. It is paid in full each time."
    wordings = [f"About {share} of the uncached tokens went to {what}."]
    if plugins:
        who = _who(plugins)
        wordings = [f"{who}: {share} of the uncached tokens went to {what}.", f"{who}: {share} of the uncached tokens."]
    lines = [f"{detail} [Estimated]", *advice.plugin_lines(row), f"Do: {advice.overhead_cure(row)}"]
    rank = Rank.LARGE_COST if _is_large(row.tokens, account) else Rank.COST
    return Problem(rank, _estimate(*wordings), lines, (row.kind, row.name), tokens=row.tokens, cost=row.cost)
