"""Gives a conversation's first request the earlier request that the summary judges it against.

If it is the next step of another conversation (`continuation.py`), it is judged like any later request, and
without ids the two conversations are one *thread* in the summary. Otherwise it may still share its start with one.
Nothing that is learned here reaches a conversation's own report.
"""

import weakref
from array import array
from dataclasses import dataclass, replace

from ...analysis.account.records import Step
from ...analysis.account.sharing import overlap_of
from ...analysis.account.step import step_of
from ...analysis.compare import Comparison, compare, compare_heads, has_same_history
from ...model.observation import Observation
from ...model.usage import REFUSED
from ..conversation import Conversation, Thread, calls_since
from ..races import race_of
from ..turn import Exchange, Turn
from .continuation import (
    DISTINCTIVE,
    has_gained_an_answer,
    has_grown_in_text,
    is_restamped,
    keeps_most,
    runs_added,
    runs_of,
)
from .neighbours import Neighbours

_MAX_OWN_RUNS = 1_024


@dataclass(slots=True, repr=False)
class Predecessor:
    conversation: Conversation
    turn: Turn
    comparison: Comparison
    step: Step
    in_text: bool


def find_predecessor(neighbours: Neighbours, conversation: Conversation, turn: Turn) -> Predecessor | None:
    """If there is none, the turn's exchange gets what it shares with another conversation's start."""
    new, exchange = turn.observation, turn.exchange
    runs = runs_of(new)
    alike = _usable(neighbours.with_a_like_start(new), turn)
    others = alike | _usable(neighbours.with_its_messages(new), turn)
    best = _best(others, turn, runs)
    nearest = best.turn if best else _note_overlap(exchange, turn, alike)
    own = _own_runs(runs, nearest)
    if best is None and own:  # among many users, the nearest start is a stranger's
        best = _best(_usable(neighbours.with_its_runs(new, own), turn), turn, runs)
        own = _own_runs(runs, best.turn) if best else own
    turn.own_runs = array("I", own)
    neighbours.add(conversation, new, own)
    if best:
        exchange.overlap = exchange.race = None
        turn.grew_in_text = best.in_text
    else:
        exchange.seen_in_part = any(is_restamped(each.observation, new) for each in others.values())
    return best


def judged_against(predecessor: Predecessor, exchange: Exchange) -> Exchange:
    """A copy of the exchange with that basis. What usage then shows of the cache changes neither conversation."""
    earlier = predecessor.turn.exchange
    basis = (earlier.for_summary or earlier).request
    history = replace(basis.history)
    return replace(
        exchange,
        request=replace(exchange.request, history=history),
        basis=replace(basis, history=history),
        basis_place=predecessor.conversation.in_summary(earlier.ordinal),
        step=predecessor.step,
        may_be_concurrent=False,
        new_calls=calls_since(predecessor.turn.makeup.calls, exchange.new_calls or {}),
        findings=[*exchange.findings],
    )


def join_thread(conversation: Conversation, earlier: Conversation) -> None:
    thread = earlier.thread = earlier.thread or Thread(earlier.serial, weakref.ref(earlier))
    thread.latest = weakref.ref(conversation)
    conversation.thread, conversation.requests_before = thread, earlier.requests_before + earlier.requests


def _usable(found: list[Conversation], turn: Turn) -> dict[Conversation, Turn]:
    """Their latest requests, and those of their threads, as far as they may have left anything in this cache."""
    found = [each for one in found for each in (one.thread and one.thread.latest(), one) if each]
    route = turn.observation.settings.route
    return {
        each: other
        for each in found
        if (other := each.current) and other.observation.settings.route == route and other is not turn
        if other.exchange.no_usage not in REFUSED
    }


def _best(others: dict[Conversation, Turn], turn: Turn, runs: list[int]) -> Predecessor | None:
    found = [each for conversation, other in others.items() if (each := _if_continued(conversation, other, turn, runs))]
    return min(found, key=lambda each: each.step.added + each.step.dropped, default=None)


def _if_continued(conversation: Conversation, other: Turn, turn: Turn, runs: list[int]) -> Predecessor | None:
    old, new = other.observation, turn.observation
    if old.server_history or new.server_history:
        return None
    in_text = bool(other.own_runs) and has_grown_in_text(other.own_runs, runs_of(old), runs, other.grew_in_text)
    if not (in_text or has_gained_an_answer(old, new) or is_restamped(old, new)):
        return None
    comparison = compare(old, new, {}, other.rate)
    step = step_of(comparison, other.makeup, turn.makeup)
    if in_text or keeps_most(comparison, step.kept_history):
        return Predecessor(conversation, other, comparison, step, in_text)
    return None


def _note_overlap(exchange: Exchange, turn: Turn, others: dict[Conversation, Turn]) -> Turn | None:
    """Returns the request that it has most in common with."""
    new = turn.observation
    overlaps = [
        (overlap_of(each.observation, each.exchange.request, each.exchange.is_in_flight, new), each)
        for each in others.values()
    ]
    overlap, nearest = max(overlaps, key=lambda each: (each[0].repeated, -len(each[0].breaks)), default=(None, None))
    exchange.overlap = overlap
    exchange.basis_place = nearest.exchange.place if nearest else None
    exchange.race, exchange.opens_race = race_of(exchange.request, overlap, nearest.exchange.race if nearest else None)
    return nearest


def earlier_sends(neighbours: Neighbours, new: Observation) -> int:
    """How often this very request has just been sent. Many strangers say "hi", so it must end in a longer message."""
    if not new.messages.items or new.messages.items[-1].weight < DISTINCTIVE:
        return 0
    for other in neighbours.with_a_like_start(new)[:1]:
        turn = other.current
        if turn and has_same_history(turn.observation, new) and not compare_heads(turn.observation, new).changes:
            return turn.exchange.sends_by_anyone + turn.exchange.sends - 1
    return 0


def _own_runs(runs: list[int], nearest: Turn | None) -> list[int]:
    """Without another request like it, nothing tells its own lines from its template's."""
    if nearest is None:
        return []
    return runs_added(runs_of(nearest.observation), runs)[-_MAX_OWN_RUNS:]
