"""All that is kept of a request. Every `bytes` is a keyed fingerprint; every `str` is a fixed word or a shown name.

A `stamp` is a fingerprint of data exactly as it was handed over. It only saves reducing the same data twice.
A `size` counts characters.
"""

from dataclasses import dataclass
from typing import Generic, TypeVar

from ..fingerprint import SIZE, Sealed

# The rungs of a message's ladder. Each ignores one more thing: key order, shape, ids, reasoning, media.
RUNGS = [slice(start, start + SIZE) for start in range(0, 6 * SIZE, SIZE)]
EXACT, SHAPE, TEXT = RUNGS[0], RUNGS[2], RUNGS[5]


@dataclass(slots=True, repr=False, eq=False)
class Mark(Sealed):
    """The last cache marker in a message, tool or system prompt."""

    lifetime: int | None  # seconds, if the marker says
    explicit: bool  # True if nothing after the last such marker is cached
    size: int = 0  # of what comes before it
    blocks: int = 0  # in a message: how many blocks come before it, and their fingerprint
    head: bytes = b""


@dataclass(slots=True, repr=False, eq=False)
class Message(Sealed):
    size: int
    mark: Mark | None
    role: str
    rungs: bytes  # six fingerprints, to be cut with RUNGS, and the stamp: one object, to save memory
    media: int
    wrapped: bool  # its text may be a block only because a marker needs one

    @property
    def stamp(self) -> bytes:
        return self.rungs[6 * SIZE :]


@dataclass(slots=True, repr=False, eq=False)
class Tool(Sealed):
    stamp: bytes
    size: int
    mark: Mark | None
    name: str
    identity: bytes
    description: bytes
    schema: bytes
    exact: bytes
    deferred: bool  # loaded on demand, so outside the cached prefix


Item = TypeVar("Item", Message, Tool)


@dataclass(slots=True, repr=False, eq=False)
class Run(Sealed, Generic[Item]):
    """Neighbours under one stamp, so that an unchanged stretch costs one check. Only the first can have a mark."""

    stamp: bytes
    weight: int  # bytes that the check reads
    size: int
    items: list[Item]


@dataclass(slots=True, repr=False, eq=False)
class Series(Sealed, Generic[Item]):
    items: list[Item]
    runs: list[Run[Item]]
    size: int
    marked: int | None  # the last item with a mark


@dataclass(slots=True, repr=False, eq=False)
class System(Sealed):
    stamp: bytes
    size: int
    mark: Mark | None
    rungs: tuple[bytes, ...]  # exact, then ignoring shape, whitespace, digits
    chunks: bytes  # one fingerprint for every 256 characters
    blocks: list[tuple[bytes, int]]  # each block's fingerprint and size
    wrapped: bool
    sections: dict[bytes, tuple[str, bytes]] | None


@dataclass(slots=True, repr=False, eq=False)
class Settings(Sealed):
    stamp: bytes
    provider: str | None
    provider_identity: bytes
    model: str | None
    model_identity: bytes
    values: dict[str, bytes]
    flags: dict[str, bool | int | float | str]
    owners: dict[str, str] | None
    mark: Mark | None  # a marker for the whole request
    lifetime: int | None
    markers_only: bool


@dataclass(slots=True, repr=False, eq=False)
class Instruction(Sealed):
    category: str
    content: bytes | None  # None once the host has said that the file is gone


@dataclass(slots=True, repr=False, eq=False)
class Observation(Sealed):
    format: str
    source: str
    settings: Settings
    tools: Series[Tool]
    system: System
    messages: Series[Message]
    lead: int  # leading system messages, which `messages` leaves out
    continues: bytes | None = None  # set if the provider holds the history
    marked_head: bytes | None = None  # these messages up to where the previous request had its last marker
    context_window: int | None = None
    on_wire: bool = True
    # The rest only DeepSeek Harness shows.
    system_update: System | None = None  # a newer prompt, sent later in the history
    late_tools: frozenset[bytes] = frozenset()  # announced in the history, so outside the prefix
    instructions: dict[bytes, Instruction] | None = None
    skills: dict[bytes, str] | None = None
    breakdown: dict[str, int] | None = None

    @property
    def prompt(self) -> System:
        """The system prompt in force."""
        return self.system_update or self.system
