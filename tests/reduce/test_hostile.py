import logging
import signal
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from provenance import Observer
from provenance.reduce.reuse import raw_digest
from provenance.safety import limits

from ..builders.bodies import FORMATS, MARKER, body, changes, chat, explained, text, tool, tool_step, user, values


class Raises(dict):
    def items(self):
        raise ValueError("SECRET")


class Opaque:
    def __repr__(self):
        raise AssertionError("SECRET")

    __str__ = __bool__ = __iter__ = __len__ = __repr__


def nested(depth, width=1):
    value = "SECRET"
    for _ in range(depth):
        value = [value] * width
    return value


def cyclic():
    parent = {"children": []}
    parent["children"] += [{"parent": parent}, {"parent": parent}]
    return parent


HOSTILE = {
    "cycle": (cyclic, "too_deep"),
    "deep": (lambda: nested(100_000), "too_deep"),
    "just too deep": (lambda: nested(limits.MAX_DEPTH + 2), "too_deep"),
    "shared": (lambda: nested(60, 2), "too_large"),
    "shared text": (lambda: ["S" * 10_000_000] * 10_000, "too_large"),
    "generator": (lambda: (word for word in ["SECRET"]), "unsupported_value"),
    "opaque": (Opaque, "unsupported_value"),
    "raises": (lambda: Raises(a=1), "error"),
}
PLACES = {
    "message": lambda format, value: body(format, [user([{"type": "text", "text": value}])]),
    "tool": lambda format, value: body(format, tools=[tool(format, "t", schema={"default": value})]),
    "system": lambda format, value: body(format, system=[{"type": "text", "text": value}]),
    "setting": lambda format, value: body(format, stop=value),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", HOSTILE)
def test_what_cannot_be_read_is_refused_with_its_reason(kind, place, caplog):
    make, reason = HOSTILE[kind]
    format, value = FORMATS[len(kind + place) % 3], make()
    with caplog.at_level(logging.DEBUG):
        report = explained(format, body(format), PLACES[place](format, value))
    assert values(report.findings) == [{"kind": "not_observed", "reason": reason}]
    assert "SECRET" not in f"{report} {report!r} {caplog.text}"
    if kind == "generator":
        assert list(value) == ["SECRET"]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "make",
    [
        lambda n: f"\ud83d {n}",
        lambda n: b"\xff" * n,
        lambda n: [{n}, bytearray(n)],
        lambda n: [float("nan"), None][n - 1],
        lambda n: {1: "a", "b": n},
        lambda n: [nested(150), n],
        lambda n: 10**5000 + n,
    ],
)
def test_odd_values_are_compared_like_any_other(make, place):
    first, again, other = (PLACES[place]("anthropic", make(n)) for n in (1, 1, 2))
    assert changes("anthropic", first, again) == []
    assert len(changes("anthropic", first, other)) == 1


def test_the_blocks_before_a_marker_count_once_towards_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 150_000)
    request = body("anthropic", [user([text("x" * 100_000, **MARKER), text("Why?")])])
    assert explained("anthropic", request).findings == []


def test_a_50_mb_message_is_read_to_its_end():
    first, second = (body("anthropic", [user("x" * 50_000_000 + end)]) for end in "ab")
    assert changes("anthropic", first, second)[0]["kind"] == "message_changed"


def test_arguments_that_are_not_json_are_text():
    def request(arguments):
        return body("openai-responses", [tool_step("openai-responses")[0] | {"arguments": arguments}])

    for broken in ('{"a": ', "[" * 100_000, "[" * 300 + "]" * 300, "\ud800"):
        assert changes("openai-responses", request(broken), request(broken + "x"))[0]["detail"] == "text"


@pytest.mark.parametrize(
    ("request_", "format", "reason"),
    [
        (None, "anthropic", "malformed"),
        ({}, "openai-responses", "malformed"),
        ({"messages": "Hi"}, "openai-chat", "malformed"),
        ({"messages": [7]}, "anthropic", "malformed"),
        ({"model": "m", "messages": []}, "openai-responses", "malformed"),
        ({"messages": iter([])}, "anthropic", "unsupported_value"),
        ({"messages": []}, "cohere", "unknown_format"),
        ({"messages": []}, [], "unknown_format"),
        ({"messages": [user("")] * (limits.MAX_MESSAGES + 1)}, "anthropic", "too_many_messages"),
        ({"messages": [], "tools": [{}] * (limits.MAX_TOOLS + 1)}, "anthropic", "too_many_tools"),
    ],
    ids=lambda _: "",
)
@pytest.mark.parametrize("conversation", ["c", None])
def test_bad_requests(conversation, request_, format, reason):
    observer = Observer()
    report = observer.observe(conversation, request_, format).report()
    assert values(report.findings) == [{"kind": "not_observed", "reason": reason}]
    assert observer.reports() == [report] and "not observed" in str(report).splitlines()[0]


def test_a_bad_conversation_or_time_raises_nothing():
    observer = Observer()
    report = observer.observe({}, body("anthropic"), "anthropic").report()
    assert values(report.findings) == [{"kind": "not_observed", "reason": "bad_conversation"}]
    for count, at in enumerate(["noon", float("inf"), Opaque(), 10**400]):
        assert observer.observe("c", body("anthropic", chat(count)), "anthropic", at=at).report().findings == []


def test_the_callers_strings_are_left_as_they_were():
    words = "好" * 1_000 + str(id(object()))
    size = sys.getsizeof(words)
    call = tool_step("openai-responses")[0] | {"arguments": words}
    explained("openai-responses", body("openai-responses", [user(words), call], system=words, model=words))
    assert sys.getsizeof(words) == size


@pytest.mark.skipif(not hasattr(signal, "SIGUSR1"), reason="needs signals")
def test_the_hosts_time_limit_gets_through():
    class Slow(dict):
        def items(self):
            signal.raise_signal(signal.SIGUSR1)

    def time_is_up(*_):
        raise TimeoutError

    before = signal.signal(signal.SIGUSR1, time_is_up)
    try:
        with pytest.raises(TimeoutError):
            Observer().observe("c", body("anthropic", [Slow()]), "anthropic")
    finally:
        signal.signal(signal.SIGUSR1, before)


KEYS = "messages input system instructions tools role content type text function name arguments cache_control ttl id"
WORDS = st.sampled_from(
    [*KEYS.split(), "user", "image", "thinking", "model", "tool_choice", "prompt_cache_options", ""]
)
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)
objects = st.dictionaries(WORDS, junk, max_size=5)


@given(
    st.sampled_from(FORMATS),
    st.lists(st.tuples(st.lists(objects, max_size=3), st.lists(objects, max_size=2), objects), max_size=3),
    junk,
)
def test_no_json_trips_the_observer(format, steps, usage):
    observer = Observer()
    for messages, tools, settings in steps:
        call = observer.observe("c", body(format, messages, tools=tools) | settings, format)
        call.usage(usage)
        assert str(call.report()).isascii()
        assert {"kind": "not_observed", "reason": "error"} not in values(call.report().findings)


def test_tools_that_share_one_long_text_are_refused_before_all_are_read(monkeypatch):
    read = []
    monkeypatch.setattr(raw_digest, "dumps", lambda *given, of=raw_digest.dumps: read.append(1) or of(*given))
    long = "S" * 10_000_000
    tools = [{"name": f"tool_{number}", "description": long} for number in range(4_000)]
    report = explained("anthropic", body("anthropic") | {"tools": tools})
    assert values(report.findings) == [{"kind": "not_observed", "reason": "too_large"}]
    assert len(read) < 50
