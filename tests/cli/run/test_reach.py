"""Which programs the hook reaches, and that all their processes make one account."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.hosts.loopback import Reply

from .conftest import AGENT, BARE, GATE, HERE, JSON, NODE_AGENT, needs_node


def test_a_pipx_script_is_observed_and_its_children_get_the_variables_that_it_ignores(run, truthful):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", run.folder / "bare"], check=True)
    script = run.folder / "tool"
    script.write_text(
        f"#!{run.folder}/bare/bin/python -E\nimport os, runpy, sys\nrunpy.run_path({AGENT!r}, run_name='__main__')\n"
        "print(sys.flags.optimize, os.environ['PYTHONOPTIMIZE'], '/elsewhere' in sys.path, os.environ['PYTHONPATH'])"
    )
    script.chmod(0o755)
    run.environment |= {"PYTHONOPTIMIZE": "1", "PYTHONPATH": "/elsewhere"}
    result = run(*JSON, script)
    assert result.stdout.startswith("0 1 False ") and result.stdout.endswith(":/elsewhere\n")
    assert "provenance:" not in result.stderr
    truthful.assert_agrees(run.summary(), fault=True)


def test_a_launcher_that_puts_its_own_sitecustomize_first_keeps_it(run, truthful):
    (run.folder / "site").mkdir()
    (run.folder / "site" / "sitecustomize.py").write_text("print('theirs')")
    launcher = f"""
        os.environ["PYTHONPATH"] = "site:" + os.environ["PYTHONPATH"]
        os.execl(sys.executable, sys.executable, {AGENT!r})
    """
    assert run(*JSON, *run.program(launcher)).stdout == "theirs\n"
    truthful.assert_agrees(run.summary(), fault=True)


@needs_node
@pytest.mark.parametrize(
    ("arguments", "gzip"), [(["fetch"], True), (["fetch", "stream"], False), (["http", "stream"], False)], ids=range(3)
)
def test_a_node_program(run, truthful, arguments, gzip):
    truthful.script = lambda body: Reply(gzip=gzip)
    shutil.copy(NODE_AGENT, run.folder)
    result = run(*JSON, "node", "agent.mjs", *arguments)
    assert result.returncode == 0 and "Sent from: agent.mjs:" in result.stderr and "provenance:" not in result.stderr
    truthful.assert_agrees(run.summary(), fault=True)


def test_a_process_for_each_turn_and_a_nested_run_give_what_one_process_does(run, truthful):
    run(*JSON, BARE, AGENT)
    alone = run.summary()["account"]
    truthful.reset()
    inner = [sys.executable, "-m", "provenance", "run", "--json", "inner.json"]
    result = run(*JSON, *inner, "sh", "-c", f"for turn in 0 1 2; do {BARE} {AGENT} $turn; done")
    assert "provenance:" not in result.stderr
    assert run.summary()["account"] == json.loads((run.folder / "inner.json").read_text())["account"] == alone


def test_conversations_that_init_names_are_kept_apart(run):
    program = run.program("""
        import provenance
        class Ticket: pass
        observer = provenance.init()
        for name in ("a", 7, Ticket(), Ticket(), "a"):
            with observer.conversation(name):
                agent.ask()
        print(observer.summary().requests.value)
    """)
    assert run(*JSON, *program).stdout == "5\n"
    assert (run.summary()["requests"]["value"], run.summary()["conversations"]["value"]) == (5, 4)


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root on Linux")
def test_a_worker_that_is_forked_after_a_change_of_user_is_observed(run, truthful):
    program = run.program("""
        import encodings.idna
        os.setuid(65534)
        if os.fork():
            os.wait()
        else:
            agent.main()
    """)
    assert "provenance:" not in run(*JSON, *GATE, *program).stderr
    truthful.assert_agrees(run.summary(), fault=True)


@pytest.mark.parametrize(
    "code",
    [
        "for turn in range(3): ThreadPoolExecutor().submit(httpx.post, URL, json=agent.body(turn)).result()",
        "async def main():\n for turn in range(3): await asyncio.create_task(apost(turn))\nasyncio.run(main())",
    ],
    ids=["thread", "task"],
)
def test_a_request_from_a_thread_or_task_of_library_code_is_traced_to_the_line_that_waits(run, code):
    start = """import asyncio, httpx
from concurrent.futures import ThreadPoolExecutor
URL = os.environ["MODEL_URL"] + "/v1/chat/completions"
def apost(turn): return httpx.AsyncClient().post(URL, json=agent.body(turn))
"""
    result = run(*run.program(start + code))
    lines = (run.folder / "app.py").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if "for turn" in line]
    assert f"Sent from: app.py:{number}\n" in result.stderr


@needs_node
def test_node_over_http2_and_with_brotli(run):
    result = run(*JSON, "node", os.path.join(HERE, "own_server.cjs"))
    assert (result.stdout, run.summary()["account"]["outputTokens"]["value"]) == ("100\n100\n", 10)
