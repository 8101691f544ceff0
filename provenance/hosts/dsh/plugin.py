"""SEES TEXT, and keeps none. Takes the glue's messages, one JSON object a line, and hands them to an observer."""

import json
import time
from collections.abc import Callable
from typing import Any, get_args

from pydantic_core import to_json

from ... import prices, translation
from ...compaction import audit_compaction
from ...formats import HostFacts, dsh
from ...model.compaction import CompactionAudit
from ...model.evidence import Unavailable
from ...model.language import english, tr
from ...model.price import PriceFunction
from ...observer import Observer
from ...report.schema import Report
from ...safety.guard import contained
from ...safety.limits import FINDINGS, MAX_CHARACTERS, Reason
from . import PROTOCOL, answers, clues, command, notices
from .advice import Advice
from .agent import DshAgent
from .blame import NOBODY, Blame
from .inventory import oversize_files, with_inventory
from .losses import with_missing_files

Op = dict[str, Any]
SOURCE = "llm/stream"
_SEND_ALL_AGAIN = object()  # the glue refers to known messages by position, which fails once one request is lost

_parse = json.JSONDecoder().raw_decode  # `loads` would also search each line for spaces, which the glue never sends
_agents: dict[int, DshAgent] = {}  # the glue holds the weak map, and says when an agent is gone
_price: PriceFunction | None = None


def start(protocol: object) -> str:
    """Does all the loading, so that nothing is opened later."""
    global _price
    if protocol != PROTOCOL:
        return json.dumps({"off": "the package was upgraded since this plugin was installed"})
    translation.install()
    with contained():  # without prices there is still an account
        _price = prices.installed()
    no_answer = Unavailable(source="observer", note="The observer could not answer just now. Try again.")
    return json.dumps(
        {"manifest": answers.MANIFEST, "maxCharacters": MAX_CHARACTERS, "noAnswer": no_answer.model_dump()}
    )


def handle(text: str) -> str:
    """Replies to the last line. The ones before it are notes that were waiting for a call."""
    *notes, last = text.split("\n")
    for line in notes:
        with contained() as guard:
            _reply(_parse(line)[0])
        if guard.reason and line.startswith('{"op":"observe"'):
            with contained():  # the glue cannot count a step that waited. Whose it is stands at the line's end
                address = _parse("{" + line[line.rindex('"agent":') :])[0]
                _reply(address | {"op": "skip", "reason": guard.reason})
    with contained() as guard:
        return _reply(_parse(last)[0])
    return json.dumps({"failed": guard.reason})


def _reply(op: Op) -> str:
    answer = None
    if op["op"] == "forget":
        _agents.pop(op["agent"], None)
    elif op["op"] != "flush":
        answer = _OPS[op["op"]](_agent(op["agent"], op), op)
    if answer is None:
        return '{"answer": null}'
    if answer is _SEND_ALL_AGAIN:
        return '{"late": true}'
    return to_json({"answer": answer}).decode()


def _agent(number: int, op: Op) -> DshAgent:
    if number not in _agents:
        agent = _agents[number] = DshAgent(_observer_for(op.get("options") or {}))
        agent.observer.note_compaction(agent, "none")  # this host reports each one, so the ledger starts at 0
    return _agents[number]


def _observer_for(options: Op) -> Observer:
    """Agents with the same options share one, which goes with the last of them. Nonsense is read as the strictest."""
    findings = options.get("findings", FINDINGS)
    if type(findings) is not int or findings < 0:
        findings = 0
    names = options.get("names", True) is True
    for agent in _agents.values():
        if (agent.observer.findings, agent.observer.names) == (findings, names):
            return agent.observer
    return Observer(findings, names, price=_price)


def _facts(agent: DshAgent, op: Op, **more: Any) -> HostFacts:
    return HostFacts(SOURCE, op.get("provider"), parent=agent.parent, agent=agent.role, **more)


def _child(agent: DshAgent, op: Op) -> None:
    agent.parent = _agent(op["parent"], op)
    agent.clues = agent.parent.clues
    agent.role = "fork" if op["fork"] else "subagent"


def _observe(agent: DshAgent, op: Op) -> object:
    agent.end_unanswered()
    # A step that waited has its time. The rest get one too, as no pause is measured between a given time and none.
    now = op.get("at") or time.time()
    agent.call = agent.observer.observe(agent, op, "dsh", at=now, host=_facts(agent, op))
    request = agent.call.request
    agent.times.note(request, now)
    agent.lacks_last_step = request is None
    if request is None:
        return _SEND_ALL_AGAIN
    clues.note_step(agent, op)
    return None


def _recall(agent: DshAgent, op: Op) -> object:
    """The last request in the host's log, from before a restart or a fork."""
    call = agent.observer.observe(agent, op, "dsh", at=op["at"], host=_facts(agent, op, earlier=True))
    call.usage(dsh.usage_in(op))
    if agent.parent is None:  # a fork's log begins with its parent's
        agent.before = dsh.read_totals(op.get("totals"))
    return None if call.observed else _SEND_ALL_AGAIN


def _summariser(agent: DshAgent, op: Op) -> None:
    agent.end_unanswered()  # as when the provider refused it as too long
    agent.call = agent.observer.observe(agent, op, "dsh", at=time.time(), host=_facts(agent, op, purpose="compaction"))


def _plugin_call(agent: DshAgent, op: Op) -> None:
    facts = _facts(agent, op, branch="plugin", purpose="plugin")
    request = dsh.without_prompt(op.get("model"))
    agent.observer.observe(agent, request, "dsh", at=time.time(), host=facts).usage(dsh.usage_in(op))
    if counts := dsh.read_usage(op["usage"]):
        clues.note_call(agent, op, counts.prompt - (counts.read or 0))


def _skip(agent: DshAgent, op: Op) -> None:
    agent.end_unanswered()
    reason: Reason = op["reason"] if op["reason"] in get_args(Reason) else "error"
    agent.observer.not_observed(agent, reason, host=_facts(agent, op))
    agent.times.note(None, op.get("at") or time.time())  # the note may have waited for a call
    agent.lacks_last_step = True


def _usage(agent: DshAgent, op: Op) -> None:
    if agent.call:
        agent.call.usage(dsh.usage_in(op))
    agent.call = None


def _compaction(agent: DshAgent, op: Op) -> None:
    observer, facts = agent.observer, _facts(agent, op)
    if op["type"] == "compaction/start":
        observer.note_compaction(agent, "started", host=facts)
    elif op["type"] in dsh.REWRITES:
        observer.note_rewrite(agent, dsh.REWRITES[op["type"]], op.get("indices") or ())
    elif op["type"] == "compaction/end":
        if op["failed"]:
            observer.note_compaction(agent, "failed", failure=agent.failure, host=facts)
        else:
            observer.note_compaction(agent, "summarized", agent.audit, host=facts)
        agent.audit = agent.failure = None


def _failure(agent: DshAgent, op: Op) -> None:
    agent.failure = dsh.compaction_failure(op.get("error"), op.get("providerFailed") is True)


def _audit(agent: DshAgent, op: Op) -> None:
    cwd = op["cwd"] if type(op.get("cwd")) is str else None
    given = {"cwd": cwd, "kept": op["kept"], "positions": op["positions"]}
    audit = audit_compaction(op["history"], op["summary"], format="dsh", prefer_typed=True, **given)
    if isinstance(audit, CompactionAudit):
        with contained():  # without their places, the counts still hold
            audit = clues.with_places(agent, audit, op)
    if op.get("isLatest", True):
        agent.compacted_after = agent.times.latest
    if op.get("earlier"):
        agent.observer.note_compaction(agent, "earlier", audit, host=_facts(agent, op))
    else:
        agent.audit = audit


def _report(agent: DshAgent, op: Op) -> Report:
    report = with_missing_files(agent.observer.report(agent), oversize_files(op))
    return with_inventory(report, op, agent.observer.names) if "projections" in op or "plugins" in op else report


def _view(agent: DshAgent, op: Op) -> command.View:
    """It names plugins only if the glue has sent them, which it does for the person's own screen."""
    may_blame = "suspects" in op and agent.observer.names
    blame = Blame(clues.plugins_in(agent, op), agent.clues) if may_blame else NOBODY
    advice = Advice(blame, op.get("hasPresets") is True)
    return command.View(
        _report(agent, op), advice, command.with_time(agent.times), agent.since_compaction, agent.before
    )


def _command(agent: DshAgent, op: Op) -> str:
    """What was typed is never repeated: the answer goes to the session's log."""
    typed = str(op.get("input") or "").strip().lower()
    word = next((word for word in command.WORDS if word == typed), None)
    return tr(command.HELP) if word is None else command.answer(_view(agent, op), word)


def _explain(agent: DshAgent, op: Op) -> object:
    with english():  # as all JSON is
        return answers.explain(_view(agent, op))


def _inspect(agent: DshAgent, op: Op) -> object:
    asked = (op.get("input") or {}).get("section")
    section = answers.SECTIONS[answers.SECTIONS.index(asked)] if asked else None  # our own word, or an error
    return answers.report(_report(agent, op), section)


_OPS: dict[str, Callable[[DshAgent, Op], object]] = {
    "child": _child,
    "recall": _recall,
    "observe": _observe,
    "summariser": _summariser,
    "pluginCall": _plugin_call,
    "skip": _skip,
    "usage": _usage,
    "turnEnd": lambda agent, _: _SEND_ALL_AGAIN if agent.lacks_last_step else None,  # a step that waited got no reply
    "compaction": _compaction,
    "failure": _failure,
    "audit": _audit,
    # Questions.
    "command": _command,
    "notice": lambda agent, op: notices.after_turn(_view(agent, op), agent.told, op.get("inChat") is True),
    "result": _report,
    "explain": _explain,
    "report": _inspect,
}
