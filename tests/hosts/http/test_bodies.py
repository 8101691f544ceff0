"""The hook passes over JSON that it has seen. That must never show in a result."""

import gc
import json

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from provenance import Observer
from provenance.hosts.http import attach
from provenance.reduce.reuse import document as encoded
from provenance.reduce.reuse import known_json
from provenance.safety.limits import MAX_MESSAGES

from ...builders.bodies import FORMATS, MARKER, SYSTEM, assistant, body, chat, text, usage, user, values
from ..loopback import PATHS

SPELLINGS = [{"separators": (",", ":"), "ensure_ascii": False}, {}, {"indent": "\t", "ensure_ascii": False}]


def sender(observer, format):
    answer = {"usage": usage(format, 4_000, 4_000)}
    client = attach(
        observer, httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json=answer)))
    )
    path = next(end for end, name in PATHS.items() if name == format)

    def send(content):
        with observer.conversation("c"):
            client.post(f"http://127.0.0.1/v1{path}", content=content)
        return observer.report("c")

    return send


def message(number):
    words = f'{number} 构建 é\\"}},{{"role": [' * (1, 20, 300)[number % 3]
    return (assistant if number % 2 else user)([text(words, **MARKER)] if number % 17 == 0 else words)


@st.composite
def histories(draw):
    """Each one is the last with something cut out, put in or appended."""
    found, numbers = [list(range(draw(st.integers(1, 70))))], st.lists(st.integers(0, 90), max_size=3)
    for _ in range(draw(st.integers(1, 4))):
        last = found[-1]
        at = draw(st.integers(0, len(last)) | st.just(len(last)))
        found.append(last[:at] + draw(numbers) + last[at + draw(st.sampled_from([0, 1, 3, 99])) :] + draw(numbers))
    return found


@given(st.sampled_from(FORMATS), histories(), st.sampled_from(SPELLINGS), st.sampled_from(SPELLINGS))
def test_the_hook_finds_what_observe_finds_in_the_same_data(format, steps, spelling, last_spelling):
    requests = [body(format, [message(number) for number in step]) for step in steps]
    send = sender(Observer(), format)
    alone = Observer()
    for new in requests:
        report = send(json.dumps(new, **(last_spelling if new is requests[-1] else spelling)).encode())
        alone.observe("c", new, format).usage(usage(format, 4_000, 4_000))
        expected = alone.report("c")
        if new is requests[0]:
            continue
        assert values(report.requests.comparison.changes) == values(expected.requests.comparison.changes)
        assert report.requests.current.messageCount.value == expected.requests.current.messageCount.value
        assert report.cache.expectedTokens == expected.cache.expectedTokens


@pytest.mark.parametrize("left", [0, 32, 64])
def test_a_history_cut_where_a_run_ends_and_no_tools_left(left):
    send = sender(Observer(), "anthropic")
    send(json.dumps(body("anthropic", chat(70), tools=["read"])).encode())
    assert values(send(json.dumps(body("anthropic", chat(left), tools=[])).encode()).findings) == [
        {"kind": "tool_removed", "name": "read"},
        {"kind": "messages_removed", "index": left, "count": 70 - left},
    ]


@given(st.sampled_from(SPELLINGS), st.data())
def test_a_damaged_body_is_refused_even_where_it_was_seen_whole(spelling, data):
    content = json.dumps(body("anthropic", [message(number) for number in range(1, 6)], "Rules"), **spelling).encode()
    send = sender(Observer(), "anthropic")
    send(content)
    signs = [at for at, byte in enumerate(content) if byte in b"[]{}:,"]
    at = data.draw(st.sampled_from([*signs[:12], *signs[-12:], len(content)]) | st.integers(0, len(content)))
    put = data.draw(st.sampled_from([b"", b",", b"]", b"}", b'"', b" ", b"0", b"\xff", b"\n"]))
    damaged = content[:at] + put + content[at + data.draw(st.integers(0, 1)) :]
    report = send(damaged)
    try:
        parsed = json.loads(damaged)
    except ValueError:
        assert values(report.findings) == [{"kind": "not_observed", "reason": "malformed"}]
    else:
        alone = Observer()
        for request in (json.loads(content), parsed):
            alone.observe("c", request, "anthropic").usage({})
        assert values(report.findings) == values(alone.report("c").findings)


@pytest.mark.parametrize("content", [b'{"messages":[],}', b'{"messages":[{},]}', b"{1:[]}", b'{"messages":[]}{}', b""])
def test_near_json_is_malformed(content):
    assert values(sender(Observer(), "anthropic")(content).findings) == [
        {"kind": "not_observed", "reason": "malformed"}
    ]


def test_a_byte_order_mark_is_passed_over():
    report = sender(Observer(), "anthropic")(json.dumps(body("anthropic")).encode("utf-8-sig"))
    assert report.requests.current.messageCount.value == 5


def test_too_many_messages_are_refused_before_the_end_is_read():
    report = sender(Observer(), "anthropic")(b'{"messages":[' + b"{}," * (MAX_MESSAGES + 1) + b"not read")
    assert report.findings[0].value.reason == "too_many_messages"


def remembered():
    return len(known_json._starting_with)


@pytest.mark.parametrize(
    "words",
    [lambda n: f"Message {n}. " * 200, lambda n: f"{'Template. ' * 300}{n}", str, lambda n: str(n % 2 and n)],
    ids=["long", "one preamble", "short", "every other the same"],
)
def test_only_new_messages_are_parsed_and_what_allows_it_goes_with_the_conversation(monkeypatch, words):
    gc.collect()
    observer, parsed, before = Observer(), [], remembered()
    send, decode = sender(observer, "anthropic"), encoded._decode
    monkeypatch.setattr(encoded, "_decode", lambda *given: parsed.append(decode(*given)) or parsed[-1])
    history = [user("First"), *(user(words(number)) for number in range(101))]
    for count in (100, 102):
        parsed.clear()
        send(json.dumps({"messages": history[:count]}).encode())
    read = [value for value, _ in parsed]
    assert history[100] in read and history[101] in read and len(read) <= 12
    assert remembered() > before
    observer.close()
    assert remembered() == before


@pytest.mark.parametrize("format", ["anthropic", "openai-chat", "openai-responses"])
def test_neither_the_first_message_nor_the_prompt_is_parsed_again_on_an_append(monkeypatch, format):
    send, parsed, decode = sender(Observer(), format), [], encoded._decode
    monkeypatch.setattr(encoded, "_decode", lambda *given: parsed.append(decode(*given)) or parsed[-1])
    for count in (3, 5, 7):
        parsed.clear()
        request = body(format, [user("A long document. " * 9_000), *chat(count)[1:]], SYSTEM) | {"model": "claude-x"}
        report = send(json.dumps(request).encode())
    assert 0 < sum(len(str(value)) for value, _ in parsed) < len(SYSTEM) and report.findings == []


@pytest.mark.parametrize(
    ("format", "in_a_block"), [("anthropic", False), ("anthropic", True), ("openai-responses", False)]
)
def test_a_system_prompt_is_parsed_only_when_it_has_changed(monkeypatch, format, in_a_block):
    send, parsed, decode = sender(Observer(), format), [], encoded._decode
    monkeypatch.setattr(encoded, "_decode", lambda *given: parsed.append(decode(*given)) or parsed[-1])
    read = []
    for count, ending in enumerate(["", "", "Be brief.", "Be brief.", "Be quick."], 1):
        prompt = [text(SYSTEM + ending)] if in_a_block else SYSTEM + ending
        parsed.clear()
        report = send(json.dumps(body(format, chat(2 * count + 1), prompt)).encode())
        changed = report.requests.comparison.systemChanged
        read.append((prompt in [value for value, _ in parsed], count > 1 and changed.value))
    assert read == [(True, False), (False, False), (True, True), (False, False), (True, True)]
