"""The `provenance` command: the only code that reads or writes anything.

Each process of `provenance run` loads this module, so even the options load only when they are needed.
"""

import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import TextIO

_LIBRARY = os.path.dirname(os.__file__)
STANDARD_FOLDERS = (_LIBRARY, os.path.join(_LIBRARY, "lib-dynload"))


class CommandError(Exception):
    """A message for the user: what is wrong, and the cure."""


def printable(text: object) -> str:
    """A path or name as plain text, so that it cannot drive the terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(text))


def say(text: str) -> None:
    """Writes a line to standard error. A reader that has gone away must not cost the files, or the exit status."""
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """For a stream that cannot be written. Python would try again at exit, and then change the exit status."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main(arguments: list[str] | None = None) -> int:
    # The user's folder may be on the path, and hold a module that is named like a standard one.
    sys.path.sort(key=lambda folder: folder not in STANDARD_FOLDERS)
    _stand_in_for_closed_streams()
    options = import_module(".options", __name__).parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may not fit the terminal's encoding
    import_module("..translation", __name__).install()
    module, function = options.run.split(":")
    try:
        status: int = getattr(import_module(module, __name__), function)(options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        discard(sys.stdout)
        return 0
    except (CommandError, OSError) as error:
        say(f"provenance: {printable(error)}")
        for note in getattr(error, "__notes__", ()):
            say(printable(note))
        return 1
    except MemoryError:
        say("provenance: out of memory; allow the command more, or give it fewer or smaller records")
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def _stand_in_for_closed_streams() -> None:
    """Python has None for those. A program that `run` starts does not inherit the stand-ins."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, errors="replace"))  # noqa: SIM115
