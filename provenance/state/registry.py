"""Holds the live conversations, each for as long as its owner lives and there is room for it."""

from collections import OrderedDict
from itertools import count
from threading import RLock
from weakref import WeakKeyDictionary, WeakValueDictionary

from ..model.change import Change
from ..model.evidence import Status
from ..model.key import Key, Owner
from ..model.observation import Observation
from ..safety.fingerprint import Sealed
from ..safety.limits import MAX_BRANCHES, MAX_CONVERSATIONS, MAX_MEMORY, Reason
from .conversation import Conversation
from .conversation_totals import ConversationTotals
from .findings import StoredFinding
from .matching.family import Family
from .matching.pool import Pool, Signature
from .matching.unnamed import has_answer, match
from .memory import memory_of, most_added_by
from .process import ProcessTotals
from .recording import record
from .turn import Exchange, Sending

_AFTER_MAKING_ROOM = 0.9  # of `MAX_MEMORY`, so that it is not counted again at once


class Registry(Sealed):
    """Callers hold `lock`. Only an owner's death changes anything without it."""

    def __init__(self, capacity: int) -> None:
        self.lock = RLock()  # re-entrant, as a signal handler or a finaliser may observe
        self.process = ProcessTotals(capacity)
        self.by_response = WeakValueDictionary[bytes, Exchange]()  # matched requests, by the id of their answer
        self.unnamed = Pool(self.by_response)
        self.closed = False
        self.gaps = 0  # requests of unknown conversations that were lost
        # Waiting for the observer to pass them on.
        self.dropped: list[Conversation] = []
        self.unannounced: list[StoredFinding] = []

        self._named = OrderedDict[bytes, Family]()  # by the id's fingerprint; the least recently used comes first
        self._owned = WeakKeyDictionary[Owner, Family | None]()  # None once it was dropped
        self._strays: Conversation | None = None  # collects requests too broken to place
        self._forgotten = OrderedDict[bytes, None]()
        self._serials, self._capacity = count(1), capacity
        self._clock = 0
        self._memory = 0  # at most: it is counted exactly only when it passes the limit

    def find(self, key: Key) -> Family | None:
        return self._owned.get(key) if isinstance(key, Owner) else self._named.get(key)

    def open(self, key: Key) -> Family:
        if isinstance(key, Owner):
            owned = self._owned[key] = self._owned.get(key) or self._new_family(was_dropped=key in self._owned)
            return owned
        if family := self._named.get(key):
            self._named.move_to_end(key)
            return family
        family = self._named[key] = self._new_family(was_dropped=key in self._forgotten)
        self._forgotten.pop(key, None)
        if len(self._named) > MAX_CONVERSATIONS:
            self._drop_oldest_named()
        return family

    def branch(self, family: Family, key: bytes | None) -> Conversation:
        if key is None:
            return family.main
        if key not in family.named:
            family.named[key] = self._new("Observed", family)
            if len(family.named) > MAX_BRANCHES:
                self._let_go([family.named.popitem(last=False)[1]])
        family.named.move_to_end(key)
        return family.named[key]

    def strays(self) -> Conversation:
        self._strays = self._strays or self._new("Observed", None)
        self._clock += 1
        self._strays.last_used = self._clock
        return self._strays

    def latest_unnamed(self) -> Conversation | None:
        found = [each for each in (self.unnamed.latest(), self._strays) if each]
        return max(found, key=lambda each: each.last_used, default=None)

    def record(
        self, family: Family | None, named: Conversation | None, new: Observation, sending: Sending
    ) -> tuple[Conversation, Exchange, list[StoredFinding]]:
        """Gives the request to its conversation. `named` is the one that the id and the hook point to."""
        self._clock += 1
        if family is None or named is None:
            target = self._matched(self.unnamed, None, new, sending)
        elif sending.may_be_subagent and named is family.main and family.is_other_agent(new):
            target = self._set_aside(family, new, sending)
        else:
            target = named
        exchange, found = record(target, new, sending, self.gaps)
        target.last_used = self._clock
        if family:
            family.last_used = self._clock
        self.process.note_request(exchange, new.settings, target, is_unnamed=family is None)
        self._memory += most_added_by(target.current) if target.current else 0
        if self._memory > MAX_MEMORY:
            self._make_room()
        return target, exchange, found

    def skip(self, named: Conversation | None, reason: Reason, source: str) -> tuple[Conversation, StoredFinding]:
        """Counts a request that could not be observed."""
        self.process.note_missing("request", 1)
        target = named or self.strays()
        return target, target.skip(Change("not_observed", reason=reason), source)

    def forget(self, key: Key) -> None:
        if isinstance(key, Owner):
            self._owned.pop(key, None)
        else:
            self._named.pop(key, None)
            self._forgotten.pop(key, None)

    def live(self) -> list[Conversation]:
        """Oldest first."""
        found = [each for family in self._families() for each in family.conversations()]
        found += self.unnamed.conversations()
        found += [self._strays] if self._strays else []
        return sorted((each for each in found if each.requests or each.totals.others), key=lambda each: each.serial)

    def doubtful(self) -> int:
        """How many conversations may really be the continuation of another, whose whole history was replaced."""
        unnamed = self.unnamed.conversations()
        ended = next((each.last_used for each in unnamed if has_answer(each.history)), self._clock)
        began_later = sum(each.started > ended for each in unnamed)
        return began_later + sum(family.doubtful_branches() for family in self._families() if family.matched)

    def _families(self) -> list[Family]:
        return [*self._named.values(), *filter(None, self._owned.values())]

    def _new(self, status: Status, family: Family | None) -> Conversation:
        conversation = Conversation(
            next(self._serials), status, ConversationTotals(self._capacity), self.process.findings
        )
        conversation.started = self._clock
        if family:
            conversation.totals.report_to(family.main.totals)
        return conversation

    def _new_family(self, was_dropped: bool) -> Family:
        family = Family(self._new("Observed", None))
        family.last_used = self._clock
        if was_dropped:
            self.unannounced.append(family.main.skip(Change("not_observed", reason="forgotten"), "observer"))
        else:
            self.process.conversations += 1
        return family

    def _set_aside(self, family: Family, new: Observation, sending: Sending) -> Conversation:
        """Finds the request a branch; or, if it is the main agent's first, moves what came before it to one."""
        is_main = family.began_with_a_side_call(new)
        pool = family.matched = family.matched or Pool(self.by_response)
        if not is_main or family.main.current is None:
            return self._matched(pool, family, new, sending)
        first = family.main.current.observation
        member = pool.add(self._new("Estimated", family))
        family.main.hand_over(member.conversation)
        member.conversation.started = 0
        pool.index(member, first, Signature(first))
        return family.main

    def _matched(self, pool: Pool, family: Family | None, new: Observation, sending: Sending) -> Conversation:
        signature = Signature(new)
        found = match(pool, new, signature, sending.retry)
        member = found.member or pool.add(self._new("Estimated", family))
        if found.member is None and family is None:
            self.process.conversations += 1
            self.process.any_matched = True
        member.own_messages += found.gained
        member.suspected = found.suspected
        pool.index(member, new, signature)
        if len(pool.members) > (MAX_BRANCHES if family else MAX_CONVERSATIONS):
            self._let_go([pool.drop_oldest()])
        return member.conversation

    def _let_go(self, conversations: list[Conversation]) -> None:
        """To make room. Nothing is lost with one that a later conversation of its thread has taken over."""
        self.dropped += conversations
        self.process.has_forgotten |= any(not each.thread or each.thread.latest() is each for each in conversations)

    def _drop_oldest_named(self) -> None:
        key, family = self._named.popitem(last=False)
        self._let_go(family.conversations())
        self._forgotten[key] = None
        if len(self._forgotten) > MAX_CONVERSATIONS:
            self._forgotten.popitem(last=False)

    def _make_room(self) -> None:
        """Drops the least recently used, but never the one in use."""
        sizes: list[tuple[int, int, object]] = [
            (each.last_used, memory_of(each), None) for each in self.unnamed.conversations()
        ]
        keys: list[tuple[object, Family | None]] = [*self._named.items(), *self._owned.items()]
        sizes += [(each.last_used, sum(map(memory_of, each.conversations())), key) for key, each in keys if each]
        self._memory = sum(size for _, size, _ in sizes)
        if self._memory <= _AFTER_MAKING_ROOM * MAX_MEMORY:
            return
        for _, size, key in sorted(sizes, key=lambda each: each[0])[:-1]:
            self._drop(key)
            self._memory -= size
            if self._memory <= _AFTER_MAKING_ROOM * MAX_MEMORY:
                return

    def _drop(self, key: object) -> None:
        if isinstance(key, bytes):
            self._named.move_to_end(key, last=False)
            self._drop_oldest_named()
        elif not isinstance(key, Owner):
            self._let_go([self.unnamed.drop_oldest()])
        elif family := self._owned.get(key):
            self._let_go(family.conversations())
            self._owned[key] = None
