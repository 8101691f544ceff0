"""Counts the tool calls that a request is the first to show, so that the summary has each of them once."""

from collections.abc import Iterable, Iterator

from ..model.message import Message
from .by_origin import WeightsByOrigin
from .compare import Comparison


def new_calls(before: WeightsByOrigin, after: WeightsByOrigin, gone: Iterable[Message]) -> dict[str, int]:
    """By tool. In a sliding window one call goes as another comes, so the two counts alone would show none."""
    kept = before.calls.copy()
    for message in gone:
        for piece in message.pieces:
            name = before.declared.get(piece.tool, piece.name)
            if piece.origin == "assistant" and name in kept:
                kept[name] -= 1
    return {name: count - kept.get(name, 0) for name, count in after.calls.items() if count > kept.get(name, 0)}


def messages_gone(found: Comparison) -> Iterator[Message]:
    """Those that were removed or replaced. A call is still the same one if it has kept its id or its text."""
    for edit in found.edits:
        if edit.kind == "messages_inserted":
            continue
        message, successor = found.old.messages.items[edit.at], edit.successor
        if successor is None or (successor.call != message.call and successor.identity != message.identity):
            yield message
