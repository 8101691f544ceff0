"""What the messages of DeepSeek Harness say about its context: the prompt in force, files, skills, injected state.

The host never edits such a message. It appends a newer one, which takes the older one's place.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..formats import dsh
from ..model.change import Origin
from ..model.message import CONTENT_SIZE, Message, Piece
from ..model.observation import Instruction
from ..model.text import Section, Text
from ..safety.fingerprint import Sealed, fingerprint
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
    skills: dict[bytes, str] | None = None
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

    def after(self, notes: Iterable[tuple[int, Notes]], leading_system_count: int) -> "Context":
        context = replace(self)
        for index, each in notes:
            context._take(each, index - leading_system_count)
        return context

    def _take(self, notes: Notes, index: int) -> None:
        if notes.system and notes.system.weight and index >= 0:
            self.system_update = notes.system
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


def read_host_message(given: Json, message: Message, names: NameFilter) -> Notes:
    """For a message that the host added: sets the origin of `message`, which was reduced from it."""
    kind = dsh.source_kind(given)
    message.origin = _ORIGINS.get(kind, "injected")
    message.name = None
    if message.details.pieces:
        message.details.pieces = ()
    if kind == dsh.INSTRUCTIONS:
        return Notes(instructions=_instructions(given))
    if kind == dsh.SKILLS:
        catalog = dsh.skill_names(given)
        return Notes(skills=None if catalog is None else {fingerprint(name): names.safe(name) for name in catalog})

    message.name = names.safe(kind)
    sections = reduce_sections(dsh.named_sections(given), names)
    if sections:
        message.details = replace(message.details, pieces=_by_section(message, sections.values()))
    owner = dsh.state_owner(given)
    if owner is None:
        return Notes(announces=tuple(map(fingerprint, dsh.announced_tools(given))))
    key = fingerprint(owner)
    whole = Section(message.name, fingerprint(dsh.plain_text(given.get("content"))), message.weight)
    return Notes(injected=(key, sections or {key: whole}))


def _instructions(given: Json) -> dict[bytes, Instruction]:
    return {
        fingerprint(scope): Instruction(category, None if digest is None else fingerprint(digest))
        for scope, category, digest in dsh.instruction_changes(given)
    }


def _by_section(message: Message, sections: Iterable[Section]) -> tuple[Piece, ...]:
    """A piece for each section, and one for the words around them. They add up to the message."""
    pieces = []
    rest = message.weight
    for section in sections:
        weight = min(section.weight, rest)
        content = section.content[:CONTENT_SIZE] if weight >= _SIZEABLE else None
        pieces.append(Piece("injected", weight, section.name, 0, content))
        rest -= weight
    return (*pieces, Piece("injected", rest, message.name, 0, None))
