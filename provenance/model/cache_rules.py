"""What to expect of one provider's cache. The rows themselves are in analysis/providers.py."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Reach = Literal["all", "system", "messages"]
SHORTEST_LIFETIME = 300  # seconds: no provider states a shorter one, and a marker has it unless it asks for more
AN_HOUR = 3_600
AT_MOST_A_DAY = 86_400  # OpenAI's "24h" is an upper limit, where every other lifetime is a promise


def usual_lifetime(seconds: int) -> int:
    """OpenAI says that an entry with "24h" usually lasts about 30 minutes."""
    return AN_HOUR // 2 if seconds == AT_MOST_A_DAY else seconds


@dataclass(frozen=True)
class CacheRules:
    """One cache. The defaults are the cautious row, for a server of which nothing is known."""

    name: str
    model_unknown: bool = False  # the row was chosen by the format, so the minimum may well be higher
    system_first: bool = False  # the system prompt is rendered ahead of the tools
    needs_markers: bool = False  # only what a marker covers is cached
    ignores_markers: bool = False  # it caches on its own, whatever is marked
    minimum: int = 1_024  # tokens in the shortest prefix that is cached
    increment: int | None = None  # a read is a multiple of this many tokens; None if unknown
    lifetime: int | None = None  # seconds after which a miss counts as expiry; None if until evicted, or not stated
    longer_lifetime: int | None = None  # seconds that a request can ask for
    write_ratios: tuple[float, float] = (1, 1)  # a write's price for each of those lifetimes, over that of input
    breakpoints: bool = False  # it caches on its own, but reads only to a marker or the end of an earlier request
    look_back: int | None = None  # blocks that are searched for an entry, from each marker backwards
    merges_tool_blocks: bool = False  # there, a run of calls counts as one block, and so does a run of results
    zero_left_out: bool = False  # usage has no cached count when nothing was read
    instructions_never_cached: bool = False  # `instructions` are rendered after the input
    strips_old_reasoning: bool = True  # a new user turn may drop the reasoning before it
    tool_preamble: int = 0  # tokens that the provider adds to explain tools
    toggles: bool = False  # the first image invalidates all messages, and citations the system prompt
    invalidates: Mapping[str, Reach] = field(default_factory=dict)  # a setting, and the part from which it does
