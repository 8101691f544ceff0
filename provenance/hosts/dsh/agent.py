"""All that this adapter keeps of one agent, besides the observer's conversation. None of it is text."""

from collections import deque
from dataclasses import dataclass, field

from ...model.compaction import CompactionAudit, Failure
from ...model.evidence import Unavailable
from ...model.usage import Usage
from ...observer import Call, Observer

_MINUTES_KEPT = 2_048
_MAX_CLUES = 64  # names in each table of `BlameClues`


class RequestTimes:
    """The minute in which each request was sent, for the latest minutes that had one."""

    def __init__(self) -> None:
        self.starts = deque[tuple[int, int]](maxlen=_MINUTES_KEPT)  # a minute's first request, and that minute
        self.latest = 0

    def note(self, request: int | None, at: float) -> None:
        """A request that was not observed comes without its number, which is the next."""
        self.latest = request or self.latest + 1
        minute = int(at // 60)
        if not self.starts or self.starts[-1][1] != minute:
            self.starts.append((self.latest, minute))


@dataclass(frozen=True, slots=True)
class UserPlugin:
    """One of the user's plugins. Its names have passed the name filter, and are only for the person's own screen."""

    name: str
    row: str | None = None  # its id in the profile
    aliases: frozenset[str] = frozenset()  # all its names
    registered: frozenset[str] = frozenset()  # sections
    mentions: frozenset[str] = frozenset()  # names of sections and sources that its code or settings spell out
    has_unmatched: bool = False  # it has a section whose name is not known
    edits: bool = False  # it listens while the system prompt is put together
    injects: bool = False  # it listens before each step


@dataclass(frozen=True, slots=True)
class Sender:
    """Who added a message or made a call, as far as that says."""

    name: str
    is_plugin: bool  # the name is a plugin's, and not only a kind of message
    name_to_show: str | None = None


@dataclass(slots=True, repr=False)
class BlameClues:
    # For each section that a listener changes: the fingerprint of what its owner gave, or None once that changed too.
    edits: dict[str, bytes | None] = field(default_factory=dict)
    # For each name under which context was injected, and None for calls: how much of it each sender brought.
    sent: dict[str | None, dict[Sender, int]] = field(default_factory=dict)

    def note_edit(self, section: str, source: bytes) -> None:
        if section in self.edits or len(self.edits) < _MAX_CLUES:
            self.edits[section] = source if self.edits.get(section, source) == source else None

    def note_sent(self, name: str | None, sender: Sender, size: int) -> None:
        if name in self.sent or len(self.sent) < _MAX_CLUES:
            sizes = self.sent.setdefault(name, {})
            if sender in sizes or len(sizes) < _MAX_CLUES:
                sizes[sender] = sizes.get(sender, 0) + size


@dataclass(slots=True, repr=False, eq=False, weakref_slot=True)
class DshAgent:
    """Owns its conversation, which goes when this does."""

    observer: Observer
    call: Call | None = None  # the request that waits for its usage
    lacks_last_step: bool = False  # it was not observed, so the next cannot refer to its messages
    times: RequestTimes = field(default_factory=RequestTimes)
    before: Usage | None = None  # the host's totals from before the plugin saw this session
    told: deque[object] = field(default_factory=lambda: deque(maxlen=256))  # causes that have had their notice
    clues: BlameClues = field(default_factory=BlameClues)  # its children's too
    compacted_after: int | None = None  # the request that the last summary followed
    # If it is a child.
    parent: "DshAgent | None" = None
    role: str | None = None  # subagent or fork
    # Of a compaction that the host has not ended yet.
    audit: CompactionAudit | Unavailable | None = None
    failure: Failure | None = None

    def end_unanswered(self) -> None:
        """The host tells of every answer, so a request that still waits when the next is sent has failed."""
        if self.call:
            self.call.no_usage("failed")
        self.call = None

    @property
    def since_compaction(self) -> int | None:
        """The number of requests since the last summary."""
        return None if self.compacted_after is None else self.times.latest - self.compacted_after
