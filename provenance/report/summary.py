"""The process's totals in, the summary out."""

from collections.abc import Mapping
from typing import Any

from ..analysis.by_origin import OriginRow
from ..analysis.merge import owner_of
from ..model.evidence import Status, Unavailable, labelled
from ..state.origin_totals import Amount
from ..state.registry import Registry
from .account import account_fields, dollars, unjudged_fields
from .built_in_tools import built_in_among
from .findings import Fields, finding_fields
from .origins import MAX_NAMED, bounded_rows, take_as_unseen
from .schema import Summary

_NO_ORIGINS = Unavailable(source="usage", note="No request has had a token count for a prompt that was seen whole.")


def summary_of(registry: Registry) -> Summary:
    """Holds the lock only to copy numbers."""
    process = registry.process
    with registry.lock:
        status: Status = "Estimated" if process.any_matched else "Observed"
        no_usage, totals, origins = process.no_usage.copy(), process.account(), process.origins
        fields: Fields = {
            "conversations": labelled(status, process.conversations, "observer"),
            "doubtfulConversations": labelled("Estimated", registry.doubtful(), "observer"),
            "requests": labelled("Observed", process.requests, "observer"),
            "comparedRequests": labelled(status, process.compared, "observer"),
            **unjudged_fields(process.unjudged),
            "missing": labelled("Observed", process.missing.copy(), "observer"),
            "models": labelled("Observed", process.models.copy(), "observer"),
            "withoutUsage": labelled("Observed", no_usage, "observer"),
            "findings": [finding_fields(finding) for finding in process.findings.slots.values()],
            "findingCounts": labelled(status, process.findings.counts.copy(), "observer"),
        }
        amounts, calls, prompt, priced = origins.rows(), process.calls.by_tool(), origins.prompt, origins.priced
        take_as_unseen(amounts, process.calls.providers_tools)
        repeated = _waste(origins.repeated, priced)

    fields["account"] = account_fields(totals, max(no_usage, key=no_usage.__getitem__, default=None))
    fields |= dict.fromkeys(("origins", "unusedTools", "repeatedContent"), _NO_ORIGINS)
    if prompt:
        fields["origins"] = labelled("Estimated", bounded_rows(amounts, prompt, calls, priced), "usage")
        fields["unusedTools"] = _unused_tools(amounts, calls, priced)
        fields["repeatedContent"] = labelled("Estimated", repeated, "usage")
    return Summary.model_validate(fields)


def _waste(amount: Amount, priced: bool) -> Fields:
    return {"tokens": round(amount.tokens), "cost": dollars(amount.cost) if priced else None}


def _unused_tools(amounts: dict[OriginRow, Amount], calls: Mapping[str, int], priced: bool) -> Any:
    """Those that no observed history or response calls, as far as one would have shown it."""
    tools = {name: amount for (origin, name), amount in amounts.items() if origin == "tools"}
    if tools.keys() == {None}:
        return Unavailable(source="usage", note="The tools' names are withheld.")
    not_seen_called = {name: amount for name, amount in tools.items() if name and name not in calls}
    unused = {name: amount for name, amount in not_seen_called.items() if amount.shows_calls}
    if not_seen_called and not unused:
        return Unavailable(source="usage", note="Some tools were sent whose calls could not be seen.")
    owners_in_use = {owner_of(name) for name in tools if name and name not in unused}
    fields = _with_names(unused, owners_in_use, priced)
    if built_in := built_in_among(tools):
        added = {name: amount for name, amount in unused.items() if name not in built_in}
        fields["added"] = _with_names(added, owners_in_use, priced)
    return labelled("Estimated", fields, "usage")


def _with_names(unused: dict[str, Amount], owners_in_use: set[str], priced: bool) -> Fields:
    """A server is named in place of its tools if none of them is called."""
    total, by_name = Amount(), dict[str, float]()
    for name, amount in unused.items():
        total.add(amount)
        shown = name if owner_of(name) in owners_in_use else owner_of(name)
        by_name[shown] = by_name.get(shown, 0) + amount.tokens
    names = sorted(by_name, key=by_name.__getitem__, reverse=True)[:MAX_NAMED]
    return _waste(total, priced) | {"count": len(unused), "names": names}
