"""What is remembered of JSON that earlier requests had, so that `json_spans.py` can pass over it.

The tables are the process's, since a body is read before its conversation is known. They hold only short fingerprints
and weak references, so an entry goes with the request that it is of.
"""

from collections import deque
from functools import partial
from weakref import ref

from ...model.observation import Toolset
from ...model.reuse import JsonSpan, KnownTools

# By the tag of a span's first bytes, which needs no parsing, and of its first item, as others may share those bytes.
# A `WeakValueDictionary` would run Python code for each entry that comes, is looked up or goes.
_starting_with: dict[int, ref[JsonSpan]] = {}
_shuffled = deque[ref[Toolset]](maxlen=16)  # the latest tools that came in a new order
_forget = _starting_with.pop


def span_starting_with(tag: int) -> JsonSpan | None:
    reference = _starting_with.get(tag)
    return reference() if reference else None


def remember_span(span: JsonSpan, *tags: int) -> None:
    for tag in tags:
        _starting_with[tag] = ref(span, partial(_forget, tag))  # a reference that is replaced never calls back


def remember_shuffled(tools: Toolset) -> None:
    _shuffled.append(ref(tools))


def any_shuffled_tools() -> bool:
    return any(reference() for reference in _shuffled.copy())  # another thread may add one


def shuffled_tools_with(numbers: list[int]) -> KnownTools | None:
    """The latest that have one of these tools."""
    for reference in reversed(_shuffled.copy()):
        tools = reference()
        if tools and not tools.known.by_number.keys().isdisjoint(numbers):
            return tools.known
    return None
