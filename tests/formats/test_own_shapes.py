"""What only one provider's format has."""

import base64
import json
import typing

import httpx
import pytest
from anthropic.types.beta import BetaContentBlockParam, message_create_params
from google import genai
from google.genai import types
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params

from .dialects import SYSTEM, findings, handed_over, origins, report_of, request

LONG = "A line of the page. " * 2_000


def sent_by_google_genai(**arguments):
    sent = []

    def answer(request):
        sent.append(request.content)
        return httpx.Response(200, json={"candidates": [{"content": {"parts": [{"text": "Done."}]}}]})

    options = types.HttpOptions(httpx_client=httpx.Client(transport=httpx.MockTransport(answer)))
    client = genai.Client(api_key="none", vertexai=False, http_options=options)
    client.models.generate_content(**arguments)
    return json.loads(sent[0]) | {"model": arguments["model"]}


@pytest.mark.parametrize(
    "contents",
    [
        "Hello.",
        ["Hello."],
        types.Part(text="Hello."),
        [types.UserContent("Hello."), types.ModelContent(types.Part(text="Hi.", thought_signature=b"\xfb\xff" * 9))],
        ["Hello.", types.Part.from_function_call(name="read", args={"a_b": 1}), "Go on."],
    ],
)
@pytest.mark.parametrize("system", [SYSTEM, [SYSTEM, "Be brief."], types.Part(text=SYSTEM)], ids=type)
def test_geminis_arguments_are_the_request_that_its_client_sends(contents, system):
    config = types.GenerateContentConfig(
        system_instruction=system,
        max_output_tokens=100,
        thinking_config=types.ThinkingConfig(thinking_level="LOW", include_thoughts=True),
        tools=[types.Tool(function_declarations=[types.FunctionDeclaration(name="read")], code_execution={})],
        automatic_function_calling={"disable": True},
    )
    arguments = {"model": "gemini-3-pro", "contents": contents, "config": config}
    report = report_of("gemini", arguments, sent_by_google_genai(**arguments))
    assert [each.value.kind for each in report.findings if each.value.kind != "tools_reordered"] == []
    assert sorted(report.requests.current.toolNames.value) == ["codeExecution", "read"]
    assert report.requests.current.flags.value == {
        "maxOutputTokens": 100,
        "thinkingConfig.thinkingLevel": "low",
        "thinkingConfig.includeThoughts": True,
    }


def test_gemini_in_snake_case_as_litellm_sends_it():
    snake = json.dumps(request("gemini"))
    for key in ["system_instruction", "function_declarations", "function_call", "function_response", "inline_data"]:
        first, second = key.split("_")
        snake = snake.replace(first + second.title(), key)
    assert findings("gemini", request("gemini"), json.loads(snake)) == []


def test_a_python_function_as_geminis_tool_is_not_taken_for_no_tool():
    found = findings("gemini", {"contents": "Hello.", "config": {"tools": [sent_by_google_genai]}})
    assert found == [{"kind": "not_observed", "reason": "unsupported_value"}]


def test_a_lost_thought_signature_is_a_change_of_reasoning():
    signed = request("gemini")
    signed["contents"][1]["parts"][0]["thoughtSignature"] = "c2lnbmVk"
    (found,) = findings("gemini", signed, request("gemini"))
    assert (found["detail"], found["index"]) == ("reasoning", 1)


@pytest.mark.parametrize("way", ["dicts", "objects"])
def test_a_thought_signature_weighs_what_it_holds(way):
    body = request("gemini", reasoning=None, result="A line of the file " * 300)
    body["contents"][1]["parts"][0]["thoughtSignature"] = base64.urlsafe_b64encode(bytes(range(190)) * 30).decode()
    found = origins("gemini", handed_over("gemini", way, body))
    assert found["reasoning", None].tokens == pytest.approx(found["tool_results", "read"].tokens, rel=0.3)


def test_geminis_results_without_ids_are_named_by_their_tool():
    calls = [{"functionCall": {"name": name, "args": {}}} for name in ("read", "search")]
    results = [{"functionResponse": {"name": name, "response": {"out": LONG + name}}} for name in ("read", "search")]
    contents = [{"role": "model", "parts": calls}, {"role": "user", "parts": results}]
    found = origins(
        "gemini", {"contents": contents, "tools": [{"functionDeclarations": [{"name": "read"}, {"name": "search"}]}]}
    )
    assert min(found["tool_results", name].tokens for name in ("read", "search")) > 4_900


@pytest.mark.parametrize(
    ("parts", "name"),
    [
        ([{"executableCode": {"code": "print(1)"}}, {"codeExecutionResult": {"output": LONG}}], "codeExecution"),
        ([{"toolCall": {"id": "1", "args": {}}}, {"toolResponse": {"id": "1", "response": {"out": LONG}}}], None),
    ],
)
def test_what_geminis_own_tools_return_is_a_tool_result(parts, name):
    assert origins("gemini", {"contents": [{"role": "model", "parts": parts}]})["tool_results", name].tokens > 9_900


def test_geminis_continuation_token_is_no_setting():
    assert findings("gemini", request("gemini"), request("gemini") | {"continuationToken": "bmV4dA=="}) == []


def test_converses_own_tool_has_its_name():
    body = request("bedrock-converse")
    body["toolConfig"]["tools"].append({"systemTool": {"name": "nova_grounding"}})
    assert findings("bedrock-converse", request("bedrock-converse"), body)[0]["name"] == "nova_grounding"


def test_text_under_a_guardrail_is_text():
    plain, guarded = request("bedrock-converse"), request("bedrock-converse")
    for blocks in (guarded["system"], guarded["messages"][3]["content"]):
        blocks[0] = {"guardContent": {"text": blocks[0]}}
    assert findings("bedrock-converse", guarded, plain) == []
    assert origins("bedrock-converse", guarded) == origins("bedrock-converse", plain)


@pytest.mark.parametrize(
    ("source", "origin"),
    [({"text": LONG}, "user"), ({"content": [{"text": LONG}]}, "user"), ({"bytes": b"%"}, "media")],
)
def test_a_converse_document_is_text_or_media(source, origin):
    message = {"role": "user", "content": [{"document": {"name": "notes", "source": source}}]}
    assert origins("bedrock-converse", {"messages": [message]})[origin, None].tokens > 9_900


@pytest.mark.parametrize("data", [bytes(30_000), "AAAA" * 10_000], ids=type)
def test_converses_redacted_reasoning_has_a_size(data):
    message = {
        "role": "assistant",
        "content": [{"reasoningContent": {"redactedContent": data}}, {"text": "A" * 30_000}],
    }
    found = origins("bedrock-converse", {"messages": [message]})
    assert found["reasoning", None].tokens == pytest.approx(5_000, rel=0.15)


def anthropics_result_types():
    blocks = [each for each in typing.get_args(BetaContentBlockParam) if hasattr(each, "__required_keys__")]
    types = [typing.get_args(typing.get_type_hints(block)["type"])[0] for block in blocks]
    return [each for each in types if each.endswith("tool_result")]


@pytest.mark.parametrize("kind", anthropics_result_types())
def test_each_of_anthropics_results_is_named_by_its_tool(kind):
    blocks = [{"type": "server_tool_use", "id": "1", "name": "run", "input": {}}]
    blocks += [{"type": kind, "tool_use_id": "1", "content": {"type": "result", "stdout": LONG}}]
    found = origins("anthropic", {"messages": [{"role": "assistant", "content": blocks}], "tools": [{"name": "run"}]})
    assert found["tool_results", "run"].tokens > 9_900


@pytest.mark.parametrize(
    ("format", "parameters"),
    [
        ("anthropic", message_create_params.MessageCreateParamsBase),
        ("openai-chat", completion_create_params.CompletionCreateParamsBase),
        ("openai-responses", response_create_params.ResponseCreateParamsBase),
    ],
)
def test_a_client_has_few_settings_that_we_cannot_name(format, parameters):
    """A new release of the client may add one or two, which then show as `other`."""
    body = request(format)
    keys = parameters.__annotations__.keys() - body.keys()
    found = {key: findings(format, body, body | {key: 1}) for key in keys}
    unnamed = [key for key in keys if found[key] == [{"kind": "setting_changed", "name": "other"}]]
    assert len(unnamed) <= 2, unnamed
