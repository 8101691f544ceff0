"""The totals over every request, forgotten conversations included. Only the summary shows them."""

from dataclasses import replace

from ..analysis.account.settle import settle, take_usage
from ..analysis.account.sharing import sent_at_once, settle_first
from ..model.account import Entry
from ..model.change import Change, Doubt, Missing
from ..model.observation import Settings
from ..model.usage import USUAL_RATE, NoUsage, Usage
from .account_totals import AccountTotals, Payer
from .call_totals import CallTotals
from .conversation import Conversation
from .findings import FindingLog, StoredFinding
from .matching.neighbours import Neighbours
from .matching.predecessors import earlier_sends, find_predecessor, join_thread, judged_against
from .origin_totals import OriginTotals
from .races import Race
from .routes import RouteRecord, Routes
from .turn import OFTEN, Exchange, Turn
from .unjudged import Unjudged, if_cacheable, unread_of_earlier_requests, wait_for, weight_since_last_answer

_REPEATS_FOR_CACHE_OFF = 3  # that read nothing. One or two may be bad luck
_MAX_MODELS = 64


class ProcessTotals:
    def __init__(self, capacity: int) -> None:
        self.findings = FindingLog(capacity)
        self.conversations = 0
        self.any_matched = False  # whether a conversation has had no id
        self.has_forgotten = False  # whether a conversation was dropped to make room
        self.requests = self.compared = 0
        self.unjudged = Unjudged()
        self.no_usage: dict[NoUsage, int] = {}
        self.missing: dict[Missing, int] = {}
        self.models: dict[str, int] = {}  # requests by the model's shown name
        self.calls = CallTotals()
        self._account = AccountTotals(keeps_changes=capacity > 0)
        self._origins = OriginTotals()  # of the requests in the account
        self._uncounted_origins = OriginTotals()  # of those whose usage had no cache counts
        self._routes, self._neighbours = Routes(), Neighbours()
        self._latest_route: RouteRecord | None = None

    @property
    def origins(self) -> OriginTotals:
        return self._origins if self._origins.requests else self._uncounted_origins

    def account(self) -> AccountTotals:
        """A copy, with the causes that show only over many requests."""
        account = self._account.copy()
        for record in self._routes.records.values():
            if record.evicted:
                account.move(record.evicted, "evicted")
        return account

    def note_missing(self, what: Missing, count: int) -> None:
        self.missing[what] = self.missing.get(what, 0) + count

    def note_request(
        self, exchange: Exchange, settings: Settings, conversation: Conversation, is_unnamed: bool
    ) -> None:
        if exchange.sending.earlier:
            return  # no request of this process
        if exchange.summary_wait:
            exchange.summary_wait.add("unanswered", exchange.sent_in_vain)
            return  # a retry
        self.requests += 1
        self._count_model(settings.model)
        turn = conversation.current
        if turn and turn.exchange is exchange:
            alike = []
            if exchange.step is None:
                alike = self._neighbours.with_a_like_start(turn.observation) if turn.by_origin.calls else []
                self._note_first(turn, conversation, is_unnamed)
            self.calls.add_request(conversation, turn, alike)
        judged = exchange.for_summary or exchange
        judged.place = exchange.place = conversation.in_summary(exchange.ordinal)
        judged.model = exchange.model = settings.model
        self.compared += judged.step is not None
        self._note_route(judged, settings)
        wait = exchange.summary_wait = wait_for([self.unjudged], judged.request, judged.step, judged.basis)
        if exchange.overlap:
            wait.tokens = if_cacheable(exchange.overlap.repeated * USUAL_RATE, exchange.request)
        wait.set_open(True)

    def _count_model(self, model: str | None) -> None:
        if model and (model in self.models or len(self.models) < _MAX_MODELS):
            self.models[model] = self.models.get(model, 0) + 1

    def _note_first(self, turn: Turn, conversation: Conversation, is_unnamed: bool) -> None:
        exchange = turn.exchange
        # Each retry without an id starts a conversation, so only the summary can count them.
        exchange.sends_by_anyone += earlier_sends(self._neighbours, turn.observation) if is_unnamed else 0
        if exchange.sends_by_anyone >= OFTEN:
            self._log(Change("request_repeated", count=exchange.sends_by_anyone), turn, conversation)
        predecessor = find_predecessor(self._neighbours, conversation, turn)
        if predecessor is None:
            if exchange.weight_of_its_own is None:
                exchange.weight_of_its_own = weight_since_last_answer(turn.observation)
            exchange.doubt = self._doubt_about_its_past(exchange)
            return
        if is_unnamed and predecessor.conversation.status == "Estimated":
            self.conversations -= join_thread(conversation, predecessor.conversation)
        judged = exchange.for_summary = judged_against(predecessor, turn)
        for change in predecessor.comparison.merged.values():
            judged.findings.append(self._log(change, turn, conversation))

    def _doubt_about_its_past(self, exchange: Exchange) -> Doubt | None:
        """A history of which nothing was seen is new, as in a set of recorded dialogues, unless something says not."""
        if exchange.weight_of_its_own is None:
            return None
        if self.has_forgotten:
            return "forgotten"
        return "unmatched" if exchange.request.server_history or exchange.seen_in_part or self.missing else None

    def _log(self, change: Change, turn: Turn, conversation: Conversation) -> StoredFinding:
        serial, number = conversation.in_summary(turn.exchange.ordinal)
        finding = StoredFinding(
            change, "Estimated", turn.observation.source, serial, turn.exchange.agent, number, number
        )
        self.findings.add_other(finding)
        return finding

    def _note_route(self, exchange: Exchange, settings: Settings) -> None:
        route = exchange.route = self._routes.record_of(settings.route)
        serial, _ = exchange.place
        exchange.follows_another = route.last_conversation != serial
        route.last_conversation = serial
        if route is not self._latest_route:
            # An unknown server may hold one model at a time.
            is_unknown = settings.rules.increment is None and settings.rules.lifetime is None
            exchange.follows_another |= is_unknown and settings.provider_identity == self._routes.latest_server
            self._latest_route, self._routes.latest_server = route, settings.provider_identity

    def add(self, own: Exchange, usage: Usage, is_first_usage: bool) -> Entry | None:
        """Returns the entry as the summary has it."""
        if is_first_usage and usage.calls:
            self.calls.add_response(usage.calls)
        exchange = own.for_summary or own
        if exchange is not own:
            usage = _settle_again(exchange, usage)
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
        if exchange.race:
            entry = _in_race(entry, exchange, exchange.race, usage)
        self._settle_doubts(own, entry)
        payer = Payer(exchange.place[0], exchange.agent, exchange.place[1])
        if exchange.follows_another and exchange.basis:
            route.note_after_another(entry, payer, exchange.request)
        self._account.add(entry, payer)
        if entry.losses:
            self.findings.note_costs(entry.losses, exchange.agent, is_own=False)
        if tally and tally.complete:
            self._origins.add(exchange, tally, entry)
        exchange.overlap = None
        return entry

    def _settle_doubts(self, own: Exchange, entry: Entry) -> None:
        if own.summary_wait:
            own.summary_wait.end(entry, is_judged=not (own.for_summary or own).has_no_basis_to_judge_by)
        if own.doubt and own.weight_of_its_own is not None:
            tokens = unread_of_earlier_requests(own.request, entry, own.weight_of_its_own)
            self.unjudged.add(own.doubt, tokens)
            if own.step and own.wait:  # the conversation itself has forgotten it, so its own report may say so
                own.wait.add(own.doubt, tokens)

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


def _settle_again(exchange: Exchange, usage: Usage) -> Usage:
    """For the summary's copy of an exchange. What it concludes of the usage must not reach the conversation's own."""
    usage = replace(usage)
    if exchange.settled:
        exchange.in_summary = True
        return usage
    take_usage(exchange.request, usage, exchange.step, exchange.basis)
    if usage.read is not None:
        exchange.settled = settle(exchange.request, usage, usage.read, exchange.step, exchange.basis)
    return usage


def _in_race(entry: Entry, exchange: Exchange, race: Race, usage: Usage) -> Entry:
    return race.with_first(entry, exchange.request, usage) if exchange.opens_race else race.with_other(entry)


def _with_what_others_show(entry: Entry, exchange: Exchange, usage: Usage, route: RouteRecord) -> Entry:
    request = exchange.request
    if exchange.overlap:
        is_off = not route.has_read and route.unread_repeats + 1 >= _REPEATS_FOR_CACHE_OFF
        shared = settle_first(entry, request, usage, exchange.overlap, route_reads=not is_off)
        route.unread_repeats += any(loss.cause in ("unexplained", "cache_off") for loss in shared.losses)
        return shared
    basis = exchange.basis if entry.losses and exchange.may_be_concurrent else None
    if basis and sent_at_once(request, basis, exchange.basis_unanswered):
        losses = [replace(loss, cause="concurrent") if loss.cause == "unexplained" else loss for loss in entry.losses]
        return replace(entry, losses=losses)
    return entry
