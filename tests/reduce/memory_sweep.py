"""Runs large requests under ever wider address-space limits, each in a forked child. Linux only.

    python -m tests.reduce.memory_sweep [--megabytes 20] [--steps 200] [SEAM[:SHAPE] ...]

It prints each limit at which the observed work failed and the bare work did not, and then exits with status 1.
"""

import argparse
import ctypes
import json
import os
import resource
import signal
import sys
from collections import Counter
from contextlib import suppress
from itertools import product
from pathlib import Path

from provenance import Observer

FINE, NOT_OBSERVED, RAISED = 0, 1, 2
SLACK = 2**21  # bytes that loading one more arena may take; a host that close to its limit fails by chance
M_MMAP_THRESHOLD = -3  # glibc's
WIDEST = 20  # times the body's size, by when all of it is observed
USAGE = {"prompt_tokens": 9_000, "completion_tokens": 1, "total_tokens": 9_001, "cached_tokens": 0}
HELLO = {"role": "user", "content": "Hello."}


def text(size):
    return "é好 9😀a" * (size // 12)


def called(arguments):
    call = {"id": "1", "type": "function", "function": {"name": "write", "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": "", "tool_calls": [call]}


def answer(content):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": content}}
    return {"id": "1", "model": "m", "choices": [choice], "usage": USAGE}


SHAPES = {
    "text": lambda size: [{"role": "user", "content": text(size)}],
    "system": lambda size: [{"role": "system", "content": text(size)}, HELLO],
    "arguments": lambda size: [HELLO, called({"text": text(size // 2)})],
    "messages": lambda size: [{"role": "user", "content": f"{n} {text(4_000)}"} for n in range(size // 4_000)],
}


# Each hook prepares its input, and returns the work. The observer is None for the bare client.


def observe(observer, messages):
    def work():
        if observer:
            observer.observe("c", {"model": "m", "messages": messages}, "openai-chat").usage(USAGE)
            str(observer.report("c")), str(observer.summary())

    return work


def usage(observer, messages):
    large = json.dumps(messages, ensure_ascii=False)

    def work():
        if observer:
            call = observer.observe(large, {"model": large, "messages": [HELLO]}, "openai-chat")
            call.usage(USAGE | {"note": large}, response={"provider": large})
            call.report().model_dump_json()

    return work


def _client(observer, content, kind="application/json"):
    import httpx

    from provenance.hosts.http import attach

    def respond(_):
        return httpx.Response(200, headers={"content-type": kind}, stream=httpx.ByteStream(content))

    client = httpx.Client(transport=httpx.MockTransport(respond), base_url="http://model.invalid", trust_env=False)
    return attach(observer, client) if observer else client


def http_request(observer, messages):
    client = _client(observer, json.dumps(answer("Done.")).encode())
    content = json.dumps({"model": "m", "messages": messages}, ensure_ascii=False).encode()
    return lambda: client.post("/v1/chat/completions", content=content).json()


def http_response(observer, messages, wrap=b"%b", kind="application/json"):
    client = _client(observer, wrap % json.dumps(answer(messages), ensure_ascii=False).encode(), kind)
    return lambda: client.post("/v1/chat/completions", json={"model": "m", "messages": [HELLO]}).content


def http_stream(observer, messages):
    return http_response(observer, messages, b"data: %b\n\n", "text/event-stream")


def langchain(observer, messages):
    from langchain_core.language_models import FakeListChatModel
    from langchain_core.messages import convert_to_messages

    from provenance.hosts.langchain import ProvenanceCallback

    model, history = FakeListChatModel(responses=["Done."]), convert_to_messages(messages)
    config = {"callbacks": [ProvenanceCallback(observer)] if observer else []}
    return lambda: model.invoke(history, config)


def pydantic_ai(observer, messages):
    from pydantic_ai import Agent
    from pydantic_ai import messages as parts
    from pydantic_ai.models.test import TestModel

    from provenance.hosts.pydantic_ai import ProvenanceCapability

    class Model(TestModel):
        async def request(self, *_):
            return parts.ModelResponse([parts.TextPart("Done.")])

    def converted(message):
        if "tool_calls" in message:
            call = parts.ToolCallPart("write", message["tool_calls"][0]["function"]["arguments"], "1")
            return [parts.ModelResponse([call]), parts.ModelRequest([parts.ToolReturnPart("write", "Done.", "1")])]
        kind = parts.SystemPromptPart if message["role"] == "system" else parts.UserPromptPart
        return [parts.ModelRequest([kind(message["content"])])]

    history = [each for message in messages for each in converted(message)]
    agent = Agent(Model(), capabilities=[ProvenanceCapability(observer)] if observer else [])
    return lambda: agent.run_sync("Go on.", message_history=history)


def compaction(observer, messages):
    from provenance.compaction import audit_compaction

    return lambda: observer and audit_compaction(messages, "A summary.", format="openai-chat")


SEAMS = (observe, usage, http_request, http_response, http_stream, langchain, pydantic_ai, compaction)


def under_limit(work, observer, room):
    """How the work ends with this many bytes to spare: one of the three outcomes, or minus a signal's number."""
    if (child := os.fork()) == 0:
        outcome = RAISED
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.alarm(20)  # a panic can hang
            used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            hard = resource.getrlimit(resource.RLIMIT_AS)[1]
            resource.setrlimit(resource.RLIMIT_AS, (used, hard))
            _ballast = all_free_memory()
            resource.setrlimit(resource.RLIMIT_AS, (used + room, hard))
            work()
            resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
            skipped = observer and any(map(was_skipped, observer.reports()))
            outcome = NOT_OBSERVED if skipped else FINE
        finally:
            os._exit(outcome)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def all_free_memory():
    """What the process has freed, as after compiling its modules, would be room beyond the limit."""
    blocks = []
    with suppress(MemoryError):
        while True:
            blocks.append(bytearray(100_000))
    return blocks


def was_skipped(report):
    return any(finding.value.kind == "not_observed" for finding in report.findings)


def sweep(hook, shape, size, steps):
    """Counts the outcomes, and lists the faults."""
    observer = Observer(on_finding=str)
    for each in (None, observer):
        hook(each, SHAPES[shape](2_000))()  # lets the libraries finish their imports
    messages = SHAPES[shape](size)
    bare, observed = hook(None, messages), hook(observer, messages)
    outcomes, faults = Counter(), []
    for step in range(steps):
        room = SLACK + WIDEST * size * step * step // steps**2  # finest where memory is shortest
        outcome = under_limit(observed, observer, room)
        outcomes[outcome] += 1
        if outcome not in (FINE, NOT_OBSERVED) and under_limit(bare, None, room - SLACK) == FINE:
            faults.append(f"{room / 1e6:.2f} MB: {'raised' if outcome == RAISED else signal.Signals(-outcome).name}")
    return outcomes, faults


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--megabytes", type=float, default=20)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("cases", nargs="*")
    options, failed = parser.parse_args(), False
    # Otherwise glibc keeps the large buffers that were freed while preparing, and the child has that much more room.
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**17)
    for hook, shape in product(SEAMS, SHAPES):
        case = f"{hook.__name__}:{shape}"
        if options.cases and {case, hook.__name__}.isdisjoint(options.cases):
            continue
        outcomes, faults = sweep(hook, shape, int(options.megabytes * 1e6), options.steps)
        row = {"case": case, "fine": outcomes[FINE], "notObserved": outcomes[NOT_OBSERVED], "faults": faults}
        print(json.dumps(row), flush=True)
        failed = failed or bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
