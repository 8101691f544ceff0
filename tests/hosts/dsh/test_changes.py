"""Each change is made in the real host, and asked about two turns later through its inspect tool."""

import json
import shutil

import pytest

from provenance.cli.demo.model import ToolCall
from provenance.report.schema import Report

from .host import ADVISORY, CURRENT, MODELS, PYTHON, Host, read, tool_results

SKILL = "---\nname: {}\ndescription: Does the job.\n---\nSteps.\n"


@pytest.fixture(scope="module", params=MODELS)
def running(request, tmp_path_factory):
    with Host(tmp_path_factory.mktemp("host")) as host:
        host.write("AGENTS.md", "Run the tests.")
        for folder in "ab":
            host.write(f"{folder}/AGENTS.md", f"Rules for {folder}.")
            host.write(f"{folder}/code.py", "print(1)\n" * 300)
        host.write(".dsh/skills/first/SKILL.md", SKILL.format("first"))
        host.install("--with-inspect-tool")
        host.model_name = request.param
        yield host.start(request.param)


@pytest.fixture
def host(running, request):
    running.session = request.node.originalname
    running.model.cache.evict()
    running.act("tool", name="probe", description="Probes.")
    running.turn()
    return running


def later(host):
    """The changes found, two turns on."""
    host.turn()
    host.turn()
    return [each for each in host.findings() if each["kind"] not in ("cache_missed", *ADVISORY)]


def only(host, **expected):
    (found,) = later(host)
    assert expected.items() <= found.items(), found
    return found


def reroute(host, **route):
    host.run(
        f"""ctx.on('agent/request', async (step, next) =>
             ({{ ...(await next()), ...(step.agent === agent ? {json.dumps(route)} : {{}}) }}))"""
    )


def test_no_change(host):
    assert later(host) == [] == host.findings()
    assert host.slash().startswith("Nothing changed in request 7 (")
    assert host.report("explain")["cache"]["verdict"]["value"] == "reused"


def test_every_row_of_the_report(host):
    report = host.report()
    Report.model_validate(report)
    current, sent = report["requests"]["current"], host.sent()[-2]
    assert (current["provider"]["value"], current["model"]["value"]) == ("deepseek-official", host.model_name)
    assert current["toolNames"]["value"] == [each.get("function", each)["name"] for each in sent["tools"]]
    assert current["flags"]["value"]["maxTokens"] == sent["max_tokens"]
    assert current["systemPresent"]["value"] is True and current["contextWindow"]["value"] > 100_000
    assert current["agentsSources"]["value"] == {"workspace-root": 1, "workspace-nested": 0, "outside-workspace": 0}
    assert current["toolOwners"]["status"] == report["plugins"]["contributionMapping"]["status"] == "Unavailable"
    assert current["contextBreakdown"]["toolsTokens"]["value"] > 1_000
    assert report["requests"]["comparison"]["estimatedTokenDelta"]["value"] > 0
    assert report["tokens"]["pressureTokens"]["value"] == report["cache"]["promptTokens"]["value"]
    assert report["tokens"]["projectedTokens"]["status"] == "Estimated"
    assert report["plugins"]["entries"]["value"]["package"] > 50
    skills = host.report(section="skills")["skills"]
    assert {"name": "first", "sourceCategory": "project-dsh", "providerCategory": "filesystem"} in skills["entries"][
        "value"
    ]
    assert skills["complete"]["value"] is True


def test_the_plugin_inventory(host):
    entries = host.query("report", section="plugins")["plugins"]["entries"]["value"]
    assert [each["order"] for each in entries] == list(range(len(entries)))
    kinds = {(each["moduleKind"], each["enabled"], each["fiberPhase"]) for each in entries}
    assert {("package", True, "active"), ("package", False, None), ("file-url", True, "active")} <= kinds


def test_plan_mode(host):
    host.slash("/plan")
    only(host, kind="system_changed", detail="text", sections=["plan:policy"], request=2)
    assert [each["cause"] for each in host.findings() if each["kind"] == "cache_missed"] == ["changed"]


def test_a_tool_added_then_an_error_and_a_retry(host):
    host.act("tool", name="deploy", description="Deploys.")
    host.turn(500)
    assert len(host.sent()) == 3
    text = host.slash()
    assert "equest 2 (" in text and "tool deploy was added" in text.splitlines()[0]
    deferred = any(each.get("defer_loading") for each in host.sent()[-1]["tools"])
    assert deferred == (CURRENT and host.model_name == "deepseek-flash") == ("paid twice" not in text)
    only(host, kind="tool_added", name="deploy", request=2, times=1)
    assert len(host.ask("explain")) < 1_500
    host.act("tool", name="deploy")


def test_a_description_changed(host):
    host.act("tool", name="probe", description="Probes harder.")
    only(host, kind="tool_changed", name="probe", detail="description")


def test_a_tool_removed(host):
    host.act("tool", name="probe")
    only(host, kind="tool_removed", name="probe")


def test_a_model_switch(host):
    reroute(host, model="deepseek-v4-pro")
    kinds = [each["kind"] for each in later(host)]
    assert kinds[0] == "model_changed" and set(kinds) <= {"model_changed", "system_changed"}  # the prompt may name it
    assert host.sent()[-1]["model"] == "deepseek-v4-pro"


def test_a_setting(host):
    reroute(host, temperature=0.5)
    only(host, kind="setting_changed", name="temperature")


def test_a_provider_switch(host):
    reroute(host, provider="nowhere")
    host.say("Go on.", session=host.session)
    assert "provider changed" in host.slash()


def test_agents_md_edited(host):
    host.write("AGENTS.md", "Run the tests, and the linter.")
    only(host, kind="instructions_changed", action="replaced", category="workspace-root")


def test_nested_agents_md_twice_and_dropped_by_compaction(host):
    host.turn(read("a/code.py"))
    only(host, kind="instructions_changed", action="added", category="workspace-nested", times=1)
    host.turn(read("b/code.py"))
    only(host, kind="instructions_changed", action="added", category="workspace-nested", times=2)
    assert host.report()["requests"]["current"]["agentsSources"]["value"]["workspace-nested"] == 2
    host.slash("/compact")
    assert [(each["kind"], each.get("action")) for each in later(host)[1:]] == [
        ("compacted", None),
        ("instructions_changed", "dropped"),
    ]
    assert "Rules for a." not in json.dumps(host.sent()[-1])
    assert host.report()["requests"]["current"]["agentsSources"]["value"]["workspace-nested"] == 0


def test_agents_md_outside_the_workspace(host):
    path = host.home / ".dsh" / "AGENTS.md"
    path.write_text("Be brief.")
    only(host, kind="instructions_changed", action="added", category="outside-workspace")
    path.unlink()
    assert later(host)[-1]["action"] == "removed"


def test_a_skill_added(host):
    host.write(".dsh/skills/second/SKILL.md", SKILL.format("second"))
    host.run(
        """for (let tries = 0; tries < 200; tries += 1) {
             const { skills } = await ctx.get('skills').snapshot({ cwd: agent.session.header.cwd, scope: agent });
             if (skills.some((skill) => skill.name === 'second')) return;
             await new Promise((resolve) => setTimeout(resolve, 50));
           }"""
    )
    only(host, kind="skills_changed", added=["second"], removed=[])
    shutil.rmtree(host.workspace / ".dsh/skills/second")
    host.run("await new Promise((resolve) => setTimeout(resolve, 1000))")


def test_a_subagent_has_its_own_state_which_goes_with_it(host):
    query = {"platform": "host", "provider": "ContextProvenance", "method": "report"}
    host.model.script("other", ToolCall("cordis_inspect_query", query))
    seen = len(host.model.requests)
    wait = {} if CURRENT else {"run_in_background": False}
    host.turn(ToolCall("subagent", {"description": "Look", "prompt": "Look around.", **wait}))
    assert later(host) == []
    (*_, last) = (
        body for route, body in list(host.model.requests)[seen:] if route != host.session and body.get("tools")
    )
    own = json.loads(tool_results(last)[0])["data"]
    assert (own["requests"]["current"]["ordinal"]["value"], own["findings"]) == (1, [])
    assert own["conversation"] != host.report()["conversation"]
    op = json.dumps({"op": "command", "agent": own["conversation"]})
    assert host.run(f"return {PYTHON}.call({json.dumps(op)}).answer") == "No request yet."


def verdicts(host):
    return {each["verdict"] for each in host.findings() if each["kind"] == "cache_missed"}


def test_a_tool_that_comes_back_breaks_the_prefix(host):
    for description in (None, "Probes."):
        host.act("tool", name="probe", description=description)
        host.turn()
    assert verdicts(host) == {"broken"}


def test_removing_a_late_tool_breaks_where_it_was_announced(host):
    for description in ("Deploys.", None):
        host.act("tool", name="deploy", description=description)
        host.turn(text="Many words. " * 1_000)
        host.turn(text="Many words. " * 1_000)
    assert verdicts(host) == {"broken"}


def test_an_appended_prompt_that_is_folded_in_is_no_lost_message(host):
    host.slash("/plan")
    host.turn()
    reroute(host, model="deepseek-v4-pro")
    assert {each["kind"] for each in later(host)} == {"system_changed", "model_changed"}


def test_a_folder_with_a_dollar_is_in_the_workspace(host):
    host.write("$id/AGENTS.md", "Rules for routes.")
    host.write("$id/page.py", "print(1)")
    host.turn(read("$id/page.py"))
    only(host, kind="instructions_changed", category="workspace-nested")
