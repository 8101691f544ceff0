"""Joins the like changes of one request, so that 37 added tools are one finding."""

from dataclasses import replace

from ..model.change import Change
from ..model.kinds import KINDS

_MAX_NAMES = 8  # that a finding lists. Its count has the rest


def merge_key(change: Change) -> tuple[object, ...]:
    """Equal for changes of one request that are joined."""
    if KINDS[change.kind].part == "tools":
        return change.kind, change.detail
    return change.slot


def merged(changes: list[Change]) -> dict[tuple[object, ...], Change]:
    """By `merge_key`, in the order of the changes."""
    groups: dict[tuple[object, ...], list[Change]] = {}
    for change in changes:
        groups.setdefault(merge_key(change), []).append(change)
    return {key: _joined(group) for key, group in groups.items()}


def owner_of(tool: str) -> str:
    """The server of a tool that is named `mcp__server__tool`; any other tool itself."""
    if tool.startswith("mcp__") and (end := tool.find("__", len("mcp__"))) > 0:
        return tool[:end]
    return tool


def _joined(group: list[Change]) -> Change:
    first = group[0]
    if len(group) == 1:
        return first
    if KINDS[first.kind].part == "tools":
        owners = tuple(dict.fromkeys(owner_of(change.name or "") for change in group))
        return replace(first, name=owners[0], names=owners[:_MAX_NAMES], count=len(group))
    count = sum(change.count or 0 for change in group)
    grown = None if first.grown is None else sum(change.grown or 0 for change in group)
    return replace(first, count=count or None, places=len(group), grown=grown)
