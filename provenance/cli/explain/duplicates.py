"""Finds a call that a log has twice, keeping only hashes and numbers. Calls come in the order of their times."""

import math

from ...formats import read_usage
from ...hosts.latest import Latest
from ...safety.fingerprint import Sealed, digest
from .readers import RecordedCall
from .records import LogPlace, Record

_MAX_KEPT = 4_096  # records of one moment, or spans, among which a duplicate is looked for


class Duplicates(Sealed):
    """Exporters retry, and exports overlap. A record's copy comes among those of its own moment."""

    def __init__(self) -> None:
        self._moment = math.nan
        self._first: tuple[Record, RecordedCall] | None = None  # most moments have only this, which is never hashed
        self._digests: set[bytes] = set()

    def repeats(self, record: Record, call: RecordedCall) -> bool:
        if call.plain and call.conversation is None:
            return False  # with no id, these may be two samples of one prompt
        if call.at != self._moment:
            self._moment, self._first, self._digests = call.at, (record, call), set()
            return False
        if self._first:
            self._digests.add(_identity(*self._first))
            self._first = None
        hashed = _identity(record, call)
        if hashed in self._digests:
            return True
        if len(self._digests) < _MAX_KEPT:
            self._digests.add(hashed)
        return False


def _identity(record: Record, call: RecordedCall) -> bytes:
    return digest(call.id.encode(errors="replace") if call.id else record.as_bytes().strip())


class NestedSpans(Sealed):
    """A framework and its client library may each write a span for one call, under names of their own.

    Both have the same count of prompt tokens, and the client's lies within the framework's. Logfire writes a stream's
    only when that has ended, so a span without content may also wait for a later one with its response's id.
    """

    def __init__(self) -> None:
        self._outer = Latest[int, tuple[int, float]](_MAX_KEPT)  # a name's hash and an end, by the prompt's tokens
        self.waiting: dict[int, tuple[LogPlace, str]] = {}  # with what each lacks, by a hash of its response's id

    def repeats(self, call: RecordedCall) -> bool:
        if call.span is None or (usage := read_usage(call.usage)) is None:
            return False
        name = hash(call.span.name)
        outer_name, outer_end = self._outer.get(usage.prompt, (name, math.nan))
        if outer_name != name and call.span.ended_at <= outer_end:
            return True
        if not call.lack:
            self._outer.add(usage.prompt, (name, call.span.ended_at))
            self.waiting.pop(hash(call.span.response_id), None)
        return False

    def lets_wait(self, place: LogPlace, call: RecordedCall) -> bool:
        """Only a client's span does, which knows no conversation."""
        if not (call.lack and call.span and call.span.response_id) or call.conversation is not None:
            return False
        key = hash(call.span.response_id)
        if key in self.waiting or len(self.waiting) >= _MAX_KEPT:
            return False
        self.waiting[key] = place, call.lack
        return True
