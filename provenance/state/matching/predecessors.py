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
from ...analysis.strangers import DISTINCTIVE, may_be_strangers
from ...model.lines import LENGTH, TELLING, bytes_in, common_length
from ...model.observation import Observation
from ...model.usage import REFUSED
from ..conversation import Conversation, Thread
from ..races import race_of
from ..turn import Exchange, Turn
from ..turnover import note_turnover
from .continuation import (
    RunChanges,
    has_gained_an_answer,
    is_reshuffled,
    is_restamped,
    keeps_most,
    may_go_on,
    runs_of,
)
from .neighbours import Neighbours

_MAX_OWN_RUNS = 1_024  # the latest, which come to about 60 KB of text
_LINKS_IN_DOUBT = 2  # one in which a turn was kept, and one in which turns piled up


@dataclass(slots=True, repr=False)
class Predecessor:
    conversation: Conversation
    turn: Turn
    comparison: Comparison
    step: Step
    is_sure: bool  # False the first time that turns are seen to pile up, which strangers' passages can do by chance


def find_predecessor(neighbours: Neighbours, conversation: Conversation, turn: Turn) -> Predecessor | None:
    """If there is none, the turn's exchange gets what it shares with another conversation's start."""
    new, exchange = turn.observation, turn.exchange
    runs = runs_of(new)
    alike = _usable(neighbours.with_a_like_start(new) + neighbours.with_its_messages(new), turn)
    recent = _usable(neighbours.recent(), turn)
    others = alike | _usable(neighbours.with_its_runs(new, runs), turn) | recent
    has = set(runs)
    inherited = {each: kept for each, other in others.items() if (kept := _own_runs_in(other, has))}
    candidates = alike | {each: others[each] for each in inherited}
    changes = {each: RunChanges(runs_of(others[each].observation), runs, has) for each in inherited}
    found = [_if_continued(each, other, turn, changes.get(each)) for each, other in candidates.items()]
    best = min(filter(None, found), key=_distance, default=None)
    if best and not best.is_sure:
        turn.may_pile_up = exchange.seen_in_part = True
        exchange.weight_of_its_own, best = best.step.added, None

    parent = best.conversation if best else max(inherited, key=lambda each: len(inherited[each]), default=None)
    if best:
        added = (changes.get(best.conversation) or RunChanges(runs_of(best.turn.observation), runs, has)).added
        own = _new_in_its_thread(added, others, best.turn)
    else:
        own = _never_sent(runs, others)
    turn.own_runs = array("I", own[-_MAX_OWN_RUNS:])
    if parent and parent in inherited:
        turn.inherited_runs, conversation.may_follow = array("I", inherited[parent]), weakref.ref(parent)
    for other in map(others.__getitem__, inherited):  # what two have sent is nobody's own
        other.own_runs = array("I", [run for run in other.own_runs if run not in has])
    neighbours.add(conversation, new, turn.own_runs)
    if best is None:
        _note_overlap(exchange, turn, alike)
        has_its_own_id = conversation.status == "Observed"
        exchange.seen_in_part |= any(may_go_on(each.observation, new, has_its_own_id) for each in alike.values())
    return best


def judged_against(predecessor: Predecessor, turn: Turn) -> Exchange:
    """A copy of its exchange with that basis. What usage then shows of the cache changes neither conversation."""
    earlier, exchange = predecessor.turn.exchange, turn.exchange
    basis = (earlier.for_summary or earlier).request
    history = replace(basis.history)
    judged = replace(
        exchange,
        request=replace(exchange.request, history=history),
        basis=replace(basis, history=history),
        basis_place=predecessor.conversation.in_summary(earlier.ordinal),
        step=predecessor.step,
        may_be_concurrent=False,
        findings=[*exchange.findings],
    )
    note_turnover(judged, turn, predecessor.turn, predecessor.comparison)
    return judged


def join_thread(conversation: Conversation, earlier: Conversation, links: int = _LINKS_IN_DOUBT) -> int:
    """Returns how many fewer conversations there are. Earlier links that were in doubt are now confirmed too."""
    parent = earlier.may_follow() if links and earlier.may_follow and not earlier.thread else None
    joined = 0
    if parent and parent.status == "Estimated" and (not parent.thread or parent.thread.latest() is parent):
        joined = join_thread(earlier, parent, links - 1)
    thread = earlier.thread = earlier.thread or Thread(earlier.serial, weakref.ref(earlier))
    thread.latest = weakref.ref(conversation)
    conversation.thread, conversation.requests_before = thread, earlier.requests_before + earlier.requests
    return joined + 1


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


def _distance(found: Predecessor) -> tuple[bool, int]:
    return not found.is_sure, found.step.added + found.step.dropped


def _own_runs_in(other: Turn, has: set[int]) -> list[int]:
    return [run for run in other.own_runs if run in has and run & LENGTH >= TELLING]


def _never_sent(runs: "array[int]", others: dict[Conversation, Turn]) -> list[int]:
    """As far as those others show. Without one that is like it, nothing tells its own lines from its template's."""
    unknown = set(runs).difference(*(runs_of(each.observation) for each in others.values()))
    own = [run for run in runs if run in unknown]
    return own if bytes_in(runs) - bytes_in(own) >= DISTINCTIVE else []


def _new_in_its_thread(added: list[int], others: dict[Conversation, Turn], predecessor: Turn) -> list[int]:
    """What a stranger has sent is left out, unless the predecessor has it too: a turn may repeat an earlier one."""
    before, known = runs_of(predecessor.observation), set[int]()
    for other in others.values():
        theirs = runs_of(other.observation)
        known.update(theirs[common_length(before, theirs) :])
    known = known.intersection(added).difference(before)
    return [run for run in added if run not in known]


def _if_continued(conversation: Conversation, other: Turn, turn: Turn, runs: RunChanges | None) -> Predecessor | None:
    """`runs` are given if the request has some of the other's own."""
    old, new = other.observation, turn.observation
    if old.server_history or new.server_history:
        return None
    is_piling_up, is_added_to = _how_its_runs_go_on(conversation, other, new, runs) if runs else (False, False)
    by_runs = is_piling_up and bool(other.may_pile_up or conversation.thread)
    by_answers = False
    if not (by_runs or may_be_strangers(old, new)):
        by_runs = is_added_to
        by_answers = has_gained_an_answer(old, new) or is_restamped(old, new)
    if not (by_runs or by_answers or is_piling_up):
        return None
    comparison = compare(old, new, {}, other.rate)
    step = step_of(comparison, other.by_origin, turn.by_origin)
    is_sure = by_runs or (by_answers and keeps_most(comparison, step.kept_history))
    return Predecessor(conversation, other, comparison, step, is_sure) if is_sure or is_piling_up else None


def _how_its_runs_go_on(
    conversation: Conversation, other: Turn, new: Observation, runs: RunChanges
) -> tuple[bool, bool]:
    """Whether the other's turns pile up in the new request, and whether that only adds to it."""
    is_piling_up = runs.pile_on(other.inherited_runs)
    if conversation.thread:  # a short window has dropped what it inherited
        is_piling_up = is_piling_up or runs.pile_on(other.own_runs)
    found = is_piling_up, runs.only_add_to(other.own_runs)
    return (False, False) if any(found) and is_reshuffled(other.observation, new) else found


def _note_overlap(exchange: Exchange, turn: Turn, others: dict[Conversation, Turn]) -> None:
    """With the request that it has most in common with."""
    new = turn.observation
    overlaps = [
        (overlap_of(each.observation, each.exchange.request, each.exchange.is_in_flight, new), each)
        for each in others.values()
    ]
    overlap, nearest = max(overlaps, key=lambda each: (each[0].repeated, -len(each[0].breaks)), default=(None, None))
    exchange.overlap = overlap
    exchange.basis_place = nearest.exchange.place if nearest else None
    exchange.race, exchange.opens_race = race_of(exchange.request, overlap, nearest.exchange.race if nearest else None)


def earlier_sends(neighbours: Neighbours, new: Observation) -> int:
    """How often this very request has just been sent. Many strangers say "hi", so it must end in a longer message."""
    if not new.messages.items or new.messages.items[-1].weight < DISTINCTIVE:
        return 0
    for other in neighbours.with_a_like_start(new)[:1]:
        turn = other.current
        if turn and has_same_history(turn.observation, new) and not compare_heads(turn.observation, new).changes:
            return turn.exchange.sends_by_anyone + turn.exchange.sends - 1
    return 0
