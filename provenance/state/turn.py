"""One request of a conversation: what is kept of it, and what waits for its usage."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..analysis.account.records import RequestUsage, Step
from ..analysis.account.settle import Settlement
from ..analysis.account.sharing import Overlap
from ..analysis.by_origin import OriginRow, Repeat, WeightsByOrigin
from ..model.change import Change, Doubt
from ..model.evidence import Status
from ..model.observation import Observation
from ..model.usage import USUAL_RATE, NoUsage
from ..safety.fingerprint import Sealed
from .findings import StoredFinding
from .races import Race
from .routes import RouteRecord
from .unjudged import Wait

OFTEN = 5  # sends of one request from which that is a finding. Clients retry up to three times by default


@dataclass(slots=True)
class Sending:
    """When and how a request was sent. The flags are those of `HostFacts`."""

    at: float
    recorded: bool  # whether `at` was given, rather than read from the clock
    may_be_subagent: bool = False
    retry: bool = False
    earlier: bool = False
    purpose: Literal["compaction", "plugin"] | None = None


@dataclass(slots=True, repr=False, eq=False, weakref_slot=True)
class Exchange(Sealed):
    """A request's place in the account. Its `Call` holds it, so that usage counts however late it comes.

    It has numbers and shown names, and no fingerprint of the request.
    """

    conversation: int
    ordinal: int
    agent: str | None
    status: Status
    request: RequestUsage
    sending: Sending
    repeated: dict[OriginRow, int]  # the weight of the extra copies of what it holds several times
    step: Step | None = None
    basis: RequestUsage | None = None
    findings: list[StoredFinding] = field(default_factory=list)  # its own, each change singly
    new_repeats: Sequence[tuple[Repeat, Change]] = ()  # their findings wait for a token count
    injected: Sequence[tuple[str, int]] = ()  # as the observation's `just_injected`
    gone: dict[OriginRow, int] | None = None  # the weight of the basis's messages that were removed or replaced
    answered: bool = False
    no_usage: NoUsage | None = None
    settled: Settlement | None = None
    sends: int = 1  # how often in a row this very request has been sent
    sent_in_vain: float = 0  # if it is a retry: the tokens of the attempt before, unless the provider refused that
    wait: Wait | None = None
    # Only for the summary.
    place: tuple[int, int] = (0, 0)  # the numbers of its conversation and of itself there
    model: str | None = None  # its shown name
    sends_by_anyone: int = 1  # if it is a first request without an id
    basis_place: tuple[int, int] | None = None
    for_summary: "Exchange | None" = None  # a copy that has another conversation's request for its basis
    summary_wait: Wait | None = None
    route: RouteRecord | None = None
    follows_another: bool = False  # another conversation used the route since this one last did
    basis_unanswered: bool = False
    may_be_concurrent: bool = True  # False if it has gained a turn since its basis
    in_summary: bool = False  # though it is not in its conversation's account
    overlap: Overlap | None = None
    race: Race | None = None  # if it is a first request
    opens_race: bool = False
    # If it continues no kept request: why its history may have been sent before all the same.
    doubt: Doubt | None = None
    seen_in_part: bool = False
    weight_of_its_own: int | None = None  # what no earlier request can have had

    @property
    def is_in_flight(self) -> bool:
        return not self.answered and self.no_usage is None

    @property
    def has_no_basis_to_judge_by(self) -> bool:
        """Whether all that it did not read counts as new only because its basis lacks sound counts."""
        if self.overlap:
            return self.overlap.other.usage is None and not self.overlap.other.refused
        if not (self.settled and self.settled.no_verdict and self.basis):
            return False
        # A refused request left nothing in the cache, but those before it may have. `prompts` ends with this one's.
        return not self.basis.refused or len(self.request.history.prompts) > 1


@dataclass(slots=True)
class PreviousRequest:
    """What a report says of the request that a turn was compared with, which may be gone by then."""

    ordinal: int
    history_rewritten: bool | None  # None if the provider holds the history
    had_system: bool | None
    had_leading_system: bool
    had_instructions: bool
    breakdown: dict[str, int] | None
    outcome: RequestUsage


@dataclass(slots=True, repr=False, eq=False)
class Turn(Sealed):
    """A kept request. Its fingerprints go with it, while its `exchange` may still wait for usage."""

    observation: Observation
    by_origin: WeightsByOrigin
    exchange: Exchange
    gaps: int  # how many requests of unknown conversations had been lost when it came
    previous: PreviousRequest | None = None  # None if it was not compared, or only across a gap
    arrived: Sequence[int] = ()  # the places of the messages that its basis did not have
    appended: bool = False  # it has all the messages of the turn before it
    set_aside: bool = False  # the request after it was another agent's, or had another history
    may_pile_up: bool = False  # it has the own runs of two requests in a row, but was not taken for their next step
    own_runs: Sequence[int] = ()  # of a first request: those that it was the first to send
    inherited_runs: Sequence[int] = ()  # and those that it has of another's own

    @property
    def rate(self) -> float:
        """Tokens for a unit of weight."""
        tally = self.exchange.request.tally
        return tally.rate if tally else USUAL_RATE


def has_system(request: Observation) -> bool | None:
    """None if the provider holds the history, where a system message may be."""
    if request.prompt.weight:
        return True
    return False if request.server_history is None else None
