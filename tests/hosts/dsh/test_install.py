import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import provenance
from provenance.cli import main
from provenance.cli.dsh import host as launcher
from provenance.cli.dsh.embedding import record_python
from provenance.cli.dsh.host import run_dsh

from .host import CURRENT, NO_TITLES, Host

RELEASED = json.loads((Path(__file__).with_name("data") / "profile_of_0.1.0.json").read_text())
# A user's plugin that cannot live with ours.
JEALOUS = """export async function apply(ctx) {
  if (![...ctx.get('loader').entries()].some((entry) => entry.options.id === 'context-provenance')) return;
  console.error('there is no room for both of us \\x1b[2J');
  process.exit(7);
}"""


@pytest.fixture
def home(host, monkeypatch):
    for name, value in host.environment.items():
        monkeypatch.setenv(name, value)
    return host.home / ".dsh"


@pytest.fixture
def dsh(home, capsys):
    def run(*arguments):
        status = main(["dsh", *arguments])
        return status, "".join(capsys.readouterr())

    return run


def files(folder):
    """Without the links to its own packages that a 0.1 host makes when it boots."""
    paths = [path for path in folder.rglob("*") if ".dsh-module-fallback" not in path.parts]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_install_is_repeatable_and_uninstall_restores_the_profile(home, dsh):
    run_dsh(home, "--profile=sdk", "--dump-default-config")
    profile = home / "profiles" / "sdk"
    mine = "# Mine.\n- id: tool-web\n  disabled: !!js 1 > 0  # keep\n"
    mine += "- insert: [{id: mine, name: '@deepseek-ai/dsh-cordis-host-runner', disabled: !!js 1 > 2 }]\n"
    (profile / "cordis.patch.yml").write_text(mine)
    manifest = json.loads((profile / "package.json").read_text()) | {"note": "é"}
    (profile / "package.json").write_bytes(json.dumps(manifest, indent="\t").replace("\n", "\r\n").encode())
    before = files(profile)

    status, said = dsh("install", "--profile", "sdk", "--with-inspect-tool", "--keep-verbatim")
    assert status == 0 and "tokens to every request" in said and "changes each compaction request" in said
    assert "tool-cordis" in said and "host-runner" not in said  # only rows that are missing
    assert ("run code" in said) != CURRENT and "report_of(" in said
    installed = files(profile)
    assert dsh("install", "--with-inspect-tool", "--keep-verbatim") == (0, said) and files(profile) == installed
    assert installed[profile / "cordis.patch.yml"] == before[profile / "cordis.patch.yml"]
    assert dsh("uninstall")[0] == 0 and files(profile) == before
    assert dsh("uninstall") == (0, "Not installed in profile sdk.\n")


def test_a_profile_of_the_first_release_says_why_it_is_off_then_upgrades_and_uninstalls(host, dsh):
    for name, text in RELEASED.items():
        (host.profile / name).parent.mkdir(parents=True, exist_ok=True)
        (host.profile / name).write_text(text)
    (host.plugin / "python.json").write_text(json.dumps(record_python(None) | {"protocol": 1}))
    host.start().turn()
    assert "the package was upgraded" in host.slash()
    host.harness.close()

    status, said = dsh("check")
    assert status == 1 and said.endswith(" dsh install --profile sdk --keep-verbatim --no-names\n")
    assert "not this release's" in said
    status, said = dsh("install", "--no-names")
    assert status == 0 and "did not repeat it: --keep-verbatim\n" in said
    assert "verbatim" not in (host.plugin.parent / "cordis.patch.yml").read_text()
    assert dsh("uninstall")[0] == 0 and not host.plugin.parent.exists()
    original = RELEASED["node_modules/context-provenance/package.json.before"]
    assert (host.profile / "package.json").read_bytes() == original.encode()


@pytest.mark.parametrize("earlier", [False, True], ids=["first install", "update"])
def test_an_install_that_stops_the_profile_from_booting_is_undone(host, home, dsh, earlier):
    run_dsh(home, "--profile=sdk", "--dump-default-config")
    if earlier:
        host.install("--no-names")
    (host.profile / "jealous.mjs").write_text(JEALOUS)
    (host.profile / "cordis.patch.yml").write_text("- insert: [{id: jealous, name: ./jealous.mjs}]")
    before = files(host.profile)
    status, said = dsh("install")
    assert status == 1 and "the install was undone" in said and "status 7" in said
    assert "dsh: there is no room for both of us \\x1b[2J" in said
    assert files(host.profile) == before


def test_a_profile_that_did_not_boot_before_gets_the_hosts_own_error(host, home, dsh):
    run_dsh(home, "--profile=sdk", "--dump-default-config")
    (host.profile / "cordis.patch.yml").write_text("- id: [unclosed")
    before = files(host.profile)
    status, said = dsh("install")
    assert status == 1 and "even without the plugin" in said and "cordis.patch.yml" in said
    assert "libpython" not in said and files(host.profile) == before


def test_a_host_that_does_not_start_is_not_blamed_on_python(home, dsh, monkeypatch):
    real = launcher.executable()
    monkeypatch.setattr(launcher, "executable", lambda: [*real, "--patch=absent.yml"])
    status, said = dsh("install")
    assert status == 1 and "dsh does not start" in said and "absent.yml" in said and "libpython" not in said


def test_the_trial_boot_calls_no_model(host, home, dsh, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_BASE_URL", host.model.url)
    monkeypatch.setenv("DEEPSEEK_API_KEY", "unused")
    (home / "cordis.patch.yml").write_text(json.dumps([NO_TITLES]))
    status, said = dsh("install", "--profile", "headless")
    assert status == 0 and "standard error" in said and not host.model.requests
    assert not list(home.glob("sessions/*"))


@pytest.mark.parametrize(
    ("profile", "flags", "advice"),
    [
        ("web", (), "type /provenance"),
        ("acp", (), "standard error"),
        ("sdk-minimal", (), "DeepSeekHarness(profile='sdk-minimal', dsh_home="),
        ("sdk", ("--no-notify",), "nothing shows a report"),
    ],
)
def test_the_advice_fits_the_profile(tmp_path, profile, flags, advice):
    with Host(tmp_path, profile) as host:
        said = host.install(*flags).said
    assert advice in said and ("/provenance in" in said) == (profile == "web")


def test_commands_in_messages_work_where_no_environment_is_active(home, dsh, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    cure = shlex.split(dsh("check")[1].partition("Run: ")[2])
    assert "--no-notify" in subprocess.run([*cure, "--help"], capture_output=True, text=True).stdout


def test_a_printed_dsh_command_works_without_dsh_home(home, monkeypatch):
    monkeypatch.delenv("DSH_HOME")
    command = launcher.dsh_as_typed(home, "--profile", "sdk", "--dump-default-config")
    assert subprocess.run(command, shell=True, capture_output=True).returncode == 0
    assert (home / "profiles/sdk/package.json").exists()


def test_uninstall_keeps_what_the_user_changed_since(host, dsh):
    path = host.install().profile / "package.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"mine": 1}))
    dsh("uninstall")
    assert json.loads(path.read_text())["mine"] == 1 and "provenance" not in path.read_text()


def test_the_link_that_dsh_plugin_remove_leaves_is_not_followed_into_the_clone(host, home, dsh, tmp_path):
    run_dsh(home, "--profile=sdk", "--dump-default-config")
    clone = shutil.copytree(Path(provenance.__file__).with_name("hosts") / "dsh", tmp_path / "clone")
    host.plugin.parent.parent.mkdir(exist_ok=True)
    host.plugin.parent.symlink_to(clone)
    before = files(clone)
    assert dsh("install")[0] == 0 and dsh("uninstall")[0] == 0 and files(clone) == before


def test_uninstall_needs_no_backup(host, dsh):
    (host.install().plugin.parent / "package.json.before").write_text("")
    assert dsh("uninstall")[0] == 0 and "provenance" not in (host.profile / "package.json").read_text()


def test_uninstall_without_a_backup_keeps_the_list_of_bundles(home, dsh):
    manifest = home / "profiles" / "sdk" / "package.json"
    manifest.parent.mkdir(parents=True, exist_ok=True)
    manifest.write_text(json.dumps({"dsh": {"profile": {"bundles": ["context-provenance"]}}}))
    assert dsh("uninstall", "--profile", "sdk")[0] == 0
    assert json.loads(manifest.read_text()) == {"dsh": {"profile": {"bundles": []}}}


def test_what_is_wrong_gets_its_cure_and_changes_nothing(home, dsh, tmp_path, monkeypatch):
    truncated = tmp_path / "libpython.so"
    truncated.write_bytes(Path(record_python(None)["libpython"]).read_bytes()[:100_000])
    before = files(home)
    for flags, cure in [
        (["--profile", "nope"], "Choose one of: acp"),
        (["--profile", "../sdk"], "no profile name"),
        (["--libpython", str(tmp_path / "none")], "apt install libpython"),
        (["--libpython", str(truncated)], "Reinstall this Python"),
    ]:
        status, said = dsh("install", *flags)
        assert status == 1 and cure in said and files(home) == before
    monkeypatch.delenv("DSH_HOME")
    assert f"no profile nope in {home}." in dsh("install", "--profile", "nope")[1]


def test_a_broken_manifest_is_left_alone(home, dsh):
    (home / "profiles/sdk").mkdir(parents=True)
    (home / "profiles/sdk/package.json").write_text('{"dsh": ')
    before = files(home)
    assert "Repair it" in dsh("install")[1] and files(home) == before


def test_check_says_what_is_wrong(host, dsh):
    assert "not installed" in dsh("check")[1]
    host.install("--no-names")
    assert dsh("check")[1].startswith("OK: ")
    (host.profile / "cordis.patch.yml").write_text("- {id: context-provenance, disabled: !!js 1 > 0 }")
    assert "is disabled" in dsh("check")[1]
    (host.profile / "cordis.patch.yml").write_text("[]")
    host.edit_record(paths=[])
    status, said = dsh("check")
    assert status == 1 and "ModuleNotFoundError" in said and "dsh install --profile sdk --no-names" in said
    (host.plugin / "link.mjs").write_text("")
    assert "not this release's" in dsh("check")[1]
    (host.plugin.parent / "cordis.patch.yml").unlink()
    assert "files are missing" in dsh("check")[1]


@pytest.mark.skipif(CURRENT, reason="only 0.1 mounts the tool in a preset")
def test_no_second_inspect_tool_beside_a_preset(tmp_path):
    with Host(tmp_path, "web") as host:
        assert "cordis preset" in host.install("--with-inspect-tool").said


def test_the_cure_for_a_missing_host_works_where_there_is_no_pip(dsh, monkeypatch, tmp_path):
    monkeypatch.setattr(launcher, "find_spec", lambda _: None)
    monkeypatch.setenv("PATH", str(tmp_path))
    status, said = dsh("install")
    assert status == 1 and "no dsh was found" in said and 'uv tool install ".[dsh,html,logs,prices]"' in said


def test_install_leaves_bytecode_for_the_hosts_python_which_writes_none(home, tmp_path):
    copy = tmp_path / "copy" / "provenance"
    shutil.copytree(Path(provenance.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": ""}
    subprocess.run([sys.executable, "-m", "provenance", "dsh", "install"], cwd=copy.parent, env=environment, check=True)
    assert list(copy.glob("hosts/dsh/__pycache__/plugin.*.pyc")) and list(copy.glob("__pycache__/observer.*.pyc"))
