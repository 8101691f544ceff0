"""Each tool's log of the same traffic gives the same account, and shows nothing of that traffic."""

import gzip
import json
import re
import tracemalloc
from base64 import b64encode
from datetime import UTC, datetime
from email.utils import formatdate

import pytest
import yaml
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.usage import RequestUsage

from provenance.cli.explain import readers

from ...simulator import MarkerCache, PrefixCache
from .logs import RULES, SUMMARY, claude, clock, clock_log, figures, found, gpt, history, lines, served, without

URL = "https://api.anthropic.com/v1/messages?key=PRIVATE"
HEADERS = {"X-Api-Key": "PRIVATE", "Anthropic-Beta": "PRIVATE-2026"}
BEDROCK_MODEL = "global.anthropic.claude-sonnet-4-5-20250929-v1:0"


def iso(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


def message(item):
    return {"type": "message", "content": [{"type": "text", "text": "PRIVATE"}], "usage": item["usage"]}


def events(item):
    closing = {"type": "message_delta", "usage": {"output_tokens": 9}}
    return [{"type": "message_start", "message": message(item)}, closing, {"type": "message_stop"}]


def stream(item):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events(item))


def har(log):
    def entry(item, url=URL, method="POST", status=200):
        headers = [{"name": name, "value": value} for name, value in HEADERS.items()]
        request = {"method": method, "url": url, "headers": headers, "postData": {"text": json.dumps(item["request"])}}
        content = {"text": b64encode(stream(item).encode()).decode(), "encoding": "base64"}
        response = {"status": status, "headers": [{"name": "content-encoding", "value": "gzip"}], "content": content}
        return {"startedDateTime": iso(item["at"]), "request": request, "response": response, "timings": {"dns": -1}}

    others = [entry(log[0], URL.replace("?", "/count_tokens?")), entry(log[0], method="OPTIONS")]
    return json.dumps({"log": {"entries": [*map(entry, log), *others, entry(log[0], status=307)]}}, indent=1)


def cassette(log, encode):
    def interaction(item):
        headers = {name: [value] for name, value in HEADERS.items()}
        request = {"method": "POST", "uri": URL, "headers": headers, "body": json.dumps(item["request"])}
        headers = {"Date": [formatdate(item["at"], usegmt=True)], "Content-Encoding": ["gzip"]}
        response = {"status": {"code": 200}, "headers": headers, "body": {"string": encode(stream(item))}}
        return {"request": request, "response": response}

    return {"interactions": [interaction(item) for item in log], "version": 1}


def pair(item, streamed=False):
    request = {"timestamp": item["at"], "method": "POST", "url": URL, "headers": HEADERS, "body": item["request"]}
    body = {"body_raw": stream(item)} if streamed else {"body": message(item)}
    return {"request": request, "response": {"timestamp": item["at"] + 1, "status_code": 200, **body}}


def litellm(item, **more):
    body, usage = dict(item["request"]), item["usage"]
    read, write = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    details = {"cached_tokens": read, "cache_write_tokens": write}
    usage = {"prompt_tokens": usage["input_tokens"] + read + write, "completion_tokens": usage.get("output_tokens")}
    usage["prompt_tokens_details"] = details
    return {
        "call_type": "anthropic_messages",
        "custom_llm_provider": "anthropic",
        "session_id": "",
        "startTime": item["at"],
        "model": body.pop("model"),
        "messages": [{"role": "system", "content": body.pop("system")}, *body.pop("messages")],
        "model_parameters": body,
        "response": {"usage": usage},
    } | more


def invocation(item, output):
    body = without("model", [item["request"]])[0] | {"anthropic_version": "bedrock-2023-05-31"}
    names = {"input": "input_tokens", "cacheReadInput": "cache_read_input_tokens"}
    names["cacheWriteInput"] = "cache_creation_input_tokens"
    counts = {f"{name}TokenCount": item["usage"][key] for name, key in names.items()}
    return {
        "schemaType": "ModelInvocationLog",
        "timestamp": iso(item["at"]),
        "operation": "InvokeModelWithResponseStream",
        "modelId": f"arn:aws:bedrock:us-east-1:123456789012:inference-profile/{BEDROCK_MODEL}",
        "input": {"inputBodyJson": body, **counts},
        "output": {"outputTokenCount": item["usage"].get("output_tokens"), **output},
    }


def cloudwatch(log):
    return json.dumps({"events": [{"message": json.dumps(invocation(item, {}))} for item in log]})


WRITERS = {
    "HAR": har,
    "VCR": lambda log: yaml.dump(cassette(log, lambda text: gzip.compress(text.encode())), Dumper=yaml.CDumper),
    "VCR as JSON": lambda log: json.dumps(cassette(log, str), indent=4),
    "pairs": lambda log: lines(map(pair, log)),
    "streamed pairs": lambda log: lines(pair(item, streamed=True) for item in log),
    "own, streamed": lambda log: lines(item | {"usage": None, "response": stream(item), "url": URL} for item in log),
    "LiteLLM": lambda log: lines(map(litellm, log)),
    "Bedrock": lambda log: lines(invocation(item, {"outputBodyJson": events(item)}) for item in log),
    "CloudWatch": cloudwatch,
}


@pytest.mark.parametrize("tool", WRITERS)
@pytest.mark.parametrize("step", [1, -1])
def test_a_tools_log_gives_the_same_account(explain, tool, step):
    expected = explain(lines(clock_log()), flags=SUMMARY).json
    content = WRITERS[tool](clock_log()[::step])
    result = explain(content, flags=SUMMARY)
    assert result.status == 0 and figures(result.json) == figures(expected)
    assert result.json["account"]["cost"]["value"] == expected["account"]["cost"]["value"]
    assert result.errors == ("Passed over 3 entries: not a model call.\n" if tool == "HAR" else "")
    shown = explain(content, flags=()).out + explain(content).out
    assert "system prompt changed" in shown and "PRIVATE" not in shown and "123456789012" not in shown


def test_a_failed_attempt_and_its_retry_are_no_change(explain):
    log = [pair(item) for item in served([claude(turn) for turn in range(3)], MarkerCache())]
    failed = log[1] | {"response": {"status_code": 529, "body": {"type": "error"}}}
    log[1]["request"] = log[1]["request"] | {"headers": HEADERS | {"x-stainless-retry-count": "1"}}
    [report] = explain(lines([log[0], failed, *log[1:]])).json
    assert not report["findings"] and report["account"]["requests"]["value"] == 3


@pytest.mark.parametrize(
    ("headers", "retry"),
    [
        ({"X-Stainless-Retry-Count": "0"}, False),
        ({"X-Stainless-Retry-Count": "many"}, False),
        ({"X-Stainless-Retry-Count": "10"}, True),
        ({"amz-sdk-request": "attempt=1; max=5"}, False),
        ({"amz-sdk-request": "ttl=20260101T000000Z; attempt=2; max=5"}, True),
        ([{"name": "Amz-Sdk-Request", "value": "attempt=10"}], True),
        ({"amz-sdk-request": [b"attempt=2; max=5"]}, True),  # as in a cassette of boto3
    ],
)
def test_a_retry_is_known_by_its_clients_header(headers, retry):
    assert readers.read({"request": claude(0), "headers": headers}).host.retry is retry


def test_litellm_entries_that_cannot_be_compared(explain):
    first, *_ = clock_log()
    redacted = litellm(first, messages=[{"role": "user", "content": "redacted-by-litellm"}])
    result = explain(lines([litellm(first), litellm(first, cache_hit=True), litellm(first, call_type="aembedding")]))
    assert result.status == 0 and "own cache" in result.errors and "not a model call" in result.errors
    result = explain(lines([redacted, redacted]))
    assert result.status == 1 and "turn_off_message_logging" in result.errors


def test_one_payload_a_file_is_matched_by_history(explain):
    log = served([claude(2, topic=topic) for topic in "ab"], MarkerCache())
    assert [found(report) for report in explain(*(json.dumps(litellm(item)) for item in log)).json] == [[], []]


@pytest.mark.parametrize("step", [1, -1])
def test_bedrocks_large_bodies_are_taken_from_their_own_files(explain, tmp_path, step):
    (tmp_path / "bucket/data").mkdir(parents=True)
    log = [invocation(item, {}) for item in clock_log()]
    for number, record in enumerate(log[1:]):
        body = json.dumps(record["input"].pop("inputBodyJson")).encode()
        (tmp_path / f"bucket/data/{number}_input.json.gz").write_bytes(gzip.compress(body))
        record["input"]["inputBodyS3Path"] = f"s3://bucket/data/{number}_input.json.gz"
    (tmp_path / "bucket/log.json").write_text(lines(log[::step]))
    result = explain(flags=[*SUMMARY, tmp_path / "bucket"])
    assert (result.status, result.errors) == (0, "")
    assert figures(result.json) == figures(explain(lines(clock_log()), flags=SUMMARY).json)


def test_a_bedrock_call_whose_body_is_elsewhere_is_named(explain):
    result = explain(lines([invocation(clock_log()[0], {}) | {"input": {"inputBodyS3Path": "s3://PRIVATE"}}]))
    assert result.status == 1 and "100 KB" in result.errors and "PRIVATE" not in result.errors


def test_geminis_model_comes_from_the_url(explain):
    turns = [{"role": "user", "parts": [{"text": each["content"]}]} for each in history(2)]
    bodies = [{"systemInstruction": {"parts": [{"text": RULES}]}, "contents": turns[:count]} for count in (1, 3)]
    url = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse"
    log = [
        item | {"usage": None, "url": url, "response": [{"usageMetadata": item["usage"]}]}
        for item in served(bodies, PrefixCache())
    ]
    [report] = explain(lines(log)).json
    assert report["requests"]["current"]["model"]["value"] == "gemini-2.5-flash"
    assert report["account"]["cost"]["value"] > 0


BATCHES = {
    "OpenAI": (
        lambda id, item: {"custom_id": id, "method": "POST", "url": "/v1/chat/completions", "body": item["request"]},
        lambda id, item: {"custom_id": id, "response": {"status_code": 200, "body": message(item)}, "error": None},
    ),
    "Anthropic": (
        lambda id, item: {"custom_id": id, "params": item["request"]},
        lambda id, item: {"custom_id": id, "result": {"type": "succeeded", "message": message(item)}},
    ),
    "Gemini": (
        lambda id, item: {"key": id, "request": item["request"]},
        lambda id, item: {"key": id, "response": message(item)},
    ),
}


@pytest.mark.parametrize("service", BATCHES)
def test_a_batchs_results_are_joined_to_its_requests_at_half_price(explain, service):
    log = without("conversation", without("at", clock_log(gpt if service == "OpenAI" else claude)))
    requests, results = ([write(f"id-{n}", item) for n, item in enumerate(log)] for write in BATCHES[service])
    expected = explain(lines(log), flags=SUMMARY).json
    result = explain(lines(results[::-1]), lines(requests), flags=SUMMARY)
    assert (result.status, result.errors, figures(result.json)) == (0, "", figures(expected))
    assert result.json["account"]["cost"]["value"] == pytest.approx(expected["account"]["cost"]["value"] / 2, rel=0.01)
    assert "give the batch's input file" in explain(lines(results)).errors


def test_a_result_without_its_request_fails_the_gate(explain):
    log = served([claude(turn) for turn in range(4)], MarkerCache())
    requests, results = ([write(f"id-{n}", item) for n, item in enumerate(log)] for write in BATCHES["Anthropic"])
    assert explain(lines(requests), lines(results), flags=["--fail-over", 50]).status == 0
    result = explain(lines(requests[:3]), lines(results), flags=["--fail-over", 50])
    assert result.status == 3 and result.errors.startswith("1.json:4: a batch's result without its request")


def test_a_request_to_bedrock_is_read_whatever_its_operation_is_called(explain):
    log = [invocation(item, {}) | {"operation": "Messages"} for item in clock_log()]
    result = explain(lines([*log, log[-1] | {"operation": "CountTokens"}]), flags=SUMMARY)
    assert (result.json["requests"]["value"], result.errors) == (4, "Passed over 1 entry: not a model call.\n")


def test_bedrocks_batch_output_holds_both(explain):
    log = without("conversation", without("at", clock_log()))
    written = [{"recordId": "1", "modelInput": item["request"], "modelOutput": message(item)} for item in log]
    assert figures(explain(lines(written), flags=SUMMARY).json) == figures(explain(lines(log), flags=SUMMARY).json)


@pytest.mark.parametrize("service", ["Bedrock", "Vertex AI"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_batchs_input_is_not_counted_beside_results_that_repeat_it(explain, service, step):
    log = served([claude(0, topic=topic) for topic in "aabc"], MarkerCache())
    if service == "Bedrock":
        given = [{"recordId": str(number), "modelInput": item["request"]} for number, item in enumerate(log)]
        results = [each | {"modelOutput": message(item)} for each, item in zip(given, log, strict=True)]
    else:
        given = [{"request": item["request"]} for item in log]
        results = [{"request": item["request"], "processed_time": iso(1), "response": message(item)} for item in log]
        results = json.loads(json.dumps(results, sort_keys=True).replace('"role"', '"name": null, "role"'))
    both = explain(*[lines(given), lines(results)][::step], flags=SUMMARY)
    assert both.json == explain(lines(results), flags=SUMMARY).json
    assert both.errors == "Passed over 4 entries: the batch's results repeat it.\n"
    assert explain(lines(given), lines(results[1:]), flags=SUMMARY).json["requests"]["value"] == 4


def test_a_batchs_input_is_told_from_a_result_with_another_system_prompt(explain):
    log = served([claude(0, system) for system in ("Be brief. " * 500, "Use a table. " * 500)], MarkerCache())
    given = [{"request": item["request"]} for item in log]
    result = given[1] | {"processed_time": iso(1), "response": message(log[1])}
    assert explain(lines(given), lines([result])).json == explain(lines(given[:1]), lines([result])).json


def spans(ticking, content=True):
    """As pydantic-ai and the OpenTelemetry SDK write them, for a loop of three requests."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))

    def answer(messages, _):
        turn = len(messages) // 2
        usage = RequestUsage(input_tokens=3_000 + 500 * turn)
        usage.cache_read_tokens = 2_500 + 500 * turn if turn and not ticking else 0
        return ModelResponse([ToolCallPart("look", {"turn": turn})] if turn < 2 else [TextPart("Done.")], usage=usage)

    settings = InstrumentationSettings(tracer_provider=provider, include_content=content)
    agent = Agent(FunctionModel(answer), capabilities=[Instrumentation(settings)], name="clerk")
    minutes = iter(range(60))
    agent.instructions(lambda: clock(next(minutes)) if ticking else RULES)

    @agent.tool_plain
    def look(turn: int) -> str:
        return f"PRIVATE result {turn}. " * 100

    agent.run_sync("PRIVATE question")
    return exporter.get_finished_spans()


def otlp(span):
    def value(given):
        return {"intValue": str(given)} if isinstance(given, int) else {"stringValue": str(given)}

    attributes = [{"key": key, "value": value(given)} for key, given in span.attributes.items()]
    return {"spanId": f"{span.context.span_id:x}", "startTimeUnixNano": str(span.start_time), "attributes": attributes}


@pytest.mark.parametrize("ticking", [False, True])
def test_spans_from_the_console_and_as_otlp(explain, ticking):
    recorded = spans(ticking)
    result = explain("\n".join(span.to_json() for span in recorded))
    [report] = result.json
    assert (result.status, result.errors) == (0, "Passed over 3 entries: not a model call.\n")
    assert found(report) == [("system_changed", 2), ("cache_missed", 2)] * ticking
    assert report["account"]["promptTokens"]["value"] == 10_500 and "PRIVATE" not in result.out
    assert ("tool_results", "look") in [(row["origin"], row.get("name")) for row in report["origins"]["value"]]
    exported = {"resourceSpans": [{"scopeSpans": [{"spans": [otlp(span) for span in reversed(recorded)]}]}]}
    assert figures(explain(lines([exported])).json[0]) == figures(report)


def test_spans_show_the_call_of_a_last_answer(explain):
    first_request = next(span for span in spans(ticking=False) if span.name.startswith("chat"))
    flat = {"openinference.span.kind": "LLM", "llm.model_name": "m", "llm.token_count.prompt": 3_000}
    flat |= {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": "Go"}
    flat["llm.tools.0.tool.json_schema"] = json.dumps({"type": "function", "function": {"name": "look"}})
    flat["llm.output_messages.0.message.tool_calls.0.tool_call.function.name"] = "look"
    for log in (first_request.to_json(), lines([{"attributes": flat}])):
        [report] = explain(log).json
        assert [row["calls"] for row in report["origins"]["value"] if row.get("name") == "look"] == [1]


def test_spans_without_content_give_no_all_clear(explain):
    result = explain("\n".join(span.to_json() for span in spans(ticking=True, content=False)))
    assert result.status == 1 and "content capture" in result.errors and not result.out


@pytest.mark.parametrize("model", ["watts-bot", "embedded-help", "ft:gpt-4.1:acme:moderation:1"])
def test_a_chat_model_of_any_name_is_a_model(explain, model):
    result = explain(lines([gpt(0) | {"model": model}, gpt(1) | {"model": model}]), flags=SUMMARY)
    assert (result.status, result.errors, result.json["requests"]["value"]) == (0, "", 2)


@pytest.mark.parametrize("body", [{"to": "123", "text": "Hello"}, "to=123&text=Hello"])
def test_another_services_messages_are_passed_over(explain, body):
    sent = [("chat/completions", gpt(0)), ("messages", body), ("chat/completions", gpt(1))]
    result = explain(lines({"request": {"url": f"https://a.example/v1/{path}", "body": each}} for path, each in sent))
    assert (result.status, result.errors) == (0, "Passed over 1 entry: not a model call.\n")


def test_bedrocks_cache_counts_may_stand_only_beside_the_body(explain):
    bare = [{"outputBodyJson": {"usage": {"input_tokens": item["usage"]["input_tokens"]}}} for item in clock_log()]
    result = explain(lines(map(invocation, clock_log(), bare)), flags=SUMMARY)
    assert figures(result.json) == figures(explain(lines(clock_log()), flags=SUMMARY).json)


@pytest.mark.parametrize("tool", ["LiteLLM", "Bedrock"])
def test_counts_that_were_saved_as_text_are_named_in_any_log(explain, tool):
    result = explain(re.sub(r'(_tokens|TokenCount)": (\d+)', r'\1": "\2"', WRITERS[tool](clock_log())))
    assert result.status == 1 and "text, not numbers" in result.errors


def test_a_model_of_bedrock_is_the_same_by_its_id_and_by_its_arn(explain):
    log = [invocation(item, {}) for item in clock_log()]
    log[1]["modelId"] = BEDROCK_MODEL
    assert explain(lines(log), flags=SUMMARY).json["models"]["value"] == {BEDROCK_MODEL: 4}


def raised(name, message="No."):
    return litellm(clock_log()[0], status="failure", error_information={"error_class": name}, error_str=message)


def answered(response):
    return pair(clock_log()[0]) | {"response": response}


TOO_LONG = {"error": {"message": "prompt is too long: 210000 tokens > 200000 maximum"}}


@pytest.mark.parametrize(
    ("record", "failure"),
    [
        (answered({"status_code": 529}), "failed"),
        (answered({"status_code": 400, "body": TOO_LONG}), "too_long"),
        (answered({"status_code": 200, "body_raw": f"data: {json.dumps(TOO_LONG)}\n\n"}), "too_long"),
        ({"request": claude(0), "response": TOO_LONG}, "too_long"),
        (answered({"status_code": 0}), None),
        (answered(None), None),
        (raised("RateLimitError"), "failed"),
        (raised("BadRequestError", f"AnthropicError - {TOO_LONG}"), "too_long"),
        (raised("Timeout"), None),
        ({"custom_id": "1", "result": {"type": "errored", "error": TOO_LONG}}, "too_long"),
    ],
    ids=range(10),
)
def test_a_refusal_has_its_kind_and_no_response_is_no_refusal(record, failure):
    assert readers.read(record).failure == failure


@pytest.mark.parametrize(
    ("name", "sent", "status"),
    [
        ("Ollama", {"url": "http://localhost:11434/api/chat", "body": gpt(0)}, 200),
        ("Cohere", {"url": "https://api.cohere.com/v2/chat", "body": gpt(0)}, 200),
        ("compaction", {"url": "https://api.openai.com/v1/responses/compact", "body": {"input": []}}, 200),
        ("WebSocket", {"url": "wss://api.openai.com/v1/responses", "method": "GET"}, 101),
    ],
    ids=range(4),
)
def test_model_traffic_that_is_not_read_is_named_and_fails_the_gate(explain, name, sent, status):
    healthy = map(pair, served([claude(turn) for turn in range(4)], MarkerCache()))
    content = lines([*healthy, {"request": sent, "response": {"status_code": status, "body": {"usage": {"a": 1}}}}])
    result = explain(content, flags=SUMMARY)
    assert result.status == 0 and f"{name}" in result.errors and result.json["missing"]["value"] == {"unread": 1}
    assert explain(content, flags=["--fail-over", 50]).status == 3


@pytest.mark.parametrize("indent", [None, 2])
def test_a_har_file_is_streamed(explain, tmp_path, indent):
    log = json.loads(har(clock_log()))["log"]
    image = log["entries"][-2] | {"response": {"content": {"text": "é" + "A" * 200_000}}}
    log = {"version": "1.2", "pages": [{"id": "p"}], "entries": [*log["entries"], *[image] * 300], "comment": ""}
    (tmp_path / "large.har").write_text(json.dumps({"log": log, "_more": 1}, indent=indent))
    expected = explain(lines(clock_log()), flags=SUMMARY).json
    tracemalloc.start()
    result = explain(flags=[tmp_path / "large.har", *SUMMARY])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.status == 0 and figures(result.json) == figures(expected) and peak < 15e6


def test_a_har_files_entry_is_named_by_its_own_line(explain):
    content = har(clock_log()[:2])
    second = [number for number, line in enumerate(content.splitlines()) if "startedDateTime" in line][1]
    assert f"0.json:{second}, entry 2" in explain(content, flags=()).out


@pytest.mark.parametrize("lost", [1, 4, 8, 12, 300])
def test_a_har_file_that_is_cut_short_says_so_and_keeps_its_entries(explain, lost):
    result = explain(har(clock_log())[:-lost], flags=SUMMARY)
    assert result.status == 1 and "cut short" in result.errors and result.json["requests"]["value"] == 4


def test_running_out_of_memory_is_a_clear_error(explain, monkeypatch):
    monkeypatch.setattr(readers.plain, "read", lambda _: bytes(1 << 62))
    result = explain(lines(clock_log()))
    assert result.status == 1 and result.errors.startswith("provenance: out of memory")


LANGFUSE = {"id": "1", "traceId": "2", "type": "GENERATION", "model": "m", "input": [{"role": "user", "content": "x"}]}


@pytest.mark.parametrize(
    ("record", "tool"),
    [
        (LANGFUSE, "Langfuse"),
        ({"data": [LANGFUSE], "meta": {}}, "Langfuse"),
        ({"id": "1", "run_type": "llm", "inputs": {"messages": []}}, "LangSmith"),
        ({"timestamp": iso(1), "type": "response_item", "payload": {}}, "Codex"),
        ({"type": "assistant", "message": {}, "session_id": "1", "uuid": "2"}, "~/.claude/projects"),
        ({"context": {"span_id": "1"}, "attributes": {"ai.prompt.messages": "[]"}}, "AI SDK"),
    ],
    ids=range(6),
)
def test_the_log_of_a_tool_that_is_not_read_is_named(explain, record, tool):
    result = explain(lines([record] * 3))
    first, _ = result.errors.splitlines()
    assert result.status == 1 and tool in first and "which is not read. " in first


INTERACTIONS = "https://generativelanguage.googleapis.com/v1beta/interactions"


def interactions(streamed):
    """A chain that the provider holds, with a clock in its system prompt."""
    for turn in range(3):
        body = {"model": "gemini-2.5-flash", "system_instruction": clock(turn), "input": {"type": "text", "text": "Go"}}
        body |= {"previous_interaction_id": f"id-{turn - 1}"} if turn else {}
        usage = {"total_input_tokens": 3_000 + 50 * turn, "total_cached_tokens": 0, "total_output_tokens": 40}
        response = {"id": f"id-{turn}", "status": "completed", "usage": usage}
        event = json.dumps({"event_type": "interaction.completed", "interaction": response})
        yield turn, body, f"event: interaction.completed\ndata: {event}\n\n" if streamed else json.dumps(response)


def as_har(turn, body, answer):
    request = {"method": "POST", "url": INTERACTIONS, "postData": {"text": json.dumps(body)}}
    return {"startedDateTime": iso(turn), "request": request, "response": {"status": 200, "content": {"text": answer}}}


def as_span(turn, body, answer):
    attributes = {"openinference.span.kind": "LLM", "input.value": json.dumps(body), "output.value": answer}
    return {"start_time": iso(turn), "attributes": attributes}


EXCHANGES = {
    "own": lambda turn, body, answer: {"request": body, "response": answer},
    "beside the body": lambda turn, body, answer: body | {"response": answer},
    "pairs": lambda turn, body, answer: {"request": {"url": INTERACTIONS, "body": body}, "response": {"body": answer}},
    "VCR": lambda turn, body, answer: {
        "request": {"uri": INTERACTIONS, "body": json.dumps(body)},
        "response": {"body": {"string": answer}},
    },
    "HAR": as_har,
    "OpenInference": as_span,
}


@pytest.mark.parametrize(
    ("kind", "streamed"), [*((kind, False) for kind in EXCHANGES), ("own", True), ("HAR", True)], ids=str
)
def test_a_chain_of_geminis_interactions_is_one_conversation_with_its_output(explain, kind, streamed):
    result = explain(lines(EXCHANGES[kind](*each) for each in interactions(streamed)))
    [report] = result.json
    assert result.status == 0 and ("system_changed", 2) in found(report)
    assert [report["account"][key]["value"] for key in ("promptTokens", "outputTokens")] == [9_150, 120]


@pytest.mark.parametrize("tool", WRITERS)
def test_a_tools_log_has_its_output_tokens(explain, tool):
    log = [item | {"usage": item["usage"] | {"output_tokens": 9}} for item in clock_log()]
    assert explain(WRITERS[tool](log), flags=SUMMARY).json["account"]["outputTokens"]["value"] == 36
