"""Puts a log in order: notes each piece's time and position in a temporary database, and reads them back sorted."""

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
from .direction import Direction
from .order import Item
from .pieces import Piece, Place, pieces_of
from .readers import BatchResult, PassedOver, RecordedCall, read
from .readers.batch import prompt_text
from .records import parse_lazily, reread
from .remarks import counted
from .sources import Source
from .spool import Spool
from .terminal import Progress

_SALT = os.urandom(32)
_TABLES = """
    CREATE TABLE pieces (at, source, line, entry, start, length, spooled, batch_id);
    CREATE TABLE results (batch_id, start, length);
    CREATE INDEX results_by_id ON results (batch_id);
    CREATE TABLE repeated (prompt);
    CREATE INDEX repeated_by_prompt ON repeated (prompt);
    CREATE TEMP TABLE backwards (source INTEGER PRIMARY KEY);
"""
# Calls of the same time, or of none, stay in their file's order, or go against it if the file runs newest first.
_SORTED = """
    SELECT source, line, entry, start, length, spooled, batch_id FROM pieces
    ORDER BY at, source, CASE WHEN source IN backwards THEN -rowid ELSE rowid END
"""


@dataclass
class Sorter:
    sources: list[Source]
    spool: Spool
    progress: Progress
    guessed: int = 0  # files without times that were taken to run newest first
    lone_results: int = 0  # a batch's results whose requests were not given
    _end: float = -math.inf  # the latest time in the file that was added last
    _has_repeated: bool = False

    def notes(self) -> Iterator[str]:
        if self.guessed:
            yield f"Read {counted(self.guessed, 'file')} from the end: no times to go by, and shrinking histories."
        if self.lone_results:
            yield f"Passed over {counted(self.lone_results, 'batch result')}: give the batch's input file as well."

    def by_time(self) -> Iterator[Item]:
        try:
            yield from self._by_time()
        except sqlite3.OperationalError as error:
            raise CommandError(f"cannot sort the log ({error}); set TMPDIR to a folder with room") from None

    def _by_time(self) -> Iterator[Item]:
        with closing(sqlite3.connect("")) as index:  # with no name, it moves to a temporary file as it grows
            index.executescript(_TABLES)
            self._fill(index)
            self.progress.start("Comparing", index.execute("SELECT total(length) FROM pieces").fetchone()[0])
            for source, line, entry, start, length, spooled, batch_id in index.execute(_SORTED):
                piece = self._load(Place(source, line, entry), start, length, spooled)
                outcome = read(piece.value)
                if batch_id and isinstance(outcome, RecordedCall):
                    self._answer(index, batch_id, outcome)
                if isinstance(outcome, RecordedCall) and self._is_repeated(index, outcome):
                    outcome = PassedOver("the batch's results repeat it")
                yield piece, outcome
                self.progress.finish_part(length)
            self.lone_results = index.execute("SELECT count(*) FROM results").fetchone()[0]

    def _fill(self, index: sqlite3.Connection) -> None:
        self.progress.start("Sorting", sum(source.size for source in self.sources))
        for number, source in enumerate(self.sources):
            self._add_file(index, number, source)

    def _add_file(self, index: sqlite3.Connection, number: int, source: Source) -> None:
        direction = Direction(source)
        before = index.execute("SELECT ifnull(max(rowid), 0) FROM pieces").fetchone()[0]
        for piece in pieces_of(number, source, parse_json, self.progress):
            self._add(index, piece, direction)
        # Pieces ahead of the file's first time stay beside it. A file with no time follows the file before it.
        opening = self._end if direction.first_time is None else direction.first_time
        index.execute("UPDATE pieces SET at = ? WHERE rowid > ? AND at IS NULL", (opening, before))
        latest = index.execute("SELECT max(at) FROM pieces WHERE rowid > ?", (before,)).fetchone()[0]
        self._end = self._end if latest is None else latest
        guessed = direction.histories_shrink()
        self.guessed += guessed
        if guessed or direction.times_fall():
            index.execute("INSERT INTO backwards VALUES (?)", (number,))

    def _add(self, index: sqlite3.Connection, piece: Piece, direction: Direction) -> None:
        outcome, batch_id = read(piece.value), None
        if isinstance(outcome, BatchResult):
            position = self._keep(pickle.dumps(outcome))
            index.execute("INSERT INTO results VALUES (?, ?, ?)", (_hidden(outcome.id), *position))
            return
        if isinstance(outcome, RecordedCall):
            direction.note(outcome)
            batch_id = _hidden(outcome.batch_id)
            if outcome.is_batch_result:
                self._has_repeated = True
                index.execute("INSERT INTO repeated VALUES (?)", (_hidden(prompt_text(outcome)),))
        position = self._keep(piece.as_bytes()) if piece.start is None else (piece.start, len(piece.content))
        at = direction.last_time  # a piece without one stays beside the piece before it
        row = (at, *piece.place, *position, piece.start is None, batch_id)
        index.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def _keep(self, content: bytes) -> tuple[int, int]:
        return self.spool.add(content), len(content)

    def _load(self, place: Place, start: int, length: int, spooled: bool) -> Piece:
        try:
            content = self.spool.read(start, length) if spooled else self._read(place, start, length)
            if spooled and content.startswith(pickle.PROTO):  # written by this process, under its own key
                return Piece(place, pickle.loads(content))
            value = reread(content, parse_lazily)
        except (OSError, ValueError, RecursionError):
            value = None
        return Piece(place, value, content) if isinstance(value, dict) else Piece(place, "changed while it was read")

    def _read(self, place: Place, start: int, length: int) -> bytes:
        with self.sources[place.source].open(buffer=1) as file:
            file.seek(start)
            return file.read(length)

    def _answer(self, index: sqlite3.Connection, batch_id: bytes, call: RecordedCall) -> None:
        """Two batches may use the same ids, so each result serves once."""
        query = "SELECT rowid, start, length FROM results WHERE batch_id = ? ORDER BY rowid LIMIT 1"
        for row, start, length in index.execute(query, (batch_id,)).fetchall():
            pickle.loads(self.spool.read(start, length)).answer(call)
            index.execute("DELETE FROM results WHERE rowid = ?", (row,))

    def _is_repeated(self, index: sqlite3.Connection, call: RecordedCall) -> bool:
        """Whether this is a line of a batch's input that a result holds too. Vertex AI's have no id to join by."""
        if not self._has_repeated or call.usage or call.failure or not math.isnan(call.at):
            return False
        query = "DELETE FROM repeated WHERE rowid = (SELECT rowid FROM repeated WHERE prompt = ?)"
        return index.execute(query, (_hidden(prompt_text(call)),)).rowcount > 0


def _hidden(id: str | None) -> bytes | None:
    """The database is not encrypted, so it holds only numbers and salted digests."""
    return None if id is None else hmac.digest(_SALT, id.encode(errors="replace"), "sha256")
