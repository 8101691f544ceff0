"""Puts the steps together: read the messages, find the current values, grade them, and say where the rest are."""

from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import nsmallest
from typing import Any, get_args

from ..formats import FORMATS
from ..formats.builtin import listed
from ..model.compaction import AT_INDEX, AT_LOG_EVENT, AT_POSITION, AUDIT_SOURCE, CompactionAudit
from ..model.evidence import Unavailable, labelled
from ..safety.guard import contained
from .blocks import field
from .excerpts import HistoryCutter
from .grade import SEVERAL_WORDS, Grade, SummaryIndex, ValueIndex
from .inventory import Inventory, locate
from .limits import MAX_LOCATORS, MAX_SUMMARY, NotAudited, check
from .values import ValueKind


def audit_compaction(
    history: object,
    summary: object,
    *,
    format: str,
    cwd: object = None,
    kept: Sequence[Any] = (),
    positions: Sequence[int] | None = None,
    prefer_typed: bool = False,
) -> CompactionAudit | Unavailable:
    """Counts the paths, numbers and identifiers of `history` that survive in `summary`.

    `history` is the list of replaced messages, or a request body. `summary` is a string, a message or content blocks.
    A value in the `kept` messages is not lost. `positions` gives each message's `at`; the default is its index.
    With `prefer_typed`, a value that a person typed is located in their message, though others have repeated it since.
    """
    if format not in (*FORMATS, "dsh"):
        raise ValueError(f"format must be one of: {', '.join(sorted(FORMATS))}, dsh")
    misuse = None
    with contained():  # an exception from one of the caller's objects may quote it
        messages, staying = messages_of(history), listed(kept)
        misuse = misuse_in(messages, staying, summary, positions)
        if not misuse:
            try:
                given = messages or [], summary, staying or [], str(cwd or "")
                fields = audit(HistoryCutter(format), *given, positions, prefer_typed)
            except NotAudited as reason:
                return Unavailable(source=AUDIT_SOURCE, note=f"Not audited: {reason}.")
            evidence = {name: labelled("Estimated", value, AUDIT_SOURCE) for name, value in fields.items()}
            evidence["locators"]["note"] = meaning_of_at(format, positions)
            return CompactionAudit.model_validate(evidence)
    if misuse:
        raise misuse
    return Unavailable(source=AUDIT_SOURCE, note="Not audited: reading the input raised an exception.")


def messages_of(history: object) -> list[Any] | None:
    if not isinstance(history, dict):
        return listed(history)
    messages = field(history, *(format.history_key for format in FORMATS.values()))
    if isinstance(messages, str):
        return [{"role": "user", "content": messages, "parts": [{"text": messages}]}]
    return listed(messages)


def misuse_in(messages: list[Any] | None, kept: object, summary: object, positions: object) -> Exception | None:
    if messages is None or kept is None:
        return TypeError("history and kept must be lists of messages")
    if not isinstance(summary, str | list | tuple) and field(summary, "role", "type", "content", "parts") is None:
        return TypeError("summary must be a string, a message or a list of content blocks")
    if positions is not None and (not isinstance(positions, Sequence) or len(positions) != len(messages)):
        return ValueError("positions must have one entry for each message of history")
    return None


def meaning_of_at(format: str, positions: object) -> str:
    if positions is None:
        return AT_INDEX
    return AT_LOG_EVENT if format == "dsh" else AT_POSITION


def audit(
    cutter: HistoryCutter,
    history: list[Any],
    summary: object,
    kept: list[Any],
    cwd: str,
    at: Sequence[int] | None,
    prefer_typed: bool,
) -> dict[str, Any]:
    excerpts = cutter.cut(history)
    summarised = SummaryIndex(summary_text(summary, cutter))
    staying = ValueIndex(cutter.whole_text([block for message in kept for block in cutter.blocks_of(message)]))
    inventory = Inventory(excerpts, cwd)
    phrases = list(filter(SEVERAL_WORDS.search, inventory.values))
    for index in (summarised, staying):
        index.add_phrases(phrases)
    grades = inventory.grades(summarised, staying)
    missing = {value for value, grade in grades.items() if grade in ("altered", "lost")}
    ranked = sorted(missing & inventory.edited) + sorted(missing & inventory.typed) + nsmallest(MAX_LOCATORS, missing)
    foremost = list(dict.fromkeys(ranked))[:MAX_LOCATORS]
    classes = inventory.values | dict.fromkeys(inventory.edited, "editedPaths")
    typed = [excerpt for excerpt in excerpts if prefer_typed and excerpt.standing == "typed"]
    places = dict(locate(foremost, excerpts)) | dict(locate(foremost, typed))
    at = at or range(len(history))
    return {
        **{category: count(grades, inventory.of(category)) for category in get_args(ValueKind)},
        "editedPaths": count(grades, inventory.edited),
        "userValues": count(grades, inventory.typed),
        "stale": sum(inventory.is_stale(old, each, summarised) for old, each in inventory.replaced.items()),
        "recoverable": len(missing),
        "locators": [{"class": classes[value], "at": at[message]} for value, message in places.items()],
    }


def summary_text(summary: object, cutter: HistoryCutter) -> str:
    found = cutter.blocks_of(summary)
    if not found or any(block.kind == "encrypted" for block in found):  # what cannot be read may hold every value
        raise NotAudited("the summary has no readable text")
    text = cutter.whole_text(found)
    check(len(text), MAX_SUMMARY, "characters of summary")
    return text


def count(grades: dict[str, Grade], values: Iterable[str]) -> dict[str, int]:
    """A value has no grade if it was replaced, or is another spelling of a file."""
    counts = Counter(filter(None, map(grades.get, values)))
    return {"total": counts.total(), **{grade: counts[grade] for grade in get_args(Grade)}}
