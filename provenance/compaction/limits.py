"""Caps that bound the audit's time. Past one of them the audit is Unavailable."""

MAX_CHARACTERS = 16_000_000  # history, summary and kept messages together
MAX_SUMMARY = 1_000_000
MAX_NODES = 500_000  # messages, blocks and tool arguments
MAX_DEPTH = 64
MAX_CANDIDATES = 60_000  # possible values, or possible replacements, in one step


class TooLarge(Exception):
    """Its argument names the cap, and never holds input."""


def check(amount: int, cap: int = MAX_CANDIDATES, what: str = "candidate values") -> None:
    if amount > cap:
        raise TooLarge(f"Not audited: more than {cap:,} {what}.")
