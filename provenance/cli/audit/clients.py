"""Each HTTP client library, as a function that posts one request through a proxy and returns the response's body."""

import asyncio
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from ...hosts.http import attach
from ...observer import Observer

PATIENCE = 30  # seconds


class Post(NamedTuple):
    proxy: str
    url: str
    headers: dict[str, str]
    body: bytes
    is_streamed: bool  # it then goes through the library's async client, if it has both kinds


def _httpx(httpx: Any, post: Post, observer: Observer | None = None) -> Any:
    kind = httpx.AsyncClient if post.is_streamed else httpx.Client
    client = kind(proxy=post.proxy, trust_env=False, verify=False, timeout=PATIENCE)
    if observer:
        attach(observer, client)
    request = client.build_request("POST", post.url, headers=post.headers, content=post.body)

    async def stream() -> Any:
        async with client:
            response = await client.send(request, stream=True)
            return await response.aread()

    if post.is_streamed:
        return asyncio.run(stream())
    with client:
        return client.send(request).content


def _aiohttp(aiohttp: Any, post: Post) -> Any:
    async def send() -> Any:
        async with aiohttp.ClientSession() as session:
            response = await session.post(post.url, headers=post.headers, data=post.body, proxy=post.proxy)
            return await response.read()

    return asyncio.run(send())


def _requests(requests: Any, post: Post) -> Any:
    with requests.Session() as session:
        session.trust_env, session.proxies = False, {"http": post.proxy}
        return session.post(post.url, post.body, headers=post.headers, stream=post.is_streamed).content


def _botocore(_: Any, post: Post) -> Any:
    request_class = import_module("botocore.awsrequest").AWSRequest
    request = request_class("POST", post.url, post.headers, post.body, stream_output=post.is_streamed)
    session = import_module("botocore.httpsession").URLLib3Session(proxies={"http": post.proxy})
    return session.send(request.prepare()).content


CLIENTS: dict[str, Callable[..., Any]] = {
    "httpx2": _httpx,
    "httpx": _httpx,
    "aiohttp": _aiohttp,
    "requests": _requests,
    "botocore": _botocore,
}
