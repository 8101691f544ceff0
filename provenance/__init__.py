"""What changed in an LLM agent's context, and what it cost in prompt cache. Keeps no text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .hosts.process.observer import init
    from .observer import Call, Observer
    from .report.schema import Finding, Report, Summary

__all__ = ["Call", "Finding", "Observer", "Report", "Summary", "init"]
_HOMES = {"init": ".hosts.process.observer", "Call": ".observer", "Observer": ".observer"}


def __getattr__(name: str) -> Any:
    """Loads the core on first use, so that `provenance --help` does not wait for pydantic."""
    if name not in __all__:
        raise AttributeError(name)
    import_module(".translation", __name__).install()
    return getattr(import_module(_HOMES.get(name, ".report.schema"), __name__), name)
