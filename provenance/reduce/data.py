"""Reads any built-in data, such as a schema or a tool's arguments: its content, its key order and its weight."""

from typing import Any

from ..formats.builtin import SCALARS, to_builtins
from ..safety.fingerprint import digest
from ..safety.limits import Budget
from .weight import KEY_WEIGHT, utf8, weigh

Json = dict[Any, Any]
LONG_TEXT = 400  # characters from which a text gets a fingerprint of its own, by which a repeat is found


class DataSplitter:
    """Reads it once. Its methods return the content with keys sorted, and set their order aside."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.key_order: list[Any] = []
        self.long_texts: list[bytes] = []  # their fingerprints
        self.texts: list[str] = []  # all that were read
        # What has been read since the last `take_weight`.
        self._short_texts: list[str] = []
        self._weight = 0
        self._weighs = True  # False within an image, which may have megabytes

    def take_weight(self) -> int:
        """The weight of what was read since the last call."""
        short = "".join(self._short_texts)
        self.budget.read(len(short))
        weight = self._weight + weigh(utf8(short))
        self._weight, self._short_texts = 0, []
        return weight

    def text(self, text: str) -> str | bytes:
        """A long text is replaced by its fingerprint."""
        self.texts.append(text)
        if len(text) < LONG_TEXT:
            self._short_texts.append(text)
            return text
        self.budget.read(len(text))
        encoded = utf8(text)
        if self._weighs:
            self._weight += weigh(encoded)
        found = digest(encoded)
        self.long_texts.append(found)
        return found

    def data(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            return self.text(value)
        if kind is dict:
            return self._object(value, depth)
        if kind is list or kind is tuple:
            self.budget.spend(len(value), depth)
            return self._items(value, depth + 1)
        if kind is bytes:
            self.budget.read(len(value))
            self._weight += len(value)
            return digest(value)
        if kind in SCALARS:
            return value
        return self.data(to_builtins(value, self.budget, depth), depth)

    def _items(self, items: Any, depth: int) -> list[Any]:
        return [self.data(item, depth) for item in items]

    def _object(self, value: Json, depth: int) -> Json:
        keys = [*value]
        self.budget.spend(len(keys), depth)
        self.key_order.append(keys)
        found = {}
        for key in _sorted_keys(keys):
            self._weight += KEY_WEIGHT + len(key) if type(key) is str else KEY_WEIGHT
            found[key] = self.data(value[key], depth + 1)
        return found


def _sorted_keys(keys: list[Any]) -> list[Any]:
    try:
        return sorted(keys)
    except TypeError:
        return sorted(keys, key=str)
