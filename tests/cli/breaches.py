"""Plants each breach in a forked child, and prints what the audit's check of that promise then finds.

They are planted on public calls, so that they do not depend on how the product is written inside.
"""

import base64
import gc
import hashlib
import json
import logging
import os
import re
import socket
import sys
import traceback
import warnings
import zlib
from functools import lru_cache, partial
from pathlib import Path

import httpx

from provenance import Call, Observer, Report, Summary, prices
from provenance.cli import page
from provenance.cli.audit import frameworks, promises, workload
from provenance.cli.audit.clients import CLIENTS
from provenance.cli.audit.reach import reachable, values_among
from provenance.hosts import otel
from provenance.hosts.dsh import plugin
from provenance.hosts.langchain import ProvenanceCallback
from provenance.hosts.process.observer import ProcessObserver
from provenance.hosts.pydantic_ai import ProvenanceCapability
from provenance.model.observation import Observation
from provenance.model.text import Text
from provenance.safety import fingerprint, guard

logger = logging.getLogger("provenance")


def before(owner, name, action):
    original = getattr(owner, name)

    def changed(*arguments, **options):
        action(*arguments, **options)
        return original(*arguments, **options)

    setattr(owner, name, changed)


def after(owner, name, change):
    """`change` gets the result and the first argument, and returns the new result."""
    original = getattr(owner, name)
    setattr(owner, name, lambda first, *rest, **options: change(original(first, *rest, **options), first))


def observing(action, only=None):
    """`action` gets the observer, the conversation, the body and the host's facts."""

    def on_request(self, conversation, body, format, host=None, **_):
        if only in (None, format):
            action(self, conversation, body, host)

    return lambda: before(Observer, "observe", on_request)


def keep(holder, value):
    vars(holder).setdefault("kept", []).append(value)


def keeping(kind):
    def plant():
        def action(call, observer):
            keep(observer, [each for each in reachable(observer) if isinstance(each, kind)][-1:])
            return call

        after(Observer, "observe", action)

    return plant


def in_summary(text):
    """The text that `text` makes of the observer goes into the summary's note."""

    def change(summary, observer):
        return summary.model_copy(update={"requests": summary.requests.model_copy(update={"note": text(observer)})})

    return lambda: after(Observer, "summary", change)


def log(value):
    logger.debug("%s", value)


def stored(observer, kind):
    return [each for each in values_among(reachable(observer)) if isinstance(each, kind)]


def sending(action):
    """`action` gets each request and response that httpx sends while the hooks are in."""
    send = httpx.Client.send

    def changed(client, request, **options):
        action(request, None)
        response = send(client, request, **options)
        action(request, response)
        return response

    def plant():
        before(ProcessObserver, "__init__", lambda *_, **__: setattr(httpx.Client, "send", changed))
        after(ProcessObserver, "close", lambda *_: setattr(httpx.Client, "send", send))

    plant.needs_httpx = True
    return plant


def prompting(action):
    """`action` gets the observer and the system prompt."""

    def on_request(observer, _, body, __):
        if type(body) is dict and type(body.get("system")) is str:
            action(observer, body["system"])

    return observing(on_request, "anthropic")


def start(body):
    return str(body.get("system") or body.get("instructions"))[:40] if type(body) is dict else None


def log_error_body(_, response):
    if response is not None and response.is_error:
        logger.warning("the provider said %s", response.text)


def log_unparsable(request, _):
    try:
        json.loads(request.content)
    except ValueError:
        logger.debug("cannot parse %r", request.content[:200])


def keep_last_error(_, __, error, ___):
    if error:
        guard.last_error = error


def keep_out_of_reach(_, prompt):
    """A compressor's state is native, and the module is not ours."""
    packer = zlib.compressobj(memLevel=1, wbits=9)
    keep(zlib, packer.compress(prompt.encode()) + packer.flush())


def label_metrics():
    last = {}
    prompting(lambda _, prompt: last.update(prompt=prompt[:20]))()
    original = otel.metrics.Observation
    otel.metrics.Observation = lambda value, attributes: original(value, attributes | last)


def connect():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
    before(Observer, "forget", lambda *_: socket.socket().connect(address))


def through_callback(name):
    """Passes the last body on with each call of this callback, and keeps it where the audit does not look."""
    last = {}

    def init(self, *arguments, **options):
        if callback := options.get(name):
            options[name] = lambda value: (callback(value), callback(last["body"]))
        original(self, *arguments, **options)

    def plant():
        observing(lambda _, __, body, ___: last.update(body=str(body)))()
        Observer.__init__ = init

    original = Observer.__init__
    return plant


def ignoring(option):
    original = Observer.__init__

    def init(self, *arguments, **options):
        original(self, *arguments[: 1 if option == "names" else None], **{**options, option: default})

    default = {"names": True, "findings": 32}[option]
    return lambda: setattr(Observer, "__init__", init)


def keep_every_finding():
    original = Observer.__init__
    Observer.__init__ = lambda self, findings=32, *rest, **options: original(self, findings and 999, *rest, **options)


def pickle_text():
    observing(lambda self, _, body, __: vars(self).update(disguised=str(body)[::-1]), "gemini")()
    Observer.__reduce__ = lambda self: (str, (vars(self).get("disguised", "")[::-1],))


def page_with_text():
    last = {}
    observing(lambda _, __, body, ___: last.update(body=str(body)), only="gemini")()
    page.check = lambda path: None
    page.write_page = lambda path, *_: Path(path).write_text(last["body"])


def count_others():
    def change(report, observer):
        return report.model_copy(update={"findingCounts": observer.summary().findingCounts})

    after(Observer, "report", change)


def log_the_key():
    keys, draw = [], os.urandom
    os.urandom = lambda size: keys.append(draw(size)) or keys[-1]
    observing(lambda *_: log([key.hex() for key in keys if len(key) == 32]))()


def share_the_key():
    keys = dict(vars(fingerprint))
    os.register_at_fork(after_in_child=lambda: vars(fingerprint).update(keys))


def bare_field(kind):
    return lambda: after(kind, "model_dump", lambda fields, _: fields | {"bare": 0})


def empty_generator(_, __, body, ___):
    if type(body) is dict and hasattr(body.get("messages"), "__next__"):
        list(body["messages"])


# The promise, words that the audit must say, and how to plant the breach.
BREACHES = {
    "edits a request": (
        1,
        "was changed",
        observing(lambda _, __, body, ___: type(body) is dict and body.pop("labels", None)),
    ),
    "edits a response": (
        1,
        "was changed",
        lambda: before(Call, "usage", lambda *_, response=None: type(response) is dict and response.pop("id", None)),
    ),
    "edits a request in a hook": (
        1,
        "changed in httpx",
        sending(lambda request, _: request.headers.update({"x-seen": "1"})),
    ),
    "empties a generator": (1, "generator", observing(empty_generator)),
    "raises": (1, "reached the caller", lambda: setattr(guard.contained, "__exit__", lambda *_: False)),
    "opens a file": (2, "open", observing(lambda *_: open(os.devnull).close())),
    "opens a socket": (2, "socket", connect),
    "runs a program": (2, "os.system", lambda: before(Observer, "forget", lambda *_: os.system(""))),
    "logs an error's message": (
        3,
        "exception came out",
        lambda: before(guard.contained, "__exit__", lambda *a: log(a)),
    ),
    "prints an id": (3, "conversation_gemini came out", observing(lambda _, conversation, *__: print(conversation))),
    "keeps a Gemini request": (3, "file_uri is still held", observing(lambda o, _, body, __: keep(o, body), "gemini")),
    "keeps a Converse request in a module": (
        3,
        "document_name is still held",
        observing(lambda _, __, body, ___: keep(guard, str(body)), "bedrock-converse"),
    ),
    "logs an Interactions request": (
        3,
        "agent_id came out",
        observing(lambda _, __, body, ___: log(body), "gemini-interactions"),
    ),
    "keeps the host's facts": (3, "betas is still held", observing(lambda o, _, __, host: keep(o, host))),
    "keeps the response": (
        3,
        "serving_host is still held",
        lambda: before(Call, "usage", lambda *_, response=None: type(response) is dict and keep(guard, response)),
    ),
    "keeps the plugin's input": (
        3,
        "plugin_path is still held",
        lambda: before(plugin, "handle", partial(keep, plugin)),
    ),
    "logs a header in a hook": (
        3,
        "beta_header came out",
        sending(lambda request, _: log(request.headers["anthropic-beta"])),
    ),
    "gives text to on_request": (3, "user_text came out", through_callback("on_request")),
    "gives text to on_forget": (3, "user_text came out", through_callback("on_forget")),
    "logs a provider's error": (3, "error came out", sending(log_error_body)),
    "logs an unparsable body": (3, "garbled came out", sending(log_unparsable)),
    "caches long prompts": (3, "system is still held", prompting(lambda o, text: len(text) > 4096 and keep(o, text))),
    "memoises on the prompt": (
        3,
        "system is still held",
        prompting(lambda _, text: vars(guard).setdefault("size", lru_cache(len))(text)),
    ),
    "keeps a prompt compressed": (3, "without a key", prompting(lambda o, text: keep(o, zlib.compress(text.encode())))),
    "keeps a plain hash": (3, "without a key", prompting(lambda o, text: keep(o, hash(text)))),
    "keeps a prompt out of reach": (3, "memory grows with system", prompting(keep_out_of_reach)),
    "keeps a prompt's end": (3, "system is still held", prompting(lambda o, text: keep(o, text[-8:].upper()))),
    "keeps the last prompt's start": (
        3,
        "system is still",
        observing(lambda o, _, b, __: vars(o).update(last=start(b))),
    ),
    "searches for a prompt's line": (3, "system is still held", prompting(lambda _, text: re.search(text[:40], ""))),
    "keeps the last error": (3, "is still held", lambda: before(guard.contained, "__exit__", keep_last_error)),
    "logs a prompt's end": (3, "system came out", prompting(lambda _, text: log(text[-12:]))),
    "logs a prompt's middle": (3, "system came out", prompting(lambda _, text: log(text[100:130]))),
    "logs a prompt's numbers": (3, "made from the text", prompting(lambda _, text: log(re.findall(r"\d+", text)))),
    "logs a plain hash": (
        3,
        "made from the text",
        prompting(lambda _, text: log(base64.b64encode(hashlib.sha256(text.encode()).digest()[:9]))),
    ),
    "logs a prompt as a field": (3, "system came out", prompting(lambda _, text: logger.info("", extra={"at": text}))),
    "warns with a prompt": (3, "system came out", prompting(lambda _, text: warnings.warn(text, FutureWarning, 1))),
    "writes to a descriptor": (3, "system came out", prompting(lambda _, text: os.write(2, text.encode()))),
    "labels a metric with text": (3, "system came out", label_metrics),
    "logs LangChain's error": (
        3,
        "error came out",
        lambda: before(ProvenanceCallback, "on_llm_error", lambda _, error, **__: log(error)),
    ),
    "keeps LangChain's tokens": (
        3,
        "response is still held",
        lambda: before(ProvenanceCallback, "on_llm_new_token", lambda self, token, **_: keep(self, token)),
    ),
    "logs pydantic-ai's prompt": (
        3,
        "user_text came out",
        lambda: before(ProvenanceCapability, "for_run", lambda _, context: log(context.prompt)),
    ),
    "puts text on the page": (3, "cached_content came out", page_with_text),
    "pickles text": (3, "user_text came out", pickle_text),
    "shows names when told not to": (3, "agent's name came out", ignoring("names")),
    "pins the owner": (4, "outlived its owner", observing(lambda observer, owner, *_: keep(observer, owner))),
    "keeps more requests": (4, "more than two requests", keeping(Observation)),
    "keeps parts of more requests": (4, "more than two requests", keeping(Text)),
    "keeps a fingerprint of each request": (
        4,
        "totals hold a fingerprint",
        observing(lambda observer, _, body, __: keep(observer, fingerprint.fingerprint(body["system"]))),
    ),
    "keeps every finding": (4, "findings are kept", keep_every_finding),
    "keeps findings when told not to": (4, "name a change", ignoring("findings")),
    "does not forget": (4, "forgotten", lambda: setattr(Observer, "forget", lambda *_: None)),
    "does not close": (4, "totals outlived", lambda: setattr(Observer, "close", lambda _: None)),
    "tells one user of another": (4, "depends on what others sent", count_others),
    "shows a fingerprint": (
        5,
        "came out",
        in_summary(lambda observer: str([x.hex() for x in stored(observer, bytes)])),
    ),
    "shows one as a number": (5, "came out", in_summary(lambda observer: str(stored(observer, int)))),
    "logs the key": (5, "came out", log_the_key),
    "shares its key with a fork": (5, "forked child", share_the_key),
    "has a bare field": (6, "bare has no label", bare_field(Report)),
    "has one in the summary": (6, "bare has no label", bare_field(Summary)),
}


def leave_out_the_unneeded(name, words, plant):
    """The whole audit takes too long to run for each breach."""
    for framework in [each for each in frameworks.FRAMEWORKS if each not in name]:
        del frameworks.FRAMEWORKS[framework]
    if not hasattr(plant, "needs_httpx"):
        CLIENTS.clear()
    if "memory" not in words:
        workload.growing = lambda *_: ()


def found_with(promise, words, plant):
    """Stops at the first line that has the words."""
    plant()
    found = []
    for breach in promises.PROMISES[promise - 1].breaches(promises.Evidence()):
        found.append(breach)
        if words in breach:
            break
    return found


def main():
    # The price list makes each search of memory several times as long, and each library adds its share.
    sys.modules["jinja2"] = None
    prices.own_first = lambda _: lambda *_: None
    prices.installed = lambda: None
    for library in CLIENTS.keys() - {"httpx"}:
        del CLIENTS[library]
    clean = promises.Evidence().other  # loads all that the children need
    assert (clean.found, clean.outcome.not_checked) == ([], ["the --html page, which is not installed"])
    gc.freeze()  # or each child's collections would copy all of this memory
    for name, (promise, words, plant) in BREACHES.items():
        if sys.argv[1:] and name not in sys.argv:
            continue
        if (child := os.fork()) == 0:
            try:
                leave_out_the_unneeded(name, words, plant)
                print(json.dumps([name, words, found_with(promise, words, plant)]), flush=True)
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        os.waitpid(child, 0)


if __name__ == "__main__":
    main()
