"""Turns one track into what the page shows of it: its causes, two charts, and their numbers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from ...report.phrases import dollars
from ...report.wording import counted, duration, in_short, origin_words, percent, row_line
from ...safety.names import WITHHELD
from .charts import Column, Lane, Layer, stacked_bars
from .colours import NEW, READ, UNAVOIDABLE, Palette, cause_words
from .tracks import Bar, Mark, Track

_LONG_PAUSE = 300  # seconds: the shortest lifetime that providers give
_COMPACTIONS: tuple[Mark, ...] = ("compacted", "pruned", "history_cut")
_MARK_WORDS: dict[Mark, str] = {"system_changed": "system prompt changed", "history_cut": "history cut (compacted?)"}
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
    return f"conversation {track.conversation}"


def figure(track: Track, title: str, palette: Palette) -> Figure:
    total = track.total()
    if total.agent not in (None, WITHHELD):
        title += f" ({total.agent})"
    return Figure(
        anchor=anchor_of(track),
        title=title,
        totals=_totals(total),
        reasons=_reasons(track, palette),
        notes=_notes(track, total),
        requests=_requests_chart(track.bars, palette),
        origins=_origins_chart(track.bars, palette),
        rows=[_table_row(bar) for bar in track.bars],
    )


def amount(tokens: int, cost: float | None) -> str:
    words = f"{in_short(tokens)} tokens"
    return words if cost is None else f"{dollars(cost)}, {words}"


def _totals(total: Bar) -> str:
    cost = "" if total.cost is None else f" for {dollars(total.cost)}"
    size = f"{counted(total.requests, 'request')}, {in_short(total.prompt)} prompt tokens{cost}"
    if total.paid:
        return f"{size}; {percent(sum(total.paid.values()), total.prompt)} paid twice"
    return size  # only the summary knows what could not be judged, so only it gives an all-clear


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
    if len(track.reasons) > _REASONS_SHOWN:
        notes.append(f"And {counted(len(track.reasons) - _REASONS_SHOWN, 'smaller cause')}.")
    if (most := max(bar.requests for bar in track.bars)) > 1:
        notes.append(f"Neighbouring requests are merged: a bar is the mean of up to {most:,}.")
    if (missing := total.last - total.requests) > 0:
        notes.append(f"Not drawn: {counted(missing, 'request')} with no cache counts, or dropped to make room.")
    return notes


def _requests_chart(bars: Sequence[Bar], palette: Palette) -> Chart:
    """From the bottom up as a prompt lies: what was read, what should have been, and what is new."""
    layers = [Layer(READ, "read", [bar.read for bar in bars])]
    for group in palette.causes:
        layers.append(Layer(group.label, group.colour, [group.sum_of(bar.paid) for bar in bars], least_pixels=1.5))
    layers.append(Layer(UNAVOIDABLE, "unavoidable", [_unavoidable(bar) for bar in bars]))
    layers.append(Layer(NEW, "new", [bar.new for bar in bars]))
    description = "Prompt tokens of each request: read, paid twice and new"
    return _chart(layers, bars, _account_tooltip, _lanes(bars), 160, description)


def _origins_chart(bars: Sequence[Bar], palette: Palette) -> Chart | None:
    if not any(bar.origins for bar in bars):
        return None
    layers = [Layer(each.label, each.colour, [each.sum_of(bar.origins) for bar in bars]) for each in palette.origins]
    layers.append(Layer("unknown", "unavoidable", [bar.prompt - sum(bar.origins.values()) for bar in bars]))
    return _chart(layers, bars, _origins_tooltip, [], 100, "Prompt tokens of each request, by origin")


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
        lanes.append(_lane(bars, _kind_words(rest[0]) if len(rest) == 1 else "other changes", "change", rest))
    lanes += [_lane(bars, _kind_words(kind), "compaction", [kind]) for kind in _COMPACTIONS if times[kind]]
    if paused := [index for index, bar in enumerate(bars) if _had_long_pause(bar)]:
        longest = duration(round(max(bar.pause for bar in bars)))
        is_one = len(paused) == 1 and bars[paused[0]].requests == 1
        lanes.append(Lane(f"a pause of {longest}" if is_one else f"pauses of up to {longest}", "pause", paused))
    return lanes


def _lane(bars: Sequence[Bar], words: str, style: str, kinds: Sequence[Mark]) -> Lane:
    counts = [sum(bar.changes.get(kind, 0) for kind in kinds) for bar in bars]
    label = words if sum(counts) == 1 else f"{words}, {sum(counts):,} times"
    return Lane(label, style, [index for index, count in enumerate(counts) if count])


def _kind_words(kind: Mark) -> str:
    return _MARK_WORDS.get(kind, kind.replace("_", " "))


def _had_long_pause(bar: Bar) -> bool:
    return bar.pause >= _LONG_PAUSE or (bar.pause > 0 and "expired" in bar.paid)


def _unavoidable(bar: Bar) -> int:
    return bar.prompt - bar.read - bar.new - sum(bar.paid.values())


def _events(bar: Bar) -> list[str]:
    events = [_kind_words(kind) for kind in bar.changes]
    if _had_long_pause(bar):
        events.append(f"pause of {duration(round(bar.pause))}")
    return events


def _span(bar: Bar) -> str:
    return f"{bar.first:,}" if bar.first == bar.last else f"{bar.first:,}-{bar.last:,}"


def _heading(bar: Bar) -> str:
    noun = "Request" if bar.first == bar.last else "Sum of requests"
    agent = "" if bar.agent in (None, WITHHELD) else f", in {bar.agent}"
    return f"{noun} {_span(bar)}{agent}: {amount(bar.prompt, bar.cost)}"


def _account_tooltip(bar: Bar) -> str:
    paid = [f"{tokens:,} paid twice: {cause_words(cause)}" for cause, tokens in bar.paid.items()]
    return "\n".join([_heading(bar), f"{bar.read:,} read", *paid, f"{bar.new:,} new", *_events(bar)])


def _origins_tooltip(bar: Bar) -> str:
    ranked = sorted(bar.origins.items(), key=lambda each: -each[1])
    return "\n".join([_heading(bar), *(f"{tokens:,} {origin_words(origin)}" for origin, tokens in ranked)])


def _table_row(bar: Bar) -> tuple[str, ...]:
    counts = bar.prompt, bar.read, bar.new, sum(bar.paid.values())
    causes = ", ".join(map(cause_words, bar.paid))
    return _span(bar), *map(in_short, counts), causes, ", ".join(_events(bar))
