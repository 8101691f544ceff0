"""One test for each way in which an embedded Python has been seen to kill or disturb the host."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

import provenance
from provenance.cli.demo.model import ToolCall
from provenance.hosts.dsh import report_of

from .apps import Headless
from .host import PYTHON, Host

PACKAGE = Path(provenance.__file__).parent


def record(host):
    return json.loads((host.plugin / "python.json").read_text())


def patched(host, tmp_path, code):
    """Installs a copy of the package whose DSH plugin ends with this code."""
    host.install()
    copy = shutil.copytree(PACKAGE, tmp_path / "copy" / "provenance", ignore=shutil.ignore_patterns("__pycache__"))
    with (copy / "hosts/dsh/plugin.py").open("a") as file:
        file.write(code)
    host.edit_record(paths=[str(copy.parent), *record(host)["paths"]])
    return copy


def is_off(host, reason):
    host.turn()
    result = host.turn()
    text = host.slash()
    assert str(report_of(result)).startswith(text)
    assert text.startswith("Context provenance is off: ") and reason in text and "/" not in text


def works(host):
    host.turn()
    report = report_of(host.turn())
    assert report.requests.comparison.changes == [] and report.cache.verdict.value == "reused"


def inject(host, block, source):
    """Hands the plugin one request with an extra message, as another plugin's odd data would."""
    return host.run(
        f"""const {{ markAgentLoopRequest }} = await load('@deepseek-ai/dsh-llm');
            const odd = {{ role: 'user', source: {source}, content: [{block}] }};
            const messages = [...agent.session.deriveMessages(), (globalThis.odd = odd)];
            const request = {{ ...agent.session.requestHeader().config, messages, sessionId: agent.session.id }};
            const model = async function* () {{ yield 'passed on'; }};
            for await (const chunk of ctx.waterfall(ctx.get('llm'), 'llm/stream', markAgentLoopRequest(request), model))
              return chunk;"""
    )


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("host")) as host:
        yield host.install().start()


@pytest.mark.parametrize(
    ("block", "said"),
    [
        ("Array.from({length: 190}).reduce((inner) => [inner], 1)", "Nothing changed in request 2"),
        ("Array.from({length: 2000}).reduce((inner) => [inner], 1)", "nested too deeply"),
        ("Array.from({length: 100000}).reduce((inner) => [inner], 1)", "was not observed"),
        ("{ type: 'text', text: '\\ud83d \\0' }", "Nothing changed in request 2"),
        ("{ size: 1n }", "cannot be read safely"),
        ("{ type: 'text', text: 'x'.repeat(130e6) }", "too large"),
    ],
    ids=["deep", "too deep", "far too deep", "surrogate", "unserialisable", "too large"],
)
@pytest.mark.parametrize("source", ["undefined", "{ kind: 'user' }"], ids=["at once", "after waiting"])
def test_recursion_and_odd_messages(running, request, block, said, source):
    host = running
    host.session = "".join(filter(str.isalnum, request.node.name))
    host.turn()
    assert inject(host, block, source) == "passed on"
    assert said in "".join(host.slash().splitlines()[:2])
    host.turn()
    works(host)


def test_unbounded_recursion_in_python(host, tmp_path):
    patched(host, tmp_path, "\ndef deeper(*_): return sorted([0], key=deeper)\n_OPS['observe'] = deeper\n")
    host.start().turn()
    assert "nested too deeply" in host.slash()


def test_a_failed_start_is_remembered(host, tmp_path):
    host.install()
    broken = tmp_path / "broken"
    (broken / "bin").mkdir(parents=True)
    (broken / "bin" / "python._pth").write_text("nowhere\n")  # so that `encodings` is not found
    (broken / "bin" / "python").touch(0o755)
    host.edit_record(python=str(broken / "bin" / "python"))
    is_off(host.start(), "could not be initialised")
    host.reload()
    is_off(host, "could not be initialised")


def test_an_environment_under_a_non_ascii_path_whose_pth_file_prints(tmp_path):
    environment = tmp_path / "环境 é"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    packages = next(environment.rglob("site-packages"))
    shutil.copytree(PACKAGE, packages / "provenance", ignore=shutil.ignore_patterns("__pycache__"))
    (packages / "noisy.pth").write_text("\n".join([*site.getsitepackages(), "import sys; print('{noise')"]))
    with Host(tmp_path / "主页") as host:
        python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        command = [python, "-B", "-m", "provenance", "dsh", "install"]
        subprocess.run(command, env=os.environ | host.environment, cwd=tmp_path, check=True)
        assert str(packages) in record(host)["paths"]
        host.environment["LC_ALL"] = "C"
        works(host.start())
    assert not list(packages.rglob("*.pyc"))


def test_print_and_exit_in_python_do_not_reach_the_host(host, tmp_path):
    code = "\ndef leave(*_):\n    print('{noise', flush=True)\n    raise SystemExit\n_OPS['observe'] = leave\n"
    patched(host, tmp_path, code)
    host.start().turn()
    assert "not observed" in host.slash() and "noise" not in "".join(host.harness.client._stderr_lines)


def test_garbage_collection_does_not_unload_python(running):
    host = running
    works(host)
    host.run(
        """(await load('node:v8')).setFlagsFromString('--expose-gc');
           const collect = (await load('node:vm')).runInNewContext('gc');
           for (let round = 0; round < 3; round += 1) {
             collect();
             await new Promise((done) => setTimeout(done, 50));
           }"""
    )
    works(host)


@pytest.mark.skipif(sys.platform != "linux", reason="preloads a library")
def test_a_second_libpython_is_refused(host):
    host.install()
    host.environment["LD_PRELOAD"] = record(host)["libpython"]
    is_off(host.start(), "another Python")


def test_a_libpython_that_was_truncated_later(host, tmp_path):
    host.install()
    (tmp_path / "libpython.so").write_bytes(Path(record(host)["libpython"]).read_bytes()[:100_000])
    host.edit_record(libpython=str(tmp_path / "libpython.so"))
    is_off(host.start(), "libpython has changed")


@pytest.mark.parametrize("before", [{"libpythonSize": 1}, {"libpython": "/gone/libpython.so", "needs": ["/gone"]}])
def test_an_update_of_python_in_place_or_in_another_folder(host, before):
    host.install().edit_record(**before)
    works(host.start())


@pytest.mark.parametrize(
    ("stale", "reason"),
    [({"needs": ["/gone"]}, "moved or is gone"), ({"paths": []}, "ModuleNotFoundError"), ({"protocol": 0}, "upgraded")],
    ids=["environment", "package", "protocol"],
)
def test_a_stale_install_never_stops_the_host(host, stale, reason):
    host.install("--with-inspect-tool")
    host.edit_record(**stale)
    is_off(host.start(), reason)


def test_steps_that_wait_keep_their_order_and_usage_through_a_collection(running):
    host = running
    host.session = "waiting"
    host.run(
        """(await load('node:v8')).setFlagsFromString('--expose-gc');
           const collect = (await load('node:vm')).runInNewContext('gc');
           const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] };
           const execute = async () => (collect(), 'Collected.');
           ctx.get('tools').register({ name: 'gc', description: 'Collects.', parameters: {}, output, execute });"""
    )
    report = report_of(host.turn(*(ToolCall("gc", {"step": step}) for step in range(11))))
    record = [each for each in host.model.cache.record if each.session == "waiting"]
    assert report.findings == [] and report.account.requests.value == 12
    assert report.account.promptTokens.value == sum(each.prompt for each in record)


THIRD_STEP_FAILS = """
def damaged(agent, op):
    if agent.times.latest == 2:
        op['messages'].append(None)
    return _observe(agent, op)
_OPS['observe'] = damaged
"""


def test_steps_that_waited_behind_one_that_failed_are_gaps_and_the_observer_recovers(host, tmp_path):
    patched(host, tmp_path, THIRD_STEP_FAILS)
    host.start().act("tool", name="probe", description="Probes.")
    report = report_of(host.turn(*(ToolCall("probe", {"step": step}) for step in range(11))))
    assert report.findingCounts.value == {"not_observed": 7}  # the third step, to the one that took it to Python
    assert report.requests.current.ordinal.value == 12 and report.requests.comparison.changes == []

    host.session = "short-turns"  # in which no step ever has seven waiting ahead of it
    report = report_of([host.turn() for _ in range(6)][-1])
    assert report.findingCounts.value == {"not_observed": 1} and report.requests.comparison.changes == []


def test_slow_work_is_left_behind_and_the_gap_is_reported(host, tmp_path):
    gate = tmp_path / "gate"
    code = f"""
def slowly(agent, op):
    import os, time
    while agent.times.latest == 1 and not os.path.exists({str(gate)!r}):
        time.sleep(0.01)
    _observe(agent, op)
_OPS['observe'] = slowly
"""
    patched(host, tmp_path, code)
    host.start()
    host.turn()
    host.turn()
    host.act("tool", name="deploy", description="Deploys.")  # so that the step cannot wait for its turn
    host.turn()
    assert "could not answer" in host.slash()
    gate.touch()
    host.run(f"""while ({PYTHON}.call('{{"op": "flush"}}').failed) await new Promise((done) => setTimeout(done, 10))""")
    works(host)
    assert re.search(r"Request 3 .*not observed.*busy", host.slash())


def test_a_notice_that_cannot_be_made_is_not_taken_for_a_healthy_turn(tmp_path):
    with Headless(tmp_path) as host:
        patched(host, tmp_path, "\ndel _OPS['notice']\n")
        host.task()
        assert host.told().startswith("provenance: The observer could not answer")
