"""Tokens by origin and name in, a bounded list of rows out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from ..analysis.by_origin import OriginRow
from ..analysis.merge import owner_of
from ..analysis.origins import named_rows
from ..model.change import Origin
from ..state.origin_totals import Amount
from ..state.turn import Exchange, Turn
from .built_in_tools import built_in_among
from .findings import Fields

MAX_NAMED = 8  # rows for one origin


def _calls_in(turn: Turn) -> Mapping[str, int] | None:
    """By tool, in its history and its response. None if they would not show."""
    request, calls = turn.exchange.request, Counter(turn.by_origin.calls)
    if request.server_history or not (request.usage and request.shows_calls):
        return None
    calls.update(request.usage.calls)
    return calls


def take_as_unseen(amounts: Mapping[OriginRow, Amount], tools: Iterable[str]) -> None:
    """These tools then have `calls` only if one was seen."""
    for name in tools:
        if amount := amounts.get(("tools", name)):
            amount.unseen = amount.tokens


def origin_rows(exchange: Exchange, turn: Turn | None) -> list[Fields] | None:
    """Of one request. None if it has no count, or the provider adds unseen content. Calls need its `turn`."""
    request, basis = exchange.request, exchange.basis
    if request.tally is None or not request.tally.complete:
        return None
    now = named_rows(request.tally, request.tools, request.sections)
    amounts = {row: Amount(tokens, tokens) for row, tokens in now.items()}
    before = 0
    if basis and basis.tally:
        before = basis.tally.prompt
        for row, tokens in named_rows(basis.tally, basis.tools, basis.sections).items():
            amounts.setdefault(row, Amount()).grown -= tokens
    if turn:
        take_as_unseen(amounts, turn.observation.tools.known.providers)
    rows = bounded_rows(amounts, request.tally.prompt, _calls_in(turn) if turn else None, priced=False)
    off_by = request.tally.prompt - before - sum(row["grown"] for row in rows)
    if rows and abs(off_by) <= len(rows):  # from rounding, and not from an origin that has gone
        max(rows, key=lambda row: abs(row["grown"]))["grown"] += off_by
    return rows


def bounded_rows(
    amounts: Mapping[OriginRow, Amount], total: int, calls: Mapping[str, int] | None, priced: bool
) -> list[Fields]:
    """The largest first. Their tokens add up to `total`."""
    calls_by_owner = Counter[str]()
    for tool, count in (calls or {}).items():
        calls_by_owner[owner_of(tool)] += count
    rows: list[Fields] = []
    built_in = built_in_among([name for origin, name in amounts if origin == "tools"])
    for (origin, name), amount in _largest_first(_within_bounds(_by_owner(amounts))):
        row: Fields = {"origin": origin, "name": name, "tokens": round(amount.tokens), "grown": round(amount.grown)}
        if origin == "tools" and name and calls is not None and (name in calls_by_owner or amount.shows_calls):
            row |= {"calls": calls_by_owner[name], "called": name in calls_by_owner}
        if origin == "tools" and name in built_in:
            row["builtIn"] = True
        if priced:
            row["cost"] = round(amount.cost, 6)
        if row["tokens"] > 0 or not rows:
            rows.append(row)
    _make_add_up(rows, total)
    return rows


def _by_owner(amounts: Mapping[OriginRow, Amount]) -> dict[OriginRow, Amount]:
    """The tools of one server become one row, such as `mcp__github`."""
    joined = defaultdict[OriginRow, Amount](Amount)
    for (origin, name), amount in amounts.items():
        joined[origin, owner_of(name) if origin == "tools" and name else name].add(amount)
    return joined


def _within_bounds(amounts: Mapping[OriginRow, Amount]) -> dict[OriginRow, Amount]:
    """Each origin keeps its largest names. The others join its row without a name."""
    named, joined = Counter[Origin](), defaultdict[OriginRow, Amount](Amount)
    for (origin, name), amount in _largest_first(amounts):
        named[origin] += bool(name)
        is_shown = name and named[origin] <= MAX_NAMED and amount.tokens >= 1
        joined[origin, name if is_shown else None].add(amount)
    return joined


def _largest_first(amounts: Mapping[OriginRow, Amount]) -> list[tuple[OriginRow, Amount]]:
    return sorted(amounts.items(), key=lambda each: -each[1].tokens)


def _make_add_up(rows: list[Fields], total: int) -> None:
    """What rounding left over goes to the largest rows."""
    left = total - sum(row["tokens"] for row in rows)
    for row in rows:
        share = max(left, -row["tokens"])
        row["tokens"] += share
        left -= share
