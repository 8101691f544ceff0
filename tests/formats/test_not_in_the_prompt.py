"""What a request carries besides its prompt gives no finding."""

import json

import pytest

from provenance import Observer
from provenance.formats import HostFacts

ASK = [{"role": "user", "content": "Which files changed?"}]


def kinds(bodies, format, provider=None):
    observer = Observer()
    for body in bodies:
        observer.observe("c", body, format, host=HostFacts(provider=provider))
    return [finding["value"]["kind"] for finding in json.loads(observer.report("c").model_dump_json())["findings"]]


def billed(model, first=True):
    for checksum in ("9b19c", "8b4b5"):
        texts = [f"x-anthropic-billing-header: cc_version=2.1; cch={checksum};", "You review code."]
        system = [{"type": "text", "text": text} for text in (texts if first else texts[::-1])]
        yield {"model": model, "system": system, "messages": ASK}


@pytest.mark.parametrize("provider", ["anthropic", None])
def test_anthropic_strips_the_billing_block(provider):
    assert kinds(billed("claude-opus-5-6"), "anthropic", provider) == []


def test_the_billing_block_is_a_change_anywhere_else():
    assert kinds(billed("claude-opus-5-6", first=False), "anthropic", "anthropic") == ["system_changed"]
    assert kinds(billed("qwen3-coder"), "anthropic") == ["system_changed"]


@pytest.mark.parametrize("key", ["client_metadata", "litellm_trace_id", "requestId", "turn_id", "trace", "tags"])
def test_keys_that_trace_a_request(key):
    assert kinds([{"model": "gpt-5.5", "input": ASK, key: {"turn": n}} for n in range(2)], "openai-responses") == []


@pytest.mark.parametrize("key", ["cache_salt", "lora_id", "repetition_penalty"])
def test_other_unknown_keys_are_settings(key):
    assert kinds([{"model": "m", "messages": ASK, key: n} for n in range(2)], "openai-chat") == ["setting_changed"]


@pytest.mark.parametrize("provider", ["other", "aws"])
def test_another_server_does_not_strip_the_billing_block(provider):
    assert kinds(billed("claude-opus-5-6"), "anthropic", provider) == ["system_changed"]


def test_a_thread_keeps_its_tools_and_system_prompt():
    created = {"system": "You review code.", "tools": [{"name": "read"}], "thread": {"type": "create"}}
    continued = {"thread": {"type": "continue", "previous_message_id": "msg_1"}}
    assert (
        kinds([{"model": "claude-opus-5", "messages": ASK, **each} for each in (created, continued)], "anthropic") == []
    )


def test_a_threads_system_prompt_keeps_its_tokens():
    observer, head = Observer(), {"system": "You review code. " * 1500, "thread": {"type": "create"}}
    for turn in range(3):
        call = observer.observe("c", {"model": "claude-opus-5", "messages": ASK, **head}, "anthropic")
        call.usage({"input_tokens": 6000 + 20 * turn, "cache_read_input_tokens": 0}, response={"id": f"msg_{turn}"})
        head = {"thread": {"type": "continue", "previous_message_id": f"msg_{turn}"}}
    assert "The largest parts of the latest request are: system prompt 99%" in str(observer.report("c"))
