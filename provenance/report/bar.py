"""Draws the latest request as a bar, with what was really read from the cache."""

from ..model.evidence import Known, Unavailable
from ..model.language import tr
from .fields import Cache

_WIDTH = 40


def bar(cache: Cache) -> list[str]:
    """No line unless usage says how much was read."""
    if isinstance(cache.layout, Unavailable) or cache.layout.value.read is None:
        return []
    layout = cache.layout.value
    head = [(tr("tools"), layout.tools), (tr("system"), layout.system)]
    parts = [*(reversed(head) if layout.systemFirst else head), (tr("history"), layout.messages)]
    is_broken = isinstance(cache.verdict, Known) and cache.verdict.value == "broken"
    break_at = layout.beforeBreak if is_broken else None
    if break_at is not None:
        break_at = min(break_at, sum(share for _, share in parts) - 1)
    drawn, start = [], 0
    for name, share in parts:
        if share:
            drawn.append(f"{name} {_cells(start, share, layout.read or 0, break_at)}")
        start += share
    legend = tr("= read, . not read") if break_at is None else tr("= read, . not read, X the break")
    return [f"[{' | '.join(drawn)}] {legend}"]


def _cells(start: int, share: int, read: int, break_at: int | None) -> str:
    """All in percent of the prompt."""
    width = max(1, round(share * _WIDTH / 100))
    cells = ["=" if start + share * (cell + 0.5) / width < read else "." for cell in range(width)]
    if break_at is not None and start <= break_at < start + share:
        cells[(break_at - start) * width // share] = "X"
    return "".join(cells)
