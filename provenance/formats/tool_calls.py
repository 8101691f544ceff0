"""Finds the tools that a response calls. No later request shows the calls of a run's last answer."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import islice

from .counts import usage_fields
from .format import Body
from .table import VOCABULARY

ToolCall = tuple[str, str | int]  # the tool's name, and the call's id or else its place in the answer

_MAX_OBJECTS = 1_024  # that are looked at
_LONGEST_NAME = 256
_CALL_KEYS = frozenset({"tool_calls", "function_call", "functionCall", "toolUse"})  # each has a call, or a list of them
_ANSWER_KEYS = frozenset({"content", "output", "outputs", "steps", "tool_calls"})  # a whole answer stands under one
# The way to a call in a body, a stream's event or an SDK's object.
_ON_THE_WAY = _CALL_KEYS | _ANSWER_KEYS | {"response", "message", "interaction", "choices", "candidates", "parts"}
_ON_THE_WAY |= {"delta", "item", "step", "content_block", "contentBlockStart", "start"}
_GROUP_KEYS = ("namespace", "server_label", "server_name")  # one definition stands for all the tools of such a group
_MUST_CALL = ("required", "any", "ANY", "tool", "function", "custom")


def tools_called(response: object) -> set[ToolCall] | None:
    """The model wrote these. None if there is no answer in it, as when a log keeps only the usage."""
    calls, has_answer = set[ToolCall](), False
    queue: list[tuple[str, int, object]] = [("response", 0, response)]
    for under, place, value in queue:
        fields = usage_fields(value)
        if under in _CALL_KEYS or is_a_call(fields.get("type")):
            has_answer = True
            if name := tool_name(fields):
                calls.add((name[:_LONGEST_NAME], _told_apart_by(fields, place)))
            continue
        for key in _ON_THE_WAY.intersection(fields):
            if (inner := fields[key]) is None:
                continue
            has_answer |= key in _ANSWER_KEYS
            each_one = enumerate(inner) if type(inner) is list else [(place, inner)]
            queue += [(key, at, each) for at, each in islice(each_one, _MAX_OBJECTS - len(queue))]
    return calls if has_answer else None


def _told_apart_by(call: Body, place: int) -> str | int:
    given = call.get("call_id") or call.get("id") or call.get("toolUseId")
    if type(given) is str:
        return given[:_LONGEST_NAME]
    index = call.get("index")
    return index if type(index) is int else place


def by_tool(calls: Collection[ToolCall]) -> Counter[str]:
    """A stream may name one call twice: with its id, and then with its place alone."""
    with_id = Counter(name for name, key in calls if type(key) is str)
    return with_id | Counter(name for name, key in calls if type(key) is int)


def as_response(calls: Iterable[tuple[object, object]]) -> dict[str, object]:
    """For an adapter that knows the calls' names and ids: the part of a response that says so."""
    return {"tool_calls": [{"name": name, "index" if type(key) is int else "id": key} for name, key in calls]}


def is_a_call(kind: object) -> bool:
    """By a block's type."""
    return type(kind) is str and (kind in VOCABULARY.calls or kind.endswith("_call"))


def tool_name(subject: Body) -> str | None:
    """As its definition has it. The provider's own tools go by their type, and those of a group by the group."""
    inner = usage_fields(subject.get("function") or subject.get("custom"))
    name = inner.get("name") if inner else next(filter(None, map(subject.get, _GROUP_KEYS)), subject.get("name"))
    if name is not None:
        return name if type(name) is str else None
    kind = subject.get("type")
    return kind.removesuffix("_call") if type(kind) is str and kind.endswith("_call") else None


def must_call(settings: Body) -> bool:
    """Whether a request leaves the model no other way to answer."""
    choice, config = settings.get("tool_choice"), usage_fields(settings.get("toolConfig"))
    geminis = usage_fields(config.get("functionCallingConfig") or config.get("function_calling_config"))
    words = choice, usage_fields(choice).get("type"), geminis.get("mode"), *usage_fields(config.get("toolChoice"))
    return any(word in _MUST_CALL for word in words)
