"""Cuts messages into excerpts of text, each marked with where it came from."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ..formats import FORMATS
from ..formats.builtin import listed, members
from . import shell, words
from .blocks import Utterance, blocks, speaker
from .limits import MAX_CHARACTERS, MAX_DEPTH, MAX_PARTS, NotAudited, check
from .text import SECRET_KEY, unescape
from .typed import PRINTED_LINE, split_message

SHORT_CHARACTERS, SHORT_LINES = 1000, 20  # the values of longer tool text are not counted

# "opened", "edited" and "moved" are a path that a tool was given. "uncounted" text is searched only for locators.
Standing = Literal["typed", "counted", "uncounted", "opened", "edited", "moved"]
NAME_WORD = re.compile(r"[A-Za-z][a-z]*+")
PATCHED = re.compile(r"\*\*\* (?:Add File|Update File|Move to): ([^\n]++)")


class Excerpt(NamedTuple):
    message: int
    standing: Standing
    text: str
    before: str = ""  # where a moved file was


class HistoryCutter:
    """Reads the messages of one audit, within its caps. Runs no iterator of the caller's."""

    def __init__(self, format: str) -> None:
        self.to_common = FORMATS[format].to_common if format in FORMATS else None
        self.excerpts: list[Excerpt] = []
        self.index = self.parts = self.characters = 0

    def blocks_of(self, message: object) -> list[Utterance]:
        if self.to_common and not isinstance(message, str):
            parts = listed(message)  # a summary may come without its message
            fields = members(message) if parts is None else {"role": "assistant", "parts": parts, "content": parts}
            message = self.to_common(dict(fields or {}))
        return list(blocks(message, speaker(message), self.step))

    def whole_text(self, found: list[Utterance]) -> str:
        """Of a summary or of kept messages, where a value counts wherever it stands."""
        return "\n".join(unescape(text) for block in found for _, text in self.leaves(block.content))

    def cut(self, history: list[Any]) -> list[Excerpt]:
        messages = list(map(self.blocks_of, history))
        if history and not any(messages):  # as when `format` is wrong: "nothing was lost" would mislead
            raise NotAudited("the history has no readable text")
        for self.index, message in enumerate(messages):
            for block in message:
                if block.kind == "call":
                    self.call(block.name, block.content)
                elif block.kind == "tool":
                    self.result(block.content)
                elif block.kind in ("user", "assistant"):  # the host sends its own text again, so none of it is lost
                    self.speech(block.content, by_user=block.kind == "user")
        return self.excerpts

    def step(self, depth: int, characters: int = 0) -> None:
        self.parts += 1
        self.characters += characters
        check(depth, MAX_DEPTH, "levels of nesting")
        check(self.parts, MAX_PARTS, "blocks and items")
        check(self.characters, MAX_CHARACTERS, "characters")

    def add(self, standing: Standing, text: str, before: str = "") -> None:
        if text:
            self.excerpts.append(Excerpt(self.index, standing, text, before))
            check(len(self.excerpts), MAX_PARTS, "blocks and items")

    def speech(self, text: str, by_user: bool) -> None:
        self.step(0, len(text))
        typed, prose = split_message(unescape(text)) if by_user else ("", unescape(text))
        self.add("counted", prose)
        self.add("typed", typed)

    def result(self, content: object) -> None:
        texts = [text for _, text in self.leaves(self.parsed(content, SHORT_CHARACTERS))]
        self.add("uncounted", "\n".join(texts))
        if sum(map(len, texts)) <= SHORT_CHARACTERS:  # several lines are a listing, a log or a file's text
            answer = "\n".join(text for text in texts if "\n" not in text.strip() and not PRINTED_LINE.match(text))
            self.add("counted", unescape(answer))

    def call(self, tool: str, arguments: object) -> None:
        """Only paths and commands count. Other arguments are the tool's own options, or the text of a file."""
        leaves = list(self.leaves(self.parsed(arguments, MAX_CHARACTERS)))
        editing = not words.EDITING_TOOL_WORDS.isdisjoint(map(str.lower, NAME_WORD.findall(tool[:128])))
        path_standing: Standing = "edited" if editing and ("command", "view") not in leaves else "opened"
        for key, text in leaves:
            if key in words.PATH_ARGUMENTS:
                self.add(path_standing, text)
            elif key in words.COMMAND_ARGUMENTS and not editing and not text.startswith("*** Begin Patch"):
                self.command(text)
            for path in PATCHED.findall(text):
                self.add("edited", path)

    def command(self, text: str) -> None:
        text = shell.without_heredocs(text)
        is_short = len(text) <= SHORT_CHARACTERS and text.count("\n") <= SHORT_LINES
        self.add("counted", unescape(text if is_short else text.partition("\n")[0][:SHORT_CHARACTERS]))
        for program in shell.simple_commands(text):
            self.step(0)
            for path in shell.written(program):
                self.add("edited", path)
            for old, new in shell.moved(program):
                self.add("moved", new, before=old)

    def parsed(self, content: object, longest: int) -> object:
        """Arguments and results often come as JSON text."""
        if not isinstance(content, str) or len(content) > longest or not content.startswith(("{", "[")):
            return content
        self.step(0, len(content))
        try:
            return json.loads(content, parse_float=str, parse_int=str)  # 12.50 keeps its last zero
        except (ValueError, RecursionError):
            return content

    def leaves(self, node: object, key: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
        """The strings and numbers of some data, each with the key that it stands under. Credentials are left out."""
        self.step(depth, len(node) if isinstance(node, str) else 0)
        is_number = isinstance(node, float) or (type(node) is int and node.bit_length() < 256)
        if isinstance(node, str):
            yield key, node
        elif is_number or hasattr(type(node), "__fspath__"):
            yield key, str(node)
        elif (items := listed(node)) is not None:
            for item in items:
                yield from self.leaves(item, key, depth + 1)
        else:
            for name, value in (members(node) or getattr(node, "__dict__", {})).items():
                inner = name[:128].lower().replace("_", "") if isinstance(name, str) else ""
                if not str(name).startswith("_") and not SECRET_KEY.search(inner):
                    yield from self.leaves(value, inner, depth + 1)
