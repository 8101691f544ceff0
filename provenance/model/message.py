"""What is kept of one message or tool.

A `weight` stands in for a token count: `reduce/weight.py` says how it is taken.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..safety.fingerprint import DigestArray, Sealed
from .change import Detail, Origin
from .lines import Lines

# A message's `fingerprints` stand side by side: of its text, then a short one each of its media, reasoning, ids, shape
# and key order. So they are a ladder, on which each shorter start ignores one more thing. Last comes its `outline`.
TEXT_SIZE, ASIDE_SIZE = 12, 4
TEXT_ONLY, IGNORING_REASONING, IGNORING_IDS, IGNORING_SHAPE, IGNORING_KEY_ORDER = (
    slice(TEXT_SIZE + parts * ASIDE_SIZE) for parts in range(5)
)
_DETAILS: list[tuple[slice, Detail]] = [
    (IGNORING_KEY_ORDER, "key_order"),
    (IGNORING_SHAPE, "shape"),
    (IGNORING_IDS, "ids"),
    (IGNORING_REASONING, "reasoning"),
    (TEXT_ONLY, "media"),
]
SIZEABLE = 1_000  # the weight from which two texts can be told to be unrelated
MAX_MARKERS = 4  # providers take no more in a request
CONTENT_SIZE = 8  # bytes of `Piece.content`
Role = Literal["user", "assistant", "system", "developer", "tool", "call", "reasoning", "summary", "reference", "other"]
ANSWER_ROLES = frozenset({"assistant", "call", "reasoning", "reference"})


@dataclass(slots=True, repr=False, eq=False)
class Mark(Sealed):
    """A cache marker in a message, tool or system prompt."""

    lifetime: int | None  # seconds, if the marker says
    explicit: bool  # True if nothing after the last such marker is cached
    weight: int = 0  # of its message, tool or prompt, as far as the marker
    blocks: int = 1  # likewise, in a message


@dataclass(slots=True, repr=False, eq=False)
class Piece(Sealed):
    """A part of a message that has one origin."""

    origin: Origin
    weight: int
    name: str | None  # of what injected it, or of the provider's own tool that it calls or comes from
    call: int  # a short fingerprint of a call's id, which ties a result to its call; or 0. Negative if it only counts
    content: bytes | None  # the start of the fingerprint of its long texts, by which a repeat is found
    # A short fingerprint of any other tool's name; or 0. The model wrote that name, and may have made it up.
    tool: int = field(default=0, kw_only=True)


@dataclass(slots=True, repr=False, eq=False)
class Details(Sealed):
    """What most messages have none of."""

    pieces: tuple[Piece, ...] = ()
    block_ends: tuple[tuple[bytes, int], ...] = ()  # each block's fingerprint, and the weight up to its end
    wrapped_for_marker: int = 0  # says where text may be a block only because a marker needs one; 0 for nowhere
    media: int = 0
    cites: bool = False  # it holds a document with citations turned on


NO_DETAILS = Details()


@dataclass(slots=True, repr=False, eq=False)
class Message(Piece):
    """Most messages have one origin. To save memory, such a message is its own only piece."""

    role: str
    fingerprints: bytes  # the ladder, in one object
    marks: tuple[Mark, ...]
    details: Details
    item: int  # a short fingerprint of its `id`, by which a reference can stand for it; or 0
    sample: DigestArray | None  # of its lines; None if its text is short

    @property
    def lines(self) -> Lines | None:
        return Lines.of_sample(self.sample) if self.sample else None

    @property
    def runs(self) -> Sequence[int]:
        """Those of its `lines`, for less work."""
        return self.sample[:-2] if self.sample else ()

    @property
    def identity(self) -> int:
        """By which it is known in another request. 0 if it has no text, as all such messages look alike."""
        return 0 if self.role in ("reasoning", "reference") else int.from_bytes(self.fingerprints[:7])

    @property
    def outline(self) -> int:
        """Of the start of its text without digits, by which it is known under a new time stamp."""
        return int.from_bytes(self.fingerprints[-ASIDE_SIZE:])

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return self.details.pieces or (self,)

    @property
    def blocks(self) -> int:
        return len(self.details.block_ends) or 1

    def difference(self, other: "Message") -> Detail | None:
        """The first fingerprint on which two messages agree names their difference."""
        if self.fingerprints == other.fingerprints:
            return None
        if self.item and self.stands_for(other):
            return None
        if self.fingerprints[TEXT_ONLY] != other.fingerprints[TEXT_ONLY]:
            return "media" if self.details.media != other.details.media else "text"
        detail = next(detail for rung, detail in _DETAILS if self.fingerprints[rung] == other.fingerprints[rung])
        if detail == "shape" and self.details.wrapped_for_marker != other.details.wrapped_for_marker:
            return None
        return detail

    def stands_for(self, other: "Message") -> bool:
        """Whether one is a reference to the other, in whose place the provider puts that item."""
        return self.item == other.item != 0 and "reference" in (self.role, other.role)

    def shared_weight(self, other: "Message") -> int:
        """The weight of what both have, wherever it stands. Of a short message, only whole blocks can be seen."""
        present = {fingerprint for fingerprint, _ in other.details.block_ends}
        shared = start = 0
        for fingerprint, end in self.details.block_ends:
            if fingerprint in present:
                shared += end - start
            start = end
        if (mine := self.lines) and (theirs := other.lines):
            text = self.weight - sum([piece.weight for piece in self.pieces if piece.origin in ("media", "reasoning")])
            shared = max(shared, round(text * mine.share_in(theirs)))
        return min(shared, other.weight)

    def common_start(self, other: "Message") -> int:
        """The weight of the whole blocks that both begin with."""
        weight = 0
        for mine, theirs in zip(self.details.block_ends, other.details.block_ends, strict=False):
            if mine[0] != theirs[0] or self.role != other.role:
                break
            weight = mine[1]
        return weight


def weight_of(pieces: Iterable[Piece]) -> int:
    return sum([piece.weight for piece in pieces])


@dataclass(slots=True, repr=False, eq=False)
class Tool(Sealed):
    """A definition, with a fingerprint for each way in which it can change."""

    name: str
    identity: int  # a short fingerprint of its name
    exact: bytes
    description: int  # a short fingerprint
    schema: int  # likewise, of all but the description
    prefix: bytes | None  # of the part that stands among the tools in the cached prefix, which `weight` counts
    weight: int
    marks: tuple[Mark, ...]
    in_system: bool  # the provider describes it in the system prompt instead
    is_providers: bool = False  # its calls may go by another name, or leave no trace
