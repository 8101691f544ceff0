"""Fingerprints the chunks of a text, but for those stretches that an earlier text had in the same place."""

from dataclasses import dataclass

from ...model.text import CHUNK, Text
from ...safety.fingerprint import SIZE, Sealed, digest
from ..weight import utf8
from .json_spans import JsonSpan

_CHUNKS = 16  # in a stretch
_STRETCH = _CHUNKS * CHUNK


@dataclass(slots=True, repr=False, eq=False)
class TextReuse(Sealed):
    raw: bytes  # the raw digest of it all
    stretches: bytes
    span: JsonSpan | None  # if it came as JSON


def chunks_of(text: str, earlier: Text | None) -> tuple[bytes, bytes]:
    """The fingerprints of its chunks, and the digests of its stretches."""
    if len(text) <= _STRETCH:
        return _each_chunk(text), b""
    chunks, stretches = [], []
    for number, start in enumerate(range(0, len(text), _STRETCH)):
        stretch = text[start : start + _STRETCH]
        stretches.append(digest(utf8(stretch)))
        at = number * SIZE
        if earlier and earlier.reuse.stretches[at : at + SIZE] == stretches[-1]:
            chunks.append(earlier.chunks[at * _CHUNKS : (at + SIZE) * _CHUNKS])
        else:
            chunks.append(_each_chunk(stretch))
    return b"".join(chunks), b"".join(stretches)


def _each_chunk(text: str) -> bytes:
    return b"".join([digest(utf8(text[at : at + CHUNK])) for at in range(0, len(text), CHUNK)])
