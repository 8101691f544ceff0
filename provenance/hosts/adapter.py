"""The contract that all adapters share.

- An adapter holds one observer, and uses only its public calls.
- Each hook runs under `with contained():`, and does nothing once the adapter is detached.
- A request counts once. The layer that sees it first claims it, and the layers below pass it by.
"""

import sys
import weakref
from contextvars import ContextVar
from threading import current_thread
from typing import Self

from .. import prices
from ..observer import Observer


class Adapter:
    """Feeds `observer` until `detach()`. An observer without prices gets the installed ones."""

    def __init__(self, observer: Observer) -> None:
        if not isinstance(observer, Observer):
            raise TypeError(f"an adapter needs a provenance.Observer, not {type(observer).__name__}")
        if observer.price is None:
            observer.price = prices.installed()
        self.observer = observer
        self.attached = True

    def detach(self) -> None:
        """Stops observing, for good. The observer keeps its reports.

        A subclass extends this to take its hooks out of the host, and to drop what it holds.
        """
        self.attached = False


class Claim:
    """Says that the request which this code is about to send has been handed to `observer` already.

    It holds until `release()`, or the end of its `with`. Release it as soon as the response begins, since the code that
    reads a stream may send requests of its own.
    """

    __slots__ = ("_ends_surely", "_observer", "_sender")

    def __init__(self, observer: Observer) -> None:
        self._observer: Observer | None = observer
        self._sender: weakref.ref[object] | None = None
        self._ends_surely = False
        _claims.set((*(claim for claim in _claims.get() if claim._observer is not None), self))

    def release(self) -> None:
        """May be called from any thread or task, and more than once."""
        self._observer = None

    def __enter__(self) -> Self:
        self._ends_surely = True
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _covers(self, observer: Observer) -> bool:
        if self._observer is not observer:
            return False
        if self._ends_surely:
            return True
        # Nobody may release the claim of a cancelled call. So that it hides no later request, it covers only the
        # task that sent the first attempt, from which retries come too.
        sender = _running()
        if self._sender is None:
            self._sender = weakref.ref(sender)  # not its `id`, which a later task may get
        return self._sender() is sender


_claims = ContextVar[tuple[Claim, ...]]("provenance_claims", default=())


def is_claimed(observer: Observer) -> bool:
    """Whether a layer above has handed `observer` the request that is being sent."""
    return any(claim._covers(observer) for claim in _claims.get())


def _running() -> object:
    """The task, or else the thread."""
    asyncio = sys.modules.get("asyncio")  # slow to import, and a program that has not done so has no tasks
    try:
        return (asyncio and asyncio.current_task()) or current_thread()
    except RuntimeError:  # no loop runs in this thread
        return current_thread()
