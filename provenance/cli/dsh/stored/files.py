"""SEES TEXT. Finds the host's stored sessions, and reads their events. It opens each file only to read it.

A session is a folder with one log for each version of the format. A log is JSON lines: a header, then the events.
The host compresses each batch of lines as a Zstandard frame of its own.
"""

import json
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from io import BufferedReader
from pathlib import Path
from typing import Any

from ... import CommandError

Json = dict[str, Any]

_LOG = re.compile(r"session(?:\.v(\d{1,4}))?\.jsonl(?:\.zstd)?")
_LATEST_VERSION = 4
_LATEST_TIME = 2**44  # milliseconds: the year 2527, which every platform can still show
_MAX_LINE = 64 * 1024 * 1024  # bytes of one event. A million tokens are about 4 MB
_CHUNK = 4_096  # compressed bytes at a time: small, since what follows a frame's end is copied


class Damaged(Exception):
    """Its argument says why, and holds none of the log's text."""


@dataclass(eq=False)
class Session:
    log: Path
    id: str
    created: float  # seconds
    parent: str | None  # only of a subagent or a fork that an agent started
    is_fork: bool  # its log begins with a copy of another's


def logs_in(folder: Path) -> list[Path]:
    """Each session's newest log. After a migration the host leaves the older one in place."""
    newest: dict[Path, Path] = {}
    logs = [path for path in folder.glob("*/*/session*") if _LOG.fullmatch(path.name)]
    for path in sorted(logs, key=_version):
        newest[path.parent] = path
    if not find_spec("zstandard") and any(path.suffix == ".zstd" for path in logs):
        raise CommandError(  # not the extra `dsh`, which would take the place of a host from npm
            "the host compresses its sessions. To read them, run `pip install zstandard` if you installed with pip, "
            'or in the project\'s folder `uv tool install --with zstandard ".[html,logs,prices]"`'
        )
    return sorted(newest.values())


def _version(log: Path) -> int:
    found = _LOG.fullmatch(log.name)
    return int(found[1] or 0) if found else 0


def session_in(log: Path) -> Session:
    if _version(log) > _LATEST_VERSION:
        raise Damaged("a newer host wrote it, in a format that is not known here")
    with closing(_lines(log)) as lines:
        header = _parsed(next(lines, b""))
    created = header.get("createdAt")
    if header.get("type") != "session" or type(created) is not int or not 0 <= created < _LATEST_TIME:
        raise Damaged("it has no header")
    parent = str(header.get("parentSession")) if header.get("origin") == "subagent" else None
    is_fork = bool(header.get("isSeeded") or header.get("seedLength"))
    return Session(log, str(header.get("id")), created / 1000, parent, is_fork)


def events_of(session: Session) -> Iterator[Json]:
    return map(_parsed, _lines(session.log))


def _parsed(line: bytes) -> Json:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        event = None
    if type(event) is not dict:
        raise Damaged("it has a line that is no event")
    return event


def _lines(log: Path) -> Generator[bytes, None, None]:
    try:
        with log.open("rb") as file:
            line = bytearray()
            for chunk in _decompressed(file) if log.suffix == ".zstd" else iter(lambda: file.read(_CHUNK), b""):
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    yield bytes(line + end)
                    line.clear()
                line += rest
                if len(line) > _MAX_LINE:
                    raise Damaged(f"it has an event of over {_MAX_LINE // 2**20} MB")
            if line:
                yield bytes(line)
    except OSError as error:
        raise Damaged(f"it cannot be read ({error.strerror})") from None


def _decompressed(file: BufferedReader) -> Iterator[bytes]:
    """Frame by frame, since the library's own reader ends in silence where a file is cut off."""
    import zstandard

    decompressor, frame, data = zstandard.ZstdDecompressor(), None, b""
    try:
        while data := data or file.read(_CHUNK):
            frame = frame or decompressor.decompressobj()
            yield frame.decompress(data)
            data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    except zstandard.ZstdError:
        raise Damaged("it cannot be decompressed") from None
    if frame:
        raise Damaged("it is cut off")
