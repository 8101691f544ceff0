"""Users and agents are kept apart, and nobody's change is missed."""

import asyncio
from dataclasses import replace

import httpx2
import pytest
from pydantic_ai import Agent, ModelHTTPError, RunContext
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import ModelMessagesTypeAdapter

from provenance.hosts.http import attach
from provenance.hosts.pydantic_ai import ProvenanceCapability

from ..checks import PROMPT, all_kinds, is_named, kinds, ordinal, question
from ..loopback import Reply, history, tool_then_text
from .agents import cancel, lookup, served


def inspecting(body):
    return Reply() if history(body)[-1]["role"] == "tool" else Reply("", [("context_provenance", {})])


def personal_agent(model, observer):
    """Each user has a tool that is named after them."""

    async def personal(ctx, tool):
        return replace(tool, name=f"only_{ctx.prompt}_")

    model.script = inspecting
    capabilities = [ProvenanceCapability(observer, inspect_tool=True), ProcessHistory(lambda messages: messages)]
    agent = Agent(served(model), capabilities=capabilities)
    agent.tool_plain(prepare=personal)(cancel)
    return agent


def shown(result):
    return result.all_messages()[-2].parts[0].content


@pytest.mark.parametrize("seed_id", [None, "onboarding"])
@pytest.mark.parametrize("how", ["in turn", "at once", "from JSON", "as a Conversation"])
def test_users_seeded_from_one_history(model, observer, how, seed_id):
    agent, users = personal_agent(model, observer), ("ann", "bob", "cyd")

    async def main():
        seed = await agent.run("seed", conversation_id=seed_id)
        start = {"message_history": seed.all_messages()}
        if how == "from JSON":
            start = {"message_history": ModelMessagesTypeAdapter.validate_json(seed.all_messages_json())}
            observer.close()  # as in another process
        elif how == "as a Conversation":
            start = {"conversation": seed.conversation}
        runs = [agent.run(user, **start) for user in users]
        results = await asyncio.gather(*runs) if how == "at once" else [await run for run in runs]
        return [await agent.run(user, message_history=old.all_messages()) for user, old in zip(users, results)]  # noqa: B905

    results = asyncio.run(main())
    assert sum("has no id" in shown(result) for result in results) == 2
    assert not any("only_" in observer.report(result.conversation_id).model_dump_json() for result in results)
    named = [report.model_dump_json() for report in observer.reports() if is_named(report)]
    for text in (*named, *map(shown, results)):
        assert sum(f"only_{user}_" in text for user in users) <= 1
    for user, result in zip(users, results, strict=True):
        assert not any(f"only_{other}_" in shown(result) for other in users if other != user)


def test_seeded_users_who_only_append_have_no_finding(model, observer):
    agent = Agent(served(model), instructions=PROMPT, capabilities=[ProvenanceCapability(observer)])

    async def main():
        histories = [(await agent.run("Welcome.")).all_messages()] * 4
        for turn in range(3):
            runs = [agent.run(f"{user}: {turn}", message_history=each) for user, each in enumerate(histories)]
            histories = [result.all_messages() for result in await asyncio.gather(*runs)]

    asyncio.run(main())
    assert (all_kinds(observer), observer.summary().account.requests.value) == ([], 13)


def test_an_ordinary_conversation_survives_a_side_run_a_failure_and_a_window(model, observer):
    capabilities = [ProvenanceCapability(observer)]
    agent = Agent(served(model), name="main", instructions=PROMPT, capabilities=capabilities)
    titler = Agent(served(model), name="titler", instructions="Give a title.", capabilities=capabilities)

    async def main():
        first = await agent.run("One.")
        await titler.run("Title?", message_history=first.all_messages())
        model.script = lambda body: Reply(status=400)
        with pytest.raises(ModelHTTPError):
            await agent.run("Two.", message_history=first.all_messages())
        model.script = lambda body: Reply()
        second = await agent.run("Two.", message_history=first.all_messages())
        await agent.run("Three.", message_history=second.new_messages())
        return observer.report(first.conversation_id)

    report = asyncio.run(main())
    assert all(is_named(each) for each in observer.reports())
    assert [each.value.kind for each in report.findings if each.value.agent == "main"] == ["messages_removed"]


def test_after_a_regenerated_answer_the_id_gives_no_all_clear(model, observer):
    agent = Agent(served(model), capabilities=[ProvenanceCapability(observer)])

    async def main():
        first = await agent.run("One.")
        await agent.run("Two.", message_history=first.all_messages())
        assert "Nothing changed" in str(observer.report(first.conversation_id))
        return await agent.run("Two.", message_history=first.all_messages())

    report = observer.report(asyncio.run(main()).conversation_id)
    assert str(report).startswith("Unavailable") and "conversation_id=" in str(report)
    assert [ordinal(each) for each in observer.reports()] == [2, 1]


def test_an_id_that_the_caller_gives_is_trusted(model, observer):
    agent = Agent(served(model), capabilities=[ProvenanceCapability(observer)])

    async def main():
        first = await agent.run("One.", conversation_id="c")
        for text in ("Two.", "Two, edited."):
            await agent.run(text, message_history=first.all_messages(), conversation_id="c")

    asyncio.run(main())
    assert (ordinal(observer.report("c")), kinds(observer.report("c"))) == (3, ["message_changed"])


def test_an_empty_id_is_no_id(model, observer):
    agent = personal_agent(model, observer)

    async def main():
        return [await agent.run(user, conversation_id="") for user in ("ann", "bob")]

    assert all("has no id" in shown(result) for result in asyncio.run(main()))
    assert all_kinds(observer) == []


def test_generators_name_their_own_runs_and_no_later_one(model, observer):
    agent = personal_agent(model, observer)

    async def stream(user):
        with observer.conversation(user):
            result = await agent.run(user)
            yield result
            async with agent.run_stream(user, message_history=result.all_messages()) as streamed:
                await streamed.get_output()
            yield streamed

    async def main():
        ann, bob = stream("ann"), stream("bob")
        results = [await anext(each) for each in (ann, bob, ann, bob)]
        return [*results, await agent.run("cyd")]

    *results, third = asyncio.run(main())
    assert [ordinal(observer.report(each)) for each in ("ann", "bob", third.conversation_id)] == [4, 4, 2]
    assert not any(shown(result).startswith("Unavailable") for result in (*results, third))
    assert all_kinds(observer) == []


def test_interleaved_event_streams_are_named_by_their_ids(model, observer):
    agent = personal_agent(model, observer)

    async def stream(user):
        async with agent.run_stream_events(user, conversation_id=user) as events:
            async for event in events:
                yield event

    async def main():
        streams = [stream("ann"), stream("bob")]
        while streams:
            streams = [each for each in streams if await anext(each, None)]

    asyncio.run(main())
    for user in ("ann", "bob"):
        report = observer.report(user)
        assert (ordinal(report), f"only_{user}_" in report.requests.current.toolNames.value) == (2, True)


def test_a_subagents_fault_is_in_its_parents_report(model, observer):
    model.script = tool_then_text
    capabilities = [ProvenanceCapability(observer)]
    helper = Agent(served(model), name="helper", tools=[lookup], capabilities=capabilities)
    helper.instructions(lambda: f"It is 09:0{len(model.sent)}. {PROMPT}")
    agent = Agent(served(model), capabilities=capabilities)

    @agent.tool(name="lookup")
    async def research(ctx: RunContext, key: str) -> str:
        return (await helper.run(question(0), conversation_id=ctx.conversation_id)).output

    report = observer.report(asyncio.run(agent.run("Hello")).conversation_id)
    assert (report.findings[0].value.kind, report.findings[0].value.agent) == ("system_changed", "helper")
    assert report.account.requests.value == 4


def test_a_detached_capability_observes_nothing(model, observer):
    model.script = tool_then_text
    capability = ProvenanceCapability(observer)
    agent = Agent(served(model), capabilities=[capability])
    agent.tool_plain(name="lookup")(lambda key: capability.detach())

    async def main():
        await agent.run("In the middle of a run.")
        await agent.run("Later.")

    asyncio.run(main())
    assert (len(model.sent), [ordinal(report) for report in observer.reports()]) == (4, [1])


@pytest.mark.parametrize("stream", [False, True])
def test_a_request_counts_once_however_many_layers_see_it(model, observer, stream):
    model.script = tool_then_text
    llm = served(model, client=attach(observer, httpx2.AsyncClient(verify=False)))
    agent = Agent(llm, tools=[lookup], capabilities=[ProvenanceCapability(observer)])

    async def drain(context, events):
        async for _ in events:
            pass

    asyncio.run(agent.run("Hello", event_stream_handler=drain if stream else None))
    assert [ordinal(report) for report in observer.reports()] == [2]
    assert observer.summary().account.requests.value == 2
