"""A report's lines on compaction. They give only the counts that a person can act on."""

from ..model.compaction import AT_INDEX, CompactionAudit, Ledger, Rounds
from ..model.evidence import Known, Unavailable
from ..model.language import tr, trn
from .phrases import commas, joined, listed


def compaction_lines(ledger: Known[Ledger] | Unavailable, last: CompactionAudit | Unavailable) -> list[str]:
    """No lines if there has been no compaction."""
    if isinstance(ledger, Unavailable) or not ledger.value.started:
        return last_summary(last) if isinstance(last, CompactionAudit) else []  # from before a restart
    lines = [f"{tr('Compactions: {counts}.', counts=_events(ledger.value))} [{ledger.status}]"]
    if ledger.value.freedTokens:  # the fall in the prompt's size, less whatever was added in the same step
        lines.append(f"{tr('They freed about {n:,} tokens.', n=ledger.value.freedTokens)} [Estimated]")
    if ledger.value.summarized:
        lines += last_summary(last)
    rounds = ledger.value.rounds
    # One audit needs no total, unless a later summary that could not be audited has taken its line.
    if rounds and (rounds.value.audited > 1 or isinstance(last, Unavailable)):
        lines.append(f"{_all_rounds(rounds.value)} [{rounds.status}]")
    return lines


def _events(ledger: Ledger) -> str:
    counts = [
        (tr("{n:,} started"), ledger.started),
        (tr("{n:,} summarized"), ledger.summarized),
        (tr("{n:,} failed"), ledger.failed),
        (tr("{n:,} of those refused by a guard"), ledger.refused),
        (tr("{n:,} of those on a provider's error"), ledger.providerErrors),
        (tr("{n:,} still open"), ledger.open),
    ]
    return commas(*(words.format(n=count) for words, count in counts if count))


def last_summary(last: CompactionAudit | Unavailable) -> list[str]:
    if isinstance(last, Unavailable):
        return [f"{tr('The last summary: {note}', note=tr(last.note))} [Unavailable]"]
    edited, typed = last.editedPaths.value, last.userValues.value
    said = tr("The last summary had no edited path or user value to keep.")
    if shares := _shares((edited.kept, edited.total), (typed.kept, typed.total)):
        said = tr("The last summary kept {shares}.", shares=shares)
    return [f"{joined(said, _stale(last.stale.value))} [Estimated]", *_where_to_look(last)]


def _all_rounds(rounds: Rounds) -> str:
    shares = _shares((rounds.editedPathsKept, rounds.editedPaths), (rounds.userValuesKept, rounds.userValues))
    if not shares:
        return tr("No audited summary had an edited path or a user value to keep.")
    said = trn(
        "In all, {n:,} audited summary kept {shares}.",
        "In all, {n:,} audited summaries kept {shares}.",
        rounds.audited,
        shares=shares,
    )
    return joined(said, _stale(rounds.stale))


def _shares(edited: tuple[int, int], typed: tuple[int, int]) -> str:
    """Each pair is how many were kept, and of how many."""
    paths = trn("{kept:,} of {n:,} edited path", "{kept:,} of {n:,} edited paths", edited[1], kept=edited[0])
    values = trn("{kept:,} of {n:,} user value", "{kept:,} of {n:,} user values", typed[1], kept=typed[0])
    return commas(paths if edited[1] else None, values if typed[1] else None)


def _stale(count: int) -> str | None:
    return trn("{n:,} value is stale.", "{n:,} values are stale.", count) if count else None


def _where_to_look(audit: CompactionAudit) -> list[str]:
    locators = audit.foremost_locators
    if all(locator.turn is not None for locator in locators):  # such a host gives the places in its own words
        return []
    places = listed([str(at) for at in dict.fromkeys(locator.at for locator in locators)])
    meaning = tr(audit.locators.note or AT_INDEX)
    return [tr("Find what it lost at {places} ({meaning}).", places=places, meaning=meaning)]
