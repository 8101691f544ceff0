"""Chooses a request's *basis*: the one of its conversation's kept requests that it best continues.

A side question forks off after request 4, and request 6 goes on with the main line. Its basis is 4, not 5.
"""

from ...analysis.agents import is_same_agent
from ...analysis.history import shared_prefix
from ...model.message import weight_of
from ...model.observation import Observation
from ..conversation import Conversation
from ..turn import Turn
from .waiting import NewRequest, is_chained_to

_NEARLY_ALL = 0.8  # of its weight. Two questions may well get two of the same three passages


def basis_for(conversation: Conversation, new: Observation) -> Turn | None:
    """The latest wins a tie, so that an edit of it is never missed."""
    current = conversation.current
    if current is None or conversation.previous is None or conversation.rewrites:
        return current
    has_another_prompt = current.observation.prompt is not new.prompt
    if has_another_prompt and (turn := _whose_prompt_it_adds_to(conversation, current, new)):
        return turn
    if _is_next_step(current.observation, new):
        return current
    turns = [turn for turn in conversation.turns if is_same_agent(turn.observation, new)]
    if new.server_history is not None:
        return next((turn for turn in turns if is_chained_to(new, turn)), turns[0] if turns else current)
    if any(turn.set_aside for turn in turns):
        turns = _most_kept_first(_with_its_history(turns, current, NewRequest(new)) or turns, new)
    return max(turns, key=lambda turn: _common_start(turn.observation, new), default=current)


def _whose_prompt_it_adds_to(conversation: Conversation, current: Turn, new: Observation) -> Turn | None:
    """Tasks that keep their history in the system prompt may all send the same message, so that says nothing."""
    held = NewRequest(new)
    if not held.lacks_the_prompt_of(current.observation):
        return None
    waiting = [turn for turn in conversation.turns if turn.set_aside and held.adds_to_the_prompt_of(turn.observation)]
    return max(waiting, key=lambda turn: turn.observation.prompt.weight, default=None)


def _is_next_step(old: Observation, new: Observation) -> bool:
    """Whether the same agent goes on from all of that history. Then no other basis can be better."""
    before = old.messages.items
    has_it_all = new.server_history is None and shared_prefix(before, new.messages.items) == len(before)
    return has_it_all and is_same_agent(old, new)


def _with_its_history(turns: list[Turn], current: Turn, new: NewRequest) -> list[Turn]:
    """The history of a turn that was not set aside has gone on in the current one."""
    return [turn for turn in turns if new.has_the_end_of((turn if turn.set_aside else current).observation)]


def _most_kept_first(turns: list[Turn], new: Observation) -> list[Turn]:
    """Tasks may share their answers, as examples, or have none, as a history in one text. Then the weight decides."""
    if new.opening is None or len(turns) == 1 or not turns[-1].set_aside:
        return turns
    present, runs = {message.fingerprints for message in new.messages.items}, set(new.opening.lines.runs)
    best, most = turns[0], 0
    for turn in turns:
        old = turn.observation
        if old.opening is None or old.messages.weight <= most:
            continue
        first, *others = old.messages.items
        kept = weight_of(message for message in others if message.fingerprints in present)
        if 2 * len(runs.intersection(first.runs)) >= len(set(first.runs)):  # a sample is far quicker to rule out
            kept += old.opening.shared_weight(new.opening)
        if kept > most and (turn is turns[0] or kept > _NEARLY_ALL * old.messages.weight):
            best, most = turn, kept
    return [best, *turns]


def _common_start(old: Observation, new: Observation) -> tuple[bool, bool, int]:
    """How much of `old` a cache could serve: by route, tools and messages."""
    same_route = old.settings.route == new.settings.route
    same_tools = old.tools is new.tools or [t.exact for t in old.tools.items] == [t.exact for t in new.tools.items]
    return same_route, same_tools, shared_prefix(old.messages.items, new.messages.items)
