"""Hooks a Python process as it starts. Nothing is opened, and the command is not contacted, until there is news."""

from __future__ import annotations

import os

from ....hosts.hook.guard import contained
from ....hosts.hook.imports import ImportWatcher
from ....hosts.hook.patches import Patches, named_like
from .children import as_executed, why_unhooked
from .copies import Copier
from .link import Link
from .protocol import BOOT, SET_ASIDE, VARIABLE
from .unseen import watch_sockets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_links: list[Link] = []


def start() -> None:
    if _links:  # a command within a command may be another installation, with a `sitecustomize` of its own
        return
    for name in [name for name in os.environ if name.startswith(SET_ASIDE)]:
        os.environ[name.removeprefix(SET_ASIDE)] = os.environ.pop(name)
    _links.extend(map(Link, os.environ.get(VARIABLE, "").splitlines()))
    for link in _links:
        _hook_clients(link)
    if _links:
        watch_sockets(lambda method, path: _tell("unseen", method, path))
        ImportWatcher(["subprocess"], _watch_subprocess).start()
        _watch_exec()


def _hook_clients(link: Link) -> None:
    Patches(Copier(link).begin, lambda library: link.send("missed", "library", library))


def _tell(kind: str, *fields: str) -> None:
    for link in _links:
        link.send(kind, *fields)


def _watch_subprocess(_: str, subprocess: Any) -> None:
    """The command would find a child too, but only on Linux, and only one that lasts."""
    execute: Any = getattr(getattr(subprocess, "Popen", None), "_execute_child", None)
    if execute is None:  # the program's own module of that name
        return

    def executing(self: object, command: Any, *arguments: Any, **options: Any) -> None:
        execute(self, command, *arguments, **options)
        with contained():
            _executable, _before, _close, _keep, _folder, environment, *_ = arguments
            if isinstance(command, list | tuple):
                _check(command, environment)

    subprocess.Popen._execute_child = named_like(execute, executing)


def _watch_exec() -> None:
    """A launcher such as `opentelemetry-instrument` puts its own `sitecustomize` ahead of ours, and then calls `exec`.

    Python loads only the first. Ours goes on to load the next, so it is moved to the front.
    """
    execv = os.execv

    def executing(program: Any, command: Any, /) -> Any:
        with contained():
            path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
            if BOOT in path[1:]:
                os.environ["PYTHONPATH"] = os.pathsep.join(sorted(path, key=lambda folder: folder != BOOT))
        return execv(program, command)

    os.execv = named_like(execv, executing)


def _check(given: Any, environment: Any) -> None:
    given_variables = os.environ if environment is None else environment
    variables = {os.fsdecode(name): os.fsdecode(value) for name, value in given_variables.items()}
    command = as_executed([os.fsdecode(word) for word in given], variables)
    if found := why_unhooked(command, variables):
        _tell("missed", *found)
