"""The plugin as `dsh plugin add` installs it: a link to this repository's folder, which finds Python by itself."""

import json
import os
import shutil
import sysconfig
from pathlib import Path

import pytest

from provenance.cli import main
from provenance.cli.dsh.host import quoted, run_dsh
from provenance.hosts import dsh
from provenance.hosts.dsh import report_of

from .host import NO_TITLES

FOLDER = Path(dsh.__file__).parent


@pytest.fixture
def added(host, monkeypatch):
    """With pnpm, by the real command. Without it, by what that command leaves in the profile."""
    for name, value in host.environment.items():
        monkeypatch.setenv(name, value)
    home, manifest = host.home / ".dsh", host.profile / "package.json"
    if shutil.which("pnpm"):
        assert run_dsh(home, "plugin", "--profile=sdk", "add", str(FOLDER)).returncode == 0
        assert "context-provenance" in run_dsh(home, "plugin", "--profile=sdk", "list").stdout
        yield host
        assert run_dsh(home, "plugin", "--profile=sdk", "remove", "context-provenance").returncode == 0
        assert "context-provenance" not in manifest.read_text()
        return
    run_dsh(home, "--profile=sdk", "--dump-default-config")
    listed = json.loads(manifest.read_text()) | {"dependencies": {"context-provenance": f"link:{FOLDER}"}}
    listed["dsh"]["profile"]["bundles"].append("context-provenance")
    manifest.write_text(json.dumps(listed))
    host.plugin.parent.parent.mkdir(exist_ok=True)
    host.plugin.parent.symlink_to(FOLDER)
    yield host


def test_it_finds_the_command_and_the_provider_is_not_told_of_it(added, capsys):
    added.environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    added.start(patches=[NO_TITLES]).turn()
    assert report_of(added.turn()).cache.verdict.value == "reused"
    assert "context-provenance" not in json.dumps(list(added.model.requests))
    for action in ("install", "uninstall"):  # either would change the clone, through the link
        assert main(["dsh", action]) == 1
        assert "plugin --profile sdk remove context-provenance" in capsys.readouterr().err


def test_without_the_command_it_stays_off_and_gives_the_cure(added):
    added.environment["PATH"] = str(added.home)
    added.start(patches=[NO_TITLES]).turn()
    off, cure = added.slash().splitlines()
    assert off == "Context provenance is off: the provenance command is not on PATH."
    assert cure.endswith("run: pip install .")


def test_a_command_for_windows_starts_with_no_quote():
    words = [r"C:\Program Files\Py\Scripts\provenance.exe", "dsh", "install", "--profile", "my profile"]
    assert quoted(words, True) == r'C:\"Program Files"\Py\Scripts\provenance.exe dsh install --profile "my profile"'
