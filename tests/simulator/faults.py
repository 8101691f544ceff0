"""Traffic with one planted fault. Each names the cause that should be found, and flags the requests that it hits."""

from dataclasses import dataclass, replace
from uuid import UUID

from .caches import Router
from .traffic import Agent
from .truth import repeated
from .wire import Message, Prompt

FAULTS = []


@dataclass(frozen=True)
class Fault:
    plant: object
    cause: str
    by: tuple  # kinds of change, any of which is a right answer
    where: object  # says whether it can happen on a platform


def fault(cause, by="", where=lambda platform: True):
    def register(plant):
        FAULTS.append(Fault(plant, cause, tuple(by.split()), where))
        return plant

    return register


def _marks(platform):
    return platform.markers


def _automatic(platform):
    return not platform.markers


def _local(platform):
    return platform.provider == "other" and not platform.options.get("zeros_left_out")


def _always(agent, prompt, requests=7):
    for step in range(requests):
        agent.send(prompt(step), faulty=True)
        agent.advance()


def _once(agent, prompt=None, **details):
    """A healthy start, and then `prompt()` for the rest."""
    agent.run(agent.rng.randint(4, 7))
    for step in range(3):
        agent.send(prompt and prompt(), faulty=step == 0, **details)
        agent.advance()


def _inserted(text, share, addition):
    at = int(len(text) * share)
    return text[:at] + addition + text[at:]


@fault("changed", "system_changed")
def clock_in_system(traffic):
    agent, share = Agent(traffic), traffic.rng.choice([0, 0.5, 1])
    first, second = agent.system
    _always(agent, lambda step: agent.prompt(system=(_inserted(first, share, f" It is 09:{10 + step}. "), second)))


@fault("changed", "system_changed")
def request_id_ends_system(traffic):
    agent = Agent(traffic)
    _always(agent, lambda _: agent.prompt(system=(*agent.system, f"Trace {UUID(int=traffic.rng.getrandbits(128))}")))


@fault("changed", "system_changed")
def memory_added_to_system(traffic):
    agent, memory = Agent(traffic), traffic.text("prose", 200, 3_000)
    _once(agent, lambda: agent.prompt(system=(agent.system[0], agent.system[1] + memory)))


@fault("changed", "tools_reordered")
def tools_from_a_set(traffic):
    agent = Agent(traffic, loops=True)
    _once(agent, lambda: agent.prompt(tools=agent.tools[::-1]))


@fault("changed", "tool_added")
def tools_loaded_late(traffic):
    agent = Agent(traffic, loops=True)
    late = tuple(agent.tool(f"mcp__wiki__page_{number}") for number in range(traffic.rng.choice([1, 3, 37])))
    _once(agent, lambda: agent.prompt(tools=agent.tools + late))


@fault("changed", "tool_removed")
def tool_withdrawn(traffic):
    agent = Agent(traffic, loops=True)
    _once(agent, lambda: agent.prompt(tools=agent.tools[1:]))


@fault("changed", "tool_added tool_removed")
def tool_comes_and_goes(traffic):
    """When it goes, the entry from before it came is read, well past the tools."""
    agent = Agent(traffic, loops=True)
    usual, late = agent.tools, agent.tool("late")
    agent.run(3)
    for tools in ((*usual, late), usual):
        for step in range(4):
            agent.send(agent.prompt(tools=tools), faulty=step == 0)
            agent.call_tools(2)


@fault("changed", "tool_changed")
def count_in_a_description(traffic):
    agent = Agent(traffic, loops=True)
    *others, (name, about, schema) = agent.tools
    _always(agent, lambda step: agent.prompt(tools=(*others, (name, f"{about} {step} files are open.", schema))))


@fault("changed", "message_changed")
def old_result_cleared(traffic):
    agent = Agent(traffic, loops=True)
    agent.call_tools(1)
    cleared = replace(agent.history[2], results=((*agent.history[2].results[0][:2], "(cleared)"),))
    _once(agent, lambda: agent.prompt(history=(*agent.history[:2], cleared, *agent.history[3:])))


@fault("changed", "message_changed", lambda platform: platform.model in ("deepseek-flash", "gpt-5.6"))
def edit_in_a_cache_of_whole_units(traffic):
    """The read stops well ahead of the edit."""
    traffic.cache.whole_units = True
    old_result_cleared(traffic)


@fault("changed", "message_changed")
def date_in_first_message(traffic):
    agent = Agent(traffic)
    first = agent.history[0]

    def prompt(step):
        return agent.prompt(history=(replace(first, text=f"{first.text} Sent 10:{step}0."), *agent.history[1:]))

    _always(agent, prompt)


@fault("changed", "messages_removed")
def sliding_window(traffic):
    agent = Agent(traffic, loops=False, sees=False)
    agent.run(6)
    _always(agent, lambda _: agent.prompt(history=agent.history[-11:]), 4)


@fault("changed", "messages_removed messages_inserted message_changed", _marks)
def marker_on_a_passing_reminder(traffic):
    agent = Agent(traffic, loops=True, thinks=False)
    agent.marked_messages = 1
    _always(agent, lambda _: agent.prompt(history=(*agent.history, Message("user", "Remember the plan."))))


@fault("changed", "compacted messages_removed")
def compaction_keeps_a_tail(traffic):
    agent = Agent(traffic, sees=False)
    agent.run(9)
    summary = Message("user", "Summary of the conversation so far:\n" + traffic.text("prose", 800, 3_000))
    agent.history = (summary, *agent.history[-8:])
    agent.send(faulty=True)


@fault("changed", "message_changed")
def free_change_beside_a_costly_one(traffic):
    agent = Agent(traffic, loops=True, sees=False)
    agent.run(6)
    agent.history = (replace(agent.history[0], text=f"Now: {agent.history[0].text}"), *agent.history[1:])
    group = {"gemini": "generationConfig", "bedrock-converse": "inferenceConfig"}.get(traffic.platform.format)
    agent.send(agent.prompt(settings={group: {"topP": 0.5}} if group else {"top_p": 0.5}), faulty=True)


@fault("changed", "message_changed messages_removed", lambda platform: not platform.options.get("strips_reasoning"))
def client_drops_reasoning_at_a_turn(traffic):
    agent = Agent(traffic, loops=True, thinks=True)
    agent.turns = 0
    agent.run(6)
    agent.take_turn()
    agent.history = tuple(replace(each, thought="") for each in agent.history)
    agent.send(faulty=True)


@fault("changed", "message_changed", lambda platform: platform.format != "gemini")
def call_ids_made_anew(traffic):
    def renamed(items):
        return tuple((f"{call}_again", *rest) for call, *rest in items)

    agent = Agent(traffic, loops=True)
    agent.call_tools(1)
    agent.run(6)
    agent.history = tuple(replace(m, calls=renamed(m.calls), results=renamed(m.results)) for m in agent.history)
    agent.send(faulty=True)


@fault("changed", "system_changed")
def clock_in_one_of_two_agents(traffic):
    """They take turns on histories of their own, under one id."""
    ticking, steady = Agent(traffic, loops=True), Agent(traffic, loops=False)
    steady.tools = ()
    for step in range(5):
        ticking.send(ticking.prompt(system=(f"It is 09:1{step}.", *ticking.system)), faulty=step > 0)
        ticking.advance()
        steady.run(1)


def _chatting(traffic):
    agent = Agent(traffic, loops=False, thinks=False, sees=False)
    agent.system += (traffic.text("prose", 15_000, 20_000),)
    return agent


def _with_side_calls(agent, prompt, requests=7):
    for step in range(requests):
        agent.send(prompt(step), faulty=True)
        agent.advance()
        side = Prompt(agent.traffic.platform.model, ("Name this change.",), (), (agent.history[-1],))
        agent.traffic.send(f"side call {step}", side)


_OK = Message("assistant", "Understood.")


@fault("changed", "message_changed")
def map_rewritten_at_the_top(traffic):
    agent, parts = _chatting(traffic), [traffic.text("code", 800, 1_500) for _ in range(14)]
    files = Message("user", traffic.text("code", 12_000, 20_000))
    _with_side_calls(
        agent,
        lambda step: agent.prompt(history=(Message("user", "\n".join(parts[step:])), _OK, files, _OK, *agent.history)),
    )


@fault("changed", "messages_inserted messages_removed")
def history_ahead_of_the_files(traffic):
    agent, files = _chatting(traffic), traffic.text("code", 12_000, 20_000)

    def prompt(step):
        block = Message("user", _inserted(files, 0.5, f"\nedit number {step}\n"))
        return agent.prompt(history=(*agent.history[:-1], block, _OK, agent.history[-1]))

    _with_side_calls(agent, prompt)


@fault("changed", "messages_inserted")
def reminder_ends_every_request(traffic):
    agent, reminder = _chatting(traffic), Message("user", traffic.text("prose", 12_000, 15_000))
    agent.marked_messages = 2
    _with_side_calls(agent, lambda _: agent.prompt(history=(*agent.history, reminder)))


def _as_text(agent, ending):
    return "\n".join(["The conversation so far:", *(f"{each.role}: {each.text}" for each in agent.history), ending])


@fault("changed", "message_changed")
def history_in_one_message(traffic):
    agent, ending = _chatting(traffic), traffic.text("prose", 12_000, 15_000)
    _with_side_calls(agent, lambda _: agent.prompt(history=(Message("user", _as_text(agent, ending)),)), 12)


@fault("changed", "system_changed")
def history_in_the_system_prompt(traffic):
    agent, ending = _chatting(traffic), traffic.text("prose", 12_000, 15_000)
    go_on = (Message("user", "Go on."),)
    _with_side_calls(agent, lambda _: agent.prompt(system=(*agent.system, _as_text(agent, ending)), history=go_on), 12)


@fault("changed", "system_changed", _automatic)
def documents_retrieved_into_the_system_prompt(traffic):
    """The documents are new. Only the history behind them is paid again."""
    agent = _chatting(traffic)
    agent.run(6)
    _always(agent, lambda _: agent.prompt(system=(*agent.system, traffic.text("prose", 15_000, 25_000))))


@fault("changed", "model_changed", lambda platform: platform.format != "gemini")
def model_switched(traffic):
    agent = Agent(traffic)
    _once(agent, lambda: agent.prompt(model=traffic.platform.model + "-latest"))


@fault("changed", "setting_changed", lambda platform: platform.provider in ("openai", "anthropic"))
def effort_raised(traffic):
    agent = Agent(traffic)
    settings = {
        "anthropic": {"thinking": {"type": "enabled", "budget_tokens": 9_000}},
        "openai-chat": {"reasoning_effort": "high"},
        "openai-responses": {"reasoning": {"effort": "high"}},
    }
    _once(agent, lambda: agent.prompt(settings=settings[traffic.platform.format]))


@fault("changed", "setting_changed", lambda platform: platform.provider == "anthropic")
def beta_flag_added(traffic):
    _once(Agent(traffic), headers={"anthropic-beta": "flag-a"})


@fault("changed", where=_marks)
def first_image(traffic):
    agent = Agent(traffic, sees=False, thinks=False)
    agent.run(6)
    agent.take_turn(with_image=True)
    agent.send(faulty=True)


@fault("changed", "system_changed tool_added tool_removed tool_changed tools_reordered")
def handoff(traffic):
    agent, other = Agent(traffic, loops=True), Agent(traffic, loops=True)
    _once(agent, lambda: agent.prompt(system=other.system))


@fault("expired", where=lambda platform: platform.markers or "lifetime" in platform.options)
def long_pauses(traffic):
    agent = Agent(traffic)
    agent.ttl = traffic.rng.choice([None, None, "1h"])
    lifetime = traffic.platform.options.get("lifetime", 3_600 if agent.ttl else 300)
    for _ in range(3):
        agent.run(2)
        agent.send(pause=lifetime * traffic.rng.uniform(1.05, 4), faulty=True)
        agent.advance()


@fault("expired", where=_marks)
def pause_while_others_keep_the_head_warm(traffic):
    agent = Agent(traffic)
    agent.run(6)
    for number in range(3):
        agent.another_user(f"other {number}").send(pause=200)
    agent.send(faulty=True)


@fault("no_marker", where=_marks)
def nothing_marked(traffic):
    agent = Agent(traffic)
    _always(agent, lambda _: agent.prompt(marked=frozenset()), 9)


@fault("no_marker", where=lambda platform: platform.markers and platform.options.get("minimum", 0) < 4_096)
def history_not_marked(traffic):
    agent = Agent(traffic)
    agent.system, agent.marked_messages = (*agent.system, traffic.text("prose", 5_000, 6_000)), 0
    _always(agent, lambda _: None)


@fault("below_minimum", where=_marks)
def marked_block_too_short(traffic):
    agent = Agent(traffic, loops=False)
    agent.system, agent.tools = (traffic.text("prose", 300, 1_200), *agent.system), ()
    _always(agent, lambda _: agent.prompt(marked=frozenset({("system", 0)})))


@fault("marker_ignored", where=_marks)
def proxy_drops_markers(traffic):
    traffic.cache.honours_markers = False
    agent = Agent(traffic)
    agent.system += (traffic.text("prose", 15_000, 20_000),)
    _always(agent, lambda _: None)


@fault("look_back", where=_marks)
def many_steps_at_once(traffic):
    agent = Agent(traffic, loops=True)
    agent.marked_messages = 1
    agent.run(5)
    agent.send()
    for _ in range(traffic.rng.randint(11, 16)):
        agent.call_tools(1, most=600)
    agent.send(faulty=True)


@fault("never_cached", where=lambda platform: platform.model == "gpt-5.6")
def instructions_after_input(traffic):
    traffic.platform = replace(traffic.platform, model="gpt-6.2")
    traffic.cache.instructions_last = True
    agent = Agent(traffic, loops=True)
    agent.call_tools(4)
    _always(agent, lambda _: None)


@fault("server_edit", where=lambda platform: platform.options.get("strips_reasoning"))
def reasoning_stripped_at_a_turn(traffic):
    agent = Agent(traffic, loops=True, thinks=True)
    agent.run(traffic.rng.randint(3, 6))
    agent.send()
    agent.take_turn()
    agent.send(faulty=True)


@fault("server_edit", where=lambda platform: platform.provider == "anthropic")
def context_editing(traffic):
    agent = Agent(traffic, loops=True)
    agent.turns = 0
    agent.run(8)
    old = [replace(each, results=tuple((*result[:2], "") for result in each.results)) for each in agent.history[:-8]]
    exchange = agent.send(served=agent.prompt(history=(*old, *agent.history[-8:])), faulty=True)
    whole = traffic.platform.cache()
    whole.serve(exchange.body)
    edit = {"type": "clear_tool_uses_20250919", "cleared_input_tokens": whole.log[0].prompt - exchange.truth.prompt}
    exchange.response = {"context_management": {"applied_edits": [edit]}}


@fault("routing", where=lambda platform: platform.format == "openai-chat")
def router_names_its_hosts(traffic):
    traffic.cache = Router(**{name: traffic.platform.cache() for name in ("Alpha", "Beta", "Gamma")})
    agent, last = Agent(traffic), None
    for host in ["Alpha"] * 3 + ["Beta"] * 2 + ["Gamma"] * 2 + ["Alpha"]:
        traffic.cache.host = host
        agent.send(faulty=host != last).response = {"provider": host}
        agent.advance()
        last = host


@fault("routing", where=lambda platform: platform.options.get("step", 128) <= 128 and not platform.markers)
def balancer_without_affinity(traffic):
    """The second host's first miss leaves no trace, and is not flagged."""
    traffic.cache = Router(a=traffic.platform.cache(), b=traffic.platform.cache())
    agent = Agent(traffic, loops=True)
    for step, host in enumerate("aabbaabbbaab"):
        traffic.cache.host = host
        agent.send(faulty=step > 2)
        agent.call_tools(3)


@fault("cache_off", where=_local)
def server_without_a_cache(traffic):
    traffic.cache.slots = 0
    _always(Agent(traffic), lambda _: None, 9)


@fault("unexplained", where=_automatic)
def entry_lost(traffic):
    agent = Agent(traffic)
    agent.run(6)
    traffic.cache.forget()
    agent.send(faulty=True)
    agent.advance()
    agent.run(2)


def _repeats_the_others(exchange, traffic):
    exchange.truth.repeated = repeated(exchange.truth, [each.truth for each in traffic.exchanges[:-1]])


@fault("not_shared", "system_changed")
def customer_name_ahead_of_the_prompt(traffic):
    first = Agent(traffic)
    first.system += (traffic.text("prose", 15_000, 20_000),)
    traffic.named = traffic.rng.random() < 0.5
    for name in ("Ash Ltd", "Birch and Sons", "Cedar", "Dogwood Inc"):
        user = first.another_user(name)
        user.system = (f"{name} is the customer. {first.system[0]}", *first.system[1:])
        _repeats_the_others(user.send(faulty=True), traffic)
        user.advance()
        user.run(1)


@fault("not_shared", "message_changed")
def row_number_ahead_of_a_document(traffic):
    first = Agent(traffic, sees=False)
    first.system += (traffic.text("prose", 15_000, 20_000),)
    document = traffic.text(traffic.rng.choice(first.outputs), 30_000, 40_000)
    traffic.named = False
    for number in range(4):
        first.history = (Message("user", f"Row {number}. {document}"),)
        _repeats_the_others(first.send(faulty=True), traffic)
        first.name += "'s neighbour"


@fault("concurrent")
def workers_start_together(traffic):
    first = Agent(traffic)
    first.system += (traffic.text("prose", 15_000, 20_000),)
    for number in range(5):
        _repeats_the_others(first.another_user(f"worker {number}").send(pause=0.05, faulty=True), traffic)


@fault("evicted", where=_local)
def one_slot_for_two_callers(traffic):
    traffic.cache.slots = 1
    agent = Agent(traffic)
    agent.run(3)
    for number in range(4):
        Agent(traffic, f"other {number}", loops=False).send()
        agent.send(faulty=True)
        agent.advance()
        agent.run(1)
