"""What the page says of the summary. The sentences are those of the text report."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from markupsafe import Markup

from ...model.change import Cause
from ...model.evidence import Known
from ...model.kinds import KINDS
from ...model.language import tr, trn
from ...report.account_text import by_origin, costly_rows, hides_costs, named_shares
from ...report.phrases import (
    capitalised,
    counted,
    dollars,
    in_short,
    joined,
    origin_words,
    percent,
    scaled_up,
)
from ...report.schema import Account, PaidAgain, Summary
from ...report.summary_text import ranked_findings
from ...report.wording import cure, finding_line, row_clause, row_cure, row_place
from .charts import split_bar
from .colours import NEW, READ, UNAVOIDABLE, Palette
from .figures import Chart, Swatch, anchor_of, name_of
from .tracks import Track, reason_key

_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Fix:
    colour: str
    price: str
    size: str
    why: str
    do: str
    where: str
    example: tuple[str, str] | None  # the anchor and name of a conversation that shows it


@dataclass(frozen=True)
class Source:
    label: str
    share: str
    tokens: str
    cost: str
    bar: Markup
    names: list[str]


def fixes(rows: list[PaidAgain], examples: Mapping[str, Track], palette: Palette) -> list[Fix]:
    found = []
    for row in rows:
        track, why = examples.get(reason_key(row)), row_clause(row)
        tokens = in_short(row.tokens)
        price, size = (
            (tokens, tr("tokens")) if row.cost is None else (dollars(row.cost), tr("{tokens} tokens", tokens=tokens))
        )
        where = joined(tr("{place}.", place=capitalised(row_place(row))), scaled_up(row.cost))
        example = (anchor_of(track), name_of(track)) if track else None
        found.append(Fix(palette.of_cause(row.cause), price, size, why, row_cure(row), where, example))
    return found


def findings(summary: Summary, rows: list[PaidAgain]) -> list[tuple[str, str | None]]:
    """Those that the rows do not give. With no account to say that a change cost nothing, it has its cure too."""
    own = 0 if summary.conversations.value > 1 else None  # no conversation has this number, so each says whose it is
    found = []
    for finding in ranked_findings(summary, rows):
        kind = KINDS[finding.value.kind]
        may_cost = kind.part is not None and hides_costs(summary.account)
        do = cure(finding.value) if kind.advisory or may_cost else None
        found.append((finding_line(finding, own), do))
    return found


def totals(summary: Summary, account: Account) -> list[tuple[str, str]]:
    """Each figure with its caption."""
    requests, conversations = account.requests.value, counted(summary.conversations.value, "conversation")
    found = [
        (
            f"{requests:,}",
            trn("request in {conversations}", "requests in {conversations}", requests, conversations=conversations),
        ),
        (in_short(account.promptTokens.value), tr("prompt tokens")),
    ]
    if isinstance(account.outputTokens, Known):
        found.append((in_short(account.outputTokens.value), tr("output tokens")))
    if account.bill is not None:
        has_output = isinstance(account.outputCost, Known)
        found.append((dollars(account.bill), tr("the whole bill") if has_output else tr("cost of the prompts")))
    if costs := [row.cost for row in costly_rows(account) if row.cost is not None]:
        found.append((dollars(sum(costs)), tr("of that lost by paying twice")))
    return found


def split(account: Account, palette: Palette) -> Chart:
    paid: Counter[Cause] = Counter()
    for row in costly_rows(account):
        paid[row.cause] += row.tokens
    whole, read, new = account.promptTokens.value, account.readTokens.value, account.newTokens.value
    parts = [
        ("read", tr(READ), read),
        *((group.colour, group.label, group.sum_of(paid)) for group in palette.causes),
        ("unavoidable", tr(UNAVOIDABLE), whole - read - new - paid.total()),
        ("new", tr(NEW), new),
    ]
    bar = split_bar([(colour, tokens) for colour, _, tokens in parts], whole, 20, tr("All prompt tokens, by how paid"))
    return Chart(bar, [Swatch(colour, label, percent(tokens, whole)) for colour, label, tokens in parts if tokens])


def sources(summary: Summary, palette: Palette) -> list[Source]:
    if not isinstance(summary.origins, Known):
        return []
    whole = sum(row.tokens for row in summary.origins.value)
    found = []
    for origin, tokens, rows in by_origin(summary.origins.value, everything=False):
        costs = [row.cost for row in summary.origins.value if row.origin == origin and row.cost is not None]
        share = percent(tokens, whole)
        bar = split_bar([(palette.of_origin(origin), tokens)], whole, 8, share)
        names = named_shares(rows, whole)[:_NAMES_SHOWN]
        cost = dollars(sum(costs)) if costs else ""
        names += filter(None, [scaled_up(sum(costs))])
        found.append(Source(origin_words(origin), share, in_short(tokens), cost, bar, names))
    return found
