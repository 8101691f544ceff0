"""Turns one track into what the page shows of it: its causes, two charts, and their numbers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from ...model.language import msgid, tr, trn
from ...report.phrases import commas, counted, dollars, duration, in_short, listed, money, origin_words, percent
from ...report.wording import row_line
from ...safety.names import WITHHELD
from .charts import Column, Lane, Layer, stacked_bars
from .colours import NEW, READ, UNAVOIDABLE, Palette, cause_words
from .tracks import Bar, Mark, Track

_LONG_PAUSE = 300  # seconds: the shortest lifetime that providers give
_COMPACTIONS: tuple[Mark, ...] = ("compacted", "pruned", "history_cut")
_MARK_WORDS: dict[Mark, str] = {
    "provider_changed": msgid("provider changed"),
    "model_changed": msgid("model changed"),
    "setting_changed": msgid("setting changed"),
    "system_changed": msgid("system prompt changed"),
    "tool_added": msgid("tool added"),
    "tool_removed": msgid("tool removed"),
    "tool_changed": msgid("tool changed"),
    "tools_reordered": msgid("tools reordered"),
    "message_changed": msgid("message changed"),
    "messages_removed": msgid("messages removed"),
    "messages_inserted": msgid("messages inserted"),
    "compacted": msgid("compacted"),
    "pruned": msgid("pruned"),
    "history_cut": msgid("history cut (compacted?)"),
    "instructions_changed": msgid("instructions changed"),
    "skills_changed": msgid("skills changed"),
    "context_changed": msgid("context changed"),
    "content_repeated": msgid("content repeated"),
    "large_addition": msgid("large addition"),
    "prompt_truncated": msgid("prompt truncated"),
    "summary_lossy": msgid("summary lossy"),
    "request_repeated": msgid("request repeated"),
    "window_full": msgid("window full"),
    "count_implausible": msgid("count implausible"),
}
_LANES_OF_CHANGES = 3
_REASONS_SHOWN = 5


@dataclass(frozen=True)
class Swatch:
    colour: str
    label: str
    amount: str


@dataclass(frozen=True)
class Chart:
    svg: Markup
    legend: list[Swatch]


@dataclass(frozen=True)
class Figure:
    anchor: str
    title: str
    totals: str
    reasons: list[Swatch]
    notes: list[str]
    requests: Chart
    origins: Chart | None
    rows: list[tuple[str, ...]]  # the numbers of each bar, for a screen with no pointer to hover with


def anchor_of(track: Track) -> str:
    return f"conversation-{track.conversation}"


def name_of(track: Track) -> str:
    return tr("conversation {n}", n=track.conversation)


def figure(track: Track, title: str, palette: Palette) -> Figure:
    total, models = track.total(), [model for model in track.models if model != WITHHELD]
    if total.agent not in (None, WITHHELD):
        title += f" ({total.agent})"
    return Figure(
        anchor=anchor_of(track),
        title=title,
        totals=commas(listed(models) if models else None, _totals(total)),
        reasons=_reasons(track, palette),
        notes=_notes(track, total),
        requests=_requests_chart(track.bars, palette),
        origins=_origins_chart(track.bars, palette),
        rows=[_table_row(bar) for bar in track.bars],
    )


def amount(tokens: int, cost: float | None) -> str:
    words = tr("{tokens} tokens", tokens=in_short(tokens))
    return commas(None if cost is None else dollars(cost), words)


def _totals(total: Bar) -> str:
    """Only the summary knows what could not be judged, so only it gives an all-clear."""
    return commas(
        counted(total.requests, "request"),
        tr("{tokens} prompt tokens", tokens=in_short(total.prompt)),
        None if total.cost is None else money(total.cost),
        tr("{share} paid twice", share=percent(sum(total.paid.values()), total.prompt)) if total.paid else None,
    )


def _reasons(track: Track, palette: Palette) -> list[Swatch]:
    rows = sorted((reason.row() for reason in track.reasons.values()), key=lambda row: -row.tokens)
    if all(row.cost is not None for row in rows):
        rows.sort(key=lambda row: -(row.cost or 0))
    return [
        Swatch(palette.of_cause(row.cause), row_line(row), amount(row.tokens, row.cost))
        for row in rows[:_REASONS_SHOWN]
    ]


def _notes(track: Track, total: Bar) -> list[str]:
    notes = []
    if (more := len(track.reasons) - _REASONS_SHOWN) > 0:
        notes.append(trn("{n:,} smaller cause is not shown.", "{n:,} smaller causes are not shown.", more))
    if (most := max(bar.requests for bar in track.bars)) > 1:
        notes.append(tr("Neighbouring requests are merged: a bar is the mean of up to {most:,}.", most=most))
    if (missing := total.last - total.requests) > 0:
        notes.append(
            tr(
                "Not drawn: {requests} with no cache counts, or dropped to make room.",
                requests=counted(missing, "request"),
            )
        )
    return notes


def _requests_chart(bars: Sequence[Bar], palette: Palette) -> Chart:
    """From the bottom up as a prompt lies: what was read, what should have been, and what is new."""
    layers = [Layer(tr(READ), "read", [bar.read for bar in bars])]
    for group in palette.causes:
        layers.append(Layer(group.label, group.colour, [group.sum_of(bar.paid) for bar in bars], least_pixels=1.5))
    layers.append(Layer(tr(UNAVOIDABLE), "unavoidable", [_unavoidable(bar) for bar in bars]))
    layers.append(Layer(tr(NEW), "new", [bar.new for bar in bars]))
    description = tr("Prompt tokens of each request: read, paid twice and new")
    return _chart(layers, bars, _account_tooltip, _lanes(bars), 160, description)


def _origins_chart(bars: Sequence[Bar], palette: Palette) -> Chart | None:
    if not any(bar.origins for bar in bars):
        return None
    layers = [Layer(each.label, each.colour, [each.sum_of(bar.origins) for bar in bars]) for each in palette.origins]
    layers.append(Layer(tr("unknown"), "unavoidable", [bar.prompt - sum(bar.origins.values()) for bar in bars]))
    return _chart(layers, bars, _origins_tooltip, [], 100, tr("Prompt tokens of each request, by origin"))


def _chart(
    sums: list[Layer], bars: Sequence[Bar], tell: Callable[[Bar], str], lanes: list[Lane], height: int, description: str
) -> Chart:
    whole = sum(bar.prompt for bar in bars)
    legend = [Swatch(each.colour, each.label, percent(sum(each.values), whole)) for each in sums if any(each.values)]
    means = [
        replace(layer, values=[value / bar.requests for value, bar in zip(layer.values, bars, strict=True)])
        for layer in sums
    ]
    columns = [Column(bar.first, bar.last, tell(bar)) for bar in bars]
    return Chart(stacked_bars(means, columns, lanes, height, description), legend)


def _lanes(bars: Sequence[Bar]) -> list[Lane]:
    times: Counter[Mark] = Counter()
    for bar in bars:
        times.update(bar.changes)
    changes = [kind for kind, _ in times.most_common() if kind not in _COMPACTIONS]
    lanes = [_lane(bars, _kind_words(kind), "change", [kind]) for kind in changes[:_LANES_OF_CHANGES]]
    if rest := changes[_LANES_OF_CHANGES:]:
        lanes.append(_lane(bars, _kind_words(rest[0]) if len(rest) == 1 else tr("other changes"), "change", rest))
    lanes += [_lane(bars, _kind_words(kind), "compaction", [kind]) for kind in _COMPACTIONS if times[kind]]
    if paused := [index for index, bar in enumerate(bars) if _had_long_pause(bar)]:
        longest = duration(round(max(bar.pause for bar in bars)))
        is_one = len(paused) == 1 and bars[paused[0]].requests == 1
        words = msgid("a pause of {length}") if is_one else msgid("pauses of up to {length}")
        lanes.append(Lane(tr(words, length=longest), "pause", paused))
    return lanes


def _lane(bars: Sequence[Bar], words: str, style: str, kinds: Sequence[Mark]) -> Lane:
    counts = [sum(bar.changes.get(kind, 0) for kind in kinds) for bar in bars]
    label = words if sum(counts) == 1 else commas(words, counted(sum(counts), "time"))
    return Lane(label, style, [index for index, count in enumerate(counts) if count])


def _kind_words(kind: Mark) -> str:
    return tr(_MARK_WORDS.get(kind, kind))


def _had_long_pause(bar: Bar) -> bool:
    return bar.pause >= _LONG_PAUSE or (bar.pause > 0 and "expired" in bar.paid)


def _unavoidable(bar: Bar) -> int:
    return bar.prompt - bar.read - bar.new - sum(bar.paid.values())


def _events(bar: Bar) -> list[str]:
    events = [_kind_words(kind) for kind in bar.changes]
    if _had_long_pause(bar):
        events.append(tr("a pause of {length}", length=duration(round(bar.pause))))
    return events


def _span(bar: Bar) -> str:
    return f"{bar.first:,}" if bar.first == bar.last else f"{bar.first:,}-{bar.last:,}"


def _heading(bar: Bar) -> str:
    span = tr("Request {n}", n=_span(bar)) if bar.first == bar.last else tr("Sum of requests {n}", n=_span(bar))
    agent = None if bar.agent in (None, WITHHELD) else tr("in {agent}", agent=bar.agent)
    return tr("{where}: {what}", where=commas(span, agent), what=amount(bar.prompt, bar.cost))


def _account_tooltip(bar: Bar) -> str:
    paid = [tr("{n:,} paid twice: {cause}", n=n, cause=cause_words(cause)) for cause, n in bar.paid.items()]
    return "\n".join([_heading(bar), tr("{n:,} read", n=bar.read), *paid, tr("{n:,} new", n=bar.new), *_events(bar)])


def _origins_tooltip(bar: Bar) -> str:
    ranked = sorted(bar.origins.items(), key=lambda each: -each[1])
    return "\n".join([_heading(bar), *(f"{tokens:,} {origin_words(origin)}" for origin, tokens in ranked)])


def _table_row(bar: Bar) -> tuple[str, ...]:
    counts = bar.prompt, bar.read, bar.new, sum(bar.paid.values())
    causes = commas(*map(cause_words, bar.paid))
    return _span(bar), *map(in_short, counts), causes, commas(*_events(bar))
