"""One agent's messages: by the hash that its requests name them by, and in the order of its history."""

from hashlib import sha256
from typing import Any

from ..readers.call import Address
from ..readers.values import mapping, text
from ..spool import Spool
from .store import canonical, encoded

# No record says whether these were sent again, so a history of records does without them.
_REASONING = ("thinking", "redacted_thinking")


class Messages:
    """Hashes and ids are kept as Python's hashes of them, which take a third of the memory."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._by_hash: dict[int, Address] = {}
        self._role: object = None
        self._run: list[list[Any]] = []  # the latest records of one role, whose blocks may be sent as one message
        self.history: list[Address] = []  # of its `user` and `assistant` records
        self._after: dict[int, tuple[list[Address], int]] = {}  # the history and its length, by the last record's id

    def add_blob(self, name: str, message: dict[str, Any]) -> None:
        """A message that differs from its records, or has none. Text is made a block, as a marker would make it."""
        if hash(name) not in self._by_hash:
            self._by_hash[hash(name)] = self._spool.add(encoded(canonical(message | {"content": _blocks(message)})))

    def add_record(self, record: dict[str, Any], continues: bool) -> None:
        """`continues` says that it belongs to the latest answer, so that its parent is no sign of a rewind."""
        message = mapping(record, "message")
        blocks = _blocks(message)
        has_result = any(mapping(block).get("type") == "tool_result" for block in blocks)
        history, length = self._after.get(hash(text(record.get("parentUuid"))), (self.history, len(self.history)))
        if record.get("subtype") == "compact_boundary":
            self.history = []
        elif blocks and not (continues or has_result) and (history is not self.history or length < len(history)):
            self.history = history[:length]
        if blocks:
            if message.get("role") != self._role:
                self.keep_run()
                self._role, self._run = message.get("role"), []
            self._run.append(blocks)
            address = self._keep(blocks)
            if mapping(blocks[0]).get("type") not in _REASONING:
                self.history.append(address)
        if uuid := text(record.get("uuid")):
            self._after[hash(uuid)] = self.history, len(self.history)

    def has_record(self, record: dict[str, Any]) -> bool:
        return hash(text(record.get("uuid"))) in self._after

    def keep_run(self) -> None:
        if len(self._run) > 1:
            self._keep([block for blocks in self._run for block in blocks])

    def named(self, name: str) -> Address | None:
        return self._by_hash.get(hash(name))

    def stand_in(self, name: str) -> Address:
        """For a message that is missing. Equal hashes are equal messages, so requests can still be compared."""
        self.add_blob(name, {"role": "user", "content": name})
        return self._by_hash[hash(name)]

    def _keep(self, blocks: list[Any]) -> Address:
        content = encoded(canonical({"role": self._role, "content": blocks}))
        name = hash(sha256(content).hexdigest())
        if name not in self._by_hash:
            self._by_hash[name] = self._spool.add(content)
        return self._by_hash[name]


def _blocks(message: dict[str, Any]) -> list[Any]:
    content = message.get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content if isinstance(content, list) else []
