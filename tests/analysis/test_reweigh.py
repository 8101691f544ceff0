"""Going on from the weights of the request before gives what weighing the whole request does."""

from hypothesis import given, settings
from hypothesis import strategies as st

from provenance.analysis import reweigh
from provenance.analysis.by_origin import weigh_by_origin
from provenance.analysis.compare import compare
from provenance.formats import HostFacts
from provenance.reduce import Reader

from ..builders.bodies import assistant, body, chat, text, tool_step, user
from ..builders.workloads import question

KINDS = ["talk", "call", "same result", "thought", "image"]


def step(kind, number):
    result = f"Line {0 if kind == 'same result' else number}\n" * 400
    asked, answered = tool_step("anthropic", f"toolu_{number}_x", result=result)
    if kind == "thought":
        asked["content"].insert(0, {"type": "thinking", "thinking": f"Thought {number}. " * 30})
    if kind == "talk":
        return [assistant([text(f"Answer {number}. " * 60)]), user(f"Question {number}")]
    if kind == "image":
        return [assistant(f"Show me {number}"), question("anthropic", "Here.", bytes([number] * 90))]
    return [asked, answered]


def reweighed_and_whole(histories):
    reader, kept, by_origin = Reader(names=True), [], None
    for history in histories:
        new = reader.read(body("anthropic", history), "anthropic", HostFacts(), kept, None, 0)
        by_origin = reweigh.reweigh(by_origin, compare(kept[0], new, {}, 0.2)) if kept else weigh_by_origin(new)
        kept = [new]
        yield by_origin, weigh_by_origin(new)


def counts(by_origin):
    calls = {name: count for name, count in by_origin.calls.items() if count}
    contents = sorted(reweigh._each_content(by_origin))
    return by_origin.weights, calls, contents, by_origin.repeats, by_origin.switches, by_origin.memory


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(KINDS), min_size=30, max_size=30),
    st.lists(st.tuples(st.integers(0, 3), st.sampled_from([None, *KINDS])), min_size=1, max_size=4),
)
def test_any_window_and_any_new_head(kinds, moves):
    whole = [message for number, kind in enumerate(kinds) for message in step(kind, number)]
    start, histories = 0, [whole[:48]]
    for number, (dropped, head) in enumerate(moves, 1):
        start += dropped
        histories.append([*(step(head, 100 + number) if head else []), *whole[start : 48 + 2 * number]])
    for found, expected in reweighed_and_whole(histories):
        assert counts(found) == counts(expected)


def test_a_sliding_window_is_not_weighed_anew(monkeypatch):
    monkeypatch.delattr(reweigh, "from_the_start")
    for found, expected in reweighed_and_whole([chat(40, start) for start in (0, 2, 5)]):
        assert found.weights == expected.weights
