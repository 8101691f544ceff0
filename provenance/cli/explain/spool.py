"""A place for what has to be read again and does not fit in memory, such as a log that came through a pipe."""

import io
import os
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from typing import Any

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from .. import CommandError

IN_MEMORY = 1 << 20
BUFFER = 1 << 20  # bytes that are read at once
_BLOCK = 16


class Spool:
    """Past `IN_MEMORY` bytes, a temporary file with no name. Its key is never stored, so no text reaches the disk."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        self._key = algorithms.AES(os.urandom(32))
        self.size = 0

    def add(self, content: bytes) -> tuple[int, int]:
        """Returns its address: where it starts, and its length."""
        start = self.size
        try:
            self._file.seek(start)
            self._file.write(self._crypt(content, start))
            self._file.flush()
        except OSError as error:
            raise CommandError(f"cannot write a temporary file ({error.strerror}); set TMPDIR to a folder") from None
        self.size += len(content)
        return start, len(content)

    def read(self, start: int, length: int) -> bytes:
        self._file.seek(start)
        return self._crypt(self._file.read(length), start)

    def open(self, start: int, end: int) -> io.BufferedReader:
        return as_file(self.read(at, min(BUFFER, end - at)) for at in range(start, end, BUFFER))

    def close(self) -> None:
        self._file.close()

    def _crypt(self, content: bytes, start: int) -> bytes:
        """In counter mode, encrypting and decrypting are one operation, and may begin anywhere."""
        block, skipped = divmod(start, _BLOCK)
        cipher = Cipher(self._key, modes.CTR(block.to_bytes(_BLOCK))).encryptor()
        cipher.update(bytes(skipped))
        return cipher.update(content)


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._rest, self._at = filter(None, chunks), memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        taken, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        buffer[: len(taken)] = taken
        self._at += len(taken)
        return len(taken)


def as_file(chunks: Iterable[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Chunks(chunks), BUFFER)
