"""The few lines at the end of a turn, where nobody can ask. Each cause is told once, and a healthy turn has none."""

from ...report.account_text import costly_rows, row_lines
from ...report.schema import PaidAgain, Report
from ...report.wording import sentence
from .agent import Agent

_WORTH_KNOWING = 500  # tokens. A smaller cause is told once it has added up to this
_ROWS = 3


def after_turn(agent: Agent) -> str | None:
    report = agent.observer.report(agent)
    lines = _paid_again(agent, report) + _not_observed(agent, report)
    return "\n".join(lines) or None


def _paid_again(agent: Agent, report: Report) -> list[str]:
    sizeable = [row for row in costly_rows(report.account) if row.tokens >= _WORTH_KNOWING]
    rows = [row for row in sizeable if _cause_of(row) not in agent.told]  # one cause can have several
    if not rows:
        return []
    agent.told.extend(map(_cause_of, rows))
    first = f"provenance: {sum(row.tokens for row in rows):,} prompt tokens were paid again. [Estimated]"
    return [first, *(f"  {line}" for line in row_lines(rows, _ROWS, report.conversation))]


def _not_observed(agent: Agent, report: Report) -> list[str]:
    """Silence would pass for a healthy turn."""
    gaps = [each.value for each in report.findings if each.value.kind == "not_observed"]
    lines = [f"provenance: a request was {sentence(gap)}." for gap in gaps if _is_news(agent, gap.reason)]
    if "not_observed" in report.findingCounts.value and _is_news(agent, "any gap"):
        return lines or ["provenance: a request was not observed."]  # its finding, with the reason, was not kept
    return lines


def _cause_of(row: PaidAgain) -> object:
    if row.by is None:
        return row.cause
    return row.cause, row.by.kind, row.by.name, row.by.sections, row.by.agent


def _is_news(agent: Agent, cause: object) -> bool:
    """Also notes that it has now been told."""
    if cause in agent.told:
        return False
    agent.told.append(cause)
    return True
