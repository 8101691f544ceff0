r"""Finds the fixed text of one source file in a prompt, and says how it stands to the change.

The file is cut into fragments at line ends, quotes, escapes and placeholders. What is left of a template is then in the
prompt letter for letter, however the source wraps, indents or joins it. What follows a fragment says whether a value
goes in there:

    f"The time is {now}"      "Notes:\n" + notes      open: a value follows
    "Be brief."                                       closed: one may follow
    The time is 12:00                                 neither, as in a saved prompt
"""

import re
from bisect import bisect
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from .clues import Clue

_WORD = r"""[^\s\\"'`{}$%\[\]]++"""
_FRAGMENT = re.compile(rf"\\.|%(?:\(\w+\))?[sdv]|\$\w+|({_WORD}(?:(?: ++|'(?=(?:[stdm]|re|ve|ll)\b)){_WORD})*+)")
_OTHER_PLACEHOLDER = re.compile(r"__[A-Z][A-Z_]*__|<<\w+>>|@@\w+@@|<%=|#\{")
_UNICODE_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_KEY = re.compile(r"(?:- )?(?:[\w.-]+ ?[:=] ?)?")  # ahead of a value without quotes
_WITH_KEYS = (".yaml", ".yml", ".ini", ".cfg", ".conf", ".properties")

_SPACE = r"(?:\s|\\[nrt\n])"
_PLACEHOLDER = r"""\{\{?[- (\[]*[\w%}]|\{["'].{0,4}["']\.|\$[a-zA-Z{(]|%[sdv(]|\[[A-Z_]+\]"""
_PLACEHOLDER_AFTER = re.compile(rf"""(?:{_SPACE}|[\\f]?["'`\[])*+({_PLACEHOLDER})""")
_WORDS_AFTER_HOLE = re.compile(r"[ $']*\{+[^{}%\n]*\}+[ ,.']*(\w+ \w+|[^\x00-\x7f]{2})")
_QUOTE_AFTER = re.compile(rf"""({_SPACE}*+)((?>"{{3}}|'{{3}}|["'`]))(?![\w`])(["']?\s*\+)?""")
_END_AFTER = re.compile(r"\s*+\Z")
_KEY_AFTER = re.compile(r"\s*\n\s*+((?:- )?[\w.-]+ ?[:=])")
_HOLE_BEFORE = re.compile(rf"""(?:\}}|%[sdv]|\$\w+|\+\s*["'`])(?:{_SPACE}|\]|\\")*\Z""")
_NOT_SENT = re.compile(
    r"""\s*(?:#|//|/?\*|>>>)[^\n]*["'`]|.*?\b(?:print|raise|throw|console\.\w+|log\w*\.\w+)\b[^"'`]*["'`]"""
)
_WITHIN_LINE = re.compile(r"""(?:[\s\\+"'`\[\]]|[fr](?=["']))*+""")
_LABEL = re.compile(r"[:：>=]\Z|\A#")
_NUMBER = re.compile(r" ?[a-f]*\d")  # or a hexadecimal id
_STARTS_CLAUSE = re.compile(r"""(?:\A|[^\w\s"'`]|\n)\s*\Z""")

_PHRASE = 16  # bytes, from which a fragment of several words is unlikely to be in a prompt by chance
_GRAM = 6  # characters by which fragments are sifted
NEXT_TO = 48  # characters: a date or an id may stand between the fixed text and the first character that differs
_NEARBY = 1_500  # characters of source that count as one template's surroundings
_NEIGHBOURS = 20  # and fragments, on either side
_MAX_FRAGMENTS = 5_000  # a file that shares more with the prompt is quoted in it
_JUST_AHEAD, _NEXT_IN_SOURCE = 200, 300


class Fit(IntEnum):
    """How a fragment stands to the change, the most telling first."""

    OPENS_AT = 0  # a value goes in after it, at the change
    RESUMES_AT = 1  # a value goes in ahead of it, at the change
    CLOSES_AT_TICK = 2
    HEADS = 3  # it is a heading or has a placeholder, and the change is further on in the value
    IS_NEW_STRING = 4  # it is what the change put there
    OPENS_BEFORE = 5
    RESUMES_AFTER = 6
    CLOSES_AT = 7
    IS_NEW_LINE = 8  # as a new string, but it may be a line of a document that the prompt quotes


class TemplateMatch(NamedTuple):
    fit: Fit
    distance: int  # from the change, in characters
    size: int
    is_phrase: bool  # it, or another fragment nearby
    support: tuple[int, ...]  # how much else of the file is in the prompt, by which near copies are told apart
    line: int


class _Fragment(NamedTuple):
    text: str
    start: int  # in the source
    end: int


class Prompt:
    """A clue, made ready for many files."""

    def __init__(self, clue: Clue) -> None:
        self.clue, text = clue, clue.text
        self._grams = {text[at : at + _GRAM] for at in range(len(text))}

    def has(self, fragment: str) -> bool:
        if len(fragment) >= _GRAM and not (fragment[:_GRAM] in self._grams and fragment[-_GRAM:] in self._grams):
            return False
        return len(fragment) > 1 and fragment in self.clue.text


class SourceFile:
    def __init__(self, path: str, content: bytes) -> None:
        text = content.decode("utf-8-sig", "replace").replace("\\'", "'")
        text = _UNICODE_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)).replace("\n", "\\n"), text)
        self._text = _OTHER_PLACEHOLDER.sub("{}", text)
        self._has_keys = path.endswith(_WITH_KEYS)

    def matches(self, prompt: Prompt) -> Iterator[TemplateMatch]:
        found = self._joined(islice(self._fragments_in(prompt), _MAX_FRAGMENTS), prompt)
        in_file = sum(map(len, filter(_is_phrase, {each.text for each in found})))
        for number, fragment in enumerate(found):
            window = found[max(0, number - _NEIGHBOURS) : number + _NEIGHBOURS]
            nearby = [each for each in window if abs(each.start - fragment.start) < _NEARBY]
            phrases = [each for each in nearby if _is_phrase(each.text)]
            fits = self._fit_ahead(fragment, prompt.clue, phrases), self._fit_behind(fragment, prompt.clue)
            best = min(filter(None, fits), default=None)
            if best and self._may_be_sent(fragment):
                line = bisect(self._line_starts, self._hole(fragment, best[0]))
                close, around = self._support(fragment, nearby)
                yield TemplateMatch(*best, len(fragment.text), bool(phrases), (close, in_file, around), line)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(each.end() for each in re.finditer("\n", self._text))]

    def _may_be_sent(self, fragment: _Fragment) -> bool:
        """Not if it is quoted in a comment, or in a line for the log or the screen."""
        line_start = self._line_starts[bisect(self._line_starts, fragment.start) - 1]
        return not _NOT_SENT.match(self._text, max(line_start, fragment.start - _JUST_AHEAD), fragment.start)

    def _support(self, fragment: _Fragment, nearby: list[_Fragment]) -> tuple[int, int]:
        """The characters of its own line and those just ahead that are in the prompt too; then of all nearby."""
        line_end = self._text.find("\n", fragment.end) % (len(self._text) + 1)
        worded = [each for each in nearby if " " in each.text or _is_phrase(each.text)]
        close = {each.text for each in worded if fragment.start - _JUST_AHEAD < each.start < line_end}
        return sum(map(len, close)), sum(map(len, {each.text for each in worded}))

    def _fragments_in(self, prompt: Prompt) -> Iterator[_Fragment]:
        present: dict[str, str] = {}
        for text in set(_FRAGMENT.findall(self._text)):
            key = _KEY.match(text) if self._has_keys and not prompt.has(text) else None
            value = text[key.end() :] if key else text
            if prompt.has(value) and any(map(str.isalpha, value)):
                present[text] = value
        if present:
            for each in _FRAGMENT.finditer(self._text):
                if value := present.get(each[1], ""):
                    yield _Fragment(value, each.end() - len(value), each.end())

    def _joined(self, fragments: Iterator[_Fragment], prompt: Prompt) -> list[_Fragment]:
        """Joins what is one line in the prompt, where the source wraps it or it has quotes of its own."""
        found: list[_Fragment] = []
        for each in fragments:
            if found and (wrap := _WITHIN_LINE.fullmatch(self._text, found[-1].end, each.start)):
                ways = (found[-1].text + link + each.text for link in (" ", "", wrap[0].replace("\\", "")))
                whole = next((way for way in ways if "\n" not in way and prompt.has(way)), None)
                each = _Fragment(whole, found.pop().start, each.end) if whole else each
            found.append(each)
        return found

    def _fit_ahead(self, fragment: _Fragment, clue: Clue, phrases: list[_Fragment]) -> tuple[Fit, int] | None:
        """Of its last copy in the prompt that ends by the change."""
        at = clue.text.rfind(fragment.text, 0, clue.end)
        end = at + len(fragment.text)
        if at < 0 or not self._is_telling(fragment, clue, at):
            return None
        distance, ending = max(0, clue.start - end), self._ending(fragment, clue.text[end : end + NEXT_TO])
        if ending == "closed" and distance <= NEXT_TO and (clue.ticks or _is_phrase(fragment.text)):
            return (Fit.CLOSES_AT_TICK if clue.ticks else Fit.CLOSES_AT), distance
        if ending != "open" or self._goes_on(fragment, phrases, clue.text[end : clue.start]):
            return None
        if distance <= NEXT_TO:
            return Fit.OPENS_AT, distance
        is_head = _LABEL.search(fragment.text) or _PLACEHOLDER_AFTER.match(self._text, fragment.end)
        return (Fit.HEADS if is_head else Fit.OPENS_BEFORE), distance

    def _fit_behind(self, fragment: _Fragment, clue: Clue) -> tuple[Fit, int] | None:
        """Of its first copy that reaches into the change, or past it."""
        at = clue.text.find(fragment.text, max(0, clue.start - len(fragment.text) + 1))
        if at < 0 or not _is_phrase(fragment.text):
            return None
        if at > clue.start and self._hole_before(fragment):
            distance = max(0, at - clue.end)
            return (Fit.RESUMES_AT if distance <= NEXT_TO else Fit.RESUMES_AFTER), distance
        if at >= clue.end or clue.ticks:
            return None
        is_string = self._is_quoted(fragment, clue.text, at)
        return (Fit.IS_NEW_STRING if is_string else Fit.IS_NEW_LINE), max(0, at - clue.start)

    def _is_telling(self, fragment: _Fragment, clue: Clue, at: int) -> bool:
        """A word or two are in any prompt by chance, unless they are a label, or lead up to the change."""
        resumes = _WORDS_AFTER_HOLE.match(self._text, fragment.end)
        if resumes and resumes[1] not in clue.text:  # another template, which begins alike
            return False
        if _is_phrase(fragment.text) or (resumes and len(fragment.text + resumes[1]) >= _PHRASE * 3 // 4):
            return True
        end = at + len(fragment.text)
        if not _STARTS_CLAUSE.search(clue.text, max(0, at - 8), at):
            return False
        hole = _PLACEHOLDER_AFTER.match(self._text, fragment.end)
        is_heading = hole and "\n" in hole[0].replace("\\n", "\n") and f"\n{fragment.text}\n" in clue.text
        if is_heading or _LABEL.search(fragment.text):
            return True
        is_one_word = fragment.text.isascii() and " " not in fragment.text
        return clue.start - end <= NEXT_TO and (not is_one_word or bool(_NUMBER.match(clue.text, end)))

    def _ending(self, fragment: _Fragment, in_prompt: str) -> str | None:
        """Whatever the prompt has in the same place too is no hole: it is text, or the prompt quotes this file."""
        source, is_label = self._text, bool(_LABEL.search(fragment.text))
        if hole := _PLACEHOLDER_AFTER.match(source, fragment.end):
            return None if hole[1] in in_prompt[: len(hole[0]) + 2] else "open"
        if quote := _QUOTE_AFTER.match(source, fragment.end):
            space, mark, plus = quote.groups()
            if in_prompt.lstrip().startswith(mark + (plus or "")) or (
                "\n" in space and not self._closes(mark, fragment)
            ):
                return None
            return "open" if space or plus or is_label else "closed"
        key = _KEY_AFTER.match(source, fragment.end) if self._has_keys else None
        if _END_AFTER.match(source, fragment.end) or (key and key[1] not in in_prompt):
            return "open" if is_label else "closed"
        return None

    def _closes(self, mark: str, fragment: _Fragment) -> bool:
        """Whether a quote on a later line ends this fragment's string, rather than begins another."""
        return (
            mark not in "\"'"
            and (self._text.count(mark, 0, fragment.end) - self._text.count("\\" + mark, 0, fragment.end)) % 2 == 1
        )

    def _goes_on(self, fragment: _Fragment, phrases: list[_Fragment], up_to_change: str) -> bool:
        """Whether the template's next words stand ahead of the change too, so that this hole is not the one."""
        following = (each for each in phrases if fragment.end < each.start < fragment.end + _NEXT_IN_SOURCE)
        after = next(following, None)
        return after is not None and after.text in up_to_change

    def _is_quoted(self, fragment: _Fragment, text: str, at: int) -> bool:
        """Whether it begins a string of the source."""
        ahead = self._text[max(0, fragment.start - 8) : fragment.start]
        opening = re.search(rf"""["'`](?={_SPACE}*\Z)""", ahead)
        return opening is not None and not text[max(0, at - 8) : at].rstrip().endswith(opening[0])

    def _hole_before(self, fragment: _Fragment) -> re.Match[str] | None:
        return _HOLE_BEFORE.search(self._text, max(0, fragment.start - NEXT_TO), fragment.start)

    def _hole(self, fragment: _Fragment, fit: Fit) -> int:
        """The line to edit is the placeholder's, which may be below its heading."""
        if fit in (Fit.IS_NEW_STRING, Fit.IS_NEW_LINE):
            return fragment.start
        if fit in (Fit.RESUMES_AT, Fit.RESUMES_AFTER) and (ahead := self._hole_before(fragment)):
            return ahead.start()
        hole = _PLACEHOLDER_AFTER.match(self._text, fragment.end)
        return hole.start(1) if hole else fragment.end


def _is_phrase(text: str) -> bool:
    return len(text.encode(errors="replace")) >= _PHRASE and (" " in text or not text.isascii() or text[0] == "<")
