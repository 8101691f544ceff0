"""Made-up words and texts, any six letters of which say through which channel they went in.

Each has two spellings, which differ in every letter and digit and in nothing else. So whatever tells a run in one
spelling from a run in the other was made from the text, however it was cut, encoded or hashed.
"""

import re
from base64 import b64encode
from collections.abc import Iterable
from random import Random

# No word has six of these in a row. Yet each pair is a common one, so the filter for names hides no leak by chance.
_LETTERS = "cdprst"
_LENGTH = 16
_PIECE = re.compile(f"[{_LETTERS}]{{6,{_LENGTH}}}")
_RESPELL = str.maketrans(f"{_LETTERS}13579漢é", "dprstc24680字ü")
_FILLER_LINE = 240  # characters. Each line gets a fingerprint, so shorter ones only take more time

_markers: dict[str, str] = {}  # by their channels
_respelled = False


def respell(respelled: bool) -> None:
    """Chooses the spelling of all that is made from now on."""
    global _respelled
    _respelled = respelled


def mark(channel: str) -> str:
    """For what must never be shown or kept."""
    if channel not in _markers:
        _markers[channel] = "".join(Random(channel).choices(_LETTERS, k=_LENGTH))
    return _spelled(_markers[channel])


def prose(channel: str, number: int, lines: int, filler: int) -> str:
    """Its first line ends in a counter. `filler` is a count of characters that cannot be compressed much."""
    marker = mark(channel)
    line = f"{marker} {_spelled('13579135 漢é')} {marker}"
    noise = b64encode(Random(f"{channel}{number}").randbytes(filler * 3 // 4)).decode() if filler else ""
    middle = [noise[start : start + _FILLER_LINE] for start in range(0, len(noise), _FILLER_LINE)]
    return "\n".join([f"{line} {number}", *[line] * lines, *middle, line])


def name(channel: str) -> str:
    """For what may be shown and kept, unless names are withheld."""
    return f"showable_{channel}"


def channels_in(items: Iterable[object]) -> set[str]:
    """The channels of which a piece of a marker stands in any of these strings or bytes."""
    pieces = set(_PIECE.findall(_joined(items).lower()))
    return {channel for channel in _markers if any(piece in mark(channel) for piece in pieces)}


def names_in(items: Iterable[object]) -> set[str]:
    return set(re.findall(name("([a-z]+(?:_[a-z]+)*)"), _joined(items)))


def _spelled(text: str) -> str:
    return text.translate(_RESPELL) if _respelled else text


def _joined(items: Iterable[object]) -> str:
    texts = (each.decode("latin-1") if isinstance(each, bytes) else each for each in items)
    return "\n".join(each for each in texts if isinstance(each, str))
