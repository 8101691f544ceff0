"""A table of things whose end may never be told, such as a response that is left unread or a run that is cancelled."""

from collections import OrderedDict
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Latest(OrderedDict[Key, Value]):
    """Holds the last `limit` that were added. Threads may share it, as each step is atomic."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def add(self, key: Key, value: Value) -> Value | None:
        """Returns the oldest value if that had to go."""
        self.pop(key, None)
        self[key] = value
        return self.popitem(last=False)[1] if len(self) > self._limit else None
