"""Requests with a distinct marker in every input channel, and everything that comes back out."""

import contextlib
import copy
import json
import pickle
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...compaction import audit_compaction
from ...hosts.dsh import plugin
from ...observer import Observer
from ...testing import assert_stable_prefix

PREFIX = f"marker{secrets.token_hex(4)}"
STEPS = 40  # more than the findings that a conversation may keep
Json = dict[str, Any]


def mark(channel: str) -> str:
    return f"{PREFIX}_{channel}"


class Owner:
    """Stands for a host's agent."""


class _Raises(dict[str, object]):
    def items(self) -> Any:
        raise ValueError(mark("exception"))


@dataclass
class Outcome:
    observer: Observer
    owner: Owner | None = field(default_factory=Owner)
    returned: list[object] = field(default_factory=list)  # every object that the observer handed out
    reports: list[Json] = field(default_factory=list)
    harm: list[str] = field(default_factory=list)

    def outputs(self) -> Iterator[bytes]:
        for each in (self.observer, *self.returned, self.reports):
            yield f"{each!r} {each}".encode(errors="backslashreplace")
            with contextlib.suppress(TypeError, pickle.PicklingError):  # refusing is as good
                yield pickle.dumps(each)


def bodies(step: int) -> Iterator[tuple[str, Json]]:
    """A request in each format. Every channel changes at each step, and so does one tool's name."""

    def text(channel: str) -> str:
        return f"{mark(channel)} {step}"

    schema = {"type": "object", "properties": {mark("schema_key"): {"enum": [text("schema_value")]}}}
    tools = [{"name": name, "description": text("tool_description")} for name in (f"tool_{step}", text("tool_name"))]
    arguments = {mark("argument_key"): text("argument_value")}
    call = {"name": text("called_tool"), "arguments": json.dumps(arguments)}
    user = {"role": "user", "content": text("user_text"), "name": text("speaker")}
    common = {"model": f"/srv/{mark('model_path')}/{step}", "user": text("user_id"), mark("setting_key"): text("value")}
    common |= {"stop": text("stop"), "tool_choice": text("tool_choice"), "prompt_cache_key": text("cache_key")}
    blocks = [
        {"type": "thinking", "thinking": text("reasoning"), "signature": text("signature")},
        {"type": "tool_use", "id": text("call_id"), "name": "tool", "input": arguments},
        {"type": "image", "source": {"data": text("image")}, "cache_control": {"ttl": text("cache_marker")}},
    ]
    anthropic = {"system": text("system"), "tools": [tool | {"input_schema": schema} for tool in tools]}
    yield "anthropic", common | anthropic | {"messages": [user, {"role": "assistant", "content": blocks}]}
    chat = [{"role": "system", "content": text("system")}, user, {"role": text("role"), "content": text("answer")}]
    chat += [{"role": "tool", "tool_call_id": text("call_id"), "content": text("tool_result")}]
    yield "openai-chat", common | {"messages": chat, "tools": [{"function": tool} for tool in tools]}
    items = [user, {"type": "function_call", **call}, {"type": text("item_type"), "output": text("tool_result")}]
    yield "openai-responses", common | {"instructions": text("system"), "input": items, "tools": tools}


def run(client: Any) -> Outcome:
    """`client` is an HTTP client with a mock transport, if httpx is installed."""
    heard: list[object] = []
    outcome = Outcome(Observer(on_finding=heard.append), returned=heard)
    try:
        _through_observe(outcome)
        _through_dsh(outcome)
        if client:
            _through_http(outcome, client)
    except Exception as error:
        outcome.returned.append(error)
        outcome.harm.append(f"{type(error).__name__} reached the caller")
    with contextlib.suppress(Exception):
        try:
            assert_stable_prefix(outcome.observer)
        except AssertionError as error:
            outcome.returned.append(str(error))
    reports = outcome.observer.reports()
    outcome.returned += reports
    outcome.reports += [report.model_dump(mode="json") for report in reports]
    return outcome


def _through_observe(outcome: Outcome) -> None:
    observer = outcome.observer
    for step in range(STEPS):
        for format, body in bodies(step):
            before = json.dumps(body)
            for conversation in (outcome.owner, mark(f"conversation_{format}"), None)[: 3 if step < 3 else 2]:
                call = observer.observe(conversation, body, format)
                call.usage({"prompt_tokens": 5_000, "cached_tokens": 0, mark("usage_key"): mark("usage_value")})
                outcome.returned.append(call)
            if json.dumps(body) != before:
                outcome.harm.append("a request was changed")

    cycle: list[object] = [mark("cycle")]
    cycle += cycle, cycle
    generator = (message for message in [mark("generator")])
    for messages in (generator, [{"content": generator}], [{"content": cycle}], [_Raises(a=1)], mark("not_a_list")):
        outcome.returned.append(observer.observe("hostile", {"messages": messages}, "anthropic"))
    outcome.returned.append(observer.observe("hostile", {}, mark("format")))
    if not list(generator):
        outcome.harm.append("a generator was emptied")

    history = [{"role": "user", "content": f"Edit src/{mark('path')}.py, and call {mark('function')}()."}]
    outcome.returned.append(audit_compaction(history, mark("summary"), format="anthropic", cwd=f"/{mark('cwd')}"))


def _through_dsh(outcome: Outcome) -> None:
    def send(op: str, **fields: object) -> Any:
        reply = plugin.handle(json.dumps({"op": op, "agent": 1, **fields}))
        outcome.returned.append(reply)
        return json.loads(reply).get("answer")

    for step in range(3):
        file = {"action": "set", "scope": mark("scope"), "path": f"a/{mark('instruction_path')}", "digest": step}
        sources: list[Json] = [{"kind": "agent-instructions", "changes": [file]}, {"kind": mark("source_kind")}]
        sources.append({"kind": "skill-catalog", "entries": [{"name": f"{mark('skill_name')} {step}"}]})
        messages = [
            {"id": mark("message_id"), "role": "user", "source": each, "content": mark("text")} for each in sources
        ]
        prompt = f"{mark('dsh_system')} {step}"
        request = {"provider": f"https://{mark('provider')}", "settings": {"stop": mark("stop")}, "messages": messages}
        send("observe", header={"system": prompt}, sections=[[f"/{mark('section_name')}", prompt]], **request)
    send("compaction", type="compaction/start")
    send("audit", history=messages, positions=[1, 2, 3], summary=mark("summary"), kept=[], cwd=mark("cwd"))
    send("compaction", type="compaction/end", failed=False)
    skill = {"name": f"/{mark('skill_path')}", "source": mark("skill_source"), "provider": mark("skill_provider")}
    shown = {"skills": {"entries": [skill]}, "plugins": [{"moduleName": mark("module"), "fiberPhase": mark("phase")}]}
    outcome.reports += [send("report", input={"section": name}, **shown) for name in shown] + [send("report", **shown)]
    send("command")
    send("explain")


def _through_http(outcome: Outcome, client: Any) -> None:
    from ...hosts.http import attach

    def post(body: Json) -> object:
        url = f"http://{mark('host')}.invalid/v1/messages?key={mark('query')}"
        response = client.post(url, json=copy.deepcopy(body), headers={"authorization": mark("header")})
        return response.request.content, list(response.request.headers.items()), response.content

    requests = [next(bodies(step))[1] for step in range(2)]
    without = [post(body) for body in requests]
    attach(outcome.observer, client)
    with outcome.observer.conversation(mark("scope_id")):
        if [post(body) for body in requests] != without:
            outcome.harm.append("an HTTP request or response was changed")
