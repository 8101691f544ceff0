"""Starts the program and waits for it, so that its streams, signals and exit status stay its own."""

import os
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

_PASSED_ON = {getattr(signal, f"SIG{name}") for name in ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM", "WINCH")}
_AWAITED = {*_PASSED_ON, signal.SIGCHLD}


class Child:
    """From here on this process takes its signals one by one, in `wait`, and none can interrupt it."""

    def __init__(self, command: list[str], environment: Mapping[str, str], folder: str) -> None:
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
        signal.signal(signal.SIGCHLD, lambda *_: None)  # some systems drop a signal that has no handler
        try:
            ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
            self.pid = os.posix_spawnp(
                command[0], command, environment, setsigmask=self._mask, setsigdef=ignored_by_python
            )
        except OSError:
            self.restore_signals()
            raise
        self._witness = _Witness(self.pid, folder)

    def wait(self, on_request: Callable[[], object]) -> int:
        """The exit status, or minus the signal that ended the program. SIGUSR1 calls `on_request`."""
        try:
            while True:
                changed, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED)
                if changed and os.WIFSTOPPED(status):
                    self._stop_too(os.WSTOPSIG(status))
                elif changed:
                    return os.waitstatus_to_exitcode(status)
                number = signal.sigwait(_AWAITED)
                if number != signal.SIGCHLD and self._is_to_get(number):
                    os.kill(self.pid, number)
                if number == signal.SIGUSR1:
                    on_request()
        finally:
            self._witness.dismiss()

    def restore_signals(self) -> None:
        """Those that are still waiting were meant for the program."""
        while waiting := _AWAITED & signal.sigpending():
            signal.sigwait(waiting)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)

    def _stop_too(self, number: int) -> None:
        """A shell takes its terminal back only when this process stops. `fg` then continues both.

        Without a terminal, SIGSTOP is from a debugger or a supervisor, which will continue only the program.
        """
        if number != signal.SIGSTOP or _has_terminal():
            os.kill(os.getpid(), number)
            os.kill(self.pid, signal.SIGCONT)  # in case only this process was continued

    def _is_to_get(self, number: int) -> bool:
        if self._witness.got(number) and self._shares_our_group():
            return False
        return number != signal.SIGUSR1 or self._handles(number)  # asking for a summary must not end the program

    def _shares_our_group(self) -> bool:
        with suppress(OSError):
            return os.getpgid(self.pid) == os.getpgrp()
        return False

    def _handles(self, number: int) -> bool:
        """Only Linux says."""
        with suppress(OSError):
            for line in Path(f"/proc/{self.pid}/status").read_bytes().splitlines():
                if line.startswith(b"SigCgt:"):
                    return bool(int(line.split()[1], 16) >> (number - 1) & 1)
        return False


def _has_terminal() -> bool:
    with suppress(OSError):
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
        return True
    return False


class _Witness:
    """See witness.py. Without one, every signal is passed on."""

    def __init__(self, program: int, folder: str) -> None:
        questions, self._ask = os.pipe()
        self._hear, answers = os.pipe()
        # Its command line names neither us nor the program, so that a kill by name does not take it for one of them.
        source = Path(__file__).with_name("witness.py").read_text(encoding="utf-8")
        environment = {**os.environ, "PROGRAM": str(program), "FOLDER": folder, "SOURCE": source}
        script = "import os; exec(os.environ['SOURCE'])"
        self._pid: int | None = None
        with suppress(OSError):
            self._pid = os.posix_spawn(
                sys.executable,
                [os.path.realpath(sys.executable), "-ISc", script, *(str(int(number)) for number in _PASSED_ON)],
                environment,
                file_actions=[(os.POSIX_SPAWN_DUP2, questions, 0), (os.POSIX_SPAWN_DUP2, answers, 1)],
            )
        os.close(questions)
        os.close(answers)

    def got(self, number: int) -> bool:
        with suppress(OSError):
            os.write(self._ask, bytes([number]))
            return os.read(self._hear, 1) == b"\1"
        return False

    def dismiss(self) -> None:
        if self._pid:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
        os.close(self._ask)
        os.close(self._hear)


def die_of(number: int) -> NoReturn:
    """Ends this process as the program ended, so that a shell's loop stops at Ctrl-C."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would overwrite the program's core file
    with suppress(OSError):  # SIGKILL has no handler to reset
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    os.kill(os.getpid(), number)
    os._exit(128 + number)  # a container's first process cannot be ended by its own signal
