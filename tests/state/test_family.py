"""Several agents under one id."""

import pytest

from provenance import Observer
from provenance.formats import HostFacts
from provenance.testing import assert_stable_prefix

from ..builders.bodies import SYSTEM, body, chat, usage, user, values
from ..simulator import PrefixCache

FORMAT = "openai-chat"


class Agents:
    def __init__(self, **options):
        self.observer, self.cache = Observer(**options), PrefixCache(latency=0)

    def send(self, messages, system=SYSTEM, tools=("read", "write"), conversation="c", **host):
        request = body(FORMAT, messages, system, tools, model="gpt-5")
        call = self.observer.observe(conversation, request, FORMAT, host=HostFacts(**{"may_be_subagent": True} | host))
        call.usage(self.cache.serve(request, len(self.cache.log)))
        return call


@pytest.mark.parametrize("tools", [["read"], []])
@pytest.mark.parametrize("base", ["Help.", "You help with orders.", SYSTEM])
def test_an_agent_that_folds_its_history_into_its_prompt_stays_the_main_one(base, tools):
    agents = Agents()
    for count in (1, 3, 5):
        agents.send(chat(count), base, tools)
    for step in range(3):
        agents.send([user(f"Next {step}")], f"{base}\nSo far: {'Lots was said. ' * 700 * (step + 1)}", tools)
    report = agents.observer.report("c")
    assert report.requests.current.ordinal.value == 6
    assert {each.value.kind: each.value.times for each in report.findings}["system_changed"] == 3
    with pytest.raises(AssertionError, match="not stable"):
        assert_stable_prefix(agents.observer)


def test_a_fold_that_cannot_be_told_from_a_side_call_is_no_all_clear():
    agents = Agents()
    for count in (1, 3, 5):
        agents.send(chat(count), "You help with orders.", [])
    agents.send([user("Next")], f"{'Lots was said. ' * 700} You help with orders.", [])
    assert str(agents.observer.report("c")).startswith(
        "The requests after request 3 seemed to be another agent's. 1 of 1"
    )
    with pytest.raises(AssertionError, match=r"Cannot tell.*Give each conversation"):
        assert_stable_prefix(agents.observer)


@pytest.mark.parametrize(
    "hook", [{"branch": "critic", "agent": "critic"}, {}, {"parent": "c", "conversation": "child"}]
)
def test_a_report_covers_its_branches_and_children_and_says_whose_a_finding_is(hook):
    heard = []
    agents = Agents(on_finding=heard.append)
    for step in range(3):
        agents.send(chat(2 * step + 1))
        other = agents.send(chat(2 * step + 1, start=50), f"At 9:0{step}. {'You judge it. ' * 900}", ["judge"], **hook)
    serial = other.conversation
    agents.observer.forget("child")
    report = agents.observer.report("c")
    (row,) = [row for row in report.account.paidAgain.value if row.cause != "rounding"]
    assert (row.by.kind, row.times, row.by.conversation, row.by.agent) == (
        "system_changed",
        2,
        serial,
        hook.get("agent"),
    )
    assert (report.account.requests.value, report.branches.value.requests) == (6, 3)
    assert {(each.value.conversation, each.value.agent) for each in [*report.findings, *heard]} == {
        (serial, hook.get("agent"))
    }
    assert "Paid twice" in str(report).splitlines()[0]
    assert ("in critic" if "agent" in hook else f"conversation {serial}, requests 2-3") in str(report)


@pytest.mark.parametrize("may_be_subagent", [False, True])
def test_an_agent_that_returns_after_handoffs_is_compared_with_its_own_last_request(may_be_subagent):
    agents = Agents()
    prompts = {name: f"{name.title()} is your job. " * 400 for name in ("triage", "billing", "shipping")}
    for step, name in enumerate(["triage", "billing", "billing", "shipping", "shipping", "triage", "billing"]):
        call = agents.send(chat(2 * step + 1), prompts[name], [name], may_be_subagent=may_be_subagent)
        comparison = call.report().requests.comparison
        if step >= 5:
            assert (comparison.basis.value, comparison.changes) == ({"triage": 1, "billing": 3}[name], [])
            assert call.report().cache.verdict.value == "reused"


def test_a_fork_does_not_get_its_parent_blamed():
    agents = Agents()
    agents.send(chat(9))
    agents.send([*chat(10), user("Review this.")], tools=["read", "write", "browse"])
    report = agents.send(chat(11)).report()
    assert report.requests.comparison.basis.value == 1
    assert [each["kind"] for each in values(report.findings)] == ["tool_added", "cache_missed"]


def test_a_summarisers_call_is_paid_for_but_is_no_step():
    agents = Agents()
    agents.send(chat(41))
    agents.observer.note_compaction("c", "started")
    agents.send([*chat(30), user("Summarise.")], purpose="compaction", may_be_subagent=False)
    agents.observer.note_compaction("c", "summarized")
    report = agents.send([{"role": "summary", "content": "A summary."}, *chat(3, 40)], may_be_subagent=False).report()
    first, call, last = (each.prompt for each in agents.cache.log)
    assert (report.requests.current.ordinal.value, report.account.requests.value) == (2, 3)
    assert (report.compaction.summariser.value.promptTokens, report.compaction.ledger.value.freedTokens) == (
        call,
        first - last,
    )
    assert report.account.paid_again_share() == 0


def test_a_fold_that_also_changes_the_tools_is_no_all_clear():
    agents = Agents()
    for count in (1, 3, 5):
        agents.send(chat(count))
    agents.send([user("Next")], f"{SYSTEM} So far: {'Lots was said. ' * 70}", ["read", "write", "recall"])
    with pytest.raises(AssertionError, match="Cannot tell"):
        assert_stable_prefix(agents.observer)


@pytest.mark.parametrize("purpose", ["compaction", "plugin"])
@pytest.mark.parametrize("steps_before", [0, 1])
def test_a_call_that_is_no_step_counts_under_its_own_model(purpose, steps_before):
    entries = []
    observer = Observer(on_request=entries.append)
    for model, host in [("large", HostFacts())] * steps_before + [("small", HostFacts(purpose=purpose))]:
        observer.observe("c", body(FORMAT, model=model), FORMAT, host=host).usage(usage(FORMAT, 2_000, 0))
    assert entries[-1].model == "small"
    assert observer.summary().models.value == {"small": 1} | ({"large": 1} if steps_before else {})


def test_a_subagent_that_goes_on_from_its_stored_responses_is_one_branch():
    format, observer, mixed = "openai-responses", Observer(), HostFacts(may_be_subagent=True)
    observer.observe("c", body(format), format, host=mixed)
    calls = []
    for step in range(3):
        stored = {"previous_response_id": f"resp_{step}"} if step else {}
        request = body(format, [user(f"Look up {step}")], "You look things up.", ["browse"], **stored)
        calls.append(observer.observe("c", request, format, host=mixed))
        calls[-1].usage(usage(format, 2_000 + step, 0), response={"id": f"resp_{step + 1}"})
    assert [(call.conversation, call.request) for call in calls] == [(2, 1), (2, 2), (2, 3)]
