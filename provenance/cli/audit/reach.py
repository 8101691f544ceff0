"""Finds what is held by following references and by weighing memory, so that no attribute has to be known."""

import contextvars
import gc
import sys
import tracemalloc
from array import array
from collections.abc import Iterable, Iterator
from io import BytesIO, StringIO
from itertools import count
from types import FunctionType, ModuleType
from urllib.parse import urlsplit

from .bodies import HUGE, PROSE, Sample, Way

_HOLD_NOTHING = {str, bytes, int, float, bool}
# Nearly all fingerprints that are numbers are above the first. So are addresses, which are within the second.
_LARGEST_COUNT, _ADDRESSES = 2**32, range(2**40, 2**48)
# No encoding gets a huge text below 75% of its size, and its fingerprints take under 15% in each observer.
_MOST_KEPT = 0.65 * HUGE
_address = object.__hash__  # as good as `id`, which calls each audit hook and so takes several times as long
_huge_steps = count(1_000)  # so that each text is new


def reachable(*roots: object, classes: bool = False) -> list[object]:
    """Everything that these objects hold, short of modules. With `classes`, also what our own classes hold."""
    seen: dict[int, object] = {}
    pending = list(roots)
    while pending:
        each = pending.pop()
        if (address := _address(each)) not in seen:
            seen[address] = each
            if type(each) not in _HOLD_NOTHING:
                pending += _held_by(each, classes)
    return list(seen.values())


def _held_by(holder: object, classes: bool) -> list[object]:
    kind = type(holder)
    if issubclass(kind, dict):  # the collector leaves out keys that are strings
        return [*gc.get_referents(holder), *dict.keys(holder)]  # type: ignore[arg-type]
    if kind in (bytearray, memoryview, array):  # buffers, in which the collector sees nothing
        return [bytes(holder)]  # type: ignore[call-overload]
    if isinstance(holder, StringIO | BytesIO):
        return [] if holder.closed else [holder.getvalue()]
    if isinstance(holder, FunctionType):
        return [holder.__closure__, holder.__defaults__, holder.__kwdefaults__, holder.__dict__]
    if issubclass(kind, ModuleType) or (issubclass(kind, type) and not (classes and _is_ours(holder.__module__))):
        return []
    return gc.get_referents(holder)


def held(*roots: object) -> list[object]:
    """What these objects, the context variables and the package's own modules hold."""
    modules = [vars(module) for name, module in sys.modules.items() if _is_ours(name)]
    values = [value for module in modules for key, value in module.items() if key != "__builtins__"]
    # The price library's copy imports this function, whose cache is the process's and is filled by the HTTP clients.
    values = [value for value in values if value is not urlsplit]
    return reachable(*roots, *values, contextvars.copy_context(), classes=True)


def values_among(objects: Iterable[object]) -> set[object]:
    """Strings, bytes, and numbers that are too large to be counts."""
    found = [each for each in objects if isinstance(each, str | bytes | int)]
    return {each for each in found if not isinstance(each, int) or _may_be_fingerprint(abs(each))}


def _may_be_fingerprint(number: int) -> bool:
    return number > _LARGEST_COUNT and number not in _ADDRESSES


def growing(way: Way, returned: list[object]) -> Iterator[str]:
    """The channels of which a huge text leaves as much memory behind as the text would take, wherever that is."""
    for channel, fault in PROSE.items():
        # Some table of the interpreter's may happen to be enlarged during one request, but not during each of three.
        if all(_left_behind(way, fault, channel, returned) > _MOST_KEPT for _ in range(3)):
            yield channel


def _left_behind(way: Way, fault: str | None, channel: str, returned: list[object]) -> int:
    before = len(returned)
    gc.freeze()  # so that the collection has only new objects to look at. The audit's process may keep its garbage
    tracemalloc.start()
    tracemalloc.clear_traces()
    try:
        way(Sample(next(_huge_steps), fault, channel))
        returned[before:] = [each for each in returned[before:] if isinstance(each, str)]  # or we would weigh findings
        gc.collect()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def _is_ours(module: object) -> bool:
    """The command line is left out: it holds the markers."""
    return str(module).startswith("provenance") and not str(module).startswith("provenance.cli")
