"""Says how values survive in a text. The text is indexed once, so grading a value is a few set lookups."""

import re
from operator import add
from typing import Literal

from provenance.compaction.text import HAN, HAN_RUN, split
from provenance.compaction.values import MAX_LENGTH, MAX_WORDS, NUMBER, Kind, find

Grade = Literal["verbatim", "shortened", "altered", "lost"]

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


def fold_number(value: str) -> str:
    """Likewise, but 12.50 is not 1250."""
    if value.isdigit():
        return value
    if date := DATE.fullmatch(value.rstrip("日号")):
        return f"{date[1]}{date[2]:0>2}{date[3]:0>2}"
    return THOUSANDS.sub("", value).replace(",", ".").replace("/", "-")


def slashed(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./").rstrip("/")


def tails(path: str) -> list[str]:
    """A path cut to its last parts, in every way."""
    found = []
    while path := path.partition("/")[2]:
        found.append(path)
    return found


class Index:
    """The values of a text. `phrases` are the values with spaces that will be asked for."""

    def __init__(self, text: str, phrases: set[str]) -> None:
        self.words = [word.rstrip(".,:") for word in split(text if text.isascii() else HAN_RUN.sub(" ", text))]
        distinct = " ".join(set(self.words))
        values = find(text)
        self.paths = {value for value, kind in values.items() if kind == "paths"}
        self.numbers = set(WHOLE_NUMBER.findall(distinct))
        self.exact = {*self.words, *values, *self.numbers, *self.names(distinct)}
        self.exact.update(part for number in self.numbers if number.count("-") == 1 for part in number.split("-"))
        for path in self.paths:  # a fuller path holds a relative one, and a file's path holds its directory
            cuts = [slash.start() for slash in SLASH.finditer(path)]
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
        return {wanted[run] for size in sizes for at in starts if (run := words[at : at + size]) in wanted}

    def holds(self, value: str) -> bool:
        return value in self.exact or value.rstrip("/\\") in self.exact


class Summary(Index):
    """Also knows the shortened and altered forms."""

    def __init__(self, text: str, phrases: set[str]) -> None:
        super().__init__(text, phrases)
        self.short = {slashed(path) for path in self.paths} | {
            slashed(word) for word in self.words if "." in word or "/" in word
        }
        self.loose_numbers = {fold_number(number) for number in (*self.numbers, *SPACED_NUMBER.findall(text))}
        for date in set(DATE.findall(text)):  # "March 14, 2026" is found as two numbers
            self.loose_numbers.update(date, [fold_number("-".join(date))])
        self.loose_short = set(map(fold, self.short))
        self.loose = {fold(value) for value in self.exact}
        self.loose.update(map(fold, Index(HAN_SPACE.sub("", text), set()).exact) if not text.isascii() else ())
        runs = words = [fold(word[:MAX_LENGTH]) for word in self.words if word.strip("/-")]
        for size in range(1, MAX_WORDS):
            runs = list(map(add, runs, words[size:]))
            self.loose.update(runs)

    def grade(self, value: str, kind: Kind) -> Grade:
        if value in self.exact or (kind == "paths" and self.holds(value)):
            return "verbatim"
        if kind == "numbers":
            return "altered" if fold_number(value) in self.loose_numbers else "lost"
        whole = fold(value)
        # Without its last part no form of a path can be there.
        path = value.replace("\\", "/").rstrip("/") if kind == "paths" else ""
        if path and fold(path.rpartition("/")[2]) in self.loose:
            for end in tails(path):
                if end in self.short and (whole not in self.loose or fold(end) == whole):
                    return "shortened"
                if fold(end) in self.loose_short:
                    return "altered"
        if path and not path.isascii() and whole not in self.loose:  # the name may have begun later
            starts = [found.end() for found in HAN_CHARACTER.finditer(path[:24].partition("/")[0])][:-2]
            return "shortened" if any(path[start:] in self.short for start in starts) else "lost"
        return "altered" if whole in self.loose else "lost"
