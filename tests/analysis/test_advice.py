"""Advice must work. Each scenario runs twice on the same texts: as it was, and with its "Do" line followed.

The waste must go, and the simulator's own bill must fall.
"""

import json
import random
from dataclasses import dataclass, replace

import pytest

from provenance.model.kinds import CAUSES
from provenance.report.account_text import costly_rows
from provenance.report.wording import row_cure
from tests.analysis.judge import play
from tests.simulator.caches import MarkerCache, PrefixCache, Router
from tests.simulator.platforms import PLATFORMS, Platform
from tests.simulator.traffic import Agent, Traffic
from tests.simulator.wire import Message

LEFT = 1 / 3  # of the waste, at most: a window that is trimmed rarely still costs something
SAVED = 1 / 2  # of the waste at the input price, at least: reads are not free, and a longer lifetime has its fee
ADVICE = []


@dataclass(kw_only=True)
class EndMarked(MarkerCache):
    """Marks the last message by itself, as GPT-5.6 does, and Claude with a top-level `cache_control`."""

    lifetime: int = 300
    instructions_last: bool = False

    def _blocks(self, body, format):
        *blocks, answer = super()._blocks(body, format)
        lifetime = 43_200 if body.get("prompt_cache_options") == {"ttl": "12h"} else self.lifetime
        blocks = [replace(block, lifetime=block.lifetime and lifetime) for block in blocks]
        blocks[-1] = replace(blocks[-1], lifetime=lifetime)
        if self.instructions_last and "instructions" in body:
            blocks.sort(key=lambda block: block.origin == "system")
        return [*blocks, answer]


@dataclass(kw_only=True)
class Retaining(PrefixCache):
    """Keeps a prompt for longer on request: Kimi for twice the price, and earlier GPT for nothing."""

    def _look_up(self, blocks, tokens, at, body, headers):
        for_an_hour = body.get("prompt_cache_options") == {"ttl": "1h"}
        self.lifetime = 3_600 if for_an_hour else 1_800 if body.get("prompt_cache_retention") == "24h" else 300
        read, _ = super()._look_up(blocks, tokens, at, body, headers)
        return read, {3_600: sum(map(len, tokens)) - read} if for_an_hour else None


@dataclass(frozen=True)
class OwnCache(Platform):
    kind: type = EndMarked

    def cache(self):
        return self.kind(**self.options)


_BREAKPOINTS = {"lifetime": 1_800, "look_back": 999, "preamble_lines": 4}
FAMILIES = {name: PLATFORMS[name] for name in ("opus-5", "bedrock", "gpt chat", "gemini", "deepseek", "llama.cpp")} | {
    "automatic claude": OwnCache("anthropic", "anthropic", "claude-opus-5", options={"minimum": 512}),
    "gpt-5.6": OwnCache("openai-chat", "openai", "gpt-5.6", options=_BREAKPOINTS),
}
ALL, MARKED = tuple(FAMILIES), ("opus-5", "bedrock")
END_MARKED = ("automatic claude", "gpt-5.6")
AUTOMATIC = tuple(name for name in ALL if name not in MARKED + END_MARKED)
FAMILIES |= {
    "gpt-6.2": OwnCache("openai-responses", "openai", "gpt-6.2-sol", options=_BREAKPOINTS),
    "azure": OwnCache("openai-chat", "azure", "gpt-5", kind=Retaining),
    "kimi": OwnCache("openai-chat", "moonshotai", "kimi-k3", kind=Retaining),
}


def advice(cause, words, *families):
    """`words` must be in the "Do" line. They are what the scenario does when `cured` is true."""

    def register(scenario):
        ADVICE.extend(pytest.param(scenario, cause, words, name, id=f"{scenario.__name__} {name}") for name in families)
        return scenario

    return register


def agent_of(traffic, name="main"):
    agent = Agent(traffic, name, loops=False, thinks=False, sees=False)
    agent.system, agent.marked_messages = (traffic.text("prose", 20_000, 21_000),), 1
    agent.tools = tuple(map(agent.tool, ("read", "search", "write")))
    return agent


def talk(agent, prompt=lambda step: None, requests=8, **details):
    for step in range(requests):
        agent.send(prompt(step), **details)
        agent.call_tools(2)
        agent.take_turn()


def say(agent, text):
    *earlier, last = agent.history
    agent.history = (*earlier, replace(last, text=f"{last.text} {text}"))


@advice("changed", "leave it there in later requests", *ALL)
def clock(traffic, cured):
    agent = agent_of(traffic)

    def prompt(step):
        if cured:
            return say(agent, f"It is 09:1{step}.")
        return agent.prompt(system=(f"It is 09:1{step}. {agent.system[0]}",))

    talk(agent, prompt)


@advice("changed", "send what is added as new messages at the end", *ALL)
def memory_in_system(traffic, cured):
    agent = agent_of(traffic)
    memories = [traffic.text("prose", 100, 200) for _ in range(8)]

    def prompt(step):
        if cured:
            return say(agent, memories[step])
        return agent.prompt(system=("".join(memories[step::-1]) + agent.system[0],))

    talk(agent, prompt)


@advice("changed", "ahead of the history, and append new turns", *AUTOMATIC, *MARKED, *END_MARKED)
def history_ahead_of_files(traffic, cured):
    agent = agent_of(traffic)
    files = Message("user", traffic.text("prose", 30_000, 31_000)), Message("assistant", "I have the files.")

    def prompt(step):
        *done, question = agent.history
        return agent.prompt(history=(*files, *done, question) if cured else (*done, *files, question))

    agent.take_turn()
    talk(agent, prompt)


@advice("changed", "after the history. If the model takes cache markers, put one ahead", *ALL)
def map_ahead_of_the_history(traffic, cured):
    agent, start = agent_of(traffic), traffic.text("prose", 300, 400)
    maps = [Message("user", start + traffic.text("prose", 4_000, 4_100)) for _ in range(8)]

    def prompt(step):
        if not cured:
            return agent.prompt(history=(maps[step], Message("assistant", "I have the map."), *agent.history))
        sent = agent.prompt(history=(*agent.history, maps[step]))
        ahead = {("message", len(agent.history) - 1)} if isinstance(traffic.cache, MarkerCache) else set()
        return replace(sent, marked=agent.prompt().marked | ahead)

    talk(agent, prompt)


@advice("changed", "sort the tools", *ALL)
def tools_from_a_set(traffic, cured):
    agent = agent_of(traffic)
    tools = (*agent.tools, *map(agent.tool, ("fetch", "plan", "shell")))
    talk(agent, lambda step: agent.prompt(tools=sorted(tools) if cured else tools[step:] + tools[:step]), 6)


@advice("changed", "connect all tools before the first request", *ALL)
def tool_loaded_late(traffic, cured):
    agent = agent_of(traffic)
    every = (agent.tool("late"), *agent.tools)
    talk(agent, lambda step: agent.prompt(tools=every if cured or step > 4 else agent.tools))


@advice("changed", "keep this setting the same", "opus-5", "automatic claude")
def thinking_turned_on(traffic, cured):
    agent = agent_of(traffic)
    talk(agent, lambda step: agent.prompt(settings={"thinking": {"type": "adaptive"}} if cured or step > 4 else {}))


@advice("changed", "keep a conversation on one model", *(name for name in ALL if name != "gemini"))
def model_switched(traffic, cured):
    agent = agent_of(traffic)
    talk(agent, lambda step: agent.prompt(model=traffic.platform.model + "-latest" * (cured or step > 4)))


@advice("changed", "drop the older half", *ALL)
def sliding_window(traffic, cured):
    agent, limit = agent_of(traffic), 33
    agent.system = (agent.system[0][:9_000],)
    for _ in range(30):
        if len(agent.history) > limit:
            agent.history = agent.history[-(limit // 2 + 1) if cured else -limit :]
        agent.send()
        agent.take_turn()


@advice("changed", "put a cache marker on the last message that stays", *MARKED, *END_MARKED)
def passing_reminder(traffic, cured):
    agent = agent_of(traffic)

    def prompt(step):
        sent = agent.prompt(history=(*agent.history, Message("user", "Remember the plan.")))
        return replace(sent, marked=sent.marked | {("message", len(agent.history) - 1)}) if cured else sent

    talk(agent, prompt)


@advice("no_marker", "end of the system prompt and on the last message", *MARKED)
def nothing_marked(traffic, cured):
    agent = agent_of(traffic)
    talk(agent, lambda _: None if cured else agent.prompt(marked=frozenset()))


@advice("below_minimum", "put a cache marker later", *MARKED)
def marker_too_early(traffic, cured):
    agent = agent_of(traffic)
    agent.system = ("Be brief.", *agent.system)
    talk(
        agent, lambda _: agent.prompt(tools=()) if cured else agent.prompt(tools=(), marked=frozenset({("system", 0)}))
    )


@advice("marker_ignored", "no proxy or gateway", *MARKED)
def proxy_drops_markers(traffic, cured):
    traffic.cache.honours_markers = cured
    talk(agent_of(traffic))


@advice("look_back", "second marker where the previous request ended", *MARKED)
def many_steps_at_once(traffic, cured):
    agent = agent_of(traffic)
    talk(agent, requests=4)
    before = agent.prompt()
    agent.send(before)
    for _ in range(12):
        agent.call_tools(1, most=300)
    agent.send(agent.prompt(marked=agent.prompt().marked | before.marked) if cured else None)


@advice("never_cached", "developer message at the start", "gpt-6.2")
def instructions(traffic, cured):
    traffic.cache.instructions_last = True
    agent = agent_of(traffic)
    agent.call_tools(4)
    developer = Message("developer", agent.system[0])
    talk(agent, lambda _: agent.prompt(system=(), history=(developer, *agent.history)) if cured else None)


@advice("expired", "ask for the one-hour lifetime", *MARKED)
def pauses_with_markers(traffic, cured):
    agent = agent_of(traffic)
    agent.ttl = "1h" if cured else None
    talk(agent, pause=900)


def _pauses(traffic, seconds, settings):
    agent = agent_of(traffic)
    talk(agent, lambda _: agent.prompt(settings=settings), pause=seconds)


@advice("expired", "ask for the one-hour lifetime", "kimi")
def pauses_at_kimi(traffic, cured):
    _pauses(traffic, 900, {"prompt_cache_options": {"ttl": "1h"}} if cured else {})


@advice("expired", "ask for the 24-hour lifetime", "azure")
def pauses_in_memory(traffic, cured):
    _pauses(traffic, 900, {"prompt_cache_retention": "24h"} if cured else {})


@advice("expired", "ask for the 12-hour lifetime", "gpt-6.2")
def pauses_past_half_an_hour(traffic, cured):
    agent = agent_of(traffic)
    agent.system, agent.history = (), (Message("developer", agent.system[0]), *agent.history)
    talk(agent, lambda _: agent.prompt(settings={"prompt_cache_options": {"ttl": "12h"}} if cured else {}), pause=2_700)


@advice("expired", "send the next request sooner", "gpt chat", "gemini", "llama.cpp")
def pauses_with_nothing_to_ask_for(traffic, cured):
    traffic.cache.lifetime = 600
    talk(agent_of(traffic), pause=200 if cured else 7_200)


@advice("server_edit", "have it keep earlier reasoning", "llama.cpp")
def template_drops_reasoning(traffic, cured):
    traffic.cache.strips_reasoning = not cured
    agent = agent_of(traffic)
    agent.thinks = True
    for _ in range(6):
        agent.send()
        agent.call_tools(3)
    agent.send()
    agent.take_turn()
    agent.send()


@advice("routing", "pin the upstream provider", "gpt chat", "gpt-5.6", "deepseek")
def router(traffic, cured):
    traffic.cache = Router(**{name: traffic.platform.cache() for name in "abc"})
    agent = agent_of(traffic)
    for host in "aabbcca":
        traffic.cache.host = "a" if cured else host
        agent.send().response = {"provider": traffic.cache.host}
        agent.call_tools(2)


@advice("cache_off", "turn on prefix caching", "llama.cpp")
def server_without_a_cache(traffic, cured):
    traffic.cache.slots = 9 if cured else 0
    talk(agent_of(traffic))


@advice("evicted", "more cache slots", "llama.cpp")
def one_slot(traffic, cured):
    traffic.cache.slots = 9 if cured else 1
    agent = agent_of(traffic)
    for number in range(4):
        Agent(traffic, f"other {number}").send()
        talk(agent, requests=2)


def _users(traffic, ahead, marked):
    first = agent_of(traffic)
    for name in ("Ash Ltd", "Birch and Sons", "Cedar", "Dogwood Inc"):
        user = first.another_user(name)
        if ahead:
            user.system = (f"{name} is the customer. {first.system[0]}",)
        else:
            say(user, f"{name} is the customer.")
        prompt = user.prompt()
        user.send(replace(prompt, marked=prompt.marked | {("system", 0)}) if marked else prompt)


@advice("not_shared", "If the model takes cache markers, put one between", *ALL)
def customer_ahead_of_the_prompt(traffic, cured):
    _users(traffic, ahead=not cured, marked=cured and isinstance(traffic.cache, MarkerCache))


@advice("no_marker", "end of the system prompt", *END_MARKED)
def users_share_an_unmarked_prompt(traffic, cured):
    _users(traffic, ahead=False, marked=cured)


@advice("concurrent", "send one first", *MARKED, *AUTOMATIC)
def workers_start_together(traffic, cured):
    first = agent_of(traffic)
    for number in range(5):
        first.another_user(f"worker {number}").send(pause=3 if cured and number == 1 else 0.05)


def run(scenario, family, cured):
    """The rows that there is something to do about, and the true bill."""
    traffic = Traffic(random.Random(f"{scenario.__name__} {family}"), FAMILIES[family])
    scenario(traffic, cured)
    for each in traffic.exchanges:
        if family == "automatic claude":
            each.body["cache_control"] = {"type": "ephemeral"}
        elif family == "gpt-5.6":
            marker = '"cache_control": {"type": "ephemeral"}', '"prompt_cache_breakpoint": {"mode": "explicit"}'
            each.body = json.loads(json.dumps(each.body).replace(*marker))
    return costly_rows(play(traffic).summary().account), sum(each.bill for each in traffic.cache.log)


@pytest.mark.parametrize(("scenario", "cause", "words", "family"), ADVICE)
def test_following_the_advice_ends_the_waste(scenario, cause, words, family):
    before, bill = run(scenario, family, cured=False)
    assert before[0].cause == cause
    assert words in row_cure(before[0])
    after, new_bill = run(scenario, family, cured=True)
    waste = sum(row.tokens for row in before)
    assert sum(row.tokens for row in after) <= LEFT * waste
    assert bill - new_bill >= SAVED * waste


def test_every_cause_with_a_cure_is_tried():
    assert {each.values[1] for each in ADVICE} == CAUSES.keys() - {"rounding", "unexplained"}


def test_twelve_hours_are_said_to_need_the_responses_api():
    rows, _ = run(lambda traffic, _: _pauses(traffic, 2_700, {}), "gpt-5.6", cured=False)
    assert "Only the Responses API" in row_cure(rows[0])


def test_a_longer_lifetime_is_not_advised_where_it_would_cost_more():
    def one_pause(traffic, cured):
        agent = agent_of(traffic)
        agent.ttl = "1h" if cured else None
        talk(agent, requests=1)
        talk(agent, requests=1, pause=900)
        talk(agent, requests=12)

    (rows, bill), (_, with_an_hour) = (run(one_pause, "opus-5", cured) for cured in (False, True))
    assert "would have cost" in row_cure(rows[0])
    assert with_an_hour > bill
