"""All that came out of one run of the workload."""

import contextlib
import logging
import os
import pickle
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import Any
from unittest import mock

from pydantic import BaseModel

from ...observer import Observer
from .. import CommandError

_IO_EVENTS = ("open", "import", "socket.", "subprocess.", "os.", "shutil.", "tempfile.", "sqlite3.", "ctypes.", "mmap.")
_CLIENT_LOGS = ("http", "urllib3", "botocore", "aiohttp", "asyncio", "charset")  # they log their own URLs
_watchers: list[tuple[list[str], int]] = []  # while a run is watched: its I/O, and the port of its server


@dataclass
class Outcome:
    observers: list[Observer] = field(default_factory=list)
    adapters: list[object] = field(default_factory=list)
    returned: list[object] = field(default_factory=list)  # all that was handed out, logged or printed
    documents: list[Any] = field(default_factory=list)  # reports that came as JSON
    page: str = ""
    grown: list[str] = field(default_factory=list)
    harm: list[str] = field(default_factory=list)
    io_events: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)

    def outputs(self) -> str:
        """Everything, in each form that it can be given."""
        found = set()
        for each in (*self.observers, *self.adapters, *self.returned):
            found.add(str(each))
            if isinstance(each, BaseModel):
                found.add(each.model_dump_json())
            elif not isinstance(each, str):
                with contextlib.suppress(TypeError, pickle.PicklingError):  # refusing is as good
                    found.add(f"{each!r} {pickle.dumps(each)!r}")
        return "\n".join(found)

    @contextlib.contextmanager
    def trying(self, what: str) -> Iterator[None]:
        try:
            yield
        except (ImportError, CommandError):
            self.not_checked.append(f"{what}, which is not installed")
        except Exception as error:
            self.not_checked.append(f"{what}, which the audit could not drive ({type(error).__name__})")

    @contextlib.contextmanager
    def watched(self, port: int) -> Iterator[None]:
        """Notes all I/O but that with the audit's own server, all that is logged or printed, and any error."""
        with _printed(self.returned), _logged(self.returned):
            _watchers.append((self.io_events, port))
            try:
                yield
            except Exception as error:
                self.returned.append(error)
                self.harm.append(f"{type(error).__name__} reached the caller")
            finally:
                _watchers.pop()


def _note_io(event: str, arguments: tuple[object, ...]) -> None:
    if not (_watchers and event.startswith(_IO_EVENTS)) or event == "socket.__new__":
        return
    events, port = _watchers[-1]
    if ("127.0.0.1", port) not in (arguments[:2], *arguments[1:2]):  # of `getaddrinfo`, and of `connect`
        events.append(f"{event} while observing")
        if event.startswith("socket."):
            raise OSError("the audit uses no network")


sys.addaudithook(_note_io)  # once, as such a hook cannot be removed and each one slows all that follows


@contextlib.contextmanager
def _logged(written: list[object]) -> Iterator[None]:
    """Each record at any level, with its traceback and the fields that only a structured log shows, and warnings."""

    def note(_: logging.Logger, record: logging.LogRecord) -> None:
        if not record.name.startswith(_CLIENT_LOGS):
            written.append(f"{logging.Formatter().format(record)} {vars(record) | {'thread': None}}")

    every_logger = mock.patch.multiple(logging.Logger, handle=note, isEnabledFor=lambda *_: True)
    with every_logger, warnings.catch_warnings(record=True, action="always") as warned:
        warnings.simplefilter("ignore", ResourceWarning)  # the clients', which name their ports
        yield
    written += (str(each.message) for each in warned or ())


@contextlib.contextmanager
def _printed(written: list[object]) -> Iterator[None]:
    """Takes over the descriptors, since code may hold on to a stream from before."""
    with TemporaryFile() as file:
        originals = {stream: os.dup(stream.fileno()) for stream in (sys.stdout, sys.stderr)}
        for stream in originals:
            stream.flush()
            os.dup2(file.fileno(), stream.fileno())
        try:
            yield
        finally:
            for stream, original in originals.items():
                stream.flush()
                os.dup2(original, stream.fileno())
                os.close(original)
        file.seek(0)
        written.append(file.read().decode(errors="replace"))
