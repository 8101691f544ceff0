"""Finds the new tokens that a host's plugins added: context that they inject, and model calls of their own."""

from collections.abc import Sequence

from ...model.account import Entry, Overhead
from .records import Step


def of_plugin_call(entry: Entry) -> list[Overhead]:
    """It is compared with nothing, so all that it did not read is new. Without the plugin, none of it would be paid."""
    cost = None if entry.cost is None else entry.cost + (entry.output_cost or 0)
    return [Overhead("plugin_calls", None, entry.new, cost)]


def of_injected(entry: Entry, step: Step, injected: Sequence[tuple[str, int]]) -> list[Overhead]:
    """Each name gets the share of the new tokens that it has of the weight which the step added."""
    added = max(step.added - step.resent, sum(weight for _, weight in injected), 1)
    price = None if entry.cost is None else (entry.cost - entry.read_cost) / max(1, entry.prompt - entry.read)
    shares = [(name, entry.new * weight // added) for name, weight in injected]
    return [Overhead("injected", name, tokens, price and tokens * price) for name, tokens in shares if tokens]
