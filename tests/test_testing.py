import pytest

from provenance import Observer
from provenance.testing import assert_paid_again_at_most, assert_stable_prefix

from .builders.bodies import SYSTEM, assistant, body, chat, usage, user

FORMAT = "openai-chat"


def observed(*histories, conversation="c", **options):
    observer = Observer(**options)
    for history in histories:
        observer.observe(conversation, body(FORMAT, history), FORMAT).usage({})
    return observer


def test_without_an_id_a_replaced_history_cannot_be_told_from_a_new_user():
    histories = chat(1), chat(3), [user("A summary.")], [user("A summary."), assistant("Yes."), user("Go on.")]
    with pytest.raises(AssertionError, match=r"Cannot tell.*Name the conversations"):
        assert_stable_prefix(observed(*histories, conversation=None))
    with pytest.raises(AssertionError, match="not stable"):
        assert_stable_prefix(observed(*histories))


def test_users_without_an_id_who_overlap_can_be_told():
    assert_stable_prefix(observed(chat(1), chat(1, 10), chat(3), chat(3, 10), conversation=None))


@pytest.mark.parametrize("findings", [0, 32])
def test_chosen_kinds_can_be_allowed(findings):
    observer = observed(*([*chat(2 * step), user(f"It is 9:0{step}.")] for step in range(3)), findings=findings)
    with pytest.raises(AssertionError, match="not stable"):
        assert_stable_prefix(observer, allow=["system_changed"])
    assert_stable_prefix(observer, allow=["message_changed"])
    with pytest.raises(ValueError, match="no such kind of finding: 'clock'"):
        assert_stable_prefix(observer, allow=["clock"])


def test_advice_passes_and_a_forgotten_conversations_change_does_not():
    pasted = user(SYSTEM.upper())
    observer = observed([pasted], [pasted, assistant("Yes."), pasted])
    assert observer.summary().findingCounts.value == {"content_repeated": 1}
    assert_stable_prefix(observer)
    observer.observe("c", body(FORMAT, chat(1)), FORMAT)
    observer.forget("c")
    with pytest.raises(AssertionError, match="not stable"):
        assert_stable_prefix(observer)


def test_the_share_paid_again():
    with pytest.raises(AssertionError, match="Nothing was observed"):
        assert_paid_again_at_most(Observer(), 5)
    with pytest.raises(AssertionError, match="Cannot tell what was paid again"):
        assert_paid_again_at_most(observed(chat(1), chat(3)), 5)
    observer = Observer()
    for step, prompt in enumerate((4_000, 6_000)):
        observer.observe("c", body(FORMAT, chat(1 + 30 * step), f"{step} {SYSTEM}"), FORMAT).usage(
            usage(FORMAT, prompt, 0)
        )
    assert_paid_again_at_most(observer, 40)
    with pytest.raises(AssertionError, match=r"(?s)40.00% of the prompt tokens.*Do: move what ticks"):
        assert_paid_again_at_most(observer, 39)


def counted(observer, conversation, history, read=0):
    observer.observe(conversation, body(FORMAT, history), FORMAT).usage(usage(FORMAT, 4_000, read))


def test_one_counted_request_does_not_speak_for_many_without_counts():
    observer = observed(*(chat(1 + 2 * step) for step in range(5)))
    counted(observer, "title", [user("Give it a title.")])
    with pytest.raises(AssertionError, match=r"Cannot tell.*Only 1 of 6 requests had cache counts"):
        assert_paid_again_at_most(observer, 100)


def test_requests_that_could_not_be_observed_are_not_counted_ones():
    observer = Observer()
    counted(observer, "title", [user("Give it a title.")])
    for _ in range(3):
        observer.observe("c", {"messages": 7}, FORMAT)
    with pytest.raises(AssertionError, match="Only 1 of 4"):
        assert_paid_again_at_most(observer, 100)


def test_failed_requests_and_one_without_counts_leave_the_share_known():
    observer = observed(chat(1))
    counted(observer, "c", chat(3), read=3_968)
    for name in "def":
        observer.observe(name, body(FORMAT, chat(1)), FORMAT).no_usage("failed")
    assert_paid_again_at_most(observer, 5)


def test_histories_that_match_nothing_give_no_all_clear():
    observer = Observer()
    for step in range(6):
        stamped = [each | {"content": f"[{step} min] {each['content']}"} for each in chat(1 + 2 * step)]
        counted(observer, None, stamped, read=3_968)
    assert observer.summary().unmatchedRequests.value == 5
    assert str(observer.summary()).startswith("What was paid for twice is unknown. 5 of 6 requests")
    with pytest.raises(AssertionError, match=r"Cannot tell.*Name the conversations"):
        assert_paid_again_at_most(observer, 100)


@pytest.mark.parametrize(("examples", "prefill"), [([], []), (chat(4), []), (chat(4), [assistant("{")])])
def test_one_shot_calls_need_no_earlier_request(examples, prefill):
    observer = Observer()
    for step in range(6):
        counted(observer, None, [*examples, user(f"Sort ticket {step}."), *prefill], read=3_968 if step else 0)
    assert_paid_again_at_most(observer, 5)
