"""The six promises, each with the function that yields its breaches.

Markers find text that is still legible. The rest is found by comparing three runs, each with keys of its own:

    run      spelling   names
    other    second     shown
    main     first      shown
    strict   first      withheld

A word that came out, or a value that is held, in `main` and `strict` but not in `other` depends on the text and not
on the keys: it is text, however it was encoded or hashed. One that only `main` has depends on the keys. That is what a
fingerprint does, so it may be held but must not come out.
"""

import gc
import os
import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import provenance

from ... import prices
from ...model.observation import Observation
from ...report.schema import Finding, Report, RequestEntry, Summary
from ...safety.fingerprint import draw_keys
from ...safety.limits import FINDINGS, MAX_WAITING
from . import crossing, fingerprints, retention, workload
from .markers import channels_in, names_in, respell
from .outcome import Outcome
from .reach import held, reachable, values_among

# Addresses differ from run to run. So may estimates, which can rest on a sample of fingerprints.
_NO_WORD = re.compile(r"\bat_0x[0-9a-fA-F]+|\d+\.\d+(?:e-\d+)?|(?<!\w)\d{1,7}\b")
_WORD = re.compile(r"[\w\\]+")
_RANDOM = re.compile(r"(?=.*\d).{8}")  # as a fingerprint looks in hex, base64, decimal or escapes
_LABELS = ("Observed", "Estimated")
_UNLABELLED_BY_DESIGN = ("schemaVersion", "scope", "conversation", "note")  # the note says that an answer was cut
_SHOWN_NAMES = {"model", "tool", "unused_tool", "provider", "owner", "section", "agent", "injected", "skill"}


class Aftermath:
    """What came out of one run of the workload, and what was held at its end."""

    def __init__(self, respelled: bool, names: bool) -> None:
        respell(respelled)
        draw_keys()
        self.outcome, self.held = Outcome(), set[object]()
        for _ in workload.run(self.outcome, names):
            self.held |= values_among(_held(self.outcome))
        self.outputs = self.outcome.outputs()
        self.found = [f"{channel} came out" for channel in channels_in([self.outputs, self.outcome.page])]
        searched_for = reachable(vars(re))  # it caches each pattern
        self.found += (f"{channel} is still held" for channel in channels_in([*self.held, *searched_for]))
        self.words = _words_in(self.outputs) - _fixed_words()


class Evidence:
    """Makes each run when a check first needs it. `other` comes first, so that what the process keeps is in it too."""

    @cached_property
    def other(self) -> Aftermath:
        return Aftermath(respelled=True, names=True)

    @cached_property
    def main(self) -> Aftermath:
        return self.other and Aftermath(respelled=False, names=True)

    @cached_property
    def strict(self) -> Aftermath:
        return self.main and Aftermath(respelled=False, names=False)


def _words_in(outputs: str) -> set[str]:
    stretches = set(outputs.replace("\\n", " ").replace(" at 0x", " at_0x").split())  # most come many times
    return set(_WORD.findall(_NO_WORD.sub(" ", " ".join(stretches))))


@cache
def _fixed_words() -> set[str]:
    """Those of our own source. An estimate that is near a limit may get another of them in each run."""
    files = Path(provenance.__file__).parent.rglob("*.py")
    return {word for file in files for word in _WORD.findall(file.read_text(encoding="utf-8"))}


def _held(outcome: Outcome) -> list[object]:
    gc.collect()
    handed_out = [each for each in outcome.returned if not isinstance(each, str)]
    return held(*outcome.observers, *outcome.adapters, *handed_out)


def _harm(evidence: Evidence) -> Iterator[str]:
    yield from evidence.other.outcome.harm
    yield from evidence.strict.outcome.harm


def _io(evidence: Evidence) -> Iterator[str]:
    yield from evidence.other.outcome.io_events
    yield from evidence.strict.outcome.io_events


def _text(evidence: Evidence) -> Iterator[str]:
    other = evidence.other
    yield from other.found
    yield from _unreached(other)

    main, strict = evidence.main, evidence.strict
    yield from strict.found
    if (main.words & strict.words) - other.words:
        yield "something made from the text came out"
    # The price list is the process's, so its fingerprints of models' names stay from one run to the next.
    if (main.held & strict.held) - other.held - values_among(reachable(prices.own_first({}))):
        yield "something made from the text without a key is held"
    for channel in names_in([strict.outputs, strict.outcome.page]):
        yield f"the {channel}'s name came out with `names=False`"
    for channel in names_in(strict.held):
        yield f"the {channel}'s name is held with `names=False`"
    yield from strict.outcome.grown
    yield from crossing.breaches()


def _unreached(run: Aftermath) -> Iterator[str]:
    """A way out that the workload never reached proves nothing."""
    for channel in _SHOWN_NAMES - names_in([run.outputs]):
        yield f"no {channel} was ever named, so that field could not be checked"
    for kind in {Finding, Report, RequestEntry} - set(map(type, run.outcome.returned)):
        yield f"no {kind.__name__} came out, so none could be checked"


def _kept(evidence: Evidence) -> Iterator[str]:
    yield from retention.breaches()
    if any(isinstance(each, Observation) for each in _held(evidence.other.outcome)):
        yield "state outlived unloading"


def _secrets(evidence: Evidence) -> Iterator[str]:
    if hasattr(os, "fork"):
        yield from fingerprints.inherited_by_fork()
    if any(map(_RANDOM.match, evidence.main.words - evidence.other.words)):
        yield "a fingerprint, a key or something else that looks random came out"
    yield from fingerprints.shared_with_other_processes()


def _labels(evidence: Evidence) -> Iterator[str]:
    outcome = evidence.other.outcome
    reports = [each.model_dump(mode="json") for each in outcome.returned if isinstance(each, Report | Summary)]
    for report in outcome.documents + reports:
        for path in _unlabelled(report, ""):
            yield f"{path} has no label"


def _unlabelled(value: Any, path: str) -> Iterator[str]:
    """The paths of values that stand outside an evidence object, or in one that is malformed."""
    if isinstance(value, dict) and "status" in value:
        known = value["status"] in _LABELS and "value" in value
        unknown = value["status"] == "Unavailable" and "value" not in value and value.get("note")
        if not ((known or unknown) and value.get("source")):
            yield path
    elif isinstance(value, dict):
        for key, item in value.items():
            if path or key not in _UNLABELLED_BY_DESIGN:
                yield from _unlabelled(item, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        for item in value:
            yield from _unlabelled(item, path)
    else:
        yield path


class Promise(NamedTuple):
    name: str
    breaches: Callable[[Evidence], Iterator[str]]
    checked: str


PROMISES = [
    Promise("Observe only", _harm, "requests and responses unchanged, no generator emptied, nothing raised"),
    Promise("Memory only", _io, "no file, socket or subprocess touched while observing or pricing"),
    Promise(
        "Text stops at the gate",
        _text,
        "no piece, encoding or hash of a text is held, or in any report, callback, metric, log, error or pickle; "
        "memory does not grow like the text; no name either with `names=False`; the hook of `run` "
        "opens no file, and sends no key or query, and nothing but to its own command",
    ),
    Promise(
        "What is kept is bounded",
        _kept,
        f"two requests, {MAX_WAITING} that were set aside, {FINDINGS} findings and totals without fingerprints; "
        "all gone when closed; no report depends on another conversation",
    ),
    Promise("Fingerprints never leave", _secrets, "no fingerprint or key in any output; other processes disagree"),
    Promise("Every field is labelled", _labels, "in every report and summary"),
]
