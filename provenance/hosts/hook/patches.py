"""Wraps the method through which each client library sends, and puts it back.

Other tools wrap the same methods, and each must be able to come off alone. They do that by putting the method's
`__wrapped__` in its place. So we slip beneath a wrapt proxy, whose `__wrapped__` can be set. Over a plain function we
cannot, so there our own `__wrapped__` is ourselves around what that function wraps.
"""

from __future__ import annotations

from .clients import aiohttp, dspy, httpx, requests, urllib
from .guard import contained
from .imports import ImportWatcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .exchange import HttpExchange
    from .sent import Sent

# For each module: the file that knows its requests, and the methods that send them.
_CLIENTS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "httpx2": (httpx, ("Client.send", "async AsyncClient.send")),
    "httpx": (httpx, ("Client.send", "async AsyncClient.send")),
    "aiohttp": (aiohttp, ("async ClientSession._request",)),
    "requests": (requests, ("Session.send",)),
    "botocore.httpsession": (requests, ("URLLib3Session.send",)),  # its request and response began as requests' own
    "urllib.request": (urllib, ("AbstractHTTPHandler.do_open",)),
    "dspy._vendor.lm15.transports._sync": (dspy, ("StdlibTransport.stream",)),
    "dspy._vendor.lm15.transports._async": (dspy, ("async StdlibAsyncTransport._do_stream",)),
}


class Patches:
    """Gives `begin` each request that may be a model's, and `on_unknown` each library that it could not hook."""

    def __init__(self, begin: Callable[[Sent], HttpExchange | None], on_unknown: Callable[[str], object]) -> None:
        self._begin: Callable[[Sent], HttpExchange | None] | None = begin
        self._on_unknown = on_unknown
        self._patched: set[tuple[type, str]] = set()
        self._imports = ImportWatcher(_CLIENTS, self._apply)
        self._imports.start()

    def remove(self) -> None:
        """A wrapper that another tool's function has wrapped in turn must stay, and then only passes calls on."""
        self._begin = None
        self._imports.stop()
        for owner, name in self._patched:
            _take_out_retired(owner, name)
        self._patched.clear()

    def _apply(self, library: str, module: object) -> None:
        if self._begin is None:
            return
        client, methods = _CLIENTS[library]
        with contained() as guard:
            for method in methods:
                class_name, name = method.removeprefix("async ").split(".")
                owner = getattr(module, class_name)
                if (owner, name) not in self._patched:  # `httpx` may be another name for httpx2
                    self._put_in(owner, name, client, method.startswith("async "))
                    self._patched.add((owner, name))
        if guard.failed:
            self._on_unknown(library.partition(".")[0])

    def _put_in(self, holder: Any, name: str, client: Any, is_async: bool) -> None:
        replaced = vars(holder)[name]
        while hasattr(replaced, "_self_wrapper"):  # a wrapt proxy
            holder, name, replaced = replaced, "__wrapped__", replaced.__wrapped__
        setattr(holder, name, self._wrapped(getattr(holder, name), replaced, client, is_async))

    def _wrapped(self, original: Any, replaced: object, client: Any, is_async: bool) -> Any:
        """`original` is called, and `replaced` is put back. They differ where another tool has put a descriptor."""

        def send(*arguments: Any, **options: Any) -> Any:
            exchange = self._exchange(client, arguments, options)
            if exchange is None:
                return original(*arguments, **options)
            with exchange:
                response = original(*arguments, **options)
            return _followed(client, response, exchange)

        async def send_async(*arguments: Any, **options: Any) -> Any:
            exchange = self._exchange(client, arguments, options)
            if exchange is None:
                return await original(*arguments, **options)
            with exchange:
                response = await original(*arguments, **options)
            return _followed(client, response, exchange)

        wrapper: Any = named_like(original, send_async if is_async else send)
        if inner := getattr(original, "__wrapped__", None):
            wrapper.__wrapped__ = self._wrapped(inner, inner, client, is_async)
        wrapper._provenance_patch = (wrapper, self, replaced)  # `functools.wraps` copies this, so it says whose it is
        return wrapper

    def _exchange(self, client: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> HttpExchange | None:
        begin = self._begin
        with contained():
            sent = client.describe(*arguments, **options) if begin else None
            if begin and sent:
                return begin(sent)
        return None


def named_like(original: Any, wrapper: Any) -> Any:
    """As `functools.wraps`."""
    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        if hasattr(original, name):
            setattr(wrapper, name, getattr(original, name))
    vars(wrapper).update(getattr(original, "__dict__", {}), __wrapped__=original)
    return wrapper


def _followed(client: Any, response: Any, exchange: HttpExchange) -> Any:
    with contained() as guard:
        client.follow(response, exchange)
    if guard.failed:
        exchange.give_up()
    return response


def _take_out_retired(holder: Any, name: str) -> None:
    """From the method, and from what each wrapper in it would put back."""
    current: Any = vars(holder).get(name)
    while current is not None:
        wrapper, patches, replaced = getattr(current, "_provenance_patch", (None, None, None))
        if wrapper is current and patches and patches._begin is None:
            setattr(holder, name, replaced)
            current = replaced
        else:
            holder, name, current = current, "__wrapped__", getattr(current, "__wrapped__", None)
