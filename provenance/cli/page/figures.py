"""Turns one track into what the page shows of it: its causes, two charts, and their numbers."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from ...model.language import msgid, tr, trn
from ...report.account_text import by_cost
from ...report.phrases import commas, counted, dollars, duration, in_short, listed, money, origin_words, percent
from ...report.wording import row_line
from ...safety.names import WITHHELD
from .charts import Column, Lane, stacked_bars
from .colours import Palette, Part, label_of
from .tracks import Bar, Mark, Track

_LONG_PAUSE = 300  # seconds: the shortest lifetime that providers give
_COMPACTIONS: tuple[Mark, ...] = ("compacted", "pruned", "history_cut")
_LANES_OF_CHANGES = 3
_REASONS_SHOWN = 5
_BY_PAYMENT = msgid("Prompt tokens of each request: read, paid twice and new")
_BY_ORIGIN = msgid("Prompt tokens of each request, by origin")


def anchor_of(track: Track) -> str:
    return f"conversation-{track.conversation}"


def name_of(track: Track) -> str:
    return tr("conversation {n}", n=track.conversation)


def figure(track: Track, title: str, palette: Palette) -> dict[str, object]:
    """The values of the template's `card`."""
    bars, total = track.bars, track.total()
    models = [model for model in track.models if model != WITHHELD]
    if total.agent not in (None, WITHHELD):
        title += f" ({total.agent})"
    payments = [Column(bar, palette.by_payment(bar), _account_tooltip(bar)) for bar in bars]
    origins = [Column(bar, palette.by_origin(bar), _origins_tooltip(bar)) for bar in bars]
    payments_chart = stacked_bars(payments, _lanes(bars, total), 160, tr(_BY_PAYMENT))
    return {
        "anchor": anchor_of(track),
        "title": title,
        "totals": commas(listed(models), _totals(total)),
        "reasons": _reasons(track, palette),
        "notes": list(_notes(track, total)),
        "requests": chart(payments_chart, palette.by_payment(total)),
        "origins": total.origins and chart(stacked_bars(origins, [], 100, tr(_BY_ORIGIN)), palette.by_origin(total)),
        "rows": [_table_row(bar) for bar in bars],  # for a screen with no pointer to hover with
    }


def chart(svg: Markup, parts: list[Part]) -> dict[str, object]:
    whole = sum(part.tokens for part in parts)
    return {
        "svg": svg,
        "legend": [(colour, label, percent(tokens, whole)) for colour, label, tokens in parts if tokens],
    }


def _amount(tokens: int, cost: float | None) -> str:
    return commas(None if cost is None else dollars(cost), tr("{tokens} tokens", tokens=in_short(tokens)))


def _totals(total: Bar) -> str:
    """Only the summary knows what could not be judged, so only it gives an all-clear."""
    return commas(
        counted(total.requests, "request"),
        tr("{tokens} prompt tokens", tokens=in_short(total.prompt)),
        None if total.cost is None else money(total.cost),
        tr("{share} paid twice", share=percent(total.paid.total(), total.prompt)) if total.paid else None,
    )


def _reasons(track: Track, palette: Palette) -> list[tuple[str, str, str]]:
    shown = by_cost(reason.row() for reason in track.reasons.values())[:_REASONS_SHOWN]
    return [(palette.colour_of(row.cause), row_line(row), _amount(row.tokens, row.cost)) for row in shown]


def _notes(track: Track, total: Bar) -> Iterator[str]:
    if (more := len(track.reasons) - _REASONS_SHOWN) > 0:
        yield trn("{n:,} smaller cause is not shown.", "{n:,} smaller causes are not shown.", more)
    if (most := max(bar.requests for bar in track.bars)) > 1:
        yield tr("Neighbouring requests are merged: a bar is the mean of up to {most:,}.", most=most)
    if (missing := total.last - total.requests) > 0:
        requests = counted(missing, "request")
        yield tr("Not drawn: {requests} with no cache counts, or dropped to make room.", requests=requests)


def _lanes(bars: Sequence[Bar], total: Bar) -> list[Lane]:
    changes = [kind for kind, _ in total.changes.most_common() if kind not in _COMPACTIONS]
    lanes = [_lane(bars, [kind], "change") for kind in changes[:_LANES_OF_CHANGES]]
    if rest := changes[_LANES_OF_CHANGES:]:
        lanes.append(_lane(bars, rest, "change"))
    lanes += [_lane(bars, [kind], "compaction") for kind in _COMPACTIONS if total.changes[kind]]
    if paused := [index for index, bar in enumerate(bars) if _had_long_pause(bar)]:
        is_one = len(paused) == 1 and bars[paused[0]].requests == 1
        words = msgid("a pause of {length}") if is_one else msgid("pauses of up to {length}")
        lanes.append(Lane(tr(words, length=duration(round(total.pause))), "pause", paused))
    return lanes


def _lane(bars: Sequence[Bar], kinds: Sequence[Mark], style: str) -> Lane:
    counts = [sum(bar.changes[kind] for kind in kinds) for bar in bars]
    words = label_of(kinds[0]) if len(kinds) == 1 else tr("other changes")
    label = words if sum(counts) == 1 else commas(words, counted(sum(counts), "time"))
    return Lane(label, style, [index for index, count in enumerate(counts) if count])


def _had_long_pause(bar: Bar) -> bool:
    return bar.pause >= _LONG_PAUSE or (bar.pause > 0 and "expired" in bar.paid)


def _events(bar: Bar) -> list[str]:
    events = [label_of(kind) for kind in bar.changes]
    if _had_long_pause(bar):
        events.append(tr("a pause of {length}", length=duration(round(bar.pause))))
    return events


def _span(bar: Bar) -> str:
    return f"{bar.first:,}" if bar.first == bar.last else f"{bar.first:,}-{bar.last:,}"


def _heading(bar: Bar) -> str:
    span = tr("Request {n}", n=_span(bar)) if bar.first == bar.last else tr("Sum of requests {n}", n=_span(bar))
    agent = None if bar.agent in (None, WITHHELD) else tr("in {agent}", agent=bar.agent)
    return tr("{where}: {what}", where=commas(span, agent), what=_amount(bar.prompt, bar.cost))


def _account_tooltip(bar: Bar) -> str:
    paid = [tr("{n:,} paid twice: {cause}", n=n, cause=label_of(cause)) for cause, n in bar.paid.items()]
    return "\n".join([_heading(bar), tr("{n:,} read", n=bar.read), *paid, tr("{n:,} new", n=bar.new), *_events(bar)])


def _origins_tooltip(bar: Bar) -> str:
    parts = [f"{tokens:,} {origin_words(origin)}" for origin, tokens in bar.origins.most_common()]
    return "\n".join([_heading(bar), *parts])


def _table_row(bar: Bar) -> tuple[str, ...]:
    counts = bar.prompt, bar.read, bar.new, bar.paid.total()
    causes = commas(*map(label_of, bar.paid))
    return _span(bar), *map(in_short, counts), causes, commas(*_events(bar))
