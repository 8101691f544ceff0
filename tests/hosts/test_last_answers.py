"""A tool that is called only in a run's last answer is not "never called", through real clients and frameworks."""

from contextlib import closing

import pytest
from langchain_core.tools import tool
from pydantic_ai import Agent, ToolOutput

import provenance
from provenance.hosts.pydantic_ai import ProvenanceCapability

from .checks import holds_text
from .clouds import LONG_PROMPT, MODELS, Cloud
from .http.test_clients import Client
from .langchain.agents import config
from .langchain.test_providers import chat, lookup
from .loopback import BUILDERS, Reply
from .pydantic_ai.test_providers import drain, served

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")
served_as = pytest.mark.parametrize(
    ("provider", "stream"), [*((each, False) for each in MODELS), ("gemini", True), ("bedrock", True)]
)


@tool
def idle(key: str) -> str:
    """Does nothing."""
    return key


def calls_by_tool(view):
    return {row.name: row.calls for row in view.origins.value if row.origin == "tools"}


def assert_only_lookup_was_called(observer):
    assert calls_by_tool(observer.summary()) == calls_by_tool(observer.reports()[0]) == {"lookup": 1, "idle": 0}
    assert observer.summary().unusedTools.value.names == ["idle"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("format", BUILDERS)
def test_a_client(model, observer, format, stream):
    model.script = lambda body: Reply("", [("lookup", {"name": "idle"}), ("made_up_by_the_model", {})])
    list(Client(model, format, observer).create(tools=("lookup", "idle"), stream=stream))
    assert_only_lookup_was_called(observer)
    assert not holds_text(observer, "made_up_by_the_model")


@pytest.mark.parametrize("by_callback", [False, True])
@served_as
def test_langchain_or_the_hooks_under_it(provider, stream, by_callback):
    with Cloud(provider) as cloud, closing(provenance.Observer() if by_callback else provenance.init()) as observer:
        llm, settings = chat(cloud).bind_tools([lookup, idle]), config(observer) if by_callback else None
        list((llm.stream if stream else llm.invoke)(LONG_PROMPT, settings))
        assert_only_lookup_was_called(observer)


@served_as
def test_the_tool_by_which_pydantic_ai_takes_its_result(observer, provider, stream):
    options = {"capabilities": [ProvenanceCapability(observer)], "event_stream_handler": drain if stream else None}
    with Cloud(provider) as cloud:
        agent = Agent(served(cloud), tools=[idle.func], output_type=ToolOutput(lookup.args_schema, name="lookup"))
        assert agent.run_sync(LONG_PROMPT, **options).output.key == "k"
    assert_only_lookup_was_called(observer)
