"""One observed request, waiting for its usage. Usage goes to `read_usage`, outside the lock, and no further."""

import math
import weakref
from typing import get_args

from .callbacks import Callbacks
from .formats import read_usage
from .model.usage import NoUsage
from .report.account import request_entry
from .report.build import report_of
from .report.schema import Report
from .safety.guard import contained
from .state.answering import answer, note_no_usage
from .state.conversation import Conversation
from .state.registry import Registry
from .state.turn import Exchange

_LATEST_TIME = 1e15  # seconds


class Call:
    """One observed request. It keeps neither the request nor its conversation alive."""

    __slots__ = ("_callbacks", "_conversation", "_exchange", "_registry", "_serial")

    def __init__(
        self, callbacks: Callbacks, registry: Registry, conversation: Conversation | None, exchange: Exchange | None
    ) -> None:
        self._callbacks, self._exchange, self._registry = callbacks, exchange, weakref.ref(registry)
        self._conversation = weakref.ref(conversation) if conversation else None
        self._serial = conversation.serial if conversation else 0

    def usage(self, usage: object, *, response: object = None, at: float | None = None) -> None:
        """Takes the provider's own usage object or dict.

        Of the `response`, only `provider`, `context_management` and `input_transformations` are read.
        `at` is when a recorded one began.
        """
        registry, exchange = self._open_registry(), self._exchange
        if usage is None or exchange is None or registry is None:
            return
        with contained():
            counts = read_usage(usage, response)
            with registry.lock:
                if at is not None:
                    exchange.request.answered_at = seconds(at)
                found, entry = answer(exchange, counts, self._live(), self._serial, registry.process)
            if found and self._callbacks.on_finding:
                self._callbacks.announce(registry, found)
            if entry and self._callbacks.on_request:
                self._callbacks.on_request(request_entry(exchange, self._serial, entry))

    def no_usage(self, reason: NoUsage) -> None:
        """For adapters: why no usage will come, so that the report can say."""
        registry, exchange = self._open_registry(), self._exchange
        if exchange is None or registry is None or reason not in get_args(NoUsage):
            return
        with registry.lock:
            if exchange.request.usage is None:
                note_no_usage(exchange, reason, registry.process)

    @property
    def observed(self) -> bool:
        """False if the request got a `not_observed` finding."""
        return self._exchange is not None

    @property
    def request(self) -> int | None:
        """This request's number in its conversation, unless it could not be observed."""
        return self._exchange.ordinal if self._exchange else None

    @property
    def conversation(self) -> int | None:
        """The serial number of this request's conversation, unless it has been forgotten."""
        conversation = self._live()
        return conversation.serial if conversation else None

    def report(self) -> Report:
        """The report of this request's conversation, as it stands now."""
        return report_of(self._open_registry(), self._live())

    def _open_registry(self) -> Registry | None:
        """None once the observer was closed, or in a forked child."""
        registry = self._registry()
        return None if registry is None or registry.closed else registry

    def _live(self) -> Conversation | None:
        if self._conversation is None or self._open_registry() is None:
            return None
        return self._conversation()


def seconds(at: object) -> float:
    """NaN for what is no time, so that no pause is made up."""
    return at if isinstance(at, int | float) and abs(at) < _LATEST_TIME else math.nan
