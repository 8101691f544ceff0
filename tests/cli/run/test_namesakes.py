"""`provenance run` on programs that have modules named like standard ones."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

OPTIONS = ("--json", "summary.json", "--html", "page.html")
# With a client that needs few standard modules, so that the program can have its own of all the others.
PROGRAM = """
import json, os, sys
{before}
import requests
for turn in range(2):
    messages = [dict(role="system", content=str(turn) + " rule" * 2000), dict(role="user", content="Hello")]
    messages += [dict(role="assistant", content="Yes?"), dict(role="user", content="Go on")] * (turn + 1)
    requests.post(os.environ["MODEL_URL"] + "/v1/chat/completions", json=dict(model="gpt-4.1", messages=messages))
{after}
"""
IMPORT_OWN = "assert all(__import__(name).OWN for name in {names})"


def write(run, before="", after=""):
    (run.folder / "app.py").write_text(PROGRAM.format(before=before, after=after))
    return sys.executable, "app.py"


def hide_all_unused(run, folder):
    """Gives the program a module for each standard one that it does not need, and returns their names."""
    listing = write(run, after="print(json.dumps(list(sys.modules)))")
    used = json.loads(subprocess.check_output(listing, cwd=run.folder, env=run.environment))
    unused = sys.stdlib_module_names - {*used, "distutils"}  # setuptools supplies that
    names = sorted(spec.name for spec in map(find_spec, unused) if spec and spec.has_location and spec.name[0] != "_")
    for name in names:
        (folder / f"{name}.py").write_text("OWN = True; print(__name__)")
    assert {"uuid", "decimal"} <= set(names)
    return names


@pytest.mark.parametrize(("when", "place"), [("after", "beside"), ("before", "PYTHONPATH")])
def test_each_side_gets_its_own_modules(run, when, place):
    folder = run.folder / ("." if place == "beside" else "lib")
    folder.mkdir(exist_ok=True)
    names = hide_all_unused(run, folder)
    if place == "PYTHONPATH":
        run.environment["PYTHONPATH"] = str(folder)
    program = write(run, **{when: IMPORT_OWN.format(names=names)})
    result = run(*OPTIONS, *program)
    assert (result.returncode, result.stdout.split()) == (0, names), result.stderr
    account = run.summary()["account"]
    assert account["requests"]["value"] == 2 and account["cost"]["value"] > 0
    assert "The system prompt changed" in (run.folder / "page.html").read_text() and "provenance:" not in result.stderr


LAZY = """
import importlib.util
spec = importlib.util.find_spec("this")  # prints when it is run
spec.loader = importlib.util.LazyLoader(spec.loader)
spec.loader.exec_module(sys.modules.setdefault("this", importlib.util.module_from_spec(spec)))
"""


def test_a_module_that_was_imported_lazily_is_not_run(run):
    result = run(*write(run, before=LAZY))
    assert (result.returncode, result.stdout) == (0, "") and "system prompt changed" in result.stderr
