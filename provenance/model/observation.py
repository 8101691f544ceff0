"""All that is kept of a request.

A `reuse` field belongs to `reduce/`: it holds further fingerprints, which save reducing the same data twice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..safety.fingerprint import DigestArray, Sealed
from .cache_rules import CacheRules
from .dsh import Instruction as Instruction
from .dsh import Positions
from .lines import Lines
from .message import Mark, Message, Tool
from .price import Price
from .reuse import CachedBlock, JsonSpan, KnownTools
from .text import Section, Text
from .usage import ServiceTier


@dataclass(slots=True, repr=False, eq=False, weakref_slot=True)
class Toolset(Sealed):
    """A request's tools, in the order in which they were sent."""

    items: list[Tool]
    weight: int
    marked: tuple[int, ...]  # the items that have cache markers
    # The rest is for reuse.
    known: KnownTools
    order: int  # a short fingerprint of the first few
    raw: bytes | None = None  # the raw digest of them all, unless they were shuffled
    span: JsonSpan | None = None  # if they came as JSON


@dataclass(slots=True, repr=False, eq=False)
class History(Sealed):
    """A request's messages, without the leading system messages."""

    items: list[Message]
    weight: int
    marked: tuple[int, ...]  # the items that have cache markers
    reuse: list[CachedBlock] | None = None
    index_keys: DigestArray | None = None  # of its first items, as far as `state/matching/pool.py` has worked them out


@dataclass(slots=True, repr=False, eq=False)
class Settings(Sealed):
    """Where a request goes, and all of its top-level keys that can shape the answer."""

    provider: str | None
    provider_identity: bytes
    model: str | None
    model_identity: bytes
    route: bytes  # both of those: equal for requests that go to the same cache
    rules: CacheRules
    values: dict[str, bytes]
    flags: dict[str, bool | int | float | str]
    owners: dict[str, str] | None
    mark: Mark | None  # a marker for the whole request
    lifetime: int | None  # seconds, if the request asks for one
    markers_only: bool  # the request turns automatic caching off
    service_tier: ServiceTier | None
    must_call: bool  # the model has to answer with a call
    reuse: bytes | None = None  # the raw digest of all that it was made from


@dataclass(slots=True, repr=False, eq=False, weakref_slot=True)
class Observation(Sealed):
    """One request. It shares with earlier ones each part that has not changed."""

    format: str
    source: str
    settings: Settings
    tools: Toolset
    system: Text
    prompt: Text  # the system prompt in force: `system`, unless there is a `system_update`
    messages: History
    leading_system_count: int  # leading system messages, which `messages` leaves out
    opening: Text | None = None  # the first of `messages` in more detail, as hosts put their context there
    edited: tuple[Message, Lines] | None = None  # the first message that was edited, with all of its lines
    server_history: bytes | None = None  # set if the provider holds the history
    server_prefix: bool = False  # the provider puts stored content ahead of all this
    system_field: Text | None = None  # without leading messages, which the provider may go on to hold
    agent: str | None = None
    context_window: int | None = None
    on_wire: bool = True
    price: Price | None = None
    # The rest only DeepSeek Harness shows.
    system_update: Text | None = None  # a newer prompt, sent later in the history
    late_tools: dict[int, int] | None = None  # outside the prefix: the message that announces each
    instructions: dict[bytes, Instruction] | None = None
    skills: dict[bytes, str] | None = None
    dropped_skills: dict[bytes, str] | None = None  # were loaded, and their text has left the request
    just_injected: Sequence[tuple[str, int]] = ()  # since the last answer: the weight that each name brought
    injected: dict[bytes, Section] | None = None  # the context that the host injects, as it now stands
    breakdown: dict[str, int] | None = None
    reuse: Positions | None = None  # what the next request may refer to by position

    @property
    def tools_in_prefix(self) -> Iterator[tuple[int, Tool]]:
        """The tools that the provider puts ahead of the history, with their indices."""
        late = self.late_tools or {}
        return ((at, tool) for at, tool in enumerate(self.tools.items) if tool.prefix and tool.identity not in late)

    @property
    def tools_weight(self) -> int:
        if not self.late_tools:
            return self.tools.weight
        return sum([tool.weight for _, tool in self.tools_in_prefix])

    @property
    def weight(self) -> int:
        return self.tools_weight + self.system.weight + self.messages.weight
