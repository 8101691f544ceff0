"""The ways by which a request gets to an observer. Each is a function that sends one step."""

import json
import socket
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

from ...formats import HostFacts
from ...hosts.process.observer import init
from ...observer import Observer
from . import http
from .bodies import FORMATS, TOOL, Sample, Way
from .clients import CLIENTS
from .frameworks import FRAMEWORKS
from .markers import mark, name
from .outcome import Outcome

# Each step's number and fault. One request is sent twice.
BAD_STEPS = [(6, None), *enumerate(http.FAULTS, 7)]
GOOD_STEPS = [(number, None) for number in (0, 1, 2, 3, 4, 4, 5)]


def facts(step: Sample) -> HostFacts:
    return HostFacts(
        provider=name("provider"),
        endpoint=mark("endpoint"),
        betas=step.text("betas"),
        owners={TOOL: name("owner"), f"/{mark('tool_path')}": f"/{mark('owner_path')}"},
        sections=[(name("section"), step.text("system"))],
        agent=name("agent"),
    )


def ways_in(outcome: Outcome, server: socket.socket, options: dict[str, Any]) -> Iterator[tuple[str, Way]]:
    """Each library is tried first, which lets it finish its own imports. `options` are the observers'."""
    observer = Observer(**options)
    for format in FORMATS:
        yield format, partial(_observe, outcome, observer, format)
    for library, run in FRAMEWORKS.items():
        with outcome.trying(library):
            run([], Observer(), Sample(0))
            yield library, partial(run, outcome.adapters, observer)
    for library, post in CLIENTS.items():
        with outcome.trying(library):
            client = partial(post, import_module(library))
            bare = {each: http.exchange(server, client, Sample(*each)) for each in BAD_STEPS + GOOD_STEPS}
            yield library, partial(_post, outcome, bare, partial(http.exchange, server, client), library)
            if library.startswith("httpx"):
                attached = partial(http.exchange, server, partial(client, observer=observer))
                attached(Sample(0))
                yield "attach", partial(_post, outcome, bare, attached, "attach")
    outcome.observers += observer, init(**options)


def _observe(outcome: Outcome, observer: Observer, format: str, step: Sample) -> None:
    body = step.text("garbled") if step.fault == "bad_request" else step.body(format)
    response = {"usage": step.text("garbled"), "error": step.text("error")} if step.fault else step.response()
    before = json.dumps([body, response])
    conversation = None if step.number in (3, 4) else mark(f"conversation_{format}")
    call = observer.observe(conversation, body, format, host=facts(step))
    call.usage(response["usage"], response=response)
    outcome.returned.append(call)
    if json.dumps([body, response]) != before:
        outcome.harm.append("a request or response was changed")


def _post(outcome: Outcome, bare: dict[Any, Any], send: Way, library: str, step: Sample) -> None:
    """`bare` has what each step gave before the hooks were in."""
    with outcome.observers[-1].conversation(mark(f"scope_{library}")):
        result = send(step)
    if result != bare.get((step.number, step.fault), result):
        outcome.harm.append(f"a request or response was changed in {library}")
