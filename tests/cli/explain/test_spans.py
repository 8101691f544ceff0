"""Spans that real instrumentation writes for real clients give the account of the requests that were sent."""

import json
from contextlib import ExitStack

import anthropic
import openai
import pytest
from langchain_openai import ChatOpenAI
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from ...hosts.loopback import Model
from .logs import SUMMARY, claude, clock, clock_log, figures, found, gpt, lines


def chat(url, body):
    return openai.OpenAI(base_url=url, api_key="x").chat.completions.create(**body).usage.model_dump()


def responses(url, body):
    system, *history = body["messages"]
    client = openai.OpenAI(base_url=url, api_key="x")
    return client.responses.create(model="gpt-5", instructions=system["content"], input=history).usage.model_dump()


def messages(url, body):
    return anthropic.Anthropic(base_url=url, api_key="x").messages.create(**body).usage.model_dump()


def langchain(url, body):
    model = ChatOpenAI(model="gpt-5", base_url=url, api_key="x").bind_tools(body["tools"])
    return model.invoke(body["messages"]).response_metadata["token_usage"]


@pytest.fixture
def record():
    """Sends requests with a clock in them. Gives the spans, and a log of what was sent."""
    exporter, provider, model = InMemorySpanExporter(), TracerProvider(), Model()
    provider.add_span_processor(SimpleSpanProcessor(exporter))

    def run(send, make, *libraries, turns=range(3), **settings):
        with ExitStack() as cleanup:
            for library in libraries:
                module = pytest.importorskip(f"openinference.instrumentation.{library.lower()}")
                config = pytest.importorskip("openinference.instrumentation").TraceConfig(**settings)
                instrumentor = getattr(module, f"{library}Instrumentor")()
                instrumentor.instrument(tracer_provider=provider, config=config)
                cleanup.callback(instrumentor.uninstrument)
            usages = [send(model.url, make(turn, clock(turn))) for turn in turns]
        sent = [{"request": json.loads(body), "usage": usage} for body, usage in zip(model.sent, usages, strict=True)]
        return "\n".join(span.to_json() for span in exporter.get_finished_spans()), lines(sent)

    run.provider = provider
    yield run
    model.stop()


def bill(summary):
    account = summary["account"]
    rows = [row[:2] for row in figures(summary)[1]]
    return figures(summary)[0][:3], rows, [account[key]["value"] for key in ("cost", "outputTokens")]


@pytest.mark.parametrize(
    ("send", "make", "libraries"),
    [
        (chat, gpt, ["OpenAI"]),
        (responses, gpt, ["OpenAI"]),
        (messages, claude, ["Anthropic"]),
        (langchain, gpt, ["LangChain"]),
        (langchain, gpt, ["LangChain", "OpenAI"]),
    ],
    ids=range(5),
)
def test_openinference(explain, record, send, make, libraries):
    spans, sent = record(send, make, *libraries)
    result = explain(spans, flags=SUMMARY)
    assert result.status == 0 and bill(result.json) == bill(explain(sent, flags=SUMMARY).json)
    assert ("changed", "system_changed") in [row[:2] for row in figures(result.json)[1]]
    assert result.errors == "Passed over 3 entries: logged twice.\n" * (len(libraries) - 1)
    assert "PRIVATE" not in explain(spans, flags=()).out


def test_hidden_inputs_are_named(explain, record):
    result = explain(record(chat, gpt, "OpenAI", hide_inputs=True)[0])
    assert result.status == 1 and "OPENINFERENCE_HIDE_INPUTS" in result.errors


def test_a_history_that_the_limit_on_attributes_cut_is_named(explain, record):
    result = explain(record(langchain, gpt, "LangChain", turns=[1, 40])[0])
    assert result.status == 1 and "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in result.errors


def test_anthropics_own_spans_keep_their_cache_writes(explain, record, monkeypatch):
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", record.provider)
    monkeypatch.setenv("ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE", "content")
    spans, sent = record(messages, claude)
    assert bill(explain(spans, flags=SUMMARY).json) == bill(explain(sent, flags=SUMMARY).json)


def test_a_clients_span_without_content_is_no_loss_inside_one_that_has_it(explain, record, monkeypatch):
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", record.provider)
    result = explain(record(messages, claude, "Anthropic")[0], flags=SUMMARY)
    assert (result.status, result.errors) == (0, "Passed over 3 entries: logged twice.\n")


def test_a_span_whose_content_was_cut_is_named(explain, record, monkeypatch):
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", record.provider)
    monkeypatch.setenv("ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE", "content")
    monkeypatch.setenv("ANTHROPIC_OPEN_TELEMETRY_TRACES_MAX_CONTENT_BYTES", "11000")
    result = explain(record(messages, claude)[0])
    assert result.status == 1 and "MAX_CONTENT_BYTES" in result.errors


def test_a_large_image_that_openinference_hides_costs_no_request(explain, record):
    def with_image(turn, system):
        image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 40_000}}
        return gpt(turn, system) | {"messages": [{"role": "user", "content": [image, {"type": "text", "text": "?"}]}]}

    spans, _ = record(langchain, with_image, "LangChain")
    assert "__REDACTED__" in spans and explain(spans).status == 0


def span(item, name, start=0, end=5, *, content=True, output=40, **more):
    """In the shapes that LiteLLM 1.115, Logfire 6.3 and OpenLLMetry 0.62 were seen to write."""
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-5"}
    if content:
        said = item["request"]["messages"]
        history = [{"role": each["role"], "parts": [{"type": "text", "text": each["content"]}]} for each in said]
        attributes["gen_ai.input.messages"] = json.dumps(history)
    if output:
        counts = {"input_tokens": item["usage"]["prompt_tokens"], "cache_read.input_tokens": 0, "output_tokens": output}
        attributes |= {f"gen_ai.usage.{key}": count for key, count in counts.items()}
        attributes["gen_ai.response.id"] = f"id-{item['at']}"
    return {
        "name": name,
        "start_time": item["at"] + start,
        "end_time": item["at"] + end,
        "attributes": attributes | more,
    }


def by_litellm(item):
    kind = {"gen_ai.operation.name": "acompletion"}
    return [
        span(item, "litellm_request", **kind),
        span(item, "litellm_request", 6, 7, **kind, **{"litellm.cache_hit": True}),
    ]


def streamed_under_logfire(item):
    opening = span(item, "Message", 0, 1, output=None, request_data="{}", **{"logfire.span_type": "span"})
    closing = span(item, "streaming response", 5, 5, request_data="{}", duration=4, **{"logfire.span_type": "log"})
    return [opening, span(item, "anthropic.messages.create", 0.5, 4.9, content=False), closing]


def streamed_under_openllmetry(item):
    return [span(item, "anthropic.messages.create", 1, 4, content=False), span(item, "anthropic.chat", output=41)]


SPANS = [by_litellm, streamed_under_logfire, streamed_under_openllmetry]


@pytest.mark.parametrize("write", SPANS)
def test_each_call_counts_once_however_many_spans_it_has(explain, write):
    result = explain(lines(each for item in clock_log(gpt) for each in write(item)), flags=SUMMARY)
    assert (result.status, result.json["requests"]["value"], result.json["missing"]["value"]) == (0, 4, {})
    assert figures(result.json)[0][:2] == figures(explain(lines(clock_log(gpt)), flags=SUMMARY).json)[0][:2]
    assert ("system_changed", 3) in found(result.json)


def test_a_span_without_content_that_no_other_span_repeats_is_a_loss(explain):
    log = [span(item, "chat", content=number != 1) for number, item in enumerate(clock_log(gpt))]
    result = explain(lines(log), flags=SUMMARY)
    assert result.status == 1 and result.errors.startswith("0.json:2: the span has no gen_ai.input.messages")
    assert result.json["missing"]["value"] == {"record": 1}
