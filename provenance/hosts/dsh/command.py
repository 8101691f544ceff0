"""The text of `/provenance`. The host's web page shows its first line, and on a click the rest in a narrow column."""

from dataclasses import dataclass, field

from ...model.evidence import Known, Unavailable
from ...model.language import msgid, tr, trn
from ...model.usage import Usage
from ...report.account_text import costly_rows, finding_lines, other_findings
from ...report.fields import ReportFields, Skills, Tokens
from ...report.schema import Report
from ...report.text import figure_lines, findings_to_show, headline, origins_text
from ...report.wording import When, percent
from .advice import Advice
from .losses import losses
from .problems import Problem, costs, fitting, in_order

WORDS = ("", "origins", "all")
HELP = msgid("""/provenance takes origins, all or help. It calls no model, and shows no prompt text.
/provenance: what costs most or is missing, why, and what to do; then what changed.
/provenance origins: where the tokens of the latest request came from.
/provenance all: both, with every cause and finding that is kept.
Observed is read from a request or its usage. Estimated is worked out from those. Unavailable cannot be known.""")
_PROBLEMS, _FINDINGS = 5, 12  # that are shown unless everything is asked for
_ENDS = (". ", ", most in", ", such as")  # where a first line that is too long can stop


@dataclass(frozen=True)
class View:
    """A session's report, with what the host knows beyond it."""

    report: ReportFields
    advice: Advice = field(default_factory=Advice)
    when: When = str
    just_compacted: bool = False
    before: Usage | None = None  # the host's totals from before a restart

    def problems(self) -> list[Problem]:
        lost = losses(self.report, self.advice, self.just_compacted)
        return in_order([*costs(self.report, self.advice, self.when), *lost])


class SessionReport(Report):
    """A report whose text is that of `/provenance`. Like every report, it names no plugin."""

    def __str__(self) -> str:
        return answer(View(self))


def answer(view: View, word: str = "") -> str:
    if word == "origins":
        return origins_text(view.report)
    everything, problems = word == "all", view.problems()
    shown = problems if everything else problems[:_PROBLEMS]
    paragraphs = [[each.headline, *each.lines] for each in shown] or [_without_a_problem(view)]
    if more := len(problems) - len(shown):
        paragraphs.append([trn("/provenance all has {n} more cause.", "/provenance all has {n} more causes.", more)])
    paragraphs.append(_findings(view, everything))
    paragraphs.append(_figures(view))
    paragraphs.append(_inventory(view.report))
    text = "\n\n".join("\n".join(map(str.strip, lines)) for lines in paragraphs if lines)
    return f"{text}\n{origins_text(view.report)}" if everything else text


def first_line(view: View) -> str:
    problems = view.problems()
    return problems[0].headline if problems else _without_a_problem(view)[0]


def _without_a_problem(view: View) -> list[str]:
    """The general answer. If it is too long, its first sentence or clause stands above it."""
    current = view.report.requests.current
    if not isinstance(current, Unavailable) and not current.ordinal.value and not view.report.findings:
        return [tr("No request since the host was started.")]
    whole = headline(view.report, view.when)
    without_time = headline(view.report)
    short = fitting(whole, *(_up_to(text, end) for text in (whole, without_time) for end in _ENDS))
    return [whole] if short == whole else [short, whole.removeprefix(short)]


def _up_to(text: str, end: str) -> str:
    return text.partition(end)[0].removesuffix(".") + "."


def _findings(view: View, everything: bool) -> list[str]:
    report = view.report
    findings = other_findings(findings_to_show(report), costly_rows(report.account))
    left_out = 0 if everything else max(0, len(findings) - _FINDINGS)
    lines = finding_lines(findings[left_out:], report.conversation, view.when, view.advice.hints)
    if left_out:
        lines.insert(0, trn("{n} earlier finding is left out.", "{n} earlier findings are left out.", left_out))
    return lines


def _figures(view: View) -> list[str]:
    lines = [*figure_lines(view.report, view.when, with_bar=False), *_before_this_run(view.before)]
    rows = costly_rows(view.report.account)
    if len(rows) > 1:
        tokens = sum(row.tokens for row in rows)
        lines.insert(0, tr("In all, {tokens:,} prompt tokens were paid again. [Estimated]", tokens=tokens))
    return lines


def _before_this_run(before: Usage | None) -> list[str]:
    if before is None:
        return []
    counts = {"prompt": before.prompt, "read": percent(before.read or 0, before.prompt)}
    return [
        tr("Before this run, the host counted {prompt:,} prompt tokens, {read} cached. [Observed]", **counts),
        tr("What was paid again then is in `provenance dsh history`. Requests are numbered from the restart."),
    ]


def _inventory(report: ReportFields) -> list[str]:
    lines = []
    if isinstance(report.skills, Skills):
        skills = len(report.skills.entries.value)
        lines.append(trn("The agent can load {n:,} skill.", "The agent can load {n:,} skills.", skills) + " [Observed]")
    plugins = report.plugins.entries
    if isinstance(plugins, Known) and isinstance(plugins.value, list):
        active = sum(plugin.fiberPhase == "active" for plugin in plugins.value)
        lines.append(tr("The host runs {n:,} plugins, its own included. [Observed]", n=active))
    if isinstance(report.tokens, Tokens) and isinstance(projected := report.tokens.projectedTokens, Known):
        lines.append(tr("The host projects {n:,} tokens for the next request. [Estimated]", n=projected.value))
    return lines
