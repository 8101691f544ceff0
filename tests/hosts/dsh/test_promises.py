import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from .host import MODELS, PYTHON, Host, read

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def conversation(tmp_path, flags, model=MODELS[0]):
    """What the model is sent in a fixed conversation. With no flags at all, the plugin is not installed."""
    shutil.rmtree(tmp_path / "run", ignore_errors=True)
    with Host(tmp_path / "run") as host:
        host.write("AGENTS.md", "Be brief.")
        host.write("a.py", "print(1)\n" * 500)
        if flags is not None:
            host.install(*flags)
        host.start(model, [{"id": "session-title-llm", "disabled": True}])
        host.turn(read("a.py"))
        host.act("tool", name="deploy", description="Deploys.")
        host.turn()
        host.slash("/compact")
        host.turn()
        # The host's own event log rides along, with its times and random ids.
        sent = [(route, body | {"dsh_session_log": None}) for route, body in host.model.requests]
        return [(route, json.dumps(body)) for route, body in sent]


@pytest.mark.parametrize("model", MODELS)
def test_the_model_is_sent_the_same_with_and_without_the_plugin(tmp_path, model):
    without = conversation(tmp_path, None, model)
    assert len(without) == 5 and conversation(tmp_path, [], model) == without


@linux
def test_python_runs_in_the_hosts_process_and_leaves_it_as_it_was(tmp_path):
    seen = []
    for installed in (False, True):
        with Host(tmp_path / str(installed)) as host:
            if installed:
                host.install()
            host.start().turn()
            process = Path(f"/proc/{host.pid}")
            assert ("libpython" in (process / "maps").read_text()) == installed
            children = "".join(path.read_text() for path in process.glob("task/*/children")).split()
            signals = re.findall(r"Sig(?:Ign|Cgt):.*", (process / "status").read_text())
            environment = host.run("return Object.keys(process.env).sort()")
            seen.append((len(children), signals, environment))
    assert seen[0] == seen[1]


def test_markers_reach_no_report_or_log(tmp_path):
    with Host(tmp_path / "MARKER-folder") as host:
        host.write("MARKER-dir/AGENTS.md", "MARKER rules")
        host.write("MARKER-dir/MARKER.py", "MARKER = 48213\n" * 300)
        host.write(".dsh/skills/one/SKILL.md", "---\nname: one\ndescription: MARKER skill\n---\nMARKER\n")
        host.install("--with-inspect-tool")
        (host.profile / "own").mkdir()
        (host.profile / "own/package.json").write_text("{}")
        (host.profile / "own/MARKER.mjs").write_text("export function apply() {}")
        (host.profile / "cordis.patch.yml").write_text('- insert: [{id: MARKER-id, name: "./own/MARKER.mjs"}]')
        host.start()
        for step in range(2):
            host.act("tool", name="probe", description=f"MARKER description {step}")
            host.act("section", name="/MARKER/section", text=f"MARKER prompt {step}")
            host.turn(read("MARKER-dir/MARKER.py"), "MARKER answer", text="Edit src/MARKER.py, MARKER_function")
        host.model.script("compaction", "MARKER summary")
        host.slash("/compact")
        answers = [
            host.ask(),
            host.ask("explain"),
            host.ask(section="skills"),
            host.ask(section="plugins"),
            host.slash(),
        ]
        assert "tool_changed" in answers[0] and "<withheld>" in answers[1] and "last summary" in answers[-1]
        assert "MARKER" not in "".join([*answers, *host.harness.client._stderr_lines])


def test_the_strictest_install(host):
    host.install("--with-inspect-tool", "--no-names", "--findings", "0")
    host.start().turn()
    host.act("tool", name="deploy", description="Deploys.")
    host.turn()
    assert "tool <withheld> was added" in host.slash()
    answer = host.ask()
    assert json.loads(answer)["data"]["findings"] == [] and "deploy" not in answer and "deepseek" not in answer


def test_a_failing_service_degrades_only_its_own_field(host):
    host.install("--with-inspect-tool")
    host.start().turn()
    host.run(
        """const fail = () => { throw new Error('MARKER'); };
           ctx.get('skills').snapshot = async () => fail();
           ctx.get('loader').entries = fail;
           ctx.get('sessionProjections').snapshot = fail;"""
    )
    report = host.query("report")
    assert {
        report["skills"]["status"],
        report["plugins"]["entries"]["status"],
        report["tokens"]["toolsTokens"]["status"],
    } == {"Unavailable"}
    assert report["requests"]["current"]["model"]["status"] == "Observed" and "MARKER" not in json.dumps(report)


def test_no_answer_is_large_enough_to_be_spilled(host):
    host.install("--with-inspect-tool")
    host.start().turn()
    for number in range(600):
        host.act("tool", name=f"tool_{number}_{'x' * 50}", description="Does.")
    host.turn()
    sizes = [len(json.dumps({"data": host.query(method)}, indent=2)) for method in ("report", "explain")]
    assert 10_000 < sizes[0] < 45_000 and sizes[1] < 8_192


def test_unloading_forgets_and_reloading_observes_again(host):
    host.install()
    host.start().turn()
    host.act("tool", name="deploy", description="Deploys.")
    host.turn()
    assert "deploy" in host.slash()
    host.reload()
    assert host.run(f"""return {PYTHON}.call('{{"op": "command", "agent": 1}}').answer""") == "No request yet."
    host.turn()
    host.turn()
    assert host.slash().startswith("Nothing changed in request 2 (")


def test_a_users_own_row_does_not_undo_the_strict_settings(host):
    host.install("--no-names")
    host.start(patches=[{"id": "context-provenance", "config": {"findings": 8}}]).turn()
    host.act("tool", name="deploy", description="Deploys.")
    host.turn()
    assert "tool <withheld> was added" in host.slash()
