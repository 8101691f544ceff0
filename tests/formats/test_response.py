"""What is read of a response besides the prompt's counts, and of an error."""

import pytest
from anthropic.types import Message
from google.genai.types import GenerateContentResponse
from openai.types.chat import ChatCompletion

from provenance.formats import HostFacts, failure_of, read_usage, response_fields, unread_api
from provenance.reduce.reader import Reader

CHAT = {"prompt_tokens": 1_000, "completion_tokens": 70}
CLAUDE = {"input_tokens": 1_000, "output_tokens": 70}
THOUGHT = {"completion_tokens_details": {"reasoning_tokens": 50}}

OUTPUTS = {
    "OpenAI, whose count has the reasoning": CHAT | THOUGHT | {"total_tokens": 1_070},
    "xAI, whose count lacks it": CHAT | THOUGHT | {"completion_tokens": 20, "total_tokens": 1_070},
    "a gateway that adds reads to the total": CHAT | {"cached_tokens": 600, "total_tokens": 1_670},
    "Responses": CLAUDE | {"input_tokens_details": {}, "output_tokens_details": {"reasoning_tokens": 50}},
    "Anthropic": CLAUDE,
    "Gemini": {"promptTokenCount": 1_000, "candidatesTokenCount": 20, "thoughtsTokenCount": 50},
    "Gemini, cut while it thought": {"prompt_token_count": 1_000, "thoughts_token_count": 70},
    "Converse": {"inputTokens": 1_000, "outputTokens": 70, "cacheReadInputTokens": 0},
    "DeepSeek Harness": {"inputTokens": 1_000, "outputTokens": 70, "reasoningTokens": 50},
    "LangChain": CLAUDE | {"input_token_details": {}, "output_token_details": {"reasoning": 50}},
    "pydantic-ai": CLAUDE | {"cache_read_tokens": 0},
}


@pytest.mark.parametrize("shape", OUTPUTS)
def test_output_includes_reasoning(shape):
    assert read_usage(OUTPUTS[shape]).output == 70


@pytest.mark.parametrize("junk", [None, -1, "70", 10**12])
def test_junk_gives_no_output_and_leaves_the_prompt(junk):
    usage = read_usage(CHAT | {"completion_tokens": junk})
    assert (usage.prompt, usage.output) == (1_000, None)


@pytest.mark.parametrize(
    ("response", "cut"),
    [
        (ChatCompletion.construct(choices=[{"finish_reason": "length"}]), True),
        ({"choices": [{"finish_reason": "stop"}]}, False),
        (Message.construct(stop_reason="model_context_window_exceeded"), True),
        ({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}, True),
        ({"response": {"incomplete_details": {"reason": "max_output_tokens"}}}, True),
        ({"incomplete_details": {"reason": "content_filter"}}, False),
        (GenerateContentResponse(candidates=[{"finish_reason": "MAX_TOKENS"}]), True),
        ({"stopReason": "max_tokens"}, True),
        ({"choices": "length", "delta": 3, "stop_reason": ["length"]}, False),
    ],
)
def test_an_answer_that_was_cut(response, cut):
    assert read_usage(CHAT, response).cut_by_length is cut
    assert read_usage(CHAT, response_fields(response)).cut_by_length is cut


@pytest.mark.parametrize(
    ("usage", "response", "tier"),
    [
        (CHAT, {}, None),
        (CHAT, {"service_tier": "default"}, "standard"),
        (CHAT, {"response": {"service_tier": "flex"}}, "flex"),
        (CHAT, {"service_tier": "a customer's name"}, None),
        (CLAUDE | {"service_tier": "standard", "speed": "fast"}, {}, "fast"),
        (CLAUDE | {"service_tier": "batch", "speed": "standard"}, {}, "batch"),
        ({"promptTokenCount": 9, "trafficType": "ON_DEMAND_PRIORITY"}, {}, "priority"),
        ({"inputTokens": 9}, {"serviceTier": {"type": "flex"}}, "flex"),
    ],
)
def test_the_service_tier(usage, response, tier):
    assert read_usage(usage, response).service_tier == tier


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, b'{"error": {"message": "prompt is too long: 213462 tokens > 200000 maximum"}}'),
        (400, "input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000"),
        (200, {"error": {"code": "context_length_exceeded"}}),
        (400, "This model's maximum context length is 131072 tokens."),
        (400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."),
        (None, ValueError("Input is too long for requested model.")),
        (500, "the request exceeds the available context size"),
        (413, b"\xff"),
    ],
)
def test_refused_as_too_long(status, body):
    assert failure_of(status, body) == "too_long"


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (429, "Too many tokens. Reduce the length of the messages."),
        (413, '{"message": "Request too large on tokens per minute", "code": "rate_limit_exceeded"}'),
        (400, "Invalid 'tools[0].name': string too long."),
        (400, "max_tokens: 300000 > 64000, which is the maximum allowed number of output tokens"),
        (500, None),
    ],
)
def test_other_failures(status, body):
    assert failure_of(status, body) == "failed"


@pytest.mark.parametrize(
    ("method", "path", "keys", "name"),
    [
        ("POST", "/api/chat", ["model", "messages"], "Ollama"),
        ("POST", "/api/chat", ["id", "messages"], None),  # a web application's own
        ("POST", "/v2/chat", ["model"], "Cohere Chat"),
        ("POST", "/v1/responses/compact", [], "OpenAI Responses compaction"),
        ("GET", "/v1/responses", [], "OpenAI Responses over WebSocket"),
        ("GET", "/v1/responses/resp_1", [], None),
        ("POST", "/model/amazon.nova-pro-v1:0/invoke", ["messages"], "Bedrock InvokeModel"),
        ("POST", "/model/amazon.titan-embed-text-v2:0/invoke", ["inputText"], None),
        ("POST", "/model/stability.sd3-5-large-v1:0/invoke", ["prompt"], None),
        ("POST", "/v1/completions", ["prompt"], "Text Completions"),
        ("POST", "/v1/embeddings", ["model", "input"], None),
        ("POST", "/v1/messages/count_tokens", ["model", "messages"], None),
        ("POST", "/anthropic/models/count-tokens:rawPredict", ["messages"], None),
    ],
)
def test_model_traffic_that_is_not_read(method, path, keys, name):
    assert unread_api(method, path, keys) == name


@pytest.mark.parametrize("id", ["resp_1", "resp_" + "a" * 500])
@pytest.mark.parametrize("format", ["openai-responses", "gemini-interactions", "anthropic"])
def test_a_responses_id_is_the_history_of_the_request_that_continues_it(format, id):
    body = {
        "openai-responses": {"input": "Go on.", "previous_response_id": id},
        "gemini-interactions": {"input": "Go on.", "previous_interaction_id": id},
        "anthropic": {"messages": [], "thread": {"type": "continue", "previous_message_id": id}},
    }[format]
    request = Reader(names=True).read({"model": "m", **body}, format, HostFacts(), [], None, 0)
    assert (
        read_usage(CHAT, {"id": id}).response_id == request.server_history != read_usage(CHAT, {"id": "x"}).response_id
    )


def test_a_batch_at_vertex_is_a_batch_though_its_usage_says_on_demand():
    usage = read_usage({"promptTokenCount": 52, "trafficType": "ON_DEMAND"}, {"service_tier": "batch"})
    assert usage.service_tier == "batch"
