"""Reduces a DeepSeek Harness request, of which only the new messages are handed over.

The others stand in its `messages` as `[start, end]`: a range of positions in the request before.
"""

from typing import Any

from ..formats import HostFacts, dsh
from ..model.dsh import Context, Notes, Positions
from ..model.message import ANSWER_ROLES, Message
from ..model.observation import History, Observation
from ..model.text import Text
from ..safety.fingerprint import number_of
from ..safety.limits import MAX_MESSAGES, Budget, Refused
from .data import Json
from .dsh_context import read_notes, split_by_section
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
        self._notes: dict[int, Notes] = {}  # by position; not those of the `_kept` messages
        self._kept = 0  # the number of the earlier request's messages, if this one begins with them all

    def add_known(self, start: int, end: int) -> None:
        if self._earlier is None or end > len(self._known):  # as when the request before was not observed
            raise Refused("forgotten")
        if not self._messages and (start, end) == (0, len(self._known)):
            self._kept = end
        else:
            shift, notes = len(self._messages) - start, self._earlier.notes
            self._notes |= {at + shift: notes[at] for at in range(start, end) if at in notes}
        self._messages += self._known[start:end]

    def add_new(self, given: Json) -> None:
        message, notes = self._read(given, self._budget)
        if notes:
            self._notes[len(self._messages)] = notes
        self._messages.append(message)

    def _read(self, given: Json, budget: Budget) -> tuple[Message, Notes | None]:
        if type(given) is not dict:
            raise Refused("malformed")
        message = reduce_message(dsh.sent_part, self._names, budget, given)
        if message.role != "system":
            return message, read_notes(given, message, self._names)
        prompt = self._prompt(given.get("content"), Budget())
        if prompt.sections:
            split_by_section(message, prompt.sections.values())
        return message, Notes(system=prompt)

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

        # Nearly every step only appends an answer and results. What is known of its context then stays as it is.
        is_plain_step = self._kept and not self._notes
        positions = earlier if earlier and is_plain_step and field is earlier.system_field else self._positions(field)
        context, leading = positions.context, len(positions.leading)
        system = (positions.notes[0].system if leading else None) or field
        known = latest.settings if latest else None
        settings = reduce_settings(request["settings"], FORMAT, self._host, known, self._names)
        prompt, history = context.system_update or system, self._history(leading)
        observation = Observation(FORMAT, self._host.source, settings, tools, system, prompt, history, leading)
        observation.on_wire = False
        observation.breakdown = dsh.projected_counts(request, "contextBreakdown")
        observation.reuse = positions
        if earlier and (injected := self._since_the_last_answer(positions.notes)):
            observation.just_injected = earlier.context.brought_by(injected)
        _apply_context(observation, context, request)
        return observation

    def _positions(self, field: Text) -> Positions:
        earlier = self._earlier
        notes = earlier.notes | self._notes if earlier and self._kept else self._notes
        # The first prompt is in the prefix. A later one, appended to the history, takes its place.
        leading = 1 if not field.weight and 0 in notes and notes[0].system else 0
        if earlier and self._kept and len(earlier.leading) == leading:
            context = earlier.context.after(self._notes.items(), leading)
        else:
            before = earlier.context if earlier else self._left_before()
            context = Context().after(notes.items(), leading).missing_from(before)
        return Positions(self._messages[:leading], notes, context, field)

    def _history(self, leading: int) -> History:
        """After an append, only the new messages are weighed."""
        latest = self._latest
        start, weight = leading, 0
        if self._kept and latest and latest.leading_system_count == leading:
            start, weight = self._kept, latest.messages.weight
        for message in self._messages[start:]:
            weight += message.weight
        return History(self._messages[leading:], weight, ())

    def _left_before(self) -> Context:
        """What the messages said that had left the history before this session was first seen."""
        notes = [self._read(given, Budget())[1] for given in self._request.get("left") or ()]
        return Context().after(enumerate(filter(None, notes)), 0)

    def _since_the_last_answer(self, notes: dict[int, Notes]) -> list[Notes]:
        found = []
        at = len(self._messages) - 1
        while at >= 0 and self._messages[at].role not in ANSWER_ROLES:
            if at in notes:
                found.append(notes[at])
            at -= 1
        return found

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
    if route.get("systemPromptUpdate") == "in-history" and request.get("announced"):
        late = map(number_of, request["announced"])  # such models also take added tools in the history
        observation.late_tools = {tool: context.announcers[tool] for tool in late if tool in context.announcers} or None
