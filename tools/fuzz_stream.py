"""Fuzzes the stream tee: `python tools/fuzz_stream.py -max_total_time=60 -timeout=5`.

The caller must get the same bytes, the scanner must not raise or outgrow its buffer, and the counts of a valid
response must not depend on its text or on where its chunks end.
"""

import gzip
import json
import struct
import sys
from types import SimpleNamespace
from typing import Any

import atheris
import httpx2

with atheris.instrument_imports(include=["provenance"]):
    from provenance.hosts.hook.clients import httpx
    from provenance.hosts.hook.sent import Sent
    from provenance.hosts.http import events, scan
    from provenance.hosts.http.exchange import Scanned

events.KEEP = 96  # so that short inputs reach the code for long events
# Each high byte stands for a fragment, so that the fuzzer reaches the patterns, which it cannot see into.
FRAGMENTS = (
    'data: |\n\n|\r\n\r\n|"usage":{|{"response":{|{"message":{|"input_tokens":|"prompt_tokens":12|}|}}|'
    '"cache_read_input_tokens":|"prompt_tokens_details":{"cached_tokens":|null|1e999|"\\ud800"|'
    '"usageMetadata":{|"promptTokenCount":9|[{|}]|"choices":[{|"provider":|"error":{|[DONE]|{"bytes":"|'
    "\0\0\0\x30\0\0\0\0|" + "x" * 150
)
TABLE = dict(enumerate(FRAGMENTS.split("|") * 7, start=128))
USAGE = {"prompt_tokens": 4321}


def read(content: bytes, size: int, encoding: str) -> list[Any]:
    found: list[Any] = []
    chunks = [content[at : at + size] for at in range(0, len(content), size)]
    response = httpx2.Response(200, headers={"content-encoding": encoding}, content=iter(chunks))
    call = SimpleNamespace(usage=lambda usage, **_: found.append(usage), no_usage=lambda reason: None)
    httpx.follow(response, Scanned(SimpleNamespace(observer=None), Sent("POST", "", None, "", {}.get, b""), call))
    assert list(response.iter_raw()) == chunks
    return found


def aws_message(payload: object) -> bytes:
    content = json.dumps(payload).encode()
    return struct.pack(">III", 16 + len(content), 0, 0) + content + bytes(4)


def fuzz_one(data: bytes) -> None:
    if len(data) < 2:
        return
    size, mode, rest = data[0] + 1, data[1], data[2:]
    text = rest.decode("latin-1").translate(TABLE)
    content = text.encode("latin-1")

    scanner = scan.Scanner(lambda usage: None)  # unguarded, so that an error shows
    for at in range(0, len(content), size):
        scanner.write(content[at : at + size])
        assert scanner._framing is None or len(scanner._framing._buffer) <= 3 * events.KEEP
    scanner.end(complete=True)
    read(rest, size, ("gzip", "deflate", "br", "zstd")[mode % 4])

    valid = json.dumps({"text": text, "tool": {"usage": {"prompt_tokens": 1}}, "usage": USAGE}).encode()
    if mode & 4:
        valid = b"data: " + valid + (b"\r\n\r\n" if mode & 8 else b"\n\n")
    elif mode & 8:
        valid = aws_message({"delta": text}) + aws_message({"usage": USAGE})
    assert (read(gzip.compress(valid), size, "gzip") if mode & 16 else read(valid, size, "")) == [USAGE]


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz_one)
    atheris.Fuzz()
