"""One request of a conversation: what is kept of it, and what waits for its usage."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..analysis.account.records import Outcome, Step
from ..analysis.account.settle import Settlement
from ..analysis.account.sharing import Overlap
from ..analysis.makeup import Makeup, Repeat
from ..model.change import Change
from ..model.evidence import Status
from ..model.observation import Observation
from ..model.usage import NoUsage
from ..safety.fingerprint import Sealed
from .findings import StoredFinding
from .races import Race
from .routes import RouteRecord


@dataclass(slots=True)
class Sending:
    """When and how a request was sent. The flags are those of `HostFacts`."""

    at: float
    recorded: bool  # whether `at` was given, rather than read from the clock
    may_be_subagent: bool = False
    retry: bool = False
    earlier: bool = False
    purpose: Literal["compaction"] | None = None


@dataclass(slots=True, repr=False, eq=False)
class Exchange(Sealed):
    """A request's place in the account. Its `Call` holds it, so that usage counts however late it comes.

    It has numbers and shown names, and no fingerprint of the request.
    """

    ordinal: int
    agent: str | None
    status: Status
    request: Outcome
    sending: Sending
    step: Step | None = None
    basis: Outcome | None = None
    findings: list[StoredFinding] = field(default_factory=list)  # its own, each change singly
    repeats: Sequence[Repeat] = ()  # all that are sizeable
    new_repeats: Sequence[tuple[Repeat, Change]] = ()  # their findings wait for a token count
    new_calls: dict[str, int] | None = None
    answered: bool = False
    no_usage: NoUsage | None = None
    settled: Settlement | None = None
    # Only for the summary.
    route: RouteRecord | None = None
    follows_another: bool = False  # another conversation used the route since this one last did
    basis_unanswered: bool = False
    in_summary: bool = False  # though it is not in its conversation's account
    overlap: Overlap | None = None
    race: Race | None = None  # if it is a first request
    opens_race: bool = False
    uncounted: float = 0  # the tokens that it repeats, for as long as it has no cache counts
    earlier_turns: int = 0  # if it has no id: the weight of its old messages that matched no other request


@dataclass(slots=True)
class Versus:
    """What a report says of the request that a turn was compared with, which may be gone by then."""

    ordinal: int
    history_rewritten: bool | None  # None if the provider holds the history
    had_system: bool | None
    had_leading_system: bool
    had_instructions: bool
    breakdown: dict[str, int] | None
    outcome: Outcome


@dataclass(slots=True, repr=False, eq=False)
class Turn(Sealed):
    observation: Observation
    makeup: Makeup
    exchange: Exchange
    gaps: int  # how many requests of unknown conversations had been lost when it came
    versus: Versus | None = None  # None if it was not compared, or only across a gap
    appended: bool = False  # it has all the messages of the turn before it
    handed_off: bool = False  # the request after it was another agent's


def has_system(request: Observation) -> bool | None:
    """None if the provider holds the history, where a system message may be."""
    if request.prompt.weight:
        return True
    return False if request.server_history is None else None
