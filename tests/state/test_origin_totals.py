"""The summary's origins, when many agents take turns."""

import pytest

from provenance import Observer
from provenance.state import origin_totals

from ..builders.bodies import body, chat, usage


def tool_tokens(ask_each_time):
    observer = Observer()
    for length in (1, 3, 5):
        for agent in ("plan", "code", "test"):
            request = body("openai-chat", chat(length), tools=[f"{agent}_read", f"{agent}_write"])
            observer.observe(agent, request, "openai-chat").usage(usage("openai-chat", 1_000 + 10 * length, 0))
            if ask_each_time:
                observer.summary()
    return {row.name: row.tokens for row in observer.summary().origins.value if row.origin == "tools"}


def test_each_agents_tools_get_their_own_tokens_whenever_the_summary_is_asked_for():
    found = tool_tokens(ask_each_time=False)
    assert len(found) == 6 and min(found.values()) > 100
    assert found == pytest.approx(tool_tokens(ask_each_time=True), abs=1)


def test_tools_that_wait_to_be_split_are_bounded(monkeypatch):
    monkeypatch.setattr(origin_totals, "_MAX_ROWS", 8)
    observer = Observer()
    for letter in "abcdefghijklmnopqrstuvwxyz":
        request = body("openai-chat", tools=[f"read_{letter}", f"write_{letter}"])
        observer.observe("c", request, "openai-chat").usage(usage("openai-chat", 1_000, 0))
        assert len(observer._registry.process.origins._unsplit) <= 6
    assert sum(row.tokens for row in observer.summary().origins.value) == 26_000
