"""The command itself: checks its options, runs the program, and reports."""

import os
import tempfile
import threading
from argparse import Namespace
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from .. import CommandError, gate, money, page, printable, say
from . import folder as names
from .results import Results, has_summaries, read_results

if TYPE_CHECKING:
    from ...report.schema import Summary

_PRICES = "PROVENANCE_PRICES"
_NOT_FOUND, _NOT_EXECUTABLE = 127, 126  # as a shell has them


def run(options: Namespace) -> int:
    command = _checked_command(options)
    from .child import Child, die_of  # needs POSIX

    with tempfile.TemporaryDirectory(prefix="provenance-run-", ignore_cleanup_errors=True) as name:
        folder = Path(os.path.abspath(name))
        try:
            child = Child(command, _environment(options, folder), str(folder))
        except OSError as error:
            return _cannot_start(command[0], error)
        ended = threading.Event()
        loader = threading.Thread(target=_load_core_if_needed, args=(folder, ended))
        loader.start()
        try:
            status = child.wait(lambda: _report(read_results(folder), options))
        finally:
            ended.set()
            loader.join()
        results = read_results(folder)
    child.restore_signals()

    failure = _report(results, options)
    if options.fail_over is not None:
        with suppress(ValueError):  # `_report` has told of a summary that cannot be read
            failure = gate.status(results.summary(), options.fail_over) or failure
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


def _environment(options: Namespace, folder: Path) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in (names.PAGE, names.NO_NAMES)}
    boot = str(Path(__file__).absolute().with_name("boot"))
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [boot, environment.get("PYTHONPATH")]))
    environment[names.FOLDER] = str(folder)
    if options.html is not None:
        environment[names.PAGE] = "1"
    if options.no_names:
        environment[names.NO_NAMES] = "1"
    if prices := options.prices or os.environ.get(_PRICES):
        environment[_PRICES] = os.path.abspath(prices)  # the program may change its folder before it reads the file
    return environment


def _cannot_start(program: str, error: OSError) -> int:
    cure = f". Did you mean: provenance run python {program}" if program.endswith(".py") else ""
    say(printable(f"provenance: cannot run {program}: {error.strerror}{cure}"))
    return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE


def _load_core_if_needed(folder: Path, ended: threading.Event) -> None:
    """While the program runs, so that neither its start nor the summary waits for it."""
    while not ended.wait(0.1):
        if has_summaries(folder):
            import_module("...observer", __package__)
            return


def _report(results: Results, options: Namespace) -> int:
    """1 if a file could not be written. That must not end a server that only asked for its summary."""
    try:
        if results.records:
            say(f"\n{results.summary()}")
            if not any(record["priced"] for record in results.records):
                say(money.NO_PRICES)
        for note in results.notes:
            say(f"provenance: {note}")
        if options.json is not None or options.html is not None:
            _write_files(results.summary(), results, options)
    except (CommandError, OSError) as error:
        say(f"provenance: {printable(error)}")
        return 1
    except ValueError:
        say("provenance: the program's Python has another version of context-provenance. Run that one's command.")
        return 1
    return 0


def _write_files(summary: "Summary", results: Results, options: Namespace) -> None:
    if options.json is not None:
        Path(options.json).write_text(summary.model_dump_json(indent=2) + "\n", encoding="utf-8")
    if options.html is not None:
        from ..page.recorder import Recorder

        pages = [record["page"] for record in results.records if record["page"]]
        page.write_page(options.html, summary, Recorder.merged(pages), unread=results.missing)
