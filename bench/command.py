"""The command line, from start to exit."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from tests.builders.workloads import FORMATS, USAGE, Body, conversation

from . import planted

_LOG_BYTES = {"small": 30_000_000, "typical": 200_000_000, "large": 200_000_000}
# size, variant, requests in a conversation, and whether conversations share their tools and system prompt
_LOGS = [
    ("small", "plain", 2, True),
    ("small", "plain", 2, False),
    ("small", "plain", 10, False),
    ("small", "window", 10, False),
    ("typical", "plain", 50, False),
    ("typical", "chinese", 50, False),
    ("large", "plain", 50, False),
]


_EXPLAIN = (sys.executable, "-m", "provenance", "explain")
_AS_INSTALLED = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # pip leaves compiled modules
_PARSE = (sys.executable, "-c", "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)")
# What llmprof does after each response, with no proxy around it.
_LLMPROF = """
import json, sys, types
from llmprof import proxy, store
app = types.SimpleNamespace(state=types.SimpleNamespace(store=store.open_store(sys.argv[1] + ".db")))
for line in open(sys.argv[1], "rb"):
    record = json.loads(line)
    body, usage = record["request"], proxy._usage_fields(record["usage"], "messages")
    answer = usage, [], "", 200, record["at"], False
    proxy._record_blocking(app, "anthropic", "/v1/messages", body["model"], body, *answer)
"""
# A child's peak memory counts its parent's at the fork, so each is started from a small process.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)
"""


@dataclass(order=True)
class _Run:
    cpu: float  # seconds
    megabytes: float
    output: bytes


def _run(*command: object, times: int = 3) -> _Run:
    """The quickest of some runs."""
    runs = []
    for _ in range(times):
        measured = [sys.executable, "-c", _MEASURE, *map(str, command)]
        done = subprocess.run(measured, capture_output=True, check=True, env=_AS_INSTALLED)
        cpu, megabytes = map(float, done.stderr.splitlines()[-1].split())
        runs.append(_Run(cpu, megabytes, done.stdout))
    return min(runs)


def explain(seed: int) -> Iterator[str]:
    title = "`explain`: its CPU time over that of `json` alone (MB a second)"
    yield f"| {title} | Requests a conversation | {' | '.join(FORMATS)} |\n" + "|---" * (2 + len(FORMATS)) + "|"
    for size, variant, steps, one_agent in _LOGS:
        cells = []
        for format in FORMATS:
            talks = [conversation(format, size, seed + number, variant, steps) for number in range(2)]
            if one_agent:
                talks[1] = [_with_history(body, other) for body, other in zip(*talks, strict=True)]
            cells.append(_beside_json([[json.dumps(body) for body in talk] for talk in talks], USAGE[format], size))
        label = f"{size}, {variant}" + (", one agent" if one_agent else "")
        yield f"| {label} | {steps} | {' | '.join(cells)} |"


def _with_history(body: Body, other: Body) -> Body:
    """The same tools and system prompt, with another conversation's messages."""
    key = "input" if "input" in body else "messages"
    lead = body[key][0].get("role") == "system"
    return body | {key: body[key][:lead] + other[key][lead:]}


def _beside_json(talks: list[list[str]], usage: Body, size: str) -> str:
    """For a log of these conversations in turn, each time under a new id."""
    with tempfile.TemporaryDirectory() as scratch:
        path, number = Path(scratch, "log.jsonl"), 0
        with path.open("w") as log:
            while log.tell() < _LOG_BYTES[size]:
                number += 1
                rest = f'"usage": {json.dumps(usage)}, "conversation": {number}'
                log.writelines(f'{{"request": {body}, {rest}}}\n' for body in talks[number % len(talks)])
        ours, parsing = _run(*_EXPLAIN, path).cpu, _run(*_PARSE, path).cpu
        return f"{ours / parsing:.2f} ({path.stat().st_size / 1e6 / ours:.0f})"


def whole_log(seed: int) -> Iterator[str]:
    """For llmprof's row, LLMPROF_PYTHON names a Python that has it, and TIKTOKEN_CACHE_DIR holds cl100k_base."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "log.jsonl")
        truth = planted.write_log(path, seed)
        size = f"{planted.CONVERSATIONS * planted.STEPS:,} requests, {path.stat().st_size / 1e6:.0f} MB"
        yield f"| A log of {size} | CPU s | Peak MB | {' | '.join(truth)} |\n" + "|---" * (3 + len(truth)) + "|"
        yield "| The truth | | | " + " | ".join(f"${dollars:.2f}" for dollars in truth.values()) + " |"
        yield _row("`json` alone", _run(*_PARSE, path))
        found = _costs(json.loads(_run(*_EXPLAIN, path, "--summary", "--json", times=1).output))
        cells = [f"${found[name]:.2f} ({found[name] / dollars - 1:+.1%})" for name, dollars in truth.items()]
        yield _row("`provenance explain`", _run(*_EXPLAIN, path), *cells)
        first = Path(scratch, "first.jsonl")
        with path.open("rb") as log:
            first.write_bytes(log.readline())
        yield _row("The same, on the first request alone", _run(*_EXPLAIN, first))
        peer = os.environ.get("LLMPROF_PYTHON")
        if peer:
            yield _row("llmprof", _run(peer, "-c", _LLMPROF, path, times=1))


def _costs(summary: dict[str, Any]) -> dict[str, float]:
    account = summary["account"]
    ticking = [row for row in account["paidAgain"]["value"] if row.get("by", {}).get("kind") == "system_changed"]
    return {
        "bill": account["cost"]["value"],
        "clock": sum(row["cost"] for row in ticking),
        "unused tools": summary["unusedTools"]["value"]["cost"],
        "repeated read": summary["repeatedContent"]["value"]["cost"],
    }


def _row(name: str, run: _Run, *cells: str) -> str:
    return f"| {name} | {run.cpu:.2f} | {run.megabytes:.0f} | {' | '.join(cells or [''] * 4)} |"


def start(_: int) -> Iterator[str]:
    seconds = median(_wall_seconds("--help") for _ in range(15))
    yield f"| Command | ms |\n|---|---|\n| `provenance --help` | {1000 * seconds:.0f} |"


def _wall_seconds(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "provenance", *arguments], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start
