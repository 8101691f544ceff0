"""Users and agents are kept apart, and nobody's change is missed."""

import asyncio
import gc

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from openai import DefaultAsyncHttpxClient, DefaultHttpxClient

from provenance.hosts.http import attach
from provenance.hosts.langchain import ProvenanceCallback, inspect_tool, places
from provenance.testing import assert_stable_prefix

from ..checks import PROMPT, all_kinds, is_named, kinds, ordinal, question
from ..loopback import Reply, tool_then_text
from .agents import chat, config, inspecting, lookup


def in_turns(*streams):
    """Takes one item from each stream in turn."""
    streams = list(streams)
    while streams:
        streams = [each for each in streams if next(each, None) is not None]


@pytest.mark.parametrize("asynchronous", [False, True])
def test_interleaved_streams_keep_their_users(model, observer, asynchronous):
    model.script = inspecting
    agent, shown = create_agent(chat(model), [inspect_tool(observer)]), {}
    options = {"config": config(observer, None), "stream_mode": ["messages", "values"]}

    def stream(user):
        with observer.conversation(user):
            for item in agent.stream({"messages": [user]}, **options):
                shown[user] = item
                yield True

    async def stream_async(user):
        with observer.conversation(user):
            async for item in agent.astream({"messages": [user]}, **options):
                shown[user] = item
                yield True

    async def main():
        streams = [stream_async("ann"), stream_async("bob")]
        while streams:
            streams = [each for each in streams if await anext(each, None)]

    asyncio.run(main()) if asynchronous else in_turns(stream("ann"), stream("bob"))
    assert [ordinal(observer.report(user)) for user in ("ann", "bob")] == [2, 2]
    assert (len(observer.reports()), all_kinds(observer), observer.current_conversation) == (2, [], None)
    assert not any(last[1]["messages"][-2].text.startswith("Unavailable") for last in shown.values())


def test_an_empty_thread_id_is_no_id(model, observer):
    model.script = inspecting
    agent = create_agent(chat(model), [inspect_tool(observer)])
    for user in ("Ann.", "Bob."):
        result = agent.invoke({"messages": [user]}, config(observer, None) | {"metadata": {"thread_id": ""}})
        assert "has no id" in result["messages"][-2].text
    assert [is_named(report) for report in observer.reports()] == [False, False]


def test_the_inspect_tool_shows_nothing_where_no_model_was_observed(observer):
    observer.observe("t", {"model": "m", "messages": [], "tools": [{"name": "private"}]}, "anthropic")
    assert inspect_tool(observer).invoke({}, {"metadata": {"thread_id": "t"}}).startswith("Unavailable")


def test_users_without_ids_who_only_append(model, observer):
    model.script = tool_then_text
    agent = create_agent(chat(model), [lookup], system_prompt=PROMPT)
    histories = {user: ["Hi.", ("ai", "How can I help?")] for user in ("ann", "bob", "cyd")}
    for text in ("Hello.", "I am {}.", "Bye."):
        for user, history in histories.items():
            state = {"messages": [*history, text.format(user)]}
            histories[user] = agent.invoke(state, config(observer, None))["messages"]
    assert all_kinds(observer) == []


def two_nodes(first, second):
    graph = StateGraph(MessagesState).add_node("first", first).add_node("second", second)
    return graph.add_edge(START, "first").add_edge("first", "second").compile(InMemorySaver())


@pytest.mark.parametrize("node", ["first", "second"])
def test_an_agent_that_folds_its_history_into_its_prompt_is_still_compared(model, observer, node):
    def steady(state):
        chat(model).invoke([SystemMessage("Route it."), *state["messages"]])

    def folding(state):
        *earlier, latest = state["messages"]
        if len(earlier) < 4:
            return {"messages": [chat(model).invoke([SystemMessage("Help."), *earlier, latest])]}
        folded = SystemMessage("Help. So far: " + " ".join(each.text for each in earlier))
        return {"messages": [chat(model).invoke([folded, latest])]}

    app = two_nodes(folding, steady) if node == "first" else two_nodes(steady, folding)
    for turn in range(5):
        app.invoke({"messages": [question(turn)]}, config(observer))
    changes = [each.value for each in observer.report("t").findings if each.value.kind == "system_changed"]
    assert (sum(each.times for each in changes), {each.agent for each in changes}) == (3, {node})
    assert len(observer.reports()) == 2
    with pytest.raises(AssertionError):
        assert_stable_prefix(observer)


@pytest.mark.parametrize("tools", [[], [lookup]])
def test_so_is_one_whose_middleware_folds_it(model, observer, tools):
    @wrap_model_call
    def fold(request, handler):
        *earlier, latest = request.messages
        if len(earlier) < 4:
            return handler(request)
        folded = SystemMessage("Help. So far: " + " ".join(each.text for each in earlier))
        return handler(request.override(system_message=folded, messages=[latest]))

    agent = create_agent(chat(model), tools, system_prompt="Help.", middleware=[fold], checkpointer=InMemorySaver())
    for turn in range(5):
        agent.invoke({"messages": [question(turn)]}, config(observer))
    assert ordinal(observer.report("t")) == 5
    assert "system_changed" in kinds(observer.report("t"))


def test_a_node_with_two_models_keeps_them_apart(model, observer):
    def node(state):
        chat(model).invoke([SystemMessage(f"Is it safe? {PROMPT}"), state["messages"][-1]])
        return {"messages": [chat(model).bind_tools([lookup]).invoke([SystemMessage("Help."), *state["messages"]])]}

    app = two_nodes(node, lambda state: None)
    for turn in range(3):
        app.invoke({"messages": [question(turn)]}, config(observer))
    assert (ordinal(observer.report("t")), all_kinds(observer)) == (3, [])


def test_a_threads_report_covers_its_other_nodes(model, observer):
    def critic(state):
        chat(model).invoke([SystemMessage(f"It is 09:0{len(state['messages'])}. {PROMPT}"), *state["messages"]])

    app = two_nodes(create_agent(chat(model), system_prompt="Write.", name="writer"), critic)
    for turn in range(3):
        app.invoke({"messages": [question(turn)]}, config(observer))
    report = observer.report("t")
    assert {(each.value.kind, each.value.agent) for each in report.findings} == {
        ("system_changed", "second"),
        ("cache_missed", "second"),
    }
    assert report.account.requests.value == 6
    assert report.account.paidAgain.value[0].cause == "changed"
    assert "Nothing changed" not in str(report).splitlines()[0]


def test_an_agent_that_returns_after_a_handoff(model, observer):
    agents = {name: create_agent(chat(model), system_prompt=f"{name}. {PROMPT}", name=name) for name in ("a", "b")}
    messages = []
    for turn, name in enumerate("abab"):
        messages = agents[name].invoke({"messages": [*messages, question(turn)]}, config(observer))["messages"]
    assert all(each.value.request == 2 for each in observer.report("t").findings)


@pytest.mark.parametrize(
    ("kind", "before", "after", "finding"),
    [
        (SystemMessage, {}, {"__openai_role__": "developer"}, "system_changed"),
        (HumanMessage, {"name": "ann"}, {"name": "bob"}, "message_changed"),
        (AIMessage, {"audio": {"id": "a"}}, {"audio": {"id": "b"}}, "message_changed"),
        (AIMessage, {"audio": {"id": "a", "data": "x"}, "note": 1}, {"audio": {"id": "a"}, "parsed": object()}, None),
    ],
)
def test_additional_kwargs_count_where_they_are_sent(model, observer, kind, before, after, finding):
    for extra in (before, after):
        messages = [each("Hi.", additional_kwargs=extra if each is kind else {}) for each in KINDS]
        with observer.conversation("c"):
            chat(model).invoke(messages, config(observer))
    assert kinds(observer.report("c")) == ([finding] if finding else [])
    assert (model.sent[0] != model.sent[1]) == bool(finding)


KINDS = (SystemMessage, HumanMessage, AIMessage, HumanMessage)


@pytest.mark.parametrize("automatic", [False, True])
def test_history_that_the_server_holds_is_no_change(model, observer, automatic):
    model.script = lambda body: Reply(cache_counts=False)
    llm = chat(model, "openai-responses", use_previous_response_id=automatic, callbacks=[ProvenanceCallback(observer)])
    with observer.conversation("c"):
        answer = llm.invoke([SystemMessage("Help."), "One."])
        for text in ("Two.", "Three."):
            if automatic:
                answer = llm.invoke([SystemMessage(f"Never sent: {text}"), answer, text])
            else:
                answer = llm.invoke(text, previous_response_id=answer.response_metadata["id"])
    [report] = observer.reports()
    assert (ordinal(report), kinds(report)) == (3, [])
    assert report.requests.comparison.historyRewritten.status == "Unavailable"


def test_what_is_known_of_a_graph_goes_with_its_conversation(model, observer):
    gc.collect()
    before = len(places._threads)
    for thread in ("a", "b"):
        create_agent(chat(model)).invoke({"messages": ["Hi."]}, config(observer, thread))
    observer.forget("a")
    assert len(places._threads) == before + 1
    observer.close()
    assert len(places._threads) == before


def test_a_detached_callback_observes_nothing(model, observer):
    given = config(observer)
    agent = create_agent(chat(model), checkpointer=InMemorySaver())
    agent.invoke({"messages": ["One."]}, given)
    given["callbacks"][0].detach()
    agent.invoke({"messages": ["Two."]}, given)
    assert (len(model.sent), ordinal(observer.report("t"))) == (2, 1)


@pytest.mark.parametrize("mode", ["invoke", "stream", "ainvoke", "astream"])
def test_a_request_counts_once_however_many_layers_see_it(model, observer, mode):
    model.script = tool_then_text
    sync, asynchronous = attach(observer, DefaultHttpxClient()), attach(observer, DefaultAsyncHttpxClient())
    llm = chat(model, http_client=sync, http_async_client=asynchronous, callbacks=[ProvenanceCallback(observer)])
    run, state = getattr(create_agent(llm, [lookup]), mode), {"messages": ["Hello"]}

    async def main():
        if mode == "ainvoke":
            return await run(state, config(observer))
        return [each async for each in run(state, config(observer), stream_mode="messages")]

    asyncio.run(main()) if mode.startswith("a") else list(run(state, config(observer), stream_mode="messages"))
    assert [ordinal(report) for report in observer.reports()] == [2]
    assert observer.summary().account.requests.value == 2


def test_a_bare_request_during_a_stream_is_observed(model, observer):
    llm = chat(model, http_client=attach(observer, DefaultHttpxClient()))
    stream = llm.stream("Hello", config(observer))
    next(stream)
    with observer.conversation("bare"):
        llm.root_client.chat.completions.create(model="gpt-x", messages=[{"role": "user", "content": "Other"}])
    stream.close()
    assert ordinal(observer.report("bare")) == 1
    assert "closed" in observer.reports()[0].cache.promptTokens.note


def test_interleaved_event_streams_are_named_by_their_ids(model, observer):
    model.script = tool_then_text
    agent = create_agent(chat(model), [lookup], system_prompt=PROMPT)

    async def stream(user):
        async for event in agent.astream_events({"messages": [user]}, config(observer, user)):
            yield event

    async def main():
        streams = [stream("ann"), stream("bob")]
        while streams:
            streams = [each for each in streams if await anext(each, None)]

    asyncio.run(main())
    assert [ordinal(observer.report(user)) for user in ("ann", "bob")] == [2, 2]
    assert (len(observer.reports()), all_kinds(observer)) == (2, [])
