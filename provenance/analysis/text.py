"""Where and how a system prompt, or a first message, changed."""

from dataclasses import replace

from ..model.change import Change, Detail
from ..model.text import Section, Text
from .labels import text_pattern


def system_change(old: Text, new: Text, rate: float) -> Change | None:
    if old.exact == new.exact or only_wrapped_for_marker(old, new):
        return None
    detail = text_detail(old, new)
    offset = 0 if detail == "shape" else old.common_chunks(new)
    if not (old.weight and new.weight):
        detail = "text"
    change = Change("system_changed", detail=detail, offset=offset, grown=round(rate * (new.weight - old.weight)))
    change.sections = changed_sections(old.sections, new.sections)
    if detail != "shape" and (place := new.lines.parting(old.lines)):
        change.block, change.line = place
    if detail == "text":
        change.pattern = text_pattern(old.weight, new.weight, old.shared_weight(new))
    return change


def only_wrapped_for_marker(old: Text, new: Text) -> bool:
    """Whether a string became a block, or the other way round, only as a marker came or went."""
    same_text = old.ignoring_shape == new.ignoring_shape and old.blocks == new.blocks
    return same_text and old.wrapped_for_marker != new.wrapped_for_marker


def opening_change(change: Change, old: Text, new: Text) -> Change:
    """A change of the first message, with what is known of a system prompt's."""
    if old.chunks == new.chunks:
        return change
    block, line = new.lines.parting(old.lines) or (None, None)
    return replace(change, detail=text_detail(old, new), offset=old.common_chunks(new), block=block, line=line)


def text_detail(old: Text, new: Text) -> Detail:
    """The least that must be ignored for the two to be the same."""
    if old.ignoring_shape == new.ignoring_shape:
        return "shape"
    if old.ignoring_whitespace == new.ignoring_whitespace:
        return "whitespace"
    if old.ignoring_digits == new.ignoring_digits:
        return "digits"
    if old.likeness.ignoring_dates == new.likeness.ignoring_dates:
        return "date"
    # Words can differ in the letters a to f alone, but a tag's digits change too.
    if old.likeness.ignoring_hex == new.likeness.ignoring_hex and old.digits != new.digits:
        return "tag"
    return "text"


def changed_sections(old: dict[bytes, Section] | None, new: dict[bytes, Section] | None) -> tuple[str, ...] | None:
    if old is None or new is None:
        return None
    same = {key for key in old.keys() & new.keys() if old[key].content == new[key].content}
    return tuple(section.name for key, section in (old | new).items() if key not in same)
