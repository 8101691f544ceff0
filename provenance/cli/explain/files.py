"""Tells a file's kind by its first bytes, and gives each of its records with what a reader makes of it."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from gzip import BadGzipFile, GzipFile
from io import BufferedReader
from typing import Any

from . import cassette, containers
from .readers import Outcome, PassedOver, Unreadable, bedrock, entries_in, read
from .records import MAX_RECORD, Parse, Record, Records, parse_lazily
from .sources import Source
from .terminal import Progress
from .transcript import Transcript

Item = tuple[Record, Outcome]

_GZIP = b"\x1f\x8b"
_HEAD = 1 << 16  # bytes by which a file's kind is told
_YAML_NAME = re.compile(r"\.ya?ml(?:\.gz)?\Z", re.IGNORECASE)
_YAML_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:#.*\n|---\s*)*+interactions:")
_PYTHON_DICT = re.compile(rb"""[^"]*?\{'\w+': """)
# A line that starts with a level or a time shows a program's log. So does a level as pino or structlog writes it.
_LOG_LINE = re.compile(rb'^[^{"\n]{0,200}?(?:\b(?:DEBUG|INFO|WARNING|WARN|ERROR)\b|\d\d:\d\d:\d\d)', re.MULTILINE)
_JSON_LOG_LINE = re.compile(
    rb'(?mi)^\{[^{\n]*?"(?:level|levelname|severity)": ?(?:[1-6]0\b|"(?:debug|info|warn|error))'
)
_HISTORY = re.compile(rb"""["'](?:messages|contents)\\*+["']: ?\[|"(?:gen_ai|llm)\.""")
_MODEL = re.compile(rb"""["']model\\*+["']:""")
_PROMPT = re.compile(rb"""["'](?:request|input|system|instructions|tools)\\*+["']:""")


def items_in(source: Source, parse: Parse = parse_lazily, progress: Progress | None = None) -> Iterator[Item]:
    transcript, problem = Transcript(source.spool), source.problem
    try:
        if problem is None:
            with source.open() as file:
                for record in _records(file, source, parse):
                    if isinstance(record.value, dict) and transcript.fits(record.value):
                        yield from map(_item, transcript.take(record.place, record.value))
                    else:
                        yield from (_item(_completed(each, source.bodies)) for each in _split(record))
                    if progress:
                        progress.show(file.tell())
    except (BadGzipFile, EOFError, zlib.error):
        problem = "the compressed data is damaged, or cut short"
    except OSError as error:
        problem = error.strerror or "cannot be read"
    if problem:
        yield Record(source.place, problem), Unreadable(problem)
    yield from map(_item, transcript.finish())
    if progress:
        progress.finish_part(source.size)


def _item(record: Record) -> Item:
    outcome = read(record.value)
    if isinstance(outcome, Unreadable) and record.in_log and _is_other_output(record.content):
        record.value = outcome = PassedOver("the program's other output")
    elif isinstance(record.value, str) and _PYTHON_DICT.match(record.content):
        record.value = outcome = Unreadable("a Python dict, not JSON; log json.dumps() of it")
    return record, outcome


def _is_other_output(line: bytes) -> bool:
    """In a file of records alone, any line that cannot be read is an error.

    In a program's log most lines are like that, so only those with a request's keys are.
    """
    return bool(line) and not _HISTORY.search(line) and not (_MODEL.search(line) and _PROMPT.search(line))


def _records(file: BufferedReader, source: Source, parse: Parse) -> Iterator[Record]:
    stream: Any = BufferedReader(GzipFile(fileobj=file), _HEAD) if file.peek(2).startswith(_GZIP) else file
    head, whole = stream.peek(_HEAD)[:_HEAD], source.place
    if b"\0" in head[:64]:
        yield Record(whole, "not UTF-8 text; if it is UTF-16, or compressed with other than gzip, convert it first")
    elif _YAML_NAME.search(source.name) or _YAML_START.match(head):
        yield Record(whole, cassette.load_cassette(stream.read(cassette.MAX_BYTES + 1)))
    elif containers.is_wrapped(head):
        yield from Records(containers.unwrapped(stream), whole, parse, is_log=True, is_file=False)
    else:
        is_log = bool(_LOG_LINE.search(head) or _JSON_LOG_LINE.search(head))
        yield from Records(stream, whole, parse, is_log, is_file=stream is file)


def _split(record: Record) -> Iterable[Record]:
    """The record itself, or its entries if it is a whole log."""
    entries = entries_in(record.value) if isinstance(record.value, dict) else None
    if entries is None:
        return [record]
    values = (entry if isinstance(entry, dict) else "not a JSON object" for entry in entries)
    return (Record(record.place._replace(entry=number), value) for number, value in enumerate(values, 1))


def _completed(record: Record, bodies: Mapping[str, str]) -> Record:
    """With the bodies that one of Bedrock's records names."""
    whole = bodies and isinstance(record.value, dict) and bedrock.with_bodies(record.value, partial(_body, bodies))
    return Record(record.place, whole) if whole else record


def _body(paths: Mapping[str, str], name: str) -> bytes | None:
    """Only files that the user gave are opened."""
    try:
        with GzipFile(paths[name]) as file:
            return file.read(MAX_RECORD)
    except (KeyError, OSError, EOFError, zlib.error):
        return None
