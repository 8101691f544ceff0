"""Tells from a request's stack which framework built it, and so whose settings the user can change.

What is loaded does not tell: programs import several frameworks, and call a provider's SDK beside them.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple


class Framework(NamedTuple):
    tried: str  # its name, and the version to which the cures were applied
    folders: str  # a pattern for its files' paths, from where packages are installed
    is_client: bool = False  # other libraries are built on it, and hide its settings


FRAMEWORKS = {
    "anthropic": Framework("the Anthropic SDK 2.25", "anthropic/", is_client=True),
    "openai": Framework("the OpenAI SDK 3.77", "openai/", is_client=True),
    "litellm": Framework("LiteLLM 1.115", "litellm/", is_client=True),
    "langchain": Framework("LangChain 1.7", r"langchain(_\w+)?/"),
    "pydantic-ai": Framework("pydantic-ai 2.85", "pydantic_ai/"),
    "openai-agents": Framework("openai-agents 0.30", "agents/"),
    "smolagents": Framework("smolagents 1.26", "smolagents/"),
    "google-adk": Framework("Google ADK 2.17", "google/adk/"),
    "agno": Framework("Agno 3.1", "agno/"),
    "crewai": Framework("CrewAI 1.15", "crewai/"),
    "dspy": Framework("DSPy 3.5", "dspy/"),
    "llamaindex": Framework("LlamaIndex 0.14", "llama_index/"),
    "aider": Framework("aider 0.86", "aider/"),
    "ai-sdk": Framework("the AI SDK 6.0", r"(ai|@ai-sdk)/.*\.[cm]?js$"),
}
_INSTALLED = re.compile(r".*/(?:site-packages|dist-packages|node_modules)/(.*)")
_STANDARD = re.compile(r"<frozen |node:|.*/lib(?:64)?/python3\.\d+t?/")
_OWN, _OTHER_LIBRARY = "own", "other library"


class Caller(NamedTuple):
    framework: str
    client: str | None  # through which it called, if that is one of ours


def caller_of(files: Iterable[str]) -> Caller | None:
    """The innermost framework, or else the client that the user's own code called.

    A tool that calls a provider's SDK runs under a framework, whose settings do not reach that call.
    """
    client, is_wrapped = None, False
    for owner in map(_owner, files):
        if owner in FRAMEWORKS and not FRAMEWORKS[owner].is_client:
            return Caller(owner, client)
        if owner in FRAMEWORKS:
            client, is_wrapped = owner, False
        elif owner == _OTHER_LIBRARY:  # also an event loop or a thread pool, which hides who asked for the call
            is_wrapped = True
        else:
            return Caller(client, client) if client and not is_wrapped else None
    return None


@lru_cache(maxsize=4_096)
def _owner(file: str) -> str:
    """A key of `FRAMEWORKS`, or the kind of code that it is."""
    if not (installed := _INSTALLED.match(file)):
        return _OTHER_LIBRARY if _STANDARD.match(file) else _OWN
    return next((name for name, each in FRAMEWORKS.items() if re.match(each.folders, installed[1])), _OTHER_LIBRARY)
