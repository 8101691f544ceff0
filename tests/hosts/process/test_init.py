"""What `init()` hooks, what it leaves alone, and how `close()` undoes it."""

import asyncio
import functools
import subprocess
import sys
import types

import aiohttp
import botocore.httpsession
import httpx
import httpx2
import pytest
import requests

import provenance
from provenance import formats
from provenance.formats.unread import UNREAD
from provenance.hosts.hook.sent import may_be_for_model
from provenance.hosts.http import attach, detach

from . import apps

URL = "http://127.0.0.1/v1/chat/completions"
BODY = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


def mock(handler=None, library=httpx2):
    answer = {"usage": {"prompt_tokens": 50, "prompt_tokens_details": {"cached_tokens": 0}}}
    return library.Client(transport=library.MockTransport(handler or (lambda _: library.Response(200, json=answer))))


def count(observer):
    return observer.summary().requests.value


def hooked_things():
    clients = [httpx.Client, httpx.AsyncClient, httpx2.Client, httpx2.AsyncClient, requests.Session]
    sends = [each.send for each in (*clients, botocore.httpsession.URLLib3Session)]
    return [*sends, aiohttp.ClientSession._request, *sys.meta_path]


@pytest.mark.parametrize("order", [1, -1])
def test_close_puts_everything_back_in_any_order(order):
    before, client = hooked_things(), mock()
    first, second = [provenance.init(), provenance.init(names=False)][::order]
    client.post(URL, json=BODY)
    assert (count(first), count(second)) == (1, 1)
    first.close()
    client.post(URL, json=BODY | {"model": "n"})
    assert (count(first), count(second)) == (0, 2)
    second.close()
    second.close()
    assert hooked_things() == before


def test_a_second_init_gives_the_same_observer(hooked):
    assert provenance.init() is hooked and isinstance(hooked, provenance.Observer)


def test_another_tools_later_wrapper_stays(monkeypatch):
    monkeypatch.setattr(httpx2.Client, "send", httpx2.Client.send)  # to be put back
    observer, seen = provenance.init(), []
    ours = httpx2.Client.send
    httpx2.Client.send = functools.wraps(ours)(lambda *given, **more: seen.append(1) or ours(*given, **more))
    observer.close()
    assert mock().post(URL, json=BODY).is_success
    assert (seen, count(observer)) == ([1], 0)


def test_attach_as_well_counts_once_and_detach_undoes_it(hooked):
    other = provenance.Observer()
    client = attach(other, attach(hooked, mock()))
    client.post(URL, json=BODY)
    assert (count(hooked), count(other), hooked.summary().account.requests.value) == (1, 1, 1)
    detach(hooked, detach(other, client)).post(URL, json=BODY | {"model": "n"})
    assert (count(hooked), count(other), client.event_hooks) == (2, 1, {"request": [], "response": []})


def test_aiohttp_under_httpx_counts_once(truthful, hooked):
    async def through_aiohttp(request):
        async with aiohttp.request("POST", f"{truthful.url}/chat/completions", data=request.content) as response:
            return httpx.Response(200, content=await response.read())

    async def talk():
        transport = httpx.MockTransport(lambda request: asyncio.create_task(through_aiohttp(request)))
        async with httpx.AsyncClient(transport=transport) as client:
            for turn in apps.turns(False):
                await client.post(URL, json=apps.chat_body(*turn))

    asyncio.run(talk())
    truthful.assert_agrees(hooked.summary().model_dump(), fault=False)


def test_an_application_in_the_process_has_its_own_requests_seen(hooked):
    def application(request):
        mock().post("http://127.0.0.1:1/v1/chat/completions", json=BODY | {"model": "upstream"})
        return httpx2.Response(200, json={})

    mock(application).post(URL, json=BODY)
    assert [report.requests.current.model.value for report in hooked.reports()] == ["m", "upstream"]


def test_other_traffic_is_never_read(hooked):
    class Untouchable(httpx2.SyncByteStream):
        def __iter__(self):
            pytest.fail("read")

    class Transport(httpx2.BaseTransport):
        def handle_request(self, request):
            return httpx2.Response(200, stream=Untouchable())

    client = httpx2.Client(transport=Transport())
    for method, path in [("POST", "v1/embeddings"), ("PUT", "v1/messages"), ("GET", "v1/responses/unknown")]:
        response = client.send(httpx2.Request(method, f"http://127.0.0.1/{path}", stream=Untouchable()), stream=True)
        assert "Tee" not in type(response.stream).__name__
    assert count(hooked) == 0


def test_the_quick_test_lets_every_formats_paths_through():
    paths = """/v1/messages /gateway/messages/ /anthropic/models/m:rawPredict /anthropic/models/m:streamRawPredict
        /model/m/invoke /model/m/invoke-with-response-stream /model/m/converse /model/m/converse-stream /v1/responses
        /openai/responses /models/m:generateContent /models/m:streamGenerateContent /chat/completions/
        /v1beta/interactions""".split()
    for format in formats.FORMATS.values():
        assert all(any(map(each.pattern.search, paths)) for each in format.paths), "add the new path to this list"
    assert all(may_be_for_model("POST", path) for path in paths)


def test_the_quick_test_lets_all_unread_traffic_through():
    posts = """/v1/responses/compact /threads/runs /threads/t/runs /v1/completions /completion /v1/complete /v1/batches
        /v1/messages/batches /m:batchGenerateContent /m:rawPredict /model/m/invoke /endpoints/e/invocations /api/chat
        /api/generate /ml/v1/text/chat_stream /v2/chat /v1/conversations/c /aigc/text-generation/generation""".split()
    gets = ["/v1/responses", "/v1/realtime", "/ws/service.BidiGenerateContent"]
    requests = [*(("POST", path) for path in posts), *(("GET", path) for path in gets)]
    assert {formats.unread_api(*each) for each in requests} == {api.name for api in UNREAD}, "add the new path here"
    assert all(may_be_for_model(*each) for each in requests)


def test_an_unknown_version_costs_only_its_own_hook(monkeypatch):
    monkeypatch.setitem(sys.modules, "aiohttp", types.SimpleNamespace(ClientSession=type("ClientSession", (), {})))
    observer = provenance.init()
    mock().post(URL, json=BODY)
    assert (count(observer), observer.unhooked) == (1, ["aiohttp"])
    observer.close()


def test_no_client_is_imported_a_later_import_is_hooked_and_nothing_is_opened():
    program = f"""
import sys, provenance
observer = provenance.init()
assert not {{"httpx", "httpx2", "aiohttp", "requests", "botocore"}} & set(sys.modules)
import httpx
assert type(httpx.__loader__) is type(httpx.__spec__.loader) is type(provenance.__loader__)
client = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200, json={{}})))
client.post("http://127.0.0.1/", json={{}})
opened = []
sys.addaudithook(lambda event, arguments: event in ("open", "import") and opened.append(arguments[0]))
client.post({URL!r}, json={BODY!r})
print(observer.summary().requests.value, opened)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "1 []\n", run.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_running_out_of_memory_costs_only_the_observation():
    program = f"""
import resource, httpx2, provenance
observer = provenance.init()
body = ('{{"messages": [{{"role": "user", "content": "%s"}}]}}' % ("构建" * 3_400_000)).encode()
client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, content=body)))
for spare in (4, 16, 30, 45, 60, 90):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + spare * 2**20, resource.RLIM_INFINITY))
    assert client.post({URL!r}, content=body).content is body
print({{finding.value.reason for finding in observer.summary().findings}})
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "{'too_large'}\n"), run.stderr
