"""What is kept with a request only to save reducing the same data twice. `reduce/reuse/` fills it in and reads it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from ..safety.fingerprint import Row, Sealed
from .message import Message, Tool

if TYPE_CHECKING:
    from ..reduce.reuse.json_spans import JsonSpan

Item = TypeVar("Item", Message, Tool)


@dataclass(slots=True, repr=False, eq=False)
class TextReuse(Sealed):
    raw: bytes  # the raw digest of it all
    stretches: bytes
    span: "JsonSpan | None"  # if it came as JSON


@dataclass(slots=True, repr=False, eq=False)
class CachedBlock(Sealed, Generic[Item]):
    """Neighbours under one digest, so that an unchanged stretch costs one check.

    Only the first can have a cache marker, so that a marker which moves on spoils little.
    """

    items: list[Item]
    item_digests: Row
    weight: int
    bytes_read: int
    finished: bool = False  # from then on it never changes, as requests share it
    restless: bool = False  # its items have new neighbours, and likely will again, so it gets no digest
    digest: bytes | None = None
    span: "JsonSpan | None" = None  # if they came as JSON: kept here so that it goes with the request
