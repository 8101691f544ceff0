"""A system prompt or a first message in, its fingerprints out."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..model.message import Mark
from ..model.reuse import TextReuse
from ..model.text import CHUNK, Section, Text
from ..safety.fingerprint import chunk_numbers, digest, fingerprint
from ..safety.limits import Budget, Refused
from .data import DataSplitter, Json
from .likeness import likeness_of
from .lines import all_lines
from .markers import is_only_marker, marker_of, unmarked
from .reuse.json_spans import remember
from .reuse.names import NameFilter
from .reuse.raw_digest import raw_digest
from .splitter import text_of
from .weight import utf8, weigh

Sections = Sequence[tuple[str, str]]
_WIDE_SPACES = "\u00a0\u2009\u202f\u3000"
_DIGITS = b"0123456789"
_NOT_DIGITS = bytes(range(256)).translate(None, _DIGITS)


def reduce_text(
    messages: Sequence[Any],
    sections: Sections | None,
    earlier: Text | None,
    names: NameFilter,
    budget: Budget,
    strict: bool = True,
    others: Iterable[Text] = (),
) -> Text:
    """`strict` refuses a block that is neither text nor an object. It may also be one of the `others` again."""
    messages, raw = raw_digest(messages)
    if sections is not None:
        (_, sections), raw = raw_digest((raw, sections))
    if earlier and earlier.reuse.raw == raw:
        return earlier
    if same := next((text for text in others if text.reuse.raw == raw), None):
        return same

    blocks = _Blocks(budget, strict)
    for number, message in enumerate(messages, 1):
        blocks.add_message(message, number)
    text = "".join(blocks.texts)
    rest = fingerprint(blocks.other) if blocks.other else b""
    chunks = chunk_numbers(text, CHUNK)
    ignoring_shape = digest(chunks.tobytes() + rest)
    exact: bytes = ignoring_shape
    if text or rest:
        exact = fingerprint((ignoring_shape, blocks.shape, blocks.splitter.key_order))
    spaceless = _spaceless(text)
    letters = spaceless.translate(None, _DIGITS)
    ignoring_digits = digest(letters + rest)
    same_letters = earlier is not None and earlier.ignoring_digits == ignoring_digits
    lines, passages = all_lines(blocks.encoded, earlier)
    return Text(
        weight=blocks.weight + len(blocks.other),
        characters=len(text),
        marks=tuple(blocks.marks),
        wrapped_for_marker=blocks.wrapped_for_marker,
        exact=exact,
        ignoring_shape=ignoring_shape,
        ignoring_whitespace=digest(spaceless + rest),
        ignoring_digits=ignoring_digits,
        digits=digest(spaceless.translate(None, _NOT_DIGITS)),
        likeness=earlier.likeness if earlier and same_letters else likeness_of(letters, rest),
        chunks=chunks,
        lines=lines,
        blocks=blocks.fingerprints,
        block_ends=blocks.ends,
        sections=_sections_of(spaceless, sections, names),
        reuse=TextReuse(raw, passages, remember(messages, "system")),
    )


def reduce_sections(sections: Sections, names: NameFilter) -> dict[bytes, Section]:
    """Sections of one name count as one."""
    texts: dict[str, list[str]] = {}
    for name, text in sections:
        if text:
            texts.setdefault(name, []).append(text)
    return {
        fingerprint(name): Section(names.safe_section(name), fingerprint(parts), weigh(utf8("".join(parts))))
        for name, parts in texts.items()
    }


class _Blocks:
    """Gathers the text of some messages, and sets aside how it was split and marked."""

    def __init__(self, budget: Budget, strict: bool) -> None:
        self.splitter = DataSplitter(budget)
        self.texts: list[str] = []
        self.encoded: list[bytes] = []  # of every block, so that each keeps its number
        self.fingerprints: list[tuple[bytes, int]] = []
        self.ends: list[tuple[int, int]] = []
        self.shape: list[Any] = []
        self.other: list[Any] = []  # blocks that are not text
        self.marks: list[Mark] = []
        self.characters = self.weight = self.wrapped_for_marker = 0
        self._strict = strict

    def add_message(self, message: Json, number: int) -> None:
        blocks = _as_blocks(message.get("content"))
        self.splitter.budget.spend(len(blocks), 0)
        marks = len(self.marks)
        content_blocks = 0
        for block in blocks:
            if not is_only_marker(block):
                self.encoded.append(b"")
                self._add_block(block)
                content_blocks += 1
            self._add_marker(block)
        if content_blocks == 1 and len(self.marks) > marks:
            self.wrapped_for_marker += number
        self._add_marker(message)
        self.shape.append(self.splitter.data(unmarked(message) | {"content": ""}, 0))

    def _add_block(self, block: Any) -> None:
        if type(block) is str:
            self._add_text(block, None)
        elif type(block) is not dict:
            if self._strict:
                raise Refused("malformed")
        elif (text := text_of(block)) is not None:
            self._add_text(text, block)
        else:
            self.other.append(self.splitter.data(unmarked(block), 1))

    def _add_text(self, text: str, block: Json | None) -> None:
        if not text:
            return
        self.splitter.budget.read(len(text))
        encoded = self.encoded[-1] = utf8(text)
        self.texts.append(text)
        self.fingerprints.append((digest(encoded), len(text)))
        self.characters += len(text)
        self.weight += weigh(encoded)
        self.ends.append((self.characters, self.weight))
        self.shape.append((len(text), block and self.splitter.data(unmarked(block) | {"text": ""}, 1)))

    def _add_marker(self, block: object) -> None:
        if type(block) is dict and (mark := marker_of(block)):
            mark.weight = self.weight
            self.marks.append(mark)


def _as_blocks(content: object) -> Sequence[Any]:
    if content is None:
        return ()
    return content if isinstance(content, list | tuple) else (content,)


def _spaceless(text: str) -> bytes:
    if not text.isascii():
        for space in _WIDE_SPACES:
            text = text.replace(space, "")
    return utf8(text).translate(None, b" \t\n\r\f\v")


def _sections_of(spaceless: bytes, sections: Sections | None, names: NameFilter) -> dict[bytes, Section] | None:
    """A later listener may have replaced the prompt, so sections count only if they add up to it."""
    if not sections or _spaceless("".join(text for _, text in sections)) != spaceless:
        return None
    return reduce_sections(sections, names)
