"""Conversations without an id, in order of use, and indexed by their latest request."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from zlib import crc32

from ...model.message import IGNORING_SHAPE
from ...model.observation import Observation
from ...safety.fingerprint import Sealed, array_of
from ..conversation import Conversation
from ..turn import Exchange

TAIL = 6  # messages at the end of a history by which it can be found
_exact = attrgetter("exact")


class Signature(Sealed):
    """A request as index keys. They only find candidates, which are then compared in full."""

    __slots__ = ("_messages", "head")

    def __init__(self, request: Observation) -> None:
        settings = request.settings
        tools = hash(tuple(map(_exact, request.tools.items)))
        self.head = hash((settings.route, frozenset(settings.values.values()), request.system.ignoring_shape, tools))
        messages = request.messages
        keys = messages.index_keys = messages.index_keys or array_of(typecode="I")
        keys.extend([crc32(each.fingerprints[IGNORING_SHAPE]) for each in messages.items[len(keys) :]])
        self._messages = keys

    def history(self, length: int) -> int:
        """The key of its first so many messages."""
        return length << 32 | crc32(self._messages[:length])


class Index(Sealed):
    """Serial numbers by key. Most keys have one, and a table for each would be large."""

    __slots__ = ("_serials",)

    def __init__(self) -> None:
        self._serials: dict[Hashable, int | dict[int, None]] = {}

    def __len__(self) -> int:
        return len(self._serials)

    def add(self, key: Hashable, serial: int) -> None:
        found = self._serials.setdefault(key, serial)
        if isinstance(found, dict):
            found[serial] = None
        elif found != serial:
            self._serials[key] = {found: None, serial: None}

    def remove(self, key: Hashable, serial: int) -> None:
        found = self._serials[key]
        if not isinstance(found, dict):
            del self._serials[key]
            return
        del found[serial]
        if len(found) == 1:
            self._serials[key] = next(iter(found))

    def latest(self, key: Hashable, most: int) -> Iterator[int]:
        found = self._serials.get(key, {})
        return islice(reversed(found), most) if isinstance(found, dict) else iter((found,))

    def only(self, key: Hashable) -> int | None:
        """None unless exactly one conversation has it."""
        found = self._serials.get(key)
        return found if isinstance(found, int) else None


@dataclass(slots=True, repr=False, eq=False)
class Member(Sealed):
    conversation: Conversation
    request_key: tuple[int, int] | None = None  # head and history
    tail: frozenset[int] = frozenset()
    own_messages: int = 0  # how many it has gained since its first request; those before may be anyone's
    suspected: bool = False  # it began as if it were another's next step with the last message edited


class Pool(Sealed):
    __slots__ = ("by_head", "by_history", "by_message", "by_request", "by_response", "members")

    def __init__(self, by_response: Mapping[bytes, Exchange]) -> None:
        self.members = OrderedDict[int, Member]()  # by serial number; the least recently used comes first
        self.by_request, self.by_head, self.by_history, self.by_message = Index(), Index(), Index(), Index()
        self.by_response = by_response  # by the id that the provider gave its answer

    def conversations(self) -> list[Conversation]:
        return [member.conversation for member in self.members.values()]

    def latest(self) -> Conversation | None:
        return next(reversed(self.members.values())).conversation if self.members else None

    def answered_with(self, response: bytes) -> Member | None:
        """The member whose latest request got this answer, or went on from it and is now sent again."""
        exchange = self.by_response.get(response)
        member = self.members.get(exchange.conversation) if exchange else None
        turn = member.conversation.current if member else None
        if turn is None:
            return None
        is_retry = turn.observation.server_history == response and not turn.exchange.answered
        return member if turn.exchange is exchange or is_retry else None

    def add(self, conversation: Conversation) -> Member:
        member = self.members[conversation.serial] = Member(conversation)
        return member

    def index(self, member: Member, request: Observation, signature: Signature) -> None:
        """Notes that this is now the member's latest request."""
        serial, messages = member.conversation.serial, request.messages.items
        self.members.move_to_end(serial)
        self._unindex(member)
        member.request_key = signature.head, signature.history(len(messages))
        member.tail = frozenset([message.identity for message in messages[-TAIL:] if message.identity])
        self.by_request.add(member.request_key, serial)
        self.by_head.add(signature.head, serial)
        self.by_history.add(member.request_key[1], serial)
        for identity in member.tail:
            self.by_message.add(identity, serial)

    def drop_oldest(self) -> Conversation:
        _, member = self.members.popitem(last=False)
        self._unindex(member)
        return member.conversation

    def _unindex(self, member: Member) -> None:
        serial = member.conversation.serial
        if member.request_key:
            self.by_request.remove(member.request_key, serial)
            self.by_head.remove(member.request_key[0], serial)
            self.by_history.remove(member.request_key[1], serial)
        for identity in member.tail:
            self.by_message.remove(identity, serial)
