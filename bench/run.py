"""`provenance run`: what its hook adds to a program, and how much its command takes.

The programs run this file too, on a transport that is only memory, so that no server competes for the processor.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

FORMAT, STEPS, WORKERS, RATE, SECONDS = "openai-chat", 100, 8, 1_000, 15
_RUN = (sys.executable, "-m", "provenance", "run")
_AS_INSTALLED = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # pip leaves compiled modules


def table(seed: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        size = _write_talks(Path(scratch), seed)
        alone, init, hook = (_measured(scratch, *how) for how in (["alone"], ["init"], ["alone", *_RUN]))
        yield f"| Added to a program, at {size / 1000:.0f} KB a request | `init()` | The hook of `run` |\n|---|---|---|"
        for name in alone:
            yield f"| {name} | {init[name] - alone[name]:.2f} | {hook[name] - alone[name]:.2f} |"
        yield ""
        yield from _crowd(scratch)


def _write_talks(folder: Path, seed: int) -> float:
    """A file for each worker. Gives the mean size of a request."""
    from tests.builders.workloads import conversation, usages

    for worker in range(WORKERS):
        bodies = conversation(FORMAT, "typical", seed + worker, "plain", STEPS)
        talk = [(json.dumps(body), usage) for body, usage in zip(bodies, usages(FORMAT, bodies), strict=True)]
        (folder / str(worker)).write_text(json.dumps(talk))
    return sum(len(body) for body, _ in talk) / STEPS


def _measured(scratch: str, mode: str, *launcher: str) -> dict[str, float]:
    command = [*launcher, sys.executable, __file__, mode, scratch]
    runs = [
        json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL, env=_AS_INSTALLED)) for _ in range(7)
    ]
    return {name: median(run[name] for run in runs) for name in runs[0]}


def _crowd(scratch: str) -> Iterator[str]:
    file = Path(scratch, "summary.json")
    command = [*_RUN, "--json", str(file), sys.executable, __file__, "crowd", scratch]
    found = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL, env=_AS_INSTALLED))
    summary = json.loads(file.read_text())
    seen, dropped = summary["requests"]["value"], summary["missing"]["value"].get("record", 0)
    yield (
        f"| {WORKERS} workers | Sent a second | Dropped | The command's CPU ms a request | Its peak MB |\n"
        + "|---" * 5
        + "|"
    )
    cells = f"{found['rate']:.0f} | {dropped} | {1000 * found['cpu'] / seen:.2f} | {found['peak']:.0f}"
    yield f"| {seen:,} requests | {cells} |"


# In the programs.


def _sender(scratch: str, worker: int) -> Any:
    """Each pass through the worker's conversation is a new one, with the same tools and system prompt."""
    import httpx2

    talk = [
        (body.encode(), json.dumps({"usage": usage}))
        for body, usage in json.loads(Path(scratch, str(worker)).read_text())
    ]
    answers: list[str] = []
    client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, text=answers.pop())))

    def send(number: int) -> None:
        body, answer = talk[number % STEPS]
        start = b'"role": "user", "content": "'
        answers.append(answer)
        client.post(
            "http://127.0.0.1/v1/chat/completions", content=body.replace(start, b"%b%d " % (start, number // STEPS), 1)
        )

    return send


def _one_program(scratch: str, with_init: bool) -> dict[str, float]:
    if with_init:
        import provenance

        provenance.init()
    send = _sender(scratch, 0)
    started = time.process_time()
    time.sleep(1)  # as a client library's import would
    walls, cpus = [], []
    for number in range(STEPS):
        wall, cpu = time.perf_counter(), time.thread_time()
        send(number)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.thread_time() - cpu)
        time.sleep(0.003)  # as a model would
    return {
        "Its start, CPU ms": 1000 * started,
        "Its first request, ms": 1000 * walls[0],
        "A later request, CPU ms": 1000 * median(cpus),
        "Memory, MB": _status("self", "VmRSS"),
    }


def _workers(scratch: str) -> dict[str, float]:
    senders, command = [_sender(scratch, worker) for worker in range(WORKERS)], os.getppid()
    senders[0](0)
    time.sleep(2)  # for the command to load its prices
    cpu, start = _cpu(command), time.monotonic()
    for send in senders:
        if not os.fork():
            for number in range(SECONDS * RATE // WORKERS):
                time.sleep(max(0, start + number * WORKERS / RATE - time.monotonic()))
                send(number)
            os._exit(0)
    for _ in senders:
        os.wait()
    rate = SECONDS * RATE / (time.monotonic() - start)
    time.sleep(2)  # for it to catch up
    return {"rate": rate, "cpu": _cpu(command) - cpu, "peak": _status(command, "VmHWM")}


def _cpu(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) / os.sysconf(
        "SC_CLK_TCK"
    )


def _status(pid: object, name: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{name}:")[2].split()[0]) / 1024


if __name__ == "__main__":
    mode, scratch = sys.argv[1:]
    print(json.dumps(_workers(scratch) if mode == "crowd" else _one_program(scratch, mode == "init")))
