"""The keys, and the only code that uses them. Nothing here or elsewhere returns a fingerprint to a caller."""

import os
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from marshal import dumps
from typing import Any, NoReturn

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

SIZE = 16
_NONCE = bytes(12)  # fixed on purpose: GMAC serves as a fast keyed hash here, and its tags are never seen
# GMAC reads faster than BLAKE2 and costs more to start, so only input of this many bytes goes through it.
_LONG = 768
_LONG_VALUE = 4_096  # for one value on its own, which finds GMAC's tables gone from the processor's cache
_gmac: AESGCM
_keyed: blake2b
_prefix: bytes


def draw_keys() -> None:
    """All fingerprints that were made before become meaningless."""
    global _gmac, _keyed, _prefix
    _prefix = os.urandom(16)
    _gmac = AESGCM(os.urandom(32))
    _keyed = blake2b(key=os.urandom(32), digest_size=SIZE)


draw_keys()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=draw_keys)


def digest(data: bytes | memoryview, long: int = _LONG) -> bytes:
    """128 bits of keyed BLAKE2b. Long data enters as its GMAC tag, which is linear and never leaves this function."""
    if len(data) >= long:
        # Associated data is read in place. That matters: Rust code aborts the process if it cannot allocate.
        data = _gmac.encrypt(_NONCE, b"", data)
    mac = _keyed.copy()
    mac.update(data)
    return mac.digest()


def fingerprint(value: Any) -> bytes:
    """Equal for equal values, and only for those. Takes built-in data that is known to hold no cycle."""
    return digest(dumps(value, 2), _LONG_VALUE)


def short_fingerprints(texts: Iterable[bytes]) -> Iterator[int]:
    """For many short texts, at a fifth of the cost: Python's own SipHash of a secret prefix and the text."""
    return map(hash, map(_prefix.__add__, texts))


def as_number(found: bytes) -> int:
    """56 bits of a fingerprint, which take less memory."""
    return int.from_bytes(found[:7])


class Sealed:
    """Base of whatever holds a fingerprint: it shows none in its repr, and cannot be pickled."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("fingerprints do not leave the process")


digest(bytes(_LONG))  # lets the library finish loading now, so that observing opens no file
