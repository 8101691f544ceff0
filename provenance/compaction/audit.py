"""Puts the steps together: read the messages, find the current values, grade them, and say where the rest are."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, get_args

from provenance.compaction.grade import Grade, Index, Summary, slashed
from provenance.compaction.limits import MAX_SUMMARY, TooLarge, check
from provenance.compaction.messages import FORMATS, Piece, Reader, field
from provenance.compaction.replaced import Change, replacements
from provenance.compaction.result import CompactionAudit
from provenance.compaction.text import prepare, tidy, unescape
from provenance.compaction.values import MAX_LENGTH, Kind, Values, find
from provenance.evidence import Unavailable, labelled

SOURCE = "compaction-audit"
MAX_LOCATORS = 20
MAX_NEAR_MISSES = 2000  # a value inside more longer values than this gets no locator
GRADES: tuple[Grade, ...] = ("verbatim", "shortened", "altered", "lost")


def audit_compaction(
    history: object,
    summary: object,
    *,
    format: str,
    cwd: object = None,
    kept: Sequence[Any] = (),
    positions: Sequence[int] | None = None,
) -> CompactionAudit | Unavailable:
    """Counts the paths, numbers and identifiers of `history` that survive in `summary`.

    `history` is the list of replaced messages, or a request body. `summary` is a string, a message or content blocks.
    A value in the `kept` messages is not lost. `positions` gives each message's `at`; the default is its index.
    """
    if format not in FORMATS:
        raise ValueError(f"format must be one of: {', '.join(FORMATS)}")
    if isinstance(history, dict):
        history = history.get("messages", history.get("input"))
        history = [{"role": "user", "content": history}] if isinstance(history, str) else history
    if not isinstance(history, list | tuple) or not isinstance(kept, list | tuple):
        raise TypeError("history and kept must be lists of messages")
    if not isinstance(summary, str | list | tuple) and not any(
        field(summary, key) for key in ("role", "type", "content")
    ):
        raise TypeError("summary must be a string, a message or a list of content blocks")
    if positions is not None and len(positions) != len(history):
        raise ValueError("positions must have one entry for each message of history")
    try:
        reader = Reader()
        pieces, staying = reader.read(history), reader.read(kept, everything=True)
        text = "\n".join(piece.text for piece in reader.read([summary], everything=True))
        check(len(text), MAX_SUMMARY, "characters of summary")
        return audit(pieces, text, staying, slashed(str(cwd)) if cwd else None, positions or range(len(history)))
    except TooLarge as cap:
        return Unavailable(source=SOURCE, note=str(cap))


def audit(pieces: list[Piece], text: str, kept: list[Piece], cwd: str | None, at: Sequence[int]) -> CompactionAudit:
    def texts(*origins: str) -> list[str]:
        return [piece.text for piece in pieces if piece.origin in origins]

    def arguments(origin: str) -> set[str]:
        return {path for path in texts(origin) if len(path) <= MAX_LENGTH and path.strip("./\\ ") and "://" not in path}

    given = find(prepare(texts("user")))
    edited, opened = arguments("edited"), arguments("opened")
    values = find(prepare(texts("prose", "command", "argument", "result"))) | given
    values.update(dict.fromkeys(edited | opened, "paths"))
    check(len(values))
    # Of commands only moves replace anything: `--port=80` and `--port=81` may be two runs.
    stated = [
        p.text for p in pieces if p.origin in ("user", "prose", "diff") or (p.origin == "command" and "mv " in p.text)
    ]
    changes = replacements(tidy("\n".join(texts("result"))), tidy("\n".join(stated)))
    files = same_files(values, changes, [edited, opened, set(given)], cwd)

    phrases = {value for value in values if " " in value}
    summary = Summary(tidy(text), phrases)
    staying = Index(tidy("\n".join(piece.text for piece in kept)), phrases)
    replaced = {files.get(old, old): change for old, change in changes.items()}
    stale = sum(is_stale(old, change, summary, values, files) for old, change in replaced.items())
    written, users = {files[path] for path in edited}, {files.get(value, value) for value in given}
    written |= {files.get(change.new, "") for old, change in replaced.items() if old in written}  # edited, then renamed

    grades = {
        value: summary.grade(value, kind)
        for value, kind in values.items()
        if files.get(value, value) == value and value not in replaced
    }
    for value in staying.exact | {f"{cwd}/{slashed(path)}" for path in staying.paths}:
        if files.get(value, value) in grades:
            grades[files.get(value, value)] = "verbatim"
    for spelling, name in files.items():  # the summary may use another of the history's spellings
        if spelling != name and grades.get(name, "verbatim") != "verbatim" and summary.holds(spelling):
            fuller = len(spelling) > len(name)
            grades[name] = "verbatim" if fuller else "shortened" if spelling in summary.paths else grades[name]
    missing = [value for value, grade in grades.items() if grade in ("altered", "lost")]
    ranked = [*sorted(written.intersection(missing)), *sorted(users.intersection(missing)), *sorted(missing)]
    first = list(dict.fromkeys(ranked[: 3 * MAX_LOCATORS]))[:MAX_LOCATORS]
    fields = {
        **{kind: count(grades, [value for value in values if values[value] == kind]) for kind in get_args(Kind)},
        "editedPaths": count(grades, written),
        "userValues": count(grades, users),
        "stale": stale,
        "recoverable": len(missing),
        "locators": [
            {"class": "editedPaths" if value in written else values[value], "at": at[message]}
            for value, message in locate(first, pieces)
        ],
    }
    return CompactionAudit.model_validate({key: labelled("Estimated", value, SOURCE) for key, value in fields.items()})


def count(grades: dict[str, Grade], values: Iterable[str]) -> dict[str, int]:
    counts = Counter(map(grades.get, values))
    del counts[None]  # replaced, or another spelling
    return {"total": counts.total(), **{grade: counts[grade] for grade in GRADES}}


def same_files(values: Values, changes: dict[str, Change], ranks: list[set[str]], cwd: str | None) -> dict[str, str]:
    """Maps each spelling of a path to the one that stands for its file: that of the first of `ranks` to have one."""
    groups: dict[str, list[str]] = {}
    for path, kind in values.items():
        if kind == "paths":
            key = slashed(path).removeprefix(cwd + "/") if cwd else slashed(path)
            groups.setdefault(key[::-1] + "/", []).append(path)
    exact = ranks[0] | ranks[1] | changes.keys() | {change.new for change in changes.values()}
    longer = ""
    for key in sorted(groups, reverse=True):  # reversed and sorted, a path comes right after those that end in it
        absolute = not cwd and longer.endswith(("//", "/~/", ":" + longer[-2:]))
        if longer.startswith(key) and (absolute or exact.isdisjoint(groups[key])):
            groups[longer] += groups.pop(key)
        else:
            longer = key
    files = {}
    for paths in groups.values():
        name = paths[0] if len(paths) == 1 else max(paths, key=lambda p: ([p in rank for rank in ranks], len(p), p))
        files.update(dict.fromkeys(paths, name))
    return files


def is_stale(old: str, change: Change, summary: Summary, values: Values, files: dict[str, str]) -> bool:
    def given(value: str) -> bool:
        return summary.grade(value, values.get(value, "numbers" if value[0].isdigit() else "identifiers")) != "lost"

    if old not in values:  # a digit or a plain word means something only beside its key
        return summary.holds(old) and not summary.holds(change.new) and bool(change.key) and given(change.key)
    exactly = summary.holds(old) or summary.grade(old, values[old]) == "shortened"
    return (exactly or (values[old] == "numbers" and given(old))) and not (
        summary.holds(change.new) or (values[old] != "identifiers" and given(files.get(change.new, change.new)))
    )


def locate(values: list[str], pieces: list[Piece]) -> Iterator[tuple[str, int]]:
    """The last message that holds each value whole. Searches reversed text, since `rfind` is not linear."""
    pieces = pieces[::-1] if values else []
    texts = [piece.text if piece.origin in ("edited", "opened") else unescape(piece.text) for piece in pieces]
    text = "  " + "\n".join(text[::-1] for text in texts) + "  "
    starts = list(accumulate((len(text) + 1 for text in texts), initial=2))
    for value in values:
        end = 0
        for _ in range(MAX_NEAR_MISSES):
            start = text.find(value[::-1], end)
            end = start + len(value)
            if start < 0:
                break
            if not extends(value[-1], text[start - 2 : start][::-1]) and not extends(value[0], text[end : end + 2]):
                yield value, pieces[bisect_right(starts, start) - 1].message
                break


def extends(edge: str, beside: str) -> bool:
    """Whether the two characters beside a value's edge, the nearest first, make it part of a longer value."""
    if edge.isdigit():
        return beside[0].isdigit() or (beside[0] == "." and beside[1].isdigit())
    return edge.isalnum() and beside[0].isascii() and (beside[0].isalnum() or beside[0] == "_")
