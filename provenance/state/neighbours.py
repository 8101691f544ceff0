"""Finds the other conversation that a first request has most in common with. Only the summary uses it."""

from weakref import WeakValueDictionary

from ..analysis.account.sharing import Overlap, overlap_of
from ..model.observation import Observation
from ..model.usage import REFUSED
from ..safety.fingerprint import Sealed
from .conversation import Conversation
from .races import Race

_MAX_CANDIDATES = 3
_SAMPLES = 3  # of a text's stretches that are looked up


class Neighbours(Sealed):
    """An entry goes when its conversation does."""

    def __init__(self) -> None:
        self._latest_with = WeakValueDictionary[int, Conversation]()

    def meet(self, conversation: Conversation, new: Observation) -> tuple[Overlap | None, Race | None]:
        """The overlap, and the other request's race. Also lets later conversations find this one."""
        candidates: dict[Conversation, None] = {}
        for key in _keys(new):
            other = self._latest_with.get(key)
            if other is not None and other is not conversation:
                candidates[other] = None
            self._latest_with[key] = conversation
        turns = [other.current for other in list(candidates)[:_MAX_CANDIDATES] if other.current]
        overlaps = [
            (overlap_of(turn.observation, turn.exchange.request, new), turn.exchange.race)
            for turn in turns
            if turn.observation.settings.route == new.settings.route and turn.exchange.no_usage not in REFUSED
        ]
        return max(overlaps, key=lambda each: (each[0].repeated, -len(each[0].breaks)), default=(None, None))


def _keys(request: Observation) -> list[int]:
    """What it may have in common with another request to the same cache, the most telling first."""
    parts: list[object] = []
    if request.messages.items:
        parts.append((request.system.ignoring_digits, request.messages.items[0].identity))
    if request.system.weight:
        parts += request.system.ignoring_digits, *request.system.likeness.each_sample[:_SAMPLES]
    if request.opening:
        parts += request.opening.likeness.each_sample[:_SAMPLES]
    if request.tools.items:
        parts.append(min(tool.identity for tool in request.tools.items))
    route = request.settings.route
    return [hash((route, part)) for part in parts]
