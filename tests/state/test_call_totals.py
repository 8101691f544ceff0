"""How often the summary says that each tool was called, and which it says were never."""

import json
from itertools import chain

import pytest

from provenance import Observer
from provenance.state import call_totals

from ..builders.bodies import FORMATS, SYSTEM, body, tool_step, usage, user
from .test_origin_totals import summary_rows

OTHER = "You review patches for safety. " * 20
ids = pytest.mark.parametrize("name", ["c", None])


def calls_of_read(*given):
    return summary_rows(*given)["tools", "read"].calls


def test_a_call_in_the_place_of_another_counts_and_one_with_a_new_id_does_not():
    def history(call, path):
        return [user("Go"), *tool_step("anthropic", call, {"path": path}, f"{path} is empty. " * 9)]

    first = history("toolu_a", "a.py")
    assert calls_of_read("anthropic", "c", [first, history("toolu_b", "src/app/settings/base.py")]) == 2
    assert calls_of_read("anthropic", "c", [first, history("toolu_b", "a.py")]) == 1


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


def steps(count, format="anthropic", call="toolu_{}_x"):
    return [tool_step(format, call.format(at), {"path": f"{at}.py"}, f"Line {at} of it.\n" * 40) for at in range(count)]


def history(some_steps):
    return [user("Go"), *chain(*some_steps)]


def send(observer, name, messages, format="anthropic", **more):
    """Returns what gives the call its usage."""
    request = body(format, messages, **more)
    call = observer.observe(name, request, format)
    return lambda **response: call.usage(usage(format, len(json.dumps(request)) // 4, 0), response=response or None)


def calls(observer):
    return sum(row.calls or 0 for row in observer.summary().origins.value)


def late_usage(observer, name, every):
    for answer in [send(observer, name, history(every[:end])) for end in range(11)]:
        answer()


def three_tries_at_once(observer, name, every):
    for end in range(11):
        for answer in [send(observer, name, history(every[:end])) for _ in range(3)]:
            answer()


def a_guardrail_beside_each_step(observer, name, every):
    for end in range(11):
        for answer in [send(observer, name, history(every[:end]), system=system) for system in (SYSTEM, OTHER)]:
            answer()


def a_judge_of_the_last_two_steps(observer, name, every):
    for end in range(11):
        send(observer, name, history(every[:end]))()
        send(observer, name, [user("Judge this."), *chain(*every[max(0, end - 2) : end])], system=OTHER)()


def two_agents_on_a_window(observer, name, every):
    for end in range(11):
        send(observer, name, history(every[max(0, end - 3) : end]), system=(SYSTEM, OTHER)[end % 2])()


def a_compaction_that_keeps_two_steps(observer, name, every):
    for end in range(6):
        send(observer, name, history(every[:end]))()
    send(observer, name, [*history(every[:6]), user("Summarise.")], system=OTHER, tools=())()
    for end in range(6, 11):
        send(observer, name, [user("So far: six files were read. " * 30), *chain(*every[4:end])])()


@ids
@pytest.mark.parametrize("call", ["toolu_{}_x", "call_0"])
@pytest.mark.parametrize(
    "traffic",
    [
        late_usage,
        three_tries_at_once,
        a_guardrail_beside_each_step,
        a_judge_of_the_last_two_steps,
        two_agents_on_a_window,
        a_compaction_that_keeps_two_steps,
    ],
)
def test_ten_calls_are_ten(traffic, call, name):
    observer = Observer()
    traffic(observer, name, steps(10, call=call))
    assert calls(observer) == 10


@ids
def test_one_call_that_is_made_again_and_again_counts_each_time(name):
    poll = tool_step("anthropic", "call_0", {"job": "a"}, "pending")
    assert calls_of_read("anthropic", name, [history([poll] * count) for count in range(11)]) == 10


def test_a_history_longer_than_what_is_remembered_counts_once(monkeypatch):
    monkeypatch.setattr(call_totals, "_REMEMBERED", 20)
    observer, every = Observer(), steps(30)
    for end in range(31):
        send(observer, "c", history(every[max(0, end - 20) : end]))()
    assert calls(observer) == 30


def test_a_late_fork_does_not_count_its_start_again():
    observer = Observer()
    send(observer, "first", [*history(steps(200)), user("Why?")])()
    for other in range(20):
        send(observer, f"other {other}", [user(f"Task {other}."), *steps(1, call=f"toolu_{other}_other")[0]])()
    send(observer, "fork", [*history(steps(200)), user("How?")])()
    assert calls(observer) == 220


def test_a_call_counts_though_the_first_request_that_had_it_got_no_cache_counts():
    observer, every = Observer(), steps(1, "openai-chat")
    for at, messages in enumerate([history([]), history(every), [*history(every), user("More.")]]):
        counts = usage("openai-chat", 2_000 + at, 1_024) if at == 2 else {"prompt_tokens": 2_000 + at}
        observer.observe("c", body("openai-chat", messages), "openai-chat").usage(counts)
    assert calls(observer) == 1


def held_by_the_provider(with_answers):
    observer, format = Observer(), "openai-responses"
    for at, (call, _) in enumerate(every := steps(6, format)):
        more = {"previous_response_id": f"resp_{at - 1}"} if at else {}
        request = body(format, every[at - 1][1:] if at else [user("Go")], tools=("read", "search"), **more)
        response = {"id": f"resp_{at}"} | ({"output": [call]} if with_answers else {})
        observer.observe("c", request, format).usage(usage(format, 1_500 + 200 * at, 0), response=response)
    assert {row.called for row in observer.report("c").origins.value} == {None}
    return observer


def test_the_responses_show_the_calls_of_a_history_that_the_provider_holds():
    observer = held_by_the_provider(with_answers=True)
    assert (calls(observer), observer.summary().unusedTools.value.names) == (6, ["search"])


def test_no_tool_is_never_called_where_calls_cannot_be_seen():
    one_shots, forced = Observer(), Observer()
    for at in range(4):
        send(one_shots, None, [user(f"Extract {at}.")])()
        send(forced, "c", history(steps(at)), tool_choice={"type": "any"})()
    for observer in (one_shots, forced, held_by_the_provider(with_answers=False)):
        summary = observer.summary()
        assert summary.unusedTools.status == "Unavailable"
        assert "never called" not in str(summary) + str(observer.reports()[0])


@pytest.mark.parametrize("format", FORMATS)
def test_an_answer_without_a_call_shows_that_no_tool_was_called(format):
    answers = {"openai-chat": {"choices": [{"message": {"content": "Hi"}}]}, "openai-responses": {"output": []}}
    observer = Observer()
    send(observer, "c", [user("Hi")], format, tools=("read", "search"))(**answers.get(format, {"content": []}))
    assert observer.summary().unusedTools.value.count == 2


def summary_with(tools):
    observer = Observer()
    for end in range(3):
        send(observer, "c", history(steps(end)), tools=["read", *tools])()
    return observer.summary()


def described(names, length):
    return [{"name": name, "description": "It does a thing. " * length, "input_schema": {}} for name in names]


def test_larger_built_in_tools_hide_no_idle_server():
    built_in = described("Bash Edit Glob Grep Read Skill Task Write".split(), 60)
    servers = described([f"mcp__{server}__find" for server in ("jira", "slack")], 40)
    text = str(summary_with([*built_in, *servers, *described(["TodoWrite", "WebFetch"], 1)]))
    assert "2 tools were never called: mcp__" in text and "Bash" not in text


def test_thousands_of_idle_tools_are_all_counted():
    letters = "abcdefghijkl"
    summary = summary_with([f"tool_{a}{b}{c}" for a in letters for b in letters for c in letters])
    assert summary.unusedTools.value.count == 12**3
    assert "1,728 tools were never called" in str(summary) and " and others. " in str(summary)
