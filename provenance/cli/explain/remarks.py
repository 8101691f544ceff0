"""What the command says about the log itself, on standard error. Like remarks are made once, with a count."""

from collections import Counter

from ...model.language import tr
from ...report import phrases
from .. import say
from .records import LogPlace


def counted(count: int, noun: str) -> str:
    """In English, as all that is said of a log's faults."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Remarks:
    """Their words come from fixed lists, so there are only so many."""

    def __init__(self) -> None:
        self.problems: dict[str, tuple[LogPlace, LogPlace, int]] = {}  # the first place, the last, and how many
        self.passed_over = Counter[str]()  # entries, by the reason
        self.unread_traffic = Counter[str]()  # requests, by the name of their API
        self.limits = Counter[str]()  # of kinds of log, with the requests that each concerns
        self.notes: list[str] = []

    def complain(self, place: LogPlace, words: str) -> None:
        first, last, times = self.problems.get(words, (place, place, 0))
        self.problems[words] = min(first, place), max(last, place), times + 1

    def print(self) -> None:
        for words, (first, last, times) in sorted(self.problems.items(), key=lambda item: item[1][0]):
            more = f" (and {times - 1:,} more like it, the last at {last})" if times > 1 else ""
            say(f"{first}: {words}{more}")
        for reason, count in self.passed_over.most_common():
            say(f"Passed over {count:,} {'entry' if count == 1 else 'entries'}: {reason}.")
        for api, count in self.unread_traffic.most_common():
            say(f"Left out of the account, as this API's format is not read: {api}, {counted(count, 'request')}.")
        for words, count in self.limits.items():
            say(tr(words, requests=phrases.counted(count, "request")))
        for note in self.notes:
            say(tr(note))
