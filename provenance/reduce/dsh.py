"""Reduces a DeepSeek Harness request, of which only the new messages are handed over.

The others stand in its `messages` as `[start, end]`: a range of positions in the request before.
"""

from collections.abc import Iterator
from typing import Any

from ..formats import HostFacts, dsh
from ..model.dsh import Context, Notes, Positions
from ..model.message import ANSWER_ROLES, Message
from ..model.observation import ItemList, Observation
from ..model.text import Text
from ..safety.fingerprint import fingerprint
from ..safety.limits import MAX_MESSAGES, Budget, Refused
from .data import Json
from .dsh_context import read_host_message, read_skill, split_by_section
from .messages import reduce_message
from .reuse.names import NameFilter
from .settings import reduce_settings
from .text import reduce_text
from .tools import reduce_tools

FORMAT = "dsh"


def reduce_request(request: Any, host: HostFacts, latest: Observation | None, names: NameFilter) -> Observation:
    reading = _Reading(request, host, latest, names)
    for part in request["messages"]:
        if type(part) is list:
            reading.add_known(*part)
        else:
            reading.add_new(part)
    return reading.finish()


class _Reading:
    """One request, while it is being reduced."""

    def __init__(self, request: Json, host: HostFacts, latest: Observation | None, names: NameFilter) -> None:
        self._request, self._host, self._latest, self._names = request, host, latest, names
        self._earlier: Positions | None = latest.reuse if latest else None
        self._known = self._earlier.leading + latest.messages.items if latest and self._earlier else []
        self._budget = Budget()
        self._messages: list[Message] = []
        self._notes: dict[int, Notes] = {}
        self._kept = 0  # the number of the earlier request's messages, if this one begins with them all

    def add_known(self, start: int, end: int) -> None:
        earlier = self._earlier
        if earlier is None:
            raise Refused("forgotten")
        shift = len(self._messages) - start
        if not self._messages and (start, end) == (0, len(self._known)):
            self._kept = end
            self._notes = earlier.notes.copy()
        else:
            self._notes |= {at + shift: each for at, each in earlier.notes.items() if start <= at < end}
        self._messages += self._known[start:end]

    def add_new(self, given: Json) -> None:
        if type(given) is not dict:
            raise Refused("malformed")
        message = reduce_message(dsh.sent_part, self._names, self._budget, given)
        if notes := self._notes_on(given, message):
            self._notes[len(self._messages)] = notes
        self._messages.append(message)

    def _notes_on(self, given: Json, message: Message) -> Notes | None:
        if message.role == "system":
            prompt = self._prompt(given.get("content"), Budget())
            if prompt.sections:
                split_by_section(message, prompt.sections.values())
            return Notes(system=prompt)
        if dsh.is_plain(given):
            return None
        if dsh.is_from_host(given):
            return read_host_message(given, message, self._names)
        skill = read_skill(given, self._names)
        return Notes(loads=skill) if skill else None

    def finish(self) -> Observation:
        if len(self._messages) > MAX_MESSAGES:
            raise Refused("too_many_messages")
        request, latest, earlier = self._request, self._latest, self._earlier
        if latest and earlier and "header" not in request:
            tools, field = latest.tools, earlier.system_field
        else:
            given = request["header"].get("tools") or []
            tools = reduce_tools(given, latest.tools if latest else None, self._names, self._budget)
            field = self._prompt(request["header"].get("system"), self._budget)

        # The first prompt is in the prefix. A later one, appended to the history, takes its place.
        system, leading = field, 0
        if not field.weight and 0 in self._notes and self._notes[0].system:
            system, leading = self._notes[0].system, 1
        history, context = self._history(leading)
        known = latest.settings if latest else None
        settings = reduce_settings(request["settings"], FORMAT, self._host, known, self._names)
        prompt = context.system_update or system
        observation = Observation(FORMAT, self._host.source, settings, tools, system, prompt, history, leading)
        observation.on_wire = False
        observation.breakdown = dsh.projected_counts(request, "contextBreakdown")
        observation.reuse = Positions(self._messages[:leading], self._notes, context, field)
        if earlier:
            observation.just_injected = earlier.context.brought_by(list(self._since_the_last_answer()))
        _apply_context(observation, context, request)
        return observation

    def _history(self, leading: int) -> tuple[ItemList[Message], Context]:
        """After an append, only the new messages are gone through."""
        latest, earlier = self._latest, self._earlier
        start, weight, context = 0, 0, Context()
        if self._kept and latest and earlier and latest.leading_system_count == leading:
            start, weight, context = self._kept, latest.messages.weight, earlier.context
        weight += sum([message.weight for message in self._messages[max(start, leading) :]])
        notes = [(at, self._notes[at]) for at in range(start, len(self._messages)) if at in self._notes]
        if notes:
            context = context.after(notes, leading)
        if not start:
            context = context.missing_from(earlier.context if earlier else self._left_before())
        return ItemList(self._messages[leading:], weight, ()), context

    def _left_before(self) -> Context:
        """What the messages said that had left the history before this session was first seen."""
        notes = []
        for given in self._request.get("left") or ():
            notes.append(self._notes_on(given, reduce_message(dsh.sent_part, self._names, Budget(), given)))
        return Context().after(enumerate(filter(None, notes)), 0)

    def _since_the_last_answer(self) -> Iterator[Notes]:
        for at in reversed(range(len(self._messages))):
            if self._messages[at].role in ANSWER_ROLES:
                return
            if at in self._notes:
                yield self._notes[at]

    def _prompt(self, content: object, budget: Budget) -> Text:
        sections = self._request.get("sections")
        if sections and self._host.earlier:
            sections = dsh.sections_within(dsh.plain_text(content), sections)
        return reduce_text([{"content": content}], sections, None, self._names, budget)


def _apply_context(observation: Observation, context: Context, request: Json) -> None:
    observation.system_update = context.system_update
    observation.instructions = context.instructions
    observation.skills = context.skills
    observation.dropped_skills = context.dropped_skills
    observation.injected = context.injected
    route = request.get("context") or {}
    if type(route.get("contextWindow")) is int:
        observation.context_window = route["contextWindow"]
    if route.get("systemPromptUpdate") == "in-history":  # such models also take added tools in the history
        late = map(fingerprint, request.get("announced") or ())
        observation.late_tools = {tool: context.announcers[tool] for tool in late if tool in context.announcers}
