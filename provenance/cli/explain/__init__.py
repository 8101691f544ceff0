"""`provenance explain`: replays recorded requests to an observer, and prints what it finds.

    sources    finds the files
    files      opens each, and has `records`, `cassette` or `transcript` cut it into records
    readers    make a call of each record
    order      gives the calls in the order of their times
    replay     observes them
    output     prints the reports, and `remarks` what was wrong with the log

Only the steps up to `replay` see text. A log may prove to be out of order at its last line, and is then replayed
through `sorter`; so nothing is printed before all of it has been read.
"""

import atexit
import gc
import os
from argparse import Namespace

# At Python's usual rate, looking for cycles takes a tenth of the time, and finds next to none.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def explain(options: Namespace) -> int:
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or it searches every installed package, and loads them
    atexit.register(gc.freeze)  # or Python looks for cycles among all objects, only to exit
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        from .command import run

        gc.freeze()  # what was loaded is no garbage
        return run(options)
    finally:
        gc.freeze()  # makes all objects old, or the usual rate would set off a search through them at once
        gc.unfreeze()
        gc.set_threshold(*usual)
