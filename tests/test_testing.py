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
    with pytest.raises(AssertionError, match=r"Cannot tell.*Give each conversation"):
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
    with pytest.raises(AssertionError, match="Cannot tell what was paid twice"):
        assert_paid_again_at_most(observed(chat(1), chat(3)), 5)
    observer = Observer()
    for step, prompt in enumerate((4_000, 6_000)):
        observer.observe("c", body(FORMAT, chat(1 + 30 * step), f"{step} {SYSTEM}"), FORMAT).usage(
            usage(FORMAT, prompt, 0)
        )
    assert_paid_again_at_most(observer, 40)
    with pytest.raises(AssertionError, match=r"(?s)40.00% of the prompt tokens.*Do: move the time or counter"):
        assert_paid_again_at_most(observer, 39)


def test_missing_traffic_is_no_stable_prefix():
    observer = observed(chat(1), chat(3))
    observer.observe("other", None, FORMAT)
    assert_stable_prefix(observer, allow=["not_observed"])
    observer.note_missing("unread")
    with pytest.raises(AssertionError, match=r"Cannot tell.*in a format that is not read: 1\."):
        assert_stable_prefix(observer, allow=["not_observed"])
