"""Turns what callers really pass (SDK objects, enums, subclasses, JSON bytes) into built-in data."""

import json
import marshal
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_jsonable_python

from ..safety.limits import Budget, Refused

SCALARS = frozenset({str, int, float, bool, bytes, type(None)})
_CONTAINERS: tuple[Any, ...] = (list, tuple, set, frozenset)
_BASES: dict[type, Any] = {str: str.__str__, int: int.__int__, float: float.__float__, bytearray: bytes, date: str}


def omitted(value: object) -> bool:
    """Whether this is the OpenAI or Anthropic client's way to leave an argument out."""
    return type(value).__name__ in ("NotGiven", "Omit")


def members(value: Any) -> Mapping[Any, Any] | None:
    """An object's members as a client would send them. Runs no serialiser, as one may empty a generator."""
    if isinstance(value, dict):
        return value
    if BaseModel not in value.__class__.__mro__:  # several times quicker than `isinstance`
        return value if isinstance(value, Mapping) else None
    given, known, sent = vars(value), value.__pydantic_fields__, value.__pydantic_fields_set__
    if left_out := vars(type(value)).get("__api_exclude__"):
        sent = sent.difference(left_out)
    if given.get("role"):  # google-genai's `ModelContent` sends a role that was never set
        sent = sent | {"role"}
    found = {}
    for name in given:
        if name in sent and name in known:
            found[known[name].alias or name] = given[name]
    if value.__pydantic_extra__:
        found |= value.__pydantic_extra__
    return found


def listed(value: Any) -> list[Any] | None:
    """A built-in container's items. Runs no iterator of the caller's."""
    if isinstance(value, _CONTAINERS):
        for kind in _CONTAINERS:
            if isinstance(value, kind):
                return list(kind.__iter__(value))
    return None


def to_builtins(value: Any, budget: Budget, depth: int = 0, opened: Callable[[Any], Any] | None = None) -> Any:
    """A copy made of built-in types. Anything that reading might use up, such as a generator, is refused.

    `opened` may replace each object first, for callers that take more kinds than a provider's client does.
    """
    if opened and type(value) not in SCALARS:
        value = opened(value)
    if type(value) in SCALARS:
        return value
    if (items := listed(value)) is not None:
        budget.spend(len(items), depth)
        return [to_builtins(item, budget, depth + 1, opened) for item in items]
    if (found := members(value)) is not None:
        budget.spend(len(found), depth)
        return _members_to_builtins(found, budget, depth + 1, opened)
    if isinstance(value, Enum):
        return to_builtins(value.value, budget, depth + 1, opened)
    for base, convert in _BASES.items():
        if isinstance(value, base):
            return convert(value)
    raise Refused("unsupported_value")


def _members_to_builtins(
    found: Mapping[Any, Any], budget: Budget, depth: int, opened: Callable[[Any], Any] | None
) -> dict[Any, Any]:
    copy = {}
    for key, item in found.items():
        if type(key) is not str:
            key = to_builtins(key, budget, depth, opened)
            key = key if type(key) in SCALARS else str(key)
        if type(item) in SCALARS:
            copy[key] = item
        elif not omitted(item):
            copy[key] = to_builtins(item, budget, depth, opened)
    return copy


def as_serialised(value: Any, budget: Budget) -> Any:
    """Built-in data for a value that a framework has yet to serialise, such as a tool's result."""
    if type(value) in SCALARS:
        return value
    try:
        marshal.dumps(value, 4)  # the quickest way to learn that it is built-in already
    except ValueError:
        return to_builtins(value, budget, 0, _opened_like_pydantic)
    return value


def _opened_like_pydantic(value: Any) -> Any:
    """Opens one level only, since pydantic's serialiser would empty a generator further in."""
    if isinstance(value, type):  # an output schema
        return value.model_json_schema() if issubclass(value, BaseModel) else value.__qualname__
    if isinstance(value, BaseModel):
        shown = {name for name, field in value.__pydantic_fields__.items() if not field.exclude}
        return {name: item for name, item in vars(value).items() if name in shown} | (value.__pydantic_extra__ or {})
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if type(value) is deque:
        return list(value)
    if isinstance(value, Enum | Iterable):
        return value
    try:
        return None if omitted(value) else to_jsonable_python(value)  # a date, UUID, decimal, path or URL
    except PydanticSerializationError:
        raise Refused("unsupported_value") from None


def parse_json(text: str | bytes) -> Any:
    """Raises ValueError or RecursionError. pydantic's parser is faster, but aborts the process when memory runs out."""
    return json.loads(text)
