"""Draws stacked bars as SVG, with drawsvg.

Shapes are stretched to the width of the page, while text is placed by percentages and keeps its size. A plotting
library's picture scales as a whole, which makes its text too small on a phone. Colours are classes of `page.css`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import drawsvg  # type: ignore[import-untyped]
from markupsafe import Markup

from .colours import Part
from .tracks import Bar

_FONT, _LANE_HEIGHT, _AXIS_HEIGHT, _LEAST_GRID_GAP = 12, 28, 22, 36  # pixels
_LEAST_MISS = 1.5  # pixels, so that a rare miss still shows in the mean of many requests
_LEAST_SLOTS = 8  # so that a few bars are not as wide as the page
_MOST_WITH_GAPS = 80  # bars; more are too thin for a gap between them
_MOST_WITH_GUIDES = 6  # marks in a lane; lines down from more would hide the bars


class Lane(NamedTuple):
    """A labelled line above the bars, with a mark over some."""

    label: str
    style: str
    marked: Sequence[int]


class Column(NamedTuple):
    """Drawn as the mean of the bar's requests."""

    bar: Bar
    parts: list[Part]
    tooltip: str


class _Stretched(drawsvg.DrawingParentElement):  # type: ignore[misc]
    """A part of a drawing in which x counts bars, and y pixels."""

    TAG_NAME = "svg"

    def __init__(self, width: float, height: float, shapes: list[drawsvg.DrawingElement]) -> None:
        super().__init__(shapes, height=height, viewBox=f"0 0 {width} {height}", preserveAspectRatio="none")


def stacked_bars(columns: Sequence[Column], lanes: Sequence[Lane], height: int, description: str) -> Markup:
    bars = [column.bar for column in columns]
    slots = max(len(bars), _LEAST_SLOTS)
    tallest = max(1, *(bar.prompt / bar.requests for bar in bars))
    base, scale = len(lanes) * _LANE_HEIGHT + _FONT + height, height / tallest
    drawing = _drawing(base + _AXIS_HEIGHT, description, "chart")
    for tokens in range(0, math.floor(tallest) + 1, _round_step(tallest / (height / _LEAST_GRID_GAP))):
        y = round(base - tokens * scale)
        drawing.append(drawsvg.Rectangle(0, y, "100%", 1, class_="grid"))
        drawing.append(drawsvg.Text(_compact(tokens), _FONT, -6, y + 4, text_anchor="end"))
    for row, lane in enumerate(lanes):
        drawing.extend(_lane(lane, row * _LANE_HEIGHT, base, slots))
    drawing.append(_stacks(columns, slots, base, scale))
    for index, number in _ticks(bars):
        drawing.append(drawsvg.Text(_compact(number), _FONT, _across(index + 0.5, slots), base + 16, class_="tick"))
    drawing.append(_tooltips(columns, slots, base))
    return Markup(drawing.as_svg(header=""))


def split_bar(parts: Sequence[Part], whole: int, height: int, description: str) -> Markup:
    """One bar across the page, on which each part has its share of `whole`."""
    drawing, done = _drawing(height, description, "split"), 0
    for colour, _, tokens in parts:
        drawing.append(drawsvg.Rectangle(_across(done, whole), 0, _across(tokens, whole), height, class_=colour))
        done += tokens
    return Markup(drawing.as_svg(header=""))


def _drawing(height: int, description: str, style: str) -> drawsvg.Drawing:
    # drawsvg escapes text but not attributes, so no name may be part of `description`.
    return drawsvg.Drawing(1, height, viewBox=None, role="img", aria_label=description, class_=style)


def _stacks(columns: Sequence[Column], slots: int, base: int, scale: float) -> _Stretched:
    """One path for each colour, which keeps the file small."""
    gap = 0.08 if len(columns) <= _MOST_WITH_GAPS else 0
    paths = [drawsvg.Path(class_=part.colour) for part in columns[0].parts]
    for index, column in enumerate(columns):
        top = float(base)
        for path, part in zip(paths, column.parts, strict=True):
            if part.tokens > 0:
                least = _LEAST_MISS if part.colour.startswith("cause") else 0
                bottom, top = top, top - max(part.tokens / column.bar.requests * scale, least)
                path.M(index + gap, round(bottom, 1)).V(round(top, 1)).h(1 - 2 * gap).V(round(bottom, 1)).Z()
    return _Stretched(slots, base, paths)


def _lane(lane: Lane, top: int, base: int, slots: int) -> list[drawsvg.DrawingElement]:
    y = top + _LANE_HEIGHT - 4
    marks = drawsvg.Group(class_=f"marks {lane.style}")
    for index in lane.marked:
        x = _across(index + 0.5, slots)
        if len(lane.marked) <= _MOST_WITH_GUIDES:
            marks.append(drawsvg.Rectangle(x, y, 1, base - y, class_="guide"))
        marks.append(drawsvg.Circle(x, y, 3.5))
    first, last = lane.marked[0] + 0.5, lane.marked[-1] + 0.5
    rule = drawsvg.Rectangle(_across(first, slots), y - 0.5, _across(last - first, slots), 1, class_="guide")
    place, anchor = _label_place(first / slots, last / slots)
    return [rule, marks, drawsvg.Text(lane.label, _FONT, _across(place, 1), y - 9, text_anchor=anchor, class_="lane")]


def _label_place(first: float, last: float) -> tuple[float, str]:
    """Over its marks. On a phone a label may be three quarters as wide as the chart, and must stay inside it."""
    if first < 0.25:
        return first, "start"
    if last > 0.75:
        return last, "end"
    return min(max((first + last) / 2, 0.375), 0.625), "middle"


def _tooltips(columns: Sequence[Column], slots: int, base: int) -> _Stretched:
    areas = [drawsvg.Rectangle(index, 0, 1, base, class_="hover") for index in range(len(columns))]
    for area, column in zip(areas, columns, strict=True):
        area.append_title(column.tooltip)
    return _Stretched(slots, base, areas)


def _ticks(bars: Sequence[Bar]) -> list[tuple[int, int]]:
    """About six round request numbers, each with the index of its bar."""
    step = _round_step((max(bar.last for bar in bars) - bars[0].first) / 6)
    ticks = [(0, bars[0].first)]
    for index, bar in enumerate(bars):
        number = bar.last // step * step
        has_room = index - ticks[-1][0] >= len(bars) / 9
        if number >= bar.first and number > ticks[-1][1] and has_room:
            ticks.append((index, number))
    return ticks


def _round_step(least: float) -> int:
    """1, 2 or 5 times a power of ten."""
    power: int = 10 ** math.floor(math.log10(max(least, 1)))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def _compact(number: int) -> str:
    for unit, suffix in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= unit and number % (unit // 10) == 0:
            return f"{number / unit:g}{suffix}"
    return f"{number:,}"


def _across(part: float, whole: float) -> str:
    return f"{100 * part / max(whole, 1):.2f}%"
