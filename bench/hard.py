"""Requests that are hard to reuse earlier work for, each beside a plain append of the same size."""

import json
import random
from collections.abc import Callable, Iterator
from statistics import median
from time import process_time

from provenance import Observer
from provenance.formats import FORMATS, HostFacts
from provenance.reduce.reuse.json_spans import read_request
from tests.builders.workloads import Body, conversation, question, said, tool, usages

_ROUNDS = 5  # requests of each agent or history. The first two are read closely, and are not timed
_IMAGE_BYTES = 3_750_000  # 5 MB in base64
Case = Callable[[str, int, bool], list[list[Body]]]  # of a format, a seed, and whether it is the hard one: the rounds


def _agents(count: int) -> Case:
    """Each has its own prompt and tools, and all add to one history."""

    def rounds(format: str, seed: int, hard: bool) -> list[list[Body]]:
        heads = [conversation(format, "typical", seed + agent * hard, steps=1)[0] for agent in range(count)]
        steps = iter(conversation(format, "typical", seed, steps=_ROUNDS * count))
        return [[_with_history_of(next(steps), head) for head in heads] for _ in range(_ROUNDS)]

    return rounds


def _with_history_of(body: Body, head: Body) -> Body:
    leading = [message for message in head["messages"] if message["role"] == "system"]
    return head | {"messages": leading + body["messages"][len(leading) :]}


def _histories(format: str, seed: int, hard: bool) -> list[list[Body]]:
    talks = [conversation(format, "typical", seed + talk, steps=_ROUNDS) for talk in range(6 if hard else 1)]
    return [[_with_history_of(body, talks[0][0]) for body in bodies] for bodies in zip(*talks, strict=True)]


def _tools(format: str, seed: int, hard: bool) -> list[list[Body]]:
    rng, talk = random.Random(seed), conversation(format, "typical", seed, steps=2 * _ROUNDS)
    tools = [tool(format, f"tool_{number}", f"Does thing {number}. " * 12, ["A note."] * 4) for number in range(2_000)]
    return [[body | {"tools": rng.sample(tools, len(tools)) if hard else tools}] for body in talk]


def _image(place: int | None) -> Case:
    """It stays at that place in the history, or else is new each time. The plain request has 5 MB of old text."""

    def rounds(format: str, seed: int, hard: bool) -> list[list[Body]]:
        rng, found = random.Random(seed), []
        large = said(format, "user", "Some words. " * (_IMAGE_BYTES // 9))
        for number, body in enumerate(conversation(format, "typical", seed, steps=2 * _ROUNDS)):
            if hard and (place is None or not number):
                large = question(format, "Look.", rng.randbytes(_IMAGE_BYTES))
            at = (-1 if place is None else place + (format == "openai-chat")) if hard else 189
            found.append([body | {"messages": [*body["messages"][:at], large, *body["messages"][at:]]}])
        return found

    return rounds


_CASES = {
    "2 agents take turns": _agents(2),
    "12 agents take turns": _agents(12),
    "6 unrelated histories take turns": _histories,
    "2,000 tools are shuffled": _tools,
    "A 5 MB image stays in the history": _image(188),
    "A 5 MB image is the first message": _image(0),
    "Each request brings a new 5 MB image": _image(None),
}


def table(seed: int) -> Iterator[str]:
    yield "| Under one id, from the wire | Format | Ours, ms | A plain append | Ratio |\n" + "|---" * 5 + "|"
    for name, case in _CASES.items():
        for format in ("anthropic", "openai-chat"):
            inputs = [_on_the_wire(format, case(format, seed, hard)) for hard in (True, False)]
            samples = [[_median_ms(format, rounds) for rounds in inputs] for _ in range(5)]
            hard, plain = map(median, zip(*samples, strict=True))
            yield f"| {name} | {format} | {hard:.2f} | {plain:.2f} | {hard / plain:.1f} |"


def _on_the_wire(format: str, rounds: list[list[Body]]) -> list[list[tuple[bytes, Body]]]:
    """Each request reads all that its agent's or history's last one had."""
    columns = [list(column) for column in zip(*rounds, strict=True)]
    counted = [zip([json.dumps(each).encode() for each in one], usages(format, one), strict=True) for one in columns]
    return [list(row) for row in zip(*counted, strict=True)]


def _median_ms(format: str, rounds: list[list[tuple[bytes, Body]]]) -> float:
    observer, host, spent = Observer(), HostFacts(may_be_subagent=True), []
    for number, requests in enumerate(rounds):
        for content, usage in requests:
            start = process_time()
            observer.observe("bench", read_request(content, FORMATS[format]), format, host=host).usage(usage)
            spent += [process_time() - start] * (number >= 2)
    return 1000 * median(spent)
