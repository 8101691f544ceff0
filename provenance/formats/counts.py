"""Checks token counts. Providers, gateways and mocks send all sorts of things in their place."""

from ..model.usage import Usage
from .builtin import members
from .format import Body

_MAX_TOKENS = 1_000_000_000
_LEAST_STORED = 1_024  # tokens in the smallest cache that Gemini stores
JUNK = -1


def usage_fields(value: object) -> Body:
    if type(value) is dict:
        return value
    if value is None:
        return {}
    return members(value) or getattr(value, "__dict__", {})


def count(value: object) -> int | None:
    """None if it is absent, and negative if it makes no sense."""
    if type(value) is int:
        return value if 0 <= value <= _MAX_TOKENS else JUNK
    if type(value) is float and value.is_integer():
        return count(int(value))
    return None if value is None else JUNK


def largest(*values: object) -> int | None:
    """Of some counts that mean the same; None if all are absent."""
    best = None
    for value in values:
        if value is None:
            continue
        number = count(value) or 0
        if number == JUNK:
            return JUNK
        if best is None or number > best:
            best = number
    return best


def including_cached(prompt: int | None, read: int | None, write: int | None) -> Usage | None:
    """For a provider whose input count includes what was read and written."""
    if not prompt or prompt == JUNK:  # no prompt is empty: servers that do not count say 0
        return None
    if read and read == write and _LEAST_STORED <= read <= prompt < 2 * read:
        # OpenRouter's Gemini first stores the marked part, for a fee, and then reads it.
        return Usage(prompt, read, None, also_billed=(Usage(read, 0, read),))
    if read == JUNK or write == JUNK or (read or 0) + (write or 0) > prompt:
        return Usage(prompt, None, None, contradictory=True)
    return Usage(prompt, read, write)


def excluding_cached(uncached: object, cached: object, written: object) -> Usage | None:
    """For a provider that counts the three apart."""
    rest, read, write = count(uncached), count(cached), count(written)
    if rest is None or JUNK in (rest, read, write):
        return None
    return including_cached(rest + (read or 0) + (write or 0), read, write)


def ran_server_tools(given: Body) -> bool:
    """Whether the provider says that it ran a tool of its own, after which the model read the prompt again."""
    if not given.get("server_tool_use"):
        return False
    return any(map(count, usage_fields(given["server_tool_use"]).values()))


def with_hour_writes(usage: Usage | None, for_an_hour: object) -> Usage | None:
    """Notes how many of the written tokens are kept for an hour, where the provider says."""
    tokens = count(for_an_hour)
    if usage and usage.write and tokens is not None and 0 <= tokens <= usage.write:
        usage.write_for_an_hour = tokens
    return usage
