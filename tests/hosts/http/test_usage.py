"""Which counts of a response are final, and what is said when there are none."""

import base64
import json

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from provenance.hosts.http import attach
from provenance.hosts.http.scan import Scanner, read_response

from ...builders.streams import sse
from ..checks import holds_text, kinds
from ..clouds import _aws_event

START = {"input_tokens": 4, "cache_read_input_tokens": 3000, "cache_creation_input_tokens": 90}
NO_CALLS = {"tool_calls": []}
UNCACHED = {"input_tokens": 700, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
GEMINI = {"promptTokenCount": 5000, "cachedContentTokenCount": 4096}
CONVERSE = {"inputTokens": 4, "cacheReadInputTokens": 3000}
CHAT = {"prompt_tokens": 5000, "cached_tokens": 4096}
EDITS = {"applied_edits": [{"type": "clear_tool_uses_20250919", "cleared_input_tokens": 900}]}


def opening(usage):
    return {"type": "message_start", "message": {"usage": usage}}


def gemini_events(text):
    early = {"candidates": [{"content": {"parts": [{"text": text}]}}], "usageMetadata": {"promptTokenCount": 4990}}
    return [early, early, {"candidates": [{"finishReason": "STOP"}], "usageMetadata": GEMINI, "modelVersion": "m"}]


def streams(text):
    """Each with its true usage."""
    delta = _aws_event("contentBlockDelta", {"delta": {"text": text}})
    wrapped = _aws_event("chunk", {"bytes": base64.b64encode(json.dumps(opening(START)).encode()).decode()})
    kimi = {"choices": [{"delta": {"content": text}, "finish_reason": "stop", "usage": CHAT}]}
    return [
        (sse(*gemini_events(text)), GEMINI),
        (json.dumps(gemini_events(text), indent=1).encode(), GEMINI),
        (delta + delta + _aws_event("metadata", {"usage": CONVERSE}), CONVERSE),
        (wrapped + delta, START),
        (sse({"choices": [{"delta": {"content": text}}]}, kimi | {"choices": [{"usage": CHAT}]}), CHAT),
        (sse({"choices": [{"delta": {}}], "usage": {"prompt_tokens": 5000}}, {"choices": [], "usage": CHAT}), CHAT),
    ]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.sampled_from([0, 200_000]), st.integers(1, 400))
def test_any_chunk_size_gives_the_final_counts_once(length, size):
    size *= 100 if length else 1
    for data, usage in streams("x" * length + '"usage": {"prompt_tokens": 7} [DONE]'):
        found = []
        scanner = Scanner(found.append)
        for start in range(0, len(data), size):
            scanner.write(data[start : start + size])
        scanner.end(complete=True)
        assert [answer.usage for answer in found] == [usage]


@pytest.mark.parametrize(("first", "later_input", "later_read"), [(START, 8996, 3000), (UNCACHED, 8300, 6000)])
def test_after_server_side_tools_the_later_rounds_are_kept_apart(first, later_input, later_read):
    search = {"type": "content_block_start", "content_block": {"type": "server_tool_use"}}
    summed = {"type": "message_delta", "usage": {"input_tokens": 9000, "cache_read_input_tokens": 6000}}
    later = {"input_tokens": later_input, "cache_read_input_tokens": later_read, "cache_creation_input_tokens": 0}
    rounds = [each | {"type": "message"} for each in (first, later)]
    assert read_response(sse(opening(first), search, summed)).usage == first | {"iterations": rounds}


@pytest.mark.parametrize("length", [1, 200_000])
def test_the_fields_that_explain_a_miss_are_kept_and_no_others(length):
    whole = {"id": "r", "provider": "Fireworks", "content": "x" * length, "usage": START, "context_management": EDITS}
    kept = {"id": "r", "provider": "Fireworks", "context_management": EDITS}
    assert read_response(json.dumps(whole)).response == kept | (NO_CALLS if length == 1 else {})
    late = {"type": "message_delta", "usage": {"output_tokens": 1}, "context_management": EDITS}
    assert read_response(sse(opening(START), late)).response == {"context_management": EDITS} | NO_CALLS


def client_for(observer, *responses):
    """Each response is a list of chunks."""
    remaining = iter(responses)
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, content=iter(next(remaining))))
    return attach(observer, httpx2.Client(transport=transport, base_url="http://127.0.0.1/v1"))


def test_late_edits_reach_the_account(observer):
    counts = [{"input_tokens": 0, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 9000}]
    counts.append({"input_tokens": 0, "cache_read_input_tokens": 2000, "cache_creation_input_tokens": 6000})
    ends = [{"usage": {}}, {"usage": {}, "context_management": EDITS}]
    client = client_for(observer, *([sse(opening(usage)), sse(end)] for usage, end in zip(counts, ends, strict=True)))
    body = {"model": "claude-sonnet-4-5", "cache_control": {"type": "ephemeral"}, "context_management": {"edits": []}}
    history = [{"role": "user", "content": "word " * 9000}, {"role": "assistant", "content": "Done."}]
    with observer.conversation("c"):
        for messages in (history[:1], [*history, {"role": "user", "content": "More."}]):
            client.post("/messages", json=body | {"messages": messages})
    assert observer.report("c").account.paidAgain.value[0].cause == "server_edit"


def test_gemini_left_before_its_cache_count_is_no_miss(observer):
    client = client_for(observer, [sse(event) for event in gemini_events("Hello")])
    with client.stream("POST", "/models/m:streamGenerateContent", json={"contents": []}) as response:
        next(response.iter_raw())
    assert observer.summary().withoutUsage.value == {"closed_early": 1}


@pytest.mark.parametrize(
    ("chunks", "reasons"),
    [
        ([sse({"error": {"message": "Overloaded"}})], {"failed": 1}),
        ([json.dumps({"a": "x" * 99_000, "usage": CHAT, "b": "x" * 99_000}).encode()], {"out_of_reach": 1}),
        ([b"{}"], {}),
    ],
    ids=range(3),
)
def test_why_usage_is_missing(observer, chunks, reasons):
    client_for(observer, chunks).post("/chat/completions", json={"messages": []})
    assert observer.summary().withoutUsage.value == reasons


def test_a_background_response_gets_its_usage_from_a_later_get(observer):
    queued = {"id": "resp_zebra-marker", "status": "queued", "usage": None}
    done = queued | {"status": "completed", "usage": {"input_tokens": 50, "input_tokens_details": {"cached_tokens": 0}}}
    client = client_for(observer, *([json.dumps(each).encode()] for each in (queued, queued, done, done)))
    client.post("/responses", json={"model": "m", "input": "Hello", "background": True})
    assert observer.summary().withoutUsage.value == {"background": 1}
    assert not holds_text(client.event_hooks)
    for _ in range(3):
        client.get("/responses/resp_zebra-marker")
    summary = observer.summary()
    assert (summary.account.requests.value, summary.account.promptTokens.value) == (1, 50)
    assert not summary.withoutUsage.value.get("background")


def test_other_betas_are_a_change_and_are_not_shown(observer):
    client = client_for(observer, [b"{}"], [b"{}"])
    with observer.conversation("c"):
        for betas in ("one-2025", "one-2025,zebra-marker"):
            client.post("/messages", json={"model": "claude-x", "messages": []}, headers={"anthropic-beta": betas})
    assert len(kinds(observer.report("c"))) == 1
    assert "zebra" not in observer.report("c").model_dump_json()


def interaction(text):
    usage = {"total_input_tokens": 5000, "total_cached_tokens": 4096, "total_output_tokens": 77}
    created = {"event_type": "interaction.created", "interaction": {"id": "v1_a", "status": "in_progress"}}
    steps = [{"type": "model_output", "content": [{"type": "text", "text": text}]}]
    done = {"id": "v1_a", "status": "completed", "steps": steps, "usage": usage}
    step = {"event_type": "step.stop", "usage": usage | {"total_output_tokens": 0}}
    update = step | {"event_type": "interaction.status_update", "status": "in_progress"}
    return [created, step, update, {"interaction": done, "event_type": "interaction.completed"}]


ANSWERS = {
    "/messages": [opening(START | {"output_tokens": 1}), {"type": "message_delta", "usage": {"output_tokens": 77}}],
    "/chat/completions": [{"choices": [{"finish_reason": "stop"}]}, {"usage": CHAT | {"completion_tokens": 77}}],
    "/responses": [
        {"response": {"usage": {"input_tokens": 9, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 77}}}
    ],
    "/models/m:streamGenerateContent": [
        {"candidates": [{"index": 0}], "usageMetadata": GEMINI | {"candidatesTokenCount": 3}},
        {"candidates": [{"finishReason": "STOP"}], "usageMetadata": GEMINI | {"candidatesTokenCount": 77}},
    ],
    "/interactions": interaction("Hello"),
    "/v1beta/interactions": interaction("x" * 200_000),
}


@pytest.mark.parametrize("path", ANSWERS)
def test_a_stream_gives_its_final_output_tokens(observer, path):
    client = client_for(observer, [sse(event) for event in ANSWERS[path]])
    client.post(path, json={"model": "m", "messages": [], "contents": [], "input": "Hello"})
    assert observer.summary().account.outputTokens.value == 77


def test_counts_of_a_response_that_is_still_being_made_are_not_taken(observer):
    early = {"id": "v1_a", "status": "in_progress", "usage": {"total_input_tokens": 900, "total_output_tokens": 3}}
    done = early | {"status": "completed", "usage": early["usage"] | {"total_output_tokens": 77}}
    client = client_for(observer, *([json.dumps(each).encode()] for each in (early, early, done)))
    client.post("/interactions", json={"model": "m", "input": "Hello", "background": True})
    client.get("/interactions/v1_a")
    client.get("/interactions/v1_a")
    assert observer.summary().account.outputTokens.value == 77


def test_a_stream_that_is_left_has_its_prompt_counts_and_no_output():
    assert read_response(sse(opening(START | {"output_tokens": 1}))).usage == START


@pytest.mark.parametrize("length", [1, 200_000])
def test_the_id_and_a_cut_answer_are_found(length):
    assert read_response(sse(*interaction("x" * length))).response["id"] == "v1_a"
    events = [{"choices": [{"delta": {"content": "x" * length}}]}, {"choices": [{"finish_reason": "length"}]}]
    found = read_response(sse(*events, {"id": "c", "usage": CHAT}))
    assert found.response == {"id": "c", "finish_reason": "length"} | (NO_CALLS if length == 1 else {})


@pytest.mark.parametrize(
    ("status", "content", "reason"),
    [
        (400, b'{"error": {"message": "prompt is too long: 210000 tokens > 200000 maximum"}}', "too_long"),
        (400, b'{"error": {"message": "Unknown model."}}', "failed"),
        (200, sse({"type": "error", "code": "context_length_exceeded"}), "too_long"),
    ],
    ids=range(3),
)
def test_a_refusal_as_too_long_is_told_from_others(observer, status, content, reason):
    transport = httpx2.MockTransport(lambda _: httpx2.Response(status, content=iter([content[:9], content[9:]])))
    attach(observer, httpx2.Client(transport=transport)).post("http://127.0.0.1/v1/messages", json={"messages": []})
    assert observer.summary().withoutUsage.value == {reason: 1}


def test_model_traffic_that_is_not_read_is_counted(observer):
    client = client_for(observer, *[[b"{}"]] * 3)
    client.post("http://127.0.0.1/api/chat", json={"text": "any web application's"})
    client.post("http://127.0.0.1/api/chat", json={"model": "m", "messages": []})
    client.get("/responses", headers={"upgrade": "websocket"})
    assert observer.summary().missing.value == {"unread": 2}
