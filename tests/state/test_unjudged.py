"""What may have been paid again unseen gives no all-clear, and passes no gate."""

import re

import pytest

from provenance import Observer
from provenance.testing import assert_paid_again_at_most

from ..builders.bodies import SYSTEM, assistant, body, usage, user

CHAT = "openai-chat"


def talk(turns, stamp=""):
    history = []
    for turn in range(turns):
        history += user(f"{stamp}Question {turn} is long. " * 150), assistant(f"{stamp}Answer {turn} is too. " * 150)
    return [*history, user(f"{stamp}Go on.")]


def send(observer, conversation, history):
    return observer.observe(conversation, body(CHAT, history, SYSTEM * 3, ()), CHAT)


def add_small_calls(observer):
    for number in range(20):
        request = body(CHAT, [user(f"Is message {number} safe?")], "Say yes or no.", ())
        observer.observe(f"guard {number}", request, CHAT).usage(usage(CHAT, 20, 0))


def test_many_small_counted_requests_do_not_speak_for_a_few_large_ones():
    observer = Observer()
    add_small_calls(observer)
    for turns in range(2):
        send(observer, "chat", talk(turns))
    assert observer.summary().unjudgedTokens.value.keys() == {"uncounted"}
    assert str(observer.summary()).startswith("How much was paid twice is partly unknown.")
    with pytest.raises(AssertionError, match=r"Cannot tell.*repeated in requests without cache counts"):
        assert_paid_again_at_most(observer, 5)


def test_requests_that_could_not_be_observed_pass_no_gate():
    observer = Observer()
    send(observer, "chat", talk(0)).usage(usage(CHAT, 3_000, 0))
    for _ in range(3):
        observer.observe("other", {"messages": 7}, CHAT)
    with pytest.raises(AssertionError, match="could not be observed: 3"):
        assert_paid_again_at_most(observer, 5)


def test_first_failed_and_counted_requests_leave_no_doubt():
    observer = Observer()
    send(observer, "other", talk(0))
    send(observer, "chat", talk(0)).usage(usage(CHAT, 3_000, 2_944))
    send(observer, "chat", talk(1)).usage(usage(CHAT, 4_000, 0))
    late = send(observer, "chat", talk(2))
    late.no_usage("failed")
    assert observer.summary().unjudgedTokens.value == {}
    late.usage({"prompt_tokens": 5_000})  # a retry got through, and has no cache counts
    assert observer.summary().unjudgedTokens.value["uncounted"] > 3_000


def test_histories_that_match_nothing():
    observer = Observer()
    add_small_calls(observer)
    for turns in range(8):
        send(observer, None, talk(turns, f"[{turns} min] ")).usage(usage(CHAT, 3_000 + 3_000 * turns, 2_944))
    summary = observer.summary()
    assert str(summary).startswith("How much was paid twice is partly unknown.")
    with pytest.raises(AssertionError, match=r"Cannot tell.*Give each conversation"):
        assert_paid_again_at_most(observer, 5)
    assert_paid_again_at_most(observer, 90)  # which holds even if all of it was paid again


@pytest.mark.parametrize("is_read", [True, False])
def test_a_history_that_the_provider_holds(is_read):
    observer = Observer()
    for turn in range(1, 6):
        request = {"model": "gpt-5", "input": "Go on. " * 50, "previous_response_id": f"r{turn}"}
        counts = {"input_tokens": 4_000 * turn, "input_tokens_details": {"cached_tokens": 3_900 * turn * is_read}}
        observer.observe(None, request, "openai-responses").usage(counts)
    unmatched = observer.summary().unjudgedTokens.value.get("unmatched", 0)
    assert unmatched < 2_000 if is_read else unmatched > 55_000


@pytest.mark.parametrize(("examples", "prefill"), [([], []), (talk(3)[:-1], []), (talk(3)[:-1], [assistant("{")])])
def test_one_shot_calls_need_no_earlier_request(examples, prefill):
    observer = Observer()
    for number in range(6):
        history = [*examples, user(f"Sort ticket {number}. " * 200), *prefill]
        head = 3_000 + 1_000 * len(examples)
        send(observer, None, history).usage(usage(CHAT, head + 1_000, head if number else 0))
    assert observer.summary().unjudgedTokens.value == {}
    assert_paid_again_at_most(observer, 5)


def test_a_quarter_of_the_tokens_without_counts_fails_a_gate_and_gives_both_bounds():
    observer, read = Observer(), 0
    for turns in range(8):
        call, prompt = send(observer, "chat", talk(turns)), 12_000 + 1_700 * turns
        call.usage({"prompt_tokens": prompt} if turns in (3, 6) else usage(CHAT, prompt, read))
        read = prompt
    for view in (observer.summary(), observer.report("chat")):
        assert re.search(r"between 0% and 2\d%", str(view).splitlines()[0])
    with pytest.raises(AssertionError, match="Cannot tell"):
        assert_paid_again_at_most(observer, 5)
    assert_paid_again_at_most(observer, 35)


@pytest.mark.parametrize("is_read", [True, False])
def test_users_who_push_each_other_out(is_read, monkeypatch):
    monkeypatch.setattr("provenance.state.registry.MAX_CONVERSATIONS", 8)
    observer = Observer()
    for turns in range(3):
        for name in range(10):
            read = 3_000 + (1_700 * turns - 900) * is_read if turns else 3_000 * bool(name)
            history = talk(turns, f"{'abcdefghij'[name]}: ")
            send(observer, name, history).usage(usage(CHAT, 3_000 + 1_700 * turns, read))
    if is_read:
        assert_paid_again_at_most(observer, 5)
        return
    assert observer.summary().unjudgedTokens.value.keys() == {"forgotten"}
    with pytest.raises(AssertionError, match="forgotten to make room"):
        assert_paid_again_at_most(observer, 5)


def test_whatever_is_known_to_be_missing_fails_every_gate():
    observer = Observer()
    send(observer, "chat", talk(0)).usage(usage(CHAT, 3_000, 0))
    observer.note_missing("process")
    with pytest.raises(AssertionError, match="Processes that were not observed: 1"):
        assert_paid_again_at_most(observer, 100)
