"""How often each tool was called, over all conversations.

Many requests carry one call: the later steps, retries, forks, and other agents that are sent the history. So a call is
known by a key: of its id, or if it has none of its own, of its message and the next, which is its result.
Each conversation holds its own keys, so that they go with it.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from weakref import ref

from ..model.message import TEXT_ONLY, Message
from ..safety.limits import MAX_NAMES
from .conversation import Conversation
from .turn import Turn

_KEY_SIZE = 5  # bytes. Keys stand side by side, in a tenth of a set's memory
_KEYS = 256**_KEY_SIZE
_REMEMBERED = 4_096 * _KEY_SIZE  # for a conversation. Older calls count again only if a request's basis lacks them
_OTHERS, _OF_EACH_OTHER = 16, 128 * _KEY_SIZE  # conversations that may be on the same history just now


class CallTotals:
    def __init__(self) -> None:
        self._in_histories, self._in_responses = Counter[str](), Counter[str]()
        self.providers_tools = set[str]()  # that no call of one was seen proves nothing
        self._latest_callers = deque[ref[Conversation]](maxlen=_OTHERS)

    def by_tool(self) -> Counter[str]:
        """Each source misses some. No history has a last answer, and a response may not be at hand."""
        return self._in_histories | self._in_responses

    def add_request(self, conversation: Conversation, turn: Turn, alike: list[Conversation]) -> None:
        """`alike` are the conversations that a first request may be a fork of."""
        if len(self.providers_tools) < MAX_NAMES:
            self.providers_tools.update(turn.observation.tools.known.providers)
        calls = [*_calls_that_arrived(conversation, turn)]
        if not calls:
            return
        known = [each.call_keys for each in (conversation, *alike)]
        known += [other.call_keys[-_OF_EACH_OTHER:] for each in self._latest_callers if (other := each())]
        counted, keys = b"".join(known), dict[bytes, None]()
        for name, anywhere, here in calls:
            # A history that only grows may well make one call again, and get the same result.
            if counted.find(here if turn.appended else anywhere) < 0:
                _count(self._in_histories, name)
            keys[anywhere] = keys[here] = None
        conversation.call_keys = (conversation.call_keys + b"".join(keys))[-_REMEMBERED:]
        if ref(conversation) not in self._latest_callers:
            self._latest_callers.append(ref(conversation))

    def add_response(self, called: Iterable[str]) -> None:
        for name in called:
            _count(self._in_responses, name)


def _calls_that_arrived(conversation: Conversation, turn: Turn) -> Iterator[tuple[str, bytes, bytes]]:
    """Each one's tool, and its keys."""
    messages, declared = turn.observation.messages.items, turn.by_origin.declared
    for at in turn.arrived:
        for place, piece in enumerate(messages[at].pieces):
            if piece.origin != "assistant" or not piece.tool:
                continue
            if name := declared.get(piece.tool) or _declared_by_another_agent(conversation, piece.tool) or piece.name:
                yield name, *_keys_of(messages, at, place)


def _declared_by_another_agent(conversation: Conversation, tool: int) -> str | None:
    """The call that hands a conversation over is first seen in a request of the agent that takes it."""
    return next(filter(None, [turn.by_origin.declared.get(tool) for turn in conversation.turns]), None)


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
