"""The `cache` section of a report: what became of the latest request."""

from typing import Any

from ..analysis.account.blame import first_break
from ..analysis.account.offsets import TokenOffsets, needs_markers
from ..analysis.account.records import Break, RequestUsage
from ..model.evidence import Unavailable, labelled
from ..model.language import msgid
from ..state.turn import Exchange, Turn
from .account import NO_USAGE
from .fields import Cache
from .findings import Fields, change_fields, finding_fields

_EXPECTED_TO = 64  # tokens, to which `expectedTokens` is rounded: it is no more exact than that
_COUNTS = {"readTokens": "read", "writeTokens": "write", "promptTokens": "prompt"}


def cache_fields(turn: Turn | None, serial: int, no_pair: Unavailable) -> Fields:
    """`no_pair` stands for all that needs an earlier request, if there is none."""
    section: Fields = dict.fromkeys(Cache.model_fields, no_pair)
    if turn and turn.previous and turn.exchange.basis:
        section |= _against_basis(turn.exchange, turn.exchange.basis, serial, turn.observation.source)
    if turn is None or (usage := turn.exchange.request.usage) is None:
        no_usage = Unavailable(source="usage", note=why_no_usage(turn.exchange if turn else None))
        return section | dict.fromkeys((*_COUNTS, "verdict"), no_usage)
    for field, count in _COUNTS.items():
        section[field] = labelled("Observed", getattr(usage, count), "usage", "The usage has no such count.")
    if (settled := turn.exchange.settled) is None:
        section["verdict"] = Unavailable(source="usage", note=msgid("The usage has no cache counts."))
    elif turn.previous or turn.exchange.ordinal <= 1:  # or else the request before it could not be observed
        section["verdict"] = labelled("Estimated", settled.verdict, "usage", settled.no_verdict)
    return section


def why_no_usage(exchange: Exchange | None) -> str:
    if exchange and exchange.no_usage:
        return NO_USAGE.get(exchange.no_usage, msgid("No usage came."))
    if exchange and exchange.answered:
        return msgid("The usage has no prompt count that makes sense.")
    return msgid("No usage has arrived for this request.")


def _against_basis(exchange: Exchange, basis: RequestUsage, serial: int, source: str) -> Fields:
    offsets = TokenOffsets.of(basis)
    found = exchange.settled.blamed if exchange.settled else None
    if found is None and exchange.step:
        found = first_break(exchange.step, offsets)
    place = {"part": found.part, "index": found.index} if found else None
    cause, expected = _cause(found, exchange, serial), _expected(found, offsets)
    return {
        "firstBreak": {"status": "Estimated", "value": place, "source": source},  # None is known here: there is none
        "cause": labelled("Estimated", cause, source, "No finding of this pair breaks the prefix."),
        "expectedTokens": labelled("Estimated", expected, "usage", "The previous prompt's size is unknown."),
        "layout": labelled("Estimated", _layout(exchange.request, found, offsets), source),
    }


def _cause(found: Break | None, exchange: Exchange, serial: int) -> Any:
    if found is None or found.by is None:
        return None
    for finding in exchange.findings:
        if finding.change is found.by:
            return finding_fields(finding)["value"]
    return change_fields(found.by, exchange.ordinal, exchange.ordinal, 1, serial, exchange.agent)


def _expected(found: Break | None, basis: TokenOffsets) -> int | None:
    request = basis.request
    if request.tally is None or request.server_history:
        return None
    tokens = basis.at(found.start) if found else basis.cached()
    if needs_markers(request):
        tokens = min(tokens, request.tally.prompt - request.unmarked)
    return round(tokens / _EXPECTED_TO) * _EXPECTED_TO


def _layout(request: RequestUsage, found: Break | None, basis: TokenOffsets) -> Fields:
    offsets = TokenOffsets.of(request)

    def percent(tokens: float) -> int:
        return min(100, round(100 * tokens / max(1, offsets.whole)))

    layout: Fields = {part: percent(getattr(offsets, part)) for part in ("tools", "system", "messages")}
    layout["systemFirst"] = offsets.system_first
    if found:
        layout["beforeBreak"] = percent(basis.at(found.start))
    if request.usage and request.usage.read is not None:
        layout["read"] = round(100 * request.usage.read / request.usage.prompt)
    return layout
