"""The few lines at the end of a turn, unasked. Each cause is told once, and a healthy turn has none."""

from collections import deque

from ...model.language import tr
from ...report.account_text import paragraphs
from ...report.fields import ReportFields
from ...report.wording import sentence
from .command import View

_PROBLEMS = 3  # in one notice. The rest wait for the next turn


def after_turn(view: View, told: deque[object], in_chat: bool) -> str | None:
    """Adds its causes to `told`."""
    news = [each for each in view.problems() if each.is_news and each.cause not in told][:_PROBLEMS]
    told.extend(each.cause for each in news)
    blocks = [[each.headline, *each.lines] for each in news] + [[gap] for gap in _gaps(view.report, told)]
    if in_chat:
        return paragraphs(blocks) or None
    return "\n".join("provenance: " + paragraphs([lines]).replace("\n", "\n  ") for lines in blocks) or None


def _gaps(report: ReportFields, told: deque[object]) -> list[str]:
    """Silence would pass for a healthy turn."""
    gaps = [each.value for each in report.findings if each.value.kind == "not_observed"]
    lines = [sentence(gap) for gap in gaps if _is_news(told, gap.reason)]
    if "not_observed" in report.findingCounts.value and _is_news(told, "any gap"):
        return lines or [tr("A request was not observed.")]  # its finding, with the reason, was not kept
    return lines


def _is_news(told: deque[object], cause: object) -> bool:
    """Also notes that it has now been told."""
    if cause in told:
        return False
    told.append(cause)
    return True
