"""Picks the few files that have words from around a change, and ranks the places in them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from typing import NamedTuple

from ...safety.names import WITHHELD
from .clues import Clue
from .files import Disk, File, Place, Program, Use
from .templates import Fit, Prompt, SourceFile, TemplateMatch

MAX_PLACES = 3
_CANDIDATES = 16  # files that are looked at closely
# A read takes 10 to 25 microseconds. After a few, no cause is searched for twice. After the most, only the user's own
# loaded code is searched: sooner in a program that is running, since the command has to keep up with it.
_FEW_READS, _MOST_READS_RUNNING, _MOST_READS = 15_000, 30_000, 300_000
_LARGE_FILE, _EXCERPT, _HITS = 400_000, 4_000, 8  # bytes; bytes on either side of a needle; hits of each needle
_NEEDLE = 14  # bytes: long enough to be rare, and short enough that a wrapped line spoils few
_LABEL = 9  # bytes at the start of the change's line, where a short label may run on into its value
_AROUND = 240  # characters on either side of the change from which needles are taken
_PLAIN = re.compile(r"[^\W\d_](?:[^\W\d]|[ ,.:：-](?=[^\W\d]))*+[:：]?")  # what a source has no need to escape
_HEADING = re.compile(r"^[#<].{2,80}$|^.{2,200}[:：] *$", re.MULTILINE)
_ABOVE_LIST = re.compile(r"^[^\W\d].{0,200}(?=\n+(?:[-*{\[ ]|\d))", re.MULTILINE)
_DEFINITION = (
    r"\b(?:def|function|func|fn|const) +{0}\b|\b[Nn]ame[\"']?(?: *: *str)? *[=:] *[\"']?{0}\b(?![-.(])"
    r"|[Tt]ool\(\s*[\"']{0}[\"']|\b{0}[\"']? *: *\w*[Tt]ool\("
)


class Finds(NamedTuple):
    """Places that fit equally well, such as a template's copies in a function and in its async twin."""

    fit: Fit
    places: tuple[Place, ...]


class Search:
    """In one request's program."""

    def __init__(self, disk: Disk, program: Program) -> None:
        self._disk, self._program = disk, program
        self._files: list[File] | None = None

    @property
    def is_cheap(self) -> bool:
        return self._disk.reads < _FEW_READS

    def everywhere(self, clue: Clue) -> tuple[list[Finds], list[File]]:
        """Also returns the files in which to look the next time."""
        prompt, needles = Prompt(clue), _needles(clue)
        found: list[tuple[File, TemplateMatch]] = []
        for files in self._tiers():
            found += self._matches(prompt, needles, self._having(needles, files))
            if any(_is_on_the_line(match, clue) for _, match in found):
                break
        return _ranked(found), sorted({file for file, _ in found})

    def among(self, clue: Clue, files: Sequence[File]) -> list[Finds]:
        return _ranked(list(self._matches(Prompt(clue), _needles(clue), files))) if files else []

    def definition(self, name: str | None, description: str = "") -> tuple[Place, ...]:
        """A tool's. Many things are called `search`, so a function that may not be in use needs its description too."""
        if name is None or name == WITHHELD:
            return ()
        pattern = re.compile(_DEFINITION.format(re.escape(name)).encode())
        needles = list(islice(_tiles(description), MAX_PLACES))
        found: list[tuple[tuple[bool, Use], Place]] = []
        for file in chain(*islice(self._tiers(), 2)):
            content = self._disk.read(file.path)
            if name.encode() in content:
                for each in islice(pattern.finditer(content), 2 * MAX_PLACES):
                    nearby = content[max(0, each.start() - _AROUND) : each.end() + 4 * _AROUND]
                    is_described = any(needle in nearby for needle in needles)
                    is_named = file.is_own and (not needles or b'"' in each[0] or b"'" in each[0])
                    if is_described or is_named or _is_at_hand(file):
                        place = file.path, content.count(b"\n", 0, each.start()) + 1
                        found.append(((not is_described, file.use), place))
        return _unless_many([place for rank, place in found if rank == min(found)[0]])

    def _tiers(self) -> Iterator[list[File]]:
        """Most templates are in the first two, which are a small part of all."""
        self._files = self._files or self._disk.files(self._program)
        yield list(filter(_is_at_hand, self._files))
        for is_likely in (True, False):
            if self._disk.reads < (_MOST_READS_RUNNING if self._program.runtime else _MOST_READS):
                yield [file for file in self._files if (file.use <= Use.LIKELY) == is_likely and not _is_at_hand(file)]

    def _having(self, needles: Sequence[bytes], files: Sequence[File]) -> list[File]:
        """A needle counts for less, the more files have it."""
        if len(files) <= _CANDIDATES:
            return list(files)
        hits: dict[File, list[bytes]] = {}
        for file in files:
            if found := list(filter(self._disk.read(file.path).__contains__, needles)):
                hits[file] = found
        spread = Counter(needle for found in hits.values() for needle in found)
        best = sorted(hits, key=lambda file: -sum(1 / spread[needle] for needle in hits[file]))
        return sorted(best[:_CANDIDATES])

    def _matches(
        self, prompt: Prompt, needles: Sequence[bytes], files: Sequence[File]
    ) -> Iterator[tuple[File, TemplateMatch]]:
        for file in files:
            content = _excerpts(self._disk.read(file.path), needles)
            for match in SourceFile(file.path, content).matches(prompt):
                if _is_credible(file, match):
                    yield file, match


def _excerpts(content: bytes, needles: Sequence[bytes]) -> bytes:
    """Of a large file, such as a bundle, only what is near a needle. Empty lines stand for the rest."""
    if len(content) < _LARGE_FILE:
        return content
    hits = (hit.start() for needle in needles for hit in islice(re.finditer(re.escape(needle), content), _HITS))
    parts: list[bytes] = []
    done = 0
    for hit in sorted(hits):
        start = max(done, hit - _EXCERPT)
        parts += b"\n" * content.count(b"\n", done, start), content[start : hit + _EXCERPT]
        done = hit + _EXCERPT
    return b"".join(parts)


def _is_at_hand(file: File) -> bool:
    return file.is_own and file.use <= Use.NEAR_STACK


def _is_on_the_line(match: TemplateMatch, clue: Clue) -> bool:
    return match.fit is Fit.OPENS_AT and "\n" not in clue.text[clue.start - match.distance : clue.start]


def _is_credible(file: File, match: TemplateMatch) -> bool:
    if match.fit is Fit.IS_NEW_LINE or file.use is Use.UNLIKELY:
        return match.is_phrase and (file.use <= Use.LIKELY or match.fit <= Fit.RESUMES_AT)
    return match.is_phrase or file.is_own or (file.use <= Use.LIKELY and match.fit is Fit.OPENS_AT)


def _ranked(found: list[tuple[File, TemplateMatch]]) -> list[Finds]:
    """The best of each fit."""

    def rank(each: tuple[File, TemplateMatch]) -> tuple[int, ...]:
        file, match = each
        return match.fit, match.distance, -match.size, file.use, *(-size for size in match.support)

    answers = []
    for fit, group in groupby(sorted(found, key=rank), key=lambda each: each[1].fit):
        equals = next(groupby(group, key=rank))[1]
        if places := _unless_many([(file.path, match.line) for file, match in equals]):
            answers.append(Finds(fit, places))
    return answers


def _unless_many(places: list[Place]) -> tuple[Place, ...]:
    """Among many files that fit alike, most would be wrong."""
    return () if len({path for path, _ in places}) > MAX_PLACES else tuple(dict.fromkeys(places))[:MAX_PLACES]


def _needles(clue: Clue) -> list[bytes]:
    """From next to the change. If the value is long, the template's words are in a heading above it, or at the top."""
    text, end = clue.text, min(clue.end, clue.start + _AROUND)
    headings = _HEADING.findall(text, 0, clue.start)[-2:]
    above_list = _ABOVE_LIST.findall(text, 0, clue.start)[-1:]
    line_start = text.rfind("\n", 0, clue.start) + 1
    groups = [
        [words.encode()[:_LABEL] for words in _PLAIN.findall(text, line_start, end)[:1] if len(words) > 2],
        list(_tiles(text[max(0, clue.start - _AROUND) : clue.start]))[-3:],
        list(_tiles(text[clue.start : end]))[:3],
        list(_tiles(text[end : end + _AROUND]))[:1],
        list(_tiles(text[max(0, clue.end - _AROUND // 4) :][: _AROUND // 4]))[-1:],
        list(_tiles(text[:_AROUND]))[:3],
        *(list(_tiles(line))[:2] for line in above_list),
        *(list(_tiles(heading))[-1:] for heading in headings),
    ]
    return list(dict.fromkeys(needle for group in groups for needle in group))


def _tiles(text: str) -> Iterator[bytes]:
    """Cuts plain words into needles. Those that end a stretch are kept even if short, as a label may be one word."""
    for stretch in _PLAIN.findall(text):
        content = stretch.encode(errors="replace")
        if len(content) >= _NEEDLE // 3:
            ends = range(len(content), _NEEDLE - 1, -_NEEDLE) or [len(content)]
            yield from (content[max(0, end - _NEEDLE) : end] for end in reversed(ends))
