"""Follows the records of a session's main agent, or of one subagent, and makes a call of each request and its answer.

    api-request         `params`, a `shapeHash`, and a history: the first `keep` messages of `base`, then `tail`
    api-request-shape   tools and system prompt
    api-request-blob    a message that no `user` or `assistant` record spells out
    assistant           one block of an answer, with the usage so far and a `requestRef`

Older versions write no `api-request`. A call is then made of the records ahead of the answer.
"""

import json
import math
from collections.abc import Iterator
from typing import Any

from ....formats import HostFacts, as_response, failure_of, tools_called
from ....hosts.latest import Latest
from ....model.language import msgid
from ..readers import PassedOver, RecordedCall, Unreadable
from ..readers.call import Address, Parts
from ..readers.values import mapping, seconds, sequence, text
from ..records import LogPlace, Record
from ..spool import Spool
from .messages import Messages

_SOURCE = "Claude Code's transcript"
_LACKING = msgid(
    "Claude Code's calls for titles, side questions and compaction are not in its transcripts, or in this account."
)
USAGE_ALONE = msgid(
    "For {requests}, the transcript has only usage, times and messages. Tools, the system prompt and settings are "
    "unseen there, so a miss that they caused is unexplained."
)
SEE_MORE = msgid(
    "update Claude Code, whose newer transcripts show what changed in the tools, system prompt or settings."
)
_UNKNOWN_SHAPE = "a request of an unknown shape, or one whose parts are missing; only its answer's usage is read"
_NO_MESSAGE = "this request holds a message that the transcript lacks, so its tokens go to the wrong origin"
_BASES = 16  # requests kept for a later one to build on. Only the latest has been seen to serve


class Agent:
    def __init__(self, session: str, subagent: str | None, spool: Spool) -> None:
        self._session, self._subagent, self._spool = session, subagent, spool
        self._messages = Messages(spool)
        self._shapes: dict[str | None, dict[str, list[Address]]] = {}
        self._bases = Latest[str, list[Address]](_BASES)
        self._call: RecordedCall | PassedOver | None = None  # the latest, whose answer may go on
        self._place: LogPlace | None = None  # where it began
        self._id: object = None  # by which its answer's records name it
        self._was_compacted = False  # since the latest call
        self._asked_at = math.nan  # the time of the latest `user` record

    def take(self, place: LogPlace, record: dict[str, Any]) -> Iterator[Record]:
        try:
            if record["type"] == "api-request":
                yield from self._begin(place, record.get("id"), self._request(record))
            elif record["type"] == "api-request-shape":
                self._add_shape(text(record.get("shapeHash")), mapping(record, "shape"))
            elif record["type"] == "api-request-blob":
                self._messages.add_blob(str(record.get("hash")), mapping(record, "message"))
            elif not self._messages.has_record(record):  # a resumed session may write its records again
                yield from self._take_turn(place, record)
        except Unreadable as error:
            yield Record(place, str(error))
        except RecursionError:
            yield Record(place, "nested too deeply")

    def finish(self, is_last: bool = True) -> Iterator[Record]:
        if isinstance(self._call, RecordedCall):
            self._call.ends_session = is_last and self._subagent is None
        if self._call and self._place:
            yield Record(self._place, self._call)

    def _begin(self, place: LogPlace, id: object, call: RecordedCall | PassedOver) -> Iterator[Record]:
        if isinstance(call, RecordedCall):
            call.follows_compaction, self._was_compacted = self._was_compacted, False
        yield from self.finish(is_last=False)
        self._place, self._id, self._call = place, id, call

    def _take_turn(self, place: LogPlace, record: dict[str, Any]) -> Iterator[Record]:
        message, continues = mapping(record, "message"), False
        if record.get("subtype") == "compact_boundary":
            self._note_compaction(mapping(record, "compactMetadata").get("trigger"))
        elif record.get("subtype") == "api_error":
            self._refuse(mapping(record, "error").get("status"), record.get("error"))
        elif record.get("isApiErrorMessage"):
            self._refuse(record.get("apiErrorStatus"), record.get("errorDetails"))
        elif record["type"] == "assistant" and message.get("model") != "<synthetic>":  # Claude Code's own words
            if not mapping(message, "usage"):
                raise Unreadable("an answer in Claude Code's transcript has an unknown shape, without usage")
            id = record.get("requestRef") or (message.get("id"), record.get("requestId"))
            continues = id == self._id
            if not continues:
                yield from self._begin(place, id, self._from_answer(record))
            if isinstance(self._call, RecordedCall):
                _answer(self._call, record)
        self._messages.add_record(record, continues)
        if record["type"] == "user":
            self._asked_at = seconds(record.get("timestamp"))

    def _note_compaction(self, trigger: object) -> None:
        """A request that is refused as too long leaves no error, only the compaction that it sets off."""
        self._was_compacted, call = True, self._call
        if trigger == "auto" and isinstance(call, RecordedCall) and not call.usage and self._asked_at <= call.at:
            call.failure = call.failure or "too_long"

    def _refuse(self, status: object, error: object) -> None:
        """An error without a status or details is one of the connection."""
        if isinstance(self._call, RecordedCall) and not self._call.usage and (status or isinstance(error, str)):
            self._call.failure = failure_of(status, error)

    def _add_shape(self, name: str | None, shape: dict[str, Any]) -> None:
        if shape and all(sequence(items) is items for items in shape.values()):
            keep = self._spool.add
            self._shapes[name] = {key: [keep(json.dumps(each).encode()) for each in shape[key]] for key in shape}

    def _request(self, record: dict[str, Any]) -> RecordedCall:
        id, keep, tail, settings = text(record.get("id")), record.get("keep"), record.get("tail"), record.get("params")
        base, shape = self._bases.get(str(record.get("base")), []), self._shapes.get(text(record.get("shapeHash")))
        if not (id and isinstance(keep, int) and 0 <= keep <= len(base) and isinstance(tail, list)):
            raise Unreadable(_UNKNOWN_SHAPE)
        self._messages.keep_run()
        names = [str(name) for name in tail]
        is_whole = all(map(self._messages.named, names))
        history = base[:keep] + [self._messages.named(name) or self._messages.stand_in(name) for name in names]
        self._bases.add(id, history)
        if shape is None or not isinstance(settings, dict) or mapping(record, "thread").get("type", "none") != "none":
            raise Unreadable(_UNKNOWN_SHAPE)

        host = HostFacts(source=_SOURCE, branch=self._subagent)
        host.betas = ",".join(map(str, sequence(settings.pop("betas", None)))) or None
        host.retry = isinstance(self._call, RecordedCall) and not self._call.usage and not tail
        call = RecordedCall(settings, "anthropic", host, self._session, seconds(record.get("timestamp")), id=id)
        markers = [(each.get("path"), each.get("value")) for each in map(mapping, sequence(record.get("cacheControl")))]
        call.parts, call.notes = Parts(shape | {"messages": history}, markers), (_LACKING,)
        call.problems = [] if is_whole else [_NO_MESSAGE]
        return call

    def _from_answer(self, record: dict[str, Any]) -> RecordedCall | PassedOver:
        if "forkedFrom" in record or record.get("requestSessionId", self._session) != self._session:
            return PassedOver("copied from the session that this one was forked from")
        message = record["message"]
        host = HostFacts(source=_SOURCE, branch=self._subagent, on_wire=False, unseen_prefix=True)
        at = seconds(record.get("timestamp")) if math.isnan(self._asked_at) else self._asked_at
        # Under an id of its own, or the session's next whole request would seem to add every tool.
        call = RecordedCall({"model": message.get("model")}, "anthropic", host, f"{self._session} by usage", at)
        call.id = text(message.get("id"))  # an older version copies a forked session's records without saying so
        call.parts, call.notes = Parts({"messages": list(self._messages.history)}, []), (_LACKING, USAGE_ALONE)
        return call


def _answer(call: RecordedCall, record: dict[str, Any]) -> None:
    message = record["message"]
    if call.usage is None:
        call.answered_at = seconds(record.get("timestamp"))
    call.host.agent = text(record.get("attributionAgent"))
    called = (tools_called(call.response) or set()) | (tools_called(message) or set())  # a record has one block
    call.response = {key: value for key, value in message.items() if key != "content"} | as_response(called)
    # A record that was written while the answer streamed has the count of its first event.
    call.usage = message["usage"] | ({} if message.get("stop_reason") else {"output_tokens": None})
    call.failure = None
