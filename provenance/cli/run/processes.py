"""Looks through the program's processes for those that have no hook. Only Linux shows them, in /proc."""

import os
import re
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ...hosts.hook.sent import split_url
from .inside.children import as_executed, runtime_of, why_unhooked
from .missed import Missed

INTERVAL = 0.05  # seconds. A process that calls a real model lasts longer
UNLOADED = ".unloaded."  # in the name of the link that a Python leaves beside the socket if it cannot load the hook
_BASE_URL = re.compile(r"(?:OPENAI|ANTHROPIC|GEMINI|DEEPSEEK|OPENROUTER|OLLAMA)\w*_(?:BASE_URL|API_BASE)$")


@dataclass(slots=True)
class _Process:
    is_ours: bool  # it is the program, or descends from it
    judged: bytes | None = None  # the command line with which it was found to be in order
    is_interpreter: bool = False  # Python or Node
    seemed_bare: bool = False  # it has once shown no variables
    is_named: bool = False


class Processes:
    def __init__(self, program: int, socket_path: str, missed: Missed) -> None:
        self._socket_path, self._missed = socket_path, missed
        self._known = {program: _Process(is_ours=True)}  # all of the machine's, so that each one's parent is read once
        urls = [split_url(value) for name, value in os.environ.items() if _BASE_URL.search(name)]
        self._configured = {(host, port) for host, port, _ in urls if port}

    @contextmanager
    def watched(self, command: list[str], environment: Mapping[str, str]) -> Iterator[None]:
        """The program itself is judged at once, as it may not last until the first look."""
        if found := why_unhooked(as_executed(command, environment), environment):
            self._missed.note(*found)
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(INTERVAL):
                self._look()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
            self._look()

    def _look(self) -> None:
        with suppress(OSError):
            for link in Path(self._socket_path).parent.glob(f"*{UNLOADED}*"):
                self._missed.note("python_version", str(link.readlink()))
                link.unlink()
        self._list()
        for pid, process in self._known.items():
            if process.is_ours and not process.is_named:
                with suppress(OSError):  # it has ended
                    if found := self._what_is_missed(pid, process):
                        process.is_named = True
                        self._missed.note(*found)

    def _list(self) -> None:
        living = {int(name) for name in os.listdir("/proc") if name.isdecimal()} if os.path.isdir("/proc") else set()
        for pid in sorted(living - self._known.keys()):
            with suppress(OSError, IndexError):
                parent = int(_read(pid, "stat").rpartition(b")")[2].split()[1])
                self._known[pid] = _Process(parent in self._known and self._known[parent].is_ours)
        for pid in self._known.keys() - living:
            del self._known[pid]

    def _what_is_missed(self, pid: int, process: _Process) -> tuple[str, str] | None:
        """A process is judged when it is first seen, and again after an `exec`."""
        line = _read(pid, "cmdline")
        program = os.fsdecode(line.partition(b"\0")[0])
        if line != process.judged:
            variables = _read(pid, "environ")
            is_interpreter = bool(runtime_of(os.readlink(f"/proc/{pid}/exe")) or runtime_of(program))
            # In the middle of an `exec`, a process shows no variables for a moment. So that counts at the second look.
            if not variables and not process.seemed_bare:
                process.seemed_bare = True
                return None
            if not line or _read(pid, "cmdline") != line:
                return None
            if found := _why_unhooked(line, variables, is_interpreter):
                return found
            if is_interpreter and self._is_shut_out(pid):
                return "other_user", program
            process.judged, process.is_interpreter = line, is_interpreter
        has_hook = process.is_interpreter or pid in self._missed.callers.copy().values()  # it may have Python built in
        return ("connection", program) if not has_hook and self._is_connected(pid) else None

    def _is_shut_out(self, pid: int) -> bool:
        """A hook that root started keeps a file open by which it reaches the socket as any user."""
        user = int(_read(pid, "status").partition(b"\nUid:")[2].split()[1])
        return user not in (0, os.geteuid()) and self._socket_path not in _open_files(pid)

    def _is_connected(self, pid: int) -> bool:
        """Only to an address that needs no look-up, since this command sends nothing over the network."""
        wanted = {form for host, port in self._configured | self._missed.addresses for form in _as_in_proc(host, port)}
        sockets = {name[8:-1] for name in _open_files(pid) if name.startswith("socket:[")} if wanted else ()
        for table in ("net/tcp", "net/tcp6") if sockets else ():
            rows = [row.split() for row in _read(pid, table).decode().splitlines()[1:]]
            if any(row[2] in wanted and row[9] in sockets for row in rows):
                return True
        return False


def _why_unhooked(line: bytes, variables: bytes, is_interpreter: bool) -> tuple[str, str] | None:
    command = os.fsdecode(line).removesuffix("\0").split("\0")
    has_changed_its_title = len(command) == 1 or not command[-1]  # and so may have written over its variables
    if is_interpreter and has_changed_its_title:
        return None
    pairs = (entry.partition("=") for entry in os.fsdecode(variables).split("\0"))
    return why_unhooked(command, {name: value for name, _, value in pairs})


def _read(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.readall()


def _open_files(pid: int) -> Iterator[str]:
    for number in os.listdir(f"/proc/{pid}/fd"):
        with suppress(OSError):
            yield os.readlink(f"/proc/{pid}/fd/{number}")


def _as_in_proc(host: str, port: int) -> Iterator[str]:
    """An address as /proc/net/tcp has it: in words of four bytes, each in the machine's own order."""
    hosts = ["127.0.0.1", "::1"] if host == "localhost" else [host]
    for literal in [*hosts, f"::ffff:{hosts[0]}"]:
        with suppress(OSError, ValueError):
            packed = socket.inet_pton(socket.AF_INET6 if ":" in literal else socket.AF_INET, literal)
            words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
            yield "".join(f"{word:08X}" for word in words) + f":{port:04X}"
