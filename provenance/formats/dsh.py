"""DeepSeek Harness's messages: what goes to the model, and what their sources say."""

import re
from collections.abc import Iterator
from typing import Any

_OUTSIDE = re.compile(r"(?:~|\$\w+_HOME|\.\.|[A-Za-z]:)?/")


def sent_part(message: dict[str, Any]) -> dict[str, Any]:
    """The message without its id and source, which the model is not sent."""
    sent, source = message.copy(), _source(message)
    sent.pop("id", None)
    sent.pop("source", None)
    if is_summary(source.get("kind"), source.get("plugin")):
        sent["role"] = "summary"
    return sent


def is_summary(kind: object, plugin: object) -> bool:
    """By those two fields of a message's source."""
    return kind == "compact-checkpoint" or (kind == "plugin" and plugin == "compact")


def vendor(provider: object) -> str:
    """Whose cache rules a route follows. Like a request in Chat format, an unknown one is taken for OpenAI's."""
    name = str(provider).lower()
    return "deepseek" if "deepseek" in name else "anthropic" if "anthropic" in name else "openai"


def may_have_notes(message: dict[str, Any]) -> bool:
    """Answers and tool results, which are most messages, say nothing about the context."""
    return message.get("role") not in ("assistant", "tool")


def instruction_changes(message: dict[str, Any]) -> Iterator[tuple[object, str, object]]:
    """Each file's scope, its category, and its digest or None if it was removed."""
    for change in _listed(message, "agent-instructions", "changes") or ():
        digest = None if change.get("action") == "remove" else [change.get("digest")]
        yield change.get("scope") or change.get("path"), category(str(change.get("path"))), digest


def skill_names(message: dict[str, Any]) -> list[object] | None:
    """None unless the message is a skill catalog."""
    entries = _listed(message, "skill-catalog", "entries")
    return None if entries is None else [entry.get("name") for entry in entries]


def announced_tools(message: dict[str, Any]) -> list[object]:
    blocks = message.get("content") if message.get("role") == "developer" else None
    blocks = [block for block in blocks if type(block) is dict] if type(blocks) is list else []
    return [block.get("toolName") for block in blocks if block.get("type") == "tool-addition"]


def category(path: str) -> str:
    """The host gives paths in the workspace relative to its root."""
    path = path.replace("\\", "/").removeprefix("./")
    if _OUTSIDE.match(path):
        return "outside-workspace"
    return "workspace-nested" if "/" in path else "workspace-root"


def _source(message: dict[str, Any]) -> dict[str, Any]:
    source = message.get("source")
    return source if type(source) is dict else {}


def _listed(message: dict[str, Any], kind: str, key: str) -> list[dict[str, Any]] | None:
    source = _source(message)
    if source.get("kind") != kind or type(source.get(key)) is not list:
        return None
    return [entry for entry in source[key] if type(entry) is dict]
