"""Sends the markers through the Python side of the DeepSeek Harness plugin, as its glue would."""

import json
from typing import Any

from ...hosts.dsh import PROTOCOL, plugin
from .bodies import MODEL, Json, Sample
from .markers import mark, name
from .outcome import Outcome

_PARENT, _CHILD = 1, 2


class Glue:
    def __init__(self, outcome: Outcome, names: bool) -> None:
        self._outcome, self._names = outcome, names
        plugin.start(PROTOCOL)

    def request(self, step: Sample) -> None:
        if step.fault:
            garbled = step.text("garbled").replace("\n", " ")
            waiting = f'{{"op":"observe",{garbled},"agent":{_PARENT}}}'  # a step that rides along with a later call
            self._outcome.returned.append(plugin.handle(f"{waiting}\n{garbled}"))
            self._send("observe", header=garbled, messages=garbled)
            self._send("failure", error=step.text("error"))
            self._send("skip", reason=step.text("error"))
        else:
            self._send("observe", **_request(step))
            self._send("usage", **_usage())

    def all_else(self) -> None:
        step = Sample(0)
        totals = {"uncachedInputTokens": 9_000, mark("totals_key"): mark("totals_value")}
        self._send("recall", at=0, totals=totals, **_usage(), **_request(step))
        self._send("child", _CHILD, parent=_PARENT, fork=False)
        for number in range(2):
            self._send("observe", _CHILD, **_request(Sample(number)))
            self._send("usage", _CHILD, **_usage())

        history = _request(step)["messages"]
        replaced = {"history": history, "positions": list(range(len(history))), "kept": []}
        for failed in (True, False):
            self._send("compaction", type="compaction/start")
            self._send("summariser", **_request(step))
            self._send("usage", **_usage())
            self._send("failure", error=step.text("error"))
            self._send("audit", **replaced, summary=mark("summary"), cwd=mark("cwd"))
            self._send("compaction", type="compaction/end", failed=failed)

    def ask(self) -> None:
        skill = {"name": f"/{mark('skill_path')}", "source": mark("skill_source"), "provider": mark("skill_provider")}
        plugins = [{"moduleName": mark("module"), "fiberPhase": mark("phase")}]
        shown: Json = {"skills": {"entries": [skill, {"name": name("skill")}]}, "plugins": plugins}
        oversize = [[f"a/{mark('instruction_path')}", 2_000_000, 1_000_000]]
        self._outcome.documents += [self._send("report", input={"section": section}, **shown) for section in shown]
        self._outcome.documents += self._send("report", **shown), self._send("result", oversize=oversize)
        if name("plugin") in json.dumps([self._send("report"), self._send("result"), self._send("explain")]):
            self._outcome.harm.append("a plugin's name is in a report")
        loaded = {"module": f"file:///{mark('plugin_path')}", "row": name("plugin"), "hasUnmatched": True}
        spelled = [f"/{mark('section_path')}"]
        suspects = [loaded | {"effects": [mark("effect")], "registered": spelled, "mentions": spelled}]
        for typed in ("", "all", "origins", mark("command")):
            self._send("command", input=typed, suspects=suspects)
        self._send("notice", suspects=suspects, oversize=oversize)

    def close(self) -> None:
        for agent in (_CHILD, _PARENT):
            self._send("forget", agent)

    def _send(self, op: str, agent: int = _PARENT, **fields: object) -> Any:
        reply = plugin.handle(json.dumps({"op": op, "agent": agent, "options": {"names": self._names}, **fields}))
        self._outcome.returned.append(reply)
        if "failed" in json.loads(reply):
            self._outcome.not_checked.append(f"the plugin's `{op}`, which failed")
        return json.loads(reply).get("answer")


def _usage() -> Json:
    counts = {"inputTokens": 5_000, "cacheReadTokens": 0, mark("usage_key"): mark("usage_value")}
    return {"usage": counts, "adapter": mark("adapter")}


def _request(step: Sample) -> Json:
    file = {"action": "set", "scope": mark("scope"), "path": f"a/{mark('instruction_path')}", "digest": step.number}
    sections = [
        {"name": each, "text": step.text("injected")} for each in (name("injected"), f"/{mark('injected_path')}")
    ]
    sources: list[Json] = [
        {"kind": "agent-instructions", "changes": [file]},
        {"kind": "skill-catalog", "entries": [{"name": f"/{step.text('skill_path')}"}]},
        {"kind": name("source"), "form": "snapshot", "sections": sections},
        {"kind": f"/{mark('source_path')}"},
        {"kind": "plugin", "plugin": name("plugin")},  # for the person's own screen only
        {"kind": "plugin", "plugin": f"/{mark('plugin_path')}"},
        {"kind": f"plugin:/{mark('plugin_path')}"},
    ]
    messages = [
        {"id": mark("message_id"), "role": "user", "source": source, "content": step.text("text")} for source in sources
    ]
    messages += [{"role": "user", "source": {"kind": "user"}, "content": step.text("user_text")}]
    messages += [{"role": "assistant", "content": step.text("answer")}, {"role": "tool", "content": step.result}]
    prompt = step.text("system")
    return {
        "provider": f"https://{mark('provider_url')}",
        "settings": {"model": MODEL, "stop": mark("stop")},
        "header": {"system": prompt, "tools": step.tools},
        "sections": [[f"/{mark('section_path')}", prompt]],
        "unedited": [[f"/{mark('section_path')}", step.text("unedited")]],
        "messages": messages,
    }
