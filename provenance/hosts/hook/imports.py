"""Calls back when the program imports a module, so that we never import one ourselves."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class ImportWatcher:
    """Calls `on_import` with each of these modules that is loaded already, or is loaded before `stop()`."""

    def __init__(self, names: Collection[str], on_import: Callable[[str, ModuleType], None]) -> None:
        self._names, self._on_import = names, on_import

    def start(self) -> None:
        sys.meta_path.insert(0, self)
        for name in self._names:
            module = sys.modules.get(name)
            if module is not None:
                self._on_import(name, module)

    def stop(self) -> None:
        # A new list, as another thread may be going through the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        finders: list[Any] = list(sys.meta_path)
        if name not in self._names or self not in finders:
            return None
        for finder in finders[finders.index(self) + 1 :]:
            spec: Any = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec, self._on_import)
                return spec  # type: ignore[no-any-return]
        return None


class _Loader:
    """Stands for the real loader until the module runs, which then sees only the real one."""

    _loader: Any = None

    def __init__(self, spec: ModuleSpec, on_import: Callable[[str, ModuleType], None]) -> None:
        self._spec, self._loader, self._on_import = spec, spec.loader, on_import

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = self._loader
        if getattr(module, "__loader__", None) is self:
            module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._on_import(self._spec.name, module)
