"""What happened to the previous request's tools, and which tool a call or result belongs to."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress, count
from operator import is_not

from ..model.change import Change
from ..model.message import Message, Tool
from ..model.observation import Observation, Toolset

ByName = dict[object, Tool]
_CALLS_LOOK_BACK = 256  # messages


def is_reordering(old: Toolset, new: Toolset) -> bool:
    """Whether they are the very same records, as a tool that is unchanged is not reduced again, and no namesakes."""
    return old.known is new.known and new.known.named_apart


def tool_changes(old: list[Tool], new: list[Tool], is_only_reordered: bool) -> list[Change]:
    if is_only_reordered:
        index = next(compress(count(), map(is_not, old, new)), None)
        return [] if index is None else [Change("tools_reordered", index=index)]
    before, after = _by_name(old), _by_name(new)
    placed = [*_removed_and_edited(before, after), *_added(before, after)]
    if (moved := _first_moved(before, after)) is not None:
        placed.insert(0, (moved, Change("tools_reordered", index=moved)))
    return [change for _, change in sorted(placed, key=lambda pair: pair[0])]


def _by_name(tools: list[Tool]) -> ByName:
    """Namesakes are told apart by their order."""
    named: ByName = {tool.identity: tool for tool in tools}
    if len(named) == len(tools):
        return named
    named, seen = {}, Counter[int]()
    for tool in tools:
        namesakes = seen[tool.identity]
        named[(tool.identity, namesakes) if namesakes else tool.identity] = tool
        seen[tool.identity] += 1
    return named


def _first_moved(before: ByName, after: ByName) -> int | None:
    """Among the tools that both have. The index is in `before`."""
    new_order = filter(before.__contains__, after)
    for index, key in enumerate(before):
        if key in after and next(new_order) != key:
            return index
    return None


def _removed_and_edited(before: ByName, after: ByName) -> Iterator[tuple[int, Change]]:
    for index, (key, tool) in enumerate(before.items()):
        if key not in after:
            yield index, Change("tool_removed", name=tool.name)
        elif tool.exact != after[key].exact:
            yield from ((index, change) for change in _edits(tool, after[key]))


def _added(before: ByName, after: ByName) -> Iterator[tuple[int, Change]]:
    for index, (key, tool) in enumerate(after.items()):
        # One that is loaded on demand, and stands in no prefix, arrives with the history like any other append.
        if key not in before and (tool.prefix or tool.in_system):
            yield index, Change("tool_added", name=tool.name)


def _edits(old: Tool, new: Tool) -> Iterator[Change]:
    if old.description != new.description:
        yield Change("tool_changed", name=old.name, detail="description")
    if old.schema != new.schema:
        yield Change("tool_changed", name=old.name, detail="schema")
    if old.description == new.description and old.schema == new.schema:
        yield Change("tool_changed", name=old.name, detail="key_order")


def named_tools_weight(old: Observation, new: Observation) -> int:
    """Of the tools that both have, by name."""
    return sum([min(before.weight, after.weight) for before, after in _namesakes(old, new)])


def alike_tools_weight(old: Observation, new: Observation) -> int:
    """Unrelated agents both have a `search`, so a name alone does not make two tools the same."""
    alike = [(a, b) for a, b in _namesakes(old, new) if a.description == b.description or a.schema == b.schema]
    return sum([min(a.weight, b.weight) for a, b in alike])


def _namesakes(old: Observation, new: Observation) -> list[tuple[Tool, Tool]]:
    before = _by_name(old.tools.items)
    return [(before[key], tool) for key, tool in _by_name(new.tools.items).items() if key in before]


def declared_names(request: Observation) -> dict[int, str]:
    return {tool.identity: tool.name for tool in request.tools.items}


def tools_called(messages: list[Message], calls: set[int], declared: dict[int, str]) -> dict[int, str | None]:
    """The tool of each of these calls, as far as it is among the latest messages."""
    found: dict[int, str | None] = {}
    for message in reversed(messages[-_CALLS_LOOK_BACK:]):
        if len(found) == len(calls):
            break
        for piece in reversed(message.pieces):
            if piece.call in calls and piece.origin == "assistant":
                found.setdefault(piece.call, declared.get(piece.tool, piece.name))
    return found
