"""The command itself: checks its options, runs the program, and reports."""

import os
from argparse import Namespace
from pathlib import Path

from .. import CommandError, baseline, gate, money, page, printable, say

_PRICES = "PROVENANCE_PRICES"
_NOT_FOUND, _NOT_EXECUTABLE = 127, 126  # as a shell has them


def run(options: Namespace) -> int:
    command = _checked_command(options)
    earlier = baseline.read(options.baseline, names=not options.no_names)
    from .background import Background  # these need POSIX
    from .child import Child, die_of
    from .environment import hooked
    from .listener import Listener, private_folder
    from .missed import Missed
    from .processes import Processes

    with private_folder() as folder:
        listener, missed = Listener(folder), Missed()
        background = Background(listener, missed, options, earlier)
        command, environment = hooked(command, listener.address)
        try:
            child = Child(command, environment, folder)
        except OSError as error:
            return _cannot_start(command[0], error)
        background.start()
        with Processes(child.pid, listener.path, missed).watched(command, environment):
            status = child.wait(background.report_so_far)
        if not listener.is_in_place():
            missed.note("socket")
        child.restore_signals()
        summary, failure = background.last_report()

    failure = gate.status(summary, options.fail_over) or failure
    if status < 0:
        die_of(-status)
    return status or failure


def _checked_command(options: Namespace) -> list[str]:
    """Everything that can be wrong is found before the program has run, and has been paid for."""
    command: list[str] = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command or not command[0]:
        raise CommandError("give the program to run, as in: provenance run python app.py")
    if os.name != "posix":
        raise CommandError("run needs Linux or macOS. Call `provenance.init()` in the program instead")
    if options.json is not None:
        _check_json_file(Path(options.json))
    if options.html is not None:
        page.check(options.html)
    if options.prices or os.environ.get(_PRICES):
        money.price_function(options.prices)
    return command


def _check_json_file(file: Path) -> None:
    if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
        raise CommandError(f"the summary cannot be written to {file}: give --json another file")
    if file.is_file() and file.suffix.lower() != ".json":
        with file.open("rb") as existing:
            is_something_else = existing.read(1) not in (b"", b"{")
        if is_something_else and not file.is_relative_to("/dev"):
            raise CommandError(f"--json would overwrite {file}: name a file for the summary, as --json summary.json")


def _cannot_start(program: str, error: OSError) -> int:
    cure = f". Did you mean: provenance run python {program}" if program.endswith(".py") else ""
    say(printable(f"provenance: cannot run {program}: {error.strerror}{cure}"))
    return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE
