"""What the model no longer gets: instruction files, skills, and the values that a summary lost."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...model.compaction import CompactionAudit, Locator, ValueClass, loss_of
from ...report.fields import MissingFile, ReportFields, RequestReport
from ...report.wording import counted, listed
from ...safety.names import WITHHELD
from .advice import Advice
from .problems import Problem, Rank, fitting

_PLACES_SHOWN = 5
_BUDGET_STEP = 65_536  # bytes: the host's default, of which the suggested budget is a multiple
_FILES = {
    "workspace-root": "An instruction file in the project's root, such as AGENTS.md,",
    "workspace-nested": "An instruction file in a subfolder",
    "outside-workspace": "An instruction file outside the project, such as your global AGENTS.md,",
}
_FATES = {
    "truncated": "{file} was cut from {size:,} to {kept:,} bytes. The model does not get its end.",
    "omitted": "{file} was left out, as the files together exceed the budget of {budget:,} bytes.",
    "dropped": "{file} was dropped by compaction.",
}
_FILE_HEADLINES = {
    "truncated": "1 instruction file is cut: the model gets {kept:,} of its {size:,} bytes. [Observed]",
    "omitted": "1 instruction file is left out: it does not fit the budget of {budget:,} bytes. [Observed]",
    "dropped": "1 instruction file is missing now: compaction dropped it. [Observed]",
}
_NOUNS: dict[ValueClass, str] = {
    "editedPaths": "edited path",
    "paths": "path",
    "numbers": "number",
    "identifiers": "name",
}
_SPEAKERS = {
    "user": "your message",
    "assistant": "the agent's message",
    "tool": "a tool's result",
    "summary": "an earlier summary",
}


def losses(report: ReportFields, advice: Advice, just_compacted: bool) -> Iterator[Problem]:
    current, audit = report.requests.current, report.compaction.last
    if isinstance(current, RequestReport):
        if current.missingInstructions and current.missingInstructions.value:
            yield _missing_files(current.missingInstructions.value, advice)
        if current.droppedSkills and current.droppedSkills.value:
            yield _dropped_skills(current.droppedSkills.value)
    if isinstance(audit, CompactionAudit) and (problem := _forgotten(audit, just_compacted)):
        yield problem


def _missing_files(files: Sequence[MissingFile], advice: Advice) -> Problem:
    lines = [_worded(_FATES, file) for file in files]
    if budgets := [file.budgetBytes for file in files if file.budgetBytes]:
        # The host does not give the size of a file that it left out, so there is a budget's worth of room for those.
        needed = max(file.fileBytes or budgets[0] for file in files) + _BUDGET_STEP // 2
        larger = (needed // _BUDGET_STEP + 1) * _BUDGET_STEP
        lines.append(
            f"Do: shorten the files, or raise maxBytes of the row agent-instructions {advice.where}, "
            f"from {budgets[0]} to {larger} or more. Then restart the host."
        )
    if len(budgets) < len(files):
        lines.append("Do: have the agent read a file in that folder, which loads its rules again.")
    headline = f"{len(files)} instruction files are cut or missing now: some rules do not reach the model. [Observed]"
    if len(files) == 1:
        headline = _worded(_FILE_HEADLINES, files[0])
    return Problem(Rank.MISSING_RULES, fitting(headline), lines, [(each.action, each.category) for each in files])


def _worded(sentences: dict[str, str], file: MissingFile) -> str:
    sizes = {"size": file.fileBytes, "kept": file.keptBytes, "budget": file.budgetBytes}
    return sentences[file.action].format(file=_FILES[file.category], **sizes)


def _dropped_skills(names: Sequence[str]) -> Problem:
    if len(names) == 1:
        headline = f"Compaction dropped the skill {names[0]}: the model no longer has its text. [Observed]"
    else:
        headline = f"Compaction dropped the skills {listed(names)}: the model no longer has their text. [Observed]"
    lines = ["A skill stays in the catalogue when a summary or the pruner takes its text out of the history."]
    if typed := [f"/{name}" for name in names if name != WITHHELD]:
        lines.append(f"Do: if the task still needs it, put {listed(typed)} in your next message.")
    else:
        lines.append("Do: if the task still needs it, ask the agent to load it again.")
    short = f"Compaction dropped {counted(len(names), 'loaded skill')}: {listed(names)}."
    return Problem(Rank.MISSING_RULES, fitting(headline, short), lines, ("skills", names))


def _forgotten(audit: CompactionAudit, just_compacted: bool) -> Problem | None:
    typed, edited, stale = audit.userValues.value, audit.editedPaths.value, audit.stale.value
    sentences = []
    if lost := typed.total - typed.kept:
        sentences.append(f"The last summary lost {lost:,} of {counted(typed.total, 'value')} that you typed.")
    if stale:
        sentences.append(f"The last summary has {counted(stale, 'old value')} that you had corrected.")
    if edited.is_lossy:
        files = counted(edited.total, "edited file")
        sentences.append(f"The last summary lost the paths of {edited.total - edited.kept:,} of {files}.")
    if not sentences:
        return None
    is_serious = bool(loss_of(audit) or stale)
    rank = Rank.JUST_FORGOTTEN if just_compacted else Rank.FORGOTTEN if is_serious else Rank.COST
    lines = [*sentences[1:], *_places(audit.locators.value[: lost + edited.total - edited.kept])]
    lines.append("Do: give what still matters again in your next message, as it now stands.")
    return Problem(rank, f"{sentences[0]} [Estimated]", lines, ("summary", audit), is_serious)


def _places(locators: Sequence[Locator]) -> list[str]:
    """Such as "Turn 1, your message: 2 numbers, 1 name"."""
    found: dict[str, Counter[ValueClass]] = {}
    for locator in sorted(locators, key=lambda each: (each.speaker != "user", each.at)):
        found.setdefault(_place(locator), Counter())[locator.class_] += 1
    lines = [
        f"{place}: {', '.join(counted(count, _NOUNS[kind]) for kind, count in kinds.items())}"
        for place, kinds in found.items()
    ]
    if len(lines) > _PLACES_SHOWN:
        return [*lines[:_PLACES_SHOWN], f"And {counted(len(lines) - _PLACES_SHOWN, 'more place')}."]
    return lines


def _place(locator: Locator) -> str:
    if locator.turn is None or locator.speaker is None:
        return f"Event {locator.at} of the session's log"
    whose = _SPEAKERS[locator.speaker]
    if locator.tool:
        whose = f"the result of {locator.tool}" if locator.speaker == "tool" else f"the agent's call of {locator.tool}"
    return f"In turn {locator.turn}, {whose}"
