"""Finds the names of the tools that a response calls. No later request shows the calls of a run's last answer."""

from collections.abc import Iterable

from .counts import usage_fields
from .format import Body
from .table import VOCABULARY

_MAX_OBJECTS = 1_024  # that are looked at
_LONGEST_NAME = 256
_CALL_KEYS = frozenset({"tool_calls", "function_call", "functionCall", "toolUse"})  # each has a call, or a list of them
_ANSWER_KEYS = frozenset({"content", "output", "outputs", "steps", "tool_calls"})  # a whole answer stands under one
# The way to a call in a body, a stream's event or an SDK's object.
_ON_THE_WAY = _CALL_KEYS | _ANSWER_KEYS | {"response", "message", "interaction", "choices", "candidates", "parts"}
_ON_THE_WAY |= {"delta", "item", "step", "content_block", "contentBlockStart", "start"}


def tools_called(response: object) -> set[str] | None:
    """The model wrote these names. None if there is no answer in it, as when a log keeps only the usage."""
    names, has_answer = set[str](), False
    queue: list[tuple[str, object]] = [("response", response)]
    for under, value in queue:
        fields = usage_fields(value)
        if under in _CALL_KEYS or is_a_call(fields.get("type")):
            names.add((tool_name(fields) or "")[:_LONGEST_NAME])
            continue
        for key in _ON_THE_WAY.intersection(fields):
            if (inner := fields[key]) is not None:
                has_answer |= key in _ANSWER_KEYS
                each_one = inner if type(inner) is list else [inner]
                queue += [(key, each) for each in each_one[: _MAX_OBJECTS - len(queue)]]
    return names - {""} if names or has_answer else None


def as_response(names: Iterable[object]) -> dict[str, object]:
    """For an adapter that knows the names: the part of a response that says so."""
    return {"tool_calls": [{"name": name} for name in names]}


def is_a_call(kind: object) -> bool:
    """By a block's type."""
    return type(kind) is str and (kind in VOCABULARY.calls or kind.endswith("_call"))


def tool_name(subject: Body) -> str | None:
    """As its definition has it. The provider's own tools go by their type, and remote ones by their server."""
    inner = usage_fields(subject.get("function") or subject.get("custom"))
    name = inner.get("name") if inner else subject.get("server_label") or subject.get("name")
    if name is not None:
        return name if type(name) is str else None
    kind = subject.get("type")
    return kind.removesuffix("_call") if type(kind) is str and kind.endswith("_call") else None
