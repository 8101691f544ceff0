"""Chooses a request's *basis*: the one of its conversation's kept requests that it best continues.

A side question forks off after request 4, and request 6 goes on with the main line. Its basis is 4, not 5.
"""

from ...analysis.agents import is_same_agent
from ...analysis.history import shared_prefix
from ...model.observation import Observation
from ..conversation import Conversation
from ..turn import Turn
from .waiting import NewRequest


def basis_for(conversation: Conversation, new: Observation) -> Turn | None:
    """The latest wins a tie, so that an edit of it is never missed."""
    current = conversation.current
    if current is None or conversation.previous is None or conversation.rewrites:
        return current
    if _is_next_step(current.observation, new):
        return current
    same_agent = [turn for turn in conversation.turns if is_same_agent(turn.observation, new)]
    if any(turn.set_aside for turn in same_agent):
        same_agent = _with_its_history(same_agent, current, NewRequest(new)) or same_agent
    return max(same_agent, key=lambda turn: _common_start(turn.observation, new), default=current)


def _with_its_history(turns: list[Turn], current: Turn, new: NewRequest) -> list[Turn]:
    """The history of a turn that was not set aside has gone on in the current one."""
    return [turn for turn in turns if new.goes_on_from((turn if turn.set_aside else current).observation)]


def _is_next_step(old: Observation, new: Observation) -> bool:
    """Whether the same agent goes on from all of that history. Then no other basis can be better."""
    before = old.messages.items
    has_it_all = new.server_history is not None or shared_prefix(before, new.messages.items) == len(before)
    return has_it_all and is_same_agent(old, new)


def _common_start(old: Observation, new: Observation) -> tuple[bool, bool, int]:
    """How much of `old` a cache could serve: by route, tools and messages."""
    same_route = old.settings.route == new.settings.route
    same_tools = old.tools is new.tools or [t.exact for t in old.tools.items] == [t.exact for t in new.tools.items]
    return same_route, same_tools, shared_prefix(old.messages.items, new.messages.items)
