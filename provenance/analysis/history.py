"""What happened to the previous request's messages."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress, count
from operator import attrgetter, is_not

from ..model.change import Detail, Kind, Rewrite
from ..model.message import IGNORING_SHAPE, TEXT_ONLY, Message
from .align import align
from .twins import edited_twins

_MAX_RUNS = 16  # of removals, or of insertions; the last one counts the rest
_RUNGS = IGNORING_SHAPE, TEXT_ONLY
Twins = Mapping[Message, Message]  # for an edited message, what it was


@dataclass(slots=True)
class Edit:
    """What became of one message. An insertion stands before it."""

    at: int
    kind: Kind
    detail: Detail | None = None
    successor: Message | None = None  # what a changed message became
    inserted: Message | None = None
    is_gone: bool = False  # little of it is left, here or elsewhere. `account/kept.py` finds that out


@dataclass(slots=True)
class SameEnd:
    """The end of the older history, which the newer one has unchanged. It may have more after it."""

    in_old: int  # where it starts
    in_new: int
    length: int


def shared_prefix(old: list[Message], new: list[Message]) -> int:
    """How many messages both begin with."""
    if new[: len(old)] == old:  # the very same objects, as unchanged messages are not reduced again
        return len(old)
    for index in compress(count(), map(is_not, old, new)):
        if old[index].difference(new[index]):
            return index
    return min(len(old), len(new))


def history_edits(
    old: list[Message], new: list[Message], shared: int, rewrites: Mapping[int, Rewrite], same_end: SameEnd | None
) -> list[Edit]:
    """In the order of `old`. `rewrites` is what the host says it did to those messages."""
    open_end = same_end is None
    if same_end:
        old, new = old[: same_end.in_old], new[: same_end.in_new]
    edits = [Edit(at, "compacted") for at, how in rewrites.items() if how == "compacted" and shared <= at < len(old)]
    places = [at for at in range(shared, len(old)) if rewrites.get(at, "pruned") == "pruned"]
    before = [old[at] for at in places]
    after = _without_new_summaries(new[shared:], before) if shared < len(new) else []
    # Some hosts say only that a summary is new. It then stands for what is gone, or stood in its place.
    summarised = not edits and len(after) < len(new) - shared
    twins = {edited: message for message, edited in edited_twins(before, after).items()} if after else {}
    for edit in _edits(before, after, _RUNGS, open_end, twins):
        gave_way = summarised and _gave_way(edit, len(edits), new[shared])
        edit.at = places[edit.at] if edit.at < len(places) else len(old)
        edits.append(Edit(edit.at, "compacted") if gave_way else _as_the_host_says(edit, rewrites.get(edit.at)))
    if summarised and not edits:
        edits.append(Edit(shared, "messages_inserted", inserted=new[shared]))
    return sorted(edits, key=attrgetter("at"))


def runs_of_edits(edits: list[Edit]) -> list[list[Edit]]:
    """Joins like edits. Each run is one change."""
    runs: list[list[Edit]] = []
    runs_of: dict[tuple[Kind, Detail | None], list[list[Edit]]] = {}
    for edit in edits:
        like = runs_of.setdefault((edit.kind, edit.detail), [])
        if like and (len(like) == _MAX_RUNS or _extends(like[-1][0], len(like[-1]), edit.at)):
            like[-1].append(edit)
        else:
            like.append([edit])
            runs.append(like[-1])
    return runs


def _extends(first: Edit, length: int, at: int) -> bool:
    if first.kind == "messages_removed":
        return at == first.at + length
    if first.kind == "messages_inserted":
        return at == first.at
    return True


def common_end(old: list[Message], new: list[Message], shared: int) -> SameEnd | None:
    """One that is long, as after a sliding window or an early edit.

    Pairing that end first keeps a message that is there several times from being paired with the wrong twin.
    """
    last = old[-1].fingerprints
    copies = [message for message in new if message.fingerprints == last]
    if len(copies) != 1:
        return None
    end = new.index(copies[0]) + 1
    same = min(len(old), end) - shared
    if old[len(old) - same :] != new[end - same : end]:  # unless they are the very same objects
        same = min(same, _equal_at_end(old, new[:end]))
    if 2 * same <= len(old) - shared:
        return None
    return SameEnd(len(old) - same, end - same, same)


def _equal_at_end(old: list[Message], new: list[Message]) -> int:
    for back in compress(count(), map(is_not, reversed(old), reversed(new))):
        if old[-1 - back].fingerprints != new[-1 - back].fingerprints:
            return back
    return min(len(old), len(new))


def _without_new_summaries(after: list[Message], before: list[Message]) -> list[Message]:
    known = {message.identity for message in before if message.role == "summary"}
    return [message for message in after if message.role != "summary" or message.identity in known]


def _gave_way(edit: Edit, edits_so_far: int, first_new: Message) -> bool:
    """Whether a new summary took this message's place."""
    if edit.kind == "messages_removed":
        return True
    return edit.kind == "message_changed" and edit.at == edits_so_far and first_new.role == "summary"


def _as_the_host_says(edit: Edit, rewrite: Rewrite | None) -> Edit:
    if rewrite != "pruned" or edit.kind == "messages_inserted":
        return edit
    if edit.kind == "message_changed":
        return Edit(edit.at, "pruned", None, edit.successor)
    return Edit(edit.at, "compacted")  # pruning only shortens, so it went in the compaction that followed


def _edits(
    old: list[Message], new: list[Message], rungs: tuple[slice, ...], open_end: bool, twins: Twins
) -> Iterator[Edit]:
    """Aligns on each rung in turn what the one before has left, and what is still left by role."""
    if old and new and rungs:
        return _aligned(old, new, rungs, open_end, twins)
    return _replaced(old, new, open_end)


def _aligned(
    old: list[Message], new: list[Message], rungs: tuple[slice, ...], open_end: bool, twins: Twins
) -> Iterator[Edit]:
    rung = rungs[0]
    keys = [twins.get(each, each).fingerprints[rung] for each in new]
    pairs = align([each.fingerprints[rung] for each in old], keys, open_end)
    old_from = new_from = 0
    for old_at, new_at in [*pairs, (len(old), len(new))]:
        if old_at > old_from or new_at > new_from:
            is_open = open_end and old_at == len(old)
            for edit in _edits(old[old_from:old_at], new[new_from:new_at], rungs[1:], is_open, twins):
                edit.at += old_from
                yield edit
        if old_at < len(old) and (detail := old[old_at].difference(new[new_at])):
            yield Edit(old_at, "message_changed", detail, new[new_at])
        old_from, new_from = old_at + 1, new_at + 1


def _replaced(old: list[Message], new: list[Message], open_end: bool) -> Iterator[Edit]:
    paired = 0
    while paired < min(len(old), len(new)) and _can_pair(old[paired], new[paired]):
        if detail := old[paired].difference(new[paired]):
            yield Edit(paired, "message_changed", detail, new[paired])
        paired += 1
    for at in range(paired, len(old)):
        yield Edit(at, "messages_removed")
    if not open_end:
        for message in new[paired:]:
            yield Edit(paired, "messages_inserted", inserted=message)


def _can_pair(old: Message, new: Message) -> bool:
    return old.role == new.role or old.stands_for(new)
