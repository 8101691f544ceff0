"""The keys, and the only code that uses them. Nothing here or elsewhere returns a fingerprint to a caller.

A full fingerprint is BLAKE2b of a secret and the data. A *short* one, of at most 64 bits, is Python's own hash of
another secret and the data, which takes a fifth of the time. Fingerprints have types of their own, which only this
file makes. That is how the gate tells one from text.
"""

import os
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from marshal import dumps
from struct import pack
from typing import Any, NoReturn

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

SIZE = 16
# A line's number has its length in the lowest byte, then a bit for whether it ends in a newline, then its fingerprint.
LENGTH, ENDS_LINE, _OF_THE_LINE = 0xFF, 0x100, 0xFFFF_FE00
_NEWLINE = ord("\n")
_NONCE = bytes(12)  # fixed on purpose: GMAC serves as a fast keyed hash here, and its tags are never seen
# GMAC reads faster than BLAKE2 and costs more to start, so only input of this many bytes goes through it.
_LONG = 768
_LONG_VALUE = 4_096  # for one value on its own, which finds GMAC's tables gone from the processor's cache
_39_BITS = 2**39 - 1  # the most that the gate admits as a number
_gmac: AESGCM
_keyed: blake2b
_prefix: bytes


class Digest(bytes):
    """One fingerprint. A slice of it is one too."""

    __slots__ = ()

    def __getitem__(self, part: slice) -> "Digest":  # type: ignore[override]
        return Digest(bytes.__getitem__(self, part))


class Joined(bytes):
    """Several side by side, which takes less memory. Its slices are plain bytes, as they are only compared."""

    __slots__ = ()


class DigestArray(array):  # type: ignore[type-arg]
    """Short fingerprints in an array."""

    __slots__ = ()

    def part(self, start: int, end: int) -> "DigestArray":
        return DigestArray(self.typecode, self[start:end])


_BYTES_OF_OURS = {Digest, Joined}


def draw_keys() -> None:
    """All fingerprints that were made before become meaningless."""
    global _gmac, _keyed, _prefix
    _prefix = os.urandom(16)
    _gmac = AESGCM(os.urandom(32))
    _keyed = blake2b(os.urandom(32), digest_size=SIZE)  # as good as its `key`, and one round less for short data


draw_keys()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=draw_keys)


def digest(data: bytes | memoryview, long: int = _LONG) -> Digest:
    """128 bits. Long data enters as its GMAC tag, which is linear and never leaves this file."""
    if len(data) >= long:
        # Associated data is read in place. That matters: Rust code aborts the process if it cannot allocate.
        data = _gmac.encrypt(_NONCE, b"", data)
    mac = _keyed.copy()
    mac.update(data)
    return Digest(mac.digest())


def fingerprint(value: Any) -> bytes:
    """Equal for equal values, and only for those. Takes built-in data that is known to hold no cycle."""
    return digest(dumps(value, 2), _LONG_VALUE)


def joined(parts: list[Any]) -> Joined:
    if not _BYTES_OF_OURS.issuperset(map(type, parts)):
        raise TypeError("only fingerprints can be joined")
    return Joined(b"".join(parts))


def as_number(found: bytes) -> int:
    """39 bits of a fingerprint."""
    if type(found) is not Digest:
        raise TypeError("only a fingerprint can be shortened")
    return int.from_bytes(found) & _39_BITS


def number_of(value: Any) -> int:
    """A short fingerprint, which is enough to tell apart the calls or tools of one conversation."""
    return hash(_prefix + dumps(value, 2)) & _39_BITS


def tag_of(data: bytes | memoryview) -> int:
    """A short fingerprint of 64 bits, for a `DigestArray`."""
    return hash(_prefix + data if len(data) < _LONG_VALUE else _gmac.encrypt(_NONCE, b"", data))


def numbers_of_bytes(each: Iterable[bytes | memoryview], start: bytes = b"") -> list[int]:
    """A short fingerprint for each, as if it began with `start`."""
    prefix = _prefix + start
    return [hash(prefix + data) & _39_BITS for data in each]


def ladder_of(first: Any, size: int, *rest: Any) -> Joined:
    """So many bytes of the first value's fingerprint, then four of a short one for each of the rest."""
    shorts = [hash(_prefix + dumps(each, 2)) & 0xFFFF_FFFF if each else 0 for each in rest]
    return Joined(pack(f"={size}s{len(rest)}I", fingerprint(first), *shorts))


def chunk_numbers(text: str, size: int) -> DigestArray:
    """A short fingerprint of 64 bits for each chunk of so many characters."""
    prefix = _prefix.hex()
    return DigestArray("q", [hash(prefix + text[at : at + size]) for at in range(0, len(text), size)])


def array_of(*arrays: DigestArray, typecode: str = "q") -> DigestArray:
    """A new one, with all that these hold."""
    whole = DigestArray(typecode)
    for each in arrays:
        if type(each) is not DigestArray:
            raise TypeError("only fingerprints can be joined")
        whole.extend(each)
    return whole


def line_numbers(lines: list[bytes], *counts: int) -> DigestArray:
    """For lines of under 256 bytes: each one's length, whether it ends in a newline, and 23 bits of a short one.

    The `counts` follow them, which takes less memory than a record around the array.
    """
    numbers = [
        hash(_prefix + line) & _OF_THE_LINE | (len(line) + ENDS_LINE if line[-1] == _NEWLINE else len(line))
        for line in lines
    ]
    numbers += counts
    return DigestArray("I", numbers)


@dataclass(slots=True, repr=False, eq=False)
class Sealed:
    """Base of whatever holds a fingerprint: it shows none in its repr, and cannot be pickled."""

    admitted: object = field(default=None, init=False, compare=False)  # set by the gate, and by nothing else

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("fingerprints do not leave the process")


digest(bytes(_LONG))  # lets the library finish loading now, so that observing opens no file
