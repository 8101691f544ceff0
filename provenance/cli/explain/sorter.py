"""Puts a log in order: notes each record's time and position in a temporary database, and reads them back sorted.

It also joins a batch's results to their requests, since either may stand anywhere. The database is not encrypted, so
it holds only numbers and salted digests. What cannot be read again from its own file goes into the spool.
"""

import hmac
import math
import os
import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from ...formats.builtin import parse_json
from .. import CommandError
from .files import Item, items_in
from .order import Direction
from .readers import BatchResult, PassedOver, RecordedCall, Unreadable, read
from .readers.batch import prompt_text
from .records import LogPlace, Record, parse_lazily, reread
from .remarks import counted
from .sources import Source
from .spool import Spool
from .terminal import Progress

_SALT = os.urandom(32)
# `turn` orders a file's calls of the same time, or of none: as they stand, or backwards if it runs newest first.
# A result's `key` is its id. If it repeats its request instead, it is among the records, and the key is that prompt.
_TABLES = """
    CREATE TABLE records (at, turn, source, line, entry, start, length, spooled);
    CREATE TABLE results (key, start, length);
    CREATE INDEX results_by_key ON results (key);
"""
_LONE = "a batch's result without its request; give the batch's input file as well"
_SORTED = "SELECT source, line, entry, start, length, spooled FROM records ORDER BY at, source, turn"


def by_time(sources: list[Source], spool: Spool, progress: Progress, notes: list[str]) -> Iterator[Item]:
    """Adds to `notes` what the user should know of the order."""
    try:
        with closing(sqlite3.connect("")) as database:  # with no name, it moves to a temporary file as it grows
            database.executescript(_TABLES)
            index = _Index(database, spool, progress)
            progress.start("Sorting", sum(source.size for source in sources))
            guessed = sum(map(index.add_file, sources))
            yield from index.in_order(sources)
            for address in database.execute("SELECT start, length FROM results WHERE start IS NOT NULL"):
                yield pickle.loads(spool.read(*address)), Unreadable(_LONE)
    except sqlite3.OperationalError as error:
        raise CommandError(f"cannot sort the log ({error}); set TMPDIR to a folder with room") from None
    if guessed:
        notes.append(f"Read {counted(guessed, 'file')} from the end: no times to go by, and shrinking histories.")


@dataclass
class _Index:
    database: sqlite3.Connection
    spool: Spool
    progress: Progress
    end: float = -math.inf  # the latest time in the file that was added last
    has_repeated: bool = False  # some result repeats its request

    def add_file(self, source: Source) -> bool:
        """Returns whether its histories alone showed that it runs newest first."""
        direction = Direction(source)
        [(before,)] = self.database.execute("SELECT ifnull(max(rowid), 0) FROM records")
        for item in items_in(source, parse_json, self.progress):
            self._add(item, direction)
        guessed = direction.histories_shrink()
        step = -1 if guessed or direction.times_fall() else 1
        # Records ahead of the file's first time stay beside it. A file with no time follows the file before it.
        opening, self.end = direction.span or (self.end, self.end)
        update = "UPDATE records SET at = ifnull(at, ?), turn = rowid * ? WHERE rowid > ?"
        self.database.execute(update, (opening, step, before))
        return guessed

    def in_order(self, sources: list[Source]) -> Iterator[Item]:
        [(size,)] = self.database.execute("SELECT total(length) FROM records")
        self.progress.start("Comparing", size)
        for number, line, entry, start, length, spooled in self.database.execute(_SORTED):
            source = sources[number]
            record = self._load(source, LogPlace(number, line, entry, source.place.file), start, length, spooled)
            outcome = read(record.value)
            yield record, self._joined(outcome) if isinstance(outcome, RecordedCall) else outcome
            self.progress.finish_part(length)

    def _add(self, item: Item, direction: Direction) -> None:
        record, outcome = item
        if isinstance(outcome, BatchResult):
            self._add_result(outcome.id, *self.spool.add(pickle.dumps(Record(record.place, outcome))))
            return
        if isinstance(outcome, RecordedCall):
            direction.note(outcome)
            if outcome.is_batch_result:
                self.has_repeated = True
                self._add_result(prompt_text(outcome), None, None)
        spooled = record.start is None or not isinstance(record.value, dict)
        address = self.spool.add(record.as_bytes()) if spooled else (record.start, len(record.content))
        at = direction.last_time  # a record without one stays beside the record before it
        row = (at, *record.place[:3], *address, spooled)
        self.database.execute("INSERT INTO records VALUES (?, NULL, ?, ?, ?, ?, ?, ?)", row)

    def _load(self, source: Source, place: LogPlace, start: int, length: int, spooled: bool) -> Record:
        try:
            content = self.spool.read(start, length) if spooled else source.read(start, length)
            if spooled and content.startswith(pickle.PROTO):  # written by this process, under its own key
                return Record(place, pickle.loads(content))
            value = reread(content, parse_lazily)
        except (OSError, ValueError, RecursionError):
            value = None
        return Record(place, value, content) if isinstance(value, dict) else Record(place, "changed while it was read")

    def _joined(self, call: RecordedCall) -> RecordedCall | PassedOver:
        """A line of a batch's input gets its result. Vertex AI's have no id, but repeat the request."""
        if call.batch_id is not None and (address := self._take_result(call.batch_id)):
            pickle.loads(self.spool.read(*address)).value.answer(call)
        may_be_repeated = self.has_repeated and not (call.usage or call.failure) and math.isnan(call.at)
        if may_be_repeated and self._take_result(prompt_text(call)):
            return PassedOver("the batch's results repeat it")
        return call

    def _add_result(self, key: str | None, start: int | None, length: int | None) -> None:
        self.database.execute("INSERT INTO results VALUES (?, ?, ?)", (_hidden(key), start, length))

    def _take_result(self, key: str | None) -> tuple[int, int] | None:
        """Its address. Two batches may use the same ids, so each result serves once."""
        query = "SELECT rowid, start, length FROM results WHERE key = ? ORDER BY rowid LIMIT 1"
        for row, start, length in self.database.execute(query, (_hidden(key),)).fetchall():
            self.database.execute("DELETE FROM results WHERE rowid = ?", (row,))
            return start, length
        return None


def _hidden(key: str | None) -> bytes | None:
    return None if key is None else hmac.digest(_SALT, key.encode(errors="replace"), "sha256")
