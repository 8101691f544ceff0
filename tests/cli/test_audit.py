import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import provenance
from provenance import formats
from provenance.cli.audit.bodies import FORMATS, Sample
from provenance.cli.audit.markers import mark
from provenance.safety.names import safe_name

from .breaches import BREACHES

ROOT = Path(__file__).parents[2]


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def test_every_promise_holds(tmp_path):
    result = python(tmp_path, "-m", "provenance", "audit")
    assert result.returncode == 0, result.stdout + result.stderr
    assert [line[:8] for line in result.stdout.splitlines()[:6]] == [f"PASS  {number}." for number in range(1, 7)]
    not_checked = result.stdout.partition("Not checked:")[2]
    for sign in ("not installed", "could not drive", "did not see", "which failed"):
        assert sign not in not_checked


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each breach is planted in a forked child")
def test_each_breach_fails_its_promise():
    result = python(ROOT, "-m", "tests.cli.breaches")
    rows = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("[")]  # some breaches print
    assert len(rows) == len(BREACHES), result.stderr
    assert {name: found for name, words, found in rows if not any(words in each for each in found)} == {}


def test_a_fixed_key_fails_the_command_and_what_is_missing_is_named(tmp_path):
    package = Path(shutil.copytree(Path(provenance.__file__).parent, tmp_path / "provenance"))
    keys = package / "safety/fingerprint.py"
    keys.write_text(keys.read_text(encoding="utf-8").replace("os.urandom", "bytes"), encoding="utf-8")
    missing = [
        "httpx2",
        "httpx",
        "aiohttp",
        "requests",
        "botocore",
        "jinja2",
        "genai_prices",
        "langchain_core",
        "pydantic_ai",
    ]
    program = f"import sys; sys.modules |= dict.fromkeys({missing}); import provenance.cli as c; sys.exit(c.main())"
    result = python(tmp_path, "-c", program, "audit", "--json")
    assert result.returncode == 1, result.stderr
    answer = json.loads(result.stdout)
    # Under a fixed key, each fingerprint is also a plain hash of the text.
    assert [promise["ok"] for promise in answer["promises"]] == [True, True, False, True, False, True]
    assert "two processes agree on a fingerprint" in answer["promises"][4]["breaches"]
    assert {f"{library}, which is not installed" for library in missing[:5]} < set(answer["notChecked"])


def test_every_format_is_sent_and_can_be_read():
    assert FORMATS.keys() == set(formats.FORMATS)
    for format in FORMATS:
        observer = provenance.Observer()
        assert observer.observe("c", Sample(0).body(format), format).report().requests.current.systemPresent.value


def test_the_filter_for_names_would_not_hide_a_marker():
    markers = [mark(f"channel_{number}") for number in range(200)]
    assert [safe_name(each, allowed=True) for each in markers] == markers
