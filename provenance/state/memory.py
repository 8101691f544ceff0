"""Estimates the memory that conversations take, in bytes. A test holds each figure above what is measured."""

from ..model.text import Text
from .conversation import Conversation
from .turn import Turn

_BYTES_A_TURN, _BYTES_A_FINDING, _BYTES_A_REFERENCE, _BYTES_A_NUMBER = 7_000, 700, 24, 48
_BYTES_A_NOTE = 1_500  # of a message that holds a prompt or injected context
_BYTES_A_TOOL, _BYTES_A_MARKER = 620, 700  # a marker also starts a block of messages
_BYTES_A_RUN, _BYTES_A_CHUNK, _BYTES_A_TEXT_BLOCK = 5, 12, 300


def memory_of(conversation: Conversation) -> int:
    total = _BYTES_A_TURN + _BYTES_A_NUMBER * len(conversation.let_go) + len(conversation.call_keys)
    for turn in conversation.turns:
        total += _memory(turn, conversation.current if turn is conversation.previous else None)
    return total + (_of_notes(conversation.current) if conversation.current else 0)


def most_added_by(turn: Turn) -> int:
    """As if it began a conversation, and shared no message with an earlier request."""
    return 2 * _BYTES_A_TURN + _memory(turn, None) + (0 if turn.appended else _of_notes(turn))


def _of_notes(turn: Turn) -> int:
    """What DeepSeek Harness's messages say, which includes each prompt that it has appended."""
    positions = turn.observation.reuse
    return sum([_BYTES_A_NOTE + _of_text(notes.system) for notes in positions.notes.values()]) if positions else 0


def _memory(turn: Turn, newer: Turn | None) -> int:
    """Of a turn, leaving out what it shares with the `newer` one."""
    own = turn.observation
    total = _BYTES_A_TURN + _BYTES_A_REFERENCE * len(own.messages.items)
    total += _BYTES_A_FINDING * len(turn.exchange.findings)
    total += _BYTES_A_MARKER * (len(own.messages.marked) + len(own.tools.marked))
    if not (newer and newer.appended):
        total += turn.by_origin.memory
    if not (newer and newer.observation.tools is own.tools):
        total += _BYTES_A_TOOL * len(own.tools.items)
    total += _BYTES_A_RUN * (len(turn.own_runs) + len(turn.inherited_runs))
    total += _of_text(own.system) + _of_text(own.opening) + _of_text(own.system_update)
    return total + (_BYTES_A_RUN * len(own.edited[1].runs) if own.edited else 0)


def _of_text(text: Text | None) -> int:
    if text is None:
        return 0
    blocks = len(text.blocks) + len(text.sections or ())
    return _BYTES_A_CHUNK * len(text.chunks) + _BYTES_A_RUN * len(text.lines.runs) + _BYTES_A_TEXT_BLOCK * blocks
