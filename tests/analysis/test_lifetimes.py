"""What a total miss after a pause is called, for each cache."""

import pytest

from provenance import Observer
from provenance.formats import HostFacts

MARKER = {"cache_control": {"type": "ephemeral"}}
IN_MEMORY = {"prompt_cache_retention": "in_memory"}


def row_after(pause, provider, model, settings=None, response=None):
    observer, history = Observer(), [{"role": "user", "content": "word " * 8_000}]
    for at, read in ((0, 0), (10, 7_936), (10 + pause, 0)):
        body = {"model": model, "messages": history, **(settings or {})}
        counts = {"cached_tokens": read, "cache_write_tokens": 8_000 - read if settings == MARKER else None}
        call = observer.observe("c", body, "openai-chat", at=at, host=HostFacts(provider=provider))
        call.usage({"prompt_tokens": 8_000, "prompt_tokens_details": counts}, response=response)
    row = observer.summary().account.paidAgain.value[0]
    return row.cause, row.lifetimeSeconds, row.longerLifetimeSeconds


@pytest.mark.parametrize(
    ("case", "row"),
    [
        ((900, "openai", "gpt-4o"), ("expired", 300, None)),
        ((900, "openai", "gpt-5"), ("expired", None, None)),
        ((7_200, "openai", "gpt-5"), ("expired", 1_800, None)),
        ((7_200, "azure", "gpt-5", {"prompt_cache_retention": "24h"}), ("expired", 1_800, None)),
        ((900, "openai", "gpt-5", IN_MEMORY), ("expired", 300, 86_400)),
        ((900, "openai", "gpt-5", None, IN_MEMORY), ("expired", 300, 86_400)),
        ((900, "azure", "gpt-5"), ("expired", 300, 86_400)),
        ((900, "openai", "gpt-5.6"), ("unexplained", None, None)),
        ((900, "other", "qwen3-max", MARKER), ("expired", 300, None)),
        ((7_200, "other", "in-house"), ("expired", None, None)),
        ((60, "other", "in-house"), ("unexplained", None, None)),
    ],
)
def test_a_miss_after_a_pause(case, row):
    assert row_after(*case) == row


@pytest.mark.parametrize(("provider", "cause"), [("anthropic", "unexplained"), ("aws", "look_back")])
def test_only_anthropics_own_api_takes_parallel_calls_for_one_block(provider, cause):
    ask = {"role": "user", "content": "word " * 8_000}
    calls = [{"type": "tool_use", "id": f"c{n}", "name": "read", "input": {}} for n in range(12)]
    results = [{"type": "tool_result", "tool_use_id": f"c{n}", "content": "Done."} for n in range(12)]
    observer = Observer()
    for history in ([ask], [ask, {"role": "assistant", "content": calls}, {"role": "user", "content": results}]):
        body = {"model": "claude-opus-5", "messages": history, **MARKER}
        usage = {"input_tokens": 0, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 8_000}
        observer.observe("c", body, "anthropic", host=HostFacts(provider=provider)).usage(usage)
    assert observer.summary().account.paidAgain.value[0].cause == cause
