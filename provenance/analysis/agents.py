"""Says whether two requests are the same agent's."""

from ..model.observation import Observation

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
    # Unrelated agents both have a `search`, but describe it differently.
    return old.tools is new.tools or _described(old) == _described(new)


def _described(request: Observation) -> set[tuple[int, int]]:
    return {(tool.identity, tool.description) for tool in request.tools.items}


def has_same_tools(old: Observation, new: Observation) -> bool:
    """By name."""
    if old.tools is new.tools:
        return True
    return {tool.identity for tool in old.tools.items} == {tool.identity for tool in new.tools.items}
