"""What the hook does not see is named while the program runs, and fails the gate. Harmless launchers are not."""

import shutil
import sys

import pytest

from provenance.cli.run.inside.children import why_unhooked
from provenance.cli.run.inside.protocol import BOOT, NODE_HOOK, VARIABLE

from .conftest import AGENT, GATE, JSON, needs_node

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows its processes")
HOOKED = {VARIABLE: "address", "PYTHONPATH": BOOT}
HOOKED_NODE = {VARIABLE: "address", "NODE_OPTIONS": f"--require {NODE_HOOK}"}
BARE_CLIENT = """
import http.client, json
connection = http.client.HTTPConnection(os.environ["MODEL_URL"].removeprefix("http://"))
connection.request("POST", "/v1/chat/completions?key=secret-query", json.dumps(agent.body(0)))
connection.getresponse().read()
"""
MISSES = {
    "client that has no hook": (BARE_CLIENT, "connection"),
    "-I, -E or -S": (f"subprocess.run([sys.executable, '-I', {AGENT!r}])", "process"),
    "environment was replaced": (f"subprocess.run([sys.executable, {AGENT!r}], env=MODEL_ONLY)", "process"),
    "left out: Ollama": (
        "import httpx; httpx.post(MODEL_ONLY['MODEL_URL'] + '/api/chat', json={'model': 'm'})",
        "unread",
    ),
}


def named_while_running(run, code, words):
    start = "import subprocess; MODEL_ONLY = {'MODEL_URL': os.environ['MODEL_URL']}; agent.ask()\n"
    process = run.start(*JSON, *GATE, *run.program(f"{start}{code}\nsys.stdin.read()"))
    line = process.stderr.readline()
    assert words in line and "secret" not in line
    assert run.finish(process).returncode == 3
    return run.summary()["missing"]["value"]


@pytest.mark.parametrize("words", MISSES)
def test_a_miss_is_named_at_once_and_fails_the_gate(run, words):
    code, what = MISSES[words]
    assert named_while_running(run, code, words) == {what: 1}


@linux
def test_a_compiled_agent_that_a_shell_starts(run):
    shutil.copy(shutil.which("cat"), run.folder / "claude")
    missing = named_while_running(run, "os.system('./claude; true')", "provenance explain ~/.claude/projects")
    assert missing == {"process": 1}


@linux
def test_any_program_without_a_hook_that_connects_to_the_model(run, truthful):
    code = f"subprocess.run(['bash', '-c', 'exec 3<>/dev/tcp/127.0.0.1/{truthful.server_port}; read line'])"
    assert named_while_running(run, code, "bash has connected to a model's address") == {"connection": 1}


@needs_node
def test_a_bare_socket_in_node(run, truthful):
    request = "POST /v1/messages HTTP/1.1\r\ncontent-length: 15\r\n\r\n" + '{"messages":[]}'
    (run.folder / "bare.cjs").write_text(
        f"require('net').connect({truthful.server_port}, '127.0.0.1').resume().write({request!r})"
    )
    assert named_while_running(run, "subprocess.run(['node', 'bare.cjs'])", "no hook") == {"connection": 1}


def test_a_caller_that_outlives_the_program(run):
    program = run.program("""
        sent, done = os.pipe()
        if os.fork():
            os.read(sent, 1)
        else:
            agent.ask()
            os.write(done, b".")
            sys.stdin.read()
    """)
    process = run.start(*GATE, *program)
    assert process.wait() == 3 and "still running" in run.finish(process).stderr


def test_probes_and_other_traffic_are_no_miss(run, truthful):
    program = run.program(f"""
        import socket, subprocess, httpx
        agent.ask()
        socket.create_connection(("127.0.0.1", {truthful.server_port})).close()
        httpx.post(os.environ["MODEL_URL"] + "/api/chat", json=dict(text="Hello"))
        subprocess.run([sys.executable, "-I", "-c", "import sysconfig, time; time.sleep(0.2)"])
        open("claude", "w").write("#!/bin/sh\\nsleep 0.1")  # a script, and so not the compiled agent
        os.chmod("claude", 0o755)
        subprocess.run(["./claude"])
        if not os.fork():  # it outlives the program, and calls no model
            os.closerange(0, 3)
            time.sleep(2)
            os._exit(0)
        subprocess.run(["sleep", "0.1"], env=dict(PATH=os.environ["PATH"]))
    """)
    result = run(*GATE, *program)
    assert result.returncode == 0 and "provenance:" not in result.stderr


@pytest.mark.parametrize(
    ("command", "environment", "reason"),
    [
        ("python3.13t -u app.py -I", HOOKED, None),
        ("python -W Ignore -X Env app.py", HOOKED, None),
        ("python -sE app.py", HOOKED, "python_options"),
        ("python -Im agent", HOOKED, "python_options"),
        ("python -I -m pip list", HOOKED, None),
        ("python -I -c import_os,json", HOOKED, None),
        ("python -I -c import_os;from_agent_import_main", HOOKED, "python_options"),
        ("python app.py", {}, "python_environment"),
        ("node app.js", HOOKED, "node_environment"),
        ("node --version", {}, None),
        ("node --permission app.js", HOOKED_NODE, "node_permission"),
        ("node --permission --allow-fs-read=* app.js", HOOKED_NODE, None),
        ("node app.js --permission", HOOKED_NODE, None),
        ("/opt/codex exec hello", HOOKED, "compiled"),
        ("git status", {}, None),
    ],
)
def test_why_a_child_has_no_hook(command, environment, reason):
    found = why_unhooked([word.replace("_", " ") for word in command.split()], environment)
    assert (found and found[0]) == reason
