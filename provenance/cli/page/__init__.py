"""`--html FILE`: one page that works offline, and can be attached to a public bug report.

The page is made from the summary and from a `Recorder`, which keeps each request's figures within a bound. Both hold
only numbers, fixed words and shown names, so nothing in this folder ever sees text. The page has no script.

`tracks` and `recorder` keep the figures, `answer` and `figures` choose and word what is shown, `colours` and `charts`
draw, and `document` fills in `page.html`.

This module imports nothing heavy, since `run` loads it before it starts the program.
The recorder does not need the extra `html`.
"""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from .. import CommandError
from ..extras import how_to_install

if TYPE_CHECKING:
    from ...report.schema import Summary
    from .recorder import Recorder

_LIBRARIES = ("jinja2", "drawsvg")


def check(path: str) -> None:
    """Raises `CommandError` if the page could not be written, so that no long run is wasted. Changes nothing."""
    if not all(find_spec(library) for library in _LIBRARIES):
        raise CommandError(f"--html needs the extra `html`. {how_to_install('html')}")
    if not path:
        raise CommandError("--html needs the name of a file, such as page.html")
    try:
        _try_to_write(Path(path))
    except OSError as error:
        raise _not_written(path, error) from None


def recorder_for(path: str | None) -> "Recorder | None":
    """For the observer's `on_request`. None without the option."""
    if path is None:
        return None
    from .recorder import Recorder

    return Recorder()


def write_page(path: str, summary: "Summary", recorder: "Recorder", *, baseline: "Summary | None" = None) -> None:
    from .document import document

    page = document(summary, recorder, baseline)
    try:
        Path(path).write_text(page, encoding="utf-8")
    except OSError as error:
        raise _not_written(path, error) from None


def _try_to_write(file: Path) -> None:
    if not file.exists():
        target = Path(os.path.realpath(file))  # it may be a link to a file that is yet to be made
        target.touch(exist_ok=False)
        target.unlink()
    elif file.is_file() and file.stat().st_size and file.suffix.lower() not in (".html", ".htm"):
        # As in `explain --html *.jsonl`, where the page's name was forgotten.
        raise CommandError(f"--html would overwrite {file}, which is no .html file: name the page, as --html page.html")
    elif not file.is_fifo():  # closing a pipe would end its reader
        file.open("a").close()


def _not_written(path: str, error: OSError) -> CommandError:
    return CommandError(f"the page cannot be written to {path} ({error.strerror}): give --html another file")
