"""Runs in each Python process of the program. It loads as little as it can, as late as it can.

At the start it only watches imports. The patches load with the first client library, and the core and the prices with
the first request that may be a model's. So a process that calls no model pays almost nothing.
"""

import os
import sys
from _thread import RLock  # `threading` takes longer to import, and gevent wants to be first
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING

from ...hosts.process import CLIENT_MODULES
from ...hosts.process.imports import ImportWatcher
from . import folder as names
from .folder import leave_note
from .namesakes import namesakes, set_aside

if TYPE_CHECKING:
    from ...hosts.http.exchange import Exchange, Wire
    from ...hosts.http.sent import Sent
    from ...hosts.process.patches import Patches


def start(folder: str) -> None:
    ImportWatcher(CLIENT_MODULES, _Hooks(folder).hook).start()
    leave_note(folder, names.STARTED)


class _Hooks:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        # Read now, as the program may change its environment.
        self._show_names = not os.environ.get(names.NO_NAMES)
        self._for_page = bool(os.environ.get(names.PAGE))
        self._patches: Patches | None = None
        self._wire: Wire | None = None
        self._cannot_load = False
        self._renew_lock()

    def hook(self, name: str, module: ModuleType) -> None:
        hidden = {} if self._wire else namesakes()
        with set_aside(hidden):
            hooked = self._patch(name, module)
            if hooked and hidden:  # by the first request, the program may have started threads
                self._load()
        if not hooked:
            self._fail(name + names.UNHOOKED_SUFFIX)

    def _patch(self, name: str, module: ModuleType) -> bool:
        try:
            from ...hosts.process.patches import Patches
        except Exception:  # the guard itself could not be loaded
            return False
        if self._patches is None:
            self._patches = Patches(self._begin)
            self._hold_forks_while_loading()
        return self._patches.apply(name, module)

    def _begin(self, sent: "Sent") -> "Exchange | None":
        if not (self._wire or self._cannot_load) and sent.method == "POST":
            with set_aside(namesakes()):
                self._load()
        return self._wire.begin(sent) if self._wire else None

    def _load(self) -> None:
        from ...safety.guard import contained

        with self._lock, contained() as guard:
            if self._wire or self._cannot_load:
                return
            from .publisher import published_wire

            on_failure = partial(self._fail, names.NOT_WRITTEN)
            self._wire = published_wire(self._folder, self._show_names, self._for_page, on_failure)
        if guard.reason:
            self._cannot_load = True
            self._fail(names.NOT_LOADED)

    def _fail(self, note: str) -> None:
        leave_note(self._folder, note, sys.executable)
        if hidden := namesakes():
            leave_note(self._folder, names.NAMESAKES, ", ".join(sorted(hidden.values())))

    def _hold_forks_while_loading(self) -> None:
        """A child that is forked in the middle of another thread's import would wait for that import for ever.

        With `logging` imported first, this wait comes before a fork takes the logging lock, which loading needs.
        """
        os.register_at_fork(
            before=lambda: self._lock.acquire(),
            after_in_parent=lambda: self._lock.release(),
            after_in_child=self._renew_lock,
        )

    def _renew_lock(self) -> None:
        self._lock = RLock()
