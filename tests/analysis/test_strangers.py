"""What others have sent too counts as paid again only where a change of the prompt would have saved it."""

import random
from dataclasses import replace

import pytest

from tests.simulator import healthy
from tests.simulator.platforms import PLATFORMS
from tests.simulator.traffic import Agent, Traffic
from tests.simulator.wire import Message

from .judge import HARMLESS, generate, play, rows_of


def start(platform):
    traffic = Traffic(random.Random(2), PLATFORMS[platform])
    return traffic, Agent(traffic, loops=True, thinks=False, sees=False)


def wasted(traffic, one_id=False):
    exchanges = [replace(each, conversation="one") for each in traffic.exchanges] if one_id else None
    return [row for row in rows_of(play(traffic, exchanges).summary()) if row["cause"] not in HARMLESS]


def tokens(rows):
    return sum(row["tokens"] for row in rows)


def unread(traffic):
    return sum(each.truth.prompt - each.truth.read for each in traffic.exchanges)


def test_examples_that_end_without_a_marker_cost_what_a_marker_saves():
    def users_after_examples(more_markers):
        traffic, first = start("sonnet")
        first.history += (Message("assistant", traffic.text("prose", 3_000, 4_000)),)
        for number in range(6):
            user = first.another_user(f"user {number}")
            user.history, user.marked_messages = first.history + user.history, 2
            for _ in range(1 + number % 2):
                user.send(user.prompt(marked=user.prompt().marked | more_markers))
                user.take_turn()
        return traffic

    before, after = users_after_examples(set()), users_after_examples({("message", 1)})
    rows = wasted(before, one_id=True)
    assert tokens(rows) == pytest.approx(unread(before) - unread(after), rel=0.15)
    assert sum(row["unmarkedTokens"] for row in rows) >= 0.9 * tokens(rows)
    assert wasted(after, one_id=True) == []


def test_the_same_passages_after_each_question_cost_what_putting_them_first_saves():
    def questions(order):
        traffic, first = start("gpt chat")
        traffic.named, passages = False, traffic.text("prose", 8_000, 9_000)
        for _ in range(6):
            text = "\n".join(order([traffic.text("prose", 40, 200), passages]))
            first.send(first.prompt(history=(Message("user", text),)))
        return traffic

    before, after = questions(list), questions(reversed)
    [row] = wasted(before)
    assert (row["cause"], row["tokens"]) == ("not_shared", pytest.approx(unread(before) - unread(after), rel=0.1))
    assert wasted(after) == []


@pytest.mark.parametrize("platform", ["gpt chat", "sonnet", "gpt"])
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("change", ["first message", "call ids", "call ids in a window"])
def test_one_history_is_not_taken_for_strangers(change, named, platform):
    traffic, agent = start(platform)
    traffic.named = named or change == "call ids in a window"
    for step in range(8):
        first, *steps = agent.history
        if change == "first message":
            first = Message("user", traffic.text("prose", 300, 400))
        else:
            steps = [_with_new_ids(each, step) for each in steps[-8 if "window" in change else 0 :]]
        agent.send(agent.prompt(history=(first, *steps)))
        agent.call_for(step, traffic.text("code", 3_000, 6_000))
    assert tokens(wasted(traffic)) == pytest.approx(sum(each.truth.paid_again for each in traffic.exchanges), rel=0.15)


@pytest.mark.parametrize("platform", ["gpt chat", "sonnet", "gemini"])
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("habit", ["edits its last answer", "takes two steps", "prefills"])
def test_no_habit_of_one_agent_hides_its_waste(habit, named, platform):
    """The last two also replace their first message, and number their calls."""
    traffic, agent = start(platform)
    traffic.named = named
    for step in range(6):
        history = list(agent.history)
        if habit != "edits its last answer":
            history[0] = Message("user", traffic.text("prose", 300, 400))
        elif step:
            history[-2] = replace(history[-2], text=f"<think>Let me look at file {step}.</think>")
        agent.send(agent.prompt(history=(*history, *[Message("assistant", "Thought:")] * (habit == "prefills"))))
        for _ in range(1 + (habit == "takes two steps")):
            number = len(agent.history)
            call = None if habit == "edits its last answer" else f"call_{number}"
            agent.call_for(number, traffic.text("code", 9_000, 12_000), call)
    doubt = sum(play(traffic).summary().unjudgedTokens.value.values())
    assert tokens(wasted(traffic)) + doubt >= 0.7 * sum(each.truth.paid_again for each in traffic.exchanges) > 5_000


@pytest.mark.parametrize(("named", "change"), [(True, "all call ids"), (True, "the middle"), (False, "the middle")])
def test_a_new_first_message_and_a_second_change_hide_nothing(named, change):
    traffic, agent = start("gpt chat")
    traffic.named = named
    for step in range(8):
        steps = agent.history[1:]
        steps = [_with_new_ids(each, step) for each in steps] if "ids" in change else steps[:4] + steps[4:][-2:]
        agent.send(agent.prompt(history=(Message("user", traffic.text("prose", 300, 400)), *steps)))
        agent.call_for(step, traffic.text("code", 6_000, 9_000))
    doubt = sum(play(traffic).summary().unjudgedTokens.value.values())
    truth = sum(each.truth.paid_again for each in traffic.exchanges)
    assert tokens(wasted(traffic)) + doubt == pytest.approx(truth, rel=0.15)


def test_a_summary_that_keeps_only_the_turns_after_the_last_tool_call_is_no_stranger():
    traffic, agent = start("gpt chat")
    traffic.named = False
    for step in [lambda: agent.call_tools(1)] * 3 + [agent.take_turn] * 4:
        agent.send()
        step()
    agent.history = (Message("user", traffic.text("prose", 800, 900)), *agent.history[-8:])
    truth = agent.send().truth.paid_again
    assert tokens(wasted(traffic)) == pytest.approx(truth, rel=0.15)


def _with_new_ids(message, step):
    calls, results = ([(f"{call}x{step}", *rest) for call, *rest in each] for each in (message.calls, message.results))
    return replace(message, calls=tuple(calls), results=tuple(results))


@pytest.mark.parametrize("platform", ["gpt chat", "sonnet", "gpt"])
def test_strangers_under_one_id_do_not_pay_for_each_others_file(platform):
    traffic = generate(healthy.strangers_read_the_same_file, platform, 0)
    traffic.named = True
    assert wasted(traffic, one_id=True) == []


@pytest.mark.parametrize("platform", ["gpt chat", "sonnet", "gemini"])
def test_dialogues_with_numbered_calls_are_conversations_of_their_own(platform):
    observer = play(generate(healthy.dialogues_with_numbered_calls, platform, 0))
    assert (len(observer.reports()), observer.summary().conversations.value) == (6, 6)


def with_numbered_calls(platform, steps):
    """Requests that each have another first message, and the same calls."""
    traffic, agent = start(platform)
    traffic.named, files = False, [traffic.text("code", 9_000, 10_000) for _ in range(max(steps))]
    for count in steps:
        agent.history = (Message("user", traffic.text("prose", 300, 400)),)
        for step in range(count):
            agent.call_for(step, files[step], f"call_{step}")
        agent.send()
    return traffic


@pytest.mark.parametrize("platform", ["gpt chat", "sonnet", "gpt", "gemini"])
def test_what_may_be_one_agent_or_recorded_dialogues_is_in_the_upper_bound(platform):
    traffic = with_numbered_calls(platform, range(7))
    assert wasted(traffic) == []
    truth = sum(each.truth.paid_again for each in traffic.exchanges)
    assert play(traffic).summary().unjudgedTokens.value == {"unmatched": pytest.approx(truth, rel=0.15)}


def test_dialogues_of_which_none_goes_further_than_an_earlier_one_leave_no_doubt():
    traffic = with_numbered_calls("gpt chat", [5, 3, 3, 1])
    assert (wasted(traffic), play(traffic).summary().unjudgedTokens.value) == ([], {})
