"""A response that is read like a file: urllib3's, under requests and botocore, or `http.client`'s, under urllib.

Callers hold the object itself and ask for its type, so it stays the same object, and only its class is changed to a
subclass. One way to read may call another, and only the outermost passes its bytes on.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ..exchange import HttpExchange

_subclasses: dict[type, type] = {}


def follow(raw: Any, exchange: HttpExchange) -> None:
    followers = getattr(raw, "_provenance_exchanges", ())
    raw._provenance_exchanges = (*followers, exchange)
    if not followers:
        base = raw.__class__
        raw.__class__ = _subclasses.get(base) or _subclasses.setdefault(base, _teed(base))


def _teed(base: Any) -> type:
    """With one base only: Python lets an object change its class only for one of the same layout."""
    methods = {name: _reading(getattr(base, name)) for name in ("read", "read1", "readline") if hasattr(base, name)}
    methods |= {"readinto": _reading(base.readinto), "close": _closing(base.close)}
    if hasattr(base, "read_chunked"):
        methods["read_chunked"] = _chunked(base.read_chunked)
    return type(base.__name__, (base,), {**methods, "__module__": base.__module__, "_provenance_reading": False})


def _reading(read: Any) -> Any:
    def teed(raw: Any, *arguments: Any, **options: Any) -> Any:
        if raw._provenance_reading:
            return read(raw, *arguments, **options)
        raw._provenance_reading = True
        try:
            result = read(raw, *arguments, **options)
        except Exception:
            _end(raw, complete=False)
            raise
        finally:
            raw._provenance_reading = False
        if isinstance(result, int):  # a count of the bytes that were put in the caller's buffer
            [buffer] = *arguments, *options.values()
            _write(raw, bytes(memoryview(buffer).cast("B")[:result]))
        else:
            _write(raw, result or b"")
        if _is_used_up(raw):
            _end(raw, complete=True)
        return result

    return teed


def _chunked(read_chunked: Any) -> Any:
    def teed(raw: Any, *arguments: Any, **options: Any) -> Iterator[bytes]:
        try:
            for chunk in read_chunked(raw, *arguments, **options):
                _write(raw, chunk)
                yield chunk
            _end(raw, complete=True)
        finally:
            _end(raw, complete=False)

    return teed


def _closing(close: Any) -> Any:
    def teed(raw: Any) -> None:
        try:
            close(raw)
        finally:
            if not raw._provenance_reading:  # urllib3 may close a response within the read that takes its last bytes
                _end(raw, complete=False)

    return teed


def _is_used_up(raw: Any) -> bool:
    """The socket is done with before urllib3's decompressor is."""
    undecoded = getattr(getattr(raw, "_decoder", None), "has_unconsumed_tail", False)
    is_received = raw.isclosed() or getattr(raw, "length", None) == 0
    return bool(is_received) and not undecoded and not getattr(raw, "_decoded_buffer", None)


def _write(raw: Any, chunk: bytes) -> None:
    for exchange in raw._provenance_exchanges:
        exchange.write(chunk)


def _end(raw: Any, complete: bool) -> None:
    for exchange in raw._provenance_exchanges:
        exchange.end(complete)
