"""The summary's origins, when many agents take turns."""

import json
from itertools import chain, product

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
    monkeypatch.setattr(origin_totals, "_MAX_UNSPLIT", 8)
    observer = Observer()
    for letter in "abcdefghijklmnopqrstuvwxyz":
        request = body("openai-chat", tools=[f"read_{letter}", f"write_{letter}"])
        observer.observe("c", request, "openai-chat").usage(usage("openai-chat", 1_000, 0))
        assert len(observer._registry.process.origins._unsplit) <= 6
    assert sum(row.tokens for row in observer.summary().origins.value) == 26_000


def summary_rows(format, name, histories):
    observer = Observer()
    for history in histories:
        request = body(format, history)
        observer.observe(name, request, format).usage(usage(format, len(json.dumps(request)) // 4, 0))
    return {(row.origin, row.name): row for row in observer.summary().origins.value}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("name", "window"), [("c", 1), *product(["c", None], [3, 20, 100])])
def test_each_call_and_each_token_counts_once_in_a_sliding_window(format, name, window):
    steps = [tool_step(format, f"call_{at}_x", {"path": f"{at}.py"}, f"Line {at} of it.\n" * 40) for at in range(30)]
    histories = [[user("Go"), *chain(*steps[max(0, end - window) : end])] for end in range(31)]
    rows = summary_rows(format, name, histories)
    assert rows["tools", "read"].calls == 30
    assert rows["tool_results", "read"].grown == pytest.approx(30 * 40 * len("Line 10 of it.\\n") / 4, rel=0.2)


def test_a_block_that_moves_to_the_end_each_time_counts_once():
    files = user("".join(f"Line {at} of the file that is open.\n" for at in range(300)))
    rows = summary_rows("anthropic", "c", [[*chat(length), files] for length in range(2, 20, 2)])
    assert rows["user", None].grown < 1.5 * len(files["content"]) / 4
