"""Which programs the hook cannot reach. A hook asks this of each child, and the command of all that it finds."""

from __future__ import annotations

import os
import sys
from itertools import takewhile
from os import access
from os.path import isfile

from .protocol import BOOT, NODE_HOOK, VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

# Agents that are compiled, by their commands' names.
_COMPILED = ("claude", "codex", "opencode", "crush")
_ONLY_ASKS = ("--version", "-v", "-V", "--help", "-h")
# Launchers such as uv and Poetry ask a Python about itself, with inline code that imports only these.
_NETWORK = {"urllib", "http", "socket", "ssl", "asyncio", "runpy"}
_PROBES_IMPORT = (sys.stdlib_module_names - _NETWORK) | {"packaging", "pip", "setuptools", "distutils", "python"}
_PYTHON_TOOLS = ("pip", "venv", "ensurepip", "virtualenv", "compileall")  # they call no model


def runtime_of(program: str) -> str | None:
    name = os.path.basename(program).lower().rstrip("0123456789.t")
    return {"python": "python", "pypy": "python", "node": "node", "nodejs": "node"}.get(name)


def why_unhooked(command: Sequence[str], environment: Mapping[str, str]) -> tuple[str, str] | None:
    """A key of `missed.SENTENCES`, and the program. None if it is hooked, or is not one that may call a model."""
    if not command or (len(command) == 2 and command[1] in _ONLY_ASKS):
        return None
    runtime = runtime_of(command[0])
    if runtime == "python":
        return _why_python(command, environment)
    if runtime == "node":
        return _why_node(command, environment)
    if os.path.basename(command[0]).removesuffix(".exe") in _COMPILED:
        return "compiled", command[0]
    return None


def python_options(arguments: Sequence[str]) -> tuple[str, str]:
    """The letters of a Python's own options, and what it runs: code after "c", a module after "m", or else a file."""
    letters, rest = "", iter(arguments)
    for argument in rest:
        if not argument.startswith("-") or argument == "-":
            return letters, argument
        for at, letter in enumerate("" if argument.startswith("--") else argument[1:], 2):
            letters += letter
            if letter in "cm":
                return letters, argument[at:] or next(rest, "")
            if letter in "WX":  # these take a value
                _ = argument[at:] or next(rest, "")
                break
    return letters, "-"


def as_executed(command: list[str], environment: Mapping[str, str]) -> list[str]:
    """A script's command, behind the interpreter that its first line names."""
    folders = [""] if os.sep in command[0] else environment.get("PATH", os.defpath).split(os.pathsep)
    for program in (os.path.join(folder, command[0]) for folder in folders):
        if isfile(program) and access(program, os.X_OK):
            interpreter = _interpreter(program)
            return [*interpreter, program, *command[1:]] if interpreter else command
    return command


def _interpreter(program: str) -> list[str]:
    try:
        with open(program, "rb") as script:
            line = script.readline(512)
    except OSError:
        return []
    words = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
    if words and os.path.basename(words[0]) == "env":
        return [word for word in words[1:] if word != "-S"]
    return words


def _why_node(command: Sequence[str], environment: Mapping[str, str]) -> tuple[str, str] | None:
    if VARIABLE not in environment or NODE_HOOK not in environment.get("NODE_OPTIONS", ""):
        return "node_environment", command[0]
    options = {*takewhile(lambda word: word.startswith("-"), command[1:]), *environment["NODE_OPTIONS"].split()}
    if options & {"--permission", "--experimental-permission"} and "--allow-fs-read=*" not in options:
        return "node_permission", command[0]  # the hook may not look at the socket
    return None


def _why_python(command: Sequence[str], environment: Mapping[str, str]) -> tuple[str, str] | None:
    letters, target = python_options(command[1:])
    if _is_launchers_own(letters, target):
        return None
    what = {"c": ["-c", "..."], "m": ["-m", target]}.get(letters[-1:], [target])
    program = " ".join(f'"{word}"' if " " in word else word for word in [command[0], *what])
    if {"E", "I", "S"} & set(letters):
        return "python_options", program
    path = environment.get("PYTHONPATH", "").split(os.pathsep)
    if VARIABLE not in environment or BOOT not in path:
        return "python_environment", program
    if any(isfile(os.path.join(folder, "sitecustomize.py")) for folder in path[: path.index(BOOT)]):
        return "python_shadowed", program
    return None


def _is_launchers_own(letters: str, target: str) -> bool:
    if letters.endswith("c"):
        return all(module.partition(".")[0] in _PROBES_IMPORT for module in _imported(target))
    if letters.endswith("m"):
        return target in _PYTHON_TOOLS
    return target == "-" or any(f"/{tool}/" in target for tool in _PYTHON_TOOLS if tool != "venv")


def _imported(code: str) -> list[str]:
    modules = []
    for statement in code.replace(";", "\n").splitlines():
        keyword, _, rest = statement.strip().partition(" ")
        if keyword == "import":
            modules += [each.strip().partition(" ")[0] for each in rest.split(",")]
        elif keyword == "from":
            modules.append(rest.partition(" ")[0])
    return modules
