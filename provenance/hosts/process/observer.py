"""`provenance.init()`."""

from collections.abc import Callable
from threading import Lock
from typing import Any

from ...model.price import PriceFunction
from ...observer import Observer
from ...report.schema import Finding, Report, RequestEntry
from ...safety.limits import FINDINGS
from ..hook.patches import Patches
from ..http.exchange import Wire

_live: list["ProcessObserver"] = []
_lock = Lock()


class ProcessObserver(Observer):
    """An observer that is hooked into every HTTP client library, until `close()`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.options = options
        self.unhooked: list[str] = []  # libraries of a version that we do not know
        self._wire = Wire(self)
        self._patches = Patches(self._wire.begin, self.unhooked.append)

    def close(self) -> None:
        """Removes the hooks, and forgets everything."""
        self._patches.remove()
        self._wire.detach()
        with _lock:
            if self in _live:
                _live.remove(self)
        super().close()


def init(
    findings: int = FINDINGS,
    names: bool = True,
    on_finding: Callable[[Finding], object] | None = None,
    *,
    price: PriceFunction | None = None,
    on_request: Callable[[RequestEntry], object] | None = None,
    on_forget: Callable[[Report], object] | None = None,
) -> ProcessObserver:
    """Observes every model request that this process sends through an HTTP client library that we know.

    Takes the arguments of `Observer`. Called again with the same ones, it returns the same observer.
    """
    callbacks = {"on_finding": on_finding, "price": price, "on_request": on_request, "on_forget": on_forget}
    options = {"findings": findings, "names": names, **callbacks}
    with _lock:
        for observer in _live:
            if observer.options == options:
                return observer
        _live.append(ProcessObserver(**options))
        return _live[-1]
