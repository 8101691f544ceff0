"""What a program pays under `provenance run`, beside what it would pay for cachelens in place.

`python -m bench.hook [SEED]` prints the table. It starts one program under `run`, which takes each request three ways
in turn: through httpx2 without the hook, through httpx2 with it, and through cachelens. The transport is only memory,
so that no server competes for the processor.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import httpx2

from tests.builders.workloads import conversation, usages

from . import peers

_PATHS = {"anthropic": "/v1/messages", "openai-chat": "/v1/chat/completions"}  # the formats that cachelens reads
# Requests, and the seconds that the model takes for each. The command observes meanwhile.
_SIZES = {"typical": (60, 0.01), "large": (20, 0.1)}


def table(seed: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "summary.json")
        program = [sys.executable, "-m", "bench.hook", str(seed), "inside"]
        command = [sys.executable, "-m", "provenance", "run", "--json", str(file), *program]
        rows = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).splitlines()
        summary = json.loads(file.read_text())
    sent = len(_PATHS) * sum(count for count, _ in _SIZES.values())
    if summary["account"]["requests"]["value"] != sent or summary["missing"]["value"]:
        raise RuntimeError("the command did not get every request, so the hook did less than its work")
    yield "| Size | Format | Time | The hook of `run`, ms | cachelens in place, ms | Ratio |\n" + "|---" * 6 + "|"
    yield from rows


def _inside(seed: int) -> Iterator[str]:
    for size in _SIZES:
        for format in _PATHS:
            times = _take_turns(format, size, seed)
            for at, clock in enumerate(("CPU", "Elapsed")):
                bare, hooked, lens = (median(sample[at] for sample in samples[1:]) for samples in times)
                added = hooked - bare
                yield f"| {size} | {format} | {clock} | {added:.2f} | {lens:.2f} | {added / lens:.2f} |"


def _take_turns(format: str, size: str, seed: int) -> list[list[list[float]]]:
    """For each of the three ways, the times of each request."""
    count, pause = _SIZES[size]
    bodies = conversation(format, size, seed, "plain", count)
    answer: dict[str, object] = {}
    client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json=answer)))
    hooked, lens = httpx2.Client.send, peers.cachelens(format)

    times: list[list[list[float]]] = [[], [], []]
    for body, usage in zip(bodies, usages(format, bodies), strict=True):
        answer["usage"] = usage
        for way in random.sample(range(3), 3):
            time.sleep(pause)
            # Each way finds the request as fresh in the processor's caches as a client would leave it.
            request = client.build_request("POST", "http://127.0.0.1" + _PATHS[format], json=body)
            ways = (
                partial(hooked.__wrapped__, client, request),
                partial(hooked, client, request),
                partial(lens, body, usage),
            )
            times[way].append(_milliseconds(ways[way]))
    return times


def _milliseconds(action: Callable[[], object]) -> list[float]:
    """Of the processor, and elapsed. The second includes any wait for the command."""
    cpu, start = time.thread_time(), time.perf_counter()
    action()
    elapsed = time.perf_counter() - start
    return [1000 * (time.thread_time() - cpu), 1000 * elapsed]


if __name__ == "__main__":
    chosen = int(sys.argv[1]) if sys.argv[1:] else random.randrange(10_000)
    print(*(_inside(chosen) if sys.argv[2:] == ["inside"] else [f"Seed {chosen}", *table(chosen)]), sep="\n")
