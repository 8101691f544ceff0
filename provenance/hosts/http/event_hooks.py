"""Observes one httpx2 or httpx client through its own event hooks, with no patching."""

from typing import Any
from weakref import WeakKeyDictionary

from ...observer import Observer
from ...safety.guard import contained
from ..hook.clients import httpx
from ..hook.exchange import HttpExchange
from .exchange import Wire


def add_hooks(observer: Observer, client: Any) -> None:
    if _hooks_of(observer, client) is None:
        hooks, is_async = _Hooks(observer), hasattr(client, "aclose")
        client.event_hooks["request"].append(hooks.arequest if is_async else hooks.request)
        client.event_hooks["response"].append(hooks.aresponse if is_async else hooks.response)


def remove_hooks(observer: Observer, client: Any) -> None:
    """Makes new lists, as a request may be going through the old ones."""
    if hooks := _hooks_of(observer, client):
        hooks.detach()
        for event, given in client.event_hooks.items():
            client.event_hooks[event] = [hook for hook in given if getattr(hook, "__self__", None) is not hooks]


def _hooks_of(observer: Observer, client: Any) -> "_Hooks | None":
    if not any(isinstance(client, library.Client | library.AsyncClient) for library in httpx.libraries()):
        raise TypeError("attach takes an httpx2 or httpx client: OpenAI(http_client=attach(observer, client))")
    for hook in client.event_hooks["request"]:
        owner = getattr(hook, "__self__", None)
        if isinstance(owner, _Hooks) and owner.observer is observer:
            return owner
    return None


class _Hooks(Wire):
    def __init__(self, observer: Observer) -> None:
        super().__init__(observer)
        # By the body's stream, which a redirected request shares with the original.
        self._exchanges = WeakKeyDictionary[Any, HttpExchange]()

    def request(self, request: Any) -> None:
        with contained():
            sent = httpx.describe(None, request)
            if sent and request.stream not in self._exchanges:
                exchange = self.begin(sent)
                if exchange:
                    self._exchanges[request.stream] = exchange

    def response(self, response: Any) -> None:
        with contained():
            if not response.has_redirect_location:
                exchange = self._exchanges.pop(response.request.stream, None)
                if exchange:
                    httpx.follow(response, exchange)

    async def arequest(self, request: Any) -> None:
        self.request(request)

    async def aresponse(self, response: Any) -> None:
        self.response(response)
