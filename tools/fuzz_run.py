"""Fuzzes what the hooks send to `provenance run`: `python tools/fuzz_run.py -max_total_time=60 -len_control=0`.

The input picks sound messages, spoils their fields and bytes, and says where the reads end. They go to the command's
own `Cutter` and `Receiver` in memory: no socket is opened, and no path in a message is followed.

No input may raise, print or report a prompt's text, drive the terminal, lose a request without saying so, cost another
process its request, or give a result that depends on where the reads end.
"""

import contextlib
import gzip
import io
import json
import sys

import atheris

with atheris.instrument_imports(include=["provenance.cli.run", "provenance.hosts"]):
    from provenance import Observer
    from provenance.cli.run.inside.protocol import END, START, opening
    from provenance.cli.run.listener import Cutter
    from provenance.cli.run.missed import Missed
    from provenance.cli.run.receiver import Receiver
    from provenance.report.summary_text import summary_text

SECRET = "PRIVATE words"
PATH = "/v1/chat/completions"
USAGE = json.dumps({"usage": {"prompt_tokens": 4321, "prompt_tokens_details": {"cached_tokens": 0}}}).encode()
JUNK = ["", "0", "-1", "2", "1.5", "9" * 13, "9" * 5000, "²", "\x1b[2J", "{0} {x}", "\n", "GET", "POST", "websocket"]
JUNK += ["100", "307", "429", "gzip", "br,zstd", "lost", "left", "too_large", "outlived", "closed", "garbled", "action"]
JUNK += ["/v1/messages", "/v1/responses/1", "/model/%2F/invoke", "/api/chat", "/v1/realtime", "9" * 5000 + ":a"]


def body(model: str, system: str) -> bytes:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": SECRET * 40}]
    return json.dumps({"model": model, "messages": messages}).encode()


def request(number: int, content: bytes) -> tuple[list[object], bytes]:
    return ["request", 1, number, "POST", "127.0.0.1", 8000, PATH, "", "14:app.py", "", "", "", "", ""], content


# Each message's head, of which the second field is its time, and its payload.
SOUND = [(["process", 1, "python", 77, "/project"], b"/project/app.py\0/project/tools.py")]
SOUND += [(["missed", 1, "compiled", "codex"], b""), (["unseen", 1, "POST", PATH], b""), (["dropped", 1, 3], b"")]
for number in (1, 2):
    SOUND += [request(number, body("gpt-4.1", f"It is 09:0{number}. {SECRET}")), (["whole", 1, number, 200], USAGE)]
    SOUND += [(["answered", 1, number, 200, ""], b""), (["chunk", 1, number], USAGE)]
    SOUND += [(["answered", 1, number, 200, "gzip"], b""), (["chunk", 1, number], gzip.compress(USAGE, mtime=0))]
    SOUND += [(["redirected", 1, number], b""), (["end", 1, number, "complete"], b"")]
BYSTANDER = [request(1, body("bystander", "Be brief.")), SOUND[6], SOUND[7], SOUND[11]]


def framed(head: list[object], payload: bytes) -> bytes:
    return opening(tuple(head), len(payload)) + payload + END


def spoilt(head: list[object], payload: bytes, given: atheris.FuzzedDataProvider) -> bytes:
    how, at = given.ConsumeIntInRange(0, 7), given.ConsumeIntInRange(0, 999)
    head, field = list(head), at % len(head)
    match how:
        case 0:
            head[field] = given.PickValueInList(JUNK)
        case 1:
            head[field] = given.ConsumeUnicode(8)
        case 2:
            head[field:] = given.PickValueInList([[], ["", *head[field:]]])
        case 3:
            payload = payload[:at] + given.ConsumeBytes(8) + payload[at:]
        case 4:  # as when a process is killed, or the command takes nothing for a while
            whole = framed(head, payload)
            return whole[: 1 + at % (len(whole) - 1)]
        case 5:
            return given.PickValueInList([START, END, b""]) + given.ConsumeBytes(12) + framed(head, payload)
    return framed(head, payload)


def receive(stream: bytes, size: int) -> tuple[dict, str]:
    """The summary and all that is printed, while another process sends one sound request."""
    missed, printed = Missed(), io.StringIO()
    receiver = Receiver(Observer(), missed)
    cutter, other = Cutter(1), Cutter(2)
    reads = [(cutter, stream[at : at + size]) for at in range(0, len(stream), size)]
    sound = [(other, framed(*message)) for message in BYSTANDER]
    with contextlib.redirect_stderr(printed):
        for connection, data in [sound[0], *reads, (cutter, b""), *sound[1:], (other, b"")]:
            for message in connection.take(memoryview(data)):
                receiver.take(message)
    assert not receiver._peers
    for what, count in missed.collect().items():
        receiver.observer.note_missing(what, count)
    summary = receiver.observer.summary()
    assert summary.missing.value or not printed.getvalue(), "what was named as missed must fail the gate"
    assert SECRET not in summary.model_dump_json() + summary_text(summary)
    return summary.model_dump(), printed.getvalue()


def fuzz_one(data: bytes) -> None:
    given = atheris.FuzzedDataProvider(data)
    size = given.ConsumeIntInRange(1, 2_000)
    stream, has_request = b"", False
    while given.remaining_bytes() and len(stream) < 20_000:
        head, payload = given.PickValueInList(SOUND)
        message = spoilt(head, payload, given)
        has_request |= head[0] == "request" and message == framed(head, payload)
        stream += message

    summary, printed = receive(stream, size)
    assert SECRET not in printed and all(line.isprintable() for line in printed.split("\n"))
    assert summary["account"]["promptTokens"]["value"] >= 4321, "the other process lost its request"
    assert not has_request or summary["requests"]["value"] > 1 or summary["missing"]["value"]
    at_once, printed_at_once = receive(stream, len(stream) + 1)
    assert printed == printed_at_once
    assert all(summary[key] == at_once[key] for key in ("requests", "missing", "withoutUsage"))


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz_one)
    atheris.Fuzz()
