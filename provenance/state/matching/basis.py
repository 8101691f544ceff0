"""Chooses a request's *basis*: the one of its conversation's kept requests that it best continues.

A side question forks off after request 4, and request 6 goes on with the main line. Its basis is 4, not 5.
"""

from ...analysis.agents import is_same_agent
from ...analysis.history import shared_prefix
from ...model.observation import Observation
from ..conversation import Conversation
from ..turn import Turn
from .waiting import answers_of, goes_on


def basis_for(conversation: Conversation, new: Observation) -> Turn | None:
    """The latest wins a tie, so that an edit of it is never missed."""
    current = conversation.current
    if current is None or conversation.previous is None or conversation.rewrites:
        return current
    if _is_next_step(current.observation, new):
        return current
    same_agent = [turn for turn in conversation.turns if is_same_agent(turn.observation, new)]
    answers = set(answers_of(new))
    return max(same_agent, key=lambda turn: _fit(turn.observation, new, answers), default=current)


def _is_next_step(old: Observation, new: Observation) -> bool:
    """Whether the same agent goes on from all of that history. Then no other basis can be better."""
    before = old.messages.items
    has_it_all = new.server_history is not None or shared_prefix(before, new.messages.items) == len(before)
    return has_it_all and is_same_agent(old, new)


def _fit(old: Observation, new: Observation, answers: set[int]) -> tuple[bool, bool, int, bool]:
    """How much of `old` a cache could serve, by route, tools and messages; and then whether its history goes on."""
    same_route = old.settings.route == new.settings.route
    same_tools = old.tools is new.tools or [t.exact for t in old.tools.items] == [t.exact for t in new.tools.items]
    shared = shared_prefix(old.messages.items, new.messages.items)
    return same_route, same_tools, shared, goes_on(old, answers)
