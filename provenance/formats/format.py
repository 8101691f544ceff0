"""What every format's file fills in, and the few steps that they share."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..model.usage import Usage
from ..safety.limits import Refused
from .builtin import listed, members, omitted
from .request import LazyList, Request

Body = Mapping[Any, Any]
Json = dict[Any, Any]

# Keys that do not shape the answer, and client options that are no part of the body.
NOT_SETTINGS = frozenset(
    {"stream", "stream_options", "metadata", "user", "safety_identifier", "diagnostics", "user_profile_id"}
    | {"previous_response_id", "timeout", "extra_headers", "extra_query", "extra_body", "tools", "functions"}
)


@dataclass(frozen=True)
class Vocabulary:
    """What a format calls things. Gateways and frameworks mix these words, so all formats' are read together."""

    text: Collection[str] = ()  # types of block
    media: Collection[str] = ()
    reasoning: Collection[str] = ()
    calls: Collection[str] = ()
    results: Collection[str] = ()
    id_keys: Collection[str] = ()  # keys of a message or block
    result_id_keys: Collection[str] = ()  # those of them that say which call a result answers
    reasoning_keys: Collection[str] = ()
    block_keys: Collection[str] = ()  # their values are blocks in turn
    marker_keys: Collection[str] = ()
    settings: Collection[str] = ()  # top-level keys whose name may be shown
    flags: Collection[str] = ()  # settings, or `setting.key`, whose value may be shown if it is a number or known word


@dataclass(frozen=True)
class Path:
    """The end of a URL path that takes a format. A group in the pattern is the model's name."""

    pattern: re.Pattern[str]
    required_keys: tuple[str, ...] = ()  # other services use the path too: a model's request has one of these


@dataclass(frozen=True)
class Route:
    """What a URL path says about a request."""

    format: str
    model: str | None
    required_keys: tuple[str, ...]


@dataclass(frozen=True)
class Format:
    name: str
    history_key: str
    read: Callable[[Body], Request]
    fits: Callable[[Json], bool]  # whether a recorded body shows that it is of this format and no other
    paths: tuple[Path, ...]
    vocabulary: Vocabulary
    read_usage: Callable[[Body], Usage | None]
    # For a format whose blocks have no `type`: gives a message the roles and typed blocks that the others have.
    to_common: Callable[[Any], Any] | None = None
    prompt_keys: tuple[str, ...] = ()  # where a system prompt stands, which `as_messages` is given
    tools_keys: tuple[str, ...] = ("tools",)
    tools_inside: tuple[str, ...] = ()  # the key of what holds the tools, if that is not the body


def path(pattern: str, *required_keys: str) -> Path:
    return Path(re.compile(pattern), required_keys)


def absent(value: object) -> bool:
    return value is None or omitted(value)


def optional_list(value: object) -> Sequence[Any]:
    if type(value) is list:
        return value
    if value is None:
        return []
    if isinstance(value, LazyList):
        return value
    if isinstance(value, list | tuple):
        return listed(value) or []
    if omitted(value):
        return []
    if hasattr(type(value), "__next__"):
        raise Refused("unsupported_value")  # reading it would use it up
    raise Refused("malformed")


def required_list(value: object) -> Sequence[Any]:
    if type(value) is list:
        return value
    if absent(value):
        raise Refused("malformed")
    return optional_list(value)


def fields_of(value: object) -> Body:
    """The members of a dict or SDK object. Anything else has none."""
    if type(value) is dict:
        return value
    if value is None:
        return {}
    return members(value) or {}


def take_apart(
    body: Body, history: Sequence[Any], prompt: object, not_settings: frozenset[str], server_history: object = None
) -> Request:
    """For formats that differ only in where things stand. Leading system messages join the system prompt."""
    count = 0
    if server_history is None:
        count = _leading_system_count(history)
    system = [] if absent(prompt) else as_messages(prompt)
    if count:
        system = [*system, *history[:count]] if system else history[:count]
        history = history[count:]
    tools = optional_list(body.get("tools"))
    if "functions" in body:
        tools = [*tools, *optional_list(body["functions"])]
    settings = {key: value for key, value in body.items() if key not in not_settings}
    return Request(settings, system, tools, history, count, server_history)


def as_messages(prompt: object, to_content: Callable[[Any], Any] = lambda content: content) -> Sequence[Any]:
    """A system prompt as a list of one message."""
    if isinstance(prompt, LazyList):
        return prompt.as_prompt(to_content)
    return [{"content": to_content(prompt)}]


def _leading_system_count(history: Sequence[Any]) -> int:
    count = 0
    while count < len(history) and _role_at(history, count) in ("system", "developer"):
        count += 1
    return count


def _role_at(history: Sequence[Any], index: int) -> object:
    known = history.known_role(index) if isinstance(history, LazyList) else None
    return known or fields_of(history[index]).get("role")


def first_objects(value: object, count: int = 16) -> list[Json]:
    """The objects among a list's first items, which are enough to tell its format."""
    if not isinstance(value, list | LazyList):
        return []
    return [item for item in value[:count] if isinstance(item, dict)]
