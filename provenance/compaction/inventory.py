"""The values of a history: which are current, which name one file, and which the user gave or a tool wrote."""

from .grade import Grade, Index, Summary, slashed
from .limits import Budget
from .messages import Origin, Piece
from .replaced import Change, replacements
from .text import prepare, tidy
from .values import MAX_LENGTH, Kind, find


def texts(pieces: list[Piece], *origins: Origin) -> list[str]:
    return [piece.text for piece in pieces if piece.origin in origins]


def path_arguments(pieces: list[Piece], origin: Origin) -> set[str]:
    paths = {path for path in texts(pieces, origin) if len(path) <= MAX_LENGTH and path.strip("./\\ ")}
    return {path for path in paths if "://" not in path and "\n" not in path}


def statements(pieces: list[Piece]) -> list[str]:
    """What can replace a value. Of commands only moves do: `--port=80` and `--port=81` may be two runs."""
    return [
        text
        for _, origin, text in pieces
        if origin in ("user", "prose", "diff") or (origin == "command" and "mv " in text)
    ]


class Inventory:
    def __init__(self, pieces: list[Piece], cwd: str, budget: Budget) -> None:
        given = find(prepare(texts(pieces, "user"), budget), budget)
        others = find(prepare(texts(pieces, "prose", "command", "argument", "result"), budget), budget)
        edited, opened = path_arguments(pieces, "edited"), path_arguments(pieces, "opened")
        self.values = others | given
        self.values.update(dict.fromkeys(edited | opened, "paths"))
        self.paths = self.of("paths")
        budget.spend(len(self.paths) // 2 + 2 * len(edited | opened))
        changes = replacements(tidy("\n".join(texts(pieces, "result"))), tidy("\n".join(statements(pieces))), budget)

        self.roots: tuple[str, ...] = (slashed(cwd) + "/",) if cwd else ()
        if cwd[1:2] == ":":  # Windows programs disagree on the case of the drive letter
            self.roots = (*self.roots, cwd[0].swapcase() + slashed(cwd)[1:] + "/")
        exact = edited | opened | changes.keys() | {change.new for change in changes.values()}
        # Each further spelling of a file, and the one that stands for it.
        self.aliases: dict[str, str] = {}
        for spellings in self.same_files(exact):
            name = max(spellings, key=lambda path: (path in edited, path in opened, path in given, len(path), path))
            self.aliases.update({spelling: name for spelling in spellings if spelling != name})

        self.replaced = {self.name(old): change for old, change in changes.items()}
        self.given = set(map(self.aliases.get, given, given))
        self.edited = set(map(self.name, edited))
        self.edited |= {self.name(change.new) for old, change in self.replaced.items() if old in self.edited}  # renamed
        self.edited.intersection_update(self.paths)

    def of(self, kind: Kind) -> list[str]:
        return [value for value, its_kind in self.values.items() if its_kind == kind]

    def name(self, value: str) -> str:
        return self.aliases.get(value, value)

    def relative(self, path: str) -> str:
        path = slashed(path)
        return path[len(self.roots[0]) :] if path.startswith(self.roots) else path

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

    def grades(self, summary: Summary, kept: Index) -> dict[str, Grade]:
        """A grade for each current value."""
        current = self.values.copy()
        for value in (*self.aliases, *self.replaced):
            current.pop(value, None)
        grades = summary.grade_all(current)
        for spelling, name in self.aliases.items():  # the summary may use another of the history's spellings
            if grades.get(name, "verbatim") != "verbatim" and summary.holds(spelling):
                if len(spelling) > len(name):
                    grades[name] = "verbatim"
                elif spelling in summary.paths:
                    grades[name] = "shortened"
        staying = list(kept.exact)
        if kept_files := set(map(self.relative, kept.paths)):
            staying += [path for path in self.paths if self.relative(path) in kept_files]
        grades.update(dict.fromkeys(grades.keys() & map(self.name, staying), "verbatim"))
        return grades

    def stale(self, summary: Summary) -> int:
        return sum(self.is_stale(old, change, summary) for old, change in self.replaced.items())

    def is_stale(self, old: str, change: Change, summary: Summary) -> bool:
        """Whether the summary has the old value and lacks the new one."""

        def survives(value: str) -> bool:
            kind = self.values.get(value, "numbers" if value[0].isdigit() else "identifiers")
            return summary.grade(value, kind) != "lost"

        kind = self.values.get(old)
        if summary.holds(change.new):
            return False
        if kind is None:  # a digit or a plain word means something only beside its key
            return summary.holds(old) and bool(change.key) and survives(change.key)
        if kind == "identifiers":  # loosely, the two names may be the same
            return summary.holds(old)
        has_old = summary.grade(old, kind) in ("verbatim", "shortened" if kind == "paths" else "altered")
        return has_old and not survives(self.name(change.new))
