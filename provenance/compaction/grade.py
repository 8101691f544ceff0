"""Says how values survive in a text. The text is indexed once, so grading a value is a few set lookups."""

import re
from typing import Literal

from .spaced import SpacedPaths
from .text import HAN_RUN, split, tidy
from .values import MAX_LENGTH, MAX_WORD_LENGTH, MAX_WORDS, NUMBER, ValueKind, find

Grade = Literal["verbatim", "shortened", "altered", "lost"]

WHOLE_NUMBER = re.compile(rf"(?:[vV]|(?<=[0-9])T)?({NUMBER})|[A-Za-z_]\w*+", re.ASCII)  # a name hides its digits
WHOLE_NAME = re.compile(r"(?<![\w-])(?![0-9])[\w-]++", re.ASCII)  # parse_row in csv.parse_row, but not 50 in 12.50
SPACED_NUMBER = re.compile(r"[0-9](?<![0-9.,][0-9])[0-9]{0,2}+(?:[ _'\u00a0\u202f][0-9]{3}(?![0-9]))++(?:[.,][0-9]++)?")
DATE = re.compile(r"([0-9]{4}) ?[-./年] ?([0-9]{1,2}) ?[-./月] ?([0-9]{1,2})(?![0-9.]?[0-9])")
THOUSANDS = re.compile(r"[ _',\u00a0\u202f](?=[0-9]{3}(?![0-9]))")
HASH = re.compile(r"(?![0-9]++$)[0-9a-f]{7,40}")
SLASH = re.compile(r"[/\\]")
ELIDED_START = re.compile(r"^(?:~|\.++|\$\w++)?/")  # as in /src/a.py, .../src/a.py and $ROOT/src/a.py
SEVERAL_WORDS = re.compile(r"[ (\[]")  # as in `make deploy` and app/[id]/page.tsx


def fold(value: str) -> bytes:
    """Without case, spaces and inner separators. The first character stays: `--state` is not the word "state"."""
    encoded = value.lower().encode(errors="replace")  # bytes lose characters several times faster
    return encoded[:1] + encoded[1:].translate(None, b" _./\\-:,~")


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
    """A path cut to its last parts, in every way. A Chinese name may also start later than the finder guessed."""
    starts = [slash.end() for slash in SLASH.finditer(path)]
    if chinese := HAN_RUN.match(path[:24]):
        starts += range(1, chinese.end() - 1)
    return [path[start:] for start in starts]


class ValueIndex:
    """The values that a text holds exactly."""

    def __init__(self, text: str) -> None:
        text = tidy(text)
        values = find(text)
        self.words = [word.rstrip(".,:") for word in split(HAN_RUN.sub(" ", text))]
        distinct = " ".join(word for word in set(self.words) if len(word) < MAX_WORD_LENGTH)
        self.paths = {value for value, category in values.items() if category == "paths"}
        self.numbers = set(WHOLE_NUMBER.findall(distinct)) - {""}
        self.exact = {*self.words, *values, *self.numbers, *WHOLE_NAME.findall(distinct)}
        self.exact.update(end for number in self.numbers if number.count("-") == 1 for end in number.split("-"))
        self.exact.update(value[:size] for value in values if HASH.fullmatch(value) for size in range(7, 13))
        for path in self.paths:  # a fuller path holds a relative one, and a file's path holds its directory
            self.exact.update(tails(path), [path[: slash.start()] for slash in SLASH.finditer(path)])

    def add_phrases(self, phrases: list[str]) -> None:
        """Values of several words, and the ends of such paths, are indexed only if they will be asked for."""
        ends = (end for phrase in phrases for end in (phrase, *tails(phrase)))
        wanted = {tuple(split(end)): end for end in ends if SEVERAL_WORDS.search(end)}
        first_words = {words[0] for words in wanted if words}
        starts = [at for at, word in enumerate(self.words) if word in first_words]
        runs = (tuple(self.words[at : at + size]) for at in starts for size in range(1, MAX_WORDS + 1))
        self.exact.update(wanted[run] for run in runs if run in wanted)


class SummaryIndex(ValueIndex):
    """Also knows the shortened and altered forms."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.text, self.spaced = text, SpacedPaths(text)
        self.lines = {line: fold(line) for line in text.lower().split("\n")}
        pathlike = self.paths | {word for word in self.words if "." in word or "/" in word}
        self.path_ends = {ELIDED_START.sub("", slashed(word)) for word in pathlike}
        self.folded_path_ends = set(map(fold, self.path_ends))
        self.folded_numbers = {fold_number(number) for number in (*self.numbers, *SPACED_NUMBER.findall(text))}
        self.folded_numbers.update(fold_number(date[0]) for date in DATE.finditer(text))
        self.folded = set(map(fold, self.exact | self.path_ends))
        words = [word[:MAX_LENGTH] for word in self.words if word.strip("/-")]
        self.folded.update(fold("".join(words[at : at + size])) for at in range(len(words)) for size in (2, 3, 4))

    def grade(self, value: str, category: ValueKind) -> Grade:
        if value in self.exact or value.rstrip("/\\") in self.exact:
            return "verbatim"
        if category == "numbers":
            return "altered" if fold_number(value) in self.folded_numbers else "lost"
        if category == "paths":
            return self.grade_path(value.rstrip("/\\"))
        if value[:7] in self.exact and HASH.fullmatch(value):
            return "shortened"
        return "altered" if fold(value) in self.folded else "lost"

    def grade_path(self, path: str) -> Grade:
        path = path.replace("\\", "/")
        name = path.rpartition("/")[2]
        if name.isascii() and " " not in name and fold(name) not in self.folded and not self.spaced.holds(name):
            # For speed: without its name, no end of it is there.
            return "altered" if fold(path) in self.folded else "lost"
        if self.spaced.holds(path) and path not in self.text:
            return "altered"
        ends = tails(path)
        if any(end in self.path_ends or (SEVERAL_WORDS.search(end) and end in self.exact) for end in ends):
            return "shortened"
        if fold(path) in self.folded or not self.folded_path_ends.isdisjoint(map(fold, ends)):
            return "altered"
        files = [end for end in ends if "." in end and path.endswith(f"/{end}")]
        return "altered" if any(self.spaced.holds(end, is_end=True) for end in files) else "lost"
