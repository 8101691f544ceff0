"""Runs the user's callbacks, outside the lock. One that raises harms nothing."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

from .report.build import report_of
from .report.findings import finding_fields
from .report.schema import Finding, Report, RequestEntry
from .safety.guard import contained
from .state.findings import StoredFinding
from .state.registry import Registry


@dataclass(frozen=True, slots=True, repr=False)
class Callbacks:
    """As `Observer` was given them."""

    on_finding: Callable[[Finding], object] | None
    on_request: Callable[[RequestEntry], object] | None
    on_forget: Callable[[Report], object] | None
    every_request: bool

    def __post_init__(self) -> None:
        for name in ("on_finding", "on_request", "on_forget"):
            check_callback(name, getattr(self, name))

    def announce(self, registry: Registry, found: list[StoredFinding]) -> None:
        """These findings, and whatever the registry has waiting."""
        with registry.lock:
            dropped, registry.dropped = registry.dropped, []
            found, registry.unannounced = registry.unannounced + found, []
        for conversation in dropped:
            if self.on_forget and conversation.requests:
                with contained():
                    self.on_forget(report_of(registry, conversation))
        for finding in found:
            if self.on_finding:
                with contained():
                    self.on_finding(Finding.model_validate(finding_fields(finding)))


def check_callback(name: str, callback: object) -> None:
    if callback is not None and not callable(callback):
        raise TypeError(f"{name} must be a function")
    if inspect.iscoroutinefunction(callback) or inspect.iscoroutinefunction(type(callback).__call__):
        raise TypeError(f"{name} is never awaited, so it cannot be `async def`. Start a task from a plain function.")
