"""The handler's hooks, and the inspect tool."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool

from ...formats import HostFacts
from ...observer import Call, Observer
from ...safety.guard import contained
from .._frameworks import INSPECT_DESCRIPTION, INSPECT_NAME, NOT_SEEN, UNNAMED, inspected, why_failed
from ..adapter import Adapter, Claim
from ..latest import Latest
from .body import read_request
from .places import GraphPlace
from .summaries import RunningNode

SOURCE = "on_chat_model_start"
_MAX_OPEN = 4_096  # a cancelled run may never report its end


@dataclass(slots=True)
class _ModelRun:
    call: Call
    claim: Claim
    compaction: RunningNode | None  # set if this is a summariser's call
    streamed: bool = False


class ProvenanceCallback(Adapter, BaseCallbackHandler):
    """`config={"callbacks": [ProvenanceCallback(observer)]}`"""

    run_inline = True  # in the caller's thread, before anything can edit the messages
    raise_error = True  # every hook contains its own errors; what is left is the host's, such as an alarm

    def __init__(self, observer: Observer) -> None:
        super().__init__(observer)
        # What is known of the runs that have not ended, by their ids.
        self._names = Latest[object, object](_MAX_OPEN)  # of those that began in a `with observer.conversation(...)`
        self._models = Latest[object, _ModelRun](_MAX_OPEN)
        self._steps = Latest[object, RunningNode](_MAX_OPEN)  # the graph nodes

    def detach(self) -> None:
        super().detach()
        for run in list(self._models.values()):
            run.claim.release()
        for table in (self._names, self._models, self._steps):
            table.clear()

    def __eq__(self, other: object) -> bool:
        """LangChain drops equal handlers, so one on the model and one in the config count a request once."""
        if not isinstance(other, ProvenanceCallback):
            return NotImplemented
        return self.observer is other.observer and self.attached == other.attached

    def __hash__(self) -> int:
        return id(self.observer)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.observer,), {"attached": self.attached}

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **given: Any) -> None:
        if not self.attached:
            return
        host = HostFacts(source=SOURCE, may_be_subagent=True, on_wire=False)
        conversation = compaction = None
        with contained() as guard:
            metadata = given.get("metadata") or {}
            place = GraphPlace(self.observer, self._name(given.get("parent_run_id")), metadata)
            conversation, host.agent = place.conversation, place.agent_name
            host.branch = place.branch(run_id, messages[0])
            host.may_be_subagent = not place.same_agent
            if place.side_call == "summarization":
                compaction = {step.place.path: step for step in list(self._steps.values())}.get(place.path)
            if compaction:
                compaction.summarising()
            body, format = read_request(messages[0], serialized, given.get("invocation_params") or {}, metadata, host)
        with contained():
            if guard.reason:
                call = self.observer.not_observed(conversation, guard.reason, host=host)
            else:
                call = self.observer.observe(conversation, body, format, host=host)
            self._models.add(_key(run_id), _ModelRun(call, Claim(self.observer), compaction))

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **_: Any) -> None:
        if run := self._models.get(_key(run_id)):
            run.streamed = True
            run.claim.release()

    def on_stream_event(self, event: Any, *, run_id: UUID, **_: Any) -> None:
        self.on_llm_new_token(event, run_id=run_id)

    def on_llm_end(self, response: Any, *, run_id: UUID, **_: Any) -> None:
        with contained():
            if run := self._models.pop(_key(run_id), None):
                run.claim.release()
                _give_usage(run, response)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        with contained():
            if run := self._models.pop(_key(run_id), None):
                run.claim.release()
                reason = why_failed(error)
                run.call.no_usage(reason)
                if run.compaction:
                    run.compaction.provider_failed = reason != "closed_early"

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **given: Any) -> None:
        if not self.attached:
            return
        with contained():
            name = self._begin(run_id, given.get("parent_run_id"))
            if any(tag.startswith("graph:step:") for tag in given.get("tags") or ()):
                place = GraphPlace(self.observer, name, given.get("metadata") or {})
                if place.conversation is not None:
                    self._steps.add(_key(run_id), RunningNode(place, inputs))

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        with contained():
            self._names.pop(_key(run_id), None)
            if step := self._steps.pop(_key(run_id), None):
                step.end(outputs)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self.on_chain_end(None, run_id=run_id)

    def on_tool_start(self, *_: Any, run_id: UUID, **given: Any) -> None:
        if self.attached:
            with contained():
                self._begin(run_id, given.get("parent_run_id"))

    def on_tool_end(self, *_: Any, run_id: UUID, **given: Any) -> None:
        self._names.pop(_key(run_id), None)

    on_retriever_start = on_tool_start
    on_tool_error = on_retriever_end = on_retriever_error = on_tool_end

    def _begin(self, run_id: UUID, parent: object) -> object:
        name = self._name(parent)
        if name is not None:
            self._names.add(_key(run_id), name)
        return name

    def _name(self, parent: object) -> object:
        """What a `with` has named, here or where the enclosing run began.

        A graph works in threads and tasks of its own, which a block in a generator does not reach.
        """
        name = self.observer.current_conversation
        return self._names.get(_key(parent)) if name is None else name


def inspect_tool(observer: Observer) -> BaseTool:
    """A tool with no arguments that shows the calling agent its own report. Adding it changes the request."""

    def inspect(config: RunnableConfig) -> str:
        with contained():
            place = GraphPlace(observer, _name_of_run(observer, config.get("callbacks")), config.get("metadata") or {})
            if place.conversation is None:
                return UNNAMED
            if callers := place.callers():
                return inspected(observer, place.conversation, callers[0])
        return NOT_SEEN

    return StructuredTool.from_function(inspect, name=INSPECT_NAME, description=INSPECT_DESCRIPTION)


def _name_of_run(observer: Observer, manager: Any) -> object:
    for handler in getattr(manager, "handlers", ()):
        if isinstance(handler, ProvenanceCallback) and handler.observer is observer:
            return handler._name(manager.parent_run_id)
    return observer.current_conversation


def _key(run_id: object) -> int:
    return run_id.int if isinstance(run_id, UUID) else id(run_id)


def _give_usage(run: _ModelRun, response: Any) -> None:
    message = response.generations[0][0].message
    usage, given = message.usage_metadata, {**(response.llm_output or {}), **message.response_metadata}
    if usage and usage.get("total_cost") == 0:  # replayed from LangChain's own cache
        return
    # The provider's own usage has what LangChain's drops, such as DeepSeek's counts and Anthropic's rounds.
    for key, count in (("token_usage", "prompt_tokens"), ("usage", "cache_read_input_tokens")):
        if type(given.get(key)) is dict and count in given[key]:
            usage = given[key]
    if usage:
        run.call.usage(usage, response=given | {"tool_calls": message.tool_calls, "content": message.content})
    elif run.streamed:
        run.call.no_usage("not_requested")
