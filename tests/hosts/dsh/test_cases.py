"""What people really do, in the real host, held against the scripted cache's own record."""

import json
import sys
from pathlib import Path

import pytest

from provenance.cli.demo.cache import PrefixCache
from provenance.cli.demo.model import ToolCall
from provenance.hosts.dsh import report_of

from .host import CURRENT, MODELS, NO_TITLES, Host, read

FLASH, V4_FLASH = MODELS
current_only = pytest.mark.skipif(not CURRENT, reason="the 0.1 hosts lack the feature")
MCP = {"serverName": "tracker", "transport": "stdio", "command": sys.executable}
MCP["args"] = [str(Path(__file__).with_name("mcp_server.py"))]


def other_providers(url):
    def route(api):
        return {"apiKeyEnv": "DEEPSEEK_API_KEY", "api": api, "baseURL": url, "models": [{"id": "house-model"}]}

    providers = {"chat": route("openai-completions"), "messages": route("anthropic-messages")}
    return {"id": "llm-pi-ai", "config": {"providers": providers}}


def started(folder, model=V4_FLASH):
    host = Host(folder)
    host.write("code.py", "".join(f"total += price_of(item_{number})\n" for number in range(400)))
    return host.install().start(model, [NO_TITLES, other_providers(host.model.url)])


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with started(tmp_path_factory.mktemp("host")) as host:
        yield host


@pytest.fixture
def host(running, request):
    running.session = "".join(filter(str.isalnum, request.node.name))
    running.model.cache = PrefixCache()
    running.model.replies.clear()
    running.run("globalThis.undo = []")
    yield running
    running.run("for (const undo of globalThis.undo) await undo()")


def use(host, **route):
    """Sends this session's requests to another model or provider from now on."""
    host.run(
        f"""const reroute = async ({{ agent }}, next) => {{
              const {{ reasoningEffort, ...config }} = await next();
              return {{ ...config, ...(agent.session.id === '{host.session}' ? {json.dumps(route)} : {{}}) }};
            }};
            undo.push(ctx.on('agent/request', reroute, {{ prepend: true }}));"""
    )


def tick(host, minute):
    host.act("section", name="app:clock", text=f"The time is 09:{minute:02}.")


def account(result):
    return report_of(result).model_dump(mode="json")["account"]


def rows(result):
    return [row for row in account(result)["paidAgain"]["value"] if row["cause"] != "rounding"]


def findings(result, kind):
    return [each.value for each in report_of(result).findings if each.value.kind == kind]


def origins(result):
    listed = report_of(result).model_dump(mode="json")["origins"]["value"]
    return {(row["origin"], row.get("name")): row for row in listed}


def assert_true_to_the_cache(host, result, within=0.02, slack=64):
    record, found = host.model.cache.record, account(result)
    assert found["requests"]["value"] == len(record)
    assert found["promptTokens"]["value"] == sum(each.prompt for each in record)
    assert found["readTokens"]["value"] == sum(each.read for each in record)
    paid_again = sum(row["tokens"] for row in found["paidAgain"]["value"])
    assert paid_again == pytest.approx(sum(each.paid_again for each in record), rel=within, abs=slack)


@pytest.mark.parametrize("provider", ["chat", "messages"])
def test_a_total_miss_where_zero_is_left_out(host, provider):
    use(host, provider=provider, model="house-model", maxTokens=1000)
    host.turn()
    host.turn()
    host.run("undo.push(ctx.get('systemPrompt').section({ name: 'app:banner', order: -1e6, text: 'Be kind.' }))")
    result = host.turn()
    assert host.model.cache.record[-1].read == 0
    ((cause, by),) = [(row["cause"], row["by"]) for row in rows(result)]
    assert (cause, by["kind"], by["sections"]) == ("changed", "system_changed", ["app:banner"])
    assert_true_to_the_cache(host, result)


def test_a_route_that_leaves_zero_out_and_misses_from_the_start(host):
    use(host, provider="chat", model="house-model", maxTokens=1000)
    for minute in range(4):
        section = f"{{ name: 'app:banner', order: -1e6, text: 'It is 09:1{minute}.' }}"
        host.run(f"globalThis.remove = ctx.get('systemPrompt').section({section})")
        result = host.turn()
        host.run("globalThis.remove()")
    assert {each.read for each in host.model.cache.record} == {0}
    (row,) = rows(result)
    assert (row["cause"], row["times"], row["by"]["sections"]) == ("changed", 3, ["app:banner"])
    assert_true_to_the_cache(host, result)


@pytest.mark.parametrize("model", MODELS)
def test_a_clock_in_the_system_prompt(host, model):
    use(host, model=model)
    for minute in range(8):
        tick(host, minute)
        result = host.turn()
    (row,) = rows(result)
    assert (row["cause"], row["times"], row["by"]["sections"]) == ("changed", 7, ["app:clock"])
    assert_true_to_the_cache(host, result, within=0.05)
    first_line = host.slash().splitlines()[0]
    assert "paid twice" in first_line and "app:clock" in first_line


def test_a_permission_changed(host):
    host.turn()
    host.slash("/permission read-only")
    result = host.turn()
    assert [each.sections for each in findings(result, "context_changed")] == [["sandbox:policy"]]
    assert "sandbox:policy" in host.slash().splitlines()[0] and rows(result) == []
    assert origins(result)["injected", "sandbox:policy"]["grown"] > 0


def test_a_plugin_that_injects_context_at_each_turn(host):
    text = "() => `${++turns} tickets are open. `.repeat(40)"
    host.run(
        f"let turns = 0; undo.push(ctx.get('systemPrompt').context({{ name: 'app:tickets', order: 5, text: {text} }}))"
    )
    for _ in range(4):
        result = host.turn()
    assert [(each.sections, each.times) for each in findings(result, "context_changed")] == [(["app:tickets"], 3)]
    assert 600 < origins(result)["injected", "app:tickets"]["tokens"] < 1_200


def test_a_plugin_that_injects_messages_of_its_own_kind(host):
    host.turn()
    for count in (3, 4):
        message = {"content": [{"type": "text", "text": f"{count} alerts. " * 100}], "source": {"kind": "alerts"}}
        host.run(f"agent.inject((await load('@deepseek-ai/dsh-llm')).createUserMessage({json.dumps(message)}))")
        result = host.turn()
    assert [(each.sections, each.times) for each in findings(result, "context_changed")] == [(["alerts"], 2)]
    assert origins(result)["injected", "alerts"]["tokens"] > 400


def test_a_model_switch(host):
    host.turn()
    use(host, model="deepseek-v4-pro")
    result = host.turn()
    assert rows(result)[0]["by"]["kind"] == "model_changed"
    assert f"from {V4_FLASH} to deepseek-v4-pro" in host.slash().splitlines()[0]
    assert_true_to_the_cache(host, result)


def test_compact_says_what_it_freed_and_what_it_cost(host):
    host.turn(read("code.py"))
    host.turn()
    host.slash("/compact")
    result = host.turn()
    *_, before, summariser, after = host.model.cache.record
    ledger = report_of(result).compaction.ledger.value
    assert ledger.freedTokens == pytest.approx(before.prompt - after.prompt, abs=100)
    assert_true_to_the_cache(host, result, slack=128)
    text = host.slash()
    assert f"{ledger.freedTokens:,}" in text and f"{summariser.prompt:,}" in text and "losing" not in text.lower()


@pytest.mark.parametrize("tool", ["subagent", "subagent_fork"])
def test_a_child_that_breaks_the_cache_five_times(host, tool):
    host.run(
        """let version = 0, remove;
           const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] };
           const execute = async (_, { agent }) => {
             remove?.();
             const section = { name: 'app:step', order: 50, text: `Step ${++version}.` };
             remove = agent.ctx.get('systemPrompt').section(section);
             return 'Done.';
           };
           const parameters = { type: 'object' };
           undo.push(ctx.get('tools').register({ name: 'step', description: 'Steps.', parameters, output, execute }));
           globalThis.gone = new Promise((done) => undo.push(ctx.on('agent/disposed', done))).then(() => true);"""
    )
    host.turn()
    host.model.script("other", *(ToolCall("step", {"number": number}) for number in range(5)))
    host.turn(ToolCall(tool, {"description": "Look", "prompt": "Look around."}))
    host.run("await globalThis.gone; await agent.whenIdle()")
    result = host.turn()
    broke = [row for row in rows(result) if row.get("by", {}).get("sections") == ["app:step"]]
    assert sum(row["times"] for row in broke) == 5
    assert {each.agent for each in findings(result, "system_changed")} == {"fork" if "fork" in tool else "subagent"}
    assert "paid twice" in host.slash().splitlines()[0]
    assert account(result)["promptTokens"]["value"] == sum(each.prompt for each in host.model.cache.record)


@pytest.mark.parametrize("model", MODELS)
def test_a_long_session_with_an_mcp_server(host, model):
    use(host, model=model)
    tick(host, 0)
    host.turn(read("code.py"))
    tick(host, 1)
    earlier = rows(host.turn())
    host.run(
        f"""const fiber = await ctx.plugin(await load('@deepseek-ai/dsh-mcp-client'), {json.dumps(MCP)});
            undo.push(() => fiber.dispose());
            const pause = () => new Promise((done) => setTimeout(done, 50));
            while (!ctx.get('tools').get('mcp__tracker__queue_36')) await pause();"""
    )
    result = host.turn()
    assert earlier[0] in rows(result) and len(findings(result, "system_changed")) >= 1
    assert [each.count for each in findings(result, "tool_added") if "mcp__tracker" in each.names] != []
    (line,) = [line for line in host.slash().splitlines()[1:] if "added" in line and "tracker" in line]
    assert "mcp__tracker" in line and "queue" not in line

    for turn in range(12):
        if turn in (3, 9):
            tick(host, turn)
        if turn == 5:
            host.model.cache.evict()
        if turn == 7:
            host.slash("/compact")
        result = host.turn(*(ToolCall(f"mcp__tracker__queue_{step}", {"key": f"T-{turn}"}) for step in range(4)))
    assert len(host.model.cache.record) >= 60
    assert_true_to_the_cache(host, result)
    assert origins(result)["tools", "mcp__tracker"]["tokens"] > 3_000


@current_only
def test_a_resumed_session_is_compared_with_the_hosts_log(tmp_path):
    with started(tmp_path) as host:
        for host.session in ("same", "more"):
            host.turn(read("code.py"))
        host.session = "pause"
        host.run("globalThis.now = Date.now; Date.now = () => now() - 5 * 86_400_000")  # the log's clock
        host.turn()
        host.run("Date.now = now")
        tick(host, 1)
        host.session = "clock"
        host.turn()
        host.harness.close()
        host.model.cache.record.clear()
        host.start(V4_FLASH, [NO_TITLES])

        host.session = host.harness.resume_session("same").id
        result = host.turn()
        assert report_of(result).findings == [] and report_of(result).cache.verdict.value == "reused"
        assert_true_to_the_cache(host, result)

        host.model.cache.record.clear()
        host.act("tool", name="deploy", description="Deploys.")
        host.session = host.harness.resume_session("more").id
        result = host.turn()
        (row,) = rows(result)
        assert (row["by"]["kind"], row["by"]["name"]) == ("tool_added", "deploy") and row["tokens"] > 5_000
        assert_true_to_the_cache(host, result)
        assert "Before this run" in host.slash()

        # The pause is known from the log, too.
        host.session = host.harness.resume_session("pause").id
        host.model.cache.evict()
        (row,) = rows(host.turn())
        assert row["cause"] == "expired" and row["pauseSeconds"] == pytest.approx(5 * 86_400, abs=600)

        # The log has no sections, but the one that changed can be told from the others.
        host.act("tool", name="deploy")
        tick(host, 2)
        host.session = host.harness.resume_session("clock").id
        assert [row["by"]["sections"] for row in rows(host.turn())] == [["app:clock"]]
