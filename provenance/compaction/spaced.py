"""Finds a path that a summary has put spaces into, as in `src / cart . py` or `报告 2026.xlsx`.

The summary is closed up, and what follows each word's start is sorted. Looking for a path is then a binary search.
"""

import re
from bisect import bisect_left
from itertools import accumulate

from .values import MAX_LENGTH

WORD = re.compile(r"[\w-]++(?:\.[\w-]++)*+|[^ \t]", re.ASCII)  # in Chinese, a name may start or end at any character
NEAR_MISSES = 20  # longer names that start like the path, such as cart.pyc, which are passed over


def closed_up(text: str) -> str:
    """A space may also stand in place of `_` or `-`."""
    return text.lower().replace("\\", "/").replace(" ", "").replace("_", "").replace("-", "")


class SpacedPaths:
    def __init__(self, text: str) -> None:
        words = list(map(closed_up, WORD.findall(text)))
        self.text = "".join(words)
        self.edges = set(accumulate(map(len, words), initial=0))
        self.starts = sorted(self.edges, key=self.following)

    def following(self, start: int) -> str:
        return self.text[start : start + MAX_LENGTH]

    def holds(self, path: str, *, is_end: bool = False) -> bool:
        """The end of a path does not count after a slash: `tests/cart.py` is not what is left of `src/cart.py`."""
        wanted = closed_up(path)
        first = bisect_left(self.starts, wanted, key=self.following)
        for start in self.starts[first : first + NEAR_MISSES]:
            if not self.text.startswith(wanted, start):
                break
            if start + len(wanted) in self.edges and not (is_end and self.text.endswith("/", 0, start)):
                return True
        return False
