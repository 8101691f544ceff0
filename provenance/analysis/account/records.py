"""What the account knows of requests: numbers and names, and nothing that would need their fingerprints."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from typing import Literal

from ...model.account import Loss
from ...model.cache_rules import CacheRules
from ...model.change import Change, Part
from ...model.price import Price
from ...model.usage import ServiceTier, Usage
from ...safety.fingerprint import Sealed
from ..by_origin import ASSISTANT, OriginRow, Shares
from ..tally import Tally

Region = Literal["start", "tools", "system", "messages"]


@dataclass(slots=True)
class Place:
    """A point in a prompt, whichever of tools and system the provider puts first."""

    region: Region
    weight: int = 0


START = Place("start")


@dataclass(slots=True)
class Break:
    """A difference from the basis that can stop a read. It lies somewhere from `start` to `end`."""

    part: Part
    index: int | None
    start: Place
    end: Place
    by: Change | None
    certain: bool = True  # False if it is no finding, and is blamed only where a read stops at it
    beside: tuple[Change, ...] = ()  # the other changes in the same part


@dataclass(slots=True)
class Step:
    """How a request stands to its basis."""

    added: int  # the weight that the basis did not have
    dropped: int = 0
    kept_history: int = 0  # the weight of the basis's messages that is still there
    dropped_reasoning: int = 0  # of what is dropped
    edited: int = 0  # of what is not added: the weight of parts whose text was changed
    resent: int = 0  # of what is added: a changed system prompt that the host appended whole
    resent_by: Change | None = None
    breaks: Sequence[Break] = ()
    setting_change: Change | None = None  # whether or not it is known to be part of the cache's key
    same_route: bool = True
    same_provider: bool = True
    compacted: bool = False
    blocks_past_marker: int = 0  # from the basis's last marker to this request's next one
    droppable_reasoning: Place | None = None  # from where a new user turn lets the server drop reasoning


@dataclass(slots=True, repr=False)
class CacheHistory(Sealed):
    """What usage has shown of one conversation's cache, while it stayed on one route."""

    reports_counts: bool = False
    gives_zero: bool = False  # it has said 0 in so many words, so its silence means something else
    has_read: bool = False
    has_written: bool = False
    reads_unmarked: bool = False  # so it caches on its own
    block: int = 0  # the greatest common divisor of its reads, once two of them have differed
    lifetime: int | None = None  # of the latest write that said
    prompts: tuple[int, ...] = ()  # the sizes of the last few requests
    answer_ends: tuple[tuple[int, int], ...] = ()  # likewise with their answers' tokens, if those are cached too
    ignored: frozenset[tuple[object, ...]] = frozenset()  # changes that a read has reached past
    stopping_parts: frozenset[Part] = frozenset()  # parts ahead of the history in which a change has stopped a read
    unexplained: tuple[Loss, ...] = ()  # while it has never read anything
    totals: tuple[tuple[int, int], ...] = ()  # the prompt and answer of the last requests, while their sum stays
    stalled: float = 0.0  # tokens by which requests have grown while the count stood still
    uncounted: float = 0.0  # the same, once they are so many that the server must be cutting the prompt

    @property
    def leaves_zero_out(self) -> bool:
        return self.reports_counts and not self.gives_zero


@dataclass(slots=True, repr=False, eq=False)
class RequestUsage(Sealed):
    """One request as a cache sees it, and what its usage said. A later request keeps this of its basis."""

    weight: int
    tools_weight: int
    system_weight: int
    messages_weight: int
    weights: dict[OriginRow, int]  # by origin
    tools: Shares
    sections: Shares
    rules: CacheRules
    markers_only: bool  # the request turns automatic caching off
    lifetime: int | None  # seconds, if the request asks for one
    service_tier: ServiceTier | None  # likewise
    on_wire: bool
    server_history: bool
    server_prefix: bool
    must_call: bool  # the model has to answer with a call
    price: Price | None
    history: CacheHistory
    at: float
    recorded: bool  # whether `at` was given, rather than read from the clock
    marks: Sequence[Place] = ()
    explicit_marks: bool = False  # nothing after the last of them is cached
    never_cached: int = 0  # weight
    usage: Usage | None = None
    tally: Tally | None = None
    answered_at: float | None = None  # for a recorded request, if the log says
    refused: bool = False  # by the provider, so it left nothing in the cache
    unmarked: int = 0  # tokens after its last marker, where only what is marked is cached

    @property
    def shows_calls(self) -> bool:
        """Whether the tools that the model calls can be seen: in the response, or else in the history's answers."""
        if self.usage and self.usage.calls is not None:
            return True
        return ASSISTANT in self.weights and not (self.server_history or self.must_call)

    def pause_since(self, basis: "RequestUsage") -> float | None:
        """None unless both times are known, and from one clock."""
        pause = self.at - basis.at
        return pause if self.recorded == basis.recorded and not isnan(pause) else None
