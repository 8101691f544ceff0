"""What the messages of DeepSeek Harness say about its context: the prompt in force, files, skills, injected state.

The host never edits such a message. It appends a newer one, which takes the older one's place.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..formats import dsh
from ..model.change import Origin
from ..model.message import CONTENT_SIZE, Message, Piece
from ..model.observation import Instruction
from ..model.text import Section, Text
from ..safety.fingerprint import Sealed, fingerprint
from ..safety.names import WITHHELD
from .data import Json
from .reuse.names import NameFilter
from .text import reduce_sections

_ORIGINS: dict[str, Origin] = {dsh.INSTRUCTIONS: "instructions", dsh.SKILLS: "skills"}
_SIZEABLE = 1_000  # the weight from which a section is looked for among repeats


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
    announces: tuple[bytes, ...] = ()  # tools


@dataclass(slots=True, repr=False, eq=False)
class Context(Sealed):
    """What all the messages of a request say. Requests share its tables, so none is ever changed in place."""

    system_update: Text | None = None
    instructions: dict[bytes, Instruction] = field(default_factory=dict)
    skills: dict[bytes, str] = field(default_factory=dict)
    states: dict[bytes, dict[bytes, Section]] = field(default_factory=dict)  # by whose they are
    injected: dict[bytes, Section] = field(default_factory=dict)  # all of those in one
    announcers: dict[bytes, int] = field(default_factory=dict)  # the first message that announces each tool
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


def read_skill(given: Json, names: NameFilter) -> tuple[bytes, str | None, bool] | None:
    found = dsh.loaded_skill(given)
    if found is None:
        return None
    declared = dsh.invoked_skill(given)
    return fingerprint(found[0]), names.safe(declared) if declared else None, found[1]


def split_by_section(message: Message, sections: Iterable[Section]) -> None:
    """A piece for each section, and one for the words around them. They add up to the message."""
    pieces = []
    rest = message.weight
    for section in sections:
        weight = min(section.weight, rest)
        # A copy of the system prompt is in the account already, so it is not also told as a repeat.
        may_repeat = weight >= _SIZEABLE and message.origin == "injected"
        content = section.content[:CONTENT_SIZE] if may_repeat else None
        pieces.append(Piece(message.origin, weight, section.name, 0, content))
        rest -= weight
    message.details = replace(message.details, pieces=(*pieces, Piece(message.origin, rest, message.name, 0, None)))


def read_host_message(given: Json, message: Message, names: NameFilter) -> Notes:
    """For a message that the host added: sets the origin of `message`, which was reduced from it."""
    kind = dsh.source_kind(given)
    message.origin = _ORIGINS.get(kind, "injected")
    message.name = None
    if message.details.pieces:
        message.details.pieces = ()
    if kind == dsh.INSTRUCTIONS:
        return Notes(instructions=_instructions(given), is_baseline=dsh.is_baseline(given))
    if kind == dsh.SKILLS:
        catalog = dsh.skill_names(given)
        return Notes(skills=None if catalog is None else {fingerprint(name): names.safe(name) for name in catalog})

    message.name = names.safe_section(kind)
    sections = reduce_sections(dsh.named_sections(given), names)
    if sections:
        split_by_section(message, sections.values())
    notes = Notes(announces=tuple(map(fingerprint, dsh.announced_tools(given))), loads=read_skill(given, names))
    if dsh.is_overhead(given):
        notes.overhead = message.name, message.weight
    if owner := dsh.state_owner(given):
        key = fingerprint(owner)
        whole = Section(message.name, fingerprint(dsh.plain_text(given.get("content"))), message.weight)
        notes.injected = key, sections or {key: whole}
    return notes


def _instructions(given: Json) -> dict[bytes, Instruction]:
    files = {
        fingerprint(path): Instruction(category, None if digest is None else fingerprint(digest))
        for path, category, digest in dsh.instruction_changes(given)
    }
    for cut in dsh.over_budget(given):
        file = files.setdefault(fingerprint(cut.path), Instruction(dsh.category(cut.path), None))
        file.missing = "truncated" if cut.kept else "omitted"
        file.budget, file.size, file.kept = cut.budget, cut.size, cut.kept
    return files
