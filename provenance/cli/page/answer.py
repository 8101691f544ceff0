"""What the page says of the summary. The values are for `page.html`, and the sentences are the text report's."""

from collections.abc import Iterator

from ...model.evidence import Known
from ...model.language import tr, trn
from ...report.account_text import by_origin, costly_rows, named_shares, needs_a_cure
from ...report.phrases import capitalised, counted, dollars, in_short, joined, origin_words, percent, scaled_up
from ...report.schema import Account, PaidAgain, Summary
from ...report.summary_text import ranked_findings
from ...report.wording import cure, finding_line, row_clause, row_cure, row_place
from .charts import split_bar
from .colours import Palette, Part
from .figures import anchor_of, chart, name_of
from .tracks import Bar, Track

_NAMES_SHOWN = 5


def fix(row: PaidAgain, example: Track | None, palette: Palette) -> dict[str, object]:
    """One cause. The `example` is a conversation that shows it."""
    tokens = in_short(row.tokens)
    return {
        "colour": palette.colour_of(row.cause),
        "price": tokens if row.cost is None else dollars(row.cost),
        "size": tr("tokens") if row.cost is None else tr("{tokens} tokens", tokens=tokens),
        "why": row_clause(row),
        "do": row_cure(row),
        "where": joined(tr("{place}.", place=capitalised(row_place(row))), scaled_up(row.cost)),
        "example": example and (anchor_of(example), name_of(example)),
    }


def findings(summary: Summary) -> Iterator[tuple[str, str | None]]:
    """Those that the rows do not give."""
    own = 0 if summary.conversations.value > 1 else None  # no conversation has this number, so each says whose it is
    for finding in ranked_findings(summary, costly_rows(summary.account)):
        yield finding_line(finding, own), cure(finding.value) if needs_a_cure(finding.value, summary.account) else None


def totals(summary: Summary, account: Account) -> Iterator[tuple[str, str]]:
    """Each figure with its caption."""
    requests, within = account.requests.value, counted(summary.conversations.value, "conversation")
    caption = trn("request in {conversations}", "requests in {conversations}", requests, conversations=within)
    yield f"{requests:,}", caption
    yield in_short(account.promptTokens.value), tr("prompt tokens")
    if isinstance(account.outputTokens, Known):
        yield in_short(account.outputTokens.value), tr("output tokens")
    if account.bill is not None:
        has_output = isinstance(account.outputCost, Known)
        yield dollars(account.bill), tr("the whole bill") if has_output else tr("cost of the prompts")
    if costs := [row.cost for row in costly_rows(account) if row.cost is not None]:
        yield dollars(sum(costs)), tr("of the bill was lost by paying twice")


def split(account: Account, palette: Palette) -> dict[str, object]:
    """All requests as one bar."""
    bar = Bar(0, 0, None, prompt=account.promptTokens.value, read=account.readTokens.value, new=account.newTokens.value)
    for row in costly_rows(account):
        bar.paid[row.cause] += row.tokens
    parts = palette.by_payment(bar)
    return chart(split_bar(parts, bar.prompt, 20, tr("All prompt tokens, by how paid")), parts)


def sources(summary: Summary, palette: Palette) -> Iterator[dict[str, object]]:
    origins = summary.origins.value if isinstance(summary.origins, Known) else []
    whole = sum(row.tokens for row in origins)
    for origin, tokens, rows in by_origin(origins, everything=False):
        costs = [row.cost for row in origins if row.origin == origin and row.cost is not None]
        part, share = Part(palette.colour_of(origin), origin_words(origin), tokens), percent(tokens, whole)
        yield {
            "label": part.label,
            "share": share,
            "tokens": in_short(tokens),
            "cost": dollars(sum(costs)) if costs else "",
            "bar": split_bar([part], whole, 8, share),
            "names": named_shares(rows, whole, tokens)[:_NAMES_SHOWN],
            "scaled_up": scaled_up(sum(costs)),
        }
