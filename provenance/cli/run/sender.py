"""Where a request came from. Paths are for the user's own screen, and never reach a report."""

import os
from dataclasses import dataclass, field
from functools import lru_cache

_OURS = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))) + os.sep


@dataclass(slots=True, eq=False)
class Process:
    runtime: str = ""  # "python" or "node"
    folder: str = ""  # its working folder
    files: list[str] = field(default_factory=list)  # of the modules that it has loaded; only ever added to


@dataclass(slots=True)
class Sender:
    process: Process
    frames: str  # as the hook wrote them

    @property
    def stack(self) -> list[tuple[str, int]]:
        """Files and lines, innermost first."""
        return _parsed(self.frames, self.process.folder)


@lru_cache(maxsize=256)  # a program sends from few places
def _parsed(frames: str, folder: str) -> list[tuple[str, int]]:
    found = []
    for frame in frames.split("\n"):
        line, _, file = frame.partition(":")
        if line.isdecimal() and not file.startswith(_OURS):
            found.append((file if file.startswith("<") else os.path.join(folder, file), int(line)))
    return found
