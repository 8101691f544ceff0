"""What is kept of a system prompt, and of a first message: enough to say where and how two versions part."""

from dataclasses import dataclass
from operator import eq

from ..safety.fingerprint import DigestArray, Sealed
from .lines import Lines, common_length
from .message import Mark
from .reuse import TextReuse

CHUNK = 256  # characters under one fingerprint, and so the precision of an offset
SHORT = 8  # bytes kept of each fingerprint in `starts` and `samples`


@dataclass(slots=True, repr=False, eq=False)
class Section(Sealed):
    """A part of a prompt that the host has named."""

    name: str
    content: bytes
    weight: int


@dataclass(slots=True, repr=False, eq=False)
class Likeness(Sealed):
    """Fingerprints by which two texts are seen to be related. All ignore whitespace and digits."""

    ignoring_dates: bytes  # and the names of days and months
    ignoring_hex: bytes  # and, besides those, the letters and hyphens of a hexadecimal tag
    starts: bytes  # of its first few bytes, at doubling lengths
    samples: bytes  # of a few short stretches, chosen by their content and not by their place

    @property
    def each_sample(self) -> list[bytes]:
        return [self.samples[at : at + SHORT] for at in range(0, len(self.samples), SHORT)]


@dataclass(slots=True, repr=False, eq=False)
class Text(Sealed):
    """Each `ignoring_` fingerprint ignores one more thing, so the first that agrees names a difference."""

    weight: int
    characters: int
    marks: tuple[Mark, ...]
    wrapped_for_marker: int
    exact: bytes
    ignoring_shape: bytes
    ignoring_whitespace: bytes
    ignoring_digits: bytes
    digits: bytes  # of the digits alone
    likeness: Likeness
    chunks: DigestArray  # a short fingerprint for each chunk
    lines: Lines
    blocks: list[tuple[bytes, int]]  # each block's fingerprint and characters
    block_ends: list[tuple[int, int]]  # the characters and the weight up to the end of each
    sections: dict[bytes, Section] | None  # by their name's fingerprint
    reuse: TextReuse

    def common_chunks(self, other: "Text") -> int:
        """Characters in the whole chunks that both begin with."""
        return min(common_length(self.chunks, other.chunks), self.characters // CHUNK) * CHUNK

    def common_blocks(self, other: "Text") -> int:
        """Characters in the whole blocks that both begin with."""
        characters = 0
        for mine, theirs in zip(self.blocks, other.blocks, strict=False):
            if mine != theirs:
                break
            characters += mine[1]
        return characters

    def common_weight(self, other: "Text") -> int:
        """The weight of what both are known to begin with."""
        return self.weight_of(max(self.common_chunks(other), self.common_blocks(other)))

    def shared_weight(self, other: "Text") -> int:
        """The weight of what both have, wherever it stands."""
        whole = min(self.weight, other.weight)
        if self.ignoring_whitespace == other.ignoring_whitespace:
            return whole
        # A clock spoils a whole run, though it changes only a token or two.
        is_only_a_stamp = self.likeness.ignoring_hex == other.likeness.ignoring_hex
        if is_only_a_stamp and 2 * sum(map(eq, self.chunks, other.chunks)) > len(self.chunks):
            return whole  # which saves comparing the lines
        share = self.lines.share_in(other.lines)
        if is_only_a_stamp and 2 * share > 1:
            return whole
        return min(whole, max(self.common_weight(other), round(self.weight * share)))

    def weight_of(self, characters: int) -> int:
        """That of so many characters from the start. It is exact at a marker."""
        for at, weight in self.block_ends:
            if at == characters:
                return weight
        return self.weight * characters // max(1, self.characters)

    def resembles(self, other: "Text") -> bool:
        """Whether most of the one seems to be in the other."""
        if self.likeness.ignoring_hex == other.likeness.ignoring_hex:
            return True
        mine, theirs = set(self.likeness.each_sample), set(other.likeness.each_sample)
        return 2 * len(mine & theirs) >= max(len(mine), len(theirs), 1)

    def begins_with(self, other: "Text") -> bool:
        """Whether this seems to be the other with more after it. Only their first lines are looked at."""
        theirs = other.likeness.starts
        return self.weight > other.weight and theirs != b"" and self.likeness.starts.startswith(theirs)
