"""What is kept of a text's lines: enough to say how much two versions have in common, wherever in them it stands.

A text is cut into *runs*: its lines, with long ones cut again at places that their content chooses, so that an
insertion moves no later cut. Each run is kept as one number. A system prompt keeps all of them, and a message a sample.
"""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

from ..safety.fingerprint import ENDS_LINE, DigestArray, Sealed
from ..safety.fingerprint import LENGTH as LENGTH

TELLING = 32  # bytes. Unrelated texts share shorter runs, such as "    return None"
_NOT_TELLING = bytes(range(TELLING))
_LOWEST_BYTE = array("I", [1]).tobytes().index(1)
_SECOND_BYTE = array("I", [ENDS_LINE]).tobytes().index(1)
_EVEN = bytes(range(0, 256, 2))


@dataclass(slots=True, repr=False, eq=False)
class Lines(Sealed):
    """All of one text's runs, or a sample of them."""

    runs: DigestArray  # each has its length, whether it ends a line, and a short fingerprint
    size: int  # bytes of the whole text
    halvings: int  # a sample has one run in 2 ** halvings, and the same ones in every text
    block_ends: tuple[int, ...] = ()  # if all runs are here, in order: how many there are up to the end of each block

    @staticmethod
    def of_sample(sample: DigestArray) -> "Lines":
        """To save memory, a sample is one array: its runs, its `size` and its `halvings`."""
        return Lines(sample.part(0, -2), sample[-2], sample[-1])

    def share_in(self, other: "Lines") -> float:
        """How much of this text the other has too, from 0 to 1."""
        # The coarser sample's runs are all in the finer one, if that text has them.
        coarse, fine = (other, self) if other.halvings > self.halvings else (self, other)
        lengths = coarse.runs.tobytes()[_LOWEST_BYTE::4]
        found = 1.0 if lengths else 0.0
        if missing := runs_not_in(coarse.runs, fine.runs):
            lost = bytes(compress(lengths, map(missing.__contains__, coarse.runs)))
            ignored = _NOT_TELLING if lengths.translate(None, _NOT_TELLING) else b""
            whole = sum(lengths.translate(None, ignored))
            found = (whole - sum(lost.translate(None, ignored))) / whole
        return min(found * coarse.size, fine.size) / max(1, self.size)

    def parting(self, old: "Lines") -> tuple[int, int] | None:
        """The block, from 0, and its line, from 1, at which this text first differs. None if either is a sample."""
        if not (self.block_ends and old.block_ends and self.runs) or self.runs == old.runs:
            return None
        at = min(common_length(self.runs, old.runs), len(self.runs) - 1)  # it may have lost its end
        block = bisect_right(self.block_ends, at)
        start = self.block_ends[block - 1] if block else 0
        line_ends = self.runs[start:at].tobytes()[_SECOND_BYTE::4].translate(None, _EVEN)
        return block, 1 + len(line_ends)


def common_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How many items two sequences of one type begin with. A slice is compared far quicker than its items."""
    same, most = 0, min(len(first), len(second))
    while same < most:
        middle = (same + most + 1) // 2
        if first[same:middle] == second[same:middle]:
            same = middle
        else:
            most = middle - 1
    return same


def runs_not_in(mine: Sequence[int], theirs: Sequence[int]) -> set[int]:
    """Of a text that was only added to, no more than the end is gone through."""
    start = common_length(mine, theirs)
    missing = set(mine[start:]).difference(theirs[start:])
    return missing and missing.difference(theirs[:start])


def bytes_in(runs: Iterable[int]) -> int:
    return sum([run & LENGTH for run in runs])


def in_one_order(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether the telling runs that stand once in each stand in the same order."""
    start = common_length(first, second)
    counts = Counter(first[start:]), Counter(second[start:])
    once = {run for run, times in counts[0].items() if times == 1 == counts[1][run] and run & LENGTH >= TELLING}
    if len(once) > 1:
        once.difference_update(first[:start])
    return [*filter(once.__contains__, first[start:])] == [*filter(once.__contains__, second[start:])]
