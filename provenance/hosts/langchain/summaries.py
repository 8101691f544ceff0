"""Follows summarisation: a graph node takes the history in, and gives the summary out."""

import weakref
from typing import Any

from ...compaction import CompactionAudit, audit_compaction
from ...formats import HostFacts
from ...model.compaction import CompactionEvent, Failure
from ...model.evidence import Unavailable
from ...safety.guard import contained
from .messages import is_summary, read_messages
from .places import GraphPlace

_SOURCE = "on_chain_end"
_UNSEEN = Unavailable(source=_SOURCE, note="The summary was not shown with what it replaced.")
_REMOVED = Unavailable(source=_SOURCE, note="The messages left the state. A checkpointer may still hold them.")


class RunningNode:
    """One running node. It refers to the host's messages only weakly, so it keeps no text alive."""

    __slots__ = ("_history", "_started", "place", "provider_failed")

    def __init__(self, place: GraphPlace, inputs: Any) -> None:
        self.place, self._started = place, False
        self.provider_failed = False  # whether the summariser's latest attempt ended in an error
        messages = inputs.get("messages") if type(inputs) is dict else None
        try:
            self._history = list(map(weakref.ref, messages)) if type(messages) is list else []
        except TypeError:  # dicts or strings, in a graph with its own kind of state
            self._history = []

    def summarising(self) -> None:
        self.provider_failed = False
        if not self._started:  # the summariser's retries are one compaction
            self._started = True
            self._note("started")

    def end(self, outputs: Any) -> None:
        if not self._started:
            return
        for output in outputs if type(outputs) is list else [outputs]:
            update = output if type(output) is dict else getattr(output, "update", None)
            if type(update) is dict and (found := _summary(update)):
                audit: CompactionAudit | Unavailable = _UNSEEN
                with contained():
                    audit = self._audit(*found)
                self._note("summarized", audit)
                return
        self._note("failed", failure="provider_error" if self.provider_failed else None)

    def _audit(self, summary: Any, cutoff: int | None, kept: list[Any]) -> CompactionAudit | Unavailable:
        history: list[Any] = [reference() for reference in self._history]
        if not history or any(message is None for message in history):
            return _UNSEEN
        end = len(history) - len(kept) if cutoff is None else cutoff
        messages = read_messages(history, "openai-chat")
        audit = audit_compaction(messages[:end], summary.content, format="openai-chat", kept=messages[end:])
        if cutoff is None and isinstance(audit, CompactionAudit):
            return audit.model_copy(update={"recoverable": _REMOVED})
        return audit

    def _note(
        self, event: CompactionEvent, audit: CompactionAudit | Unavailable | None = None, failure: Failure | None = None
    ) -> None:
        host = HostFacts(branch=self.place.branch_of("model"), agent=self.place.agent_name)
        self.place.observer.note_compaction(self.place.conversation, event, audit, failure=failure, host=host)


def _summary(update: dict[Any, Any]) -> tuple[Any, int | None, list[Any]] | None:
    """The new summary, with deepagents' cutoff in the state or the messages that LangChain keeps."""
    event = update.get("_summarization_event")
    if type(event) is dict:
        return event["summary_message"], event["cutoff_index"], []
    messages = update.get("messages")
    if type(messages) is not list or len(messages) < 2:
        return None
    if getattr(messages[0], "type", None) == "remove" and is_summary(messages[1]):
        return messages[1], None, messages[2:]
    return None
