"""Changes in what only a host can show: instruction files, skills and injected context."""

from collections.abc import Iterator

from ..model.change import Action, Change
from ..model.observation import Instruction, Observation
from .text import changed_sections


def host_changes(old: Observation, new: Observation) -> Iterator[Change]:
    if old.instructions is not None and new.instructions is not None and old.instructions != new.instructions:
        for key, file in new.instructions.items():
            for action in _actions(old.instructions.get(key), file):
                yield instruction_change(action, file)
    if old.skills is not None and new.skills is not None and old.skills.keys() != new.skills.keys():
        yield Change("skills_changed", added=_gained(old.skills, new.skills), removed=_gained(new.skills, old.skills))
    if new.dropped_skills and (dropped := _gained(old.dropped_skills or {}, new.dropped_skills)):
        yield Change("skills_changed", dropped=dropped)
    if old.injected is not new.injected and (sections := changed_sections(old.injected, new.injected)):
        yield Change("context_changed", sections=sections)


def cut_instructions(request: Observation) -> list[Change]:
    """The files that do not fit the host's budget."""
    files = (request.instructions or {}).values()
    return [instruction_change(file.missing, file) for file in files if file.missing and file.budget]


def instruction_change(action: Action, file: Instruction) -> Change:
    change = Change("instructions_changed", action=action, category=file.category)
    if action == file.missing:
        change.budgetBytes, change.fileBytes, change.keptBytes = file.budget, file.size, file.kept
    return change


def _gained(old: dict[bytes, str], new: dict[bytes, str]) -> tuple[str, ...]:
    return tuple(name for key, name in new.items() if key not in old)


def _actions(old: Instruction | None, new: Instruction) -> Iterator[Action]:
    before = old.content if old else None
    if new.content and new.content != before:
        yield "replaced" if before else "added"
    elif before and not (new.content or new.missing):
        yield "removed"
    if new.missing and not (old and (old.missing, old.size) == (new.missing, new.size)):
        yield new.missing
