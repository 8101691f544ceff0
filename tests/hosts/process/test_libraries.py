"""`init()` under the real client libraries, against a truthful cache."""

import asyncio
import io
import threading

import aiohttp
import botocore.config
import httpx
import openai
import pytest
import requests
import urllib3

import provenance

from ..checks import holds_text, kinds
from ..loopback import Reply
from . import apps

SDKS = [apps.openai_chat, apps.anthropic_messages, apps.genai, apps.genai_on_aiohttp]
BY_HAND = [apps.plain_requests, apps.plain_httpx, apps.plain_aiohttp, apps.plain_urllib]
ON_URLLIB3 = [apps.boto3_converse, apps.boto3_invoke]
TURN = next(apps.turns(False))
STREAMED = apps.chat_body(*TURN) | {"stream": True, "stream_options": {"include_usage": True}}


def summary(observer):
    return observer.summary().model_dump()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("app", SDKS + BY_HAND + ON_URLLIB3)
def test_same_bytes_and_results_and_the_clock_is_named(truthful, observer, app, stream):
    alone = app(truthful.url, True, stream), truthful.sent
    truthful.reset()
    hooked = provenance.init()
    try:
        assert (app(truthful.url, True, stream), truthful.sent) == alone
        truthful.assert_agrees(summary(hooked), fault=True)
        assert not holds_text(hooked)
    finally:
        hooked.close()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("app", SDKS[2:] + BY_HAND + ON_URLLIB3)
def test_a_healthy_program_has_no_finding(truthful, hooked, app, stream):
    truthful.chunked = False
    app(truthful.url, False, stream)
    truthful.assert_agrees(summary(hooked), fault=False)
    assert hooked.summary().findings == []


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("app", BY_HAND)
def test_compressed_streams(truthful, hooked, app, chunked):
    truthful.script, truthful.chunked = lambda body: Reply(gzip=True), chunked
    app(truthful.url, False, True)
    truthful.assert_agrees(summary(hooked), fault=False)


def test_bedrocks_model_comes_from_the_path_and_a_retry_is_one_request(truthful, hooked, monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda _: None)
    truthful.script = lambda body: Reply(status=500 if len(truthful.sent) == 1 else 200)
    client = apps.bedrock(truthful.url, config=botocore.config.Config(retries={"mode": "standard"}))
    client.converse(**apps.converse_body(*TURN))
    [report] = hooked.reports()
    assert (len(truthful.sent), report.requests.current.ordinal.value) == (2, 1)
    assert report.requests.current.model.value == apps.CLAUDE
    assert report.cache.promptTokens.status == "Observed"


def leave_requests(url):
    with requests.post(f"{url}/v1/chat/completions", json=STREAMED, stream=True, timeout=5) as response:
        assert isinstance(response.raw, urllib3.HTTPResponse)
        next(response.iter_content(None))
    return response.raw.closed


def leave_boto3(url):
    stream = apps.bedrock(url).converse_stream(**apps.converse_body(*TURN))["stream"]
    events = iter(stream)
    next(events)
    stream.close()
    return stream._raw_stream.closed


def leave_aiohttp(url):
    async def leave():
        async with aiohttp.request("POST", f"{url}/v1/chat/completions", json=STREAMED) as response:
            await response.content.readline()
        return response.closed

    return asyncio.run(leave())


def leave_openai(url):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="x").chat.completions.create(**STREAMED) as stream:
        next(stream)
    return stream.response.is_closed


@pytest.mark.parametrize("leave", [leave_requests, leave_boto3, leave_aiohttp, leave_openai])
def test_the_first_chunk_is_not_held_and_a_stream_can_be_closed_early(truthful, hooked, leave):
    hold = threading.Event()
    truthful.script = lambda body: Reply(hold=hold)
    assert leave(truthful.url)
    hold.set()
    assert hooked.summary().withoutUsage.value == {"closed_early": 1}


def test_a_chat_stream_that_did_not_ask_for_usage(truthful, hooked):
    client = openai.OpenAI(base_url=f"{truthful.url}/v1", api_key="x")
    list(client.chat.completions.create(**apps.chat_body(*TURN), stream=True))
    assert hooked.summary().withoutUsage.value == {"not_requested": 1}
    assert "include_usage" in str(hooked.summary())


def test_a_failure_reaches_the_caller(truthful, hooked):
    url = truthful.url
    truthful.stop()
    with pytest.raises(requests.ConnectionError):
        requests.post(f"{url}/v1/chat/completions", json=STREAMED)
    assert (hooked.summary().requests.value, hooked.summary().withoutUsage.value) == (1, {})  # it was never answered


def test_a_redirect_in_requests_is_one_request(truthful, hooked):
    moved = Reply(status=307, location="/eu/chat/completions")
    truthful.script = lambda body: moved if len(truthful.sent) % 2 else Reply()
    apps.plain_requests(truthful.url, False)
    truthful.assert_agrees(summary(hooked), fault=False)


def test_a_body_in_a_file_is_left_unread(truthful, hooked):
    requests.post(f"{truthful.url}/v1/chat/completions", data=io.BytesIO(b'{"messages": []}'))
    assert truthful.sent == [b'{"messages": []}']
    assert [finding.value.reason for finding in hooked.summary().findings] == ["unsupported_value"]


def test_converses_tools_are_read_from_the_bytes(truthful, hooked):
    client = apps.bedrock(truthful.url)
    with hooked.conversation("c"):
        for names in ("ab", "ab", "ba"):
            tools = [{"toolSpec": {"name": name, "inputSchema": {"json": {}}}} for name in names]
            client.converse(**apps.converse_body(*TURN), toolConfig={"tools": tools, "toolChoice": {"auto": {}}})
    report = hooked.report("c")
    assert report.requests.current.toolNames.value == ["b", "a"]
    assert kinds(report) == ["tools_reordered", "cache_missed"]


def test_a_program_can_raise_aiohttps_limit_on_a_line(truthful, hooked):
    truthful.script = lambda body: Reply("x" * 2_000_000)

    async def lines():
        async with aiohttp.ClientSession(truthful.url) as session:
            response = await session.post("/v1/chat/completions", json=STREAMED)
            response.content._high_water = 1 << 24
            return [line async for line in response.content]

    assert max(map(len, asyncio.run(lines()))) > 1_000_000


def test_an_aiohttp_response_that_has_arrived_need_not_be_read(truthful, hooked):
    async def unread():
        async with aiohttp.ClientSession(truthful.url) as session:
            response = await session.post("/v1/chat/completions", json=STREAMED)
            await response.content.wait_eof()

    asyncio.run(unread())
    assert hooked.summary().account.promptTokens.value == truthful.cache.log[0].prompt


def test_a_cancelled_request_has_not_failed(truthful, hooked):
    hold = threading.Event()
    truthful.script = lambda body: hold.wait(20) and Reply()

    async def cancelled():
        async with aiohttp.ClientSession(truthful.url) as session:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(session.post("/v1/chat/completions", json=STREAMED), 0.05)

    asyncio.run(cancelled())
    hold.set()
    assert (hooked.summary().requests.value, hooked.summary().withoutUsage.value) == (1, {})


@pytest.mark.parametrize(("compressed", "counted", "missing"), [(False, True, {}), (True, False, {"out_of_reach": 1})])
def test_a_raw_response_that_is_kept_open(truthful, hooked, compressed, counted, missing):
    truthful.script = lambda body: Reply(gzip=compressed)
    with requests.post(f"{truthful.url}/v1/chat/completions", json=apps.chat_body(*TURN), stream=True) as response:
        response.raw.auto_close = False
        response.raw.read()
        found = hooked.summary()
    assert (hasattr(found.account, "promptTokens"), found.withoutUsage.value) == (counted, missing)


def raise_in_httpx(url):
    httpx.Client(event_hooks={"response": [httpx.Response.raise_for_status]}).post(url, json=STREAMED)


def raise_in_aiohttp(url):
    async def post():
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            await session.post(url, json=STREAMED)

    asyncio.run(post())


@pytest.mark.parametrize("send", [raise_in_httpx, raise_in_aiohttp])
def test_a_refusal_that_the_client_raises_while_sending_is_a_refusal(model, hooked, send):
    model.script = lambda body: Reply(status=429)
    with pytest.raises((httpx.HTTPStatusError, aiohttp.ClientResponseError)):
        send(f"{model.url}/v1/chat/completions")
    assert hooked.summary().withoutUsage.value == {"failed": 1}
