"""Bills, worked out by hand from the sellers' lists. Figures are in millionths of a dollar."""

import re
from datetime import datetime

import pytest
from genai_prices.data import providers

from provenance import Observer
from provenance.formats import HostFacts, provider_of
from provenance.prices import Price, installed, own_first

NOW = datetime.fromisoformat("2026-11-02T12:00:00Z").timestamp()
ASK = [{"role": "user", "content": "Which files changed?"}]
HOUR = {"type": "ephemeral", "ttl": "1h"}


def chat_usage(prompt, read=0, write=None, output=0):
    details = {"cached_tokens": read, "cache_write_tokens": write}
    return {"prompt_tokens": prompt, "completion_tokens": output, "prompt_tokens_details": details}


def entries(host, calls, price=None):
    """`calls` are a body, its usage and its response."""
    found = []
    observer = Observer(price=price or installed(), on_request=found.append)
    for number, (body, usage, response) in enumerate(calls):
        call = observer.observe("c", body, "openai-chat", at=NOW + number, host=HostFacts(provider=provider_of(host)))
        call.usage(usage, response=response)
    return found


def cost(host, model, usage, response=None, **settings):
    [entry] = entries(host, [({"model": model, "messages": ASK, **settings}, usage, response)])
    return pytest.approx(entry.cost * 1e6)


def test_each_seller_has_its_own_price():
    assert cost("api.cerebras.ai", "gpt-oss-120b", chat_usage(1_000)) == 350
    assert cost("api.groq.com", "openai/gpt-oss-120b", chat_usage(1_000)) == 150
    assert cost("router.huggingface.co", "openai/gpt-oss-120b:groq", chat_usage(1_000)) == 150


def host_of(seller):
    plain = re.fullmatch(r"https://([\w.-]+)(\(.*)?", seller.api_pattern.replace("\\.", "."))
    return plain and not plain[1].endswith(".") and plain[1]


def test_a_sellers_word_is_the_librarys():
    words = {seller.id: provider_of(host) for seller in providers if (host := host_of(seller))}
    known = {seller: word for seller, word in words.items() if word != "other"}
    assert len(known) > 20
    assert all(seller.startswith(word) for seller, word in known.items())


@pytest.mark.parametrize(("tier", "share"), [("default", 1), ("flex", 0.5), ("priority", 2), ("batch", 0.5)])
def test_the_service_tier_that_served(tier, share):
    assert cost("api.openai.com", "gpt-5", chat_usage(3_000, 2_000), {"service_tier": tier}) == share * (1_250 + 250)


def test_claudes_fast_mode():
    assert (
        cost(
            "api.anthropic.com",
            "claude-opus-5",
            {"input_tokens": 1_000, "speed": "fast"} | {"cache_read_input_tokens": 0},
        )
        == 10_000
    )


def test_geminis_batch_reads_at_the_full_read_price():
    usage = {"promptTokenCount": 3_000, "cachedContentTokenCount": 2_000}
    assert cost("generativelanguage.googleapis.com", "gemini-2.5-pro", usage, {"service_tier": "batch"}) == 625 + 250


@pytest.mark.parametrize(
    ("host", "model", "settings", "rate"),
    [
        ("api.openai.com", "gpt-5.6-sol", {}, 1.25 * 4),
        ("api.openai.com", "gpt-5.6-sol", {"prompt_cache_retention": "24h"}, 1.25 * 4),
        ("api.openai.com", "gpt-5.6-sol", {"prompt_cache_options": {"ttl": "12h"}}, 2 * 4),
        ("openrouter.ai", "anthropic/claude-sonnet-4.5", {"cache_control": HOUR}, 2 * 3),
        ("api.moonshot.ai", "kimi-k3", {"prompt_cache_options": {"ttl": "1h"}}, 6),
    ],
)
def test_a_write_has_the_price_of_its_lifetime(host, model, settings, rate):
    assert cost(host, model, chat_usage(2_000, 0, 2_000), **settings) == 2_000 * rate


def test_openrouters_gemini_bills_a_fee_and_a_read_for_the_same_tokens():
    assert cost("openrouter.ai", "google/gemini-2.5-flash", chat_usage(2_168, 2_161, 2_161)) == 247.013333


def test_later_rounds_of_a_server_side_tool_are_billed():
    first = {"type": "message", "input_tokens": 1_000, "cache_read_input_tokens": 0}
    later = {"type": "message", "input_tokens": 4_000, "cache_read_input_tokens": 0}
    assert cost("api.anthropic.com", "claude-opus-5", {"input_tokens": 5_000, "iterations": [first, later]}) == 25_000


def test_what_geminis_own_tools_return_is_billed():
    usage = {"promptTokenCount": 1_000, "toolUsePromptTokenCount": 3_000}
    assert cost("generativelanguage.googleapis.com", "gemini-2.5-pro", usage) == 4_000 * 1.25


@pytest.mark.parametrize(("marked", "rate"), [(True, 1.25), (False, 1)])
def test_unmarked_tokens_cost_what_they_were_billed(marked, rate):
    first = {"model": "claude-sonnet-4-5", "messages": [{"role": "user", "content": "word " * 8_000}]}
    second = first | ({"cache_control": {"type": "ephemeral"}} if marked else {})
    calls = [(first, chat_usage(8_000, 0, 0), None), (second, chat_usage(8_000, 0, 8_000 * marked), None)]
    price = own_first({"claude-sonnet-4-5": Price(input=1, read=0.1, write=1.25)})
    [row] = entries("openrouter.ai", calls, price)[1].paidAgain
    assert (row.cause, row.cost * 1e6) == ("no_marker", pytest.approx(8_000 * (rate - 0.1)))


def test_the_tier_that_was_asked_for_counts_unless_the_response_names_another():
    assert cost("api.openai.com", "gpt-5", chat_usage(1_000), service_tier="flex") == 625
    assert cost("api.openai.com", "gpt-5", chat_usage(1_000), {"service_tier": "default"}, service_tier="flex") == 1_250
