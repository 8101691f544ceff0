"""A report's lines on compaction. They give only the counts that a person can act on."""

from ..model.compaction import AT_INDEX, CompactionAudit, Ledger, Rounds
from ..model.evidence import Known, Unavailable
from .wording import counted

_PLACES_SHOWN = 4


def compaction_lines(ledger: Known[Ledger] | Unavailable, last: CompactionAudit | Unavailable) -> list[str]:
    """No lines if there has been no compaction."""
    if isinstance(ledger, Unavailable) or not ledger.value.started:
        return _last_summary(last) if isinstance(last, CompactionAudit) else []  # from before a restart
    lines = [f"compactions: {_events(ledger.value)} [{ledger.status}]"]
    if ledger.value.freedTokens:  # the fall in the prompt's size, less whatever was added in the same step
        lines.append(f"they freed about {counted(ledger.value.freedTokens, 'token')} [Estimated]")
    if ledger.value.summarized:
        lines += _last_summary(last)
    rounds = ledger.value.rounds
    # One audit needs no total, unless a later summary that could not be audited has taken its line.
    if rounds and (rounds.value.audited > 1 or isinstance(last, Unavailable)):
        lines.append(f"{_all_rounds(rounds.value)} [{rounds.status}]")
    return lines


def _events(ledger: Ledger) -> str:
    text = _nonzero({"started": ledger.started, "summarized": ledger.summarized, "failed": ledger.failed})
    if kinds := _nonzero({"refused by a guard": ledger.refused, "on a provider's error": ledger.providerErrors}):
        text += f" ({kinds})"
    if ledger.open:
        text += f", {ledger.open:,} still open"
    return text


def _nonzero(counts: dict[str, int | None]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _last_summary(last: CompactionAudit | Unavailable) -> list[str]:
    if isinstance(last, Unavailable):
        return [f"last summary: {last.note} [Unavailable]"]
    edited, typed = last.editedPaths.value, last.userValues.value
    kept = _kept((edited.kept, edited.total), (typed.kept, typed.total), last.stale.value)
    return [f"last summary {kept} [Estimated]", *_where_to_look(last)]


def _all_rounds(rounds: Rounds) -> str:
    edited, typed = (rounds.editedPathsKept, rounds.editedPaths), (rounds.userValuesKept, rounds.userValues)
    subject = "1 audited summary" if rounds.audited == 1 else f"{rounds.audited:,} audited summaries"
    return f"in all, {subject} {_kept(edited, typed, rounds.stale)}"


def _kept(edited: tuple[int, int], typed: tuple[int, int], stale: int) -> str:
    """`edited` and `typed` are how many were kept, and of how many."""
    shares = {"edited path": edited, "user value": typed}
    parts = [f"{kept:,} of {counted(total, noun)}" for noun, (kept, total) in shares.items() if total]
    text = f"kept {' and '.join(parts)}" if parts else "had no edited path or user value to keep"
    return f"{text}; {counted(stale, 'stale value')}"


def _where_to_look(audit: CompactionAudit) -> list[str]:
    """Locators begin with edited paths and user values. The rest are of values that the agent only came across."""
    missing = sum(grades.total - grades.kept for grades in (audit.editedPaths.value, audit.userValues.value))
    locators = audit.locators.value[:missing]
    places = [str(at) for at in dict.fromkeys(locator.at for locator in locators)]
    if all(locator.turn is not None for locator in locators):  # such a host gives the places in its own words
        return []
    listed = ", ".join(places[:_PLACES_SHOWN])
    if len(places) > _PLACES_SHOWN:
        listed += f" and {len(places) - _PLACES_SHOWN} more"
    return [f"find what it lost at {listed} ({audit.locators.note or AT_INDEX})"]
