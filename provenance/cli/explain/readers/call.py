"""What a reader makes of a record."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ....formats import FORMATS, HostFacts, failure_of
from ....model.usage import NoUsage
from .values import sequence

NOT_A_MODEL_CALL, LOGGED_TWICE = "not a model call", "logged twice"
CONTINUES = ("previous_response_id", "previous_interaction_id")
_NO_RESPONSE = re.compile("timeout|connect|cancel|interrupt|GeneratorExit", re.IGNORECASE)


def failure_by_exception(name: object, message: object) -> NoUsage | None:
    """For logs that give an exception in place of a status. None if it stands for no answer of the provider's."""
    return None if _NO_RESPONSE.search(str(name)) else failure_of(None, f"{name} {message}")


def chat_usage(prompt: object, output: object, read: object, write: object) -> dict[str, object] | None:
    """In the Chat format, for a log that has its own names for the counts. `prompt` includes the cached tokens."""
    if prompt is None:
        return None
    details = {"cached_tokens": read, "cache_write_tokens": write}
    return {"prompt_tokens": prompt, "completion_tokens": output, "prompt_tokens_details": details}


class PassedOver(Exception):
    """A sound record that costs no prompt tokens. Its message says why, in fixed words."""


class UnreadTraffic(PassedOver):
    """A model call in a format that is not read. Its message is the API's name, from a fixed list."""


class Unreadable(Exception):
    """A record that may have been a request, which is now missing from its conversation."""

    def __init__(self, problem: str, conversation: str | int | None = None) -> None:
        super().__init__(problem)
        self.conversation = conversation


Address = tuple[int, int]  # a start and a length in the temporary file


class Parts(NamedTuple):
    """What a request's body has to be put together from, for a log that holds each message only once."""

    lists: dict[str, list[Address]]  # by the body's key
    markers: list[tuple[Any, object]]  # a path into the body, and the `cache_control` that stands there


class Span(NamedTuple):
    name: str
    ended_at: float
    response_id: str | None


@dataclass(slots=True, repr=False)
class RecordedCall:
    body: dict[str, Any]
    format: str
    host: HostFacts
    conversation: str | int | None = None
    at: float = math.nan  # NaN if the log gives no time, so that no pause is made up
    answered_at: float = math.nan  # when the response began
    usage: object = None
    has_own_usage: bool = False  # the user put it into the record, and so is told if it cannot be read
    response: object = None  # its body, or the fields of it that explain a miss
    failure: NoUsage | None = None  # why the provider refused it. One that got no response may have been billed
    is_batch_result: bool = False  # Bedrock and Vertex AI repeat the request beside its result
    batch_id: str | None = None  # which of a batch's results is this request's
    plain: bool = False  # a body, or this command's own wrapper: no tool gave it an id
    problems: list[str] = field(default_factory=list)  # fields that had to be left out
    notes: tuple[str, ...] = ()  # what this kind of log cannot show. `{requests}` stands for how many it concerns
    span: Span | None = None
    lack: str | None = None  # why `body` is empty. That is no loss if another span has the same call
    follows_compaction: bool = False
    ends_session: bool = False
    parts: Parts | None = None  # if so, `body` has only the settings
    id: str | None = None  # what a copy of this call has in common with it, where their records differ

    @property
    def history(self) -> Sequence[Any]:
        """Empty if the provider holds the history."""
        if any(key in self.body for key in (*CONTINUES, "conversation")):
            return ()
        return sequence(self.body.get(FORMATS[self.format].history_key))


@dataclass(slots=True, repr=False)
class BatchResult:
    """A batch's results are in a file of their own, in any order."""

    id: str
    usage: object
    response: dict[str, Any]
    failure: NoUsage | None

    def answer(self, call: RecordedCall) -> None:
        call.usage, call.failure = self.usage, self.failure
        call.response = self.response | {"service_tier": "batch"}
        model = self.response.get("modelVersion") or self.response.get("model")
        if isinstance(model, str) and "model" not in call.body:  # a request may leave that to its batch
            call.host.model = model
