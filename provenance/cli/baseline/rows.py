"""A figure of the baseline beside today's, in words that the text and the page share."""

from typing import Literal, NamedTuple

Trend = Literal["rose", "fell", "same"]

_SAME = 0.005  # a change that would be shown as 0%
_MOST_DECIMALS = 6  # as a summary has them


class TableRow(NamedTuple):
    label: str
    before: str
    after: str
    change: str = ""


class Table(NamedTuple):
    title: str
    rows: list[TableRow]
    notes: list[str]


def trend(before: float, after: float) -> Trend:
    if abs(after - before) <= _SAME * before:
        return "same"
    return "rose" if after > before else "fell"


def count_row(label: str, before: float, after: float) -> TableRow:
    return TableRow(label, f"{before:,.0f}", f"{after:,.0f}", _change(before, after))


def money_row(label: str, before: float, after: float) -> TableRow:
    """In cents, or with as many more decimals as it takes to show two digits of each amount, and their difference."""
    amounts = [10 * abs(after - before)] if trend(before, after) != "same" else []
    least = min((amount for amount in (before, after, *amounts) if amount > 0), default=1)
    decimals = next((count for count in range(2, _MOST_DECIMALS) if least * 10**count >= 10), _MOST_DECIMALS)
    return TableRow(label, f"${before:,.{decimals}f}", f"${after:,.{decimals}f}", _change(before, after))


def _change(before: float, after: float) -> str:
    if trend(before, after) == "same" or before <= 0:
        return ""
    return f"{(after - before) / before:+,.0%}"
