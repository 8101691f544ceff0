"""One request and its response, whichever client carries them."""

from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, Self

from ...formats import FORMATS, HostFacts, Route, provider_of, route
from ...model.usage import NoUsage
from ...observer import Call, Observer
from ...reduce.reuse.json_spans import read_request
from ...safety.fingerprint import digest
from ...safety.guard import contained
from ...safety.limits import MAX_BYTES, Refused
from ..adapter import Adapter, is_claimed
from .decompress import Write, decompressing
from .retries import is_retry
from .scan import Answer, Scanner
from .sent import Sent, is_for_other_service

SOURCE = "http"
MAX_IN_BACKGROUND = 1_024  # responses whose usage is awaited from a later GET

_is_sending = attrgetter("_sending")
_sending = ContextVar[tuple["Exchange", ...]]("provenance_sending", default=())


@dataclass(slots=True, repr=False)
class _Outline:
    """Enough to know a request again in a lower layer."""

    address: bytes  # a fingerprint of its host, port and path
    size: int | None = None  # of its body

    def may_be(self, other: "_Outline | None") -> bool:
        if other is None:
            return False
        return self.address == other.address or (self.size is not None and self.size == other.size)


class Wire(Adapter):
    """Turns what clients send into exchanges. `on_change` is called whenever the observer has been told something."""

    def __init__(self, observer: Observer, on_change: Callable[[], object] = lambda: None) -> None:
        super().__init__(observer)
        self.on_change = on_change
        self._in_background = OrderedDict[bytes, Call]()  # by the fingerprint of the response's id

    def detach(self) -> None:
        super().detach()
        self._in_background.clear()

    def begin(self, sent: Sent) -> "Exchange | None":
        """None unless this is a model's request that no layer above has handed over."""
        if not self.attached:
            return None
        if sent.method == "GET":
            return self._fetch(sent)
        found = route(sent.path)
        if found is None or is_claimed(self.observer):
            return None
        exchange = self._observe(sent, found)
        if exchange:
            self.on_change()
        return exchange

    def await_fetch(self, response_id: str, call: Call) -> None:
        self._in_background[digest(response_id.encode())] = call
        if len(self._in_background) > MAX_IN_BACKGROUND:
            self._in_background.popitem(last=False)

    def _fetch(self, sent: Sent) -> "Exchange | None":
        """The exchange puts the call back if the response is still not ready."""
        response_id = sent.path.rpartition("/responses/")[2]
        call = self._in_background.pop(digest(response_id.encode()), None)
        if call is None:
            return None
        return Exchange(self, call, expected_gap="background", response_id=response_id)

    def _observe(self, sent: Sent, found: Route) -> "Exchange | None":
        host = _facts(sent, found)
        outline = _Outline(digest(f"{host.endpoint}{sent.path}".encode(errors="replace")))
        content = None
        with contained() as guard:
            content = sent.body()
            outline.size = len(content) if isinstance(content, bytes) else None
            if self._is_on_its_way(outline):
                return None
            body = _parsed(content, found.format)
        if guard.reason:
            if is_for_other_service(found, content) or self._is_on_its_way(outline):
                return None
            return Exchange(self, self.observer.not_observed(None, guard.reason, host=host), outline)
        if is_for_other_service(found, body):
            return None
        call = self.observer.observe(None, body, found.format, host=host)
        return Exchange(self, call, outline, _expected_gap(body, found.format), "context_management" in body)

    def _is_on_its_way(self, outline: _Outline) -> bool:
        """Whether a client above this one is sending the same request, perhaps with another URL or another body.

        It may well be sending another: its transport can be an application in this process, which calls models too.
        """
        return any(above.wire.observer is self.observer and outline.may_be(above.outline) for above in _still_sending())


class Exchange:
    """Send the request inside `with exchange:`. Then call `answered`, `write` for each chunk, and `end`.

    None of these raises: a failure of ours only ends the scanning.
    """

    def __init__(
        self,
        wire: Wire,
        call: Call,
        outline: _Outline | None = None,
        expected_gap: NoUsage | None = None,
        edits_expected: bool = False,
        response_id: str | None = None,
    ) -> None:
        self.wire, self.outline = wire, outline
        self._call, self._expected_gap, self._response_id = call, expected_gap, response_id
        self._scanner: Scanner | None = Scanner(self._deliver, edits_expected)
        self._write: Write | None = None
        self._sending = False

    def __enter__(self) -> Self:
        with contained():
            _sending.set((*_still_sending(), self))
            self._sending = True
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._sending = False
        with contained():
            _sending.set(_still_sending())
        if error is not None:
            self.end(complete=False, failed=isinstance(error, Exception))  # else it was cancelled

    def answered(self, status: int, encoding: str = "") -> bool:
        """Whether the response's bytes are wanted. `encoding` is that of the chunks that `write` will get."""
        with contained():
            if not 200 <= status < 300:
                self.end(complete=True, failed=True)
            elif self._scanner:
                self._write = decompressing(encoding, self._scanner.write)
        return self._write is not None

    def write(self, chunk: bytes) -> None:
        if self._write is None:
            return
        with contained() as guard:
            self._write(chunk)
        if guard.reason and self._scanner:
            self._write, self._scanner.cut = None, True

    def take_whole(self, status: int, content: bytes) -> None:
        """For a response that the client has read and decoded already."""
        if self.answered(status):
            self.write(content)
            self.end(complete=True)

    def end(self, complete: bool, failed: bool = False) -> None:
        """Only the first call counts. `complete` is false if the response was left before its last byte."""
        scanner, scanning = self._scanner, self._write is not None
        self._scanner = self._write = None
        if scanner is None:
            return
        with contained():
            scanner.failed |= failed
            scanner.end(complete and scanning)
            if not scanner.delivered:
                self._explain(scanner, complete)
            self._response_id = None

    def give_up(self) -> None:
        """For a response of a kind that its client's file does not know."""
        if self._scanner:
            self._scanner.cut = True
        self.end(complete=True)

    def _deliver(self, answer: Answer) -> None:
        self._call.usage(answer.usage, response=answer.response)
        self.wire.on_change()

    def _explain(self, scanner: Scanner, complete: bool) -> None:
        response_id = self._response_id or scanner.id
        if self._expected_gap == "background" and response_id:
            self.wire.await_fetch(response_id, self._call)
        reason = _why_no_usage(scanner, complete, self._expected_gap)
        if reason:
            self._call.no_usage(reason)
            self.wire.on_change()


def _still_sending() -> tuple[Exchange, ...]:
    """A task that was started during a request inherits its exchange, and may outlive it."""
    return tuple(filter(_is_sending, _sending.get()))


def _why_no_usage(scanner: Scanner, complete: bool, expected_gap: NoUsage | None) -> NoUsage | None:
    """None if the server simply gave none."""
    if scanner.failed:
        return "failed"
    if expected_gap:
        return expected_gap
    if not (complete or scanner.done):
        return "closed_early"
    return "out_of_reach" if scanner.cut else None


def _expected_gap(body: dict[str, Any], format: str) -> NoUsage | None:
    """Why this request's response may come without usage."""
    if body.get("background") is True:
        return "background"
    if format == "openai-chat" and body.get("stream") is True:
        options = body.get("stream_options")
        if not (isinstance(options, dict) and options.get("include_usage")):
            return "not_requested"
    return None


def _parsed(content: bytes | dict[str, Any], format: str) -> dict[str, Any]:
    if isinstance(content, dict):
        return content
    if len(content) > MAX_BYTES:
        raise Refused("too_large")
    return read_request(content, FORMATS[format])


def _facts(sent: Sent, found: Route) -> HostFacts:
    return HostFacts(
        source=SOURCE,
        provider=provider_of(sent.hostname),
        endpoint=f"{sent.hostname}:{sent.port}",
        model=found.model,
        betas=_header(sent, "anthropic-beta") or None,
        may_be_subagent=True,
        retry=is_retry(partial(_header, sent)),
    )


def _header(sent: Sent, name: str) -> str:
    value = sent.header(name) or ""
    return value.decode("latin-1") if isinstance(value, bytes) else value
