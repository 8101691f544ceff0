"""Runs the host's own executable, and words its failures."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from .. import CommandError
from ..extras import how_to_install

Finished = subprocess.CompletedProcess[str]

_SECONDS = 120
_ERROR_LINES = 12
_NODES_OWN = ("at ", "[cause]", "Node.js v")


def run_dsh(home: Path, *arguments: str) -> Finished:
    environment = os.environ | {"DSH_HOME": str(home), "DSH_TELEMETRY_MODE": "DISABLED"}
    try:
        return subprocess.run(
            [*executable(), *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise CommandError("dsh did not finish in two minutes. Check that it starts on its own.") from None


def executable() -> list[str]:
    """The host of this Python environment, or else the one on PATH."""
    if find_spec("deepseek_harness_runtime"):
        return list(import_module("deepseek_harness_runtime").resolve_bundled_launch_args())
    if found := shutil.which("dsh"):
        return [found]
    raise CommandError(f"no dsh was found. Put it on PATH, or install its pip build. {how_to_install('dsh')}")


def is_old_host(home: Path) -> bool:
    return run_dsh(home, "--version").stdout.strip().startswith("0.1.")


def failure(what: str, finished: Finished) -> CommandError:
    """Says what went wrong, and then what dsh itself said, without Node's stack frames."""
    lines = [line.strip() for line in (finished.stderr or finished.stdout).splitlines()]
    said = [line[:400] for line in lines if any(map(str.isalpha, line)) and not line.startswith(_NODES_OWN)]
    error = CommandError(f"{what} (dsh ended with status {finished.returncode}).")
    for line in said[:_ERROR_LINES]:
        error.add_note(f"  dsh: {line.removeprefix('dsh: ')}")
    return error


def as_typed(program: str, *arguments: str) -> str:
    """A command that works in the user's shell, also if this Python environment is not active there."""
    ours = shutil.which(program, path=sysconfig.get_path("scripts"))
    if ours is None and program == "provenance":  # run from a folder, without being installed
        return quoted([sys.executable, "-m", program, *arguments])
    if ours and shutil.which(program) != ours:
        program = ours
    return quoted([program, *arguments])


def dsh_as_typed(home: Path, *arguments: str) -> str:
    """The pip build's command has no default home, so it is given one unless the user's shell does."""
    command = as_typed("dsh", *arguments)
    if os.environ.get("DSH_HOME", "").strip():
        return command
    if os.name == "nt":  # cmd and PowerShell set a variable in different ways
        return f"{command} (with DSH_HOME set to {home})"
    return f"DSH_HOME={shlex.quote(str(home))} {command}"


def quoted(words: list[str], windows: bool = os.name == "nt") -> str:
    """On Windows, in a form that both cmd and PowerShell take."""
    if not windows:
        return shlex.join(words)
    program, *arguments = words
    # PowerShell takes a command that starts with a quote for a string, so only the inner parts of a path are quoted.
    program = "\\".join(map(_quoted_for_windows, program.split("\\")))
    return " ".join([program, *map(_quoted_for_windows, arguments)])


def _quoted_for_windows(word: str) -> str:
    return word if re.fullmatch(r"[\w.:=/\\\[\]-]*", word) else f'"{word}"'
