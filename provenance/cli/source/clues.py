"""Takes from a request the text around each change. A clue lives no longer than its request."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...formats import Request
from ...report.schema import FindingValue
from .changes import new_index
from .seen import Seen, Span

_MAX_TEXT = 200_000  # characters of one message that are looked at
_HEAD = 120  # characters: where only the start of a message can have come from a template
_TICKS = ("digits", "date", "tag")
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


def tool_named(name: str | None, tools: Sequence[Any]) -> tuple[int, Mapping[str, Any]] | None:
    """Its index, and the object that has its name and description."""
    for index, tool in enumerate(tools):
        if isinstance(tool, Mapping):
            for holder in (tool, *tool.values()):
                if isinstance(holder, Mapping) and holder.get("name") == name:
                    return index, holder
    return None


class Clues:
    """Those of one request. Making this adds the request to `seen`."""

    def __init__(self, request: Request, changes: Sequence[FindingValue], seen: Seen) -> None:
        self._request, self._changes = request, changes
        self._system = text_of(request.system)
        self._new_in_system = seen.add(self._system)
        self._new_in_messages: dict[int, Span | None] = {}
        self._new_in_tools: dict[int, Span | None] = {}
        changed = [self._position(each) for each in changes if each.index is not None]
        first_changed = min(changed, default=len(request.messages))
        # From the end, since most of a history was in the request before.
        for at in reversed(range(len(request.messages))):
            text = self._message(at)
            if at < first_changed and seen.has(text) and at < len(request.messages) - _LATEST:
                break
            self._new_in_messages[at] = seen.add(text)
        if not self._was_seen_whole(seen):
            self._new_in_tools = {at: seen.add(text_of(tool)) for at, tool in enumerate(request.tools)}

    def of(self, change: FindingValue) -> list[Clue]:
        ticks = change.detail in _TICKS
        match change.kind:
            case "system_changed" if self._new_in_system:
                return [Clue(self._system, *self._new_in_system, ticks)]
            case "tool_changed" if tool := tool_named(change.name, self._request.tools):
                span = self._new_in_tools.get(tool[0])
                return [Clue(text_of(self._request.tools[tool[0]]), *span)] if span else []
            case "message_changed" if change.detail not in ("ids", "reasoning", "media", "key_order"):
                at = self._position(change)
                if span := self._new_in_messages.get(at):
                    return [Clue(self._message(at), *span, ticks), *self._reminder(at)]
                return self._reminder(at)
            case "messages_inserted":  # what was put in, and what it pushed back
                at = self._position(change)
                return [Clue(self._message(each), 0, _HEAD) for each in (at, at + (change.count or 1))]
            case "messages_removed":
                return self._reminder(self._position(change))
            case "content_repeated" if change.origin != "tool_results":
                return self._repeated()
        return []

    def largest_new(self) -> Clue | None:
        texts = [self._message(at) for at, span in self._new_in_messages.items() if span]
        return Clue(max(texts, key=len), 0, _HEAD) if texts else None

    def _was_seen_whole(self, seen: Seen) -> bool:
        """Whether the tools are the usual ones, which saves reading them all."""
        tools = self._request.tools
        if any(each.kind.startswith("tool") for each in self._changes):
            return False
        return not tools or (seen.has(text_of(tools[0])) and seen.has(text_of(tools[-1])))

    def _reminder(self, at: int) -> list[Clue]:
        """Text that was taken off a late message is in the older request only. But the last message has it again."""
        last = len(self._request.messages) - 1
        if not last - _LATEST <= at < last:
            return []
        text = self._message(last)
        return [Clue(text, 0, len(text))]

    def _repeated(self) -> list[Clue]:
        texts = Counter(text for message in self._request.messages for text in _strings(message))
        repeated = [text for text, count in texts.items() if count > 1]
        return [Clue(max(repeated, key=lambda text: len(text) * texts[text])[:_MAX_TEXT], 0, _HEAD)] if repeated else []

    def _position(self, change: FindingValue) -> int:
        return new_index(change, self._changes) - self._request.leading_system_count

    def _message(self, at: int) -> str:
        return text_of(self._request.messages[at]) if 0 <= at < len(self._request.messages) else ""
