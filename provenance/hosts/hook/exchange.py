"""One request and its response, as a client's file drives them, and the rule that a request counts once."""

from __future__ import annotations

from _contextvars import ContextVar

from .guard import contained

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .sent import Sent

_entered: ContextVar[tuple[HttpExchange, ...]] = ContextVar("provenance_sending", default=())

# The errors with which httpx, requests, botocore and aiohttp say that they got no connection.
_NOT_CONNECTED = {"ConnectError", "ConnectTimeout", "PoolTimeout", "EndpointConnectionError", "ConnectTimeoutError"}
_NOT_CONNECTED |= {"ClientConnectorError", "ConnectionTimeoutError"}
_UNAVAILABLE = 503  # stands for them: like a refusal, a request that was never sent is not billed


class HttpExchange:
    """Send the request inside `with exchange:`. Then call `answered`, `write` for each chunk, and `end`.

    None of these raises. This base class only marks the request as being sent for `listener`, and ignores the response.
    """

    def __init__(self, listener: object, sent: Sent) -> None:
        self._listener = listener
        self._address, self._size = _outline(sent)
        self._is_sending = False

    def __enter__(self) -> None:
        _entered.set((*being_sent(), self))
        self._is_sending = True

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._is_sending = False
        _entered.set(being_sent())
        if error is None:
            return
        with contained():
            if status := _refusal_in(error):
                self.answered(status)
        self.end(complete=False)

    def answered(self, status: int, encoding: str = "") -> bool:
        """Whether the response's bytes are wanted. `encoding` is that of the chunks that `write` will get."""
        return False

    def write(self, chunk: bytes) -> None:
        pass

    def end(self, complete: bool) -> None:
        """Only the first call counts. `complete` is false if the response was left, or broke off, before its end."""

    def give_up(self) -> None:
        """Ends an exchange whose response cannot be followed."""

    def take_whole(self, status: int, content: bytes) -> None:
        """For a response that the client has read and decoded already."""
        if self.answered(status):
            self.write(content)
            self.end(complete=True)


def _refusal_in(error: BaseException) -> int | None:
    """A client that is set to raise for a status does so before we get the response."""
    if any(each.__name__ in _NOT_CONNECTED for each in type(error).__mro__):
        return _UNAVAILABLE
    status = getattr(getattr(error, "response", None), "status_code", None)  # httpx and requests
    if type(error).__name__ == "ClientResponseError" and error.__cause__ is None:  # with a cause, aiohttp made it up
        status = getattr(error, "status", None)
    return status if isinstance(status, int) and status >= 400 else None


def being_sent() -> tuple[HttpExchange, ...]:
    """Those that this code is sending. A task that was started during a request inherits it, and may outlive it."""
    return tuple([exchange for exchange in _entered.get() if exchange._is_sending])


def is_on_its_way(listener: object, sent: Sent) -> bool:
    """Whether a client above this one is sending the same request, perhaps with another URL or another body.

    It may well be sending another: its transport can be an application in this process, which calls models too.
    """
    address, size = _outline(sent)
    for above in being_sent():
        if above._listener is listener and (above._address == address or (size and above._size == size)):
            return True
    return False


def _outline(sent: Sent) -> tuple[int, int]:
    """Enough to know a request again in a lower layer, and no text."""
    return hash((sent.hostname, sent.port, sent.path)), len(sent.body) if isinstance(sent.body, bytes) else 0
