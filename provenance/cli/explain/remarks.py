"""What the command says about the log itself, on standard error. Like remarks are made once, with a count."""

from collections import Counter
from dataclasses import dataclass

from ...model.language import tr
from ...report import phrases
from .. import say
from .pieces import Place
from .sources import Source


def counted(count: int, noun: str) -> str:
    """In English, as all that is said of a log's faults."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def where(place: Place, sources: list[Source]) -> str:
    line = f":{place.line}" if place.line else ""
    entry = tr(", entry {n}", n=place.entry) if place.entry else ""
    return f"{sources[place.source].label}{line}{entry}"


@dataclass(slots=True)
class _Problem:
    first: Place
    last: Place
    times: int = 0


class Remarks:
    """Their words come from fixed lists, so there are only so many."""

    def __init__(self, sources: list[Source]) -> None:
        self._sources = sources
        self._problems: dict[str, _Problem] = {}
        self._passed_over = Counter[str]()
        self.unread_traffic = Counter[str]()  # requests, by the name of their API
        self.limits = Counter[str]()  # of kinds of log, with the requests that each concerns
        self.notes: list[str] = []

    @property
    def has_problems(self) -> bool:
        return bool(self._problems)

    def complain(self, place: Place, words: str) -> None:
        problem = self._problems.setdefault(words, _Problem(place, place))
        problem.first, problem.last = min(problem.first, place), max(problem.last, place)
        problem.times += 1

    def pass_over(self, reason: str) -> None:
        self._passed_over[reason] += 1

    def print(self) -> None:
        for words, problem in sorted(self._problems.items(), key=lambda item: item[1].first):
            more = f" (and {problem.times - 1:,} more like it, the last at {where(problem.last, self._sources)})"
            say(f"{where(problem.first, self._sources)}: {words}{more * (problem.times > 1)}")
        for reason, count in self._passed_over.most_common():
            say(f"Passed over {count:,} {'entry' if count == 1 else 'entries'}: {reason}.")
        for api, count in self.unread_traffic.most_common():
            say(f"Left out of the account, as this API's format is not read: {api}, {counted(count, 'request')}.")
        for words, count in self.limits.items():
            say(tr(words, requests=phrases.counted(count, "request")))
        for note in self.notes:
            say(tr(note))
