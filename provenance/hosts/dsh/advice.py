"""What a person who uses DeepSeek Harness, and did not write it, can do about each cause."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from ...report.account_fields import FindingValue, OverheadRow, PaidAgain
from ...report.hints import Hints, Subject
from ...safety.names import WITHHELD
from .agent import Plugin
from .blame import Blame


@dataclass(frozen=True)
class Action:
    """Something that the host did, because the user asked or by its own rules."""

    headline: str
    cure: str


_PLAN = Action(
    "Switching /plan changed the system prompt: {tokens} tokens were paid again.",
    "nothing, if it is rare. Each switch of plan mode, on or off, costs this, so switch early in a session.",
)
_ACTIONS = {
    "compacted": Action(
        "Compaction rewrote the history: {tokens} tokens were paid again.",
        "nothing, if it is rare: each compaction costs this once. To compact later, raise thresholdRatio of the row "
        "compaction-basic {where}.",
    ),
    "pruned": Action(
        "The pruner shortened old tool results: {tokens} tokens were paid again.",
        "nothing, if it is rare. To prune fewer results, raise thresholdChars of the row tool-result-pruner {where}.",
    ),
}
_TOOLS_CURE = "turn plugins and MCP servers on or off before a session starts, not in the middle of one."
_CURES = {
    "tool_added": _TOOLS_CURE,
    "tool_removed": _TOOLS_CURE,
    "tool_changed": "turn off the plugin or MCP server that gives this tool, or ask its author to keep it the same.",
    "model_changed": "choose the model when a session starts: the new one has to read the whole history again.",
    "system_changed": "switch /plan, the persona and the preset rarely. If you switched none of them, a plugin changes "
    "the prompt: turn it off, or have it keep its text the same.",
    "summary_lossy": "say what matters again. `provenance dsh install --keep-verbatim` asks summaries to keep it.",
    "expired": "type /compact before a long pause, or start a new session after it.",
}
_PLUGIN_CURES = {
    "system_changed": "have the plugin keep its text the same within a session, if it has such a setting.",
    "injected": "have the plugin add less, or add it less often, if it has such a setting.",
    "plugin_calls": "have the plugin call less often, or use a cheaper model, if it has such a setting.",
}
_TIME_CONTEXT_CURE = "raise refreshIntervalMs of the row time-context {where}."


class Advice:
    """Without `blame` it names no plugin, and is fit for a report."""

    def __init__(self, blame: Blame | None = None, has_presets: bool = False) -> None:
        self._blame = blame
        # Each preset mounts its own copy of these rows, which a patch of the profile does not reach.
        self.where = "in this session's agent preset" if has_presets else "in cordis.patch.yml"
        self.hints = Hints(self.plugin_lines, self._cure)

    def suspects(self, subject: Subject | OverheadRow) -> list[list[Plugin]]:
        """For each part of the cause that a plugin is behind, the plugins that it could be."""
        blame = self._blame
        if blame is None:
            return []
        if isinstance(subject, OverheadRow):
            found = [blame.for_calls() if subject.kind == "plugin_calls" else blame.for_injected(subject.name or "")]
        else:
            found = [blame.for_section(name) for name in changed_sections(subject)]
        return [plugins for at, plugins in enumerate(found) if plugins and plugins not in found[:at]]

    def plugins(self, subject: Subject | OverheadRow) -> list[Plugin]:
        return list(dict.fromkeys(plugin for plugins in self.suspects(subject) for plugin in plugins))

    def plugin_lines(self, subject: Subject | OverheadRow) -> list[str]:
        return [_plugin_line(plugins) for plugins in self.suspects(subject)]

    def action(self, subject: Subject) -> Action | None:
        change = _change_of(subject)
        if change is None or self.plugins(subject):
            return None
        return _PLAN if "plan:policy" in changed_sections(subject) else _ACTIONS.get(change.kind)

    def overhead_cure(self, row: OverheadRow) -> str:
        if row.name == "time-context":
            return _TIME_CONTEXT_CURE.format(where=self.where)
        return _plugin_cure(row.kind, self.plugins(row))

    def _cure(self, subject: Subject) -> str | None:
        if plugins := self.plugins(subject):
            return _plugin_cure("system_changed", plugins)
        if action := self.action(subject):
            return action.cure.format(where=self.where)
        if change := _change_of(subject):
            return _CURES.get(change.kind)
        return _CURES.get(subject.cause or "")


def changed_sections(subject: Subject) -> list[str]:
    """Of the system prompt, also where another change of the same request is named first."""
    also = subject.also if isinstance(subject, PaidAgain) else None
    changes = [change for change in (_change_of(subject), *(also or ())) if change and change.kind == "system_changed"]
    return [name for change in changes for name in change.sections or ()]


def _change_of(subject: Subject) -> FindingValue | None:
    if isinstance(subject, PaidAgain):
        return subject.by if subject.cause == "changed" else None
    return subject


def _with_row(plugin: Plugin) -> str:
    return plugin.name if plugin.row in (None, WITHHELD, plugin.name) else f"{plugin.name} (row {plugin.row})"


def _plugin_line(plugins: Sequence[Plugin]) -> str:
    names = list(map(_with_row, plugins))
    if len(names) == 1:
        return f"Plugin: {names[0]} [Estimated]"
    return f"Plugin: one or more of {', '.join(names)} [Estimated]"


def _plugin_cure(kind: str, plugins: Sequence[Plugin]) -> str:
    rows = [each.row for each in plugins if each.row not in (None, WITHHELD)]
    if not rows:
        return f"{_PLUGIN_CURES[kind]} Or else turn it off."
    patches = [f"- {{id: {json.dumps(row, ensure_ascii=False)}, disabled: true}}" for row in rows]
    if len(rows) == 1:
        return f"{_PLUGIN_CURES[kind]} Or turn it off with this line in cordis.patch.yml:\n{patches[0]}"
    return "\n".join([f"{_PLUGIN_CURES[kind]} Or turn off one at a time, with a line in cordis.patch.yml:", *patches])
