"""Finds where a text parts from all earlier ones, to within a clause, from keyed fingerprints alone."""

import re

from ...safety.fingerprint import Sealed, as_number, digest

Span = tuple[int, int]

# A short line, or else 16 characters and on to the next punctuation. Shorter pieces could be guessed one by one.
_CLAUSE = re.compile(r"[^\n]{0,16}[^\n.,:;。，：；]{0,64}.?", re.DOTALL)
_GENERATION = 200_000  # fingerprints: about 15 MB, for 8 MB of text. The generation before is kept too


class Seen(Sealed):
    """One fingerprint for each clause, which covers the text from its start up to there."""

    def __init__(self) -> None:
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def has(self, text: str) -> bool:
        return _whole(text) in self._recent

    def add(self, text: str) -> Span | None:
        """Returns the first clause that is new, if there is one."""
        if self.has(text):
            return None
        if len(self._recent) > _GENERATION:
            self._older, self._recent = self._recent, set()
        first_new, so_far = None, b""
        for clause in _CLAUSE.finditer(text):
            if not clause[0]:
                break
            so_far = digest(so_far + clause[0].encode(errors="replace"))
            number = as_number(so_far)
            if first_new is None and number not in self._recent and number not in self._older:
                first_new = clause.span()
            self._recent.add(number)
        self._recent.add(_whole(text))
        return first_new


def _whole(text: str) -> int:
    return as_number(digest(b"\0" + text.encode(errors="replace")))
