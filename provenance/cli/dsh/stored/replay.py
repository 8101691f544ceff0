"""SEES TEXT. Rebuilds a stored session's requests from its events, and hands them to an observer as the glue would."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from operator import eq

from ....formats import HostFacts, dsh
from ....model.change import Rewrite
from ....observer import Observer
from .files import Damaged, Json, Session, events_of

_SOURCE = "session log"


@dataclass
class StoredRequest:
    """The session as it stood when the model answered."""

    history: dict[int, Json] = field(default_factory=dict)  # messages, by the `seq` of their events
    header: Json = field(default_factory=dict)
    context: Json = field(default_factory=dict)
    first_tools: list[Json] = field(default_factory=list)  # at the start of the prompt; later ones are in the history
    rewrites: dict[int, Rewrite] = field(default_factory=dict)  # since the request before
    at: float = 0
    answered_at: float = 0
    answer: Json = field(default_factory=dict)  # the event's data
    is_summary: bool = False


def replay(observer: Observer, session: Session, parent: Session | None, since: float) -> None:
    """Of the requests before `since`, and of those that a fork inherited, the last is sent only for comparison."""
    for _ in _requests(session):  # all is read first, so that no part of a damaged session is counted
        pass
    since = max(since, session.created) if session.is_fork else since
    role = ("fork" if session.is_fork else "subagent") if parent else None
    sender = _Sender(observer, session, HostFacts(_SOURCE, parent=parent, agent=role))
    earlier = None
    for request in _requests(session):
        if request.answered_at <= since:
            earlier = earlier if request.is_summary else replace(request, history=request.history.copy(), rewrites={})
        elif request.is_summary:
            sender.send_summary(request)
        else:
            if earlier:
                sender.send(earlier, is_earlier=True)
            sender.send(request, is_earlier=False)
            earlier = None


def _requests(session: Session) -> Iterator[StoredRequest]:
    """Each is valid only until the next is asked for."""
    now = StoredRequest()
    try:
        for event in events_of(session):
            kind, data = event["type"], event.get("data") or {}
            if kind == "assistant/message" and event["surfaceOp"] == "append":
                yield replace(now, answered_at=event["time"] / 1000, answer=dict(data))
                now.rewrites = {}
            elif kind == "compaction/summary" and data.get("usage"):
                at = event["time"] / 1000
                yield replace(now, at=at, answered_at=at, answer=data, is_summary=True)
            _follow(now, event, data)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise Damaged("its events do not fit together") from None


def _follow(now: StoredRequest, event: Json, data: Json) -> None:
    kind = event["type"]
    if "surfaceOp" in event:
        _place(now, event["seq"], dict(data.get("message", data)), event["surfaceOp"])
    elif kind == "step/start":
        now.at = event["time"] / 1000
    elif kind == "request/context":
        now.context = dict(data)
    elif kind == "request/header":
        now.header = {**data["header"], "config": dict(data["header"]["config"])}
        _note_tools(now, starts_anew=data.get("reason") in ("initial", "series") or bool(data.get("startsSeries")))
    elif kind in dsh.REWRITES:
        now.rewrites |= dict.fromkeys(data["shadowedSeqs"], dsh.REWRITES[kind])


def _place(now: StoredRequest, seq: int, message: Json, how: Json | str) -> None:
    if isinstance(how, str):
        now.history[seq] = message
        return
    items = list(now.history.items())
    order = list(now.history)
    first, last = (order.index(how[end] if end in how else how[f"{end}Seq"]) for end in ("start", "end"))
    now.history = dict([*items[:first], (seq, message), *items[last + 1 :]])


def _note_tools(now: StoredRequest, starts_anew: bool) -> None:
    """The host also starts anew when a tool's definition changes."""
    tools = now.header.get("tools") or []
    first = {tool["name"]: tool for tool in now.first_tools}
    redefined = [tool for tool in tools if first.get(tool["name"], tool) != tool]
    if starts_anew or redefined:
        now.first_tools = tools


class _Sender:
    """Sends each message once, and from then on its position."""

    def __init__(self, observer: Observer, session: Session, facts: HostFacts) -> None:
        self._observer, self._session, self._facts = observer, session, facts
        self._places: dict[int, int] = {}
        self._header: Json | None = None

    def send(self, request: StoredRequest, is_earlier: bool) -> None:
        for seq, how in request.rewrites.items():
            self._observer.note_rewrite(self._session, how, [self._places.get(seq, -1)])
        sent = {seq: message for seq, message in request.history.items() if message.get("content")}
        settings = dict(request.header.get("config", {}))
        facts = replace(self._facts, provider=settings.pop("provider", None), earlier=is_earlier)
        body = {"settings": settings, "messages": self._new_or_by_position(sent), "context": request.context}
        if request.header is not self._header:
            body["header"] = request.header
        first = {tool["name"] for tool in request.first_tools}
        body["announced"] = [tool["name"] for tool in request.header.get("tools") or () if tool["name"] not in first]

        call = self._observer.observe(self._session, body, "dsh", at=request.at, host=facts)
        call.usage(dsh.usage_in(request.answer | {"adapter": dsh.adapter_of(request.answer)}), at=request.answered_at)
        self._places = {seq: place for place, seq in enumerate(sent)} if call.observed else {}
        self._header = request.header if call.observed else None

    def send_summary(self, request: StoredRequest) -> None:
        """The log has this call's usage but not its prompt, so all that it did not read counts as new."""
        facts = replace(self._facts, provider=request.answer.get("provider"), branch="summary", purpose="compaction")
        body = dsh.without_prompt(request.answer.get("model"))
        call = self._observer.observe(self._session, body, "dsh", at=request.at, host=facts)
        call.usage(dsh.usage_in(request.answer | {"adapter": "pi-ai"}))

    def _new_or_by_position(self, history: dict[int, Json]) -> list[Json | list[int]]:
        same = sum(takewhile(bool, map(eq, history, self._places)))
        parts: list[Json | list[int]] = [[0, same]] if same else []
        for seq, message in islice(history.items(), same, None):
            place = self._places.get(seq)
            parts.append(message if place is None else [place, place + 1])
        return parts
