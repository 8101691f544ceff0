"""Says how values survive in a text. The text is indexed once, so grading a value is a few set lookups."""

import re
from collections.abc import Iterable
from operator import add
from typing import Literal, get_args

from .limits import Budget
from .text import HAN, HAN_RUN, split, tidy
from .values import BLOB, MAX_LENGTH, MAX_WORDS, NUMBER, Kind, Values, find

Grade = Literal["verbatim", "shortened", "altered", "lost"]
GRADES: tuple[Grade, ...] = get_args(Grade)

WHOLE_NUMBER = re.compile(rf"(?:[vV]|(?<=[0-9])T)?({NUMBER})|[A-Za-z_]\w*+", re.ASCII)  # a name hides its digits
SPACED_NUMBER = re.compile(r"[0-9](?<![0-9.,][0-9])[0-9]{0,2}+(?:[ _'\u00a0\u202f][0-9]{3}(?![0-9]))++(?:[.,][0-9]++)?")
DATE = re.compile(r"([0-9]{4}) ?[-./年] ?([0-9]{1,2}) ?[-./月] ?([0-9]{1,2})(?![0-9.]?[0-9])")
THOUSANDS = re.compile(r"[ _',\u00a0\u202f](?=[0-9]{3}(?![0-9]))")
SLASH = re.compile(r"[/\\]")
NAME = re.compile(r"[\w-]++", re.ASCII)
HAN_SPACE = re.compile(rf" (?:(?={HAN})|(?<={HAN} ))")
HAN_CHARACTER = re.compile(HAN)
SEPARATORS = b" _./\\-:,~"


def fold(value: str) -> str:
    """Without case, spaces and separators."""
    return value.lower().encode(errors="replace").translate(None, SEPARATORS).decode()


def fold_all(values: Iterable[str]) -> list[str]:
    """In one call, for speed. No value holds a line break."""
    return fold("\n".join(values)).split("\n")


def fold_number(value: str) -> str:
    """Likewise, but 12.50 is not 1250."""
    if value.replace(".", "", 1).isdigit():
        return value
    if date := DATE.fullmatch(value.rstrip("日号")):
        return f"{date[1]}{date[2]:0>2}{date[3]:0>2}"
    return THOUSANDS.sub("", value).replace(",", ".").replace("/", "-")


def slashed(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./").rstrip("/")


def tails(path: str) -> list[str]:
    """A path cut to its last parts, in every way."""
    return [path[slash.end() :] for slash in SLASH.finditer(path)]


class Index:
    """The values of a text. `phrases` are the values with spaces that will be asked for."""

    def __init__(self, text: str, phrases: set[str], budget: Budget) -> None:
        self.budget, text = budget, tidy(text)
        values = find(text, budget)
        self.words = [word.rstrip(".,:") for word in split(text if text.isascii() else HAN_RUN.sub(" ", text))]
        distinct = " ".join(word for word in set(self.words) if len(word) < BLOB)
        budget.spend(len(distinct) // 16)
        self.paths = {value for value, kind in values.items() if kind == "paths"}
        self.numbers = set(WHOLE_NUMBER.findall(distinct))
        self.exact = {*self.words, *values, *self.numbers, *self.names(distinct)}
        self.exact.update(part for number in self.numbers if number.count("-") == 1 for part in number.split("-"))
        for path in self.paths:  # a fuller path holds a relative one, and a file's path holds its directory
            cuts = [slash.start() for slash in SLASH.finditer(path)]
            budget.spend(2 * len(cuts) + (0 if path.isascii() else 8))
            self.exact.update([path[at + 1 :] for at in cuts], [path[:at] for at in cuts])
            if not path.isascii():  # the finder may have taken some of the sentence for the name
                self.exact.update(path[found.end() :] for found in HAN_CHARACTER.finditer(path[:24]))
        self.exact |= self.runs(phrases) if phrases else set()

    @staticmethod
    def names(text: str) -> list[str]:
        """`parse_row` is whole in `csv.parse_row`, but 50 is not in 12.50."""
        return [name for name in NAME.findall(text) if not name[0].isdigit()]

    def runs(self, phrases: set[str]) -> set[str]:
        """Those of `phrases` whose words follow one another here."""
        wanted = {tuple(split(phrase)): phrase for phrase in phrases}
        firsts = {words[0] for words in wanted if words}
        words = tuple(self.words)
        starts = [at for at, word in enumerate(words) if word in firsts]
        sizes = {len(words) for words in wanted if len(words) <= 2 * MAX_WORDS}
        self.budget.spend(2 * len(phrases) + len(sizes) * len(starts) // 3)
        return {wanted[run] for size in sizes for at in starts if (run := words[at : at + size]) in wanted}

    def holds(self, value: str) -> bool:
        return value in self.exact or value.rstrip("/\\") in self.exact


class Summary(Index):
    """Also knows the shortened and altered forms."""

    def __init__(self, text: str, phrases: set[str], budget: Budget) -> None:
        super().__init__(text, phrases, budget)
        budget.spend(3 * len(self.words) // 2 + len(self.exact))
        self.short = {slashed(path) for path in self.paths} | {
            slashed(word) for word in self.words if "." in word or "/" in word
        }
        self.loose_numbers = {fold_number(number) for number in (*self.numbers, *SPACED_NUMBER.findall(text))}
        for date in set(DATE.findall(text)):  # "March 14, 2026" is found as two numbers
            self.loose_numbers.update(date, [fold_number("-".join(date))])
        self.loose_short = set(fold_all(self.short))
        self.loose = set(fold_all(self.exact))
        if not text.isascii() and (closed := HAN_SPACE.sub("", text)) != text:
            self.loose.update(fold_all(Index(closed, set(), budget).exact))
        runs = words = fold_all(word[:MAX_LENGTH] for word in self.words if word.strip("/-"))
        for size in range(1, MAX_WORDS):
            runs = list(map(add, runs, words[size:]))
            self.loose.update(runs)

    def grade_all(self, values: Values) -> dict[str, Grade]:
        """Most names and paths of a long history are not here in any form, and are told apart at once."""
        grades: dict[str, Grade] = dict.fromkeys(values, "lost")
        for (value, kind), whole in zip(values.items(), fold_all(values), strict=False):
            if kind != "identifiers" or whole in self.loose:
                grades[value] = self.grade(value, kind, whole)
        return grades

    def grade(self, value: str, kind: Kind, whole: str = "") -> Grade:
        """`whole` is the folded value, if already known."""
        if value in self.exact:
            return "verbatim"
        if kind == "numbers":
            return "altered" if fold_number(value) in self.loose_numbers else "lost"
        whole = whole or fold(value)
        if kind == "paths":
            return self.grade_path(value.rstrip("/\\"), whole)
        return "altered" if whole in self.loose else "lost"

    def grade_path(self, path: str, whole: str) -> Grade:
        if path in self.exact:
            return "verbatim"
        path = path.replace("\\", "/")
        if fold(path.rpartition("/")[2]) in self.loose:  # without its last part no end of a path can be there
            self.budget.spend(path.count("/"))
            for end in tails(path):
                if end in self.short and (whole not in self.loose or fold(end) == whole):
                    return "shortened"
                if fold(end) in self.loose_short:
                    return "altered"
        if whole in self.loose:
            return "altered"
        if path.isascii():
            return "lost"
        starts = [found.end() for found in HAN_CHARACTER.finditer(path[:24].partition("/")[0])][:-2]
        self.budget.spend(1 + len(starts) // 2)
        return "shortened" if any(path[start:] in self.short for start in starts) else "lost"  # the name began later
