"""Turns the host's lists of skills, plugins and files, which hold paths, into the fixed words and names of a report."""

import re
from typing import Any

from ...formats.dsh import category, projected_counts
from ...model.evidence import Unavailable, labelled
from ...report.build import with_host_sections
from ...report.fields import MissingFile
from ...report.schema import Report
from ...safety.names import safe_name

_SKILL_SOURCES = ("project-dsh", "project-agents", "runtime", "user-dsh", "user-agents", "custom", "bundled")
_PHASES = ("pending", "loading", "active", "failed", "unloading", "disposed")
_MODULE_KIND = re.compile(  # the first group that matches names it
    r"""(?P<file_url>file:) | (?P<builtin>(?:cordis|node):)
    | (?P<absolute_path>[/\\]|[A-Za-z]:[/\\]) | (?P<relative_path>\.\.?[/\\])
    | (?P<url>[A-Za-z][\w+.-]*+:) | (?P<package>@?\w)""",
    re.VERBOSE,
)


def with_inventory(report: Report, op: dict[str, Any], names: bool) -> Report:
    tokens = projected_counts(op, "contextBreakdown") | projected_counts(op, "contextPressure")
    return with_host_sections(report, tokens, _skills(op.get("skills"), names), _plugins(op.get("plugins")))


def oversize_files(op: dict[str, Any]) -> list[MissingFile]:
    return [
        MissingFile(action="omitted", category=category(path), fileBytes=size, budgetBytes=limit)
        for path, size, limit in op.get("oversize") or ()
    ]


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
    missing = "The host did not list its plugins."
    return labelled("Observed", None if inventory is None else entries, "loader", missing)


def _module_kind(name: str) -> str:
    found = _MODULE_KIND.match(name)
    return str(found.lastgroup).replace("_", "-") if found else "other"
