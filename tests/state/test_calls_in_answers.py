"""The calls that an answer shows, in each provider's shape, and the tools of which no answer can tell."""

import pytest

from provenance import Observer
from provenance.formats import by_tool, tools_called
from provenance.hosts.http.scan import read_response
from provenance.prices import Price

from ..builders.bodies import SYSTEM, body, tool_step, usage, user
from ..builders.streams import sse
from .test_call_totals import OTHER, described, history, send, steps, summary_with

FUNCTION = {"type": "function", "name": "idle", "description": "It is not needed. " * 20, "parameters": {}}
NAMESPACE = {"type": "namespace", "name": "crm", "description": "Customers.", "tools": [FUNCTION | {"name": "find"}]}
[ANTHROPICS] = described(["idle"], 20)


def answered(format, tools, response):
    observer, request = Observer(), body(format, [user("Go")]) | {"tools": tools}
    observer.observe("c", request, format).usage(usage(format, 20_000, 0), response=response)
    return observer


def calls_by_name(account):
    return {row.name: row.calls for row in account.origins.value if row.origin == "tools"}


@pytest.mark.parametrize(
    ("tool", "call", "name", "calls"),
    [
        (NAMESPACE, {"type": "function_call", "namespace": "crm", "name": "find"}, "crm", 1),
        (NAMESPACE, {"type": "message"}, "crm", 0),
        ({"type": "web_search"}, {"type": "web_search_call"}, "web_search", 1),
        ({"type": "web_search_preview"}, {"type": "web_search_call"}, "web_search_preview", None),
        ({"type": "computer_use_preview"}, {"type": "computer_call"}, "computer_use_preview", None),
        (
            {"type": "mcp_toolset", "mcp_server_name": "jira"},
            {"type": "mcp_tool_use", "server_name": "jira", "name": "find"},
            "jira",
            1,
        ),
        (
            {"type": "code_execution_20250825", "name": "code_execution"},
            {"type": "server_tool_use", "name": "bash_code_execution"},
            "code_execution",
            None,
        ),
    ],
)
def test_a_tool_whose_calls_go_by_another_name_is_not_taken_for_unused(tool, call, name, calls):
    if call["type"].endswith("tool_use"):
        observer = answered("anthropic", [ANTHROPICS, tool], {"content": [call]})
    else:
        observer = answered("openai-responses", [FUNCTION, tool], {"output": [call]})
    assert calls_by_name(observer.summary()) == calls_by_name(observer.report("c")) == {"idle": 0, name: calls}
    assert observer.summary().unusedTools.value.count == 1 + (calls == 0)


def test_googles_search_leaves_no_call():
    observer = answered("gemini", [{"googleSearch": {}}], {"candidates": [{"content": {"parts": [{"text": "Hi"}]}}]})
    assert observer.summary().unusedTools.status == "Unavailable"


def test_parallel_calls_of_a_last_answer_all_count():
    made = [{"type": "function_call", "name": "idle", "call_id": f"call_{at}"} for at in range(5)]
    observer = answered("openai-responses", [FUNCTION], {"output": made})
    assert calls_by_name(observer.summary()) == calls_by_name(observer.report("c")) == {"idle": 5}


def chat_delta(index, **more):
    return {"choices": [{"delta": {"tool_calls": [{"index": index, "function": {"name": "read"}, **more}]}}]}


ITEMS = [{"type": "function_call", "name": "read", "id": f"fc_{at}", "call_id": f"call_{at}"} for at in range(2)]
PARTS = [{"functionCall": {"name": "read"}}] * 2
CHAT_END = {"usage": usage("openai-chat", 2_000, 0)}


@pytest.mark.parametrize(
    "events",
    [
        [chat_delta(0, id="a"), chat_delta(0), chat_delta(1, id="b"), chat_delta(1), CHAT_END],
        [
            *({"item": item} for item in ITEMS * 2),
            {"response": {"output": ITEMS, "usage": usage("openai-responses", 2_000, 0)}},
        ],
        [{"candidates": [{"content": {"parts": PARTS}}], "usageMetadata": usage("gemini", 2_000, 0)}],
    ],
)
def test_a_stream_counts_each_call_once_however_often_it_names_it(events):
    assert by_tool(tools_called(read_response(sse(*events)).response)) == {"read": 2}


def test_an_event_too_long_to_read_may_have_held_a_call():
    long_call = chat_delta(0, id="a")
    long_call["choices"][0]["delta"]["tool_calls"][0]["function"]["arguments"] = "x" * 200_000
    assert tools_called(read_response(sse(long_call, CHAT_END)).response) is None


@pytest.mark.parametrize("name", ["c", None])
def test_the_call_that_hands_back_to_an_earlier_agent_counts(name):
    observer, messages = Observer(), [user("Go")]
    for at, (system, handoff) in enumerate([(SYSTEM, "to_fixer"), (OTHER, "to_reviewer"), (SYSTEM, "to_fixer")]):
        call, result = tool_step("anthropic", f"toolu_{at}_back", {})
        call["content"][-1]["name"] = handoff
        for step in (steps(3)[at], [call, result]):
            send(observer, name, messages, system=system, tools=("read", handoff))()
            messages = messages + step
    assert calls_by_name(observer.summary()) == {"read": 3, "to_fixer": 1, "to_reviewer": 1}


@pytest.mark.parametrize(
    ("format", "config"),
    [
        ("gemini", {"functionCallingConfig": {"mode": "ANY"}}),
        ("bedrock-converse", {"toolChoice": {"any": {}}}),
        ("bedrock-converse", {"toolChoice": {"tool": {"name": "search"}}}),
    ],
)
def test_a_forced_call_is_in_the_answer_that_was_not_seen(format, config):
    observer = Observer()
    for end in range(4):
        request = body(format, history(steps(end, format)), tools=("read", "search"))
        request["toolConfig"] = request.get("toolConfig", {}) | config
        observer.observe("c", request, format).usage(usage(format, 2_000 + 300 * end, 0))
    assert observer.summary().unusedTools.status == "Unavailable"


def test_a_users_own_tools_for_goals_are_not_a_hosts():
    assert "3 tools were never called" in str(summary_with(described(["create_goal", "get_goal", "update_goal"], 40)))


def test_a_stream_with_a_server_side_tool_costs_what_the_whole_answer_does():
    first = {"input_tokens": 2_000, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    sums = first | {"input_tokens": 90_000, "output_tokens": 500, "server_tool_use": {"web_search_requests": 3}}
    search = {"content_block": {"type": "server_tool_use", "name": "web_search"}}
    streamed = read_response(sse({"message": {"usage": first}}, search, {"usage": sums})).usage
    accounts = []
    for counts in (streamed, sums):
        observer = Observer(price=lambda *_: Price(input=3, read=0.3))
        observer.observe("c", body("anthropic", [user("Go")]), "anthropic").usage(counts)
        accounts.append(observer.summary().account)
    assert [each.promptTokens.value for each in accounts] == [2_000, 90_000]
    assert [each.cost.value for each in accounts] == [pytest.approx(0.27)] * 2
