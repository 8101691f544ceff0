"""What the inspect provider returns to the model."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...report.compaction_text import compaction_lines
from ...report.schema import Report
from ...report.text import findings_to_show
from .command import View, first_line

_MAX_CHARACTERS = 32_000  # pretty-printed; the host indents it further, and spills to a file near 50,000
_ROWS = 3  # of the account, in the brief answer
SECTIONS = [
    "requests",
    "findings",
    "account",
    "origins",
    "cache",
    "tokens",
    "skills",
    "plugins",
    "compaction",
    "unavailable",
]


def _method(name: str, description: str, **properties: object) -> dict[str, object]:
    inputs = {"type": "object", "properties": properties, "additionalProperties": False}
    return {"name": name, "description": description, "inputSchema": inputs, "outputSchema": {"type": "object"}}


MANIFEST = {
    "id": "ContextProvenance",
    "description": "What changed in your own context, where it came from, and what was paid for twice. No text.",
    "methods": [
        _method("explain", "The findings and the cache verdict, in brief. Start here."),
        _method("report", "The labelled report, or one section of it.", section={"type": "string", "enum": SECTIONS}),
    ],
}


def explain(view: View) -> object:
    found = view.report
    answer: dict[str, object] = {
        "summary": first_line(view),
        "findings": [f"{finding.value.kind}, {finding}" for finding in findings_to_show(found)],
        "cache": {"verdict": found.cache.verdict.model_dump(mode="json")},
    }
    problems = view.problems()
    for key, is_cost in (("paidAgain", True), ("missing", False)):
        if told := [" ".join([each.headline, *each.lines]) for each in problems if bool(each.tokens) == is_cost]:
            answer[key] = told[:_ROWS]
    if lines := compaction_lines(found.compaction.ledger, found.compaction.last):
        answer["compaction"] = lines
    return _fitted(answer)


def report(found: Report, section: str | None) -> object:
    whole = found.model_dump(mode="json")
    if section:
        return _fitted({key: whole[key] for key in ("schemaVersion", "scope", "conversation", section)})
    _count_entries(whole, "skills", by="sourceCategory")
    _count_entries(whole, "plugins", by="moduleKind")
    return _fitted(whole)


def _count_entries(whole: dict[str, Any], group: str, by: str) -> None:
    entries = whole[group].get("entries", {})
    if "value" in entries:
        entries["value"] = dict(Counter(entry[by] for entry in entries["value"]))
        entries["note"] = f"Counts by {by}. Ask for section {group} to list them."


def _fitted(answer: dict[str, Any]) -> dict[str, Any]:
    """Halves the longest list until the answer is too small for the host to write to a file."""
    while len(json.dumps(answer, indent=2)) > _MAX_CHARACTERS:
        owner, key = max(_lists(answer), key=lambda found: len(found[0][found[1]]))
        items = owner[key]
        half = len(items) // 2
        owner[key] = items[len(items) - half :] if key == "findings" else items[:half]  # the latest findings come last
        noted = owner if key == "value" else answer  # a labelled field has a note of its own
        noted["note"] = "Cut short to fit. A section on its own has more room."
    return answer


def _lists(value: object) -> Iterator[tuple[dict[str, Any], str]]:
    """Each list at any depth, as the object that holds it and its key there."""
    if isinstance(value, list):
        for item in value:
            yield from _lists(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, list):
                yield value, key
            yield from _lists(item)
