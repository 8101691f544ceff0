"""What is kept of DeepSeek Harness's context: the prompt in force, instruction files, skills and injected state."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..safety.fingerprint import Sealed
from ..safety.names import WITHHELD
from .change import Action, Category
from .message import Message
from .text import Section, Text


@dataclass(slots=True, repr=False, eq=False)
class Instruction(Sealed):
    category: Category
    content: bytes | None  # None unless the request has it
    missing: Action | None = None  # why the model does not get all of it, though nobody removed it
    budget: int | None = None  # in bytes, like the next two
    size: int | None = None
    kept: int | None = None


@dataclass(slots=True, repr=False, eq=False)
class Notes(Sealed):
    """What one message says."""

    system: Text | None = None
    instructions: dict[bytes, Instruction] | None = None
    is_baseline: bool = False  # it has every file that holds from the start, and says anew which are left out
    skills: dict[bytes, str] | None = None
    loads: tuple[bytes, str | None, bool] | None = None  # a skill: its key, any declared name, and whether it is whole
    overhead: tuple[str, int] | None = None  # its name and weight, if it is injected and none of the agent's work
    injected: tuple[bytes, dict[bytes, Section]] | None = None  # whose state it is, and that state
    announces: tuple[int, ...] = ()  # tools


@dataclass(slots=True, repr=False, eq=False)
class Context(Sealed):
    """What all the messages of a request say. Requests share its tables, so none is ever changed in place."""

    system_update: Text | None = None
    instructions: dict[bytes, Instruction] = field(default_factory=dict)
    skills: dict[bytes, str] = field(default_factory=dict)
    states: dict[bytes, dict[bytes, Section]] = field(default_factory=dict)  # by whose they are
    injected: dict[bytes, Section] = field(default_factory=dict)  # all of those in one
    announcers: dict[int, int] = field(default_factory=dict)  # the first message that announces each tool
    loaded: dict[bytes, str] = field(default_factory=dict)  # the skills whose text is there
    dropped_skills: dict[bytes, str] = field(default_factory=dict)

    def after(self, notes: Iterable[tuple[int, Notes]], leading_system_count: int) -> "Context":
        context = replace(self)
        for index, each in notes:
            context._take(each, index - leading_system_count)
        return context

    def missing_from(self, earlier: "Context") -> "Context":
        """Adds the files and skills that an earlier request had or missed, and that this one says nothing of."""
        gone = {
            key: Instruction(file.category, None, "dropped")
            for key, file in earlier.instructions.items()
            if file.content or file.missing == "dropped"
        }
        skills = earlier.dropped_skills | earlier.loaded | self.dropped_skills
        catalog = earlier.skills | self.skills  # after a compaction, it follows the skills that were kept
        dropped = {key: catalog.get(key, name) for key, name in skills.items() if key not in self.loaded}
        return replace(self, instructions=gone | self.instructions, dropped_skills=dropped)

    def brought_by(self, notes: Iterable[Notes]) -> tuple[tuple[str, int], ...]:
        """The weight of the messages that follow this context, by name.

        The host sends all sections again when one changes, so those that changed share the whole message.
        """
        brought: Counter[str] = Counter()
        for each in notes:
            if each.overhead is None:
                continue
            name, weight = each.overhead
            owner, sections = each.injected or (b"", {})
            before = self.states.get(owner, {})
            changed = [new for key, new in sections.items() if key not in before or before[key].content != new.content]
            total = sum(section.weight for section in changed)
            for section in changed if total else ():
                brought[section.name] += weight * section.weight // total
            if not total:
                brought[name] += weight
        return tuple(brought.items())

    def _take(self, notes: Notes, index: int) -> None:
        if notes.system and notes.system.weight and index >= 0:
            self.system_update = notes.system
        if notes.is_baseline:
            self.instructions = {key: file for key, file in self.instructions.items() if file.missing != "omitted"}
        if notes.loads:
            self._load(*notes.loads)
        if notes.instructions:
            self.instructions = self.instructions | notes.instructions
        if notes.skills is not None:
            self.skills = notes.skills
        if notes.injected:
            owner, sections = notes.injected
            self.states = self.states | {owner: sections}
            self.injected = {key: section for state in self.states.values() for key, section in state.items()}
        if notes.announces:
            self.announcers = dict.fromkeys(notes.announces, index) | self.announcers

    def _load(self, key: bytes, name: str | None, is_whole: bool) -> None:
        skill = {key: name or self.skills.get(key, WITHHELD)}  # a name in a tool's result may be anyone's text
        if is_whole:
            self.loaded = self.loaded | skill
            self.dropped_skills = {other: name for other, name in self.dropped_skills.items() if other != key}
        elif key not in self.loaded:
            self.dropped_skills = self.dropped_skills | skill


@dataclass(slots=True, repr=False, eq=False)
class Positions(Sealed):
    """What the next request may refer to. It is an observation's `reuse`."""

    leading: list[Message]  # the system message, which the observation's own list leaves out
    notes: dict[int, Notes]
    context: Context
    system_field: Text  # of the request's own `system`
