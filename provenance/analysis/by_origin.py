"""What a request is made of, by weight. `origins.py` turns that into tokens once the provider has counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import Literal

from ..model.change import Origin
from ..model.message import ANSWER_ROLES, CONTENT_SIZE, NO_DETAILS, Details, Message, Piece
from ..model.observation import Observation
from ..model.text import Text
from ..safety.fingerprint import Sealed
from ..safety.names import WITHHELD
from .tools import declared_names, tools_called

OriginRow = tuple[Origin, str | None]
Shares = tuple[tuple[str, int], ...]  # the names within a row, with their weights
Switch = Literal["images", "citations"]  # what a provider turns on for the whole request if any message has it
TOOLS: OriginRow = ("tools", None)
SYSTEM: OriginRow = ("system", None)
ASSISTANT: OriginRow = ("assistant", None)
MEDIA: OriginRow = ("media", None)
LATER_SYSTEM: OriginRow = ("system", "")  # system messages within the history
REASONING: OriginRow = ("reasoning", None)  # since the last user turn
OLD_REASONING: OriginRow = ("reasoning", "")  # before it: many providers drop this

MAX_ROWS = 64  # beyond these, names are dropped
MAX_CALLED = 4_096  # tools: as many as one request may have
_MAX_CONTENTS = 16_384  # bytes of the latest fingerprints, among which a repeat is looked for
_SIZEABLE_BLOCK = 400  # weight
_TWICE_FROM, _OFTEN_FROM = 4_000, 1_600  # the weight of the extra copies from which two, or more, are a finding
# The weight of what a chat template puts around a piece. A call is spelled out with its name and tags.
_FRAME, _CALL_FRAME = 10, 100
_FRAMES = {"reasoning": 0, "media": 0}
_BYTES_A_MESSAGE, _BYTES_A_BLOCK = 660, 390  # of memory, a little above what was measured
_name_and_weight = attrgetter("name", "weight")


@dataclass(slots=True)
class Repeat:
    """One content that a request holds several times."""

    row: OriginRow
    count: int
    weight: int  # of one copy

    @property
    def extra(self) -> int:
        """The weight of the copies after the first, if that is worth a finding; or else 0."""
        extra = (self.count - 1) * self.weight
        return extra if extra >= (_TWICE_FROM if self.count == 2 else _OFTEN_FROM) else 0


@dataclass(slots=True, repr=False, eq=False)
class WeightsByOrigin(Sealed):
    """Of one request, with what the next one needs to go on from here."""

    weights: dict[OriginRow, int]
    tools: Shares
    sections: Shares
    declared: dict[int, str]  # the names of the tools that the conversation has had, by `Piece.tool`
    calls: dict[str, int]  # by tool; 0 for one whose calls have left the history
    contents: bytes  # of each sizeable piece, the start of its fingerprint
    repeats: dict[bytes, Repeat]
    repeated: dict[OriginRow, int]  # their `extra` weight
    recounted: dict[bytes, Repeat]  # those of them that may have gained a copy in this request
    switches: dict[Switch, int]  # those that are on, and by how many messages
    memory: int  # bytes that the messages take


def weigh_by_origin(new: Observation) -> WeightsByOrigin:
    """Of a conversation's first request."""
    return from_the_start(new, tool_shares(new), declared_names(new), {})


def from_the_start(new: Observation, tools: Shares, declared: dict[int, str], calls: dict[str, int]) -> WeightsByOrigin:
    weights = {TOOLS: new.tools.weight, SYSTEM: new.system.weight}
    by_origin = WeightsByOrigin(weights, tools, section_shares(new), declared, calls, b"", {}, {}, {}, {}, 0)
    _add_system_blocks(by_origin, new.system)
    add_messages(by_origin, new.messages.items, 0)
    return by_origin


def weigh_part(
    messages: list[Message], later: list[Message], declared: dict[int, str], earlier: Sequence[Message] = ()
) -> WeightsByOrigin:
    """Of some messages alone. `later` ones say whether their reasoning is old, and `earlier` ones name results."""
    by_origin = WeightsByOrigin({}, (), (), declared, {}, b"", {}, {}, {}, {}, 0)
    add_messages(by_origin, [*earlier, *messages], len(earlier))
    if REASONING in by_origin.weights and any(map(_is_user_turn, later)):
        _end_turn(by_origin.weights)
    return by_origin


def _add_system_blocks(by_origin: WeightsByOrigin, system: Text) -> None:
    """The sizeable ones. A text has the same fingerprint here as in a message, so a copy there is found."""
    start = 0
    for (fingerprint, _), (_, end) in zip(system.blocks, system.block_ends, strict=True):
        content, weight, start = fingerprint[:CONTENT_SIZE], end - start, end
        if weight >= _SIZEABLE_BLOCK and content in by_origin.contents:
            _add_copy(by_origin, content, SYSTEM, weight)
        elif weight >= _SIZEABLE_BLOCK:
            by_origin.contents = (by_origin.contents + content)[-_MAX_CONTENTS:]


def tool_shares(request: Observation) -> Shares:
    """Sorted, so that they stay equal when the tools are reordered."""
    return tuple(sorted(map(_name_and_weight, request.tools.items)))


def section_shares(request: Observation) -> Shares:
    """By the host's names for them, or else by the blocks in which the prompt was sent."""
    system = request.system
    if system.sections:
        return tuple(map(_name_and_weight, system.sections.values()))
    if not 1 < len(system.block_ends) <= MAX_ROWS:
        return ()
    ends = [0, *(weight for _, weight in system.block_ends)]
    return tuple((f"block {number}", end - start) for number, (start, end) in enumerate(pairwise(ends)))


def add_messages(by_origin: WeightsByOrigin, messages: list[Message], start: int) -> None:
    weights, declared = by_origin.weights, by_origin.declared
    added = messages[start:]
    tool_of = {}
    if start and added and added[0].role not in ANSWER_ROLES:  # it may answer an earlier call
        calls = {piece.call for message in added for piece in message.pieces if piece.call}
        tool_of = tools_called(messages[:start], calls, declared)
    contents: dict[bytes, None] = {}
    by_origin.memory += _BYTES_A_MESSAGE * len(added)
    for message in added:
        details = message.details
        if details is not NO_DETAILS:
            _add_details(by_origin, details)
        if message.role == "user" and REASONING in weights and _is_user_turn(message):
            _end_turn(weights)
        for piece in details.pieces or (message,):
            name = declared.get(piece.tool, piece.name)
            if piece.origin == "assistant":
                row, framing = ASSISTANT, _note_call(piece, name, tool_of, by_origin.calls)
            else:
                row, framing = _row(piece, name, tool_of, weights), _FRAMES.get(piece.origin, _FRAME)
            weights[row] = weights.get(row, 0) + piece.weight + framing
            content = piece.content
            if content and (content in contents or content in by_origin.contents):
                _add_copy(by_origin, content, row, piece.weight)
            elif content:
                contents[content] = None
    if contents:
        by_origin.contents = (by_origin.contents + b"".join(contents))[-_MAX_CONTENTS:]


def _add_details(by_origin: WeightsByOrigin, details: Details) -> None:
    by_origin.memory += _BYTES_A_BLOCK * max(len(details.block_ends), len(details.pieces))
    if details.media:
        by_origin.switches["images"] = by_origin.switches.get("images", 0) + 1
    if details.cites:
        by_origin.switches["citations"] = by_origin.switches.get("citations", 0) + 1


def _end_turn(weights: dict[OriginRow, int]) -> None:
    weights[OLD_REASONING] = weights.get(OLD_REASONING, 0) + weights.pop(REASONING)


def _is_user_turn(message: Message) -> bool:
    """Anthropic's tool results have the user's role too."""
    return message.role == "user" and all(piece.origin != "tool_results" for piece in message.pieces)


def first_droppable_reasoning(old: list[Message], appended: list[Message]) -> int | None:
    """If a user turn was appended: the index of the first reasoning since the turn before it."""
    if not any(map(_is_user_turn, appended)):
        return None
    first = None
    for index in reversed(range(len(old))):
        if _is_user_turn(old[index]):
            break
        if any(piece.origin == "reasoning" for piece in old[index].pieces):
            first = index
    return first


def _note_call(piece: Piece, name: str | None, tool_of: dict[int, str | None], calls: dict[str, int]) -> int:
    """For a piece of an answer. If it is a call, that names the result which follows. Returns its framing."""
    tool_of[piece.call] = name
    if name and (name in calls or len(calls) < MAX_CALLED):
        calls[name] = calls.get(name, 0) + 1
    return _CALL_FRAME if piece.call or piece.tool else _FRAME


def _row(piece: Piece, name: str | None, tool_of: dict[int, str | None], weights: dict[OriginRow, int]) -> OriginRow:
    origin = piece.origin
    if origin == "system":  # it has a name if it is a section of a newer copy of the prompt
        has_room = len(weights) < MAX_ROWS or (origin, name) in weights
        return (origin, name) if name and name != WITHHELD and has_room else LATER_SYSTEM
    if piece.call:
        name = tool_of.get(piece.call) or name
    row = origin, name
    if name == WITHHELD or (len(weights) >= MAX_ROWS and row not in weights):
        return origin, None
    return row


def _add_copy(by_origin: WeightsByOrigin, content: bytes, row: OriginRow, weight: int) -> None:
    count = 2
    if earlier := by_origin.repeats.get(content):
        count = earlier.count + 1
        by_origin.repeated[earlier.row] -= earlier.extra
    repeat = by_origin.repeats[content] = by_origin.recounted[content] = Repeat(row, count, weight)
    by_origin.repeated[row] = by_origin.repeated.get(row, 0) + repeat.extra
