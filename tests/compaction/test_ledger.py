"""The ledger's totals, and the lines that a report gives to compaction."""

from provenance.compaction import audit_compaction
from provenance.model.change import Change
from provenance.model.compaction import Ledger, loss_of, with_audit
from provenance.model.evidence import Known, Unavailable
from provenance.report.compaction_text import compaction_lines

from .test_audit import call, user

EDITS = [call("write", file_path=f"src/{name}.py") for name in "abcd"]
UNREAD = Unavailable(source="test", note="Not audited.")


def audit(summary):
    return audit_compaction([user("PORT=8431"), user("now PORT=9762"), *EDITS], summary, format="openai-chat")


def lines(ledger, last):
    return compaction_lines(Known[Ledger](status="Observed", value=ledger, source="test"), last)


def test_a_summary_is_lossy_under_half_of_the_edited_paths_or_of_the_users_values():
    assert loss_of(audit("a.py and src/b.py, PORT=9762")) is None
    assert loss_of(audit("a.py, PORT=9762")) == Change("summary_lossy", count=3)
    assert loss_of(audit("a.py and src/b.py")) == Change("summary_lossy", count=1, origin="user")
    assert loss_of(audit_compaction([user("Hello")], "", format="openai-chat")) is None


def test_rounds_add_up_and_are_labelled_apart():
    first, last = audit("a.py, PORT=8431"), audit("a.py b.py c.py PORT=9762")
    ledger = Ledger(started=6, summarized=2, failed=3, open=1, refused=1, providerErrors=2, freedTokens=41_200)
    ledger = with_audit(with_audit(ledger, first), last)
    assert ledger.rounds.status == "Estimated"
    assert lines(ledger, last) == [
        "Compactions: 6 started, 2 summarized, 3 failed, 1 of those refused by a guard, "
        "2 of those on a provider's error, 1 still open. [Observed]",
        "They freed about 41,200 tokens. [Estimated]",
        "The last summary kept 3 of 4 edited paths, 1 of 1 user value. [Estimated]",
        "Find what it lost at 5 (an index in the messages as they were before the summary, counted from 0).",
        "In all, 2 audited summaries kept 4 of 8 edited paths, 1 of 2 user values. 1 value is stale. [Estimated]",
    ]


def test_what_the_host_did_not_tell_is_left_out():
    assert Ledger(started=1, failed=1).model_dump() == {"started": 1, "summarized": 0, "failed": 1, "open": 0}
    assert lines(Ledger(started=1, failed=1), UNREAD) == ["Compactions: 1 started, 1 failed. [Observed]"]
    assert lines(Ledger(), UNREAD) == compaction_lines(UNREAD, UNREAD) == []


def test_an_earlier_audit_still_shows_after_a_summary_that_had_none():
    ledger = with_audit(Ledger(started=2, summarized=2), audit("a.py"))
    assert lines(ledger, UNREAD)[1] == "The last summary: Not audited. [Unavailable]"
    assert lines(ledger, UNREAD)[2].startswith("In all, 1 audited summary kept 1 of 4 edited paths")
