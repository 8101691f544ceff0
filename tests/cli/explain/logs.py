"""Made-up logs in the command's own form, with usage from a simulated cache."""

import json
from functools import cache

from ...builders.bodies import MARKER, assistant, text, tool, user
from ...simulator import MarkerCache, PrefixCache

START = 1_790_000_000
SUMMARY = ("--summary", "--json")
RULES = "PRIVATE rules: keep each change small, and report what failed. " * 150


def lines(items):
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items)


def history(turns, topic="a"):
    said = [user(f"PRIVATE question on {topic}. " * 20)]
    for turn in range(turns):
        said += [assistant(f"Answer {turn} on {topic}. " * 60), user(f"Question {turn} on {topic}. " * 20)]
    return said


def claude(turns, system=RULES, topic="a", marker=MARKER):
    *earlier, last = (message | {"content": [text(message["content"])]} for message in history(turns, topic))
    last["content"][0] |= marker
    prompt = {"system": [text(system, **marker)], "messages": [*earlier, last]}
    return {"model": "claude-sonnet-4-5", "max_tokens": 99, "tools": [tool("anthropic", "read")], **prompt}


def gpt(turns, system=RULES, topic="a"):
    messages = [{"role": "system", "content": system}, *history(turns, topic)]
    return {"model": "gpt-5", "tools": [tool("openai-chat", "read")], "messages": messages}


def clock(turn):
    return f"时间 09:{turn:02}. {RULES}"


def served(bodies, cache, gap=10, conversation="c", start=START):
    times = [start + gap * index for index in range(len(bodies))]
    return [
        {"request": body, "usage": cache.serve(body, at), "at": at, "conversation": conversation}
        for body, at in zip(bodies, times, strict=True)
    ]


@cache
def clock_log(make=claude):
    """Four requests, each with another time at the top of its system prompt."""
    return served([make(turn, clock(turn)) for turn in range(4)], MarkerCache() if make is claude else PrefixCache())


def without(key, items):
    return [{name: value for name, value in item.items() if name != key} for item in items]


def found(report):
    return [(each["value"]["kind"], each["value"]["times"]) for each in report["findings"]]


def figures(summary):
    """The account without its labels, which name the hook."""
    account = summary["account"]
    totals = [account[key]["value"] for key in ("requests", "promptTokens", "readTokens", "newTokens")]
    rows = [(row["cause"], row.get("by", {}).get("kind"), row["tokens"]) for row in account["paidAgain"]["value"]]
    return totals, rows
