"""What a request really repeated, worked out from its text: the answer that the product has to reach without it."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby, takewhile

_TELLING = 6  # tokens that two messages share at one end, beyond the role's, if one is an edit of the other
_ROLE = 4
_STRETCH = 16  # tokens in a row that unrelated texts do not share
_LONG = 300


@dataclass
class Served:
    conversation: object
    units: list  # (key, tokens) for each tool, the system prompt and each message, in the order that they are read
    origins: Counter
    prompt: int
    read: int
    written: int
    bill: float  # in tokens at the plain input price
    repeated: int = 0  # of what an earlier request of its conversation had

    @property
    def paid_again(self):
        return max(0, self.repeated - self.read)


def units_of(blocks, tokens):
    grouped = groupby(zip(blocks, tokens, strict=True), key=lambda pair: pair[0].unit)
    return [(key, sum((each for _, each in pairs), ())) for key, pairs in grouped]


def repeated(request, earlier):
    """Its tokens that were in the earlier request that it best continues."""
    return max([(_same_start(old, request), _overlap(old, request)) for old in earlier], default=(0, 0))[1]


def _same_start(old, new):
    pairs = zip(old.units, new.units, strict=False)
    return len(list(takewhile(lambda pair: pair[0][1] == pair[1][1], pairs)))


def _overlap(old, new):
    """Whole units that both have; and of the others, each stretch of tokens that is in a unit of the old one's too."""
    left = list(old.units)
    total, unmatched, same_history = 0, [], False
    for key, tokens in new.units:
        same = next((unit for unit in left if unit[1] == tokens), None)
        if same:
            left.remove(same)
            total += len(tokens)
            same_history |= isinstance(key, int)
        else:
            unmatched.append((key, tokens))
    for key, tokens in unmatched:
        before = next((unit for unit in left if _is_edit(unit, (key, tokens), same_history)), None)
        if before:
            left.remove(before)
            total += _in_both(before[1], tokens)
    return total


def _is_edit(old, new, same_history):
    """Another system prompt is an edit over the same history, and another agent's prompt otherwise."""
    (old_key, before), (new_key, after) = old, new
    if isinstance(old_key, int) and isinstance(new_key, int) and old_key != new_key and len(before) > _LONG:
        return 2 * _in_both(before, after) > min(len(before), len(after)) and len(after) > _LONG  # it may have moved
    if old_key != new_key:
        return False
    if same_history and not isinstance(old_key, int):
        return True
    start = _ROLE + _TELLING
    return before[:start] == after[:start] or before[-start:] == after[-start:]


def _in_both(before, after):
    known = {before[at : at + _STRETCH] for at in range(len(before))}
    covered = set()
    for at in range(len(after)):
        if after[at : at + _STRETCH] in known:
            covered.update(range(at, min(len(after), at + _STRETCH)))
    return min(len(covered), len(before))
