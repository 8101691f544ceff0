"""The summary's origins, when many agents take turns."""

import pytest

from provenance import Observer
from provenance.state import origin_totals

from ..builders.bodies import FORMATS, body, chat, tool_step, usage, user


def tool_tokens(ask_each_time):
    observer = Observer()
    for length in (1, 3, 5):
        for agent in ("plan", "code", "test"):
            request = body("openai-chat", chat(length), tools=[f"{agent}_read", f"{agent}_write"])
            observer.observe(agent, request, "openai-chat").usage(usage("openai-chat", 1_000 + 10 * length, 0))
            if ask_each_time:
                observer.summary()
    return {row.name: row.tokens for row in observer.summary().origins.value if row.origin == "tools"}


def test_each_agents_tools_get_their_own_tokens_whenever_the_summary_is_asked_for():
    found = tool_tokens(ask_each_time=False)
    assert len(found) == 6 and min(found.values()) > 100
    assert found == pytest.approx(tool_tokens(ask_each_time=True), abs=1)


def test_tools_that_wait_to_be_split_are_bounded(monkeypatch):
    monkeypatch.setattr(origin_totals, "_MAX_ROWS", 8)
    observer = Observer()
    for letter in "abcdefghijklmnopqrstuvwxyz":
        request = body("openai-chat", tools=[f"read_{letter}", f"write_{letter}"])
        observer.observe("c", request, "openai-chat").usage(usage("openai-chat", 1_000, 0))
        assert len(observer._registry.process.origins._unsplit) <= 6
    assert sum(row.tokens for row in observer.summary().origins.value) == 26_000


def calls_of_read(format, name, histories):
    observer = Observer()
    for history in histories:
        observer.observe(name, body(format, history), format).usage(usage(format, 5_000, 0))
    return next(row.calls for row in observer.summary().origins.value if (row.origin, row.name) == ("tools", "read"))


@pytest.mark.parametrize("name", ["c", None])
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("window", [3, 20, 100])
def test_each_call_counts_once_in_a_sliding_window(format, name, window):
    steps = [tool_step(format, f"call_{at}_x", {"path": f"{at}.py"}, f"Line {at} of it.\n" * 40) for at in range(30)]
    histories = [[user("Go"), *sum(steps[max(0, end - window) : end], [])] for end in range(31)]
    assert calls_of_read(format, name, histories) == 30


def test_a_call_in_the_place_of_another_counts_and_one_with_a_new_id_does_not():
    def history(call, path):
        return [user("Go"), *tool_step("anthropic", call, {"path": path})]

    assert calls_of_read("anthropic", "c", [history("toolu_a", "a.py"), history("toolu_b", "b.py")]) == 2
    assert calls_of_read("anthropic", "c", [history("toolu_a", "a.py"), history("toolu_b", "a.py")]) == 1
