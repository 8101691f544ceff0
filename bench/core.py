"""`observe` and `usage` beside the peers, among many conversations, and the memory that a conversation keeps."""

import gc
import json
import tracemalloc
from collections.abc import Callable, Iterator
from statistics import median
from time import process_time
from typing import NamedTuple

from provenance import Observer
from provenance.formats import FORMATS as READERS
from provenance.formats import HostFacts
from provenance.reduce import Reader
from provenance.reduce.reuse.json_spans import read_request
from provenance.reduce.reuse.raw_digest import raw_digest
from tests.builders.workloads import ALL_FORMATS, FORMATS, VARIANTS, Body, conversation, usages

from . import peers

_ROUNDS = {"small": 200, "typical": 20, "large": 3, "huge": 1}
_CROWD = 4_096
# The formats that each peer reads. For any other it gets the same text as Chat.
_PEERS = {peers.cachelens: FORMATS[:2], peers.promptcachelint_diff: FORMATS, peers.prefixguard: FORMATS}


class _Entrant(NamedTuple):
    make: Callable[[str], peers.Step]
    format: str
    steps: list[tuple[Body, Body]]


def _steps(format: str, size: str, seed: int, variant: str = "plain") -> list[tuple[Body, Body]]:
    bodies = conversation(format, size, seed, variant)
    return list(zip(bodies, usages(format, bodies, variant), strict=True))


def _times(entrants: list[_Entrant], rounds: int) -> list[float]:
    """Median CPU ms for a request after the first, or for the only one. The contestants take turns."""
    spent: list[list[float]] = [[] for _ in entrants]
    for _ in range(rounds):
        for (make, format, steps), samples in zip(entrants, spent, strict=True):
            warm, timed = (steps[:1], steps[1:]) if len(steps) > 1 else ([], steps)
            step = make(format)
            for each in warm:
                step(*each)
            start = process_time()
            for each in timed:
                step(*each)
            samples.append((process_time() - start) * 1000 / len(timed))
    return [median(samples) for samples in spent]


def compared(variant: str, size: str, seed: int) -> Iterator[str]:
    inputs = {format: _steps(format, size, seed, variant) for format in ALL_FORMATS}
    for format in ALL_FORMATS:
        entrants = [_Entrant(peers.ours, format, inputs[format])]
        for peer, known in _PEERS.items():
            theirs = format if format in known else "openai-chat"
            entrants.append(_Entrant(peer, theirs, inputs[theirs]))
        us, *others = _times(entrants, _ROUNDS[size])
        ratios = " | ".join(f"{other / us:.1f}x" for other in others)
        yield f"| {variant} | {size} | {format} | {us:.3f} | {ratios} |"


def observe(seed: int) -> Iterator[str]:
    yield "| Input | Size | Format | Ours, ms | cachelens | promptcachelint diff | prefixguard |\n" + "|---" * 7 + "|"
    for variant in VARIANTS:
        for size in _ROUNDS if variant == "plain" else ("small", "typical", "large"):
            yield from compared(variant, size, seed)


def parts(seed: int) -> Iterator[str]:
    """How much of a request's time goes before anything is compared, beside what the peers take."""
    stages = {"Hashing the bytes": _hashing, "Reducing": _reducing, "With comparison, account and origins": peers.ours}
    yield f"| Size | Format | {' | '.join(stages)} | cachelens | promptcachelint diff |\n" + "|---" * 7 + "|"
    for size in ("small", "typical"):
        chat = _steps("openai-chat", size, seed)
        others = [_Entrant(peer, "openai-chat", chat) for peer in (peers.cachelens, peers.promptcachelint_diff)]
        for format in ALL_FORMATS:
            steps = _steps(format, size, seed)
            # The peers run before each stage, as they do in the first table.
            entrants = [each for stage in stages.values() for each in (_Entrant(stage, format, steps), *others)]
            times = _times(entrants, _ROUNDS[size])
            yield f"| {size} | {format} | {' | '.join(f'{each:.3f}' for each in times[::3] + times[-2:])} |"


def _hashing(format: str) -> peers.Step:
    """The least that notices an edit in place: nothing is kept or compared."""
    key = READERS[format].history_key

    def step(body: Body, _: Body) -> None:
        raw_digest(body | {key: None})
        for start in range(0, len(body[key]), 50):
            raw_digest(body[key][start : start + 50])

    return step


def _reducing(format: str) -> peers.Step:
    reader, host, kept = Reader(names=True), HostFacts(), []

    def step(body: Body, _: Body) -> None:
        kept[:] = [reader.read(body, format, host, kept, None, 0)]

    return step


def first(seed: int) -> Iterator[str]:
    yield "| First request, large | Ours, ms | promptcachelint live |\n|---|---|---|"
    for format in FORMATS:
        steps = _steps(format, "large", seed)[:1]
        us, live = _times([_Entrant(make, format, steps) for make in (peers.ours, peers.promptcachelint_live)], 3)
        yield f"| {format} | {us:.1f} | {live / us:.1f}x |"


def crowd(seed: int) -> Iterator[str]:
    """Small requests, where the cost of finding a conversation shows most."""
    yield (
        "| Conversations | Among 10, ms | Among 4,096 | Ratio | `report()`, ms | `summary()`, ms |\n" + "|---" * 6 + "|"
    )
    steps = _steps("openai-chat", "small", seed)
    for named in (True, False):
        for alike in (True, False):
            few = median(_among(10, steps, named, alike)[0] for _ in range(40))
            many, observer = _among(_CROWD, steps, named, alike)
            asked = [
                _median_ms(lambda o=observer: o.report(_CROWD // 2 if o.knows(0) else None)),
                _median_ms(observer.summary),
            ]
            label = f"{'With ids' if named else 'No ids'}, {'opened alike' if alike else 'all different'}"
            yield f"| {label} | {few:.3f} | {many:.3f} | {many / few:.2f} | {asked[0]:.2f} | {asked[1]:.2f} |"


def _among(count: int, steps: list[tuple[Body, Body]], named: bool, alike: bool) -> tuple[float, Observer]:
    """Mean CPU ms for a request, first requests included, while all conversations take turns."""
    observer, spent = Observer(), 0.0
    for body, usage in steps[:3]:
        for number in range(count):
            messages = list(body["messages"])
            if not alike:
                messages[1] = {"role": "user", "content": f"I am customer {number}."}
            start = process_time()
            observer.observe(number if named else None, body | {"messages": messages}, "openai-chat").usage(usage)
            spent += process_time() - start
    return spent * 1000 / (3 * count), observer


def _median_ms(action: Callable[[], object]) -> float:
    samples = []
    for _ in range(21):
        start = process_time()
        action()
        samples.append(process_time() - start)
    return median(samples) * 1000


def memory(seed: int) -> Iterator[str]:
    yield "| Memory kept, KB | Format | 200 messages | 2,000 | 20,000 |\n" + "|---" * 5 + "|"
    ways = ("With an id", "bench", False), ("No id", None, False), ("No id, HTTP", None, True)
    for format in ALL_FORMATS:
        inputs = [_steps(format, size, seed) for size in ("typical", "large", "huge")]
        for label, name, as_json in ways:
            kept(inputs[0], format, name, as_json)  # what the process keeps once is not the conversation's
            sizes = [f"{kept(steps, format, name, as_json) / 1000:,.0f}" for steps in inputs]
            yield f"| {label} | {format} | {' | '.join(sizes)} |"


def kept(steps: list[tuple[Body, Body]], format: str, name: str | None, as_json: bool) -> int:
    observer = Observer()
    tracemalloc.start()
    for body, usage in steps:
        given = read_request(json.dumps(body).encode(), READERS[format]) if as_json else body
        observer.observe(name, given, format).usage(usage)
    del given
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held
