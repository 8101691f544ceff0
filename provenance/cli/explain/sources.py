"""From the paths on the command line to files that can be read more than once."""

import os
import re
import stat
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from io import BufferedReader

from .. import printable
from .records import LogPlace
from .spool import BUFFER, Spool

_LOG_NAME = re.compile(r"\.(?:json|jsonl|ndjson|har|ya?ml|log|out|gz)(?:[._-]\d[\dT:._-]*)?\Z", re.IGNORECASE)
_ENDING = r"(?P<ending>\.(?:log|out|jsonl|ndjson))"  # not `.json`: downloads count up
_NUMBER = r"\.(?P<number>\d{1,4})"
_DATE = r"[._-](?P<date>\d{4}-?\d\d-?\d\d[\dT:._-]*)"
# As in app.log-20260101, app.log.2, app.2026-01-01.log and app.2.log.
_ROTATED = [
    re.compile(rf"(?P<stem>.+?){first}{second}(?:\.gz)?")
    for first, second in ((_ENDING, _DATE), (_ENDING, _NUMBER), (_DATE, _ENDING), (_NUMBER, _ENDING))
]
_BEDROCK_BODY = re.compile(r"(?:\A|[/\\])data[/\\][\w-]+_(?:in|out)put\.json\.gz\Z")
# Beside its transcripts, Claude Code keeps an index, notes on subagents, and what tools returned.
_BESIDE_TRANSCRIPTS = re.compile(r"(?:\A|[/\\])(?:sessions-index\.json\Z|tool-results[/\\]|agent-[\w-]+\.meta\.json\Z)")
_FILE_BUFFER = 4 << 20  # a line that crosses its end is copied twice, and a typical request has 400 KB


@dataclass(slots=True)
class Source:
    name: str
    spool: Spool  # for what has to be read again
    size: int = 0
    copied_to: int | None = None  # where a pipe's content starts in the spool
    problem: str | None = None
    number: int = 0  # among all files, the oldest first
    bodies: Mapping[str, str] = field(default_factory=dict)  # paths of the large bodies that Bedrock logs apart

    @property
    def place(self) -> LogPlace:
        return LogPlace(self.number, 0, 0, "<stdin>" if self.name == "-" else printable(self.name))

    def open(self) -> BufferedReader:
        if self.copied_to is not None:
            return self.spool.open(self.copied_to, self.copied_to + self.size)
        return BufferedReader(open(self.name, "rb", buffering=0), _FILE_BUFFER)

    def read(self, start: int, length: int) -> bytes:
        if self.copied_to is not None:
            return self.spool.read(self.copied_to + start, length)
        with open(self.name, "rb") as file:
            file.seek(start)
            return file.read(length)


def find_sources(paths: list[str], spool: Spool) -> tuple[list[Source], int]:
    """The logs, and how many other files their folders hold."""
    sources: list[Source] = []
    others = 0
    for path in paths:
        if path == "-" or not os.path.isdir(path):
            sources.append(_source(path, spool))
            continue
        errors: list[OSError] = []
        names = sorted(_files_under(path, errors), key=_by_number)
        logs = [name for name in names if _is_named_like_a_log(name) and os.path.isfile(name)]
        once = {os.path.realpath(name): name for name in logs}  # `latest.log` may be a link to the file beside it
        sources += [_source(name, spool) for name in once.values()]
        sources += [Source(error.filename, spool, problem=error.strerror) for error in errors]
        others += len(names) - len(logs)
    # A body's file is read when a record names it, since only that record has its model, time and usage.
    bodies = {os.path.basename(each.name): each.name for each in sources if _BEDROCK_BODY.search(each.name)}
    sources = _oldest_first([each for each in sources if not _BEDROCK_BODY.search(each.name)] or sources)
    for number, source in enumerate(sources):
        source.number, source.bodies = number, bodies
    return sources, others


def _is_named_like_a_log(name: str) -> bool:
    return bool(_LOG_NAME.search(name)) and not _BESIDE_TRANSCRIPTS.search(name)


def _oldest_first(sources: list[Source]) -> list[Source]:
    """Rotation leaves the newest file its plain name. Older ones have a date, or a number that grows with age."""
    places = {source.name: place for place, source in enumerate(sources)}

    def age(place: int) -> tuple[int, int, list[str]]:
        rotated = _as_rotated(sources[place].name, places)
        if rotated is None:
            return place, 1, []
        plain, number, date = rotated
        group = places.setdefault(plain, place)  # if the plain file is missing, its older ones still stay together
        return group, -number, _by_number(date)

    return [sources[place] for place in sorted(range(len(sources)), key=age)]


def _as_rotated(name: str, names: Container[str]) -> tuple[str, int, str] | None:
    """The plain name that this file once had, with the number or the date that rotation gave it."""
    for pattern in _ROTATED:
        parts = pattern.fullmatch(name)
        if parts is None:
            continue
        plain = parts["stem"] + parts["ending"]
        # Without a part.log beside them, part.1.log and part.2.log may well count up.
        if name.startswith(plain) or plain in names:
            found = parts.groupdict()
            return plain, int(found.get("number", 0)), found.get("date", "")
    return None


def _files_under(folder: str, errors: list[OSError]) -> Iterator[str]:
    for parent, folders, files in os.walk(folder, onerror=errors.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (os.path.join(parent, name) for name in files if not name.startswith("."))


def _by_number(name: str) -> list[str]:
    """So that 9.json comes before 10.json."""
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _source(name: str, spool: Spool) -> Source:
    try:
        if name != "-" and stat.S_ISREG(os.stat(name).st_mode):
            return Source(name, spool, os.path.getsize(name))
        start = spool.size
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as pipe:
            while chunk := pipe.read(BUFFER):
                spool.add(chunk)
        return Source(name, spool, spool.size - start, start)
    except OSError as error:
        return Source(name, spool, problem=error.strerror or "cannot be read")
