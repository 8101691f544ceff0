"""A request taken apart. These objects point into the caller's data, and live only while it is reduced."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

# Where our own adapters and readers see a request. Any other adapter's `source` counts as a name.
SOURCES = frozenset(
    {"request body", "http", "llm/stream", "session log", "Model.request", "on_chat_model_start", "on_chain_end"}
    | {"Claude Code's transcript", "OpenTelemetry spans", "LiteLLM's log"}
)


@dataclass(slots=True, repr=False)
class HostFacts:
    """What an adapter knows about a request beyond its body."""

    source: str = "request body"  # where it was seen; shown under the rules for names, unless it is one of ours
    provider: str | None = None  # shown under the rules for names
    endpoint: str | None = None  # only fingerprinted: a change is a `provider_changed`
    model: str | None = None  # where the URL names it, rather than the body
    betas: str | None = None  # the `anthropic-beta` header; only fingerprinted
    context_window: int | None = None
    owners: Mapping[str, str] | None = None  # tool name to owner, where the host states it
    sections: Sequence[tuple[str, str]] | None = None  # the system prompt's named parts, with their text
    on_wire: bool = True  # False if the hook comes before the provider's serialisation
    unseen_prefix: bool = False  # the record lacks what stood ahead of the history: tools and system prompt

    # Whose request it is.
    branch: str | None = None  # tells a subagent from the others that run under one conversation id
    agent: str | None = None  # the agent's or graph node's own name, shown under the rules for names
    parent: object = None  # the conversation that started this one, and whose report is to cover it
    may_be_subagent: bool = False  # the hook cannot tell subagents and side calls from the main agent

    # How it stands to the requests before it.
    retry: bool = False  # the client says that it has sent this request before
    earlier: bool = False  # sent before the observer was loaded: it is only there to be compared with
    # A summariser's or a plugin's own call: it is paid for, but no step of the conversation.
    purpose: Literal["compaction", "plugin"] | None = None


class LazyList(Sequence[Any]):
    """Base of our own sequences that a body may hold in place of a list. Reading one uses nothing up."""

    __slots__ = ()

    def known_role(self, index: int) -> str | None:
        """If it can be told without parsing the item, which may be large."""
        return None

    def as_prompt(self, to_content: Callable[[Any], Any]) -> Sequence[Any]:
        """For one whose only item is a system prompt: that as a message, whose content is made when it is needed."""
        return [{"content": to_content(self[0])}]

    def may_open_with(self, text: str) -> bool:
        """False if that is known not to stand near the start of the first item."""
        return True


@dataclass(slots=True, repr=False)
class Request:
    settings: dict[Any, Any]  # the model among them
    system: Sequence[Any]  # as messages
    tools: Sequence[Any]
    messages: Sequence[Any]  # without the leading system messages
    leading_system_count: int = 0
    server_history: Any = None  # set if the provider holds the history: what it is told to continue
    server_prefix: bool = False  # the provider puts stored content ahead of all this
    # `system` without the leading messages, if the provider may go on to hold them.
    system_field: Sequence[Any] | None = None
