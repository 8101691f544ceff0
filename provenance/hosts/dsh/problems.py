"""What is wrong in a session, the most pressing first. `/provenance` and the notices both tell these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from ...model.language import msgid, tr, trn
from ...report.account_fields import Account, OverheadRow, PaidAgain
from ...report.account_text import costly_rows
from ...report.fields import ReportFields
from ...report.phrases import columns, commas, counted, dollars, joined, listed, money, percent, scaled_up
from ...report.wording import When, row_clause, row_cure, row_place
from .advice import PLAN, Advice, changed_sections
from .agent import UserPlugin

FIRST_LINE = 90  # columns that the host's web page shows of a command's answer before it is opened
WORTH_KNOWING = 500  # tokens. A smaller cause is told unasked once it has added up to this
_LARGE_SHARE = 0.1  # of the tokens that were not read from the cache
_RECURRING = 3  # injections. Fewer are events, such as a changed permission, and no habit


# For each kind of overhead: the headline with a plugin, the headline without one, and the line under it.
_CALLS = (
    msgid("{who}: {share} of the uncached tokens went to its own model calls."),
    msgid("About {share} of the uncached tokens went to plugins' own model calls."),
    msgid("Model calls by plugins: {times:,}. They took {amount} besides what they read from the cache."),
)
_INJECTED = (
    msgid("{who}: {share} of the uncached tokens went to injected context."),
    msgid("About {share} of the uncached tokens went to injected context."),
    msgid("{amount} were injected in {times:,} requests. Each copy is paid in full, though no cache breaks."),
)
_INJECTED_AS = (
    msgid("{who}: {share} of the uncached tokens went to context injected as {name}."),
    msgid("About {share} of the uncached tokens went to context injected as {name}."),
    msgid("{amount} were injected as {name} in {times:,} requests. Each copy is paid in full, though no cache breaks."),
)
_SHORTEST = msgid("{who}: {share} of the uncached tokens.")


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
    line = next((each for each in wordings if columns(each) <= FIRST_LINE), wordings[-1])
    if columns(line) <= FIRST_LINE:
        return line
    while columns(line) > FIRST_LINE - len("..."):
        line = line[:-1]
    return f"{line}..."


def _estimate(*wordings: str) -> str:
    """The line below has the label too, so a name goes before it."""
    line = fitting(*wordings)
    return fitting(f"{line} [Estimated]", line)


def costs(report: ReportFields, advice: Advice, when: When) -> Iterator[Problem]:
    account = report.account
    if isinstance(account, Account):
        for row in costly_rows(account):
            yield _paid_again(row, account, advice, row_place(row, report.conversation, when))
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


def _amount(row: OverheadRow) -> str:
    tokens = counted(row.tokens, "token")
    return tokens if row.cost is None else f"{tokens} ({dollars(row.cost)})"


def _paid_again(row: PaidAgain, account: Account, advice: Advice, place: str) -> Problem:
    action, by = advice.action(row), row.by
    if action:
        headline = _estimate(tr(action.headline, tokens=row.tokens))
    else:
        headline = _paid_again_headline(row, account, advice)
    figures = commas(counted(row.tokens, "token"), None if row.cost is None else money(row.cost), place)
    # The general words for a prompt that grew would blame the user for the host's plan mode.
    what = "" if action is PLAN else row_clause(row)
    if (in_brief := row_clause(row, in_brief=True)) in headline:
        what = what.removeprefix(in_brief).lstrip()
    return Problem(
        Rank.LARGE_COST if _is_large(row.tokens, account) and not action else Rank.COST,
        headline,
        [*filter(None, [what]), f"{figures} [Estimated]", *advice.hints.under(row, row_cure(row))],
        (row.cause, by.kind, by.name, by.sections, by.agent) if by else row.cause,
        row.tokens >= WORTH_KNOWING,
        row.tokens,
        row.cost,
    )


def _paid_again_headline(row: PaidAgain, account: Account, advice: Advice) -> str:
    share, prompt = percent(row.tokens, account.promptTokens.value), account.promptTokens.value
    if who := _who(advice.plugins(row)):
        values = {"who": who, "share": share, "sections": listed(changed_sections(row))}
        return _estimate(
            tr("{who}: {share} of prompt tokens were paid twice, for changes in {sections}.", **values),
            tr("{who}: {share} paid twice, for changes in {sections}.", **values),
            tr("{who}: {share} of prompt tokens were paid twice.", **values),
            tr("{who}: {share} paid twice.", **values),
        )
    cause = row_clause(row, in_brief=True)
    return _estimate(
        tr("{share} of {prompt:,} prompt tokens were paid twice. {cause}", share=share, prompt=prompt, cause=cause),
        tr("{share} was paid twice. {cause}", share=share, cause=cause),
    )


def _who(plugins: Sequence[UserPlugin]) -> str | None:
    names = [plugin.name for plugin in plugins]
    return trn("Plugin {names}", "Plugins {names}", len(names), names=listed(names)) if names else None


def _added(row: OverheadRow, account: Account, advice: Advice) -> Problem:
    who = _who(advice.plugins(row))
    values = {"who": who, "share": percent(row.tokens, _uncached(account)), "name": row.name, "amount": _amount(row)}
    wording = _CALLS if row.kind == "plugin_calls" else _INJECTED if row.name in (None, "plugin") else _INJECTED_AS
    with_plugin, without_plugin, detail = wording
    headlines = (with_plugin, _SHORTEST) if who else (without_plugin,)
    detail = joined(tr(detail, times=row.times, **values), scaled_up(row.cost))
    return Problem(
        Rank.LARGE_COST if _is_large(row.tokens, account) else Rank.COST,
        _estimate(*(tr(each, **values) for each in headlines)),
        [f"{detail} [Estimated]", *advice.plugin_lines(row), do(advice.overhead_cure(row))],
        (row.kind, row.name),
        tokens=row.tokens,
        cost=row.cost,
    )


def do(cure: str) -> str:
    return tr("Do: {cure}", cure=cure)
