"""Remembers which names passed `safety/names.py`, as a tool's name comes again with each of its calls."""

from ...safety.names import MODEL, WITHHELD, safe_in_any_script, safe_name

_MAX_NAMES = 1_024


class NameFilter:
    """It holds only names that a report may show."""

    def __init__(self, allowed: bool) -> None:
        self._allowed = allowed
        self._passed: dict[str, str] = {}

    def safe(self, name: object) -> str:
        """The name itself, or `<withheld>`."""
        if type(name) is str and (known := self._passed.get(name)):
            return known
        shown = safe_name(name, self._allowed)
        if shown != WITHHELD:
            if len(self._passed) >= _MAX_NAMES:
                self._passed.clear()
            self._passed[shown] = shown
        return shown

    def safe_section(self, name: str) -> str:
        return self.safe(name) if name.isascii() else safe_in_any_script(name, self._allowed)

    def safe_model(self, name: object) -> str:
        return safe_name(name, self._allowed, MODEL)
