"""One small reader for each kind of log. They see text, and keep none.

A reader first says whether a record has its shape, by keys that only that tool writes. A record that no reader knows is
refused: guessing would give a confident report on something else. No message here quotes a record.
"""

from collections.abc import Iterable
from typing import Any

from . import batch, bedrock, har, litellm, otel, other_tools, pairs, plain, vcr
from .call import BatchResult, PassedOver, RecordedCall, Unreadable, UnreadTraffic

__all__ = ["BatchResult", "Outcome", "PassedOver", "RecordedCall", "UnreadTraffic", "Unreadable", "entries_in", "read"]

Outcome = RecordedCall | BatchResult | PassedOver | Unreadable

# The first that fits reads the record, so the loosest shapes come last.
_READERS = (litellm, otel, bedrock, batch, har, vcr, pairs, plain)
_CONTAINERS = (har, vcr, otel, bedrock, batch)
_CONTAINER_KEYS = frozenset(key for reader in _CONTAINERS for key in reader.ENTRIES_UNDER)
_UNKNOWN = "not a request, and not a record of a known kind of log"


def entries_in(record: dict[str, Any]) -> Iterable[object] | None:
    """What a record holds if it is a whole log, as a HAR file's is."""
    if _CONTAINER_KEYS.isdisjoint(record):
        return None
    for reader in _CONTAINERS:
        entries: Iterable[object] | None = reader.entries_in(record)
        if entries is not None:
            return entries
    return None


def read(record: dict[str, Any] | str | Outcome) -> Outcome:
    """Takes a record, or what is wrong with it, or what has been made of several."""
    if isinstance(record, str):
        return Unreadable(record)
    if not isinstance(record, dict):
        return record
    outcome = _read(record)
    if isinstance(outcome, Unreadable) and (problem := other_tools.problem_with(record)):
        return Unreadable(problem)
    return outcome


def _read(record: dict[str, Any]) -> Outcome:
    for reader in _READERS:
        if reader.fits(record):
            try:
                outcome: Outcome = reader.read(record)
            except (PassedOver, Unreadable) as reason:
                return reason.with_traceback(None)
            except RecursionError:
                return Unreadable("nested too deeply")
            return outcome
    return Unreadable(_UNKNOWN)
