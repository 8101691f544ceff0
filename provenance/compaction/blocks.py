"""Walks a message whose blocks have types, as `formats` gives them, for its text, calls and results."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from ..formats import dsh
from ..formats.builtin import listed
from ..formats.table import VOCABULARY

Author = Literal["user", "assistant", "tool", "host"]
ROLES: dict[str, Author] = {"user": "user", "tool": "tool", "function": "tool", "system": "host", "developer": "host"}


class Utterance(NamedTuple):
    kind: Author | Literal["call", "encrypted"]
    content: Any = None  # text; or the data of a call or a result
    name: str = ""


def field(item: object, *names: str) -> Any:
    """The first of these keys of a dict, or attributes of an SDK object, that is there."""
    for name in names:
        value = item.get(name) if isinstance(item, (dict, Mapping)) else getattr(item, name, None)
        if value is not None:
            return value
    return None


def word(item: object, name: str) -> str:
    value = field(item, name)
    return value if isinstance(value, str) else ""


def speaker(message: object) -> Author:
    role, source = word(message, "role"), field(message, "source")
    if role != "user" or source is None:
        return ROLES.get(role, "assistant")
    kind = word(source, "kind")
    return "assistant" if dsh.is_summary(kind, word(source, "plugin")) else ROLES.get(kind, "host")


def blocks(node: object, who: Author, step: Callable[[int], None], depth: int = 0) -> Iterator[Utterance]:
    """`step` is told of each part, and raises past a cap. Providers name their own tools' blocks by a suffix."""
    step(depth)
    kind = "" if isinstance(node, str) else word(node, "type")
    if isinstance(node, str):
        yield Utterance(who, node)
    elif (items := listed(node)) is not None:
        for item in items:
            yield from blocks(item, who, step, depth + 1)
    elif kind in VOCABULARY.calls or kind.endswith("_call"):
        yield call(field(node, kind) or node, kind)
    elif kind in VOCABULARY.results or kind.endswith(("_tool_result", "_call_output")):
        yield from blocks(field(node, "content", "output"), "tool", step, depth + 1)
    elif kind == "json":
        yield Utterance("tool", field(node, "value"))
    elif kind == "compaction" and not field(node, "content"):
        yield Utterance("encrypted")
    elif node is not None and kind not in VOCABULARY.reasoning:
        yield from blocks(field(node, "content", "text", "stdout"), who, step, depth + 1)
        if calls := field(node, "tool_calls", "function_call"):
            yield from (call(field(each, "function", "custom") or each) for each in listed(calls) or [calls])


def call(node: object, kind: str = "") -> Utterance:
    return Utterance("call", field(node, "arguments", "input", "action", "operation"), word(node, "name") or kind)
