"""A program may have a `secrets.py` or an `email/` of its own, which hides the standard module from us too.

The program must keep getting its own, and we must neither run that nor take it for the standard one.
"""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder
from itertools import takewhile
from types import ModuleType

from .. import STANDARD_FOLDERS


def namesakes() -> dict[str, str]:
    """The files of the program's modules that hide a standard one, by name. They need not have been imported yet."""
    ahead = list(takewhile(lambda folder: folder not in STANDARD_FOLDERS, sys.path))
    names = set(sys.modules)
    for folder in ahead:
        with suppress(OSError, TypeError, ValueError):
            names.update(file.partition(".")[0] for file in os.listdir(folder or "."))
    found = {}
    for name in names & sys.stdlib_module_names:
        with suppress(Exception):  # this runs inside the program's `import`, before our guard can be loaded
            file = _file_of(name, ahead)
            if file and not file.startswith(STANDARD_FOLDERS) and _standard(name):
                found[name] = file
    return found


def _file_of(name: str, folders: list[str]) -> str | None:
    loaded = sys.modules.get(name)
    # The usual way to read an attribute would run a module that was imported lazily.
    spec = PathFinder.find_spec(name, folders) if loaded is None else object.__getattribute__(loaded, "__spec__")
    if isinstance(spec, ModuleSpec) and spec.has_location and spec.name == name:  # else it is a deliberate stand-in
        return spec.origin
    return None


def _standard(name: str) -> ModuleSpec | None:
    return PathFinder.find_spec(name, STANDARD_FOLDERS)


@contextmanager
def set_aside(names: Collection[str]) -> Iterator[None]:
    """Inside, these names give the standard modules. Nothing is done if another thread could import one meanwhile."""
    if not names or len(sys._current_frames()) > 1:
        yield
        return
    own, finder = _take_out(names), _Finder(names)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        _take_out(names)
        sys.modules.update(own)


def _take_out(names: Collection[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}


class _Finder:
    def __init__(self, names: Collection[str]) -> None:
        self._names = names

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return _standard(name) if name in self._names else None
