"""`provenance dsh history`, on sessions that the real host stored, held against the plugin and the scripted cache."""

import json
import shutil

import pytest

from provenance.cli import main
from provenance.cli.demo.model import ToolCall
from provenance.hosts.dsh import report_of
from provenance.report.schema import Summary

from .host import MODELS, NO_TITLES, Host, read


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("host")) as host:
        host.write("a.py", "MARKER = 1\n" * 300)
        host.install().start(MODELS[0], [NO_TITLES])
        host.run("globalThis.now = Date.now; Date.now = () => now() - 10 * 86_400_000")
        host.session = "old"
        host.turn(text="MARKER")
        host.run("Date.now = now")
        host.session = "cheap"
        host.turn()
        host.session = "dear"
        host.turn(read("a.py"))
        host.run("globalThis.gone = new Promise((done) => ctx.on('agent/disposed', done)).then(() => true)")
        host.turn(ToolCall("subagent_fork", {"description": "Look", "prompt": "Look around."}))
        host.run("await globalThis.gone; await agent.whenIdle()")
        host.act("tool", name="deploy", description="Deploys.")
        for minute in range(10, 15):
            host.act("section", name="app:clock", text=f"The time is 09:{minute}.")
            host.turn()
        host.slash("/compact")
        host.live = report_of(host.turn()).account
    return host


@pytest.fixture
def sessions(stored, tmp_path, monkeypatch):
    monkeypatch.delenv("DSH_HOME", raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    return shutil.copytree(stored.home / ".dsh/sessions", tmp_path / ".dsh/sessions")


@pytest.fixture
def history(sessions, capsys):
    def run(*arguments):
        status = main(["dsh", "history", *arguments])
        return status, *capsys.readouterr()

    return run


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_account_is_the_plugins_and_the_caches_and_no_session_changes(stored, sessions, history):
    before = files(sessions)
    summary = Summary.model_validate_json(history("--json")[1])
    record, dearest = stored.model.cache.record, summary.sessions[0].account
    assert summary.account.promptTokens.value == sum(each.prompt for each in record)
    assert summary.account.readTokens.value == sum(each.read for each in record)
    assert len(summary.sessions) == 3 and dearest.promptTokens == stored.live.promptTokens
    assert dearest.paid_again_share() == pytest.approx(stored.live.paid_again_share(), abs=0.5)
    assert files(sessions) == before


def test_the_text_has_the_dearest_first_and_no_prompt_text(history):
    status, said, _ = history()
    assert status == 0 and "3 sessions, the dearest first:\n  dear, " in said and "MARKER" not in said
    assert "system prompt changed" in said and "  old, " in said and "  old, " not in history("--days", "7")[1]


def test_the_page(history, tmp_path):
    pytest.importorskip("drawsvg")
    assert history("--html", str(tmp_path / "page.html"))[0] == 0
    page = (tmp_path / "page.html").read_text()
    assert "system prompt" in page and "MARKER" not in page


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-20], lambda data: b"", lambda data: b"MARKER\n", lambda data: data[:-99] + b"0" + data[-98:]],
    ids=["cut off", "empty", "not a log", "a wrong byte"],
)
def test_a_damaged_session_is_named_and_passed_over(sessions, history, damage):
    (log,) = sessions.glob("*/cheap/*.zstd")
    log.write_bytes(damage(log.read_bytes()))
    status, said, errors = history("--json")
    assert status == 0 and "passed over session cheap" in errors and "MARKER" not in errors
    assert len(json.loads(said)["sessions"]) == 2


def test_without_sessions_it_says_where_it_looked(sessions, history):
    shutil.rmtree(sessions)
    status, _, errors = history()
    assert status == 1 and f"no session in {sessions}" in errors
