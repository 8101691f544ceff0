"""Turns a place in a prompt into tokens from its start, and says how that prompt's cache behaves."""

from dataclasses import dataclass
from math import gcd

from ...model.cache_rules import SHORTEST_LIFETIME, CacheRules, usual_lifetime
from ...model.usage import USUAL_RATE
from ..by_origin import SYSTEM, TOOLS
from ..providers import rules_for
from .records import Place, RequestUsage, Step
from .tolerances import HALF_A_TOKEN, HIGHEST_RATE, LOWEST_RATE

UNKNOWN_INCREMENT = 2_048  # tokens: the largest that hosted providers are known to have
_MARKER_CACHE = rules_for(None, None, "anthropic")
_LARGEST_INCREMENT = 8_320  # vLLM's, for hybrid models
_USUAL_LARGE_INCREMENTS = (4_096, 8_192, _LARGEST_INCREMENT)


def rules_of(request: RequestUsage) -> CacheRules:
    """The shape of the usage names the provider where the endpoint and the model did not."""
    rules, usage = request.rules, request.usage
    if rules.lifetime is not None:
        return rules
    if usage and usage.provider:
        return rules_for(usage.provider, None, "")
    if request.history.has_written and request.marks and rules.name == "unknown":
        return _MARKER_CACHE  # behind an alias or an inference profile
    return rules


def needs_markers(request: RequestUsage) -> bool:
    """Whether only what is marked is cached."""
    history, rules = request.history, rules_of(request)
    if rules.ignores_markers or history.reads_unmarked:
        return False
    return rules.needs_markers or request.markers_only or (request.explicit_marks and history.has_written)


def increment_of(request: RequestUsage) -> int:
    """The most tokens by which a perfect read can fall short."""
    rules, history = rules_of(request), request.history
    if rules.needs_markers and history.has_read and not history.has_written and not needs_markers(request):
        return UNKNOWN_INCREMENT  # some other server, that takes this format
    read = request.usage.read if request.usage else None
    if read and rules.increment is None and not history.has_written:
        block = gcd(history.block, read)
        if UNKNOWN_INCREMENT < block <= _LARGEST_INCREMENT and (history.block or block in _USUAL_LARGE_INCREMENTS):
            return block
    if read and read % UNKNOWN_INCREMENT == 0 and not history.has_written:
        return max(UNKNOWN_INCREMENT, rules.increment or 0)
    return rules.increment or UNKNOWN_INCREMENT


def lifetime_of(request: RequestUsage) -> int | None:
    """What usage said of its writes outranks what the request asked for."""
    if request.usage and (written := request.usage.written_lifetime):
        return written
    if stated := request.lifetime or request.history.lifetime or rules_of(request).lifetime:
        return usual_lifetime(stated)
    return SHORTEST_LIFETIME if needs_markers(request) else None


@dataclass(slots=True)
class TokenOffsets:
    """The tokens of a prompt's three parts."""

    request: RequestUsage
    tools: float
    system: float
    messages: float
    system_first: bool
    head: float  # all that is ahead of the history
    whole: float

    @classmethod
    def of(cls, request: RequestUsage) -> "TokenOffsets":
        tally = request.tally
        if tally is None:
            weights = request.tools_weight, request.system_weight, request.messages_weight
            tools, system, messages = (weight * USUAL_RATE for weight in weights)
        else:
            tools = tally.tokens.get(TOOLS, 0) * request.tools_weight / (tally.weights.get(TOOLS) or 1)
            system = tally.tokens.get(SYSTEM, 0)
            messages = max(0, tally.prompt - tools - system)
        head = tools + system
        return cls(request, tools, system, messages, rules_of(request).system_first, head, head + messages)

    def at(self, place: Place) -> float:
        request = self.request
        if place.region == "tools":
            ahead = self.system if self.system_first else 0
            return ahead + _share(self.tools, place.weight, request.tools_weight)
        if place.region == "system":
            ahead = 0 if self.system_first else self.tools
            return ahead + _share(self.system, place.weight, request.system_weight)
        if place.region == "messages":
            return self.head + _share(self.messages, place.weight, request.messages_weight)
        return 0

    def marked(self, up_to: float | None = None) -> float:
        """The place of the last marker, or of the last one that is not beyond `up_to`."""
        places = [self.at(mark) for mark in self.request.marks]
        return max((place for place in places if up_to is None or place <= up_to + HALF_A_TOKEN), default=0)

    def cached(self) -> float:
        """How far the request was cached."""
        if self.request.marks and needs_markers(self.request):
            return self.marked()
        return self.whole


def _share(tokens: float, weight: int, of: int) -> float:
    if weight >= of:
        return tokens if of else 0
    return tokens * (weight / of)


def weight_behind(place: Place, step: Step, basis: RequestUsage) -> int:
    """The weight from a place in the basis on that the request has too."""
    if place.region == "messages":
        return max(0, step.kept_history - place.weight)
    first, its_weight = (
        ("system", basis.system_weight) if rules_of(basis).system_first else ("tools", basis.tools_weight)
    )
    ahead = 0 if place.region in ("start", first) else its_weight
    return max(0, basis.weight - step.dropped - ahead - place.weight)


def at_least(tokens: float, request: RequestUsage) -> float:
    """How many a part has for sure, if it was given these tokens of the prompt by its weight.

    An English system prompt ahead of a Chinese question gets too many, as both are taken to be equally dense.
    """
    tally = request.tally
    if tally is None or not tally.complete or not tally.rate:
        return tokens
    by_itself = tokens * LOWEST_RATE / tally.rate
    by_the_rest = tally.prompt - (tally.prompt - tokens) * HIGHEST_RATE / tally.rate
    return min(tokens, max(by_itself, by_the_rest))


def at_most(tokens: float, request: RequestUsage) -> float:
    """Likewise from above: the rest of the prompt has its least."""
    prompt = request.tally.prompt if request.tally else tokens
    return prompt - at_least(prompt - tokens, request)
