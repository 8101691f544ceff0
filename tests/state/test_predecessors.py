"""The summary of agents that send no id, and do more than append."""

import random

import pytest

from provenance import Observer
from provenance.formats import HostFacts
from provenance.testing import assert_paid_again_at_most
from tests.analysis.judge import generate, play, rows_of
from tests.simulator import faults, healthy
from tests.simulator.texts import written

from ..builders.bodies import assistant, body, tool_step, user
from ..simulator import PrefixCache

CHAT = "openai-chat"
HABITS = {
    faults.map_rewritten_at_the_top: "rewritten",
    faults.history_ahead_of_the_files: "history_ahead",
    faults.reminder_ends_every_request: "reminder",
    faults.history_in_one_message: "growing",
    faults.history_in_the_system_prompt: "growing",
}


def text(seed, characters, kind="prose"):
    return written(random.Random(seed), kind, characters)


@pytest.mark.parametrize("habit", HABITS, ids=lambda habit: habit.__name__)
def test_each_habit_is_one_conversation_with_one_cause(habit):
    traffic = generate(habit, "gpt chat", 1, with_ids=False)
    own = [each for each in traffic.exchanges if each.conversation == "main"]
    summary = play(traffic, own).summary()
    top, *rest = [row for row in rows_of(summary) if row["cause"] != "rounding"]
    truth = sum(each.truth.paid_again for each in own)
    assert top["by"]["pattern"] == HABITS[habit]
    assert top["tokens"] + sum(row["tokens"] for row in rest) == pytest.approx(truth, rel=0.1)
    # The second request of a history in one text looks like a stranger's.
    is_in_text = HABITS[habit] == "growing"
    assert (summary.conversations.value, [row["cause"] for row in rest]) == (
        1 + is_in_text,
        ["not_shared"] * is_in_text,
    )
    assert summary.unjudgedTokens.value == {}


@pytest.mark.parametrize("habit", HABITS, ids=lambda habit: habit.__name__)
def test_many_users_with_one_habit_pay_what_each_would_alone(habit):
    users = [generate(habit, "gpt chat", seed, with_ids=False) for seed in range(4)]
    exchanges = sorted((each for traffic in users for each in traffic.exchanges), key=lambda each: each.at)
    truth = sum(each.truth.paid_again for each in exchanges if each.faulty)
    assert sum(row["tokens"] for row in rows_of(play(users[0], exchanges).summary())) == pytest.approx(truth, rel=0.1)


def test_a_report_shows_nothing_of_the_conversation_that_the_summary_joins_it_to():
    traffic = generate(faults.history_in_one_message, "gpt chat", 1, with_ids=False)
    observer = play(traffic)
    assert observer.summary().account.paid_again_share() > 20
    for report in observer.reports():
        assert (report.findings, report.account.paidAgain.value, report.unjudgedTokens.value) == ([], [], {})


@pytest.mark.parametrize("scenario", [healthy.recorded_dialogues, healthy.strangers_read_the_same_file])
def test_histories_that_were_never_seen_are_new_and_pass_the_gate(scenario):
    traffic = generate(scenario, "gpt chat", 3)
    observer = play(traffic)
    assert observer.summary().conversations.value == len({each.conversation for each in traffic.exchanges})
    assert_paid_again_at_most(observer, 0)


class Served:
    def __init__(self):
        self.observer, self.cache = Observer(), PrefixCache(latency=0)

    def send(self, conversation, messages, system, tools=(), **host):
        request, at = body(CHAT, messages, system, tools, model="gpt-5"), 10 * len(self.cache.log)
        call = self.observer.observe(conversation, request, CHAT, at=at, host=HostFacts(**host))
        call.usage(self.cache.serve(request, at))
        return call


@pytest.mark.parametrize("conversation", [None, "session"])
def test_a_subagent_with_its_parents_reminder_and_file_stays_apart_after_a_compaction(conversation):
    served, reminder = Served(), {"role": "system", "content": text("reminder", 6_000)}
    parent, helper = (text("parent", 9_000), ["read", "task"]), (text("helper", 3_000), ["read"])

    def send(first, agent, *more):
        return served.send(conversation, [user(first), reminder, *more], *agent, may_be_subagent=True).place[0]

    read = tool_step(CHAT, "call_1")
    parents = [send("Fix it.", parent), send("Fix it.", parent, *read)]
    helpers = [send("Look around.", helper), send("Look around.", helper, *tool_step(CHAT, "call_2"))]
    parents.append(send(text("summary", 2_000), parent, *tool_step(CHAT, "call_3"), assistant("So."), user("Go on.")))
    helpers.append(send("Look again.", helper))
    assert not set(parents) & set(helpers)
    assert "system_changed" not in served.observer.summary().findingCounts.value


def test_an_agent_that_drops_its_tool_calls_and_keeps_notes_in_its_prompt():
    served, history = Served(), []
    for turn in range(5):
        system = "\n".join([text("head", 8_000), *(text(note, 300) for note in range(turn)), text("tail", 2_000)])
        history.append(user(text(f"question {turn}", 300)))
        served.send(None, history, system, ["read"])
        served.send(None, history + tool_step(CHAT, f"call_{turn}"), system, ["read"])
        history.append(assistant(text(f"answer {turn}", 3_000)))
    summary = served.observer.summary()
    assert (summary.conversations.value, summary.findingCounts.value["system_changed"]) == (1, 4)


def test_a_chain_of_responses_needs_no_id():
    observer, conversations = Observer(), []
    for step in range(3):
        for name in "ab":
            request = {"model": "gpt-5", "input": f"Step {step} of {name}."}
            request |= {"previous_response_id": f"{name}{step - 1}"} if step else {}
            call = observer.observe(None, request, "openai-responses")
            counts = {"input_tokens": 4_000 * (step + 1), "input_tokens_details": {"cached_tokens": 0}}
            call.usage(counts, response={"id": f"{name}{step}"})
            conversations.append(call.conversation)
    assert conversations == [1, 2] * 3
    assert sum(row["tokens"] for row in rows_of(observer.summary())) == 2 * (4_000 + 8_000)


def turns(name, first, last):
    return [f"{role}: {text(repr((name, role, at)), size)}" for at in range(max(0, first), last) for role, size in TURN]


TURN = ("Ann", 300), ("Bob", 1_500)
HEAD, FILES = text("head", 9_000), text("files", 12_000)
SHAPES = {
    "a group chat in a window": lambda name, step: [user(each) for each in turns(name, step - 4, step + 1)],
    "a group chat with a reminder": lambda name, step: [*map(user, turns(name, 0, step + 1)), user(FILES)],
    "files after the question": lambda name, step: [
        *((user, assistant)[at % 2](each) for at, each in enumerate(turns(name, 0, step))),
        user(f"{turns(name, step, step + 1)[0]}\n{FILES}"),
    ],
    "passages ahead of a history in one text": lambda name, step: [
        user("\n".join([text(f"{name} {step}", 2_000), *turns(name, 0, step + 1)]))
    ],
    "a window of two turns in one text": lambda name, step: [
        user("\n".join([*turns(name, step - 1, step + 1), FILES]))
    ],
    "a new map ahead of stock answers": lambda name, step: [
        user(text(f"{name} {step}", 1_200)),
        *(message for each in turns(name, 0, step + 1) for message in (assistant("Ok."), user(each))),
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_interleaved_users_without_ids_pay_about_what_they_do_with_ids(shape):
    shares = []
    for with_ids in (True, False):
        served = Served()
        for step in range(14):
            for name in "abc":
                served.send(name if with_ids else None, SHAPES[shape](name, step), HEAD)
        shares.append(served.observer.summary().account.paid_again_share())
    assert shares[0] > 15 and shares[1] == pytest.approx(shares[0], rel=0.15)


def test_dialogues_in_which_a_user_message_brings_the_same_file_pass_the_gate():
    served = Served()
    for number in range(12):
        own = [(assistant, user)[at % 2](each) for at, each in enumerate(turns(number, 0, 1 + number % 3))]
        served.send(None, [user(text(number, 200)), assistant("Send it."), user(FILES), *own], HEAD)
    assert served.observer.summary().conversations.value == 12
    assert_paid_again_at_most(served.observer, 0)


def test_a_subagent_that_opens_with_its_parents_instructions_is_a_branch():
    served, instructions = Served(), user(text("instructions", 3_000))
    agents = ("Fix it.", HEAD, ["read", "task"]), ("Look around.", text("helper", 5_000), ["read"])
    for task, system, tools in agents:
        for steps in ([], tool_step(CHAT, f"call {task}")):
            served.send("session", [instructions, user(task), *steps], system, tools, may_be_subagent=True)
    assert served.observer.summary().findings == []
