"""What a person who uses DeepSeek Harness, and did not write it, can do about each cause."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from ...model.language import msgid, tr, trn
from ...report.account_fields import FindingValue, OverheadRow, PaidAgain
from ...report.hints import Hints, Subject
from ...report.phrases import joined
from ...safety.names import WITHHELD
from .agent import UserPlugin
from .blame import NOBODY, Blame


class Action(NamedTuple):
    """Something that the host did, because the user asked or by its own rules."""

    headline: str
    cure: str


PLAN = Action(
    msgid("Switching /plan changed the system prompt: {tokens:,} tokens were paid twice."),
    msgid("nothing, if it is rare. Each switch of plan mode, on or off, costs this, so switch early in a session."),
)
_ACTIONS = {
    "compacted": Action(
        msgid("Compaction rewrote the history: {tokens:,} tokens were paid twice."),
        msgid(
            "nothing, if it is rare: each compaction costs this once. "
            "To compact later, raise thresholdRatio of the row compaction-basic in {file}."
        ),
    ),
    "pruned": Action(
        msgid("The pruner shortened old tool results: {tokens:,} tokens were paid twice."),
        msgid("nothing, if it is rare. To prune less, raise thresholdChars of the row tool-result-pruner in {file}."),
    ),
}
_TOOLS_CURE = msgid("turn plugins and MCP servers on or off before a session starts, not in the middle of one.")
_CURES = {
    "tool_added": _TOOLS_CURE,
    "tool_removed": _TOOLS_CURE,
    "tool_changed": msgid(
        "turn off the plugin or MCP server that gives this tool, or ask its author to keep it fixed."
    ),
    "model_changed": msgid("choose the model when a session starts: a new one has to read the whole history again."),
    "system_changed": msgid(
        "switch /plan, the persona and the preset rarely. "
        "If you switched none of them, a plugin changes the prompt: turn it off, or have it keep its text the same."
    ),
    "summary_lossy": msgid(
        "say what matters again. To ask summaries to keep it, add `--keep-verbatim` to this profile's install."
    ),
    "expired": msgid("type /compact before a long pause, or start a new session after it."),
}
_PLUGIN_CURES = {
    "system_changed": msgid("have the plugin keep its text the same within a session, if it has such a setting."),
    "injected": msgid("have the plugin add less, or add it less often, if it has such a setting."),
    "plugin_calls": msgid("have the plugin call less often, or use a cheaper model, if it has such a setting."),
}


class Advice:
    """Without `blame` it names no plugin, and is fit for a report."""

    def __init__(self, blame: Blame = NOBODY, has_presets: bool = False) -> None:
        self._blame = blame
        # Each preset mounts its own copy of these rows, which a patch of the profile does not reach.
        self._has_presets = has_presets
        self.settings_file = tr("this session's agent preset") if has_presets else "cordis.patch.yml"
        self.hints = Hints(self.plugin_lines, self._cure)

    def suspects(self, subject: Subject | OverheadRow) -> list[list[UserPlugin]]:
        """For each part of the cause that a plugin is behind, the plugins that it could be."""
        blame = self._blame
        if isinstance(subject, OverheadRow):
            found = [blame.for_calls() if subject.kind == "plugin_calls" else blame.for_injected(subject.name or "")]
        else:
            found = [blame.for_section(name) for name in changed_sections(subject)]
        return [plugins for at, plugins in enumerate(found) if plugins and plugins not in found[:at]]

    def plugins(self, subject: Subject | OverheadRow) -> list[UserPlugin]:
        return list(dict.fromkeys(plugin for plugins in self.suspects(subject) for plugin in plugins))

    def plugin_lines(self, subject: Subject | OverheadRow) -> list[str]:
        return [_plugin_line(plugins) for plugins in self.suspects(subject)]

    def action(self, subject: Subject) -> Action | None:
        change = _change_of(subject)
        if change is None or self.plugins(subject):
            return None
        return PLAN if "plan:policy" in changed_sections(subject) else _ACTIONS.get(change.kind)

    def overhead_cure(self, row: OverheadRow) -> str:
        if row.name == "time-context":
            return tr("raise refreshIntervalMs of the row time-context in {file}.", file=self.settings_file)
        return _plugin_cure(row.kind, self.plugins(row))

    def with_budget_patch(self, cure: str, max_bytes: int) -> str:
        """A new profile's file has no row to edit, so the whole line is given."""
        if self._has_presets:
            return cure
        return _with_patches(cure, [f"- {{id: agent-instructions, config: {{maxBytes: {max_bytes}}}}}"])

    def _cure(self, subject: Subject) -> str | None:
        if plugins := self.plugins(subject):
            return _plugin_cure("system_changed", plugins)
        if action := self.action(subject):
            return tr(action.cure, file=self.settings_file)
        change = _change_of(subject)
        cure = _CURES.get(change.kind if change else subject.cause or "")
        return cure and tr(cure)


def changed_sections(subject: Subject) -> list[str]:
    """Of the system prompt, also where another change of the same request is named first."""
    also = subject.also if isinstance(subject, PaidAgain) else None
    changes = [change for change in (_change_of(subject), *(also or ())) if change and change.kind == "system_changed"]
    return [name for change in changes for name in change.sections or ()]


def _change_of(subject: Subject) -> FindingValue | None:
    if isinstance(subject, PaidAgain):
        return subject.by if subject.cause == "changed" else None
    return subject


def _with_row(plugin: UserPlugin) -> str:
    if plugin.row in (None, WITHHELD, plugin.name):
        return plugin.name
    return tr("{name} (row {row})", name=plugin.name, row=plugin.row)


def _plugin_line(plugins: Sequence[UserPlugin]) -> str:
    names = ", ".join(map(_with_row, plugins))
    if len(plugins) == 1:
        return tr("Plugin: {name} [Estimated]", name=names)
    return tr("Plugin: one or more of {names} [Estimated]", names=names)


def _plugin_cure(kind: str, plugins: Sequence[UserPlugin]) -> str:
    rows = [each.row for each in plugins if each.row not in (None, WITHHELD)]
    otherwise = tr("Or turn them off one at a time.") if len(rows) > 1 else tr("Or turn it off.")
    patches = [f"- {{id: {json.dumps(row, ensure_ascii=False)}, disabled: true}}" for row in rows]
    return _with_patches(joined(tr(_PLUGIN_CURES[kind]), otherwise), patches)


def _with_patches(cure: str, lines: Sequence[str]) -> str:
    if not lines:
        return cure
    how = trn(
        "To do that, add this line to the profile's cordis.patch.yml, and delete any [] there:",
        "To do that, add one of these lines to the profile's cordis.patch.yml, and delete any [] there:",
        len(lines),
    )
    return "\n".join([joined(cure, how), *lines])
