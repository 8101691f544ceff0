"""Text stops here: a request goes in, and an observation of names, flags, numbers and fingerprints comes out."""

from collections.abc import Sequence
from typing import Any

from ..fingerprint import fingerprint
from ..formats import HostFacts, Request
from ..limits import MAX_CHARACTERS, MAX_MESSAGES, MAX_TOOLS, Budget, Refused
from .items import reduce_head, reduce_message, reduce_tool
from .observation import Message, Observation, Series, Tool
from .series import reduce_series, stamped
from .settings import reduce_settings
from .system import reduce_system
from .walk import Walk


class Reducer:
    """Reduces the items of one request, within one budget."""

    __slots__ = ("budget", "names", "size")

    def __init__(self, names: bool) -> None:
        self.budget, self.names, self.size = Budget(), names, 0

    def message(self, value: Any, stamp: bytes = b"") -> Message:
        message = reduce_message(value, stamp, self.budget)
        self._count(message.size)
        return message

    def tools(self, values: Sequence[Any], earlier: Series[Tool] | None) -> Series[Tool]:
        if len(values) > MAX_TOOLS:
            raise Refused("too_many_tools")
        return reduce_series(values, earlier, self._tool)

    def _tool(self, value: Any, stamp: bytes) -> Tool:
        tool = reduce_tool(value, stamp, self.budget, self.names)
        self._count(tool.size)
        return tool

    def _count(self, size: int) -> None:
        self.size += size
        if self.size > MAX_CHARACTERS:
            raise Refused("too_large")


def reduce(request: Request, host: HostFacts, earlier: Observation | None, names: bool) -> Observation:
    """`earlier` only saves work."""
    if len(request.messages) + request.lead > MAX_MESSAGES:
        raise Refused("too_many_messages")
    reducer = Reducer(names)
    messages = reduce_series(request.messages, earlier.messages if earlier else None, reducer.message)
    tools = reducer.tools(request.tools, earlier.tools if earlier else None)
    system = reduce_system(request.system, host.sections, earlier.system if earlier else None, names)
    if messages.size + tools.size + system.size > MAX_CHARACTERS:
        raise Refused("too_large")
    settings = reduce_settings(request.settings, host, earlier.settings if earlier else None, names)
    observation = Observation(request.format, host.source, settings, tools, system, messages, request.lead)
    observation.context_window, observation.on_wire = host.context_window, host.on_wire

    if request.continues is not None:
        observation.continues = fingerprint(Walk(reducer.budget).data(stamped(request.continues)[0], 0))
    if request.lead and request.format == "openai-responses":
        field = request.system[: -request.lead]
        observation.system_field = reduce_system(field, None, earlier.system_field if earlier else None, names)
    return observation


def marked_blocks_kept(request: Request, new: Observation, old: Observation) -> bool:
    """Whether the message with `old`'s last marker has changed, but only after that marker."""
    index = old.messages.marked
    if index is None or index >= len(new.messages.items):
        return False
    before = old.messages.items[index]
    if not (before.mark and before.mark.blocks and before.difference(new.messages.items[index])):
        return False
    head = reduce_head(stamped(request.messages[index])[0], before.mark.blocks, Budget())
    return (before.mark.head or before).difference(head) is None
