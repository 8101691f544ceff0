"""Finds the items of a JSON array that was shuffled, without parsing them.

Tools begin alike: `{"name": "read", ...}, {"name": "edit", ...}`. To cut the array at each `, {"name":` is a guess, as
those bytes may stand inside a tool too. It is right for each piece that an earlier request had as an item.
"""

from ...model.lines import common_length
from ...safety.fingerprint import tag_of

_LONGEST_OPENING = 64  # bytes


def guessed_items(
    content: memoryview, start: int, end: int, second: int, known: set[int]
) -> dict[int, tuple[int, int]]:
    """By where each starts: its end and its tag. The first item ends at `end`, and the next starts at `second`."""
    head = content[start:end][:_LONGEST_OPENING]
    alike = bytes(head[: common_length(head, content[second:])])
    opening, gap = alike[: alike.rfind(b":") + 1], bytes(content[end:second])
    if not opening:
        return {}
    *pieces, _cut_off = bytes(content[start + len(opening) :]).split(gap + opening)
    found = {}
    for piece in pieces:
        item = opening + piece
        end = start + len(item)
        if (tag := tag_of(item)) in known:
            found[start] = end, tag
        start = end + len(gap)
    return found
