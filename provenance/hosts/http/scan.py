"""Finds a response's usage, and the few other fields that explain a cache miss. It decides which counts are final."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...formats import ToolCall, as_response, as_rounds, failure_of, read_usage, response_fields, tools_called
from ...model.usage import NoUsage
from . import events

_USAGE_KEYS = ("usage", "usageMetadata")
_ENVELOPES = ("response", "message", "interaction", "x_groq")  # where an event may have its usage
_OUTPUT_KEYS = ("output_tokens", "output_tokens_details", "iterations")  # Anthropic has these right only at the end
_SERVER_TOOLS = ("server_tool_use", "mcp_tool_use")
_UNFINISHED = ("queued", "in_progress")
_RUNNING_TOTALS = ("step.stop", "interaction.status_update")  # Gemini counts as it goes
_MAX_CALLED = 64  # calls in one response
_GZIP = b"\x1f\x8b"
_LEADING_SPACE = b" \t\r\n\xef\xbb\xbf"  # with the byte order mark


@dataclass(slots=True, repr=False)
class UsageSeen:
    """The arguments of `call.usage`."""

    usage: dict[str, Any]
    response: dict[str, Any]  # what `response_fields` and `tools_called` found


def read_response(content: bytes | str) -> UsageSeen | None:
    """Reads a whole recorded response: a JSON body, server-sent events, Gemini's array or AWS's binary stream."""
    found: list[UsageSeen] = []
    scanner = Scanner(found.append)
    scanner.write(content.encode(errors="replace") if isinstance(content, str) else content)
    scanner.end(complete=True)
    return found[0] if found else None


class Scanner:
    """Calls `deliver` at most once, as soon as the counts are final."""

    def __init__(self, deliver: Callable[[UsageSeen], object]) -> None:
        self._deliver = deliver
        self._framing: events.Framing | None = None
        self._usage: dict[str, Any] | None = None  # the best so far
        self._fields: dict[str, Any] = {}
        self._called: set[ToolCall] | None = None
        self._opening = False  # `_usage` is from Anthropic's `message_start`
        self._opened_with_cache = False  # its counts need no mending at the end
        self._ran_server_tool = False  # the closing counts are sums over several rounds
        self._trusted = False  # `_usage` can be used even if the rest never comes
        self.delivered = False
        self.done = False  # the stream said that it is over
        self.cut = False  # part of the response was out of reach
        self.failure: NoUsage | None = None  # it held an error
        self.id: str | None = None  # of a response that is still being made in the background

    def write(self, chunk: bytes) -> None:
        if self.delivered:
            return
        if self._framing is None:
            chunk = chunk.lstrip(_LEADING_SPACE)
            if not chunk:
                return
            self.cut |= chunk.startswith(_GZIP)  # the caller has asked its client for the raw bytes
            self._framing = events.framing(chunk[0], self._read)
            if type(self._framing) is not events.Framing:  # in a stream, each event that names a tool is read
                self._called = set()
        if len(chunk) <= events.KEEP:
            self._framing.write(chunk)
            return
        for start in range(0, len(chunk), events.KEEP):
            self._framing.write(chunk[start : start + events.KEEP])

    def end(self, complete: bool) -> None:
        """`complete` is false if the response was closed, or broke off, before its end."""
        framing, self._framing = self._framing, None
        if framing:
            framing.end()
        if self._trusted or (complete and not self.failure):
            self._finish()

    def _read(self, document: dict[str, Any]) -> None:
        if document is events.DONE:
            self.done = True
            self._finish()
            return
        holders = [document, *_objects(map(document.get, _ENVELOPES)), *_first(document, "choices")]
        self._note(document, holders)
        usages = [usage for holder in holders for usage in map(holder.get, _USAGE_KEYS) if type(usage) is dict]
        if not usages or any(holder.get("status") in _UNFINISHED for holder in holders):
            return
        if _object(document.get("message")).get("usage") is usages[0]:
            self._open(usages[0])
        elif self._opening:
            self._close(usages[0])
        else:
            self._update(usages[0], document)

    def _note(self, document: dict[str, Any], holders: list[dict[str, Any]]) -> None:
        self.cut |= document is events.CUT
        self._ran_server_tool |= _object(document.get("content_block")).get("type") in _SERVER_TOOLS
        for holder in holders:
            if type(holder.get("error")) is dict or holder.get("type") == "error":
                self.failure = failure_of(None, holder.get("error") or holder)
            if holder.get("status") in _UNFINISHED and type(holder.get("id")) is str:
                self.id = holder["id"]
        self._fields |= response_fields(document)
        if (called := tools_called(document)) is not None:
            self._called = set([*(self._called or ()), *called][:_MAX_CALLED])

    def _open(self, usage: dict[str, Any]) -> None:
        """Some gateways open an Anthropic stream with zeros, and give the true counts at its end."""
        counts = read_usage(usage)
        cached = bool(counts and (counts.read or counts.write))
        self._usage = {key: value for key, value in usage.items() if key not in _OUTPUT_KEYS}
        self._opening = True
        self._opened_with_cache = cached
        self._trusted = cached or "cache_creation" in usage

    def _close(self, usage: dict[str, Any]) -> None:
        """After server-side tools, the closing counts are sums. Only the first round had just the request to read."""
        opening, closing = self._usage or {}, usage
        if (self._opened_with_cache or self._ran_server_tool) and read_usage(opening):
            closing = {key: usage.get(key) for key in _OUTPUT_KEYS}
            if self._ran_server_tool and not closing["iterations"]:
                closing["iterations"] = as_rounds(opening, usage)
        self._usage = opening | {key: value for key, value in closing.items() if value is not None}
        self._finish()

    def _update(self, usage: dict[str, Any], document: dict[str, Any]) -> None:
        """Some servers count in every event, and add the cache's counts only to the last."""
        counts = read_usage(usage)
        if counts is None:
            return
        self._usage = usage
        [choice] = _first(document, "choices") or _first(document, "candidates") or [{}]
        finished = bool(choice.get("finish_reason") or choice.get("finishReason"))
        self._trusted = finished or bool(counts.read)
        is_early = "usageMetadata" in document or document.get("event_type") in _RUNNING_TOTALS
        only_usage = not choice and not is_early
        if only_usage or (finished and counts.read):
            self._finish()

    def _finish(self) -> None:
        usage, self._usage = self._usage, None
        if usage is None or self.delivered:
            return
        if not self._opening or read_usage(usage):  # `_update` has checked the others
            self.delivered = True
            may_have_lost_calls = self.cut and not self._called
            calls = {} if self._called is None or may_have_lost_calls else as_response(self._called)
            self._deliver(UsageSeen(usage, self._fields | calls))


def _object(value: object) -> dict[str, Any]:
    return value if type(value) is dict else {}


def _objects(values: Any) -> list[dict[str, Any]]:
    return [value for value in values if type(value) is dict]


def _first(document: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """The first object of the list under `key`, as a list that may be empty."""
    values = document.get(key)
    return _objects(values[:1]) if type(values) is list else []
