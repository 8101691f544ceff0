"""Small programs on the real client libraries, which know nothing of the observer.

Each talks for three turns, and returns what it was told. As a script: `apps.py NAME URL [clock]`.
"""

import asyncio
import json
import sys

RULES = " ".join(f"Rule {number}: zebra-marker." for number in range(1200))
CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
MARKER = {"cache_control": {"type": "ephemeral"}}


def turns(clock):
    """The system prompt, and the history as roles and texts."""
    history = []
    for turn in range(3):
        history.append(("user", f"Question {turn}. " + f"Detail {turn}. " * 100))
        yield f"It is 09:0{turn if clock else 0}. {RULES}", list(history)
        history.append(("assistant", "Done."))


def chat_body(system, history):
    messages = [{"role": role, "content": text} for role, text in [("system", system), *history]]
    return {"model": "gpt-4.1", "messages": messages}


def anthropic_body(system, history):
    messages = [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in history]
    messages[-1]["content"][0] |= MARKER
    return {"max_tokens": 9, "system": system, "messages": messages}


def openai_chat(url, clock, stream=False):
    import openai

    more = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    with openai.OpenAI(base_url=f"{url}/v1", api_key="x") as client:
        return [list(client.chat.completions.create(**chat_body(*turn), **more)) for turn in turns(clock)]


def anthropic_messages(url, clock, stream=False):
    import anthropic

    async def talk():
        async with anthropic.AsyncAnthropic(base_url=url, api_key="x") as client:
            for turn in turns(clock):
                answer = await client.messages.create(model="claude-sonnet-4-6", stream=stream, **anthropic_body(*turn))
                yield [event async for event in answer] if stream else answer

    return _collected(talk())


def _gemini(url, system, history):
    contents = [{"role": role.replace("assistant", "model"), "parts": [{"text": text}]} for role, text in history]
    return {"model": "gemini-2.5-flash", "contents": contents, "config": {"system_instruction": system}}


def genai(url, clock, stream=False):
    from google import genai

    with genai.Client(api_key="x", http_options={"base_url": url}) as client:
        if stream:
            answers = [list(client.models.generate_content_stream(**_gemini(url, *turn))) for turn in turns(clock)]
        else:
            answers = [[client.models.generate_content(**_gemini(url, *turn))] for turn in turns(clock)]
    return [(each.text, each.usage_metadata) for answer in answers for each in answer]


def genai_on_aiohttp(url, clock, stream=False):
    from google import genai

    async def talk():
        async with genai.Client(api_key="x", http_options={"base_url": url}).aio as client:
            assert client._api_client._use_aiohttp()
            for turn in turns(clock):
                if stream:
                    async for each in await client.models.generate_content_stream(**_gemini(url, *turn)):
                        yield each
                else:
                    yield await client.models.generate_content(**_gemini(url, *turn))

    return [(each.text, each.usage_metadata) for each in _collected(talk())]


def bedrock(url, **options):
    import boto3

    keys = {"aws_access_key_id": "x", "aws_secret_access_key": "x", "region_name": "us-east-1"}
    return boto3.client("bedrock-runtime", endpoint_url=url, **keys, **options)


def converse_body(system, history):
    messages = [{"role": role, "content": [{"text": text}]} for role, text in history]
    messages[-1]["content"].append({"cachePoint": {"type": "default"}})
    return {"modelId": CLAUDE, "system": [{"text": system}], "messages": messages}


def boto3_converse(url, clock, stream=False):
    client = bedrock(url)
    if stream:
        return [list(client.converse_stream(**converse_body(*turn))["stream"]) for turn in turns(clock)]
    return [client.converse(**converse_body(*turn))["output"] for turn in turns(clock)]


def boto3_invoke(url, clock, stream=False):
    client = bedrock(url)
    bodies = [json.dumps(anthropic_body(*turn) | {"anthropic_version": "bedrock-2023-05-31"}) for turn in turns(clock)]
    if stream:
        return [list(client.invoke_model_with_response_stream(modelId=CLAUDE, body=body)["body"]) for body in bodies]
    return [client.invoke_model(modelId=CLAUDE, body=body)["body"].read() for body in bodies]


def _by_hand(turn, stream):
    return chat_body(*turn) | ({"stream": True, "stream_options": {"include_usage": True}} if stream else {})


def plain_requests(url, clock, stream=False):
    import requests

    url += "/v1/chat/completions?key=zebra-marker"
    return [list(requests.post(url, json=_by_hand(turn, stream), stream=stream).iter_lines()) for turn in turns(clock)]


def plain_urllib(url, clock, stream=False):
    import urllib.request

    answers = []
    for turn in turns(clock):
        with urllib.request.urlopen(f"{url}/v1/chat/completions", json.dumps(_by_hand(turn, stream)).encode()) as raw:
            start = bytearray(5)
            answers.append([raw.readinto(start), start, raw.read1(3), *(raw if stream else [raw.read()])])
    return answers


def plain_httpx(url, clock, stream=False):
    import httpx

    answers = []
    with httpx.Client(base_url=url, verify=False) as client:
        for turn in turns(clock):
            with client.stream("POST", "/v1/chat/completions", json=_by_hand(turn, stream)) as response:
                answers.append(list(response.iter_lines()))
    return answers


def plain_aiohttp(url, clock, stream=False):
    import aiohttp

    async def talk():
        async with aiohttp.ClientSession(f"{url}/v1/") as session:
            for turn in turns(clock):
                async with session.post("chat/completions", json=_by_hand(turn, stream)) as response:
                    assert isinstance(response.content, aiohttp.StreamReader)
                    yield [line async for line in response.content] if stream else await response.json()

    return _collected(talk())


def agents_with_handoff(url, clock):
    import agents
    import openai

    async def talk():
        async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="x") as client:
            model, minutes = agents.OpenAIResponsesModel("gpt-4.1", client), iter(range(10))

            def instructions(context, agent):
                return f"It is 09:0{next(minutes) if clock else 0}. {RULES}"

            refunds = agents.Agent("refunds", instructions=instructions, model=model)
            agent = agents.Agent("triage", instructions="Pass people on.", handoffs=[refunds], model=model)
            history = []
            for question in ("I want a refund.", "For order 7.", "Thank you."):
                result = await agents.Runner.run(agent, [*history, {"role": "user", "content": question}])
                agent, history = result.last_agent, result.to_input_list()
                yield agent.name

    return _collected(talk())


def _collected(results):
    async def collect():
        return [each async for each in results]

    return asyncio.run(collect())


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2], "clock" in sys.argv)
