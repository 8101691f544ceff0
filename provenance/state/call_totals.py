"""How often each tool was called, over all conversations.

Many requests carry one call: the later steps, retries, forks, and other agents that are sent the history. So a call is
known by its id. One with no id of its own is known by its message and the next, which is its result.
"""

from collections import Counter
from collections.abc import Iterable

from ..model.message import TEXT_ONLY, Message
from ..safety.fingerprint import Sealed
from ..safety.limits import MAX_NAMES
from .turn import Turn

_REMEMBERED = 4_096  # keys. An older call counts again only if a request has it and its basis has not
_KEY_SIZE = 5  # bytes
_KEYS = 256**_KEY_SIZE


class CallTotals(Sealed):
    def __init__(self) -> None:
        self._in_histories, self._in_responses = Counter[str](), Counter[str]()
        self._known = bytearray()  # the latest keys, in a tenth of a set's memory

    def by_tool(self) -> Counter[str]:
        """Each source misses some. No history has a last answer, and a response may not be at hand."""
        return self._in_histories | self._in_responses

    def add_request(self, turn: Turn) -> None:
        messages, declared = turn.observation.messages.items, turn.by_origin.declared
        keys: set[bytes] = set()
        for at in turn.arrived:
            for place, piece in enumerate(messages[at].pieces):
                if piece.origin != "assistant" or not (name := declared.get(piece.tool, piece.name)):
                    continue
                anywhere, here = _keys_of(messages, at, place)
                # A history that only grows may well make one call again, and get the same result.
                if self._known.rfind(here if turn.appended else anywhere) < 0:
                    _count(self._in_histories, name)
                keys.update((anywhere, here))
        self._known += b"".join(keys)
        del self._known[: -_REMEMBERED * _KEY_SIZE]

    def add_response(self, called: Iterable[str]) -> None:
        for name in called:
            _count(self._in_responses, name)


def _keys_of(messages: list[Message], at: int, place: int) -> tuple[bytes, bytes]:
    """Of a piece of a message: one that holds wherever the message stands, and one for this index alone."""
    anywhere = here = call = messages[at].pieces[place].call
    if call <= 0:
        anywhere = hash((call, place, *[each.fingerprints[TEXT_ONLY] for each in messages[at : at + 2]]))
        here = hash((anywhere, at))
    return (anywhere % _KEYS).to_bytes(_KEY_SIZE), (here % _KEYS).to_bytes(_KEY_SIZE)


def _count(calls: Counter[str], name: str) -> None:
    if name in calls or len(calls) < MAX_NAMES:
        calls[name] += 1
