"""Totals in, the fields of an account out."""

import math
from dataclasses import asdict
from typing import Any

from ..model.account import Entry
from ..model.evidence import Unavailable, labelled
from ..model.language import msgid
from ..model.usage import NoUsage
from ..state.account_totals import AccountTotals, LossRow, Payer
from ..state.turn import Exchange
from ..state.unjudged import Unjudged, Wait
from .account_fields import RequestEntry
from .findings import Fields, change_fields
from .origins import origin_rows

NO_USAGE: dict[NoUsage | None, str] = {
    "not_requested": msgid('A Chat stream has usage only if it is asked for: stream_options={"include_usage": True}.'),
    "closed_early": msgid("The stream was closed before its usage came."),
    "failed": msgid("The request failed."),
    "too_long": msgid("The provider refused the request as too long."),
    "background": msgid("A background response has its usage only once it is fetched."),
    "out_of_reach": msgid("The response's usage was not where it could be read."),
}
_NO_COUNTS = msgid("No request has had cache counts in its usage.")
_NO_PRICE = msgid("No price is known.")


def account_fields(totals: AccountTotals, no_usage: NoUsage | None) -> Any:
    """`no_usage` is the reason to give if there is no account."""
    if not totals.requests:
        return Unavailable(source="usage", note=NO_USAGE.get(no_usage, _NO_COUNTS))
    rows = sorted(totals.rows.values(), key=lambda row: -row.loss.tokens)
    parts = sorted(totals.overhead.values(), key=lambda part: -part.tokens)
    overhead = [asdict(part) | {"cost": dollars(part.cost)} for part in parts]
    is_priced = totals.unpriced < totals.prompt
    return {
        "requests": labelled("Observed", totals.requests, "usage"),
        "promptTokens": labelled("Observed", totals.prompt, "usage"),
        "readTokens": labelled("Observed", totals.read, "usage"),
        "newTokens": labelled("Estimated", totals.new, "usage"),
        "paidAgain": labelled("Estimated", [_row_fields(row, totals) for row in rows], "usage"),
        "cost": labelled("Estimated", dollars(totals.cost) if is_priced else None, "prices", _NO_PRICE),
        "unpricedTokens": labelled("Observed", totals.unpriced, "usage") if is_priced and totals.unpriced else None,
        "overhead": labelled("Estimated", overhead, "usage") if overhead else None,
        "outputTokens": labelled("Observed", totals.output, "usage", msgid("No usage has counted an answer.")),
        "outputCost": labelled("Estimated", dollars(totals.output_cost), "prices", _NO_PRICE),
    }


def request_entry(exchange: Exchange, entry: Entry) -> RequestEntry:
    conversation, number = exchange.place
    request, payer = exchange.request, Payer(conversation, exchange.agent, number)
    fields = {
        "conversation": conversation,
        "request": number,
        "agent": exchange.agent,
        "model": exchange.model,
        "at": None if math.isnan(request.at) else request.at,
        "pauseSeconds": request.pause_since(exchange.basis) if exchange.basis else None,
        "promptTokens": entry.prompt,
        "readTokens": entry.read,
        "newTokens": entry.new,
        "paidAgain": [_row_fields(LossRow(loss, payer, payer.request), None) for loss in entry.losses],
        "cost": entry.cost,
        "changes": list(dict.fromkeys(finding.change.kind for finding in exchange.findings)),
        "origins": origin_rows(exchange, None) or [],
    }
    return RequestEntry.model_validate(fields)


def unjudged_fields(unjudged: Unjudged, left_out: Wait | None = None) -> Fields:
    """`left_out` is that of a request whose answer is still to come."""
    tokens, behind = unjudged.tokens.copy(), unjudged.behind_a_break
    if left_out and left_out.is_open and left_out.tokens:
        tokens["uncounted"] -= left_out.tokens
        behind -= left_out.behind_a_break
    rounded = {doubt: round(count) for doubt, count in tokens.items() if round(count)}
    return {
        "unjudgedTokens": labelled("Estimated", rounded, "observer"),
        "behindBreakTokens": labelled("Estimated", round(behind), "observer"),
    }


def dollars(cost: float | None) -> float | None:
    return None if cost is None else round(cost, 6)


def _row_fields(row: LossRow, totals: AccountTotals | None) -> Fields:
    loss, payer = row.loss, row.latest
    first = payer.request if row.several_conversations else min(row.first_request, payer.request)
    found: Fields = {"cause": loss.cause, "tokens": loss.tokens, "times": row.times, "cost": dollars(loss.cost)}
    found |= {"unmarkedTokens": loss.unmarked_tokens or None, "markedTokens": loss.marked_tokens}
    if not row.several_conversations:
        found |= {"conversation": payer.conversation, "firstRequest": first, "request": payer.request}
    if loss.by:
        found["by"] = change_fields(loss.by, payer.request, first, row.times, payer.conversation, payer.agent)
        _, dearest = row.dearest
        found["dearest"] = {"conversation": dearest.conversation, "request": dearest.request}
        then = dearest.request, dearest.request, 1, dearest.conversation, dearest.agent
        found["also"] = [change_fields(each, *then) for each in loss.also] or None
    if loss.pause is not None:
        found |= {"pauseSeconds": math.ceil(loss.pause), "lifetimeSeconds": loss.lifetime}
    if loss.longer_lifetime and totals:
        found["longerLifetimeSeconds"] = loss.longer_lifetime
        found["longerLifetimeSavesTokens"] = round(loss.saving - totals.surcharge)
        if loss.cost is not None:
            found["longerLifetimeSavesCost"] = dollars(loss.saving_cost - totals.surcharge_cost)
    return found
