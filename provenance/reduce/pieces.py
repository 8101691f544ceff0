"""Splits one message by origin, and notes where each of its blocks ends."""

from typing import Any, Literal

from ..formats.table import VOCABULARY
from ..formats.tool_calls import is_a_call, tool_name
from ..model.change import Origin
from ..model.message import CONTENT_SIZE, Piece
from ..safety.fingerprint import digest, fingerprint, number_of
from ..safety.limits import Budget
from .data import Json
from .markers import is_only_marker
from .reuse.names import NameFilter
from .splitter import BlockSplitter

_TRIFLE = 64  # the weight of a role and an id, which is not worth a piece of its own
_COUNTER_END = 5  # characters: a separator and up to four digits. No id that is this short is unique either
_RESULT_ID_KEYS = sorted(VOCABULARY.result_id_keys)
_NEVER_CALL = ("tool_results", "user", "system")  # their data may look like a call, and its `name` is then no tool's
# Providers' own tools, whose calls go by another name than their definitions, or that need none.
_BUILT_IN_TOOLS = frozenset(
    """apply_patch bash_code_execution code_execution codeExecution code_interpreter computer file_search
    image_generation local_shell shell text_editor_code_execution tool_search web_fetch web_search""".split()
)

# What a block is, if that gives it an origin of its own.
Purpose = Literal["call", "result", "summary"] | None
_PURPOSES: dict[str, Purpose] = {
    **dict.fromkeys(VOCABULARY.text, None),
    **dict.fromkeys([*VOCABULARY.results, "mcp_list_tools"], "result"),
    "compaction": "summary",
}


class MessageSplitter(BlockSplitter):
    """After `split`, `pieces` add up to `weight`."""

    def __init__(self, origin: Origin, names: NameFilter, budget: Budget) -> None:
        BlockSplitter.__init__(self, budget)
        self.pieces: list[Piece] = []
        self.block_ends: list[tuple[bytes, int]] = []
        self.weight = 0
        self._origin = origin
        self._names = names

    def split(self, message: Json) -> list[Any]:
        """Returns the message's content."""
        content: list[Any] = []
        self._subject = message  # the message or block that says what the text not yet in a piece is
        self.block(message, content, 0)
        self._end_piece(self._subject)
        if self.block_ends or self.marks:
            self._put_role_first()
        return content

    def _put_role_first(self) -> None:
        """The role is rendered ahead of the blocks, though it was read after them."""
        ahead = self.weight - self.block_ends[-1][1] if self.block_ends else 0
        self.block_ends = [(exact, weight + ahead) for exact, weight in self.block_ends]
        for mark in self.marks:
            if mark.weight:
                mark.weight += ahead
            else:  # it is on the message itself
                mark.weight, mark.blocks = self.weight, len(self.block_ends) or 1

    def _own_blocks(self, blocks: Any, found: list[Any], depth: int) -> None:
        for block in blocks:
            starts = len(found), len(self.key_order), len(self.ids), len(self.reasoning), len(self.media)
            marks = len(self.marks)
            self.block(block, found, depth)
            subject = block if self._has_own_origin(block) else self._subject
            if len(blocks) == 1 and len(self.marks) == marks:  # the usual message, which needs no more
                self._subject = subject
                return
            if not is_only_marker(block):
                self._end_block(subject, found, starts)
            for mark in self.marks[marks:]:
                mark.weight, mark.blocks = self.weight, len(self.block_ends)

    def _end_block(self, subject: Json, found: list[Any], starts: tuple[int, ...]) -> None:
        lists = found, self.key_order, self.ids, self.reasoning, self.media
        exact = fingerprint([each[start:] for each, start in zip(lists, starts, strict=True)])
        self._end_piece(subject)
        self.block_ends.append((exact, self.weight))

    def _end_piece(self, subject: Json) -> None:
        if self.weights_aside:
            self._add_weights_aside()
        weight = self.take_weight()
        self.weight += weight
        purpose = self._purpose(subject)
        if purpose == "call":
            self._add_call(weight, subject)
        elif purpose == "summary":
            self._add("summary", weight)
        elif purpose == "result" or self._origin == "tool_results":
            self._add("tool_results", weight, tool_name(subject), _answered_id(subject))
        elif self.pieces and weight < _TRIFLE:
            self.pieces[-1].weight += weight
        else:
            self._add(self._origin, weight)

    def _add_weights_aside(self) -> None:
        for origin, weight in self.weights_aside:
            self.pieces.append(Piece(origin, weight, None, 0, None))
            self.weight += weight
        self.weights_aside.clear()

    def _add_call(self, weight: int, call: Json) -> None:
        name, call_id = tool_name(call), call.get("call_id") or call.get("id")
        if "output" not in call:
            self._add("assistant", weight, name, call_id)
            return
        # The provider ran it, and one item holds both the call and its result.
        result = self._take_content() if self.long_texts else None
        self._add("assistant", 0, name, call_id)
        self._add("tool_results", weight, name, call_id)
        self.pieces[-1].content = result

    def _add(self, origin: Origin, weight: int, name: str | None = None, call_id: object = None) -> None:
        tool = number_of(name) if name else 0
        shown = self._names.safe(name) if name in _BUILT_IN_TOOLS else None
        call = _call_number(call_id) if type(call_id) is str else 0
        content = self._take_content() if self.long_texts else None
        self.pieces.append(Piece(origin, weight, shown, call, content, tool=tool))

    def _take_content(self) -> bytes:
        texts, self.long_texts = self.long_texts, []
        if len(texts) == 1:
            return texts[0][:CONTENT_SIZE]
        return digest(b"".join(texts))[:CONTENT_SIZE]

    def _has_own_origin(self, block: object) -> bool:
        if "output" in self._subject:  # all that a Responses item holds there is one tool's result
            return False
        return type(block) is dict and self._purpose(block) is not None

    def _purpose(self, block: Json) -> Purpose:
        kind = block.get("type")
        if type(kind) is not str:
            is_call = "role" not in block and ("arguments" in block or "function" in block)
        elif kind in _PURPOSES:
            return _PURPOSES[kind]
        else:
            is_call = is_a_call(kind)
        return "call" if is_call and self._origin not in _NEVER_CALL else None


def _answered_id(result: Json) -> object:
    for key in _RESULT_ID_KEYS:
        if key in result:
            return result[key]
    return None


def _call_number(call_id: str) -> int:
    """Negative if the id only counts, as `call_0` and `functions.read:3` do. Any conversation may have such an id."""
    before_its_digits = call_id[-_COUNTER_END:].rstrip("0123456789")
    is_a_counter = before_its_digits.endswith(("_", "-", ":")) or len(call_id) <= _COUNTER_END
    return -number_of(call_id) if is_a_counter else number_of(call_id)
