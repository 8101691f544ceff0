"""The bound on memory holds whatever a request is made of."""

import gc
import tracemalloc

import pytest

from provenance import Observer
from provenance.state import registry

from ..builders.bodies import MARKER, body, text, tool, user

BOUND = 1_500_000
PARAGRAPH = "".join(f"Line {number}, which is long enough to tell.\n" for number in range(12))
SHAPES = {
    "tools that all change": lambda n: {"tools": [tool("anthropic", f"tool_{at}", f"Does {n}.") for at in range(80)]},
    "blocks of a prompt": lambda n: {"system": [text(f"{n} {at}") for at in range(200)]},
    "blocks of a message": lambda n: {"messages": [user([text(f"{n} {at}\n{PARAGRAPH}") for at in range(200)])]},
    "markers": lambda n: {"messages": [user([text(f"{n} {at}", **MARKER)]) for at in range(80)]},
}


def most_held(monkeypatch, send):
    monkeypatch.setattr(registry, "MAX_MEMORY", BOUND)
    dropped = []
    observer, held = Observer(on_forget=lambda _: dropped.append(1)), []
    tracemalloc.start()
    for conversation in range(20):
        send(observer, conversation)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert dropped
    return max(held)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_the_observer_holds_no_more_than_its_bound(monkeypatch, shape):
    def send(observer, conversation):
        for step in range(3):
            observer.observe(conversation, body("anthropic", **SHAPES[shape](f"{conversation} {step}")), "anthropic")

    assert BOUND / 3 < most_held(monkeypatch, send) < BOUND


@pytest.mark.slow
@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize("appended", ["prompt", "context"])
def test_nor_where_deepseek_harness_appends_a_prompt_or_context_at_each_step(monkeypatch, appended, at_once):
    def message(step):
        if appended == "prompt":
            return {"role": "system", "content": f"Step {step}.\n{PARAGRAPH * 10}"}
        sections = [{"name": f"part_{at}", "text": f"{step}"} for at in range(5)]
        return {
            "role": "user",
            "content": "State",
            "source": {"kind": "state", "form": "snapshot", "sections": sections},
        }

    def send(observer, conversation):
        steps = [[[0, step], message(step)] if step else [message(step)] for step in range(30)]
        for messages in [list(map(message, range(30)))] if at_once else steps:
            assert observer.observe(conversation, {"settings": {}, "header": {}, "messages": messages}, "dsh").observed

    assert BOUND / 3 < most_held(monkeypatch, send) < BOUND
