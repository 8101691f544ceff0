"""Tasks and agents that take turns under one id get the account that ids of their own would give."""

import random
from dataclasses import replace

import pytest

from provenance import Observer
from tests.analysis.judge import play, rows_of
from tests.simulator.platforms import PLATFORMS
from tests.simulator.traffic import Agent, Traffic
from tests.simulator.wire import Message

REMINDER = Message("user", "Keep to the format.")


def start(name="main", traffic=None):
    traffic = traffic or Traffic(random.Random(1), PLATFORMS["gpt chat"])
    agent = Agent(traffic, name, loops=True, thinks=False, sees=False)
    agent.turns = 0
    return traffic, agent


def under_one_id(traffic):
    return play(traffic, [replace(each, conversation="one") for each in traffic.exchanges])


def paid_again(observer):
    return sum(row["tokens"] for row in rows_of(observer.summary()) if row["cause"] != "rounding")


def with_a_clock(agent):
    return agent.prompt(system=(f"Time: {agent.traffic.now:.0f}\n{agent.system[0]}",))


def make_the_usual_call(agent, step):
    agent.call_for(["ls", "pytest"][step % 2], agent.traffic.text("logs", 3_000, 5_000))


def make_a_numbered_call(agent, step):
    agent.call_for(step, agent.traffic.text("logs", 3_000, 5_000), f"call_{step}")


def chat(agent, _):
    agent.take_turn()


def with_a_note_first(agent):
    return agent.prompt(history=(Message("user", agent.traffic.text("prose", 300, 400)), *agent.history))


def as_a_group_chat(agent):
    return agent.prompt(history=tuple(Message("user", each.text) for each in agent.history[-5:]))


def in_one_text(agent):
    return replace(with_a_clock(agent), history=(Message("user", "\n".join(each.text for each in agent.history)),))


def in_the_prompt(ask):
    def prompt(agent):
        history = "\n".join(each.text for each in agent.history)
        system = f"Time: {agent.traffic.now:.0f}\n{agent.system[0]}\n{history}\nSay who speaks next."
        return agent.prompt(system=(system,), history=(Message("user", ask(agent)),))

    return prompt


def ask_ahead_of_its_document(agent):
    return agent.prompt(history=(Message("user", agent.traffic.text("prose", 100, 200)), agent.history[0]))


def go_on_from_a_summary(agent, step):
    agent.call_tools(1)
    if step == 4:
        agent.history = (Message("user", agent.traffic.text("prose", 800, 900)), *agent.history[-6:])


def in_turn(prompt, rounds=6, go_on=lambda agent, _: agent.advance(), question=None):
    traffic, agent = start()
    tasks = [agent.another_user(f"task {number}") for number in range(6)]
    for task in tasks if question else ():
        task.history = (Message("user", traffic.text("prose", question, question + 1)),)
    for step in range(rounds):
        for task in tasks:
            task.send(prompt(task))
            go_on(task, step)
    return traffic


def an_old_tasks_tools_return():
    traffic, first = start()
    second = first.another_user("second")
    for agent, tools in [(first, first.tools)] * 4 + [(second, first.tools[:2])] * 12 + [(second, first.tools)] * 2:
        agent.send(agent.prompt(history=(*agent.history, REMINDER), tools=tools))
        agent.advance()
    return traffic


def side_calls_beside_a_changing_agent():
    traffic, agent = start()
    _, side = start("side", traffic)
    (name, description, schema), *others = agent.tools
    for step in range(8):
        tools = ((name, f"{description} Now {step}", schema), *others)
        agent.send(agent.prompt(system=(traffic.text("prose", 4_000, 4_001),), tools=tools))
        agent.advance()
        side.another_user(f"side {step}").send()
    return traffic


def a_return_to_a_cold_cache(tasks=12, requests=2, by_itself=False):
    traffic, planner = start()
    coder = planner if by_itself else start("coder", traffic)[1]
    for _ in range(20):
        planner.advance()
    planner.run(3)
    for number in range(tasks):
        coder.another_user(f"task {number}").run(requests)
    traffic.cache.forget()
    planner.send()
    return traffic


def the_same_steps_after_one_template():
    """Their calls are numbered too, so a task that is one step ahead looks like another's next request."""
    traffic, agent = start()
    template, files = traffic.text("prose", 900, 901), [traffic.text("code", 3_000, 4_000) for _ in range(6)]
    tasks = [agent.another_user(f"task {number}") for number in range(3)]
    for task in tasks:
        task.history = (Message("user", f"{template}\n{task.history[0].text}"),)
    for task in tasks * 6:
        step = len(task.history) // 2
        task.send(with_a_clock(task))
        task.call_for(step, files[step], f"call_{step}")
    return traffic


def a_new_note_ahead_of_the_same_examples():
    traffic, agent = start()
    agent.take_turn()
    agent.take_turn()
    tasks = [agent.another_user(f"task {number}") for number in range(4)]
    for task in tasks:
        task.history = agent.history[:-1] + task.history
    for task in tasks * 4:
        task.send(with_a_note_first(task))
        task.call_tools(2)
    return traffic


CASES = {
    "a clock": lambda: in_turn(with_a_clock),
    "the same calls": lambda: in_turn(with_a_clock, go_on=make_the_usual_call),
    "long questions": lambda: in_turn(with_a_clock, rounds=2, question=20_000),
    "shuffled tools": lambda: in_turn(lambda task: task.prompt(tools=tuple(task.rng.sample(task.tools[:3], 3)))),
    "numbered calls": lambda: in_turn(with_a_clock, go_on=make_a_numbered_call, question=4_000),
    "a new note ahead of each question": lambda: in_turn(with_a_note_first),
    "group chats in a window": lambda: in_turn(as_a_group_chat, go_on=chat),
    "histories in one text": lambda: in_turn(in_one_text, go_on=chat),
    "histories in the prompt": lambda: in_turn(in_the_prompt(lambda _: "Go on."), go_on=chat),
    "the same, and a question": lambda: in_turn(in_the_prompt(lambda a: a.history[-1].text), go_on=chat),
    "questions ahead of documents": lambda: in_turn(ask_ahead_of_its_document, rounds=3, question=20_000),
    "summaries that keep a tail": lambda: in_turn(lambda task: task.prompt(), go_on=go_on_from_a_summary),
    "the same steps after one template": the_same_steps_after_one_template,
    "a new note ahead of the same examples": a_new_note_ahead_of_the_same_examples,
    "an old task's tools": an_old_tasks_tools_return,
    "side calls": side_calls_beside_a_changing_agent,
    "a planner after many tasks": a_return_to_a_cold_cache,
}


@pytest.mark.parametrize("case", CASES)
def test_one_id_hides_nothing(case):
    traffic = CASES[case]()
    expected = paid_again(play(traffic))
    assert expected > 10_000
    assert paid_again(under_one_id(traffic)) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("go_on", [lambda agent, _: agent.advance(), make_the_usual_call])
def test_healthy_tasks_give_no_alarm(go_on):
    observer = under_one_id(in_turn(lambda task: task.prompt(), go_on=go_on))
    assert paid_again(observer) == 0
    assert observer.report("one").requests.comparison.changes == []


@pytest.mark.parametrize("is_cold", [False, True])
def test_each_chain_of_responses_is_held_against_itself(is_cold):
    traffic, agent = start(traffic=Traffic(random.Random(3), PLATFORMS["gpt"]))
    tasks = [agent.another_user(f"task {number}") for number in range(3)]
    for step in range(6):
        for number, task in enumerate(tasks):
            chained = task.prompt(history=task.history[-1:], settings={"previous_response_id": f"{number} {step - 1}"})
            task.send(chained if step else None, served=task.prompt()).response = {"id": f"{number} {step}"}
            task.call_tools(1, most=3_000 + 6_000 * number)
            if is_cold:
                traffic.cache.forget()
    observer, truth = under_one_id(traffic), sum(each.truth.paid_again for each in traffic.exchanges)
    assert paid_again(observer) == pytest.approx(truth * is_cold, rel=0.1)
    assert unjudged(observer.summary()) == 0


def test_an_agent_waits_though_the_provider_holds_one_history_for_all():
    traffic, planner = start(traffic=Traffic(random.Random(1), PLATFORMS["gpt"]))
    _, coder = start("coder", traffic)
    for agent in (planner, coder, coder, coder, planner):
        agent.send(agent.prompt(settings={"conversation": "conv_1"}))
    assert under_one_id(traffic).report("one").requests.comparison.basis.value == 1


def test_a_member_of_a_group_chat_that_has_not_spoken_yet_waits_while_another_goes_on():
    """Each sees the others' turns as a user's, and its own as answers."""
    traffic, member = start()
    task, first, second, third, fourth = (Message("user", traffic.text("prose", 3_000, 4_000)) for _ in range(5))
    member.send(member.prompt(history=(task, first, second)))
    member.send(member.prompt(history=(task, replace(first, role="assistant"), second, third)))
    member.send(member.prompt(history=(task, replace(first, role="assistant"), second, third, fourth)))
    member.send(member.prompt(history=(task, first, second, replace(third, role="assistant"), fourth)))
    comparison = under_one_id(traffic).report("one").requests.comparison
    assert (comparison.basis.value, comparison.changes) == (1, [])


def test_ninety_tasks_in_turn_stay_in_the_upper_bound():
    traffic, agent = start()
    traffic.cache.slots, agent.system, agent.tools = 0, (traffic.text("prose", 100, 200),), agent.tools[:1]
    tasks = [agent.another_user(f"task {number}") for number in range(90)]
    for task in tasks:
        task.call_for("notes.md", traffic.text("prose", 6_000, 6_001))
    for task in tasks * 2:
        task.send(pause=1)
        task.call_for("pwd", "/home")
    observer, truth = under_one_id(traffic), sum(each.truth.paid_again for each in traffic.exchanges)
    assert unjudged(observer.summary()) == pytest.approx(truth, rel=0.2)  # the short system prompt passes as rounding


def unjudged(view):
    return sum(view.unjudgedTokens.value.values())


def test_a_history_that_could_not_wait_is_in_the_upper_bound_when_it_returns():
    traffic = a_return_to_a_cold_cache(tasks=1, requests=40, by_itself=True)
    observer, truth = under_one_id(traffic), traffic.exchanges[-1].truth.paid_again
    assert paid_again(observer) < truth / 2
    for view in (observer.summary(), observer.report("one")):
        assert paid_again(observer) + unjudged(view) == pytest.approx(truth, rel=0.1)


def test_a_request_after_a_failure_is_not_held_against_another_task():
    traffic, agent = start()
    other = agent.another_user("other")
    for _ in range(15):
        agent.advance()
    agent.run(2)
    other.run(2)
    agent.send(fails=True)
    agent.history += (Message("user", "Please go on."),)
    traffic.cache.forget()
    agent.send()
    summary = under_one_id(traffic).summary()
    assert not [row for row in rows_of(summary) if row["cause"] == "changed"]
    assert unjudged(summary) >= traffic.exchanges[-1].truth.paid_again


def reading_the_same_files(platform, prompt):
    traffic, agent = start(traffic=Traffic(random.Random(1), PLATFORMS[platform]))
    tasks = [agent.another_user(f"task {number}") for number in range(3)]
    for step in range(12):
        file = traffic.text("code", 3_000, 6_000)
        for task in tasks:
            task.send(prompt(task))
            task.call_for(step, file)
    return traffic


@pytest.mark.parametrize("platform", ["gpt chat", "gemini"])
def test_tasks_that_read_the_same_files_do_not_pay_for_each_other(platform):
    assert paid_again(under_one_id(reading_the_same_files(platform, lambda task: task.prompt()))) == 0


@pytest.mark.parametrize("question", [0, 1], ids=["question dropped", "question kept"])
def test_windows_whose_calls_have_no_ids_get_no_all_clear(question):
    def window(task):
        return task.prompt(history=task.history[:question] + task.history[question:][-8:])

    traffic = reading_the_same_files("gemini", window)
    expected, traffic.named = paid_again(play(traffic)), False
    observer = play(traffic)
    assert paid_again(observer) + unjudged(observer.summary()) == pytest.approx(expected, rel=0.1)
    assert expected > 10_000


@pytest.mark.parametrize("is_the_same", [True, False])
def test_a_rate_limit_that_meets_every_task_hides_nothing(is_the_same):
    traffic, agent = start()
    tasks = [agent.another_user(f"task {number}") for number in range(3)]
    for _ in range(5):
        refused = [task.send(with_a_note_first(task), fails=True) for task in tasks]
        for task, first_try in zip(tasks, refused, strict=True):
            note = Message("user", first_try.body["messages"][1]["content"])
            task.send(task.prompt(history=(note, *task.history)) if is_the_same else with_a_note_first(task))
            task.advance()
    observer = Observer()
    for each in traffic.exchanges:
        call = observer.observe("one", each.body, "openai-chat", at=each.at)
        call.usage(each.usage) if each.usage else call.no_usage("failed")
    truth = sum(each.truth.paid_again for each in traffic.exchanges if each.truth)
    if is_the_same:
        assert paid_again(observer) == pytest.approx(truth, rel=0.1)
    assert paid_again(observer) + unjudged(observer.summary()) >= 0.9 * truth > 10_000
