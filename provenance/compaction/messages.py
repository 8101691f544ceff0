"""Messages of any format in, pieces of text out, each marked with how much it matters."""

import json
import re
from typing import Any, Literal, NamedTuple

from provenance.compaction.limits import MAX_CHARACTERS, MAX_DEPTH, MAX_NODES, check
from provenance.compaction.text import SECRET_NAME

FORMATS = ("anthropic", "openai-chat", "openai-responses", "dsh")
SHORT_CHARACTERS, SHORT_LINES = 1000, 20  # tool text beyond either is bulk

# "opened" and "edited" are a tool's path argument. Values in "diff" and "bulk" are not counted.
Origin = Literal["user", "prose", "command", "argument", "opened", "edited", "result", "diff", "bulk"]

PATH_KEYS = {"path", "paths", "file", "files", "filepath", "filename", "notebookpath", "targetfile", "relativepath"}
KEY_ORIGINS: dict[str, Origin] = {
    **dict.fromkeys(("command", "commands", "cmd"), "command"),
    **dict.fromkeys(("oldstring", "newstring", "oldstr", "newstr", "oldtext", "newtext"), "diff"),
    **dict.fromkeys(("content", "contents", "filetext", "newsource", "inserttext", "patch", "diff"), "bulk"),
    **dict.fromkeys(("offset", "limit", "timeout", "timeoutms", "viewrange", "insertline", "workdir"), "bulk"),
}
EDIT_WORDS = {"write", "edit", "editor", "multiedit", "create", "patch", "replace", "append", "save", "update"}
NAME_WORD = re.compile(r"[A-Za-z][a-z]*+")
PATCHED = re.compile(r"\*\*\* (?:Add File|Update File|Move to): ([^\n]++)")
REDIRECTED = re.compile(r"(?: >>?+ ?|\btee (?:-a )?)['\"]?+(?!/dev/)([\w~./-]++)")
SED_IN_PLACE = re.compile(r"sed -i\S{0,9}+(?: -\w| '[^']{0,200}+'| \"[^\"]{0,200}+\"| s/\S{1,200}+){1,9}+ ([\w~./-]++)")


class Piece(NamedTuple):
    message: int
    origin: Origin
    text: str


def field(item: object, name: str) -> Any:
    """A key of a dict, or an attribute of an SDK object."""
    return item.get(name) if isinstance(item, dict) else getattr(item, name, None)


def word(item: object, name: str) -> str:
    value = item.get(name) if isinstance(item, dict) else getattr(item, name, None)
    return value if isinstance(value, str) else ""


def is_short(text: str) -> bool:
    return len(text) <= SHORT_CHARACTERS and text.count("\n") <= SHORT_LINES


def speaker(message: object) -> Origin | None:
    """None for what the host sends again anyway, so that a summary cannot lose it."""
    role, source = word(message, "role"), field(message, "source")
    if role != "user":
        return None if role in ("system", "developer") else "result" if role in ("tool", "function") else "prose"
    kind = "user" if source is None else word(source, "kind")
    if kind == "compact-checkpoint" or (kind == "plugin" and word(source, "plugin") == "compact"):
        return "prose"
    return "user" if kind == "user" else "result" if kind == "tool" else None


class Reader:
    """One walk for all formats, as their block types do not clash. The caps count across calls of `read`."""

    def __init__(self) -> None:
        self.nodes = self.characters = self.index = 0
        self.pieces: list[Piece] = []

    def read(self, messages: list[Any] | tuple[Any, ...], everything: bool = False) -> list[Piece]:
        self.pieces = []
        for self.index, message in enumerate(messages):
            plain = isinstance(message, dict) and message.keys() == {"role", "content"}  # saves most of the time
            self.walk(message["content"] if plain else message, speaker(message) or ("bulk" if everything else None), 0)
        return self.pieces

    def step(self, depth: int) -> None:
        self.nodes += 1
        if self.nodes > MAX_NODES or depth > MAX_DEPTH:
            check(self.nodes, MAX_NODES, "messages, blocks and arguments")
            check(depth, MAX_DEPTH, "levels of nesting")

    def add(self, origin: Origin, text: str) -> None:
        self.characters += len(text)
        check(self.characters, MAX_CHARACTERS, "characters")
        self.pieces.append(Piece(self.index, origin, text))

    def walk(self, node: object, origin: Origin | None, depth: int) -> None:
        self.step(depth)
        if isinstance(node, str):
            if origin == "result" and (not is_short(node) or node.startswith("<path>")):  # the latter is a file's text
                self.add("bulk", node)
            elif origin == "result" and node.startswith(("{", "[")):
                self.data(self.parse(node), "result", None, depth + 1)
            elif origin:
                self.add(origin, node)
        elif isinstance(node, list | tuple):
            for item in node:
                self.walk(item, origin, depth + 1)
        elif node is not None:
            self.block(node, origin, depth + 1)

    def block(self, node: object, origin: Origin | None, depth: int) -> None:
        kind = word(node, "type").replace("-", "_")
        if kind.endswith(("tool_use", "_call")) or kind in ("function", "custom"):
            self.call(field(node, kind) or node, kind, depth)
        elif kind.endswith(("tool_result", "_call_output")):
            self.walk(field(node, "content") or field(node, "output"), "result", depth)
        elif kind in ("text", "input_text", "output_text"):
            self.walk(word(node, "text"), origin, depth)
        elif kind not in ("reasoning", "thinking"):
            self.walk(field(node, "content") or word(node, "text") or word(node, "stdout") or None, origin, depth)
            for name in ("tool_calls", "function_call"):
                calls = field(node, name) or ()
                for call in calls if isinstance(calls, list | tuple) else [calls]:
                    self.call(field(call, "function") or field(call, "custom") or call, "", depth)

    def call(self, call: object, kind: str, depth: int) -> None:
        given = next(filter(None, (field(call, key) for key in ("arguments", "input", "action", "operation"))), None)
        arguments = self.parse(given) if isinstance(given, str) else getattr(given, "__dict__", given)
        name = NAME_WORD.findall((word(call, "name") or kind)[:128])
        edits = not EDIT_WORDS.isdisjoint(map(str.lower, name)) and word(arguments, "command") != "view"
        self.data(arguments, "argument", "edited" if edits else "opened", depth)

    def parse(self, text: str) -> object:
        self.characters += len(text)
        check(self.characters, MAX_CHARACTERS, "characters")
        try:
            return json.loads(text, parse_float=str, parse_int=str)  # 12.50 keeps its last zero
        except (ValueError, RecursionError):
            return text

    def data(self, node: object, origin: Origin, path_origin: Origin | None, depth: int) -> None:
        """The values of a call's arguments (with `path_origin`) or of a JSON result. Their keys are the tool's own."""
        self.step(depth)
        if isinstance(node, dict):
            for key, value in node.items():
                name = key[:128].lower().replace("_", "") if isinstance(key, str) else ""
                inner = origin if not path_origin else path_origin if name in PATH_KEYS else KEY_ORIGINS.get(name)
                self.data(None if SECRET_NAME.search(name) else value, inner or origin, path_origin, depth + 1)
        elif isinstance(node, list | tuple):
            for item in node:
                self.data(item, origin, path_origin, depth + 1)
        elif isinstance(node, float) or (type(node) is int and node.bit_length() < 256):
            self.add(origin, str(node))
        elif isinstance(node, str):
            short = is_short(node)
            self.add(origin if short else "bulk", node)
            written = PATCHED.findall(node) if path_origin else []
            if origin == "command":  # after the first line of a long command comes a script or a file's text
                line = node if short else node[:SHORT_CHARACTERS].partition("\n")[0]
                self.add("command", "" if short else line)
                if ">" in line or "tee " in line or "sed " in line:
                    written += [path for path in REDIRECTED.findall(line) if not path.replace(".", "").isdigit()]
                    written += SED_IN_PLACE.findall(line)
            for path in written:
                self.step(depth)
                self.add("edited", path)
