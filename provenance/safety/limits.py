"""What the observer refuses to read. Past a limit, a request gets a `not_observed` finding."""

from typing import Literal

FINDINGS = 32  # kept for a conversation, by default
MAX_CHARACTERS = 128_000_000
MAX_BYTES = 4 * MAX_CHARACTERS
MAX_VALUES = 1_000_000  # list items and object members that are new in one request
MAX_DEPTH = 200
MAX_NUMBER = 10**12  # no count is larger, and six letters read as a number are
MAX_MESSAGES = 50_000
MAX_TOOLS = 4_096
MAX_NAMES = 2 * MAX_TOOLS  # in a table of the summary's origins
MAX_CONVERSATIONS = 4_096  # with a string id, and as many again without one
MAX_MEMORY = 256_000_000  # bytes, for all conversations of one observer
MAX_WAITING = 10  # agents and histories that were set aside in one conversation, and whose last request is kept
MAX_BRANCHES = 64  # subagents and side calls kept for one conversation

Reason = Literal[
    "too_large",
    "too_deep",
    "too_many_messages",
    "too_many_tools",
    "malformed",
    "unsupported_value",
    "unknown_format",
    "bad_conversation",
    "forgotten",
    "busy",
    "error",
]


class Refused(Exception):
    """A request cannot be observed. Carries a reason from the fixed list, and nothing of the request."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Budget:
    """Bounds a walk over the caller's data, which may hold cycles or share one list a billion times."""

    __slots__ = ("characters", "left")

    def __init__(self) -> None:
        self.left, self.characters = MAX_VALUES, MAX_CHARACTERS

    def read(self, characters: int) -> None:
        """Call before hashing them, which would take long."""
        self.characters -= characters
        if self.characters < 0:
            raise Refused("too_large")

    def spend(self, values: int, depth: int) -> None:
        self.left -= values
        if depth > MAX_DEPTH:
            raise Refused("too_deep")
        if self.left < 0:
            raise Refused("too_large")
