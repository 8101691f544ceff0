"""`reduce/reuse/` only saves work."""

import json
import random
from itertools import count
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from provenance import Observer
from provenance.analysis.tools import is_reordering
from provenance.formats import FORMATS as READERS
from provenance.formats import HostFacts
from provenance.reduce import lines, messages, reader, text, tools
from provenance.reduce import settings as settings_module
from provenance.reduce.reuse import blocks, document, names, shuffled, toolset
from provenance.reduce.reuse import raw_digest as digests
from provenance.reduce.reuse.json_spans import read_request
from provenance.reduce.reuse.raw_digest import raw_digest
from provenance.safety.fingerprint import fingerprint, line_numbers, tag_of
from provenance.safety.limits import Budget, Refused

from ..builders.bodies import FORMATS, MARKER, SYSTEM, assistant, body, tool, tool_step, usage, user
from ..builders.bodies import text as block
from ..builders.workloads import ALL_FORMATS, conversation, question

EDITS = "append call many window edit first clock footer shuffle marker setting again".split()
PROMPT = SYSTEM * 3  # several stretches
TOOLS = [f"read_{letter}" for letter in "abcdefghijkl"]  # several blocks, once they have moved


def switch_off(patch):
    """No digest ever matches, no earlier request is offered, and no name is remembered."""
    numbers = count()

    def never_equal(value):
        return raw_digest(value)[0], fingerprint(next(numbers))

    for module in (blocks, toolset, text, settings_module):
        patch.setattr(module, "raw_digest", never_equal)
    patch.setattr(digests, "tag_of", lambda _: next(numbers))
    patch.setattr(reader.RecentRequests, "closest", lambda *_: None)
    patch.setattr(
        reader.Reader,
        "read",
        lambda self, b, f, host, _, *more, read=reader.Reader.read: read(self, b, f, host, [], *more),
    )
    patch.setattr(names, "_MAX_NAMES", 0)


def requests(format, steps):
    states = {who: {"messages": [user("hi")], "system": PROMPT, "tools": TOOLS} for who in ("a", "b", None)}
    for number, (who, edit) in enumerate(steps):
        state = states[who]
        history = state["messages"]
        state |= {
            "append": {"messages": [*history, assistant("Sure."), user("Again " * 400)]},
            "call": {"messages": history + tool_step(format, f"call_{number % 2}", result="Line\n" * 300)},
            "many": {"messages": history + [(user, assistant)[at % 2](f"{number} {at % 7}") for at in range(45)]},
            "window": {"messages": history[2:] or history},
            "edit": {
                "messages": [*history[: len(history) // 2], user(f"Edit {number}"), *history[len(history) // 2 :]]
            },
            "first": {"messages": [user(f"It is 9:0{number}. " + "Context. " * 60), *history[1:]]},
            "clock": {"system": f"It is 9:0{number % 2}. {PROMPT}"},
            "footer": {"system": f"{state['system'][:9_000]} Step {number}."},
            "shuffle": {"tools": state["tools"][::-2] + state["tools"][-2::-2]},
            "marker": {"messages": [*history, user([block("Look", **MARKER), block(str(number))])]},
            "setting": {"temperature": number},
            "again": {},
        }[edit]
        yield who, body(format, **state)


def reports(format, steps, as_json):
    observer, found = Observer(), []
    for number, (who, request) in enumerate(requests(format, steps)):
        encoded = json.dumps(request).encode()
        given = read_request(encoded, READERS[format]) if as_json else request
        call = observer.observe(who, given, format, at=number)
        call.usage(usage(format, len(encoded) // 4, 1_024 * (number % 2)))
        found.append(call.report())
    return found, observer.summary()


@settings(max_examples=60)
@given(
    st.sampled_from(FORMATS),
    st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.sampled_from(EDITS)), max_size=12),
)
def test_reports_are_the_same_with_it_switched_off(format, steps):
    with pytest.MonkeyPatch.context() as patch:
        switch_off(patch)
        expected = reports(format, steps, as_json=False)
    assert reports(format, steps, as_json=False) == expected
    assert reports(format, steps, as_json=True) == expected


def counting(read):
    return lambda *given, **more: read.append(1) or messages.reduce_message(*given, **more)


def test_a_message_that_another_conversation_has_too_does_not_mislead(monkeypatch):
    observer, read, mixed = Observer(), [], HostFacts(may_be_subagent=True)
    monkeypatch.setattr(reader, "reduce_message", counting(read))
    for who, length in (("a", 41), ("b", 39), ("b", 41)):
        read.clear()
        history = [assistant(f"Step {at}") if at % 2 else user(f"{who} {at}") for at in range(length)]
        request = read_request(json.dumps(body("anthropic", history)).encode(), READERS["anthropic"])
        observer.observe(who, request, "anthropic", host=mixed)
    assert len(read) == 2


@pytest.mark.parametrize("named", [False, True])
def test_only_new_messages_are_read_closely_however_users_interleave(monkeypatch, named):
    read = []
    monkeypatch.setattr(reader, "reduce_message", counting(read))
    observer = Observer()
    for length in (41, 43, 45):
        read.clear()
        for who in "abc":
            history = [(user, assistant)[at % 2](f"{who} {at}") for at in range(length)]
            observer.observe(who if named else None, json.loads(json.dumps(body("anthropic", history))), "anthropic")
    assert len(read) == 3 * 2


@pytest.mark.parametrize("format", ALL_FORMATS)
@pytest.mark.parametrize("variant", ["window", "shuffled", "clock"])
def test_what_has_only_moved_is_not_read_closely_again(monkeypatch, format, variant):
    first, *later = conversation(format, "typical", 1, variant)
    observer, read = Observer(), []
    observer.observe("c", first, format)
    monkeypatch.setattr(reader, "reduce_message", counting(read))
    monkeypatch.setattr(tools, "_reduce_tool", lambda *_: pytest.fail("a tool was read again"))
    assert all(observer.observe("c", each, format).observed for each in later)
    assert len(read) == 2 * len(later)


NESTED = {"anyOf": [{"type": "string"}, {"type": "function", "function": {"name": "x"}}, {"name": '}, {"name":'}]}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("indent", [None, 2])
def test_shuffled_tools_on_the_wire_are_told_apart_without_parsing_them(monkeypatch, format, indent):
    catalogue = [tool(format, f"tool_{number}", schema=NESTED if number % 50 == 0 else None) for number in range(200)]
    observer, rng, parsed = Observer(), random.Random(1), []
    monkeypatch.setattr(document, "_decode", lambda *given, of=document._decode: parsed.append(1) or of(*given))
    for _ in range(6):
        *first, last = rng.sample(catalogue, len(catalogue))
        request = body(format, tools=[*first, last | MARKER])
        parsed.clear()
        given = read_request(json.dumps(request, indent=indent).encode(), READERS[format])
        observer.observe("c", given, format)
        work = len(parsed)
        assert list(given["tools"]) == request["tools"]
    assert work < 30
    assert [each.value.kind for each in observer.report("c").findings] == ["tools_reordered"]


ODD_TOOLS = [{"name": f"t{at}", "input_schema": NESTED if at % 3 else {}} for at in range(6)]
ODD_TOOLS += [
    {"type": "bash_20250124", "name": "bash"},
    {"name": "t1"},
    {"name": "t6", "x": [{}, {"name": "t1"}, {"name": 0}]},
]


@pytest.mark.parametrize("window", [20, 100, 400, shuffled._WINDOW])
@given(st.lists(st.lists(st.sampled_from(ODD_TOOLS), max_size=9), min_size=3, max_size=6), st.randoms())
def test_tools_on_the_wire_are_cut_rightly_whatever_stands_between_and_in_them(window, lists, rng):
    on_the_wire, in_place = Observer(), Observer()
    for given_tools in lists:
        array = "".join(rng.choice([", ", ", ", ", ", ",\n"]) + json.dumps(each) for each in given_tools)[2:]
        content = f'{{"tools": [{array}], "messages": [{{"name": "t1"}}, {{"name": "t1"}}]}}'.encode()
        with patch.object(shuffled, "_WINDOW", window):
            request = read_request(content, READERS["anthropic"])
        report = on_the_wire.observe("c", request, "anthropic").report()
        assert list(request["tools"]) == given_tools
        assert report == in_place.observe("c", json.loads(content), "anthropic").report()


def test_tools_in_another_order_share_what_is_known_only_if_each_comes_as_often():
    short, long = {"name": "a"} | MARKER, {"name": "b", "description": "Long. " * 50}

    def reduced(given, earlier=None):
        return tools.reduce_tools(given, earlier, names.NameFilter(True), Budget())

    first = reduced([short, long])
    turned, doubled = reduced([long, short], first), reduced([long, long], first)
    assert turned.known is first.known and (turned.weight, turned.marked) == (first.weight, (1,))
    assert (doubled.weight, doubled.marked) == (2 * first.items[1].weight, ())
    assert is_reordering(first, turned) and not is_reordering(first, doubled)
    namesakes = reduced([short, long | short])
    assert not is_reordering(namesakes, reduced([long | short, short], namesakes))


def test_shuffled_tools_that_are_cut_short_are_refused():
    observer, catalogue = Observer(), [{"name": f"t{at}"} for at in range(6)]
    for turn in range(3):
        content = json.dumps({"tools": catalogue[turn:] + catalogue[:turn], "messages": [user("Hi")]}).encode()
        observer.observe("c", read_request(content, READERS["anthropic"]), "anthropic")
    assert type(read_request(content, READERS["anthropic"])["tools"]) is shuffled.ShuffledTools
    for length in range(len(content)):
        with pytest.raises(Refused):
            read_request(content[:length], READERS["anthropic"])


PICTURE = "iVBOR+/w" * 5_000
JSON_VALUES = st.recursive(
    st.sampled_from([PICTURE, f"data:,{PICTURE}é", f'{PICTURE}"', f"\n{PICTURE}", "a]}", "é", 1.5, None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "}", PICTURE]), inner),
    max_leaves=6,
)


@given(st.lists(JSON_VALUES, max_size=3), st.sampled_from([None, 1]), st.booleans())
def test_what_stands_around_base64_is_parsed_as_json_would(values, indent, escaped):
    content = json.dumps({"messages": values, "other": values}, indent=indent, ensure_ascii=escaped).encode()
    request = read_request(content, READERS["anthropic"])
    assert list(request["messages"]) == request["other"] == values


def test_a_new_image_does_not_go_through_the_parser(monkeypatch):
    parsed, decode = [], document._decode
    monkeypatch.setattr(document, "_decode", lambda *given: parsed.append(decode(*given)) or parsed[-1])
    message = question("openai-chat", "What is this?", bytes(75_000))
    request = read_request(json.dumps({"messages": [message]}).encode(), READERS["openai-chat"])
    assert request["messages"][0] == message and len(str(parsed)) < 1_000


@pytest.mark.parametrize("markers", [0, 2])
def test_a_message_that_comes_again_and_again_does_not_spoil_its_neighbours(monkeypatch, markers):
    singly = []
    monkeypatch.setattr(digests, "tag_of", lambda data: singly.append(1) or tag_of(data))
    observer, history = Observer(), []
    for turn in range(80):
        history += [assistant(f"Answer {turn}"), user([block("continue")])]
        if turn == 30:
            history[2] = assistant("Pruned")
        sent = history.copy()
        for at in (-1, -3)[: min(markers, turn + 1)]:
            sent[at] = user([block("continue", **MARKER)])
        singly.clear()
        observer.observe("c", json.loads(json.dumps(body("anthropic", sent))), "anthropic")
    assert 2 <= len(singly) <= 12


@pytest.mark.parametrize("agents", [2, 12])
@pytest.mark.parametrize("one_history", [True, False])
def test_agents_that_take_turns_under_one_id_are_not_read_again(monkeypatch, agents, one_history):
    observer, read, histories = Observer(), [], {}
    monkeypatch.setattr(reader, "reduce_message", counting(read))
    for turn in range(3):
        if turn == 2:
            read.clear()
            monkeypatch.setattr(tools, "_reduce_tool", lambda *_: pytest.fail("a tool was read again"))
            monkeypatch.setattr(text, "all_lines", lambda *_: pytest.fail("a prompt was read again"))
        for who in "ghijklmnopqr"[:agents]:
            history = histories.setdefault(one_history or who, [user(f"Task {who}")])
            history += [assistant(f"{who} {turn}"), user(f"On, {who}")]
            request = body("anthropic", history, system=f"You are {who * 9}. " * 50, tools=[f"read_{who}"])
            assert observer.observe("c", json.loads(json.dumps(request)), "anthropic").observed
    assert len(read) == 2 * agents


@given(
    st.lists(st.sampled_from(["", "\n", "Now. ", "A line of prose, of some length.\n" * 60, "y" * 1_600])), st.data()
)
def test_a_prompts_lines_do_not_depend_on_the_earlier_prompt(parts, data):
    def reduced(parts, earlier):
        return text.reduce_text([{"content": "".join(parts)}], None, earlier, names.NameFilter(True), Budget())

    earlier = reduced(data.draw(st.permutations(parts)), None)
    expected = line_numbers(lines._RUN.findall("".join(parts).encode()))
    assert reduced(parts, earlier).lines.runs == expected


@pytest.mark.parametrize("format", ALL_FORMATS)
def test_unchanged_tools_cost_one_digest_from_the_second_request_on(monkeypatch, format):
    first, *later = conversation(format, "typical", 1)
    observer = Observer()
    observer.observe("c", first, format)
    monkeypatch.setattr(toolset, "item_numbers", lambda _: pytest.fail("the tools were looked up singly"))
    assert all(observer.observe("c", each, format).observed for each in later)
