"""One message in, its fingerprints and weights out."""

from collections.abc import Callable, Sequence
from typing import Any

from ..model.change import Origin
from ..model.lines import Lines
from ..model.message import NO_DETAILS, TEXT_SIZE, Details, Message
from ..safety.fingerprint import DigestArray, ladder_of, number_of
from ..safety.limits import Budget, Refused
from .data import LONG_TEXT, Json
from .lines import all_lines, sample_of
from .pieces import MessageSplitter
from .reuse.names import NameFilter
from .weight import utf8

# A message's `role`, or an item's `type`, and the fixed word that is kept for it.
_ROLES = {role: role for role in ("user", "assistant", "system", "developer", "tool", "reasoning", "summary")}
_ROLES |= {"function": "tool", "compaction": "summary", "item_reference": "reference"}
_ORIGINS: dict[str, Origin] = {
    "user": "user",
    "system": "system",
    "developer": "system",
    "tool": "tool_results",
    "reasoning": "reasoning",
    "summary": "summary",
}
_OUTLINED = 1_024  # bytes that are looked at, of which half count: digits may have grown or shrunk


def reduce_message(
    to_common: Callable[[Any], Any] | None,
    names: NameFilter,
    budget: Budget,
    given: Any,
    marked: Sequence[Message] = (),
) -> Message:
    """`marked` had a cache marker in the request before. This may be one of them, now that the marker has moved on."""
    message = to_common(given) if to_common else given
    if type(message) is not dict:
        raise Refused("malformed")
    role = _role(message)
    splitter = MessageSplitter(_ORIGINS.get(role, "assistant"), names, budget)
    content = splitter.split(message)
    asides = splitter.media, splitter.reasoning, splitter.ids, splitter.shape, splitter.key_order
    main = splitter.pieces[-1]
    item = message.get("id")
    text = utf8("\n".join(splitter.texts))
    ladder = ladder_of(content, TEXT_SIZE, *asides, _outline(text))
    return Message(
        main.origin,
        splitter.weight,
        main.name,
        main.call,
        main.content,
        role,
        ladder,
        tuple(splitter.marks),
        _details(splitter),
        number_of(item) if type(item) is str else 0,
        _sample(text, ladder, marked) if len(text) >= LONG_TEXT else None,
        tool=main.tool,
    )


def _sample(text: bytes, ladder: bytes, marked: Sequence[Message]) -> DigestArray:
    for message in marked:
        if message.sample and message.fingerprints == ladder:
            return message.sample
    return sample_of(text)


def lines_of_message(to_common: Callable[[Any], Any] | None, names: NameFilter, given: Any) -> Lines:
    """All of them, block by block."""
    content = (to_common(given) if to_common else given).get("content")
    blocks = content if isinstance(content, list | tuple) else [given if content is None else content]
    return all_lines([_longest_text(block, names) for block in blocks])[0]


def _longest_text(block: Any, names: NameFilter) -> bytes:
    """A block's other texts are its type, ids and the like."""
    splitter = MessageSplitter("user", names, Budget())
    splitter.split({"content": [block]})
    return utf8(max(splitter.texts, key=len, default=""))


def _outline(text: bytes) -> bytes:
    return text[:_OUTLINED].translate(None, b"0123456789")[: _OUTLINED // 2]


def _details(splitter: MessageSplitter) -> Details:
    several = len(splitter.pieces) > 1
    if not (several or splitter.block_ends or splitter.wrapped_for_marker or splitter.media or splitter.cites):
        return NO_DETAILS
    return Details(
        pieces=tuple(splitter.pieces) if several else (),
        block_ends=tuple(splitter.block_ends),
        wrapped_for_marker=splitter.wrapped_for_marker,
        media=len(splitter.media),
        cites=splitter.cites,
    )


def _role(message: Json) -> str:
    role = message.get("role") or message.get("type")
    if type(role) is not str:
        return "reference" if message.keys() - {"type"} == {"id"} else "other"
    if role in _ROLES:
        return _ROLES[role]
    if role.endswith("_output"):
        return "tool"
    return "call" if role.endswith("_call") else "other"
