"""Counts the tokens that may have been paid again where the account cannot see it."""

from ..analysis.account.sharing import Overlap
from ..analysis.tally import USUAL_RATE
from ..model.account import Entry
from ..model.message import ANSWER_ROLES
from ..model.observation import Observation
from .turn import Exchange


class Unjudged:
    def __init__(self) -> None:
        self.uncounted = 0.0  # repeated by requests that have no cache counts, or none yet
        self.unmatched = 0.0  # of unread histories that had no id, and matched no earlier request

    def await_counts(self, exchange: Exchange) -> None:
        if exchange.step:
            repeated = max(0, exchange.request.shape.weight - exchange.step.added)
        else:
            repeated = exchange.overlap.repeated if exchange.overlap else 0
        exchange.uncounted = _if_cacheable(repeated * USUAL_RATE, exchange)
        self.uncounted += exchange.uncounted

    def stop_waiting(self, exchange: Exchange) -> None:
        self.uncounted -= exchange.uncounted
        exchange.uncounted = 0

    def add_unmatched(self, exchange: Exchange, entry: Entry) -> None:
        """For a conversation's first request, if it has no id."""
        request = exchange.request
        if not _if_cacheable(entry.prompt, exchange):
            return
        if request.shape.server_history:
            unseen = entry.prompt - request.shape.messages * USUAL_RATE - entry.read
            self.unmatched += max(0, min(entry.new, unseen))
        elif request.tally:
            self.unmatched += min(entry.new, exchange.earlier_turns * request.tally.rate)


def _if_cacheable(tokens: float, exchange: Exchange) -> float:
    return tokens if tokens >= exchange.request.shape.rules.minimum else 0


def weight_of_earlier_turns(request: Observation, overlap: Overlap | None) -> int:
    """The weight of the messages ahead of the last answer, which an earlier request may have had in another form.

    Those that it shares with the other request are left out, as they may be examples. An answer at the very end is
    a prefill. With no other request like this one, nothing can have been repeated.
    """
    if overlap is None:
        return 0
    ahead = weight = 0
    for message in request.messages.items[overlap.messages : -1]:
        if message.role in ANSWER_ROLES:
            ahead = weight
        weight += message.weight
    return ahead
