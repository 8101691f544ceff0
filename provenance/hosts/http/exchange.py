"""Hands a request to the observer, and its response to the scanner, whichever client or process they come from."""

from typing import Any

from ...formats import FORMATS, HostFacts, Route, failure_of, provider_of, route, unread_api
from ...formats.errors import MAX_ERROR
from ...model.usage import NoUsage
from ...observer import Call, Observer
from ...reduce.reuse.json_spans import read_json, read_request
from ...safety.fingerprint import digest
from ...safety.guard import contained
from ...safety.limits import MAX_BYTES, Refused
from ..adapter import Adapter, is_claimed
from ..hook.exchange import HttpExchange, is_on_its_way
from ..hook.sent import Sent
from ..latest import Latest
from .decompress import Write, decompressing
from .retries import is_retry
from .scan import Scanner, UsageSeen
from .sent import is_for_other_service

SOURCE = "http"
MAX_IN_BACKGROUND = 1_024  # responses whose usage is awaited from a later GET


class Wire(Adapter):
    """Turns what clients send into exchanges."""

    def __init__(self, observer: Observer) -> None:
        super().__init__(observer)
        self._in_background = Latest[bytes, Call](MAX_IN_BACKGROUND)  # by the fingerprint of the response's id

    def detach(self) -> None:
        super().detach()
        self._in_background.clear()

    def begin(self, sent: Sent, conversation: str | None = None, at: float | None = None) -> HttpExchange | None:
        """None unless this is a model's request that no layer above has handed over."""
        if not self.attached or is_on_its_way(self.observer, sent):
            return None
        if sent.method == "GET" and not sent.header("upgrade"):
            return self._fetch(sent)
        if is_claimed(self.observer):
            return None
        found = route(sent.path) if sent.method == "POST" else None
        exchange = self._observe(sent, found, conversation, at) if found else None
        return exchange or self._count_if_unread(sent)

    def await_fetch(self, response_id: str, call: Call) -> None:
        self._in_background.add(digest(response_id.encode()), call)

    def on_observed(self, call: Call, body: dict[str, Any], format: str) -> None:
        """For a subclass that has a use for the request while it is at hand."""

    def on_unread(self, api: str) -> None:
        """Takes the fixed name of a model's API whose format we do not read."""
        self.observer.note_missing("unread")

    def _fetch(self, sent: Sent) -> HttpExchange | None:
        """The exchange puts the call back if the response is still not ready."""
        response_id = sent.path.rpartition("/")[2]
        call = self._in_background.pop(digest(response_id.encode()), None)
        if call is None:
            return None
        return Scanned(self, sent, call, "background", response_id)

    def _observe(self, sent: Sent, found: Route, conversation: str | None, at: float | None) -> HttpExchange | None:
        host = _facts(sent, found)
        with contained() as guard:
            body = _parsed(sent.body, found.format)
        if is_for_other_service(found, sent.body if guard.reason else body):
            return None
        if guard.reason:
            return Scanned(self, sent, self.observer.not_observed(conversation, guard.reason, host=host))
        call = self.observer.observe(conversation, body, found.format, at=at, host=host)
        self.on_observed(call, body, found.format)
        return Scanned(self, sent, call, _expected_gap(body, found.format))

    def _count_if_unread(self, sent: Sent) -> HttpExchange | None:
        if not unread_api(sent.method, sent.path):
            return None
        keys: dict[str, Any] = {}
        with contained():
            keys = _parsed(sent.body, None)
        api = unread_api(sent.method, sent.path, keys)
        if api is None:
            return None
        self.on_unread(api)
        return HttpExchange(self.observer, sent)


class Scanned(HttpExchange):
    """Gives a call its usage, or the reason why there is none. A failure of ours only ends the scanning."""

    answered_at: float | None = None  # for a request whose own time was given

    def __init__(
        self, wire: Wire, sent: Sent, call: Call, expected_gap: NoUsage | None = None, response_id: str | None = None
    ) -> None:
        super().__init__(wire.observer, sent)
        self._wire, self._call, self._expected_gap, self._response_id = wire, call, expected_gap, response_id
        self._scanner: Scanner | None = Scanner(self._deliver)
        self._write: Write | None = None
        self._status: int | None = None
        self._error = bytearray()  # the start of a refusal's body

    def answered(self, status: int, encoding: str = "") -> bool:
        with contained():
            self._status = status
            if self._scanner and 200 <= status < 300:
                self._write = decompressing(encoding, self._scanner.write)
            elif self._scanner:
                self._call.no_usage(failure_of(status, b""))  # its body may never be read
                self._write = decompressing(encoding, self._take_error)
        return self._write is not None

    def write(self, chunk: bytes) -> None:
        if self._write is None:
            return
        with contained() as guard:
            self._write(chunk)
        if guard.reason and self._scanner:
            self._write, self._scanner.cut = None, True

    def end(self, complete: bool) -> None:
        scanner, scanning = self._scanner, self._write is not None
        self._scanner = self._write = None
        if scanner is None:
            return
        with contained():
            scanner.end(complete and scanning)
            if not scanner.delivered:
                self._explain(scanner, complete)
        self._response_id = None
        self._error.clear()

    def give_up(self) -> None:
        if self._scanner:
            self._scanner.cut = True
        self.end(complete=True)

    def _take_error(self, chunk: bytes) -> None:
        self._error += chunk[: MAX_ERROR - len(self._error)]

    def _deliver(self, answer: UsageSeen) -> None:
        self._call.usage(answer.usage, response=answer.response, at=self.answered_at)

    def _explain(self, scanner: Scanner, complete: bool) -> None:
        response_id = self._response_id or scanner.id
        if self._expected_gap == "background" and response_id:
            self._wire.await_fetch(response_id, self._call)
        if reason := self._why_no_usage(scanner, complete):
            self._call.no_usage(reason)

    def _why_no_usage(self, scanner: Scanner, complete: bool) -> NoUsage | None:
        """None if the server gave none, or never answered. Only a refusal has "failed": all else may be billed."""
        if self._status is None:
            return "out_of_reach" if scanner.cut else None
        if not 200 <= self._status < 300:
            return failure_of(self._status, self._error)
        if scanner.failure or self._expected_gap:
            return scanner.failure or self._expected_gap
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


def _parsed(content: bytes | dict[str, Any] | None, format: str | None) -> dict[str, Any]:
    if content is None:
        raise Refused("unsupported_value")
    if isinstance(content, dict):
        return content
    if len(content) > MAX_BYTES:
        raise Refused("too_large")
    return read_request(content, FORMATS[format]) if format else read_json(content, ())


def _facts(sent: Sent, found: Route) -> HostFacts:
    return HostFacts(
        source=SOURCE,
        provider=provider_of(sent.hostname),
        endpoint=f"{sent.hostname}:{sent.port}",
        model=found.model,
        betas=sent.header("anthropic-beta") or None,
        may_be_subagent=True,
        retry=is_retry(sent.header),
    )
