"""Estimates the memory that conversations take, in bytes. Each figure is a little above what was measured."""

from .conversation import Conversation
from .turn import Turn

_BYTES_A_TURN, _BYTES_A_TOOL, _BYTES_A_REFERENCE = 7_000, 520, 24
_BYTES_A_RUN, _BYTES_A_CHUNK = 4, 8
_WEIGHT_A_BYTE = 4  # a prompt's runs and chunks take less than a byte for this much weight


def memory_of(conversation: Conversation) -> int:
    total = _BYTES_A_TURN
    for turn in conversation.turns:
        total += _memory(turn, conversation.current if turn is conversation.previous else None)
    return total


def most_added_by(turn: Turn) -> int:
    """A bound that is quick to work out, as if the request shared nothing with an earlier one."""
    request = turn.observation
    fixed = 3 * _BYTES_A_TURN  # itself, and a new conversation with its totals
    return (
        fixed + turn.by_origin.memory + 2 * _BYTES_A_TOOL * len(request.tools.items) + request.weight // _WEIGHT_A_BYTE
    )


def _memory(turn: Turn, newer: Turn | None) -> int:
    """Of a turn, leaving out what it shares with the `newer` one."""
    own = turn.observation
    total = _BYTES_A_TURN + _BYTES_A_REFERENCE * len(own.messages.items)
    if not (newer and newer.appended):
        total += turn.by_origin.memory
    if not (newer and newer.observation.tools is own.tools):
        total += _BYTES_A_TOOL * len(own.tools.items)
    total += _BYTES_A_RUN * (len(turn.own_runs) + len(turn.inherited_runs))
    for text in filter(None, (own.system, own.opening)):
        total += _BYTES_A_CHUNK * len(text.chunks) + _BYTES_A_RUN * len(text.lines.runs)
    return total + (_BYTES_A_RUN * len(own.edited[1].runs) if own.edited else 0)
