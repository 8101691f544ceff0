"""Text stops here: a request goes in, and an observation of names, flags, numbers and fingerprints comes out."""

from ..fingerprint import fingerprint
from ..formats import HostFacts, Request
from ..limits import MAX_CHARACTERS, MAX_MESSAGES, Budget, Refused
from .items import reduce_head, reduce_message, reduce_tools
from .observation import Observation
from .series import reduce_series
from .settings import reduce_settings
from .stamp import stamped
from .system import reduce_system
from .walk import Walk


def reduce(request: Request, host: HostFacts, earlier: Observation | None, names: bool) -> Observation:
    """`earlier` only saves work."""
    if len(request.messages) + request.lead > MAX_MESSAGES:
        raise Refused("too_many_messages")
    budget = Budget()
    messages = reduce_series(request.messages, earlier.messages if earlier else None, reduce_message, budget)
    tools = reduce_tools(request.tools, earlier.tools if earlier else None, budget, names)
    system = reduce_system(request.system, host.sections, earlier.system if earlier else None, names)
    if messages.size + tools.size + system.size > MAX_CHARACTERS:
        raise Refused("too_large")
    settings = reduce_settings(request.settings, host, earlier.settings if earlier else None, names)
    observation = Observation(request.format, host.source, settings, tools, system, messages, request.lead)
    observation.context_window, observation.on_wire = host.context_window, host.on_wire

    if request.continues is not None:
        observation.continues = fingerprint(Walk(budget).data(stamped(request.continues)[0], 0))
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
    head = reduce_head(stamped(request.messages[index])[0], before.mark.blocks)
    return (before.mark.head or before).difference(head) is None
