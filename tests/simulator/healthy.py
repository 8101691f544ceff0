"""Traffic in which nothing that could be avoided is paid twice. Any alarm about it is a false one."""

from copy import copy
from dataclasses import replace

from .traffic import Agent
from .wire import Message


def plain(traffic):
    Agent(traffic).run(traffic.rng.randint(3, 10))


def long_session(traffic):
    Agent(traffic).run(traffic.rng.randint(25, 40))


def small_start(traffic):
    """The first prompts are too short to cache."""
    agent = Agent(traffic, loops=False, sees=False)
    agent.system, agent.tools = (traffic.text("prose", 50, 2_500),), ()
    agent.run(10)


def large_paste(traffic):
    agent = Agent(traffic, loops=True)
    agent.run(3)
    agent.call_tools(1, most=60_000)
    agent.run(3)


def long_pauses_within_the_lifetime(traffic):
    agent = Agent(traffic)
    agent.ttl = "1h"
    for _ in range(5):
        agent.send(pause=traffic.rng.uniform(400, 3_000) if traffic.platform.markers else 250)
        agent.advance()


def retries(traffic):
    agent = Agent(traffic)
    for _ in range(6):
        for _ in range(traffic.rng.choice([0, 0, 1, 3])):
            agent.send(fails=traffic.rng.random() < 0.7)
        agent.run(1)


def lost_usage(traffic):
    """Some requests are served, and their usage never reaches the observer."""
    agent = Agent(traffic)
    agent.run(8)
    for exchange in traffic.rng.sample(traffic.exchanges, 3):
        exchange.usage = None


def harmless_settings(traffic):
    agent = Agent(traffic)
    for step in range(6):
        settings = {"temperature": step / 10}
        group = {"gemini": "generationConfig", "bedrock-converse": "inferenceConfig"}.get(traffic.platform.format)
        agent.send(agent.prompt(settings={group: settings} if group else settings))
        agent.advance()


def forks(traffic):
    """A side question on the same prefix, under the same id, and then the main line goes on."""
    agent = Agent(traffic, thinks=False)
    agent.marked_messages = 2
    for _ in range(3):
        agent.run(2)
        agent.send()
        before = agent.history
        agent.take_turn()
        agent.send()
        agent.history = before
        agent.advance()


def question_rewritten(traffic):
    agent = Agent(traffic, loops=False, sees=False)
    agent.marked_messages = 2
    agent.history += (Message("assistant", "Which order do you mean?"), Message("user", "The latest one."))
    agent.run(5)
    agent.history = (*agent.history[:2], Message("user", traffic.text("prose", 40, 200)))
    agent.run(3)


def subagent_under_the_same_id(traffic):
    agent = Agent(traffic, loops=True)
    for _ in range(2):
        agent.run(3)
        helper = Agent(traffic, loops=False)
        helper.tools = ()
        helper.run(traffic.rng.randint(1, 3))
    agent.run(2)


def compaction(traffic):
    """The summariser continues the prefix, and the summary replaces the whole history."""
    agent = Agent(traffic, thinks=False, sees=False)
    agent.run(6)
    agent.take_turn()
    agent.send()
    agent.history = (Message("user", "Summary of the conversation so far:\n" + traffic.text("prose", 800, 3_000)),)
    agent.run(3)


def many_users(traffic):
    first = Agent(traffic)
    users = [first.another_user(f"user {number}") for number in range(traffic.rng.randint(3, 8))]
    for _ in range(4 * len(users)):
        users[0].run(1)
        users.insert(traffic.rng.randint(len(users) // 2, len(users)), users.pop(0))


def many_users_without_ids(traffic):
    traffic.named = False
    many_users(traffic)


def unrelated_applications(traffic):
    agents = [Agent(traffic, f"application {number}") for number in range(3)]
    for agent in agents * 3:
        agent.run(1)


def one_shot_calls(traffic):
    traffic.named = False
    first = Agent(traffic, sees=False)
    for number in range(6):
        row = first.another_user(f"row {number}")
        row.history = (replace(row.history[0], text=traffic.text(traffic.rng.choice(first.outputs), 300, 6_000)),)
        row.send()


def retrieval_after_the_marker(traffic):
    """One id for many questions, each with other passages, after a system prompt that stays."""
    agent = Agent(traffic, loops=False, sees=False)
    agent.marked_messages = 0
    for _ in range(6):
        passages = traffic.text(traffic.rng.choice(agent.outputs), 300, 12_000)
        agent.history = (Message("user", passages),)
        agent.send()


def status_after_the_last_marker(traffic):
    """What changes is put where it belongs: at the very end, and unmarked."""
    agent = Agent(traffic, thinks=False)
    for _ in range(7):
        prompt = agent.prompt()
        agent.send(replace(prompt, history=(*prompt.history, Message("user", traffic.text("json", 100, 3_000)))))
        agent.advance()


def marker_for_the_whole_request(traffic):
    agent = Agent(traffic)
    if traffic.platform.provider == "anthropic":
        agent.marks_system, agent.marked_messages = False, 0
    for _ in range(7):
        marker = {} if agent.marks_system else {"cache_control": {"type": "ephemeral"}}
        agent.send(agent.prompt(settings=marker))
        agent.advance()


def answer_regenerated(traffic):
    agent = Agent(traffic, loops=False)
    agent.marked_messages = 2
    agent.run(4)
    for _ in range(3):
        agent.history = agent.history[:-2]
        agent.run(3)


def next_task_under_the_same_id(traffic):
    agent = Agent(traffic)
    for _ in range(3):
        agent.another_user("main").run(traffic.rng.randint(1, 4))


def server_holds_the_history(traffic):
    agent = Agent(traffic, thinks=False)
    if traffic.platform.format != "openai-responses":
        agent.run(2)
        return
    agent.run(1)
    for step in range(7):
        latest = agent.prompt(history=agent.history[-1:], settings={"previous_response_id": f"resp_{step}"})
        agent.send(latest, served=agent.prompt())
        agent.advance()


def behind_an_unknown_proxy(traffic):
    """Neither the endpoint nor the model's name says whose cache it is."""
    traffic.platform = replace(traffic.platform, provider="other", model="default")
    Agent(traffic).run(8)


def recorded_dialogues(traffic):
    """A test set: each is sent once, with its whole history."""
    traffic.named = False
    first = Agent(traffic, thinks=False)
    for number in range(8):
        dialogue = first.another_user(f"dialogue {number}")
        for _ in range(traffic.rng.randint(1, 5)):
            dialogue.advance()
        dialogue.send()


def dialogues_with_numbered_calls(traffic):
    """Each is sent once. They differ in their question alone, and each is one step longer than the one before."""
    traffic.named = False
    first, files = Agent(traffic, loops=True, thinks=False), [traffic.text("code", 3_000, 6_000) for _ in range(3)]
    for number in range(6):
        dialogue = first.another_user(f"dialogue {number}")
        dialogue.history = (Message("user", traffic.text("prose", 40, traffic.rng.choice([700, 6_000]))),)
        for step in range(1 + number % 3):
            dialogue.call_for(f"part_{step}.py", files[step], f"call_{step}")
        dialogue.send()


def one_question_tried_several_times(traffic):
    """The tries take turns under one id, and begin by reading the same files."""
    first = Agent(traffic, loops=True, thinks=False)
    tries = [copy(first) for _ in range(3)]
    for step in range(4):
        file = traffic.text("code", 3_000, 6_000)
        for each in tries:
            each.send()
            each.call_for(f"part_{step}.py", file)


def strangers_read_the_same_file(traffic):
    traffic.named = False
    first, file = Agent(traffic, loops=True, thinks=False, sees=False), traffic.text("code", 15_000, 30_000)
    for number in range(5):
        user = first.another_user(f"user {number}")
        if number % 2:  # the others are seen only once they have read it
            user.send()
        user.call_for("app.py", file, f"call_{number}")
        user.run(2)


def strangers_retrieve_from_one_shelf(traffic):
    """Each question gets three of twelve passages, after a system prompt that stays."""
    traffic.named = False
    first = Agent(traffic, loops=False, sees=False)
    first.marked_messages = 0
    shelf = [traffic.text("prose", 2_000, 4_000) for _ in range(12)]
    for number in range(8):
        user = first.another_user(f"user {number}")
        passages = [shelf[number], *traffic.rng.sample(shelf[:number] + shelf[number + 1 :], 2)]
        user.history = (Message("user", "\n".join([*passages, user.history[0].text])),)
        user.send()


def subagents_around_a_compaction(traffic):
    """The subagents have a part of the parent's prompt, and no tools."""
    agent = Agent(traffic, loops=True, thinks=False, sees=False)
    prompt = traffic.text("prose", 3_000, 6_000), agent.system[1]
    for _ in range(2):
        agent.run(3)
        helper = agent.another_user("helper")
        helper.system, helper.tools, helper.loops = prompt, (), False
        helper.run(3)
        agent.run(1)
        agent.history = (Message("user", "Summary of the conversation so far:\n" + traffic.text("prose", 800, 3_000)),)
    agent.run(2)


HEALTHY = [
    plain,
    long_session,
    small_start,
    large_paste,
    long_pauses_within_the_lifetime,
    retries,
    lost_usage,
    harmless_settings,
    forks,
    question_rewritten,
    subagent_under_the_same_id,
    compaction,
    many_users,
    many_users_without_ids,
    unrelated_applications,
    one_shot_calls,
    retrieval_after_the_marker,
    status_after_the_last_marker,
    marker_for_the_whole_request,
    answer_regenerated,
    next_task_under_the_same_id,
    server_holds_the_history,
    behind_an_unknown_proxy,
    recorded_dialogues,
    dialogues_with_numbered_calls,
    one_question_tried_several_times,
    strangers_read_the_same_file,
    strangers_retrieve_from_one_shelf,
    subagents_around_a_compaction,
]
