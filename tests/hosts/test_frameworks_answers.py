"""What both framework adapters read of an answer, and of a refusal."""

import asyncio

import httpx2
import pytest
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent
from pydantic_ai.models.google_interactions import GoogleInteractionsModel
from pydantic_ai.providers.google import GoogleProvider

from provenance import Observer
from provenance.hosts.pydantic_ai import ProvenanceCapability
from provenance.prices import Price, own_first

from .langchain.agents import chat, config
from .loopback import Reply, respond
from .pydantic_ai.agents import served

FORMATS = ["openai-chat", "openai-responses", "anthropic"]


def answering(status, body, kind=httpx2.AsyncClient):
    return kind(transport=httpx2.MockTransport(lambda _: httpx2.Response(status, json=body)), timeout=60)


def run(llm, observer, **settings):
    agent = Agent(llm, instructions="Be brief.", capabilities=[ProvenanceCapability(observer)])
    asyncio.run(agent.run("Hello.", conversation_id="c", model_settings=settings))


@pytest.mark.parametrize("format", FORMATS)
def test_output(model, observer, format):
    chat(model, format).invoke("Hello.", config(observer))
    list(chat(model, format).stream("Hello.", config(observer)))
    run(served(model, format), observer)
    assert observer.summary().account.outputTokens.value == 3 * 2


def test_a_refusal_as_too_long(model, observer):
    refusal = {"error": {"message": "This model's maximum context length is 8192 tokens."}}
    client = answering(400, refusal, httpx2.Client)
    with pytest.raises(Exception, match="maximum context"):
        ChatOpenAI(base_url=model.url, api_key="x", http_client=client).invoke("Hello.", config(observer))
    with pytest.raises(Exception, match="maximum context"):
        run(served(model, client=answering(400, refusal)), observer)
    assert observer.summary().withoutUsage.value == {"too_long": 2}


@pytest.mark.parametrize(("cache", "rate"), [(True, 1.25), ("12h", 2)])
def test_pydantic_ais_own_setting_for_twelve_hours(model, cache, rate):
    body, _ = respond("openai-responses", Reply(), prompt=2_000, read=0)
    body["usage"]["input_tokens_details"]["cache_write_tokens"] = 2_000
    observer = Observer(price=own_first({"gpt-5.6-sol": Price(input=1, read=0.1, write=1.25)}))
    run(served(model, "openai-responses", "gpt-5.6-sol", answering(200, body)), observer, cache=cache)
    assert observer.summary().account.cost.value == pytest.approx(2_000 * rate / 1e6)


def test_pydantic_ai_on_geminis_interactions(model, observer):
    usage = {"total_input_tokens": 900, "total_output_tokens": 2, "total_thought_tokens": 5}
    steps = [{"type": "model_output", "content": [{"type": "text", "text": "Done."}]}]
    body = {"id": "v1_first", "status": "completed", "steps": steps, "usage": usage}
    for level in ("low", "high"):
        provider = GoogleProvider(api_key="x", base_url=model.url, http_client=answering(200, body))
        run(
            GoogleInteractionsModel("gemini-3-flash", provider=provider),
            observer,
            google_interactions_thinking_level=level,
        )
    report = observer.report("c")
    assert [each.value.name for each in report.findings] == ["thinking_level"]
    assert report.account.outputTokens.value == 14
