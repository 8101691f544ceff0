"""The values of a history: which are current, which name one file, who gave them, and where they last stood."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .excerpts import Excerpt, Standing
from .grade import Grade, SummaryIndex, ValueIndex, fold, slashed
from .replaced import Replacement, replacements
from .text import prepare
from .values import MAX_LENGTH, ValueKind, find

WORD_OR_NUMBER = re.compile(r"[0-9]++(?:[.,-][0-9]++)*+|\w++(?:[.-]\w++)*+", re.ASCII)
# Matched against the characters beside a value, the nearest first.
MORE_DIGITS, MORE_LETTERS = re.compile(r"\.?[0-9]"), re.compile(r"\w", re.ASCII)
MAX_NEAR_MISSES = 1000  # a value that stands inside more longer values of one text is not found there


def locate(values: list[str], excerpts: list[Excerpt]) -> Iterator[tuple[str, int]]:
    """The last message that holds each value whole: 48213 is not in 148213, nor in 48213.5."""
    for value in values:
        holders = (each.message for each in reversed(excerpts) if value in each.text and is_whole(each.text, value))
        if (message := next(holders, None)) is not None:
            yield value, message


def is_whole(text: str, value: str) -> bool:
    more = MORE_DIGITS if value[0].isdigit() else MORE_LETTERS
    parts = text.split(value, MAX_NEAR_MISSES)
    return any(not more.match(before[:-3:-1]) and not more.match(after) for before, after in pairwise(parts))


def texts(excerpts: list[Excerpt], *standings: Standing) -> list[str]:
    return [excerpt.text for excerpt in excerpts if excerpt.standing in standings]


def path_arguments(excerpts: list[Excerpt], *standings: Standing) -> set[str]:
    paths = {path for path in texts(excerpts, *standings) if len(path) <= MAX_LENGTH and path.strip("./\\ ")}
    return {path for path in paths if "://" not in path and "\n" not in path}


class Inventory:
    def __init__(self, excerpts: list[Excerpt], cwd: str) -> None:
        typed = find(prepare(texts(excerpts, "typed")))
        edited, opened = path_arguments(excerpts, "edited"), path_arguments(excerpts, "opened", "moved")
        self.values = find(prepare(texts(excerpts, "counted"))) | typed
        self.values.update(dict.fromkeys(edited | opened, "paths"))
        self.paths = self.of("paths")
        replaced = replacements(excerpts)

        self.roots = [slashed(cwd) + "/"] if cwd else []
        if cwd[1:2] == ":":  # Windows programs disagree on the case of the drive letter
            self.roots.append(cwd[0].swapcase() + self.roots[0][1:])
        exact = edited | opened | replaced.keys() | {each.new for each in replaced.values()}
        self.aliases: dict[str, str] = {}  # each further spelling of a file, and the one that stands for it
        for spellings in self.same_files(exact):
            name = max(spellings, key=lambda path: (path in edited, path in opened, path in typed, len(path), path))
            self.aliases.update({spelling: name for spelling in spellings if spelling != name})

        self.replaced = {self.name(old): each for old, each in replaced.items()}
        self.typed = set(map(self.name, typed))
        self.edited = set(map(self.name, edited))
        self.edited |= {self.name(each.new) for old, each in self.replaced.items() if old in self.edited}  # renamed
        self.edited.intersection_update(self.paths)

    def of(self, category: ValueKind) -> list[str]:
        return [value for value, its_category in self.values.items() if its_category == category]

    def name(self, value: str) -> str:
        return self.aliases.get(value, value)

    def relative(self, path: str) -> str:
        path = slashed(path)
        return path[len(self.roots[0]) :] if path.startswith(tuple(self.roots)) else path

    def same_files(self, exact: set[str]) -> list[list[str]]:
        """The spellings of each file that has several. An `exact` path is not taken for the end of a longer one."""
        groups: dict[str, list[str]] = {}
        for path in self.paths:
            groups.setdefault(self.relative(path)[::-1] + "/", []).append(path)
        longer = ""
        for key in sorted(groups, reverse=True):  # reversed and sorted, a path comes right after those that end in it
            if longer.startswith(key) and (exact.isdisjoint(groups[key]) or self.may_start_with_cwd(longer[::-1][1:])):
                groups[longer] += groups.pop(key)
            else:
                longer = key
        return [spellings for spellings in groups.values() if len(spellings) > 1]

    def may_start_with_cwd(self, path: str) -> bool:
        return not self.roots and (path.startswith(("/", "~/")) or path[1:2] == ":")

    def grades(self, summary: SummaryIndex, kept: ValueIndex) -> dict[str, Grade]:
        """A grade for each current value."""
        current = self.values.keys() - self.aliases.keys() - self.replaced.keys()
        grades = {value: summary.grade(value, self.values[value]) for value in current}
        kept_files = set(map(self.relative, kept.paths))
        staying = [*kept.exact, *(path for path in self.paths if kept_files and self.relative(path) in kept_files)]
        grades.update(dict.fromkeys(current.intersection(map(self.name, staying)), "verbatim"))
        return grades

    def is_stale(self, old: str, replacement: Replacement, summary: SummaryIndex) -> bool:
        """Whether the summary has the old value and lacks the new one."""
        category, new = self.values.get(old), self.name(replacement.new)
        may_be_chance = len(old) < 3 and len(summary.numbers) > 1  # as "line 20" is, beside a delay that was 20
        if category is None or may_be_chance:  # these, a digit and a plain word mean something only beside their key
            key = fold(replacement.key.rpartition(" ")[2])
            lines = [line for line, folded in summary.lines.items() if key and key in folded]
            beside_key = WORD_OR_NUMBER.findall("\n".join(lines))
            return old.lower() in beside_key and new.lower() not in beside_key
        if category == "identifiers":  # folded, the two names may be the same
            return old in summary.exact and new not in summary.exact
        has_old = summary.grade(old, category) in ("verbatim", "shortened" if category == "paths" else "altered")
        return has_old and summary.grade(new, category) == "lost"
