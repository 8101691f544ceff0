"""What the messages of DeepSeek Harness say about its context: the prompt in force, files, skills, injected state.

The host never edits such a message. It appends a newer one, which takes the older one's place.
"""

from collections.abc import Iterable
from dataclasses import replace

from ..formats import dsh
from ..model.change import Origin
from ..model.dsh import Instruction, Notes
from ..model.message import CONTENT_SIZE, Message, Piece
from ..model.text import Section
from ..safety.fingerprint import fingerprint, number_of
from .data import Json
from .reuse.names import NameFilter
from .text import reduce_sections

_ORIGINS: dict[str, Origin] = {dsh.INSTRUCTIONS: "instructions", dsh.SKILLS: "skills"}
_SIZEABLE = 1_000  # the weight from which a section is looked for among repeats


def read_notes(given: Json, message: Message, names: NameFilter) -> Notes | None:
    """What a message says, if anything. `message` was reduced from it."""
    if dsh.is_plain(given):
        return None
    if dsh.is_from_host(given):
        return _read_host_message(given, message, names)
    skill = _read_skill(given, names)
    return Notes(loads=skill) if skill else None


def _read_skill(given: Json, names: NameFilter) -> tuple[bytes, str | None, bool] | None:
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


def _read_host_message(given: Json, message: Message, names: NameFilter) -> Notes:
    """Also sets the origin of `message`."""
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
    notes = Notes(announces=tuple(map(number_of, dsh.announced_tools(given))), loads=_read_skill(given, names))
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
