"""The command line, timed from start to exit."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from .workloads import FORMATS, USAGE, conversation

_LOG_BYTES = 200_000_000


def _seconds(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "provenance", *arguments], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def explain(seed: int) -> Iterator[str]:
    yield "| `explain`, MB a second | " + " | ".join(FORMATS) + " |\n|---|---|---|---|"
    for size, steps in (("small", 10), ("typical", 50), ("large", 50)):
        rates = []
        for format in FORMATS:
            bodies = [json.dumps(body) for body in conversation(format, size, seed, steps=steps)]
            with tempfile.TemporaryDirectory() as scratch:
                path, number = Path(scratch, "log.jsonl"), 0
                with path.open("w") as log:
                    while log.tell() < _LOG_BYTES:
                        number += 1
                        rest = f'"usage": {json.dumps(USAGE[format])}, "conversation": {number}'
                        log.writelines(f'{{"request": {body}, {rest}}}\n' for body in bodies)
                rates.append(f"{path.stat().st_size / 1e6 / _seconds('explain', str(path)):.0f}")
        yield f"| {size}, {steps} requests a conversation | {' | '.join(rates)} |"


def start(_: int) -> Iterator[str]:
    seconds = median(_seconds("--help") for _ in range(15))
    yield f"| Command | ms |\n|---|---|\n| `provenance --help` | {1000 * seconds:.0f} |"
