"""One observed request, waiting for its usage. Usage goes to `read_usage`, and its counts through the gate."""

import math
import weakref
from collections import Counter
from typing import get_args

from .callbacks import Callbacks
from .formats import by_tool, read_usage, tools_called
from .gate import Gate
from .model.usage import NoUsage, Usage
from .report.account import request_entry
from .report.build import report_of
from .report.findings import change_fields
from .report.schema import FindingValue, Report
from .safety.guard import contained
from .safety.limits import Refused
from .state.answering import answer, answer_without_usage
from .state.conversation import Conversation
from .state.registry import Registry
from .state.turn import Exchange

_LATEST_TIME = 1e15  # seconds


class Call:
    """One observed request. It keeps its observer alive, but neither the request nor its conversation."""

    __slots__ = ("_callbacks", "_conversation", "_exchange", "_gate", "_observer", "_registry")

    def __init__(
        self,
        observer: object,
        gate: Gate,
        callbacks: Callbacks,
        registry: Registry,
        conversation: Conversation | None,
        exchange: Exchange | None,
    ) -> None:
        self._observer, self._gate, self._callbacks, self._exchange = observer, gate, callbacks, exchange
        self._registry = weakref.ref(registry)  # so that it goes when the observer is closed
        self._conversation = weakref.ref(conversation) if conversation else None

    def usage(self, usage: object, *, response: object = None, at: float | None = None) -> None:
        """Takes the provider's own usage object or dict.

        Of the `response`, only the few fields that docs/reference/fields.md lists are read.
        `at` is when a recorded one began.
        """
        registry, exchange = self._open_registry(), self._exchange
        if usage is None or exchange is None or registry is None:
            return
        with contained():
            counts = self._admitted(registry, _read(usage, response, exchange))
            with registry.lock:
                if at is not None:
                    exchange.request.answered_at = seconds(at)
                found, entry = answer(exchange, counts, self._live(), registry)
            if found and self._callbacks.on_finding:
                self._callbacks.announce(registry, found)
            if entry and self._callbacks.on_request:
                judged = exchange.for_summary or exchange
                if (
                    self._callbacks.every_request
                    or judged.findings
                    or not all(loss.is_harmless for loss in entry.losses)
                ):
                    self._callbacks.on_request(request_entry(judged, entry))

    def no_usage(self, reason: NoUsage) -> None:
        """For adapters: why no usage will come, so that the report can say."""
        registry, exchange = self._open_registry(), self._exchange
        if exchange is None or registry is None or reason not in get_args(NoUsage):
            return
        with contained():
            with registry.lock:
                found = answer_without_usage(exchange, self._gate.admit(reason), self._live(), registry.process)
            if found and self._callbacks.on_finding:
                self._callbacks.announce(registry, found)

    @property
    def observed(self) -> bool:
        """False if the request got a `not_observed` finding."""
        return self._exchange is not None

    @property
    def counted(self) -> bool:
        """Whether a usage has come whose prompt count can be trusted."""
        return self._exchange is not None and self._exchange.request.usage is not None

    @property
    def request(self) -> int | None:
        """This request's number in its conversation, unless it could not be observed."""
        return self._exchange.ordinal if self._exchange else None

    @property
    def conversation(self) -> int | None:
        """The serial number of this request's conversation, unless it has been forgotten."""
        conversation = self._live()
        return conversation.serial if conversation else None

    @property
    def place(self) -> tuple[int, int] | None:
        """The numbers of its conversation and of itself as the summary has them, which may join conversations."""
        return self._exchange.place if self._exchange else None

    @property
    def compared_with(self) -> tuple[int, int] | None:
        """The `place` of the request that the summary judges this one against."""
        exchange = self._exchange
        return (exchange.for_summary or exchange).basis_place if exchange else None

    @property
    def changes(self) -> list[FindingValue]:
        """How it differs from that request, which may be another conversation's. So this is for the operator only."""
        exchange = self._exchange
        if exchange is None:
            return []
        changes = [finding.change for finding in (exchange.for_summary or exchange).findings]
        changes += [each.by for each in exchange.overlap.breaks if each.by] if exchange.overlap else []
        serial, number = exchange.place
        return [FindingValue(**change_fields(each, number, number, 1, serial, exchange.agent)) for each in changes]

    def report(self) -> Report:
        """The report of this request's conversation, as it stands now."""
        return report_of(self._open_registry(), self._live())

    def _admitted(self, registry: Registry, counts: Usage | None) -> Usage | None:
        try:
            return self._gate.admit(counts)
        except Refused as refusal:
            with registry.lock:
                _, found = registry.skip(self._live(), refusal.reason, "observer")
            self._callbacks.announce(registry, [found])
            return None

    def _open_registry(self) -> Registry | None:
        """None once the observer was closed, or in a forked child."""
        registry = self._registry()
        return None if registry is None or registry.closed else registry

    def _live(self) -> Conversation | None:
        if self._conversation is None or self._open_registry() is None:
            return None
        return self._conversation()


def _read(usage: object, response: object, exchange: Exchange) -> Usage | None:
    """A name that the model wrote only picks out one that the request declared, and is not kept."""
    counts, tools = read_usage(usage, response), exchange.request.tools
    if counts and tools and response is not None and (called := tools_called(response)) is not None:
        times = by_tool(called)
        declared = Counter({name: times[name] for name, _ in tools if name in times})
        counts.calls = tuple(declared.elements())
    return counts


def seconds(at: object) -> float:
    """NaN for what is no time, so that no pause is made up."""
    return float(at) if isinstance(at, int | float) and abs(at) < _LATEST_TIME else math.nan
