"""The summary's origins, when many agents take turns."""

import json
from itertools import chain

import pytest

from provenance import Observer
from provenance.state import origin_totals

from ..builders.bodies import FORMATS, SYSTEM, body, chat, tool_step, usage, user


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


def summary_rows(format, name, histories):
    observer = Observer()
    for history in histories:
        request = body(format, history)
        observer.observe(name, request, format).usage(usage(format, len(json.dumps(request)) // 4, 0))
    return {(row.origin, row.name): row for row in observer.summary().origins.value}


def calls_of_read(*given):
    return summary_rows(*given)["tools", "read"].calls


@pytest.mark.parametrize("name", ["c", None])
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("window", [3, 20, 100])
def test_each_call_and_each_token_counts_once_in_a_sliding_window(format, name, window):
    steps = [tool_step(format, f"call_{at}_x", {"path": f"{at}.py"}, f"Line {at} of it.\n" * 40) for at in range(30)]
    histories = [[user("Go"), *chain(*steps[max(0, end - window) : end])] for end in range(31)]
    rows = summary_rows(format, name, histories)
    assert rows["tools", "read"].calls == 30
    assert rows["tool_results", "read"].grown == pytest.approx(30 * 40 * len("Line 10 of it.\\n") / 4, rel=0.2)


def test_a_call_in_the_place_of_another_counts_and_one_with_a_new_id_does_not():
    def history(call, path):
        return [user("Go"), *tool_step("anthropic", call, {"path": path}, f"{path} is empty. " * 9)]

    first = history("toolu_a", "a.py")
    assert calls_of_read("anthropic", "c", [first, history("toolu_b", "src/app/settings/base.py")]) == 2
    assert calls_of_read("anthropic", "c", [first, history("toolu_b", "a.py")]) == 1


def test_a_block_that_moves_to_the_end_each_time_counts_once():
    files = user("".join(f"Line {at} of the file that is open.\n" for at in range(300)))
    rows = summary_rows("anthropic", "c", [[*chat(length), files] for length in range(2, 20, 2)])
    assert rows["user", None].grown < 1.5 * len(files["content"]) / 4


def calls_in_a_loop(systems, without_usage=()):
    observer, history = Observer(), [user("Go")]
    for at, system in enumerate(systems):
        call = observer.observe("c", body("anthropic", history, system), "anthropic")
        call.usage(None if at in without_usage else usage("anthropic", 2_000 + 50 * at, 0))
        history = history + tool_step("anthropic", f"toolu_{at}_x", {"path": f"{at}.py"})
    return sum(row.calls or 0 for row in observer.summary().origins.value)


@pytest.mark.parametrize("without_usage", [(1,), (1, 2), (0, 1, 2, 3)])
def test_a_call_counts_though_the_first_request_that_had_it_got_no_usage(without_usage):
    assert calls_in_a_loop([SYSTEM] * 6, without_usage) == 5


def test_a_call_counts_once_though_several_agents_are_sent_it():
    assert calls_in_a_loop([SYSTEM, "You review patches for safety. " * 20] * 4) == 7


def test_forks_without_an_id_do_not_count_the_calls_of_their_common_start_again():
    start = [user("Go"), *chain(*(tool_step("anthropic", f"toolu_{at}_x", {"path": f"{at}.py"}) for at in range(5)))]
    assert calls_of_read("anthropic", None, [[*start, user(question)] for question in ("Why?", "How?", "Who?")]) == 5
