"""Reads a whole request."""

from functools import partial
from itertools import compress, count
from operator import is_not
from typing import Any

from ..formats import Format, HostFacts, Request, read_body
from ..formats.builtin import to_builtins
from ..formats.request import SOURCES
from ..formats.table import format_named
from ..model.message import MAX_MARKERS, TEXT_ONLY, Message
from ..model.observation import History, Observation
from ..model.price import PriceFunction
from ..model.text import Text
from ..safety.fingerprint import Sealed, fingerprint
from ..safety.limits import MAX_MESSAGES, MAX_NUMBER, Budget, Refused
from . import dsh
from .messages import lines_of_message, reduce_message
from .reuse.blocks import continues, have_one_history, reduce_history
from .reuse.names import NameFilter
from .reuse.recent import RecentRequests
from .settings import reduce_settings
from .text import reduce_text
from .tools import reduce_tools


class Reader(Sealed):
    """Safe to call from several threads. All that it holds between calls only saves work."""

    def __init__(self, names: bool) -> None:
        self._names = NameFilter(names)
        self._recent = RecentRequests()

    def read(
        self,
        body: Any,
        format: str,
        host: HostFacts,
        kept: list[Observation],
        price: PriceFunction | None,
        at: float,
    ) -> Observation:
        """`kept` has the earlier requests under the same conversation id, the latest first."""
        if format == dsh.FORMAT:
            observation = dsh.reduce_request(body, host, kept[0] if kept else None, self._names)
            settings = body["settings"]
        else:
            known = format_named(format)
            request = read_body(body, known, host.provider)
            if host.model is not None:
                request.settings["model"] = host.model
            observation = self._reduce(request, known, host, kept)
            settings = request.settings
        observation.source = self.shown_source(host)
        observation.context_window = _count(observation.context_window)
        if observation.breakdown:
            observation.breakdown = {key: n for key, n in observation.breakdown.items() if _count(n) is not None}
        if host.agent is not None:
            observation.agent = self._names.safe(host.agent)
        if price and isinstance(model := settings.get("model"), str):
            observation.price = price(model, host.provider, at)
        return observation

    def shown_source(self, host: HostFacts) -> str:
        return host.source if type(host.source) is str and host.source in SOURCES else self._names.safe(host.source)

    def _reduce(self, request: Request, format: Format, host: HostFacts, kept: list[Observation]) -> Observation:
        if len(request.messages) + request.leading_system_count > MAX_MESSAGES:
            raise Refused("too_many_messages")
        sure = bool(kept) and not host.may_be_subagent
        earlier = self._followed(request, kept, sure)
        budget, names = Budget(), self._names
        expected, prompts = earlier.system if earlier else None, (each.system for each in kept)
        system = reduce_text(request.system, host.sections, expected, names, budget, others=prompts)
        agent = earlier
        if expected is not system:  # agents may be taking turns on one history
            agent = next((each for each in kept if each.system is system), earlier)
        marked = [earlier.messages.items[at] for at in earlier.messages.marked[-MAX_MARKERS:]] if earlier else []
        reduce_one = partial(reduce_message, format.to_common, names, budget, marked=marked)
        messages = reduce_history(request.messages, earlier.messages if earlier else None, reduce_one)
        tools = reduce_tools(request.tools, agent.tools if agent else None, names, budget)
        settings = reduce_settings(request.settings, format.name, host, agent.settings if agent else None, names)
        prompt = system  # only DeepSeek Harness sends a newer one in the history
        observation = Observation(
            format.name, host.source, settings, tools, system, prompt, messages, request.leading_system_count
        )
        observation.opening = self._opening(request, format, messages, earlier)
        if earlier and (index := _first_edited(earlier.messages.items, messages.items)):
            given = to_builtins(request.messages[index], Budget())
            observation.edited = messages.items[index], lines_of_message(format.to_common, names, given)
        observation.context_window = host.context_window
        observation.on_wire = bool(host.on_wire)
        observation.server_prefix = bool(request.server_prefix or host.unseen_prefix)
        if request.server_history is not None:
            observation.server_history = fingerprint(to_builtins(request.server_history, budget))
        if request.system_field is not None:
            observation.system_field = reduce_text(
                request.system_field, None, earlier.system_field if earlier else None, names, Budget()
            )
        self._recent.remember(observation, findable=not sure)
        return observation

    def _followed(self, request: Request, kept: list[Observation], sure: bool) -> Observation | None:
        """The request from which most can be reused. Unless `sure`, it may be another conversation's."""
        if sure and have_one_history(kept):
            return kept[0]
        for each in kept:
            if continues(request.messages, each.messages):
                return each
        return kept[0] if sure else self._recent.closest(request.messages, kept[0] if kept else None)

    def _opening(self, request: Request, format: Format, messages: History, earlier: Observation | None) -> Text | None:
        if not messages.items or messages.items[0].origin != "user" or request.server_history is not None:
            return None
        if earlier and earlier.opening and earlier.messages.items[0] is messages.items[0]:
            return earlier.opening
        first = to_builtins(request.messages[0], Budget())
        if format.to_common:
            first = format.to_common(first)
        if not isinstance(first.get("content"), str | list):
            return None
        return reduce_text([first], None, earlier.opening if earlier else None, self._names, Budget(), strict=False)


def _count(given: object) -> int | None:
    """A host's own figure. One that makes no sense is left out, as the gate would refuse the request for it."""
    return int(given) if isinstance(given, int | float) and abs(given) < MAX_NUMBER else None


def _first_edited(old: list[Message], new: list[Message]) -> int | None:
    """The index of the first message that has other text than the one in its place before, if that is an edit.

    What was edited once is likely to be edited again, and its line can then be named.
    """
    if new[: len(old)] == old:  # the quickest way to see an append
        return None
    for index in compress(count(), map(is_not, old, new)):
        before, after = old[index], new[index]
        if before.fingerprints[TEXT_ONLY] != after.fingerprints[TEXT_ONLY]:
            return index if before.role == after.role and after not in old else None
    return None
