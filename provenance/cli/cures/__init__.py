"""The framework's own setting, as the "Do" line of a cause.

`frameworks` tells from a request's stack which framework sent it, and `table` has each one's settings. A setting is
named only if every request that could have had the problem came from one framework; otherwise the general advice
stays. Nothing here reads a request's text.
"""

from collections.abc import Container, Iterable

from ...model.change import Cause
from ...model.language import tr
from ...report.hints import Subject
from ...report.phrases import joined
from ...report.schema import FindingValue, PaidAgain, Summary
from ...report.wording import all_of, row_cure
from ...report.wording import cure as general_cure
from .frameworks import FRAMEWORKS, Caller, caller_of
from .table import API_OF, CURES, Cure, Problem

_AN_HOUR = 3_600


class Cures:
    """Give it each request with `see`, and pass `cure` to `Hints`."""

    def __init__(self) -> None:
        self._callers: dict[Caller | None, set[str]] = {}  # with the APIs that each has called

    def see(self, keys: Container[str], format: str, stack: Iterable[tuple[str, int]]) -> None:
        """`keys` are those of the request's body. The stack has files and lines, the innermost first."""
        # Claude takes other settings at Bedrock and Vertex, whose bodies have this key.
        api = "anthropic-in-a-cloud" if "anthropic_version" in keys else format
        self._callers.setdefault(caller_of(file for file, _ in stack), set()).add(api)

    def cure(self, subject: Subject) -> str | None:
        if not isinstance(subject, PaidAgain):
            return None
        if subject.by and subject.cause in ("changed", "not_shared"):
            return self._for_changes(subject, [subject.by, *(subject.also or ())])
        if not (cure := self._known(problem_of(subject))):
            return None
        general = row_cure(subject) if subject.cause == "expired" else None  # says what the longer lifetime would save
        return joined(general, tr(cure.text), _tried(cure))

    def notes(self, summary: Summary) -> list[str]:
        """To follow the summary: how to get the usage that streams did not ask for."""
        cure = self._known("no_usage") if summary.withoutUsage.value.get("not_requested") else None
        return [tr("Do: {cure}", cure=joined(tr(cure.text), _tried(cure)))] if cure else []

    def _for_changes(self, row: PaidAgain, changes: list[FindingValue]) -> str | None:
        """Where several changes each stop the read, each gets its cure: the framework's, or else the general one."""
        known = [self._known(_problem_in(change, row.cause)) for change in changes]
        if not (first := next(filter(None, known), None)):
            return None
        texts = [tr(cure.text) if cure else general_cure(each) for cure, each in zip(known, changes, strict=True)]
        return joined(all_of(texts), _tried(first))

    def _known(self, problem: Problem | None) -> Cure | None:
        api = API_OF.get(problem)
        callers = [caller for caller, apis in self._callers.items() if api is None or api in apis]
        fitting = (cure for cure in CURES if cure.problem == problem and all(map(cure.is_for, callers)))
        return next(fitting, None) if callers else None


def problem_of(row: PaidAgain) -> Problem | None:
    """For a cause that is no change."""
    if row.cause == "no_marker":
        return "no_marker"
    if row.cause == "expired":
        saved = row.longerLifetimeSavesTokens if row.longerLifetimeSavesCost is None else row.longerLifetimeSavesCost
        lifetimes: dict[int | None, Problem] = {_AN_HOUR: "needs_an_hour", 12 * _AN_HOUR: "needs_12_hours"}
        return lifetimes.get(row.longerLifetimeSeconds) if (saved or 0) > 0 else None
    return None


def _problem_in(change: FindingValue, cause: Cause) -> Problem | None:
    if change.kind == "system_changed" and change.detail in ("digits", "date"):
        return "clock"
    if cause != "changed":  # the other cures are for one conversation
        return None
    if change.pattern in ("reminder", "history_ahead"):
        return change.pattern
    if change.kind in ("system_changed", "message_changed", "messages_removed"):
        return change.kind
    return None


def _tried(cure: Cure) -> str:
    return tr("(Tried with {version}.)", version=FRAMEWORKS[cure.framework].tried)
