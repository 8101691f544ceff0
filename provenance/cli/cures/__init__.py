"""The framework's own setting, as the "Do" line of a cause.

`frameworks` tells from a request's stack which framework sent it, and `table` has each one's settings. A setting is
named only if every request that could have had the problem came from one framework; otherwise the general advice
stays. Nothing here reads a request's text.
"""

from collections.abc import Container, Iterable

from ...report.hints import Subject
from ...report.schema import PaidAgain, Summary
from ...report.wording import row_cure
from .frameworks import FRAMEWORKS, Caller, caller_of
from .table import CURES, Cure, Problem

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
        if not isinstance(subject, PaidAgain) or not (cure := self._known(problem_of(subject))):
            return None
        if subject.cause == "expired":  # the general advice says what the longer lifetime would have saved
            return f"{row_cure(subject)} {_words(cure)}"
        return _words(cure)

    def notes(self, summary: Summary) -> list[str]:
        """To follow the summary: how to get the usage that streams did not ask for."""
        cure = self._known("no_usage") if summary.withoutUsage.value.get("not_requested") else None
        return [f"  Do: {_words(cure)}"] if cure else []

    def _known(self, problem: Problem | None) -> Cure | None:
        for cure in CURES:
            if cure.problem == problem:
                callers = {caller for caller, apis in self._callers.items() if cure.api is None or cure.api in apis}
                if callers and all(caller and cure.is_for(caller) for caller in callers):
                    return cure
        return None


def problem_of(row: PaidAgain) -> Problem | None:
    if row.cause == "no_marker":
        return "no_marker"
    if row.cause == "expired":
        saved = row.longerLifetimeSavesTokens if row.longerLifetimeSavesCost is None else row.longerLifetimeSavesCost
        lifetimes: dict[int | None, Problem] = {_AN_HOUR: "needs_an_hour", 12 * _AN_HOUR: "needs_12_hours"}
        return lifetimes.get(row.longerLifetimeSeconds) if (saved or 0) > 0 else None
    match row.by and (row.by.kind, row.by.detail):
        case "system_changed", "digits" | "date":
            return "clock"
        case ("system_changed" | "message_changed" | "messages_removed" | "messages_inserted") as kind, _:
            return kind if row.cause == "changed" else None
    return None


def _words(cure: Cure) -> str:
    return f"{cure.text} (Tried with {FRAMEWORKS[cure.framework].tried}.)"
