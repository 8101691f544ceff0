"""The `cache` section of a report: what became of the latest request."""

from typing import Any

from ..analysis.account.blame import first_break
from ..analysis.account.offsets import TokenOffsets, needs_markers
from ..analysis.account.records import Break, RequestUsage
from ..model.evidence import Unavailable, labelled
from ..model.language import msgid
from ..state.turn import Exchange, Turn
from .account import NO_USAGE
from .findings import Fields, change_fields, finding_fields

_EXPECTED_TO = 64  # tokens


def cache_fields(turn: Turn | None, serial: int, no_pair: Unavailable) -> Fields:
    exchange = turn.exchange if turn else None
    usage = exchange.request.usage if exchange else None
    missing = "The usage has no such count." if usage else why_no_usage(exchange)
    section: Fields = {
        "readTokens": labelled("Observed", usage.read if usage else None, "usage", missing),
        "writeTokens": labelled("Observed", usage.write if usage else None, "usage", missing),
        "promptTokens": labelled("Observed", usage.prompt if usage else None, "usage", missing),
        "verdict": _verdict(turn, no_pair),
        **dict.fromkeys(("firstBreak", "cause", "expectedTokens", "layout"), no_pair),
    }
    if turn and turn.previous and turn.exchange.basis:
        section |= _against_basis(turn.exchange, turn.exchange.basis, serial, turn.observation.source)
    return section


def why_no_usage(exchange: Exchange | None) -> str:
    if exchange and exchange.no_usage:
        return NO_USAGE.get(exchange.no_usage, msgid("No usage came."))
    if exchange and exchange.answered:
        return msgid("The usage has no prompt count that makes sense.")
    return msgid("No usage has arrived for this request.")


def _verdict(turn: Turn | None, no_pair: Unavailable) -> Any:
    if turn is None or turn.exchange.request.usage is None:
        return Unavailable(source="usage", note=why_no_usage(turn.exchange if turn else None))
    settled = turn.exchange.settled
    if settled is None:
        return Unavailable(source="usage", note=msgid("The usage has no cache counts."))
    if turn.previous is None and turn.exchange.ordinal > 1:
        return no_pair
    return labelled("Estimated", settled.verdict, "usage", settled.no_verdict)


def _against_basis(exchange: Exchange, basis: RequestUsage, serial: int, source: str) -> Fields:
    offsets = TokenOffsets.of(basis)
    found = exchange.settled.blamed if exchange.settled else None
    if found is None and exchange.step:
        found = first_break(exchange.step, offsets)
    place = {"part": found.part, "index": found.index} if found else None
    return {
        "firstBreak": {"status": "Estimated", "value": place, "source": source},
        "cause": labelled(
            "Estimated", _cause(found, exchange, serial), source, "No finding of this pair breaks the prefix."
        ),
        "expectedTokens": labelled(
            "Estimated", _expected(found, offsets), "usage", "The previous prompt's size is unknown."
        ),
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
    if request.tally is None or request.shape.server_history:
        return None
    tokens = basis.at(found.start) if found else basis.cached()
    if needs_markers(request):
        tokens = min(tokens, request.tally.prompt - request.unmarked)
    return round(tokens / _EXPECTED_TO) * _EXPECTED_TO


def _layout(request: RequestUsage, found: Break | None, basis: TokenOffsets) -> Fields:
    offsets = TokenOffsets.of(request)

    def percent(tokens: float) -> int:
        return min(100, round(100 * tokens / max(1, offsets.whole)))

    layout: Fields = {
        "tools": percent(offsets.tools),
        "system": percent(offsets.system),
        "messages": percent(offsets.messages),
    }
    layout["systemFirst"] = offsets.system_first
    if found:
        layout["beforeBreak"] = percent(basis.at(found.start))
    if request.usage and request.usage.read is not None:
        layout["read"] = round(100 * request.usage.read / request.usage.prompt)
    return layout
