"""Who is sending a request: the call stack, the modules that are loaded, and the conversation that was named."""

from __future__ import annotations

import gc
import sys
from _thread import get_ident
from _weakref import ref
from os import urandom

from ....hosts.hook.guard import contained
from .protocol import MAX_FRAMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

_MAIN_THREAD = get_ident()
_names: dict[int, tuple[object, str]] = {}  # of living objects that stand for a conversation, by their `id`


def stack() -> str:
    """A line for each frame, innermost first: its line number, a colon, and its file.

    A pool's thread may run none of the user's code, so the main thread's frames follow its own.
    """
    lines = _lines(sys._getframe(1))
    if lines[-1].endswith("threading.py"):
        lines += _lines(_main_thread())
    return "\n".join(lines[:MAX_FRAMES])


def _lines(frame: FrameType | None) -> list[str]:
    lines: list[str] = []
    while frame and len(lines) < MAX_FRAMES:
        code = frame.f_code
        if code.co_name == "run_until_complete" and code.co_filename.endswith("base_events.py"):
            lines += _main_task(frame)
        lines.append(f"{frame.f_lineno}:{code.co_filename}")
        frame = frame.f_back
    return lines


def _main_thread() -> FrameType | None:
    """Some releases of Python 3.11 can deadlock if garbage is collected during `_current_frames`."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return sys._current_frames().get(_MAIN_THREAD)
    finally:
        if was_enabled:
            gc.enable()


def _main_task(loop: FrameType) -> list[str]:
    """Where `asyncio.run`'s own task waits. A framework may send from another, with none of the user's code."""
    lines: list[str] = []
    with contained():
        waiting = loop.f_locals["future"].get_coro()
        while hasattr(waiting, "cr_frame") and waiting.cr_frame and not waiting.cr_running:
            lines.insert(0, f"{waiting.cr_frame.f_lineno}:{waiting.cr_code.co_filename}")
            waiting = waiting.cr_await
    return lines


def loaded_files() -> list[str]:
    """Asking a module for an attribute would run one that is loaded lazily."""
    modules = [module for module in list(sys.modules.values()) if issubclass(type(module), type(sys))]
    files = [object.__getattribute__(module, "__dict__").get("__file__") for module in modules]
    return [file for file in files if type(file) is str]


def conversation() -> str:
    """What `with observer.conversation()` has named, if the program uses this package itself."""
    with contained():
        for observer in list(getattr(sys.modules.get("provenance.observer"), "_observers", ())):
            named = observer.current_conversation
            if named is not None:
                return _as_text(named)
    return ""


def _as_text(named: object) -> str:
    """As the observer has it: a string, a number or a UUID counts by its value, and any other object by itself."""
    if isinstance(named, str):
        return str.__str__(named)
    if type(named) is int or isinstance(named, getattr(sys.modules.get("uuid"), "UUID", ())):
        return str(named)
    key = id(named)
    if key not in _names:
        _names[key] = ref(named, lambda _: _names.pop(key, None)), urandom(16).hex()
    return _names[key][1]
