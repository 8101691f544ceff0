"""The books over every request, forgotten conversations included. Only the summary shows them."""

from dataclasses import replace

from ..analysis.account.settle import settle
from ..analysis.account.sharing import sent_at_once, settle_first
from ..model.account import Entry
from ..model.change import Missing
from ..model.observation import Observation, Settings
from ..model.usage import NoUsage, Usage
from .conversation import Conversation
from .findings import FindingLog
from .neighbours import Neighbours
from .origin_totals import OriginTotals
from .races import Race, race_of
from .routes import RouteRecord, Routes
from .totals import Payer, Totals
from .turn import Exchange
from .unjudged import Unjudged, weight_of_earlier_turns

_REPEATS_FOR_CACHE_OFF = 3
_MAX_MODELS = 64


class ProcessBooks:
    def __init__(self, capacity: int) -> None:
        self.findings = FindingLog(capacity)
        self.conversations = 0
        self.any_matched = False  # whether a conversation has had no id
        self.requests = self.compared = 0
        self.unjudged = Unjudged()
        self.no_usage: dict[NoUsage, int] = {}
        self.missing: dict[Missing, int] = {}
        self.models: dict[str, int] = {}  # requests by the model's shown name
        self._totals = Totals(keeps_changes=capacity > 0)
        self._origins = OriginTotals()  # of the requests in the account
        self._uncounted_origins = OriginTotals()  # of those whose usage had no cache counts
        self._routes, self._neighbours = Routes(), Neighbours()
        self._latest_route: RouteRecord | None = None

    @property
    def origins(self) -> OriginTotals:
        return self._origins if self._origins.requests else self._uncounted_origins

    def totals(self) -> Totals:
        """A copy, with the causes that show only over many requests."""
        totals = self._totals.copy()
        for record in self._routes.records.values():
            if record.evicted:
                totals.move(record.evicted, "evicted")
        return totals

    def note_request(self, exchange: Exchange, conversation: Conversation) -> None:
        if exchange.route or conversation.current is None or exchange.sending.earlier:
            return  # a retry, or no request of this process
        observation = conversation.current.observation
        self.requests += 1
        self._count_model(observation.settings.model)
        self.compared += exchange.step is not None
        exchange.route = self._routes.record_of(observation.settings.route)
        exchange.follows_another = exchange.route.last_conversation != conversation.serial
        exchange.route.last_conversation = conversation.serial
        if exchange.route is not self._latest_route:
            exchange.follows_another |= self._note_other_model(exchange.route, observation.settings)
        if exchange.step is None:
            self._note_first(exchange, conversation, observation)
        self.unjudged.await_counts(exchange)

    def _count_model(self, model: str | None) -> None:
        if model and (model in self.models or len(self.models) < _MAX_MODELS):
            self.models[model] = self.models.get(model, 0) + 1

    def _note_first(self, exchange: Exchange, conversation: Conversation, observation: Observation) -> None:
        overlap, others = self._neighbours.meet(conversation, observation)
        exchange.overlap = overlap
        exchange.race, exchange.opens_race = race_of(exchange.request, overlap, others)
        if conversation.status == "Estimated":
            exchange.earlier_turns = weight_of_earlier_turns(observation, overlap)

    def _note_other_model(self, route: RouteRecord, settings: Settings) -> bool:
        """Whether the last request went to the same unknown server, which may hold one model at a time."""
        is_same_server = settings.provider_identity == self._routes.latest_server
        self._latest_route, self._routes.latest_server = route, settings.provider_identity
        return is_same_server and settings.rules.step is None and settings.rules.lifetime is None

    def add(self, exchange: Exchange, usage: Usage, payer: Payer, is_first_usage: bool) -> Entry | None:
        """Returns the entry as the summary has it."""
        route = exchange.route or RouteRecord()
        entry = self._entry(exchange, usage, route)
        tally = exchange.request.tally
        if entry is None:
            if is_first_usage and tally and tally.complete:
                self._uncounted_origins.add(exchange, tally, None)
            return None
        route.reports_counts |= exchange.request.history.reports_counts
        route.gives_zero |= exchange.request.history.gives_zero
        route.has_read |= entry.read > 0
        entry = _with_what_others_show(entry, exchange, usage, route)
        self.unjudged.stop_waiting(exchange)
        if exchange.race:
            entry = self._as_first(entry, exchange, exchange.race, usage)
        if exchange.follows_another and exchange.basis:
            route.note_after_another(entry, payer, exchange.request)
        self._totals.add(entry, payer)
        if tally and tally.complete:
            self._origins.add(exchange, tally, entry)
        exchange.overlap = None
        return entry

    def _as_first(self, entry: Entry, exchange: Exchange, race: Race, usage: Usage) -> Entry:
        entry = race.with_opener(entry, exchange.request, usage) if exchange.opens_race else race.with_other(entry)
        if exchange.status == "Estimated":
            self.unjudged.add_unmatched(exchange, entry)
        return entry

    def _entry(self, exchange: Exchange, usage: Usage, route: RouteRecord) -> Entry | None:
        if exchange.in_summary:
            return None
        if exchange.settled:
            return exchange.settled.entry
        if usage.contradictory or route.gives_zero or not route.reports_counts:
            return None
        # Other conversations have shown that this route leaves a count of 0 out. This one's report may not know that.
        exchange.in_summary = True
        request = replace(exchange.request, history=replace(exchange.request.history))
        return settle(request, usage, 0, exchange.step, exchange.basis).entry


def _with_what_others_show(entry: Entry, exchange: Exchange, usage: Usage, route: RouteRecord) -> Entry:
    request = exchange.request
    if exchange.overlap:
        is_off = not route.has_read and route.unread_repeats + 1 >= _REPEATS_FOR_CACHE_OFF
        shared = settle_first(entry, request, usage, exchange.overlap, route_reads=not is_off)
        route.unread_repeats += any(loss.cause in ("unexplained", "cache_off") for loss in shared.losses)
        return shared
    if entry.losses and exchange.basis and sent_at_once(request, exchange.basis, exchange.basis_unanswered):
        losses = [replace(loss, cause="concurrent") if loss.cause == "unexplained" else loss for loss in entry.losses]
        return replace(entry, losses=losses)
    return entry
