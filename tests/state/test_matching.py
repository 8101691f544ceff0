"""Requests without an id."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from provenance import Observer
from provenance.formats import HostFacts
from provenance.state.matching import unnamed as matching

from ..builders.bodies import FORMATS, SYSTEM, assistant, body, tool_step, usage, user, values

FORMAT = "openai-chat"
EXAMPLES = [user("Where is order 1? " * 20), assistant("It has shipped. " * 20), user("Thanks"), assistant("Bye")]
OPENINGS = {
    "hi": lambda number: (SYSTEM, [user("hi")]),
    "greeting": lambda number: (SYSTEM, [assistant("Hello! How can I help?"), user("hi")]),
    "few-shot": lambda number: (SYSTEM, [*EXAMPLES, user(f"Question {number % 3}")]),
    "customer number": lambda number: (f"Customer {1000 + number}. {SYSTEM}", [user("hi")]),
    "customer and greeting": lambda number: (f"Customer {1000 + number}. {SYSTEM}", [assistant("Hello!"), user("hi")]),
    "context, then few-shot": lambda number: (
        SYSTEM,
        [user(f"Profile {number}"), assistant("ok"), *EXAMPLES, user("hi")],
    ),
}


def send(observer, messages, system=SYSTEM, format=FORMAT, answered=True, **host):
    call = observer.observe(None, body(format, list(messages), system), format, host=HostFacts(**host))
    if answered:
        call.usage({})
    return call


@pytest.mark.parametrize("opening", OPENINGS)
@pytest.mark.parametrize("answered", [False, True])
def test_200_users_who_open_alike_stay_200_conversations(opening, answered):
    observer, users = Observer(), [OPENINGS[opening](number) for number in range(200)]
    for step in range(4):
        for number, (system, history) in enumerate(users):
            send(observer, history, system, answered=answered)
            history += tool_step(FORMAT, f"call_{number}_{step}") if step == 1 else [assistant("Sure."), user("yes")]
    summary = observer.summary()
    assert (summary.conversations.value, summary.comparedRequests.value, summary.findings) == (200, 600, [])


@given(
    st.sampled_from(FORMATS),
    st.sampled_from(sorted(OPENINGS)),
    st.lists(
        st.tuples(
            st.integers(0, 7),
            st.lists(st.sampled_from(["yes", "hi", "more " * 60]), min_size=1, max_size=2),
            st.booleans(),
        ),
        max_size=40,
    ),
)
def test_users_who_only_append_give_no_finding_in_any_interleaving(format, opening, steps):
    observer, users = Observer(), [OPENINGS[opening](number) for number in range(8)]
    for number, replies, answered in steps:
        system, history = users[number]
        send(observer, history, system, format, answered)
        for reply in replies:
            history += [assistant("Sure."), user(reply)]
    assert observer.summary().findings == []


def turns(name, count):
    return [(assistant if index % 2 else user)(f"{name} says {index}") for index in range(count)]


def with_reminder(history):
    return [*history[:-1], user(f"{history[-1]['content']} Remember the rules.")]


FAULTS = {
    "clock": (lambda history, step: (history, f"It is 09:{step}0. {SYSTEM}"), "system_changed", 7),
    "window": (lambda history, step: (history[-5:], SYSTEM), "messages_removed", 5),
    "short window": (lambda history, step: (history[-3:], SYSTEM), "messages_removed", 6),
    "clock and window": (lambda history, step: (history[-5:], f"It is 09:{step}0. {SYSTEM}"), "messages_removed", 5),
    "reminder": (lambda history, step: (with_reminder(history), SYSTEM), "message_changed", 5),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found_among_many_users(fault):
    edit, kind, times = FAULTS[fault]
    observer = Observer()
    for step in range(8):
        calls = [send(observer, *edit(turns(name, 2 * step + 1), step)) for name in range(30)]
    for call in calls:
        found = {finding.value.kind: (finding.value.times, finding.status) for finding in call.report().findings}
        assert found[kind] == (times, "Estimated")


def test_a_window_is_found_where_only_the_questions_differ():
    observer, history = Observer(), []
    for step in range(5):
        history += [user(f"Question {step}"), *tool_step(FORMAT)]
        call = send(observer, history[-7:])
        history.append(assistant("Done."))
    assert [each.value.kind for each in call.report().findings] == ["messages_removed"]


def test_a_summary_that_keeps_the_latest_messages_is_found():
    observer, history = Observer(), turns("a", 11)
    for count in (5, 7, 9):
        send(observer, history[:count])
    report = send(observer, [user("A summary."), *history[7:]]).report()
    assert [each["kind"] for each in values(report.findings)] == ["message_changed", "messages_removed"]


def test_users_who_go_on_from_one_history_are_not_compared_with_each_other():
    observer, history = Observer(), turns("seed", 8)
    for count in (1, 3, 5, 7):
        send(observer, history[:count])
    for name in "abc":
        send(observer, [*history, user(name)])
    assert observer.summary().findings == []


def test_only_the_client_can_say_that_a_first_request_is_a_retry():
    observer = Observer()
    for retry in (False, True, False):
        send(observer, [user("hi")], answered=False, retry=retry)
    assert [report.requests.current.ordinal.value for report in observer.reports()] == [1, 1]


def test_the_work_for_a_request_does_not_grow_with_conversations_that_opened_alike(monkeypatch):
    def comparisons(users):
        observer, calls = Observer(), []
        for _ in range(users):
            send(observer, [*EXAMPLES, user("hi")]).usage(usage(FORMAT, 2_000, 0))
        with monkeypatch.context() as patch:
            real = matching.shared_prefix
            patch.setattr(matching, "shared_prefix", lambda *pair: calls.append(1) or real(*pair))
            send(observer, [*EXAMPLES, user("hi"), assistant("Yes?"), user("Help")])
            send(observer, [*EXAMPLES, user("Other"), assistant("Yes?"), user("Help")], "Another prompt")
        return len(calls)

    assert 0 < comparisons(500) == comparisons(10)
