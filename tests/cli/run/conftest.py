import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from contextlib import suppress

import pytest

from tests.hosts.conftest import truthful  # noqa: F401
from tests.hosts.process import apps

HERE = os.path.dirname(__file__)
AGENT, NODE_AGENT = os.path.join(HERE, "agent.py"), os.path.join(HERE, "agent.mjs")
BARE = os.environ.get("BARE_PYTHON") or sys._base_executable  # a Python outside our environment
JSON, GATE = ("--json", "summary.json"), ("--fail-over", "100")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")

# What the small programs begin with. `talk()` sends three requests with a clock in the system prompt.
PRELUDE = f"""
import os, signal, sys, time
sys.path[:0] = {os.path.dirname(apps.__file__)!r}, {HERE!r}
import agent, apps
def talk(): apps.plain_httpx(os.environ["MODEL_URL"], True)
def ready(): print("ready", flush=True)
"""


class Runner:
    """Starts `provenance run` in a folder and a process group of its own."""

    def __init__(self, folder, url):
        self.folder, self.started = folder, []
        (folder / "tmp").mkdir()
        self.environment = os.environ | {"MODEL_URL": url, "TMPDIR": str(folder / "tmp")}

    def program(self, code, name="app.py"):
        (self.folder / name).write_text(PRELUDE + textwrap.dedent(code))
        return [sys.executable, name]

    def start(self, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-m", "provenance", "run", *map(str, arguments)]
        options = {"cwd": self.folder, "env": self.environment, "text": True, "start_new_session": True}
        self.started.append(subprocess.Popen(command, **pipes, **options))
        return self.started[-1]

    def when_ready(self, code, *options):
        process = self.start(*options, *self.program(code))
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        return process

    def finish(self, process, given=None):
        out, err = process.communicate(given, timeout=120)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def __call__(self, *arguments, given=None):
        return self.finish(self.start(*arguments), given)

    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())


@pytest.fixture
def run(tmp_path, truthful):  # noqa: F811
    runner = Runner(tmp_path, truthful.url)
    # A shell's background job ignores Ctrl-C, and the programs would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield runner
    signal.signal(signal.SIGINT, inherited)
    for process in runner.started:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert list((tmp_path / "tmp").glob("provenance-run-*")) == []
