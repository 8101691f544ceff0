"""What is kept with a request only to save reducing the same data twice. `reduce/reuse/` fills it in and reads it."""

from array import array
from dataclasses import dataclass

from ..safety.fingerprint import DigestArray, Sealed
from .message import Message, Tool


@dataclass(slots=True, repr=False, eq=False, weakref_slot=True)
class JsonSpan(Sealed):
    """Neighbours in a JSON array, known by the digest of their bytes."""

    digest: bytes
    bounds: "array[int]"  # where each started and ended
    role: str | None  # of the first, if it is a message

    @property
    def size(self) -> int:
        return self.bounds[-1] - self.bounds[0]


@dataclass(slots=True, repr=False, eq=False)
class Passages(Sealed):
    """A text in pieces of whole lines, whose runs can serve again wherever the piece turns up."""

    tags: DigestArray  # a short fingerprint of each
    starts: "array[int]"  # each one's first run, and last the number of runs


@dataclass(slots=True, repr=False, eq=False)
class TextReuse(Sealed):
    """By which a prompt, or a part of it, is known when it comes again."""

    raw: bytes  # the raw digest of it all
    passages: Passages
    span: JsonSpan | None  # if it came as JSON


@dataclass(slots=True, repr=False, eq=False)
class KnownTools(Sealed):
    """Tools in no order, so that requests which only shuffle them share this."""

    by_number: dict[int, Tool]  # by a short fingerprint of each, exactly as it was handed over
    in_any_order: int  # a short fingerprint of them all
    named_apart: bool  # each has a name of its own: none is a namesake, or only a cache marker
    providers: tuple[str, ...]  # the names of the provider's own


@dataclass(slots=True, repr=False, eq=False)
class CachedBlock(Sealed):
    """Neighbouring messages under one digest, so that an unchanged stretch costs one check.

    Only the first can have a cache marker, so that a marker which moves on spoils little.
    """

    items: list[Message]
    item_digests: DigestArray
    weight: int
    bytes_read: int
    digest: bytes | None = None  # once it has one it never changes, as requests share it
    span: JsonSpan | None = None  # if they came as JSON: kept here so that it goes with the request
