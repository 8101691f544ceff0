"""`--baseline FILE`: shows whether a change to the agent helped, against the summary of an earlier run.

Less paid twice is not the aim: a fix can raise the bill, as keeping the whole history does. So the bill comes first.
Only what both summaries know is compared. `file` reads the earlier one, `comparison` sets the two side by side, and
`context` adds what the prompts were made of.

This module imports nothing heavy, since `run` loads it before it starts the program.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...report.schema import Summary


def read(path: str | None, *, names: bool) -> "Summary | None":
    """None without the option. Raises `CommandError` for a file that is no summary, so call it before any work."""
    if path is None:
        return None
    from .file import read_summary

    return read_summary(path, names)


def text(baseline: "Summary", summary: "Summary") -> str:
    from .comparison import compare

    return str(compare(baseline, summary))
