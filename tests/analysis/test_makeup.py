from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from provenance.analysis.compare import compare
from provenance.analysis.makeup import makeup_after, makeup_of
from provenance.formats import HostFacts
from provenance.reduce import Reader

from ..builders.bodies import assistant, body, explained, text, tool_step, usage, user

OUTPUT = "total 12 drwxr-xr-x " * 200


def rows(format, messages, tools):
    report = explained(format, body(format, messages, "Be brief.", tools), usages=[usage(format, 3_000, 0)])
    return {(row.origin, row.name): row for row in report.origins.value}


def test_a_providers_own_tools_are_named_and_count_as_called():
    items = [
        user("Look."),
        {"type": "shell_call", "call_id": "1", "action": {"commands": ["ls"]}},
        {"type": "shell_call_output", "call_id": "1", "output": [{"stdout": OUTPUT}]},
        {"type": "mcp_call", "id": "2", "server_label": "wiki", "name": "ask", "arguments": "{}", "output": OUTPUT},
    ]
    found = rows("openai-responses", items, [{"type": "shell"}, {"type": "mcp", "server_label": "wiki"}])
    for name in ("shell", "wiki"):
        assert found["tools", name].calls == 1 and found["tool_results", name].tokens > 1_300


def test_anthropics_compaction_block_is_a_summary():
    found = rows("anthropic", [assistant([{"type": "compaction", "content": OUTPUT}, text("Done.")]), user("Go")], [])
    assert found["summary", None].tokens > 2_900


@given(
    st.lists(st.sampled_from(["text", "call", "long"]), min_size=3, max_size=12),
    st.lists(st.integers(0, 3), max_size=5),
)
def test_a_sliding_window_has_the_makeup_of_a_first_request(steps, cuts):
    history, reader = [], Reader(names=True)
    for number, kind in enumerate(steps * 3):
        said = [assistant(f"Answer {number}"), user(f"{number} {OUTPUT if kind == 'long' else ''}")]
        history += tool_step("openai-chat", f"call_{number}") if kind == "call" else said
    old = makeup = None
    for count, start in enumerate(accumulate([0, *cuts])):
        request = body("openai-chat", history[start : len(history) // 2 + 2 * count])
        new = reader.read(request, "openai-chat", HostFacts(), old, None, 0)
        whole = makeup_of(new, None)
        makeup = makeup_after(makeup, compare(old, new, {})) if old else whole
        assert (makeup.weights, makeup.memory) == (whole.weights, whole.memory)
        assert sorted(makeup.contents) == sorted(whole.contents)
        assert {name: count for name, count in makeup.calls.items() if count} == whole.calls
        old = new
