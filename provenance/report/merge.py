"""Adds up the summaries of several processes. They hold only numbers, fixed words and shown names."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from ..model.change import Change
from ..model.evidence import labelled
from ..safety.limits import FINDINGS
from ..state.origin_totals import Amount
from .findings import Fields
from .origins import bounded_rows
from .schema import Summary

_COUNTS = ("conversations", "doubtfulConversations", "requests", "comparedRequests")
_ACCOUNT_SUMS = ("requests", "promptTokens", "readTokens", "newTokens")
_ROW_SUMS = ("tokens", "times", "cost", "unmarkedTokens", "longerLifetimeSavesTokens", "longerLifetimeSavesCost")
_OF_ONE_CONVERSATION = ("conversation", "firstRequest", "request")


def merged(summaries: Sequence[Summary]) -> Summary:
    """What one process repeats of another's requests is not seen. Takes at least one."""
    parts = [each.model_dump() for each in summaries if each.requests.value or each.findingCounts.value]
    if len(parts) <= 1:
        return Summary.model_validate(parts[0]) if parts else summaries[0]

    def section(name: str, join: Callable[[list[Any]], Any]) -> Any:
        known = [part[name] for part in parts if part[name].get("status") != "Unavailable"]
        return join(known) if known else parts[0][name]

    fields = {name: section(name, _sum) for name in _COUNTS}
    fields |= {name: section(name, _sum_by_key) for name in ("withoutUsage", "unjudgedTokens", "findingCounts")}
    fields |= {"account": section("account", _account), "origins": section("origins", _origins)}
    fields |= {
        "unusedTools": section("unusedTools", _unused_tools),
        "repeatedContent": section("repeatedContent", _waste),
    }
    fields["findings"] = _findings([finding for part in parts for finding in part["findings"]])
    return Summary.model_validate(fields)


def _relabelled(labels: list[Fields], value: object) -> Any:
    is_observed = all(each["status"] == "Observed" for each in labels)
    return labelled("Observed" if is_observed else "Estimated", value, labels[0]["source"])


def _sum(labels: list[Fields]) -> Any:
    return _relabelled(labels, sum(each["value"] for each in labels))


def _sum_by_key(labels: list[Fields]) -> Any:
    return _relabelled(labels, dict(sum((Counter(each["value"]) for each in labels), Counter[str]())))


def _add_into(total: Fields, other: Fields, names: Sequence[str]) -> None:
    for name in names:
        if name in other:
            total[name] = total.get(name, 0) + other[name]


def _slot(value: Fields) -> str:
    change = Change(**{name: item for name, item in value.items() if name in Change.__dataclass_fields__})
    return repr((change.slot, value.get("agent")))


def _account(accounts: list[Fields]) -> Fields:
    total = {name: _sum([each[name] for each in accounts]) for name in _ACCOUNT_SUMS}
    priced = [each for each in accounts if "value" in each["cost"]]
    total["cost"] = _sum([each["cost"] for each in priced]) if priced else accounts[0]["cost"]
    unpriced = [each["promptTokens"] for each in accounts if "value" not in each["cost"]]
    unpriced += [each["unpricedTokens"] for each in priced if "unpricedTokens" in each]
    total["unpricedTokens"] = _sum(unpriced) if priced and unpriced else None
    rows = _rows([row for each in accounts for row in each["paidAgain"]["value"]])
    return total | {"paidAgain": labelled("Estimated", rows, "usage")}


def _rows(rows: list[Fields]) -> list[Fields]:
    joined: dict[object, Fields] = {}
    for row in sorted(rows, key=lambda each: -each.get("pauseSeconds", 0)):  # so that the longest pause stands
        key = row["cause"], _slot(row["by"]) if "by" in row else "markedTokens" in row
        if key in joined:
            _add_into(joined[key], row, _ROW_SUMS)
        else:
            joined[key] = {name: value for name, value in row.items() if name not in _OF_ONE_CONVERSATION}
    return sorted(joined.values(), key=lambda row: -row["tokens"])


def _origins(labels: list[Fields]) -> Any:
    rows = [row for each in labels for row in each["value"]]
    amounts: dict[Any, Amount] = {}
    calls: dict[str, int] = {}
    for row in rows:
        amount = Amount(row["tokens"], row["grown"], row.get("cost", 0))
        amounts.setdefault((row["origin"], row.get("name")), Amount()).add(amount)
        if row.get("called"):
            calls[row["name"]] = calls.get(row["name"], 0) + row["calls"]
    total = sum(row["tokens"] for row in rows)
    return _relabelled(labels, bounded_rows(amounts, total, calls, priced=any("cost" in row for row in rows)))


def _waste(labels: list[Fields]) -> Any:
    total: Fields = {}
    for each in labels:
        _add_into(total, each["value"], ("tokens", "cost"))
    return _relabelled(labels, total)


def _unused_tools(labels: list[Fields]) -> Any:
    """A tool that one process never called may have been called by another."""
    values = [each["value"] for each in labels]
    if len({(each["count"], frozenset(each["names"])) for each in values}) > 1:
        return labelled("Estimated", None, "usage", "The processes left different tools unused.")
    total = _waste(labels)
    total["value"] |= {"count": values[0]["count"], "names": values[0]["names"]}
    return total


def _findings(findings: list[Fields]) -> list[Fields]:
    joined: dict[str, Fields] = {}
    for finding in findings:
        value = finding["value"]
        first = joined.setdefault(_slot(value), finding)
        if first is not finding:
            first["value"]["conversations"] = first["value"].get("conversations", 1) + value.get("conversations", 1)
            _add_into(first["value"], value, ("times", "totalTokens"))
            first["status"] = _relabelled([first, finding], value)["status"]
    return list(joined.values())[-FINDINGS:]
