"""Where a change is in a log: the two records that were compared, and the JSON path in the later one's body."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...call import Call
from ...formats import FORMATS, read_body
from ...hosts.latest import Latest
from ...model.language import tr
from ...report.hints import Subject
from ...report.schema import FindingValue, PaidAgain
from ...safety.guard import contained
from .changes import new_index, topic_of

Number = tuple[int | None, int | None]  # a conversation's, and a request's in it

_MAX_REQUESTS = 50_000  # the latest, whose places are kept: about 15 MB
_MAX_TOPICS = 256
# A path has only these words and numbers, and never a key that the user chose.
_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_TOOL_KEYS = (
    "tools",
    "functions",
    "toolConfig",
    "functionDeclarations",
    "function_declarations",
    "function",
    "toolSpec",
)
_BLOCK_KEYS = ("content", "parts")


class _Record(NamedTuple):
    place: object
    earlier: object
    number: Number  # as its own conversation has it, which findings go by
    paths: Mapping[object, str]  # by topic


class RecordFinder:
    """A place is anything that prints as one."""

    def __init__(self) -> None:
        self._latest = Latest[Number | None, _Record](_MAX_REQUESTS)  # by the summary's numbers
        self._first: dict[object, _Record] = {}  # of each topic, for when its dearest is long gone

    def see(self, call: Call, body: Mapping[str, Any], format: str, place: object) -> None:
        """Takes a request that has just been observed."""
        if not call.observed:
            return
        earlier, changes = self._latest.get(call.compared_with), call.changes
        paths: dict[object, str] = {}
        record = _Record(place, earlier.place if earlier else None, (call.conversation, call.request), paths)
        for change in reversed(changes):
            with contained():
                paths[topic_of(change)] = _address(change, changes, body, format)
            if len(self._first) < _MAX_TOPICS:
                self._first.setdefault(topic_of(change), record)
        self._latest.add(call.place, record)

    def lines(self, subject: Subject) -> list[str]:
        if isinstance(subject, PaidAgain):
            dearest = subject.dearest or subject
            change, record = subject.by, self._latest.get((dearest.conversation, dearest.request))
        else:
            number = subject.conversation, subject.request
            change, record = subject, next((each for each in self._latest.values() if each.number == number), None)
        topic = change and topic_of(change)
        if record is None or topic not in record.paths:
            record = self._first.get(topic, record)
        if record is None:
            return []
        earlier, later, path = record.earlier, record.place, record.paths.get(topic)
        if earlier is None:
            return [tr("Record: {place}", place=later)]
        if path:
            return [tr("Records: {earlier}, then {later}, at {path}", earlier=earlier, later=later, path=path)]
        return [tr("Records: {earlier}, then {later}", earlier=earlier, later=later)]


def _address(change: FindingValue, changes: Sequence[FindingValue], body: Mapping[str, Any], format: str) -> str:
    history = FORMATS[format].history_key
    if change.kind == "system_changed":
        parts = [(key, body[key]) for key in _SYSTEM_KEYS if body.get(key)]
        leading = read_body(body, FORMATS[format]).leading_system_count
        return _inside([*parts, *((f"{history}[{at}]", body[history][at]) for at in range(leading))], change)
    if change.kind.startswith("tool"):
        paths = [path for key in _TOOL_KEYS if key in body for path in _tools_named(change.name, key, body[key])]
        return next(iter(paths), "tools" if "tools" in body else "")
    if change.index is not None:
        at, messages = new_index(change, changes), body[history]
        if isinstance(messages, str) or at >= len(messages):
            return history
        path = f"{history}[{at}]"
        return _inside([(path, messages[at])], change) if change.kind == "message_changed" else path
    name = "model" if change.kind == "model_changed" else change.name
    return name if change.kind in ("model_changed", "setting_changed") and name and name in body else ""


def _inside(parts: Sequence[tuple[str, Any]], change: FindingValue) -> str:
    blocks = [block for path, value in parts for block in _blocks(path, value)]
    block = 0 if len(blocks) == 1 else change.block
    if block is None or block >= len(blocks):
        return parts[0][0] if parts else ""
    return tr("{path}, line {line}", path=blocks[block], line=change.line) if change.line else blocks[block]


def _blocks(path: str, value: object) -> list[str]:
    if isinstance(value, Mapping):
        return next((_blocks(f"{path}.{key}", value[key]) for key in _BLOCK_KEYS if value.get(key)), [path])
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [f"{path}[{at}]" for at in range(len(value))]
    return [path]


def _tools_named(name: str | None, path: str, value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        if name and value.get("name") == name:
            yield path
        for key in _TOOL_KEYS:
            if key in value:
                yield from _tools_named(name, f"{path}.{key}", value[key])
    elif isinstance(value, Sequence) and not isinstance(value, str):
        for at, item in enumerate(value):
            yield from _tools_named(name, f"{path}[{at}]", item)
