"""The public entry. Every host enters here, and nothing that goes wrong in here reaches it.

A request's text goes to `Reader.read`, outside the lock, and no further. All that the state is given has passed
`Gate.admit`, or is a key from `Ids`.
"""

import os
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, Self, get_args

from .call import Call, seconds
from .callbacks import Callbacks, check_callback
from .formats import HostFacts
from .gate import Gate
from .gate.ids import Ids, branch_key
from .gate.words import NOT_AUDITED
from .model.change import Missing, Rewrite
from .model.compaction import CompactionAudit, CompactionEvent, Failure, loss_of
from .model.evidence import Unavailable
from .model.price import Price, PriceFunction
from .reduce import Reader
from .report.build import EMPTY_ID, NO_REQUEST, SHARED_ID, UNUSABLE_ID, empty_report, report_of
from .report.schema import Finding, Report, RequestEntry, Summary
from .report.summary import summary_of
from .safety.guard import contained
from .safety.limits import FINDINGS, MAX_MESSAGES, Reason, Refused
from .scope import Scopes
from .state.compactions import Compactions
from .state.conversation import Conversation
from .state.matching.family import Family
from .state.registry import Registry
from .state.turn import Sending

__all__ = ["Call", "Finding", "Observer", "Report", "Summary"]

_BARE_BODY = HostFacts()
_observers = weakref.WeakSet["Observer"]()


class Observer:
    """Compares each request with the one before it in its conversation, and keeps no text.

    `findings` is how many findings a conversation keeps. With `names=False`, every name is withheld.
    `price` gives a model's prices. The callbacks run in the thread that observed: `on_finding` with each finding,
    `on_request` with each request's entry in the account, and `on_forget` with the report of a conversation that is
    dropped to make room. With `every_request=False`, `on_request` is spared those with no finding and no waste.
    """

    def __init__(
        self,
        findings: int = FINDINGS,
        names: bool = True,
        on_finding: Callable[[Finding], object] | None = None,
        *,
        price: PriceFunction | None = None,
        on_request: Callable[[RequestEntry], object] | None = None,
        on_forget: Callable[[Report], object] | None = None,
        every_request: bool = True,
    ) -> None:
        if type(findings) is not int or findings < 0:
            raise ValueError("findings must be a whole number, 0 or more")
        check_callback("price", price)
        self.findings, self.names, self.price = findings, names, price
        self._callbacks = Callbacks(on_finding, on_request, on_forget, every_request)
        self._scopes = Scopes()
        self._gate = Gate(names)
        self._registry, self._reader, self._ids = Registry(findings), Reader(names), Ids()
        _observers.add(self)

    def observe(
        self, conversation: object, body: object, format: str, *, at: float | None = None, host: HostFacts = _BARE_BODY
    ) -> "Call":
        """Reduces one request. `conversation` is an object, a string id, or None to match by shared history."""
        registry = self._registry  # if it is replaced meanwhile, by `close` or a fork, this request goes with it
        named = None
        with contained() as guard:
            family, named = self._open(registry, conversation, host)
            kept = [turn.observation for turn in named.turns] if named else []
            sending = _sending(at, host)
            price = self._price_of if self.price else None
            observation = self._reader.read(body, format, host, kept, price, sending.at)
            self._gate.admit((observation, sending))
            with registry.lock:
                target, exchange, found = registry.record(family, named, observation, sending)
            call = Call(self, self._gate, self._callbacks, registry, target, exchange)
        if guard.reason:
            return self._skip(registry, named, guard.reason, host)
        if (found and self._callbacks.on_finding) or registry.dropped or registry.unannounced:
            self._callbacks.announce(registry, found)
        return call

    def conversation(self, conversation: object) -> AbstractContextManager[None]:
        """Names the conversation for calls made inside, in this thread or task and the tasks it starts."""
        return self._scopes.block(conversation)

    @property
    def current_conversation(self) -> object:
        """What the innermost `with observer.conversation(...)` named, or None."""
        return self._scopes.current()

    def report(self, conversation: object = None, *, branch: str | None = None) -> Report:
        """With None: the conversation named by `with`, else the unnamed one that was used last."""
        registry = self._registry
        owner = self._scopes.current() if conversation is None else conversation
        with registry.lock:
            family = self._family(registry, owner)
            found = registry.latest_unnamed() if owner is None else _member(family, branch)
        if family and family.shared:
            return empty_report(SHARED_ID)
        return report_of(registry, found) if found else empty_report(self._why_unknown(owner))

    def reports(self) -> list[Report]:
        """One for each live conversation and branch, oldest first."""
        registry = self._registry
        with registry.lock:
            live = registry.live()
        return [report_of(registry, conversation) for conversation in live]

    def summary(self) -> Summary:
        """The account, origins and findings of every request, forgotten conversations included."""
        return summary_of(self._registry)

    def knows(self, conversation: object, *, branch: str | None = None) -> bool:
        """Whether a conversation with this id is live, and has had a request."""
        with self._registry.lock:
            found = _member(self._family(self._registry, conversation), branch)
            return found is not None and bool(found.requests or found.totals.others)

    def forget(self, conversation: object) -> None:
        """Forgets one conversation, with its branches. Its numbers stay in the summary."""
        with contained(), self._registry.lock:
            self._registry.forget(self._ids.key(conversation))

    def close(self) -> None:
        """Forgets everything."""
        self._start_afresh()

    # For adapters.

    def not_observed(self, conversation: object, reason: Reason, *, host: HostFacts = _BARE_BODY) -> "Call":
        """Counts a request that could not be handed over."""
        registry, named = self._registry, None
        with contained() as guard:
            _, named = self._open(registry, conversation, host)
            self._gate.admit(reason)
        return self._skip(registry, named, guard.reason or reason, host)

    def note_gap(self) -> None:
        """A request of an unknown conversation was lost, so each one's next comparison is Estimated."""
        with self._registry.lock:
            self._registry.gaps += 1

    def note_missing(self, what: Missing, count: int = 1) -> None:
        """Traffic is known to have escaped the observer, so the summary gives no all-clear and passes no gate."""
        if what in get_args(Missing) and type(count) is int and count > 0:
            with contained(), self._registry.lock:
                self._registry.process.note_missing(*self._gate.admit((what, count)))

    def note_shared(self, conversation: object) -> None:
        """The id may stand for several users, so `report(id)` no longer answers. `reports()` still has its report."""
        with contained(), self._registry.lock:
            self._registry.open(self._ids.key(conversation)).shared = True

    def note_compaction(
        self,
        conversation: object,
        event: CompactionEvent,
        audit: CompactionAudit | Unavailable | None = None,
        *,
        failure: Failure | None = None,
        host: HostFacts = _BARE_BODY,
    ) -> None:
        """Keeps a named conversation's ledger. A summary comes with its audit, if there is one."""
        registry = self._registry
        with contained():
            _, named = self._open(registry, conversation, host)
            if named is None:
                return
            self._gate.admit((event, failure))
            try:
                self._gate.admit(audit)
            except Refused as refusal:
                if not isinstance(audit, Unavailable):  # which only had a note of the adapter's own
                    self._skip(registry, named, refusal.reason, host)
                audit = NOT_AUDITED
            with registry.lock:
                named.compactions = named.compactions or Compactions()
                named.compactions.note(event, audit, failure)
                if isinstance(audit, CompactionAudit) and (lossy := loss_of(audit)):
                    agent = named.current.exchange.agent if named.current else None
                    registry.unannounced.append(
                        named.log(lossy, "Estimated", "compaction-audit", agent, named.requests or 1)
                    )
            self._callbacks.announce(registry, [])

    def note_rewrite(self, conversation: object, how: Rewrite, indices: Iterable[int]) -> None:
        """What the host did to these messages of the latest request."""
        with contained(), self._registry.lock:
            found = _member(self._family(self._registry, conversation), None)
            if found and found.current:
                leading = found.current.observation.leading_system_count
                places = [int(index) - leading for index in indices if leading <= index < MAX_MESSAGES]
                found.rewrites |= dict.fromkeys(places, self._gate.admit(how))

    def lifetime(self, conversation: object, *, start: bool = True) -> object:
        """An empty object that dies when the conversation is forgotten. None for an unknown one, unless `start`."""
        registry = self._registry
        with registry.lock:
            family = registry.open(self._ids.key(conversation)) if start else self._family(registry, conversation)
        return family.lifetime if family else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Observer, (self.findings, self.names)  # a host that pickles its configuration gets an empty one

    def __deepcopy__(self, _: object) -> Self:
        return self  # a host that copies its configuration still reports here

    def _start_afresh(self) -> None:
        self._registry.closed = True
        self._registry, self._reader, self._ids = Registry(self.findings), Reader(self.names), Ids()

    def _price_of(self, model: str, provider: str | None, at: float) -> Price | None:
        """A price function that fails costs only the price."""
        with contained():
            price = self.price(model, provider, at) if self.price else None
            if not isinstance(price, Price):
                return None
            try:
                return self._gate.admit(price)
            except Refused:
                return self._gate.admit(price.plain())
        return None

    def _open(
        self, registry: Registry, conversation: object, host: HostFacts
    ) -> tuple[Family, Conversation] | tuple[None, None]:
        owner = self._scopes.current() if _is_no_id(conversation) else conversation
        if owner is None:
            return None, None
        with registry.lock:
            family = registry.open(self._ids.key(owner))
            if not _is_no_id(host.parent):
                family.main.totals.report_to(registry.open(self._ids.key(host.parent)).main.totals)
            return family, registry.branch(family, branch_key(host.branch))

    def _skip(self, registry: Registry, named: Conversation | None, reason: Reason, host: HostFacts) -> "Call":
        call = Call(self, self._gate, self._callbacks, registry, None, None)
        with contained():  # memory may be too short even for this
            source = self._gate.admit(self._reader.shown_source(host))
            with registry.lock:
                target, found = registry.skip(named, reason, source)
            call = Call(self, self._gate, self._callbacks, registry, target, None)
            self._callbacks.announce(registry, [found])
        return call

    def _family(self, registry: Registry, owner: object) -> Family | None:
        with contained():
            return None if owner is None else registry.find(self._ids.key(owner))
        return None

    def _why_unknown(self, owner: object) -> str:
        with contained():
            if owner is not None and _is_no_id(owner):
                return EMPTY_ID
            if owner is None or self._ids.key(owner):
                return NO_REQUEST
        return UNUSABLE_ID


def _sending(at: float | None, host: HostFacts) -> Sending:
    when = time.time() if at is None else seconds(at)
    return Sending(when, at is not None, bool(host.may_be_subagent), bool(host.retry), bool(host.earlier), host.purpose)


def _is_no_id(conversation: object) -> bool:
    return conversation is None or (isinstance(conversation, str) and not conversation)


def _member(family: Family | None, branch: str | None) -> Conversation | None:
    with contained():
        return family.member(branch_key(branch)) if family else None
    return None


def _start_all_afresh() -> None:
    """A forked child has a new key, and may have inherited a lock that is held."""
    for observer in list(_observers):
        observer._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_all_afresh)
