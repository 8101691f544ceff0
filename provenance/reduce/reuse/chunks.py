"""Fingerprints the chunks of a text, but for those stretches that an earlier text had in the same place."""

from ...model.text import CHUNK, Text
from ...safety.fingerprint import SIZE, Joined, digest, joined
from ..weight import utf8

_CHUNKS = 16  # in a stretch
_STRETCH = _CHUNKS * CHUNK


def chunks_of(text: str, earlier: Text | None) -> tuple[Joined, Joined]:
    """The fingerprints of its chunks, and the digests of its stretches."""
    if len(text) <= _STRETCH:
        return _each_chunk(text), joined([])
    chunks, stretches = [], []
    for number, start in enumerate(range(0, len(text), _STRETCH)):
        stretch = text[start : start + _STRETCH]
        stretches.append(digest(utf8(stretch)))
        at = number * SIZE
        if earlier and earlier.reuse.stretches[at : at + SIZE] == stretches[-1]:
            chunks.append(earlier.chunks.part(at * _CHUNKS, (at + SIZE) * _CHUNKS))
        else:
            chunks.append(_each_chunk(stretch))
    return joined(chunks), joined(stretches)


def _each_chunk(text: str) -> Joined:
    return joined([digest(utf8(text[at : at + CHUNK])) for at in range(0, len(text), CHUNK)])
