"""The capability's hooks, and the inspect tool."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic_ai import FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.models import Model

from ...observer import Observer
from ...safety.guard import contained
from .._frameworks import INSPECT_DESCRIPTION, INSPECT_NAME, NOT_SEEN, inspected
from ..adapter import Adapter
from . import runs
from .model import ObservedModel


@dataclass
class ProvenanceCapability(AbstractCapability[Any]):
    """`Agent(capabilities=[ProvenanceCapability(observer)])`

    `inspect_tool=True` adds a tool that shows the calling agent its own report. That changes the request.
    """

    observer: Observer
    inspect_tool: bool = False
    _adapter: Adapter = field(init=False, repr=False, compare=False)  # shared with each run's copy
    _run: runs.Run = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        self._adapter = Adapter(self.observer)
        self._run = runs.Run(self.observer)

    @property
    def attached(self) -> bool:
        return self._adapter.attached

    def detach(self) -> None:
        """Stops observing, also in runs that have begun. The inspect tool stays, as the request must not change."""
        self._adapter.detach()

    @classmethod
    def get_serialization_name(cls) -> None:
        return None  # an agent spec cannot hold an observer

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_default_conversation_id(self, run_id: str) -> None:
        if self.attached:  # or `for_run` would never take the note away
            with contained():
                runs.note_start(self.observer, run_id)

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = copy(self)
        if self.attached:
            with contained():
                own._run = runs.locate(self.observer, ctx)
        return own

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> Any:
        with runs.inside(self._run):
            return await handler()

    def get_wrapper_model(self, model: Model) -> Model:
        return ObservedModel(model, self._adapter, self._run)

    def get_toolset(self) -> FunctionToolset[Any] | None:
        if not self.inspect_tool:
            return None
        return FunctionToolset([Tool(self._inspect, name=INSPECT_NAME, description=INSPECT_DESCRIPTION)])

    async def _inspect(self, ctx: RunContext[Any]) -> str:
        with contained():
            run = runs.running(self.observer, ctx.run_id)
            if run and self.attached:
                return inspected(self.observer, run.conversation, run.branch)
        return NOT_SEEN
