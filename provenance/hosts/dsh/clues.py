"""SEES TEXT, and keeps none. Takes from the glue's messages what a person's screen may show beyond a report.

Each name passes the name filter here. So `blame.py`, and the files that word the answer, get no other string.
"""

from typing import Any

from ...compaction.blocks import speaker
from ...formats import dsh
from ...model.compaction import CompactionAudit, Locator
from ...model.evidence import Known
from ...safety.fingerprint import fingerprint
from ...safety.names import PLUGIN, WITHHELD, safe_in_any_script, safe_name
from .agent import DshAgent, Sender, UserPlugin

Json = dict[str, Any]

_EFFECTS = {'ctx.on("system-prompt/assemble")': "edits", 'ctx.on("agent/pre-step")': "injects"}


def note_step(agent: DshAgent, op: Json) -> None:
    """Which sections a listener has edited, and who says that they sent each injected message."""
    for name, text in op.get("unedited") or ():
        agent.clues.note_edit(_shown(agent, name), fingerprint(text))
    for message in op["messages"]:
        if type(message) is dict and message.get("role") == "user" and dsh.is_overhead(message):
            _note_injected(agent, message)


def _note_injected(agent: DshAgent, message: Json) -> None:
    kind = dsh.source_kind(message)
    if kind == dsh.RUNTIME_CONTEXT:  # the host sends it, and its sections have their own owners
        return
    sender = _sender(agent, message)
    parts = dsh.named_sections(message) or [(kind, dsh.plain_text(message.get("content")))]
    for name, text in parts:
        agent.clues.note_sent(_shown(agent, name), sender, len(text.encode(errors="replace")))


def note_call(agent: DshAgent, op: Json, tokens: int) -> None:
    sender = _sender(agent, op)
    if caller := op.get("caller"):
        sender = Sender(_shown(agent, caller.get("row")), is_plugin=True, name_to_show=_plugin_name(agent, caller))
    agent.clues.note_sent(None, sender, tokens)


def _sender(agent: DshAgent, message: Json) -> Sender:
    name, is_plugin = dsh.declared_sender(message)
    return Sender(_shown(agent, name), is_plugin)


def plugins_in(agent: DshAgent, op: Json) -> list[UserPlugin]:
    """The user's own plugins, as the glue describes them."""
    return [_plugin(agent, each) for each in op.get("suspects") or ()]


def _plugin(agent: DshAgent, given: Json) -> UserPlugin:
    def shown(names: list[object]) -> frozenset[str]:
        return frozenset(_shown(agent, name) for name in names)

    labels = {_EFFECTS.get(str(label)) for label in given["effects"]}
    return UserPlugin(
        name=_plugin_name(agent, given),
        row=_shown(agent, given.get("row")),
        aliases=shown([given.get(key) for key in ("module", "name", "row")]) - {WITHHELD},
        registered=shown(given["registered"]),
        mentions=shown(given["mentions"]) - {WITHHELD},
        has_unmatched=given["hasUnmatched"] is True,
        edits="edits" in labels,
        injects="injects" in labels,
    )


def _plugin_name(agent: DshAgent, given: Json) -> str:
    """Its package, by which it was installed. A path or URL is withheld, and the next name is taken."""
    names = (_shown(agent, given.get(key)) for key in ("module", "name", "row"))
    return next((name for name in names if name != WITHHELD), WITHHELD)


def _shown(agent: DshAgent, name: object) -> str:
    return safe_in_any_script(name, agent.observer.names, PLUGIN)


def with_places(agent: DshAgent, audit: CompactionAudit, op: Json) -> CompactionAudit:
    """Gives each locator its turn, and says whose message it is."""
    messages = dict(zip(op["positions"], op["history"], strict=True))
    turns = dict(zip(op["positions"], op.get("turns") or (), strict=False))
    tools = dict(call for message in op["history"] for call in dsh.calls_in(message))

    def placed(locator: Locator) -> Locator:
        message = messages[locator.at]
        called = [name for _, name in dsh.calls_in(message)]
        answered = tools.get(dsh.answered_call(message))
        tool = answered or (called[0] if len(set(called)) == 1 else None)
        place = {
            "turn": turn if type(turn := turns.get(locator.at)) is int else None,
            "speaker": "summary" if dsh.source_kind(message) == dsh.SUMMARY else speaker(message),
            "tool": safe_name(tool, agent.observer.names) if tool in (op.get("tools") or ()) else None,
        }
        return Locator.model_validate(locator.model_dump() | place)

    locators = [placed(each) for each in audit.locators.value]
    known: Known[list[Locator]] = audit.locators.model_copy(update={"value": locators})
    return audit.model_copy(update={"locators": known})
