"""Leaks are planted in the code that sees text, and the gate refuses each."""

import re
from array import array
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from unittest import mock

import pytest

from provenance import Observer, call
from provenance.cli.audit.reach import reachable
from provenance.compaction import audit_compaction, limits
from provenance.formats import HostFacts
from provenance.gate import Gate
from provenance.gate.words import WORDS
from provenance.model.compaction import Locator
from provenance.model.evidence import Unavailable
from provenance.model.message import Mark
from provenance.model.price import Price
from provenance.reduce import reader
from provenance.safety import fingerprint
from provenance.safety.names import safe_name

from ..builders.bodies import assistant, body, usage, user

SECRET = "swordfish"  # it has the form of a name, so only its type can give it away
HISTORY = [user("Hello"), assistant("Hello"), user(SECRET)]


@dataclass(slots=True)
class Foreign:
    count: int = 0


LEAKS = {
    "text in an int field": ("weight", SECRET),
    "text read as a number": ("call", int.from_bytes(SECRET.encode()[:7])),
    "plain bytes": ("content", SECRET.encode()),
    "text added to a fingerprint": ("fingerprints", fingerprint.digest(b"") + SECRET.encode()),
    "an unlisted string": ("role", SECRET),
    "a name that passed no filter": ("name", SECRET),
    "a subclass of str": ("role", type("Role", (str,), {})("user")),
    "text in a nested record": ("marks", (Mark(SECRET, True),)),
    "text as a key": ("marks", {SECRET: 1}),
    "text in an array": ("lines", array("I", SECRET.encode() * 4)),
    "a byte array": ("content", bytearray(b"")),
    "a closure": ("lines", lambda: SECRET),
    "a foreign record": ("lines", Foreign()),
    "an object that has every attribute": ("marks", [mock.Mock()]),
}


def plant(monkeypatch, field, value):
    def leaky(*given, reduce=reader.reduce_message, **more):
        message = reduce(*given, **more)
        if given[-1] == HISTORY[-1]:
            setattr(message, field, value)
        return message

    monkeypatch.setattr(reader, "reduce_message", leaky)


def refusals(observer):
    return [each.value.reason for each in observer.report("c").findings if each.value.kind == "not_observed"]


def holds(observer):
    return any(SECRET in str(each) for each in reachable(observer) if isinstance(each, str | bytes))


@pytest.mark.parametrize("names", [True, False])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_in_an_appended_message_costs_only_its_request(monkeypatch, leak, names):
    observer = Observer(names=names)
    plant(monkeypatch, *LEAKS[leak])
    assert observer.observe("c", body("anthropic", HISTORY[:1]), "anthropic").observed
    assert not observer.observe("c", body("anthropic", HISTORY), "anthropic").observed
    assert refusals(observer) == ["error"] and not holds(observer)
    assert observer.observe("c", body("anthropic", HISTORY[:2]), "anthropic").observed


def test_a_leak_is_found_among_messages_that_have_passed(monkeypatch):
    observer, history = Observer(), [(user, assistant)[at % 2](str(at)) for at in range(99)]
    observer.observe("c", body("anthropic", history), "anthropic")
    plant(monkeypatch, "item", SECRET)
    history[50] = HISTORY[-1]
    assert not observer.observe("c", body("anthropic", history), "anthropic").observed


@pytest.mark.parametrize("names", [True, False])
def test_a_name_passes_only_where_names_are_allowed(monkeypatch, names):
    plant(monkeypatch, "name", safe_name(SECRET, True))
    assert Observer(names=names).observe("c", body("anthropic", HISTORY), "anthropic").observed is names


@pytest.mark.parametrize("make", [lambda text: fingerprint.joined([text]), fingerprint.as_number, fingerprint.array_of])
def test_text_cannot_be_given_the_type_of_a_fingerprint(make):
    with pytest.raises(TypeError):
        make(SECRET.encode())


def test_a_leak_in_usage_is_refused(monkeypatch):
    monkeypatch.setattr(call, "read_usage", lambda *given, read=call.read_usage: replace(read(*given), output=SECRET))
    observer = Observer()
    observer.observe("c", body("anthropic", HISTORY), "anthropic").usage(usage("anthropic", 2_000, 0))
    assert refusals(observer) == ["error"] and not holds(observer)


def audit_with(tool):
    audit = audit_compaction([user("Set PORT=8431 in src/app.py")], "Nothing.", format="anthropic")
    locators = [Locator.model_validate(each.model_dump() | {"tool": tool}) for each in audit.locators.value]
    return audit.model_copy(update={"locators": audit.locators.model_copy(update={"value": locators})})


@pytest.mark.parametrize(
    ("audit", "refused"),
    [
        (audit_with(safe_name("read", True)), []),
        (audit_with(SECRET), ["error"]),
        (Unavailable(source="mine", note=SECRET), []),
    ],
)
def test_a_compaction_counts_whatever_becomes_of_its_audit(audit, refused):
    observer = Observer()
    observer.observe("c", body("anthropic", HISTORY), "anthropic")
    observer.note_compaction("c", "summarized", audit)
    assert refusals(observer) == refused and not holds(observer)
    assert observer.report("c").compaction.ledger.value.summarized == 1


@pytest.mark.parametrize(
    ("history", "summary"),
    [([user("A")], "A" * (limits.MAX_SUMMARY + 1)), ([user("A" * (limits.MAX_CHARACTERS + 1))], "A"), ([1], "A")],
    ids=["long summary", "long history", "unreadable"],
)
def test_the_reasons_for_no_audit_are_fixed_words(history, summary):
    assert Gate(False).admit(audit_compaction(history, summary, format="anthropic")).note.startswith("Not audited: ")


def test_each_cap_of_the_audit_has_its_sentence():
    source = "".join(file.read_text(encoding="utf-8") for file in Path(limits.__file__).parent.glob("*.py"))
    caps = re.findall(r'check\(.*, (2 \* )?(MAX_\w+), "(.*)"\)', source)
    notes = {f"Not audited: more than {getattr(limits, cap) * (2 if two else 1):,} {what}." for two, cap, what in caps}
    assert len(notes) > 5 and notes <= WORDS


@pytest.mark.parametrize(
    ("source", "names", "shown"),
    [("http", False, "http"), ("mine", True, "mine"), ("mine", False, "<withheld>"), ("/my/path", True, "<withheld>")],
)
def test_an_adapters_own_source_counts_as_a_name(source, names, shown):
    observer, host = Observer(names=names), HostFacts(source)
    for system in "AB":
        observer.observe("c", body("anthropic", HISTORY, system=system), "anthropic", host=host)
    observer.not_observed("c", "busy", host=host)
    assert [each.source for each in observer.report("c").findings] == [shown, shown]


def test_an_adapters_own_words_are_not_kept():
    observer = Observer()
    observer.observe("c", body("anthropic", HISTORY), "anthropic")
    observer.note_rewrite("c", SECRET, [0])
    observer.note_compaction("c", SECRET)
    observer.not_observed("c", SECRET)
    assert refusals(observer) == ["error"] and not holds(observer)


@pytest.mark.parametrize("window", [SECRET, 2**53, float("inf"), 200_000.0])
def test_odd_facts_and_prices_do_not_cost_the_request(window):
    price = Price(Decimal(3), Decimal("0.3"), services=((SECRET, Price(1, 1)),))
    observer = Observer(price=lambda *_: price)
    host = HostFacts(context_window=window, retry="", on_wire="yes", may_be_subagent="yes")
    sent = observer.observe("c", body("anthropic", HISTORY), "anthropic", at=1_800_000_000_000, host=host)
    sent.usage(usage("anthropic", 2_000, 0))
    assert sent.observed and observer.summary().account.cost.value > 0
