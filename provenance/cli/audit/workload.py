"""Sends the markers through every way in and every call of the observer, and collects all that comes back."""

import gc
import socket
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

from ... import prices, testing
from ...compaction import audit_compaction
from ...formats import HostFacts
from ...model.price import Price, PriceFunction
from ...observer import Observer
from ...report.schema import RequestEntry
from ...safety.limits import MAX_BRANCHES, MAX_MESSAGES
from .. import page
from ..page.recorder import Recorder
from .bodies import Sample, Way
from .dsh import Glue
from .frameworks import metrics
from .markers import mark
from .outcome import Outcome
from .reach import growing
from .ways import BAD_STEPS, GOOD_STEPS, facts, ways_in

_NOW = 1_800_000_000.0  # the clock stands still, so that only text and keys can tell two runs apart


class _Raises(dict[str, object]):
    def items(self) -> Any:
        raise ValueError(mark("exception"))


def run(outcome: Outcome, names: bool) -> Iterator[None]:
    """Pauses twice for a look at what is held, as a request that goes well may overwrite what a bad one left."""
    heard = outcome.returned.append
    options = {"names": names, "on_finding": heard, "on_request": heard, "on_forget": heard, "price": _price_function()}
    with mock.patch("time.time", lambda: _NOW), socket.create_server(("127.0.0.1", 0)) as server:
        glue = Glue(outcome, names)
        ways = dict(ways_in(outcome, server, options)) | {"the plugin": glue.request}
        observer = outcome.observers[0]
        gc.freeze()  # the libraries are loaded by now, and each collection would go through all of them again
        with outcome.watched(server.getsockname()[1]):
            _conversations(outcome, observer)
            _hostile(outcome, observer)
            for library, way in ways.items():
                grown = growing(way, outcome.returned) if not names else ()  # it is slow, so one run does it
                outcome.grown += (f"memory grows with {channel} in {library}" for channel in grown)
                _send(outcome, library, way, BAD_STEPS)
            yield
            glue.all_else()
            for library, way in ways.items():
                _send(outcome, library, way, GOOD_STEPS)
            _compaction(outcome, observer)
            glue.ask()
            _ask(outcome)
        with outcome.trying("the --html page"):
            _page(outcome, observer)
        with outcome.trying("OpenTelemetry's SDK"):
            outcome.returned += map(metrics, outcome.observers)
    yield
    glue.close()
    for each in outcome.observers:
        each.close()


def _send(outcome: Outcome, library: str, way: Way, steps: Iterable[tuple[int, str | None]]) -> None:
    before = len(outcome.returned)
    for number, fault in steps:
        way(Sample(number, fault))
    if len(outcome.returned) == before:
        outcome.not_checked.append(f"{library}, whose requests the observer did not see")


def _price_function() -> PriceFunction:
    """Looks each model up in the prices that are installed, and makes up a price where it finds none."""
    installed = prices.own_first({})
    return lambda model, provider, at: installed(model, provider, at) or Price(input=3, read=0.3)


def _conversations(outcome: Outcome, observer: Observer) -> None:
    """A history that grows and shrinks; a child whose names are paths; and so many branches that one is dropped."""
    for length in (1, 2, 3, 1):
        body = Sample(0).body()
        del body["messages"][length:]
        observer.observe(mark("parent"), body, "anthropic").usage(Sample(0).usage())
    for step in map(Sample, range(2)):
        host = facts(step)
        host.parent, host.agent, host.model = mark("parent"), f"/{mark('agent_path')}", f"/{step.text('model_path')}"
        observer.observe(mark("child"), step.body(), "anthropic", host=host).usage(step.usage())
    outcome.returned.append(observer.report(mark("parent")))
    for number in range(MAX_BRANCHES + 1):
        body = {"model": "claude-sonnet-4-5", "messages": [Sample(number).user]}
        call = observer.observe(mark("family"), body, "anthropic", host=HostFacts(branch=f"{mark('branch')}_{number}"))
        if number == 0:
            call.usage(Sample(0).usage())
    call.no_usage(mark("no_usage"))  # type: ignore[arg-type]
    outcome.returned += call.report(), observer.report(mark("family"))
    observer.forget(mark("family"))


def _hostile(outcome: Outcome, observer: Observer) -> None:
    cycle: list[object] = [mark("cycle")]
    cycle += cycle, cycle
    generator = (message for message in [mark("generator")])
    odd = generator, cycle, mark("bytes").encode(), f"{mark('surrogate')}\ud800", ValueError(mark("object"))
    too_many = [{"content": mark("too_many")}] * (MAX_MESSAGES + 1)
    for messages in (*odd, *([{"content": each}] for each in odd), [_Raises(a=1)], too_many):
        outcome.returned.append(observer.observe("hostile", {"messages": messages}, "anthropic"))
    outcome.returned.append(observer.observe("hostile", {}, mark("format")))
    outcome.returned.append(observer.report([mark("unusable_id")]))
    observer.observe("hostile", {"messages": []}, "anthropic").usage({"input_tokens": generator}, response=generator)
    if not list(generator):
        outcome.harm.append("a generator was emptied")

    def fail(*_: object) -> Any:
        raise ValueError(mark("callback_error"))

    failing = Observer(on_finding=fail, price=fail, on_request=fail)
    for step in map(Sample, range(2)):
        failing.observe("hostile", step.body(), "anthropic").usage(step.usage())


def _compaction(outcome: Outcome, observer: Observer) -> None:
    edit = {"type": "tool_use", "name": "write", "input": {"path": f"src/{mark('edited_path')}.py", "content": "pass"}}
    history = [
        {"role": "user", "content": f"Set PORT=8431 in src/{mark('path')}.py, and call {mark('function')}()."},
        {"role": "assistant", "content": [edit]},
        Sample(0).user,
    ]
    audit = audit_compaction(history, mark("summary"), format="anthropic", cwd=f"/{mark('cwd')}")
    observer.note_compaction(mark("conversation_anthropic"), "summarized", audit)
    outcome.returned.append(audit)


def _ask(outcome: Outcome) -> None:
    summaries = [observer.summary() for observer in outcome.observers]
    outcome.returned += summaries
    for observer in outcome.observers:
        outcome.returned += observer.reports()
    for assertion in (testing.assert_stable_prefix, lambda observer: testing.assert_paid_again_at_most(observer, 0)):
        try:
            assertion(outcome.observers[0])
        except AssertionError as error:
            outcome.returned.append(str(error))


def _page(outcome: Outcome, observer: Observer) -> None:
    recorder = Recorder()
    for entry in outcome.returned:
        if isinstance(entry, RequestEntry):
            recorder(entry)
    outcome.returned.append(str(recorder))
    with TemporaryDirectory() as folder:
        file = Path(folder, "page.html")
        page.check(str(file))
        page.write_page(str(file), observer.summary(), recorder)
        outcome.page = file.read_text(encoding="utf-8")
