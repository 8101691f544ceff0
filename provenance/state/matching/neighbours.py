"""Finds the other conversations that a first request has most in common with. Only the summary uses it."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from weakref import WeakValueDictionary, ref

from ...model.lines import LENGTH, TELLING
from ...model.observation import Observation
from ...safety.fingerprint import Sealed
from ..conversation import Conversation

_MAX_CANDIDATES = 3  # for each way of looking
_SAMPLES, _OWN_RUNS = 3, 8  # of a text's stretches, and of a request's own runs, by which it can be found
_RECENT = 8  # first requests that show which of a new one's lines have been sent before
_TAIL = 8  # messages by which a request can be found. Files and reminders may follow the latest turn
_LOOK_BACK, _RUNS_BACK = 64, 256  # messages, and runs, that are looked up


class Neighbours(Sealed):
    """Each key leads to the latest conversation that began with it. An entry goes when its conversation does."""

    def __init__(self) -> None:
        self._latest_with = WeakValueDictionary[int, Conversation]()
        self._recent = deque[ref[Conversation]](maxlen=_RECENT)

    def recent(self) -> list[Conversation]:
        return [each for reference in self._recent if (each := reference())]

    def with_a_like_start(self, new: Observation) -> list[Conversation]:
        return self._find(new, _start_keys(new))

    def with_its_messages(self, new: Observation) -> list[Conversation]:
        return self._find(new, reversed(_message_keys(new, _LOOK_BACK)))

    def with_its_runs(self, new: Observation, runs: Sequence[int]) -> list[Conversation]:
        return self._find(new, islice(_telling(reversed(runs)), _RUNS_BACK))

    def add(self, conversation: Conversation, new: Observation, own_runs: Sequence[int]) -> None:
        self._recent.append(ref(conversation))
        runs = list(_telling(own_runs))
        spread = runs[:: len(runs) // _OWN_RUNS + 1]
        for key in (*_start_keys(new), *_message_keys(new, _TAIL), *spread):
            self._latest_with[hash((new.settings.route, key))] = conversation

    def _find(self, new: Observation, keys: Iterable[object]) -> list[Conversation]:
        found: dict[Conversation, None] = {}
        for key in keys:
            if other := self._latest_with.get(hash((new.settings.route, key))):
                found[other] = None
            if len(found) == _MAX_CANDIDATES:
                break
        return list(found)


def _start_keys(request: Observation) -> list[object]:
    """The most telling first."""
    keys: list[object] = []
    if request.messages.items:
        keys.append((request.system.ignoring_digits, request.messages.items[0].identity))
    for text in (request.system, request.opening):
        if text and text.weight:
            keys += text.ignoring_digits, *text.likeness.each_sample[:_SAMPLES], text.likeness.starts
    if request.tools.items:
        keys.append(min(tool.identity for tool in request.tools.items))
    return keys


def _message_keys(request: Observation, count: int) -> list[int]:
    messages = request.messages.items[-count:]
    return [key for message in messages if message.identity for key in (message.outline, message.identity)]


def _telling(runs: Iterable[int]) -> Iterator[int]:
    return (run for run in runs if run & LENGTH >= TELLING)
