"""Takes from a request the text around each change. A clue lives no longer than its request."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ...formats import Request
from ...report.schema import FindingValue
from .changes import new_index
from .outline import Clauses, Outline, Outlines

_MAX_TEXT = 200_000  # characters of one message that are looked at
_HEAD = 120  # characters: where only the start of a message can have come from a template
_TICKS = ("digits", "date", "tag")
_NOT_IN_TEXT = ("ids", "reasoning", "media", "key_order", "shape")
_NO_TEXT = {
    "type",
    "role",
    "id",
    "call_id",
    "tool_call_id",
    "tool_use_id",
    "cache_control",
    "signature",
    "data",
    "status",
}
_LATEST = 5  # messages: a reminder that is taken off one of these has moved on to the last


@dataclass(slots=True, repr=False)
class Clue:
    text: str
    start: int  # the change is somewhere from here
    end: int  # to here
    ticks: bool = False  # what changed is a short value, such as a time, which no source has


def text_of(value: object) -> str:
    """All the text of a message or tool, with a line break between its strings."""
    return "\n".join(_strings(value))[:_MAX_TEXT]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if key not in _NO_TEXT:
                yield from _strings(item)
    elif isinstance(value, Sequence) and not isinstance(value, bytes):
        for item in value:
            yield from _strings(item)


def _tool_named(name: str | None, tools: Sequence[Any]) -> tuple[int, Mapping[str, Any]] | None:
    """Its index, and the object that has its name and description."""
    for index, tool in enumerate(tools):
        if isinstance(tool, Mapping):
            for holder in (tool, *tool.values()):
                if isinstance(holder, Mapping) and holder.get("name") == name:
                    return index, holder
    return None


class Clues:
    """Those of one request. `old` is the outline of the request that it was compared with."""

    def __init__(self, request: Request, changes: Sequence[FindingValue], old: Outline | None, kept: Outlines) -> None:
        self._request, self._changes, self._old = request, changes, old
        self._system = text_of(request.system)
        self._shared = self._shared_messages(kept)
        messages = old.messages[: self._shared] if old else []
        messages += [kept.clauses(self._message(at)) for at in range(self._shared, len(request.messages))]
        if old and not any(change.kind.startswith("tool") for change in changes):
            tools = old.tools
        else:
            tools = [kept.clauses(text_of(tool)) for tool in request.tools]
        self.outline = Outline(kept.clauses(self._system), tools, messages)

    def of(self, change: FindingValue) -> list[Clue]:
        if change.kind == "content_repeated":
            return [] if change.origin == "tool_results" else self._repeated()
        if self._old is None or change.detail in _NOT_IN_TEXT:
            return []
        if change.kind == "system_changed":
            return [_between(self._old.system, self.outline.system, self._system, change)]
        if change.kind == "tool_changed" and (tool := _tool_named(change.name, self._request.tools)):
            text, new = text_of(self._request.tools[tool[0]]), self.outline.tools[tool[0]]
            return [max((_between(old, new, text, change) for old in self._old.tools), key=lambda clue: clue.start)]
        return list(self._in_history(change, self._old)) if change.kind.startswith("message") else []

    def description_of(self, name: str | None) -> str:
        tool = _tool_named(name, self._request.tools)
        return text_of(tool[1].get("description")) if tool else ""

    def largest_new(self) -> Clue:
        texts = map(self._message, range(self._shared, len(self._request.messages)) if self._old else ())
        return Clue(max(texts, key=len, default=""), 0, _HEAD)

    def _in_history(self, change: FindingValue, outline: Outline) -> Iterator[Clue]:
        """The likelier first."""
        messages, leading = self.outline.messages, self._request.leading_system_count
        old, at = outline.messages[(change.index or 0) - leading], new_index(change, self._changes) - leading
        is_edited = change.kind == "message_changed"
        if change.kind == "messages_inserted":
            yield Clue(self._message(at), 0, _HEAD)
        if not (is_edited and old.starts_like(messages[at])):
            # A block of files, or a reminder, that is always put after the history moves with each turn.
            moved = (later for later in range(at + 1, len(messages)) if old.starts_like(messages[later]))
            yield from (Clue(self._message(later), 0, _HEAD) for later in islice(moved, 1))
        if not is_edited:
            return
        clue = _between(old, messages[at], self._message(at), change)
        is_cut_short = clue.end == len(clue.text) and len(messages[at].numbers) <= len(old.numbers)
        if is_cut_short and len(messages) - _LATEST <= at < len(messages) - 1:
            # What was taken off is in the older request only. If it is a reminder, the last message has it again.
            last = self._message(len(messages) - 1)
            yield Clue(last, 0, len(last))
        yield clue

    def _shared_messages(self, kept: Outlines) -> int:
        """How many need not be read again."""
        if self._old is None or self._request.server_history is not None:
            return 0
        leading = self._request.leading_system_count
        changed = [
            each.index - leading for each in self._changes if each.kind != "tools_reordered" and each.index is not None
        ]
        count = min(len(self._old.messages), len(self._request.messages), *changed)
        return count if count > 0 and kept.clauses(self._message(count - 1)) is self._old.messages[count - 1] else 0

    def _repeated(self) -> list[Clue]:
        texts = Counter(text for message in self._request.messages for text in _strings(message))
        repeated = [text for text, count in texts.items() if count > 1]
        return [Clue(max(repeated, key=lambda text: len(text) * texts[text])[:_MAX_TEXT], 0, _HEAD)] if repeated else []

    def _message(self, at: int) -> str:
        return text_of(self._request.messages[at])


def _between(old: Clauses, new: Clauses, text: str, change: FindingValue) -> Clue:
    return Clue(text, *new.parting(old, text), ticks=change.detail in _TICKS)
