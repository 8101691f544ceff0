"""Cuts a file into pieces, each of which may describe one call: its records, or the entries inside a HAR file's one."""

import pickle
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from gzip import BadGzipFile, GzipFile
from io import BufferedReader
from typing import Any, NamedTuple

from . import cassette, chatter, containers
from .readers import Outcome, PassedOver, Unreadable, bedrock, entries_in, read
from .records import MAX_RECORD, Parse, Record, Records
from .sources import Source
from .terminal import Progress
from .transcript import Transcript
from .transcript.store import Store

_GZIP = b"\x1f\x8b"
_YAML_NAME = re.compile(r"\.ya?ml(?:\.gz)?\Z", re.IGNORECASE)
_YAML_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:#.*\n|---\s*)*+interactions:")
_HEAD = 1 << 16  # bytes by which a file's kind is told
_PYTHON_DICT = re.compile(rb"""[^"]*?\{'\w+': """)
_PYTHON = "a Python dict, not JSON; log json.dumps() of it"


class Place(NamedTuple):
    source: int  # its index
    line: int  # 0 for the file as a whole
    entry: int  # from 1, within a record that holds many; else 0


@dataclass(slots=True, repr=False)
class Piece:
    place: Place
    value: dict[str, Any] | str | Outcome  # or what is wrong with it, or what was made of several records
    content: bytes = b""  # its JSON, if it is a whole record
    start: int | None = None  # where that stands, if it can be read from the file as it is

    def as_bytes(self) -> bytes:
        """Its JSON, or else a pickle, since a cassette holds bytes too."""
        try:
            return self.content or pickle.dumps(self.value)
        except RecursionError:
            return pickle.dumps("nested too deeply")


def pieces_of(index: int, source: Source, parse: Parse, progress: Progress | None = None) -> Iterator[Piece]:
    whole = Place(index, 0, 0)
    if source.problem:
        yield Piece(whole, source.problem)
        return
    transcript = Transcript(Store(source.spool))
    try:
        with source.open() as file:
            for record in _records(file, source.name, parse):
                if isinstance(record.value, dict) and transcript.fits(record.value):
                    yield from _placed(index, transcript.take(record.line, record.value))
                else:
                    yield from (_completed(piece, source.bodies) for piece in _split(index, record))
                if progress:
                    progress.show(file.tell())
    except (BadGzipFile, EOFError, zlib.error):
        yield Piece(whole, "the compressed data is damaged, or cut short")
    except OSError as error:
        yield Piece(whole, error.strerror or "cannot be read")
    yield from _placed(index, transcript.finish())
    if progress:
        progress.finish_part(source.size)


def _placed(index: int, outcomes: Iterator[tuple[int, Outcome]]) -> Iterator[Piece]:
    return (Piece(Place(index, line, 0), outcome) for line, outcome in outcomes)


def _records(file: BufferedReader, name: str, parse: Parse) -> Iterator[Record]:
    stream: Any = BufferedReader(GzipFile(fileobj=file), _HEAD) if file.peek(2).startswith(_GZIP) else file
    head = stream.peek(_HEAD)[:_HEAD]
    if b"\0" in head[:64]:
        yield Record(0, "not UTF-8 text; if it is UTF-16, or compressed with other than gzip, convert it first")
    elif _YAML_NAME.search(name) or _YAML_START.match(head):
        yield Record(0, cassette.load_cassette(stream.read(cassette.MAX_BYTES + 1)))
    else:
        is_wrapped = containers.is_wrapped(head)
        stream = BufferedReader(containers.Unwrapped(stream)) if is_wrapped else stream
        records = Records(stream, parse, is_wrapped or chatter.is_in(head))
        for record in records:
            record.in_log = records.is_log
            record.start = record.start if stream is file else None
            yield record


def _split(index: int, record: Record) -> Iterator[Piece]:
    place = Place(index, record.line, record.entry)
    entries = None if isinstance(record.value, str) else entries_in(record.value)
    if entries is not None:
        for number, entry in enumerate(entries, 1):
            yield Piece(place._replace(entry=number), entry if isinstance(entry, dict) else "not a JSON object")
    elif record.in_log and chatter.fits(record.content) and isinstance(read(record.value), Unreadable):
        yield Piece(place, PassedOver("the program's other output"))
    elif isinstance(record.value, str):
        yield Piece(place, _PYTHON if _PYTHON_DICT.match(record.content) else record.value)
    else:
        yield Piece(place, record.value, record.content, record.start)


def _completed(piece: Piece, bodies: Mapping[str, str]) -> Piece:
    """With the bodies that one of Bedrock's records names. Only files that the user gave are opened."""

    def load(name: str) -> bytes | None:
        try:
            with GzipFile(bodies[name]) as file:
                return file.read(MAX_RECORD)
        except (KeyError, OSError, EOFError, zlib.error):
            return None

    record = bedrock.with_bodies(piece.value, load) if bodies and isinstance(piece.value, dict) else None
    return piece if record is None else Piece(piece.place, record)
