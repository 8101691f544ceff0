"""Gemini's Interactions API, with the bodies that Google's own client sends."""

import json

import httpx
import pytest
from google import genai

from provenance import Observer
from provenance.formats import read_usage, recognise, route

SYSTEM = "You review code, and you say what you find. " * 700
TOOLS = [{"type": "function", "name": "read", "parameters": {"type": "object"}}]
USAGE = {"total_input_tokens": 9_000, "total_output_tokens": 20, "total_thought_tokens": 50}
ASK = {"type": "user_input", "content": [{"type": "text", "text": "Read a.py."}]}
STEPS = [
    ASK,
    {"type": "thought", "signature": "c2ln" * 200},
    {"type": "function_call", "id": "call_1", "name": "read", "arguments": {"path": "a.py"}},
    {"type": "function_result", "call_id": "call_1", "result": {"lines": "print(1)\n" * 900}},
    {"type": "model_output", "content": [{"type": "text", "text": "It prints. " * 90}]},
]


def create(**arguments):
    """What the client sent, and what it made of the answer."""
    sent = []

    def serve(request):
        sent.append(request)
        return httpx.Response(200, json={"id": "v1_first", "status": "incomplete", "usage": USAGE})

    options = {"httpx_client": httpx.Client(transport=httpx.MockTransport(serve)), "base_url": "http://127.0.0.1:9"}
    client = genai.Client(api_key="dummy", http_options=options)
    answer = client.interactions.create(**{"model": "gemini-3-flash", "system_instruction": SYSTEM} | arguments)
    assert route(sent[0].url.path).format == "gemini-interactions"
    return json.loads(sent[0].content), answer


def report_of(*requests):
    observer = Observer()
    for arguments in requests:
        body, answer = create(tools=TOOLS, **arguments)
        assert recognise(body) == "gemini-interactions"
        observer.observe("c", body, "gemini-interactions").usage(answer.usage, response=answer)
    return observer.report("c")


def changes(report):
    return [(each.value.kind, each.value.name) for each in report.findings if "changed" in each.value.kind]


def test_usage():
    _, answer = create(input="Hello.")
    usage = read_usage(answer.usage, answer)
    assert (usage.prompt, usage.read, usage.output, usage.cut_by_length) == (9_000, 0, 70, True)
    assert read_usage(USAGE | {"initial_input_tokens": 4_000}).sums_rounds


def test_steps_have_their_origins():
    origins = {(row.origin, row.name) for row in report_of({"input": STEPS}).origins.value}
    assert origins >= {("system", None), ("tool_results", "read"), ("reasoning", None), ("assistant", None)}


@pytest.mark.parametrize("first", ["Read a.py.", ASK["content"], ASK["content"][0], [ASK]])
def test_every_form_of_input_is_continued(first):
    observer = Observer()
    for given in (first, STEPS):
        observer.observe("c", create(input=given)[0], "gemini-interactions")
    assert changes(observer.report("c")) == []


@pytest.mark.parametrize(
    ("later", "change"),
    [
        ({"system_instruction": f"It is noon. {SYSTEM}"}, ("system_changed", None)),
        ({"generation_config": {"thinking_level": "high"}}, ("setting_changed", "thinking_level")),
        ({"cache_control": {"mode": "off"}}, ("setting_changed", "cacheControl")),
    ],
)
def test_a_change_while_the_provider_holds_the_history(later, change):
    report = report_of({"input": "Hello."}, {"input": "Go on.", "previous_interaction_id": "v1_first", **later})
    assert changes(report) == [change]


def test_the_simplest_body_is_known_by_its_usage():
    assert recognise({"model": "gemini-3-flash", "input": "Hello."}, USAGE) == "gemini-interactions"
