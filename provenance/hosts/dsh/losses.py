"""What the model no longer gets: instruction files, skills, and the values that a summary lost."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...model.compaction import CompactionAudit, Locator, ValueClass, loss_of
from ...model.evidence import Known
from ...model.language import msgid, tr, trn
from ...report.fields import MissingFile, ReportFields, RequestReport
from ...report.phrases import commas, joined, listed
from ...report.schema import Report
from ...safety.names import WITHHELD
from .advice import Advice
from .problems import Problem, Rank, do, fitting

_PLACES_SHOWN = 5
_BUDGET_STEP = 65_536  # bytes: the host's default, of which the suggested budget is a multiple
_FILES = {
    "workspace-root": msgid("It is in the project's root: look for AGENTS.md or CLAUDE.md."),
    "workspace-nested": msgid("It is in a subfolder."),
    "outside-workspace": msgid("It is outside the project: look for your global AGENTS.md."),
}
_FATES = {
    "truncated": msgid("1 instruction file is cut: the model gets {kept:,} of its {size:,} bytes."),
    "omitted": msgid("1 instruction file is left out: it does not fit the budget of {budget:,} bytes."),
    "unread": msgid("1 instruction file is not read: its {size:,} bytes are over the limit of {budget:,}."),
    "dropped": msgid("1 instruction file is missing now: compaction dropped it."),
}
_VALUES: dict[ValueClass, tuple[str, str]] = {
    "editedPaths": (msgid("{n} edited path"), msgid("{n} edited paths")),
    "paths": (msgid("{n} path"), msgid("{n} paths")),
    "numbers": (msgid("{n} number"), msgid("{n} numbers")),
    "identifiers": (msgid("{n} name"), msgid("{n} names")),
}
_PLACES = {  # by the speaker, and whether a tool is known
    ("user", False): msgid("Lost from your message in turn {turn}"),
    ("summary", False): msgid("Lost from the summary after turn {turn}"),
    ("assistant", False): msgid("Lost from the agent's message in turn {turn}"),
    ("assistant", True): msgid("Lost from the agent's call of {tool} in turn {turn}"),
    ("tool", False): msgid("Lost from a tool's result in turn {turn}"),
    ("tool", True): msgid("Lost from the result of {tool} in turn {turn}"),
}
_UNKNOWN_PLACE = msgid("Lost from event {at} of the session's log")


def with_missing_files(report: Report, files: list[MissingFile]) -> Report:
    """Adds files that no request shows."""
    current = report.requests.current
    if not files or not isinstance(current, RequestReport):
        return report
    files = list(dict.fromkeys(files))  # CLAUDE.md is often a link to AGENTS.md
    known = [*current.missingInstructions.value] if current.missingInstructions else []
    for file in files:  # after a compaction, a file that has grown too large also looks as if it was dropped
        if (dropped := MissingFile(action="dropped", category=file.category)) in known:
            known.remove(dropped)
    missing = Known[list[MissingFile]](status="Observed", value=[*known, *files], source="agent-instructions")
    requests = report.requests.model_copy(
        update={"current": current.model_copy(update={"missingInstructions": missing})}
    )
    return report.model_copy(update={"requests": requests})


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
    if len(files) == 1:
        headline, lines = _what_happened(files[0]), [tr(_FILES[files[0].category])]
    else:
        headline = tr("{n} instruction files are cut or missing now: some rules do not reach the model.", n=len(files))
        lines = [joined(_what_happened(file), tr(_FILES[file.category])) for file in files]
    fates = [_fate(file) for file in files]
    if over := [file for file in files if _fate(file) in ("truncated", "omitted")]:
        budget = over[0].budgetBytes or _BUDGET_STEP
        # The host does not give the size of a file that it left out, so some room is added for those.
        needed = max(file.fileBytes or budget for file in over) + _BUDGET_STEP // 2
        larger = (needed // _BUDGET_STEP + 1) * _BUDGET_STEP
        cure = tr(
            "shorten the files. Or raise maxBytes of the row agent-instructions in {file}, "
            "from {budget} to {larger} or more, and restart the host.",
            file=advice.settings_file,
            budget=budget,
            larger=larger,
        )
        lines.append(do(advice.with_budget_patch(cure, larger)))
    if "unread" in fates:
        lines.append(do(tr("keep only the rules in that file, and move the rest to files that the agent can read.")))
    if "dropped" in fates:
        lines.append(do(tr("have the agent read a file in that folder, which loads its rules again.")))
    cause = [(_fate(file), file.category) for file in files]
    return Problem(Rank.MISSING_RULES, fitting(f"{headline} [Observed]", headline), lines, cause)


def _fate(file: MissingFile) -> str:
    """Of the files that are left out, only one that is too large to be read at all has a size."""
    return "unread" if file.action == "omitted" and file.fileBytes else file.action


def _what_happened(file: MissingFile) -> str:
    return tr(_FATES[_fate(file)], size=file.fileBytes, kept=file.keptBytes, budget=file.budgetBytes)


def _dropped_skills(names: Sequence[str]) -> Problem:
    headline = trn(
        "Compaction dropped the skill {names}: the model no longer has its text.",
        "Compaction dropped the skills {names}: the model no longer has their text.",
        len(names),
        names=listed(names),
    )
    lines = [tr("A skill stays in the catalogue when a summary or the pruner takes its text out of the history.")]
    if typed := [f"/{name}" for name in names if name != WITHHELD]:
        lines.append(do(tr("if the task still needs it, put {commands} in your next message.", commands=listed(typed))))
    else:
        lines.append(do(tr("if the task still needs it, ask the agent to load it again.")))
    return Problem(Rank.MISSING_RULES, fitting(f"{headline} [Observed]", headline), lines, ("skills", names))


def _forgotten(audit: CompactionAudit, just_compacted: bool) -> Problem | None:
    sentences = list(_what_was_lost(audit))
    if not sentences:
        return None
    is_serious = bool(loss_of(audit) or audit.stale.value)
    rank = Rank.JUST_FORGOTTEN if just_compacted else Rank.FORGOTTEN if is_serious else Rank.COST
    lines = [*sentences[1:], *_places(audit.foremost_locators)]
    lines.append(do(tr("in your next message, repeat the current values that still matter.")))
    return Problem(rank, f"{sentences[0]} [Estimated]", lines, ("summary", audit), is_serious)


def _what_was_lost(audit: CompactionAudit) -> Iterator[str]:
    typed, edited = audit.userValues.value, audit.editedPaths.value
    if typed.missing:
        yield trn(
            "The last summary lost {lost:,} of {n:,} value that you typed.",
            "The last summary lost {lost:,} of {n:,} values that you typed.",
            typed.total,
            lost=typed.missing,
        )
    if audit.stale.value:
        yield trn(
            "The last summary has {n:,} old value that you had corrected.",
            "The last summary has {n:,} old values that you had corrected.",
            audit.stale.value,
        )
    if edited.is_lossy:
        yield trn(
            "The last summary lost the path of {lost:,} of {n:,} edited file.",
            "The last summary lost the paths of {lost:,} of {n:,} edited files.",
            edited.total,
            lost=edited.missing,
        )


def _places(locators: Sequence[Locator]) -> list[str]:
    """Such as "Lost from your message in turn 1: 2 numbers, 1 name"."""
    found: dict[str, Counter[ValueClass]] = {}
    for locator in sorted(locators, key=lambda each: (each.speaker != "user", each.at)):
        wording = _PLACES.get((locator.speaker or "", bool(locator.tool))) if locator.turn else None
        place = tr(wording or _UNKNOWN_PLACE, turn=locator.turn, tool=locator.tool, at=locator.at)
        found.setdefault(place, Counter())[locator.class_] += 1
    lines = [
        tr("{where}: {what}", where=place, what=commas(*(trn(*_VALUES[kind], n) for kind, n in kinds.items())))
        for place, kinds in found.items()
    ]
    if more := len(lines[_PLACES_SHOWN:]):
        return [*lines[:_PLACES_SHOWN], trn("And {n} more place.", "And {n} more places.", more)]
    return lines
