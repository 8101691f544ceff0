"""What the LangChain and pydantic-ai adapters share."""

import re
from collections.abc import Mapping

from ..formats import HostFacts, failure_of, provider_of
from ..model.usage import NoUsage
from ..observer import Observer
from ..safety.guard import contained

INSPECT_NAME = "context_provenance"
INSPECT_DESCRIPTION = "Says what changed between this conversation's requests, and what that cost in prompt cache."
UNNAMED = "Unavailable: this conversation has no id of its own, so its report cannot be told from other people's."
NOT_SEEN = "Unavailable: no request of this conversation has been observed."

_AUTHORITY = re.compile(r"//([^/?#]*)")  # `urlsplit` would keep the URL in its cache
# Part of a framework's name for a provider, and the word that the same provider has over HTTP.
_PROVIDERS = {"bedrock": "aws", "google": "google", "vertex": "google", "azure": "azure"}


def as_id(given: object) -> object:
    """An empty id is no id."""
    return None if isinstance(given, str) and not given else given


def describe_route(host: HostFacts, provider: object, url: object) -> None:
    """Fills in the provider and the endpoint. A known host says more than the class of client that calls it."""
    if isinstance(provider, str):
        host.provider = next((word for part, word in _PROVIDERS.items() if part in provider), provider)
    authority = _AUTHORITY.search(url) if isinstance(url, str) else None
    if authority:
        host.endpoint = authority[1].rpartition("@")[2]
        word = provider_of(host.endpoint.partition(":")[0])
        if word != "other":
            host.provider = word


def beta_header(flags: object, *headers: object) -> str | None:
    """The `anthropic-beta` header that a list of flags, and the caller's own headers, add up to."""
    found = [*flags] if isinstance(flags, list | tuple) else []
    for given in headers:
        if isinstance(given, Mapping):
            found += [given[name] for name in given if str(name).lower() == "anthropic-beta"]
    return ",".join(flag for flag in found if isinstance(flag, str)) or None


def why_failed(error: BaseException) -> NoUsage:
    """Clients put the provider's message in their exception's."""
    if not isinstance(error, Exception):  # cancelled, interrupted, or a stream that was left
        return "closed_early"
    with contained():
        return failure_of(getattr(error, "status_code", None), error)
    return "failed"


def inspected(observer: Observer, conversation: object, branch: str | None) -> str:
    """The inspect tool's answer."""
    if conversation is None:
        return UNNAMED
    if not observer.knows(conversation, branch=branch):
        return NOT_SEEN
    return str(observer.report(conversation, branch=branch))
