"""Keeps, for each cause, the places that its occurrences pointed to. It holds paths, numbers and shown names."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

from ...call import Call
from ...formats import FORMATS, read_body
from ...hosts.latest import Latest
from ...model.language import tr
from ...report.hints import Subject
from ...report.schema import FindingValue, PaidAgain, RequestEntry
from ...report.wording import sent_from
from ...safety.guard import contained
from .changes import topic_of
from .clues import Clue, Clues
from .files import Disk, File, Place, Program
from .outline import Outlines
from .search import MAX_PLACES, Finds, Search

_OCCURRENCES = 8  # of a cause that are looked at
_SEARCHES = 3  # of those, how many may go through all files
_MAX_TOPICS = 256
_MAX_WAITING = 4_096  # requests whose usage has not come
_LARGE = 16_000  # characters: no shorter message makes a `large_addition`
_TOOL_KINDS = ("tool_changed", "tool_added", "tool_removed")
_NOTABLE = 0.1  # of a cause's tokens, from which a sender is named


@dataclass(slots=True)
class _Trail:
    occurrences: list[list[Finds]] = field(default_factory=list)
    files: set[File] = field(default_factory=set)
    searches: int = 0
    definition: tuple[Place, ...] | None = None

    def follow(self, clues: Sequence[Clue], search: Search) -> None:
        clues = [clue for clue in clues if clue.text]
        answers = [answer for clue in clues for answer in search.among(clue, sorted(self.files))]
        if clues and not answers and self.searches < (_SEARCHES if search.is_cheap else 1):
            self.searches += 1
            for clue in clues:
                found, files = search.everywhere(clue)
                answers += found
                self.files.update(files)
        if clues:
            self.occurrences.append(answers)

    def places(self) -> list[Place]:
        """A template stays from one occurrence to the next. Values that happen to be in the source too do not."""
        votes = Counter(places for answers in self.occurrences for places in {each.places for each in answers})
        winners = Counter(
            max(answers, key=lambda each: votes[each.places]).places for answers in self.occurrences if answers
        )
        enough = 2 if len(self.occurrences) > 2 else 1
        agreed = [place for places, count in winners.most_common() if count >= enough for place in places]
        return list(dict.fromkeys([*agreed, *(self.definition or ())]))


class Finder:
    def __init__(self, logs: Iterable[str] = (), started: float | None = None) -> None:
        """`started` is when the program was, if that was not just now."""
        self._disk, self._outlines = Disk(logs, started or time.time()), Outlines()
        self._trails: dict[object, _Trail] = {}
        self._latest: Search | None = None
        self._waiting = Latest[object, Place](_MAX_WAITING)  # who sent each request
        self._senders = defaultdict[object, Counter[Place]](Counter)

    def see(self, call: Call, body: object, format: str, program: Program) -> None:
        """Takes a request that has just been observed."""
        if call.place is None:
            return
        with contained():  # a place is worth less than the summary
            changes, earlier = call.changes, call.compared_with
            self._note_sender(call.place, changes, program.own_frame)
            request = read_body(body, FORMATS[format])
            clues = Clues(request, changes, self._outlines.get(earlier), self._outlines)
            self._outlines.keep(call.place, clues.outline)
            self._latest = search = Search(self._disk, program)
            is_across = earlier is not None and earlier[0] != call.place[0]
            for topic, change in _first_of_each_topic(changes).items():
                if trail := self._trail(topic, is_across):
                    trail.follow(clues.of(change), search)
                    if change.kind in _TOOL_KINDS and trail.definition is None:
                        trail.definition = search.definition(change.name, clues.description_of(change.name))
            large = clues.largest_new()
            if len(large.text) >= _LARGE and (trail := self._trail("large_addition", False)):
                trail.follow([large], search)

    def count(self, entry: RequestEntry) -> None:
        """Takes a request's entry in the account, to learn whose requests paid for each cause."""
        frame = self._waiting.pop((entry.conversation, entry.request), None)
        if frame and len(self._senders) < _MAX_TOPICS:
            for row in entry.paidAgain:
                self._senders[_cause_of(row)][frame] += row.tokens
            for kind in entry.changes:
                self._senders[kind][frame] += 1

    def lines(self, subject: Subject) -> list[str]:
        changes = [subject.by, *(subject.also or ())] if isinstance(subject, PaidAgain) else [subject]
        each_changes = [self._places(change, subject.cause == "not_shared") for change in changes if change]
        # Each change that stops the read gets a place before any gets a second.
        places = dict.fromkeys(place for same_rank in zip_longest(*each_changes) for place in same_rank if place)
        senders = (
            self._senders.get(_cause_of(subject)) or self._senders.get(changes[0] and changes[0].kind) or Counter()
        )
        frames = [frame for frame, share in senders.most_common() if share >= _NOTABLE * senders.total()]
        lines = []
        if places:
            lines.append(tr("Where: {place}", place=self._listed(places)))
        if frames:
            lines.append(sent_from(self._listed(frames)))
        return lines

    def _listed(self, places: Iterable[Place]) -> str:
        return ", ".join(map(self._disk.shown, islice(places, MAX_PLACES)))

    def _places(self, change: FindingValue, is_across: bool) -> Sequence[Place]:
        topic = change.kind if change.kind == "large_addition" else topic_of(change)
        if change.kind in ("large_addition", "content_repeated") and change.origin in ("tool_results", "tools"):
            return self._latest.definition(change.name) if self._latest else ()
        trail = self._trails.get((topic, is_across)) or self._trails.get((topic, not is_across))
        return trail.places() if trail else ()

    def _note_sender(self, request: tuple[int, int], changes: Sequence[FindingValue], frame: Place | None) -> None:
        if frame is None:
            return
        self._waiting.add(request, frame)
        if len(self._senders) < _MAX_TOPICS:
            for change in changes:
                self._senders[topic_of(change)][frame] += 1

    def _trail(self, topic: object, is_across: bool) -> _Trail | None:
        """None once enough is known of it."""
        if len(self._trails) < _MAX_TOPICS:
            self._trails.setdefault((topic, is_across), _Trail())
        trail = self._trails.get((topic, is_across))
        return trail if trail and len(trail.occurrences) < _OCCURRENCES else None


def _first_of_each_topic(changes: Sequence[FindingValue]) -> dict[object, FindingValue]:
    """Of many tools that came or went at once, a row names the first."""
    first: dict[object, FindingValue] = {}
    for change in changes:
        first.setdefault((change.kind, change.detail) if change.kind in _TOOL_KINDS else topic_of(change), change)
    return {topic_of(change): change for change in first.values()}


def _cause_of(subject: Subject) -> object:
    if isinstance(subject, PaidAgain):
        return subject.cause, subject.by and topic_of(subject.by)
    return topic_of(subject)
