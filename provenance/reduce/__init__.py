"""SEES TEXT, and keeps none. A request goes in, and an observation of names, flags, numbers and fingerprints comes out.

`Reader.read` is the one way in. `data.py` walks any data, `splitter.py` sorts a message's content into what a
fingerprint can ignore, and `pieces.py` splits it by origin. `messages.py`, `tools.py`, `text.py` and `settings.py` each
make one kind of record from `model/`. A string of the user's gets into a record only through `safety/names.py`, or as
a listed word in `settings.py`.
"""

from .reader import Reader

__all__ = ["Reader"]
