"""The text of `/provenance`. The host's web page shows its first line, and on a click the rest in a narrow column."""

import re
import time
from bisect import bisect_right
from dataclasses import dataclass, field

from ...model.evidence import Known, Unavailable
from ...model.language import msgid, tr, trn
from ...model.usage import Usage
from ...report.account_fields import Account
from ...report.account_text import SMALL, account_headline, costly_rows, estimated, other_findings, paragraphs
from ...report.compaction_text import last_summary
from ...report.fields import ReportFields, Skills, Tokens
from ...report.phrases import joined, percent
from ...report.schema import Report
from ...report.text import figure_lines, findings_to_show, headline_sentences, latest_findings, origins_text
from ...report.wording import When
from .advice import Advice
from .agent import RequestTimes
from .losses import losses
from .problems import Problem, costs, fitting, in_order

WORDS = ("", "origins", "all")
HELP = msgid("""/provenance takes origins, all or help. It calls no model, and shows no prompt text.
/provenance: what costs most or is missing, why, and what to do; then what changed.
/provenance origins: where the tokens of the latest request came from.
/provenance all: both, with every cause and finding that is kept.
Observed is read from a request or its usage. Estimated is worked out from those. Unavailable cannot be known.""")
_SENTENCE_END = re.compile(r"(?<=\.) (?!\[)|(?<=。)(?! \[)")  # a label stays with its sentence
_JUST_AFTER = 3  # requests after a compaction: about one short turn
_PROBLEMS = 3  # that are shown unless everything is asked for


@dataclass(frozen=True)
class View:
    """A session's report, with what the host knows beyond it."""

    report: ReportFields
    advice: Advice = field(default_factory=Advice)
    when: When = str
    since_compaction: int | None = None  # requests
    before: Usage | None = None  # the host's totals from before a restart

    def problems(self) -> list[Problem]:
        just_compacted = self.since_compaction is not None and self.since_compaction <= _JUST_AFTER
        lost = losses(self.report, self.advice, just_compacted)
        return in_order([*costs(self.report, self.advice, self.when), *lost])


class SessionReport(Report):
    """A report whose text is that of `/provenance`. Like every report, it names no plugin."""

    def __str__(self) -> str:
        return answer(View(self))


def with_time(times: RequestTimes) -> When:
    """Shows a request as "12 (14:05)", in local time, with the date unless it is today's."""

    def label(request: int) -> str:
        after = bisect_right(times.starts, request, key=lambda start: start[0])
        if after == 0:
            return str(request)
        then = time.localtime(times.starts[after - 1][1] * 60)
        form = "%H:%M" if then[:3] == time.localtime()[:3] else "%Y-%m-%d %H:%M"
        return f"{request} ({time.strftime(form, then)})"

    return label


def answer(view: View, word: str = "") -> str:
    report, everything = view.report, word == "all"
    if word == "origins":
        return origins_text(report, everything=False)
    problems = view.problems()
    shown = problems if everything else problems[:1] + [each for each in problems[1:] if not _is_small(each, report)]
    shown = shown if everything else shown[:_PROBLEMS]
    blocks = [[each.headline, *each.lines] for each in shown] or [_without_a_problem(view)]
    if more := len(problems) - len(shown):
        blocks.append([trn("/provenance all has {n} more cause.", "/provenance all has {n} more causes.", more)])
    findings = other_findings(findings_to_show(report), costly_rows(report.account))
    blocks.append(latest_findings(report, findings, view.when, view.advice.hints, everything))
    in_all = [estimated(total)] if shown and (total := account_headline(report)) else []
    blocks.append([*in_all, *figure_lines(report, view.when), *_before_this_run(view.before)])
    blocks += [_inventory(report), [origins_text(report)] if everything else []]
    return paragraphs(blocks)


def first_line(view: View) -> str:
    problems = view.problems()
    return problems[0].headline if problems else _without_a_problem(view)[0]


def _is_small(problem: Problem, report: ReportFields) -> bool:
    return isinstance(report.account, Account) and 0 < problem.tokens < SMALL * report.account.promptTokens.value


def _without_a_problem(view: View) -> list[str]:
    """As many sentences of the general answer as fit the first line, and then the rest."""
    if view.since_compaction == 0:  # the general answer would be about the request before it
        return [fitting(last_summary(view.report.compaction.last)[0])]
    current = view.report.requests.current
    if not isinstance(current, Unavailable) and not current.ordinal.value and not view.report.findings:
        return [tr("No request since the host was started.")]
    sentences = list(filter(None, _SENTENCE_END.split(joined(*headline_sentences(view.report, view.when)))))
    for count in range(len(sentences), 0, -1):
        if fitting(line := joined(*sentences[:count])) == line:
            return [line, joined(*sentences[count:])] if sentences[count:] else [line]
    untimed = _SENTENCE_END.split(headline_sentences(view.report)[0])[0]  # that may make it fit
    return [fitting(untimed), joined(*sentences)]


def _before_this_run(before: Usage | None) -> list[str]:
    if before is None:
        return []
    counts = {"prompt": before.prompt, "read": percent(before.read or 0, before.prompt)}
    return [
        tr("Before this run, the host counted {prompt:,} prompt tokens, {read} cached. [Observed]", **counts),
        tr("What was paid twice then is in `provenance dsh history`. Requests are numbered from the restart."),
    ]


def _inventory(report: ReportFields) -> list[str]:
    lines = []
    if isinstance(report.skills, Skills) and (skills := len(report.skills.entries.value)):
        lines.append(trn("The agent can load {n:,} skill.", "The agent can load {n:,} skills.", skills) + " [Observed]")
    plugins = report.plugins.entries
    if isinstance(plugins, Known) and isinstance(plugins.value, list):
        active = sum(plugin.fiberPhase == "active" for plugin in plugins.value)
        lines.append(tr("The host runs {n:,} plugins, its own included. [Observed]", n=active))
    if isinstance(report.tokens, Tokens) and isinstance(projected := report.tokens.projectedTokens, Known):
        lines.append(tr("The host expects the next request to have {n:,} tokens. [Estimated]", n=projected.value))
    return lines
