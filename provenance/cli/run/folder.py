"""What the command and the program's processes agree on: a few variables, and the files of one private folder."""

import os

FOLDER = "PROVENANCE_RUN_FOLDER"  # boot/sitecustomize.py spells this and LACKS_PACKAGE out
PAGE = "PROVENANCE_RUN_PAGE"
NO_NAMES = "PROVENANCE_RUN_NO_NAMES"

# A process's file is one of these two signs and then a line of JSON. What follows that line is left from a longer one.
SUMMARY_SUFFIX = ".summary"
UP_TO_DATE, BEHIND = b"=", b"<"

# A note is a file whose name says what happened.
STARTED = "started.note"
LACKS_PACKAGE = "lacks-package.note"  # holds that Python's path
NOT_LOADED = "not-loaded.note"  # holds the same
NOT_WRITTEN = "not-written.note"  # holds the same
NAMESAKES = "namesakes.note"  # after a failure: holds the program's files that are named like standard modules
UNHOOKED_SUFFIX = ".unhooked"  # after a library's name


def leave_note(folder: str, name: str, content: str = "") -> None:
    try:
        with open(os.path.join(folder, name), "wb") as note:
            note.write(os.fsencode(content))
    except OSError:
        pass  # the command has ended, or this process has given up its rights. It must go on all the same
