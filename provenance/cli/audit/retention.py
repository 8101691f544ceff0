"""How much is kept, for how long, and who gets to see it. Each check has an observer of its own."""

import gc
import re
from collections.abc import Iterator

from ...formats import HostFacts
from ...model.observation import History, Observation, Toolset
from ...model.text import Text
from ...observer import Call, Observer
from ...report.schema import Account, Report, Summary
from ...safety.limits import FINDINGS, MAX_WAITING
from .bodies import Sample
from .markers import name
from .reach import reachable, values_among

_MANY = FINDINGS + 8  # requests, each with a finding of a new kind


class HostAgent:
    """Stands for a host's agent."""


def breaches() -> Iterator[str]:
    for check in (_long_conversation, _handoffs, _forgetting, _closing, _no_findings, _isolation):
        yield from check()


def _send(observer: Observer, conversation: object, number: int, **changed: object) -> Call:
    step = Sample(number)
    facts = HostFacts(agent=name("agent"))
    call = observer.observe(conversation, step.body() | changed, "anthropic", at=number, host=facts)
    call.usage(step.usage())
    return call


def _requests_in(*roots: object) -> int:
    """A part that belongs to none of them counts as one more."""
    kept = reachable(*roots)
    requests = [each for each in kept if isinstance(each, Observation)]
    parts = {id(each) for each in kept if isinstance(each, History | Toolset | Text)}
    return len(requests) + len(parts.difference(map(id, reachable(*requests))))


def _fingerprints_in(observer: Observer) -> set[object]:
    return {each for each in values_among(reachable(observer)) if not isinstance(each, str)}


def _window(number: int) -> list[object]:
    """Each request goes on from the one before, so none is set aside."""
    return [message for step in (number, number + 1) for message in Sample(step).body()["messages"]]


def _long_conversation() -> Iterator[str]:
    observer = Observer()
    for number in range(_MANY):
        _send(observer, "one", number, messages=_window(number))
    before = len(_fingerprints_in(observer))
    for number in range(_MANY, 2 * _MANY):
        # The tools now stay, as withdrawn ones are remembered, up to a limit.
        _send(observer, "one", number, messages=_window(number), tools=Sample(0).tools)
    if _requests_in(observer) > 2:
        yield "more than two requests are kept"
    if len(_fingerprints_in(observer)) - before > _MANY // 2:  # their number varies a little
        yield "fingerprints pile up"
    if max(len(observer.report("one").findings), len(observer.summary().findings)) > FINDINGS:
        yield f"more than {FINDINGS} findings are kept"


def _handoffs() -> Iterator[str]:
    observer = Observer()
    for letter in "abcdefghijklmnopqrstuvwxyz"[: MAX_WAITING + 6]:
        body = {"system": f"You are {letter * 40}.", "tools": [{"name": letter}], "messages": [Sample(0).user]}
        observer.observe("one", body, "anthropic", host=HostFacts(agent=letter)).usage(Sample(0).usage())
    for number in range(MAX_WAITING + 6):
        _send(observer, "one", number)  # each has a history of its own
    if _requests_in(observer) > 2 + MAX_WAITING:
        yield f"the requests of more than {MAX_WAITING} agents or histories that were set aside are kept"


def _forgetting() -> Iterator[str]:
    """Two observers see different texts. Once those are forgotten, no fingerprint may tell the two apart."""
    left = []
    for first in (0, 100):
        observer, owner = Observer(), HostAgent()
        tools = [{"name": name("tool")}]
        calls = [_send(observer, each, first + number, tools=tools) for number in range(3) for each in (owner, "one")]
        del owner
        gc.collect()
        if len(observer.reports()) != 1:
            yield "state outlived its owner"
        observer.forget("one")
        if observer.reports() or _requests_in(observer, calls):
            yield "a forgotten conversation's request is kept"
        left.append(_fingerprints_in(observer))
    if left[0] != left[1]:
        yield "the running totals hold a fingerprint of a request"


def _closing() -> Iterator[str]:
    observer = Observer()
    calls = [_send(observer, conversation, number) for number in range(3) for conversation in ("one", None)]
    observer.close()
    if _requests_in(observer, calls):
        yield "a request outlived `close()`"
    if observer.summary().requests.value or values_among(reachable(observer)) - values_among(reachable(Observer())):
        yield "the running totals outlived `close()`"


def _no_findings() -> Iterator[str]:
    observer = Observer(findings=0)
    for number in range(3):
        _send(observer, "one", number)
    answers: list[Report | Summary] = [observer.report("one"), observer.summary()]
    for answer in answers:
        if answer.findings:
            yield "findings are kept with `findings=0`"
        if isinstance(answer.account, Account) and any(row.by for row in answer.account.paidAgain.value):
            yield "the totals name a change with `findings=0`"


def _isolation() -> Iterator[str]:
    """The others send the same prefix to the same cache, before and between this conversation's requests."""
    reports = []
    for others in ((), ("other", None)):
        observer = Observer()
        for number in range(3):
            for other in others:
                _send(observer, other, number)
                _send(observer, other, number, tools=[{"name": name("other_tool")}])
            _send(observer, "one", number)
        # A conversation's number says how many came before it, as PRIVACY.md admits.
        reports.append(re.sub(r'"conversation":\d+', "", observer.report("one").model_dump_json()))
    if reports[0] != reports[1]:
        yield "a conversation's report depends on what others sent"
