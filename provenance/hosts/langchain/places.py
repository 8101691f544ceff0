"""Tells the agents of one thread apart, by where in the graph a call is made.

A *path* is a list of `node:task id`, from the outermost graph inward. Task ids are new at each step. A *lane* is a path
without them, and goes on from turn to turn. A *run* is one use of a lane. The first lane to call a model is the main
agent, and each of the others has a branch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from ...observer import Observer
from ...safety.fingerprint import Sealed, fingerprint
from ...safety.limits import MAX_BRANCHES
from .._frameworks import as_id
from ..latest import Latest

_HOOKS = (".before_agent", ".before_model", ".after_model", ".after_agent")
_MAX_RUNS = 4 * MAX_BRANCHES


@dataclass(slots=True, repr=False)
class _Prompt(Sealed):
    """The system prompt of a lane's latest call."""

    identity: bytes
    size: int
    path: bytes
    shared: bool = False  # the node has made calls with different prompts in one step

    @classmethod
    def of(cls, text: str, path: str, earlier: "_Prompt | None") -> "_Prompt":
        prompt = cls(fingerprint(text), len(text), fingerprint(path))
        if earlier:
            prompt.shared = earlier.shared or (earlier.path == prompt.path and earlier.identity != prompt.identity)
        return prompt

    def is_start_of(self, text: str) -> bool:
        return self.size > 0 and fingerprint(text[: self.size]) == self.identity


class _Thread(Sealed):
    """One conversation's lanes and runs, by fingerprint. Threads share it without a lock: each step is atomic."""

    __slots__ = ("first", "prompts", "runs")

    def __init__(self, first: bytes) -> None:
        self.first = first  # the main agent's lane
        self.prompts: dict[bytes, _Prompt] = {}
        self.runs = Latest[bytes, str | None](_MAX_RUNS)  # each one's branch


_threads = WeakKeyDictionary[object, _Thread]()  # each goes when its conversation does


class GraphPlace:
    """Where in a graph something runs."""

    def __init__(self, observer: Observer, name: object, metadata: Mapping[str, Any]) -> None:
        """`name` is what a `with` has named, if anything. It wins over the thread's id."""
        self.observer = observer
        self.named = name is not None
        self.conversation = name if self.named else as_id(metadata.get("thread_id"))
        self.path: str = metadata.get("langgraph_checkpoint_ns") or "model"
        self.side_call, self.tool_call = metadata.get("lc_source"), metadata.get("lc_tool_call_id")
        self.parallel = "__pregel_push" in (metadata.get("langgraph_triggers") or ())  # started by a `Send`
        self.same_agent = False  # set by `branch` if the call is sure to be from its branch's own agent
        own_nodes = [node for node in _nodes(self.path) if node not in ("model", "tools")]
        self.agent_name: str | None = self.side_call or metadata.get("lc_agent_name") or next(reversed(own_nodes), None)

    def branch(self, run_id: object, messages: Sequence[Any]) -> str | None:
        """Where a model's call from here belongs. None for the main agent."""
        node = _nodes(self.path)[-1]
        if self.side_call or node == "tools" or node.endswith(_HOOKS):
            return str(run_id)  # a call that no later one continues
        return self.branch_of(node, messages)

    def branch_of(self, node: str, messages: Sequence[Any] = ()) -> str | None:
        """The branch of the agent whose model is called from `node` of this graph."""
        if self.conversation is None:
            return None
        graph = self._graph()
        is_subagent = bool(self.tool_call) or "tools" in _nodes(graph)
        run = f"{graph}|{node}|{self.tool_call}" if graph or node == "model" else self.path
        lane = run if is_subagent else "|".join([*_nodes(graph), node])
        # A subagent is a main agent only where a `with` has given it a conversation of its own.
        first = b"" if is_subagent and not self.named else fingerprint(lane)
        thread = _threads.setdefault(self.observer.lifetime(self.conversation), _Thread(first))
        thread.first = thread.first or first

        key = fingerprint(run)
        is_main = thread.first == fingerprint(lane)
        if is_subagent and not is_main:
            branch: str | None = key.hex()
        else:
            branch = self._branch_in_lane(thread, lane, key, messages)
        thread.runs.add(key, branch)
        thread.runs.add(fingerprint(graph), branch)
        return branch

    def callers(self) -> list[str | None]:
        """The branch whose model last spoke in this graph; empty if none was observed."""
        lifetime = self.observer.lifetime(self.conversation, start=False)
        thread = None if lifetime is None else _threads.get(lifetime)
        key = fingerprint(self._graph())
        return [thread.runs[key]] if thread and key in thread.runs else []

    def _branch_in_lane(self, thread: _Thread, lane: str, run: bytes, messages: Sequence[Any]) -> str | None:
        key = fingerprint(lane)
        is_main = key == thread.first
        usual = None if is_main else lane
        if not messages:
            return thread.runs.get(run, usual)
        text = str(messages[0].text) if messages[0].type == "system" else ""
        earlier = thread.prompts.get(key)
        prompt = _Prompt.of(text, self.path, earlier)
        if earlier or len(thread.prompts) < MAX_BRANCHES:
            thread.prompts[key] = prompt
        if earlier is None or any(message.type in ("ai", "tool") for message in reversed(messages)):
            return thread.runs.get(run, usual)

        # A new history under a longer prompt has been folded into it, if the same code makes the call.
        # All agents from `create_agent` have the node "model", so there the prompt must also begin as it did.
        if prompt.size > earlier.size and not prompt.shared and not self.parallel:
            self.same_agent = lane != "model" or earlier.is_start_of(text)
        if run in thread.runs or lane == "model":
            return thread.runs.get(run, usual)
        # Under the same prompt, it is a worker's new task. For the main agent it is a finding.
        is_worker = not is_main or bool(self._graph())
        is_new_task = self.parallel or (is_worker and prompt.identity == earlier.identity)
        return run.hex() if is_new_task else usual

    def _graph(self) -> str:
        return self.path.rpartition("|")[0]


def _nodes(path: str) -> list[str]:
    return [segment.partition(":")[0] for segment in path.split("|") if segment]
