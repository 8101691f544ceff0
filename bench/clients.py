"""What `provenance.init()` adds to each client library's own CPU time, and to a request that is not a model's.

Calls with and without the hooks alternate, and only the calling thread's time counts. The model is on loopback.
"""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median
from threading import Thread
from timeit import repeat
from typing import Any
from unittest.mock import patch

import aiohttp
import anthropic
import boto3
import botocore.httpsession
import httpx
import httpx2
import openai
import requests
from botocore.awsrequest import AWSRequest
from google import genai

import provenance
from provenance.hosts.http import exchange
from provenance.reduce import Reader
from provenance.state.registry import Registry
from tests.builders.workloads import Body, conversation, usages

STEPS, CONVERSATIONS = 12, 6
Send = Callable[[Body], object]
_SEAMS = [(each.Client, "send") for each in (httpx, httpx2)]
_SEAMS += [(aiohttp.ClientSession, "_request"), (requests.Session, "send")]
_SEAMS += [(botocore.httpsession.URLLib3Session, "send")]
_STAGES = {
    "Hashing and parsing": (exchange, "read_request"),
    "Reducing": (Reader, "read"),
    "Matching and comparing": (Registry, "record"),
    "The account": (provenance.Call, "usage"),
}


def table(seed: int) -> Iterator[str]:
    yield "| `init()` through | Library alone, ms | With it | Added |\n|---|---|---|---|"
    with _model() as (url, runner, session):
        for label, format, send in _clients(url, runner, session):
            alone, observed = _compare(format, send, seed)
            yield f"| {label} | {alone:.2f} | {observed:.2f} | {observed / alone - 1:.1%} |"
        yield "\n| Not a model's request, through | Added, µs |\n|---|---|"
        yield from _other_traffic(session)
    yield f"\n| Added to a program's start by | ms |\n|---|---|\n| `provenance run` | {_added_to_start():.0f} |"


def parts(seed: int) -> Iterator[str]:
    """Where the added time goes, timed in place: a loop of its own would find the processor's caches warm."""
    yield f"| `init()` through | Library alone, ms | Added | {' | '.join(_STAGES)} |\n" + "|---" * 7 + "|"
    with _model() as (url, runner, session):
        for label, format, send in _clients(url, runner, session):
            with ExitStack() as timers:
                stages = [timers.enter_context(_timed(*stage)) for stage in _STAGES.values()]
                alone, observed = _compare(format, send, seed)
            cells = [alone, observed - alone, *map(median, stages)]
            yield f"| {label} | {' | '.join(f'{each:.2f}' for each in cells)} |"


@contextmanager
def _timed(owner: object, name: str) -> Iterator[list[float]]:
    """Collects the milliseconds of each call."""
    function = getattr(owner, name)
    samples: list[float] = []

    def timing(*args: object, **options: object) -> object:
        start = time.perf_counter()
        result = function(*args, **options)
        samples.append(1000 * (time.perf_counter() - start))
        return result

    with patch.object(owner, name, timing):
        yield samples


@contextmanager
def _model() -> Iterator[tuple[str, asyncio.Runner, aiohttp.ClientSession]]:
    """Its URL, and what aiohttp needs to call it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server, asyncio.Runner() as runner:
        Thread(target=server.serve_forever, daemon=True).start()
        session = runner.run(_session())
        try:
            yield f"http://127.0.0.1:{server.server_port}", runner, session
        finally:
            runner.run(session.close())
            server.shutdown()


def _added_to_start() -> float:
    """Wall time until the program has imported a client library."""

    def milliseconds(*launcher: str) -> float:
        program = [sys.executable, "-c", "import httpx2, time; print(time.time())"]
        start = time.time()
        return 1000 * (float(subprocess.check_output([*launcher, *program], stderr=subprocess.DEVNULL)) - start)

    return median(milliseconds(sys.executable, "-m", "provenance", "run") - milliseconds() for _ in range(9))


async def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession()


def _clients(url: str, runner: asyncio.Runner, session: aiohttp.ClientSession) -> Iterator[tuple[str, str, Send]]:
    chat = openai.OpenAI(api_key="x", base_url=url).chat.completions
    yield "openai", "openai-chat", lambda body: chat.create(**body)
    messages = anthropic.Anthropic(api_key="x", base_url=url).messages
    yield "anthropic", "anthropic", lambda body: messages.create(**body)

    google = genai.Client(api_key="x", http_options={"base_url": url})

    def generate(body: Body) -> object:
        config: Any = {"system_instruction": body["systemInstruction"], "tools": body["tools"]}
        return google.models.generate_content(model="gemini-x", contents=body["contents"], config=config)

    yield "google-genai", "gemini", generate
    keys = {"aws_access_key_id": "x", "aws_secret_access_key": "x", "region_name": "us-east-1"}
    bedrock = boto3.client("bedrock-runtime", endpoint_url=url, **keys)
    yield "boto3", "bedrock-converse", lambda body: bedrock.converse(**{"modelId": "claude-x", **body})

    endpoint = f"{url}/chat/completions"
    for name, client in {"httpx2": httpx2.Client(), "httpx": httpx.Client(), "requests": requests.Session()}.items():
        yield f"{name} alone", "openai-chat", lambda body, client=client: client.post(endpoint, json=body).json()

    async def post(body: Body) -> object:
        async with session.post(endpoint, data=json.dumps(body)) as response:
            return await response.json()

    yield "aiohttp alone", "openai-chat", lambda body: runner.run(post(body), context=copy_context())


def _compare(format: str, send: Send, seed: int) -> tuple[float, float]:
    """The conversations have no ids, and take turns."""
    talks = [conversation(format, "typical", seed + number, "plain", STEPS) for number in range(CONVERSATIONS)]
    counts = [usages(format, bodies) for bodies in talks]
    bare = _methods()
    observer = provenance.init()
    sides = [bare, _methods()]
    times: list[list[float]] = [[], []]
    for step in range(STEPS):
        for number, bodies in enumerate(talks):
            _Handler.answer = {"usageMetadata" if format == "gemini" else "usage": counts[number][step]}
            for side in (0, 1) if (step + number) % 2 else (1, 0):
                _put(sides[side])
                start = time.thread_time()
                send(bodies[step])
                times[side].append(1000 * (time.thread_time() - start))
    seen = observer.summary().model_dump()
    _put(sides[1])
    observer.close()
    if (seen["conversations"]["value"], seen["account"]["requests"]["value"]) != (CONVERSATIONS, len(times[1])):
        raise RuntimeError(f"{format}: the conversations were not observed as they were sent")
    return median(times[0]), median(times[1])


def _other_traffic(session: aiohttp.ClientSession) -> Iterator[str]:
    """The library's method is replaced by one that does nothing, so that only the hook is timed."""
    url = "https://shop.example/api/v2/customers/1234567/orders?page=2"
    bare = _methods()

    async def nothing(*_: object) -> None:
        pass

    _put([nothing if name == "_request" else lambda *_: None for _, name in _SEAMS])
    observer = provenance.init()
    arguments = [httpx.Request("POST", url), httpx2.Request("POST", url), None]
    arguments += [requests.Request("POST", url).prepare(), AWSRequest("POST", url).prepare()]
    for (owner, _), method, request in zip(_SEAMS, _methods(), arguments, strict=True):

        def call(method: Any = method, request: Any = request) -> None:
            if request is None:
                next(method(session, "POST", url).__await__(), None)
            else:
                method(None, request)

        seconds = min(repeat(call, timer=time.thread_time, number=2_000, repeat=5))
        yield f"| {owner.__module__.partition('.')[0]} | {seconds * 500:.1f} |"
    observer.close()
    _put(bare)


def _methods() -> list[Any]:
    return [getattr(owner, name) for owner, name in _SEAMS]


def _put(methods: list[Any]) -> None:
    for (owner, name), method in zip(_SEAMS, methods, strict=True):
        setattr(owner, name, method)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    answer: Body

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        content = json.dumps(self.answer).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
