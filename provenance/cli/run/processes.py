"""Looks through the program's processes for those that have no hook. Only Linux shows them, in /proc."""

import os
import re
import socket
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ...hosts.hook.sent import split_url
from .inside.children import as_executed, runtime_of, why_unhooked
from .missed import Missed

INTERVAL = 0.05  # seconds. A process that calls a real model lasts longer
UNLOADED = ".unloaded."  # in the name of the link that a Python leaves beside the socket if it cannot load the hook
_BASE_URL = re.compile(r"(?:OPENAI|ANTHROPIC|GEMINI|DEEPSEEK|OPENROUTER|OLLAMA)\w*_(?:BASE_URL|API_BASE)$")


class Processes:
    """`callers` gives the processes whose hooks have sent a model request, and `addresses` where those went."""

    def __init__(
        self,
        program: int,
        socket_path: str,
        missed: Missed,
        callers: Callable[[], Collection[int]],
        addresses: Callable[[], Collection[tuple[str, int]]],
    ) -> None:
        self._socket_path, self._missed, self._callers, self._addresses = socket_path, missed, callers, addresses
        self._is_ours = {program: True}  # of every process that has been seen
        self._judged: dict[int, tuple[bytes, bool]] = {}  # each one's command line, and whether it is Python or Node
        self._seemed_bare: set[int] = set()
        self._named: set[int] = set()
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
        self._look_for_links()
        for pid in self._descendants():
            with suppress(OSError):  # it has ended
                if found := self._what_is_missed(pid):
                    self._named.add(pid)
                    self._missed.note(*found)

    def _look_for_links(self) -> None:
        with suppress(OSError):
            for link in Path(self._socket_path).parent.glob(f"*{UNLOADED}*"):
                self._missed.note("python_version", str(link.readlink()))
                link.unlink()

    def _descendants(self) -> list[int]:
        living = sorted(int(name) for name in os.listdir("/proc") if name.isdecimal()) if os.path.isdir("/proc") else []
        for pid in living:
            if pid not in self._is_ours:
                with suppress(OSError, IndexError):
                    parent = int(_read(pid, "stat").rpartition(b")")[2].split()[1])
                    self._is_ours[pid] = self._is_ours.get(parent, False)
        for pid in self._is_ours.keys() - living:
            del self._is_ours[pid]
            self._judged.pop(pid, None)
            self._named.discard(pid)
            self._seemed_bare.discard(pid)
        return [pid for pid, is_ours in self._is_ours.items() if is_ours and pid not in self._named]

    def _what_is_missed(self, pid: int) -> tuple[str, str] | None:
        """A process is judged when it is first seen, and again after an `exec`."""
        line = _read(pid, "cmdline")
        program = os.fsdecode(line.partition(b"\0")[0])
        if self._judged.get(pid, (None,))[0] != line:
            variables = _read(pid, "environ")
            is_interpreter = bool(runtime_of(os.readlink(f"/proc/{pid}/exe")) or runtime_of(program))
            if self._is_changing(pid, line, variables):
                return None
            if found := _why_unhooked(line, variables, is_interpreter):
                return found
            if is_interpreter and self._is_shut_out(pid):
                return "other_user", program
            self._judged[pid] = line, is_interpreter
        has_hook = self._judged[pid][1] or pid in self._callers()  # a server may have Python built in
        return ("connection", program) if not has_hook and self._is_connected(pid) else None

    def _is_changing(self, pid: int, line: bytes, variables: bytes) -> bool:
        """In the middle of an `exec`, a process shows no variables for a moment. So that counts at the second look."""
        if not variables and pid not in self._seemed_bare:
            self._seemed_bare.add(pid)
            return True
        return not line or _read(pid, "cmdline") != line

    def _is_shut_out(self, pid: int) -> bool:
        """A hook that root started keeps a file open by which it reaches the socket as any user."""
        user = int(_read(pid, "status").partition(b"\nUid:")[2].split()[1])
        return user not in (0, os.geteuid()) and self._socket_path not in _open_files(pid)

    def _is_connected(self, pid: int) -> bool:
        """Only to an address that needs no look-up, since this command sends nothing over the network."""
        wanted = {form for host, port in {*self._configured, *self._addresses()} for form in _as_in_proc(host, port)}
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
