"""What the inspect provider returns to the model."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...formats.dsh import projected_counts
from ...model.evidence import Unavailable, labelled
from ...report.account_text import costly_rows
from ...report.build import with_host_sections
from ...report.compaction_text import compaction_lines
from ...report.schema import Report
from ...report.text import findings_to_show, headline
from ...report.wording import row_cure, row_line
from ...safety.names import safe_name

_MAX_CHARACTERS = 32_000  # pretty-printed; the host indents it further, and spills to a file near 50,000
_ROWS = 3  # of the account, in the brief answer
_SECTIONS = [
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
_SKILL_SOURCES = ("project-dsh", "project-agents", "runtime", "user-dsh", "user-agents", "custom", "bundled")
_PHASES = ("pending", "loading", "active", "failed", "unloading", "disposed")
_MODULE_KINDS = {
    "file-url": re.compile(r"file:"),
    "builtin": re.compile(r"(?:cordis|node):"),
    "absolute-path": re.compile(r"[/\\]|[A-Za-z]:[/\\]"),
    "relative-path": re.compile(r"\.\.?[/\\]"),
    "url": re.compile(r"[A-Za-z][\w+.-]*+:"),
    "package": re.compile(r"@?\w"),
}


def _method(name: str, description: str, **properties: object) -> dict[str, object]:
    inputs = {"type": "object", "properties": properties, "additionalProperties": False}
    return {"name": name, "description": description, "inputSchema": inputs, "outputSchema": {"type": "object"}}


MANIFEST = {
    "id": "ContextProvenance",
    "description": "What changed in your own context, where it came from, and what was paid for twice. No text.",
    "methods": [
        _method("explain", "The findings and the cache verdict, in brief. Start here."),
        _method("report", "The labelled report, or one section of it.", section={"type": "string", "enum": _SECTIONS}),
    ],
}


def explain(found: Report) -> object:
    answer: dict[str, object] = {
        "summary": headline(found),
        "findings": [f"{finding.value.kind}, {finding}" for finding in findings_to_show(found)],
        "cache": {"verdict": found.cache.verdict.model_dump(mode="json")},
    }
    if rows := costly_rows(found.account)[:_ROWS]:
        answer["paidAgain"] = [
            f"{row.tokens:,} tokens, {row_line(row, found.conversation)} [Estimated]. Do: {row_cure(row)}"
            for row in rows
        ]
    if lines := compaction_lines(found.compaction.ledger, found.compaction.last):
        answer["compaction"] = lines
    return _fitted(answer)


def report(found: Report, op: dict[str, Any], names: bool) -> object:
    tokens = projected_counts(op, "contextBreakdown") | projected_counts(op, "contextPressure")
    skills, plugins = _skills(op.get("skills"), names), _plugins(op.get("plugins"))
    whole = with_host_sections(found, tokens, skills, plugins).model_dump(mode="json")
    if section := (op.get("input") or {}).get("section"):
        return _fitted({key: whole[key] for key in ("schemaVersion", "scope", "conversation", section)})
    _count_entries(whole, "skills", by="sourceCategory")
    _count_entries(whole, "plugins", by="moduleKind")
    return _fitted(whole)


def _count_entries(whole: dict[str, Any], group: str, by: str) -> None:
    entries = whole[group].get("entries", {})
    if "value" in entries:
        entries["value"] = dict(Counter(entry[by] for entry in entries["value"]))
        entries["note"] = f"Counts by {by}. Ask for section {group} to list them."


def _skills(snapshot: dict[str, Any] | None, names: bool) -> object:
    if snapshot is None:
        return Unavailable(source="skills", note="The skills service is missing, or failed.")
    entries = [
        {
            "name": safe_name(skill.get("name"), names),
            "sourceCategory": skill["source"] if skill.get("source") in _SKILL_SOURCES else "other",
            "providerCategory": _skill_provider(str(skill.get("provider"))),
        }
        for skill in snapshot["entries"]
    ]
    complete = snapshot["complete"] if type(snapshot.get("complete")) is bool else None
    return {"entries": labelled("Observed", entries, "skills"), "complete": labelled("Observed", complete, "skills")}


def _skill_provider(provider: str) -> str:
    if provider in ("runtime", "filesystem"):
        return provider
    return "package" if provider.startswith(("@", "dsh-")) else "other"


def _plugins(inventory: list[dict[str, Any]] | None) -> object:
    entries = [
        {
            "order": order,
            "moduleKind": _module_kind(str(row.get("moduleName"))),
            "enabled": row.get("enabled") is True,
            "fiberPhase": row.get("fiberPhase") if row.get("fiberPhase") in (*_PHASES, None) else "other",
        }
        for order, row in enumerate(inventory or ())
    ]
    missing = "The plugin inventory is missing, or failed."
    return labelled("Observed", None if inventory is None else entries, "pluginInventory", missing)


def _module_kind(name: str) -> str:
    for kind, form in _MODULE_KINDS.items():
        if form.match(name):
            return kind
    return "other"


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
