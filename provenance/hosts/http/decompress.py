"""Undoes a response's content encoding in small steps, so that its expansion never sits in memory."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from ...safety.limits import MAX_CHARACTERS, Refused

Write = Callable[[bytes], object]
_STEP = 65_536
_MAX_LAYERS = 4


def installed(*names: str) -> list[Any]:
    found = []
    for name in names:
        with suppress(ImportError):
            found.append(import_module(name))
    return list(dict.fromkeys(found))


# A client asks for these encodings only if one of the same modules is installed.
_BROTLI = installed("brotli", "brotlicffi")
_ZSTD = installed("compression.zstd", "backports.zstd")
_ZSTANDARD = installed("zstandard")


def decompressing(encoding: str, write: Write) -> Write:
    """A function that takes encoded chunks, and gives `write` the decoded ones."""
    for name in encoding.lower().split(",")[:_MAX_LAYERS]:
        if layer := _LAYERS.get(name.strip()):
            write = layer(_limited(write))
    return write


def _limited(write: Write) -> Write:
    left = MAX_CHARACTERS

    def counted(data: bytes) -> None:
        nonlocal left
        left -= len(data)
        if left < 0:
            raise Refused("too_large")
        write(data)

    return counted


def _zlib(write: Write) -> Write:
    state: Any = None

    def decode(data: bytes) -> None:
        nonlocal state
        while data:
            if state is None or state.eof:
                headed = data[0] == 0x1F or data[0] & 0x8F == 8  # gzip or zlib; some servers send bare deflate
                state = zlib.decompressobj(47 if headed else -15)
            while decoded := state.decompress(data, _STEP):
                write(decoded)
                data = b"" if state.eof else state.unconsumed_tail
            data = state.unused_data

    return decode


def _brotli(write: Write) -> Write:
    state = _BROTLI[0].Decompressor()

    def decode(data: bytes) -> None:
        while decoded := state.process(data, output_buffer_limit=_STEP):
            write(decoded)
            data = b""

    return decode


def _zstd(write: Write) -> Write:
    state: Any = None

    def decode(data: bytes) -> None:
        nonlocal state
        while data:
            if state is None or state.eof:
                state = _ZSTD[0].ZstdDecompressor()
            write(state.decompress(data, _STEP))
            while not (state.eof or state.needs_input):
                write(state.decompress(b"", _STEP))
            data = state.unused_data

    return decode


def _zstandard(write: Write) -> Write:
    decode: Write = _ZSTANDARD[0].ZstdDecompressor().stream_writer(SimpleNamespace(write=write), _STEP).write
    return decode


_LAYERS = {"gzip": _zlib, "deflate": _zlib}
if _BROTLI:
    _LAYERS["br"] = _brotli
if _ZSTD or _ZSTANDARD:
    _LAYERS["zstd"] = _zstd if _ZSTD else _zstandard
