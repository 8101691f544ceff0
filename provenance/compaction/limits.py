"""Caps that bound the audit's time. Past one of them the audit is Unavailable."""

MAX_CHARACTERS = 16_000_000  # history, summary and kept messages together
MAX_SEARCHED = 5_000_000  # the same, less the history's bulk text
MAX_SUMMARY = 200_000
MAX_DEPTH = 64
MIN_STEPS, MAX_STEPS, BYTES_PER_STEP = 150_000, 500_000, 8


class NotAudited(Exception):
    """Its argument gives the reason, and never holds input."""


def check(amount: int, cap: int, what: str) -> None:
    if amount > cap:
        raise NotAudited(f"more than {cap:,} {what}")


class Budget:
    """Bounds the work done item by item. A step is about the cost of one block; longer input may take more steps."""

    def __init__(self) -> None:
        self.characters = self.bytes = self.steps = 0

    def read(self, text: str) -> None:
        self.characters += len(text)
        check(self.characters, MAX_CHARACTERS, "characters")
        self.bytes += len(text if text.isascii() else text.encode(errors="replace"))

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MIN_STEPS:
            self.expect(0)

    def expect(self, steps: int) -> None:
        """Refuses at once if this many more steps would be too many."""
        if self.steps + steps > max(MIN_STEPS, min(self.bytes // BYTES_PER_STEP, MAX_STEPS)):
            raise NotAudited("too many blocks and candidate values")
