"""Takes off what Docker, Compose and Kubernetes put around each line that a program prints.

Docker and Kubernetes also cut a line into parts of 16 KB, which few requests fit in. Line numbers stay the file's own.
"""

import io
import json
import re
from collections.abc import Iterator

from .records import MAX_RECORD
from .spool import as_file

_START = rb"^(?:\xef\xbb\xbf)?"
_COLOUR = rb"(?:\x1b\[[\d;]*m)*+"
_NAME = rb"(?:%s[\w.-]++ ++\| ?%s|\[pod/[^\]\n]++\] )" % (_COLOUR, _COLOUR)  # Compose's, and that of `kubectl --prefix`
# In a node's files, `P` marks a part that the next line continues.
_TIME = rb"(?:\d{4}-\d\d-\d\dT[\d:.]++(?:Z|[+-][\d:]++) (?:std(?:out|err) (?:F|(?P<part>P)) )?)"
_PREFIX = re.compile(_START + rb"(?=%s|\d{4}-\d\d-\d\dT)%s?%s?" % (_NAME, _NAME, _TIME), re.MULTILINE)
_DOCKER = re.compile(_START + rb'\{(?: ?"\w++": ?(?:"[^"\n]*+"|[\d.]++),)*? ?"log": ?"', re.MULTILINE)


def is_wrapped(head: bytes) -> bool:
    return bool(_PREFIX.search(head) or _DOCKER.search(head))


def unwrapped(stream: io.BufferedReader) -> io.BufferedReader:
    """What the program printed."""
    return as_file(_printed(stream))


def _printed(stream: io.BufferedReader) -> Iterator[bytes]:
    joined = 0  # line ends that were taken out, and are put back after the record
    while line := stream.readline(MAX_RECORD):
        printed = _inside(line)
        yield printed
        if printed.endswith(b"\n"):
            yield b"\n" * joined
            joined = 0
        else:
            joined += 1


def _inside(line: bytes) -> bytes:
    if prefix := _PREFIX.match(line):
        return line[prefix.end() :].rstrip(b"\r\n" if prefix["part"] else b"")
    try:
        printed = json.loads(line)["log"] if _DOCKER.match(line) else None
    except (ValueError, RecursionError):
        return line  # which is named as damaged when it is read
    return printed.encode(errors="backslashreplace") if isinstance(printed, str) else line
