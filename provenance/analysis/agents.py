"""Says whether two requests are the same agent's."""

from ..model.observation import Observation
from .tools import alike_tools_weight

_DRIFT = 1.2  # times the smaller prompt. A subagent with its parent's tools seldom has a prompt of the same length


def is_same_agent(old: Observation, new: Observation) -> bool:
    """By the host's word, or else by the system prompt. An agent's prompt may drift, but its tools then stay."""
    if old.agent and new.agent:
        return old.agent == new.agent
    before, after = old.prompt, new.prompt
    if before is after or before.resembles(after) or after.begins_with(before):
        return True
    smaller, larger = sorted((before.weight, after.weight))
    if not new.tools.items or larger > _DRIFT * smaller:
        return False
    return old.tools is new.tools or (has_same_tools(old, new) and 2 * alike_tools_weight(old, new) >= new.tools.weight)


def has_same_tools(old: Observation, new: Observation) -> bool:
    """By name."""
    if old.tools is new.tools:
        return True
    return {tool.identity for tool in old.tools.items} == {tool.identity for tool in new.tools.items}
