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
# A record that is a whole log has one of these keys.
_CONTAINERS = {"log": har, "interactions": vcr, "resourceSpans": otel, "requests": batch}
_CONTAINERS |= dict.fromkeys(("events", "logEvents"), bedrock)
_UNKNOWN = "not a request, and not a record of a known kind of log"


def entries_in(record: dict[str, Any]) -> Iterable[object] | None:
    """What a record holds if it is a whole log, as a HAR file's is."""
    for key, reader in _CONTAINERS.items():
        entries: Iterable[object] | None = reader.entries_in(record) if key in record else None
        if entries is not None:
            return entries
    return None


def read(record: dict[str, Any] | str | Outcome) -> Outcome:
    """Takes a record, or what is wrong with it, or what has been made of several."""
    if not isinstance(record, dict):
        return Unreadable(record) if isinstance(record, str) else record
    try:
        reader = plain if plain.is_own(record) else next((each for each in _READERS if each.fits(record)), None)
        outcome: Outcome = reader.read(record) if reader else Unreadable(_UNKNOWN)
    except (PassedOver, Unreadable) as reason:
        outcome = reason.with_traceback(None)
    except RecursionError:
        outcome = Unreadable("nested too deeply")
    if isinstance(outcome, Unreadable) and (problem := other_tools.problem_with(record)):
        return Unreadable(problem)
    return outcome
