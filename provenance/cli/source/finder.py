"""Keeps, for each cause, the places that its occurrences pointed to. It holds paths, numbers and shown names."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ...call import Call
from ...formats import FORMATS, Request, read_body
from ...report.hints import Subject
from ...report.schema import FindingValue, PaidAgain, RequestEntry
from ...safety.guard import contained
from ...safety.names import WITHHELD
from .changes import changes_of, compared_with, topic_of
from .clues import Clue, Clues, tool_named
from .files import Disk, File, Place, Program, shown
from .outline import Outlines
from .search import MAX_PLACES, Answer, Search

_OCCURRENCES = 8  # of a cause that are looked at
_SEARCHES = 3  # of those, how many may go through all files
# In files read, each 10 microseconds or so. After these, no cause is searched for again, and then none at all.
_FEW_READS, _MAX_READS = 15_000, 100_000
_MAX_TOPICS = 256
_MAX_WAITING = 4_096  # requests whose usage has not come
_LARGE = 16_000  # characters: no shorter message makes a `large_addition`
_TOOL_KINDS = ("tool_changed", "tool_added", "tool_removed")
_MOSTLY = 0.1  # of a cause's tokens, from which a sender is named


@dataclass(slots=True)
class _Trail:
    occurrences: list[list[Answer]] = field(default_factory=list)
    files: set[File] = field(default_factory=set)
    searches: int = 0
    definition: tuple[Place, ...] | None = None

    def places(self) -> list[Place]:
        """A template stays from one occurrence to the next. Values that happen to be in the source too do not."""
        votes = Counter(places for answers in self.occurrences for places in {each.places for each in answers})
        winners = Counter(
            max(answers, key=lambda each: votes[each.places]).places for answers in self.occurrences if answers
        )
        enough = 2 if len(self.occurrences) > 2 else 1
        agreed = [place for places, count in winners.most_common() if count >= enough for place in places]
        return list(dict.fromkeys([*agreed, *(self.definition or ())]))[:MAX_PLACES]


class Finder:
    def __init__(self, logs: Iterable[str] = ()) -> None:
        self._disk, self._outlines = Disk(logs), Outlines()
        self._trails: dict[object, _Trail] = {}
        self._reads = 0
        self._latest: Search | None = None
        self._waiting = OrderedDict[tuple[int | None, int | None], Place]()
        self._senders = defaultdict[object, Counter[Place]](Counter)

    def see(self, call: Call, body: object, format: str, program: Program) -> None:
        """Takes a request that has just been observed."""
        if not call.observed:
            return
        with contained():  # a place is worth less than the summary
            changes = changes_of(call)
            self._note_sender(call, changes, program)
            request = read_body(body, FORMATS[format])
            earlier = compared_with(call)
            clues = Clues(request, changes, self._outlines.get(earlier), self._outlines)
            self._outlines.keep((call.conversation, call.request), clues.outline)
            self._latest = search = Search(self._disk, program)
            is_across = earlier is not None and earlier[0] != call.conversation
            for topic, change in {topic_of(each): each for each in reversed(changes)}.items():
                if trail := self._trail(topic, is_across):
                    self._follow(trail, clues.of(change), search)
                    self._define(trail, change, request, search)
            large = clues.largest_new()
            if len(large.text) >= _LARGE and (trail := self._trail("large_addition", False)):
                self._follow(trail, [large], search)

    def count(self, entry: RequestEntry) -> None:
        """Takes a request's entry in the account, to learn whose requests paid for each cause."""
        frame = self._waiting.pop((entry.conversation, entry.request), None)
        if frame and len(self._senders) < _MAX_TOPICS:
            for row in entry.paidAgain:
                self._senders[_cause_of(row)][frame] += row.tokens
            for kind in entry.changes:
                self._senders[kind][frame] += 1

    def lines(self, subject: Subject) -> list[str]:
        change = subject.by if isinstance(subject, PaidAgain) else subject
        places = self._places(change, is_across=subject.cause == "not_shared") if change else []
        senders = self._senders.get(_cause_of(subject)) or self._senders.get(change and change.kind) or Counter()
        frames = [frame for frame, share in senders.most_common(MAX_PLACES) if share >= _MOSTLY * senders.total()]
        lines = []
        if places:
            lines.append(f"Where: {', '.join(shown(*place) for place in places)}")
        if frames:
            lines.append(f"Sent from: {', '.join(shown(*frame) for frame in frames)}")
        return lines

    def _places(self, change: FindingValue, is_across: bool) -> Sequence[Place]:
        if change.origin == "tool_results" and change.kind in ("large_addition", "content_repeated"):
            return self._latest.definition(change.name) if self._latest and change.name else ()
        topic = change.kind if change.kind == "large_addition" else topic_of(change)
        trail = self._trails.get((topic, is_across)) or self._trails.get((topic, not is_across))
        return trail.places() if trail else ()

    def _note_sender(self, call: Call, changes: Sequence[FindingValue], program: Program) -> None:
        frame = program.own_frame
        if frame is None:
            return
        self._waiting[call.conversation, call.request] = frame
        if len(self._waiting) > _MAX_WAITING:
            self._waiting.popitem(last=False)
        if len(self._senders) < _MAX_TOPICS:
            for change in changes:
                self._senders[topic_of(change)][frame] += 1

    def _trail(self, topic: object, is_across: bool) -> _Trail | None:
        """None once enough is known of it."""
        if len(self._trails) < _MAX_TOPICS:
            self._trails.setdefault((topic, is_across), _Trail())
        trail = self._trails.get((topic, is_across))
        return trail if trail and len(trail.occurrences) < _OCCURRENCES else None

    def _follow(self, trail: _Trail, clues: Sequence[Clue], search: Search) -> None:
        clues = [clue for clue in clues if clue.text]
        if not clues:
            return
        answers = [answer for clue in clues for answer in search.among(clue, sorted(trail.files))]
        if not answers and trail.searches < _SEARCHES and self._reads < (_FEW_READS if trail.searches else _MAX_READS):
            trail.searches += 1
            before = search.spent
            for clue in clues:
                found, files = search.everywhere(clue)
                answers += found
                trail.files.update(files)
            self._reads += search.spent - before
        trail.occurrences.append(answers)

    def _define(self, trail: _Trail, change: FindingValue, request: Request, search: Search) -> None:
        if change.kind not in _TOOL_KINDS or trail.definition is not None or self._reads >= _MAX_READS:
            return
        if change.name and change.name != WITHHELD:
            tool, before = tool_named(change.name, request.tools), search.spent
            trail.definition = search.definition(change.name, str(tool[1].get("description", "")) if tool else "")
            self._reads += search.spent - before


def _cause_of(subject: Subject) -> object:
    if isinstance(subject, PaidAgain):
        return subject.cause, subject.by and topic_of(subject.by)
    return topic_of(subject)
