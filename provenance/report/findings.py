"""A stored finding in, its fields out."""

from dataclasses import fields
from typing import Any

from ..model.change import Change
from ..model.evidence import labelled
from ..state.findings import StoredFinding

Fields = dict[str, Any]
_CHANGE_FIELDS = [field.name for field in fields(Change)]


def change_fields(change: Change, request: int, first: int, times: int, conversation: int, agent: str | None) -> Fields:
    """`first` and `request` are the first and the latest request in which it happened."""
    what = {name: value for name in _CHANGE_FIELDS if (value := getattr(change, name)) is not None}
    when = {"request": request, "firstRequest": first, "times": times}
    return what | when | {"conversation": conversation, "agent": agent}


def finding_fields(finding: StoredFinding) -> Any:
    when = finding.request, finding.first_request, finding.times
    value = change_fields(finding.change, *when, finding.conversation, finding.agent)
    if finding.change.kind == "cache_missed":
        value["totalTokens"] = finding.total_tokens
    if finding.conversations > 1:
        value["conversations"] = finding.conversations
    return labelled(finding.status, value, finding.source)
