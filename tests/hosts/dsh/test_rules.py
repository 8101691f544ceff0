"""When the user's rules and values no longer reach the model, and what the host does of its own."""

import pytest

from provenance.cli.demo.model import ToolCall
from provenance.hosts.dsh import report_of

from .apps import Headless
from .host import CURRENT, MODELS, NO_TITLES, Host, first_line, read

RULES = "始终先运行测试，再提交代码。\n" * 2_200 + "The last rule."
SIZE = len(RULES.encode())


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("host")) as host:
        host.write("billing/AGENTS.md", "Never round an amount.")
        host.write("billing/refund.py", "pass\n")
        host.write(".dsh/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Deploys.\n---\nTag it first.\n")
        yield host.install().start(MODELS[1], [NO_TITLES])


@pytest.fixture
def host(running, request):
    running.session = "".join(filter(str.isalnum, request.node.name))
    return running


def compact(host, summary="Work went on."):
    host.turn("Noted. " * 900)
    host.turn()
    host.model.script("compaction", summary)
    host.slash("/compact")


def test_a_file_that_is_cut_and_one_that_is_left_out_and_the_advice_cures_both(tmp_path):
    with Headless(tmp_path) as host:
        host.install().write("AGENTS.md", RULES)
        (host.home / ".dsh/AGENTS.md").write_text("A global rule.")
        host.task()
        told = host.told()
        assert told.startswith("provenance: 2 instruction files are cut or missing now")
        assert "the model gets 65," in told and f"of its {SIZE:,} bytes" in told and "outside the project" in told
        assert "maxBytes of the row agent-instructions in cordis.patch.yml, from 65536 to 131072" in told

        (host.profile / "cordis.patch.yml").write_text(told.splitlines()[-1])
        host.task()
        sent = str(host.model.requests[-1])
        assert host.told() == "" and "The last rule." in sent and "A global rule." in sent


def test_a_file_that_is_too_large_for_the_host_to_read_is_told_unasked(tmp_path):
    with Headless(tmp_path) as host:
        host.install().write("AGENTS.md", RULES * 12)
        host.task()
        assert "The last rule." not in str(host.model.requests[-1])
        assert host.told().startswith(f"provenance: 1 instruction file is not read: its {12 * SIZE:,} bytes")

        host.task(patches=[{"id": "agent-instructions", "config": {"maxBytes": 2**21, "maxSourceBytes": 2**21}}])
        assert host.told() == "" and "The last rule." in str(host.model.requests[-1])


def test_a_file_that_is_too_large_to_read_is_missing_until_it_is_shortened(host):
    host.write("AGENTS.md", RULES * 12)
    report, text = report_of(host.turn()), host.slash()
    host.write("AGENTS.md", "Be brief.")
    (file,) = report.requests.current.missingInstructions.value
    assert (file.action, file.category, file.fileBytes) == ("omitted", "workspace-root", 12 * SIZE)
    assert first_line(text).startswith("1 instruction file is not read") and "maxBytes" not in text
    assert "is not read" not in str(report_of(host.turn())) + host.slash()
    (host.workspace / "AGENTS.md").unlink()


def test_a_linked_file_that_is_too_large_is_one_file_and_none_if_the_rules_are_off(tmp_path):
    with Headless(tmp_path) as host:
        host.install().write("AGENTS.md", RULES * 12)
        (host.workspace / "CLAUDE.md").symlink_to("AGENTS.md")
        host.task()
        assert host.told().startswith("provenance: 1 instruction file is not read")
        host.task(patches=[{"id": "agent-instructions", "config": {"maxBytes": 0}}])
        assert host.told() == ""


def test_a_file_that_has_grown_too_large_is_not_put_down_to_a_compaction(host):
    host.write("AGENTS.md", "Be brief.")
    host.turn()
    host.write("AGENTS.md", RULES * 12)
    compact(host)
    report, text = report_of(host.turn()), host.slash()
    (host.workspace / "AGENTS.md").unlink()
    assert [file.action for file in report.requests.current.missingInstructions.value] == ["omitted"]
    assert first_line(text).startswith("1 instruction file is not read")


def test_a_cut_file_outranks_a_harmless_change(host):
    host.write("AGENTS.md", RULES)
    host.turn()
    host.slash("/permission read-only")
    report = report_of(host.turn())
    text = host.slash()
    (host.workspace / "AGENTS.md").unlink()
    assert f"of its {SIZE:,} bytes" in first_line(text) and str(report).startswith(first_line(text))
    assert [each.value.fileBytes for each in report.findings if each.value.action == "truncated"] == [SIZE]


def test_a_dropped_file_and_skill_are_told_until_the_advice_is_followed(host):
    host.turn(read("billing/refund.py"), ToolCall("skill", {"name": "deploy"}))
    compact(host)
    host.turn()
    report, text = report_of(host.turn()), host.slash()
    assert first_line(text).startswith("1 instruction file is missing now") and "put /deploy in your next" in text
    assert [each.value.dropped for each in report.findings if each.value.dropped] == [["deploy"]]

    host.turn(read("billing/refund.py"))
    assert first_line(host.slash()).startswith("Compaction dropped the skill deploy")
    host.turn(text="Use /deploy now.")
    assert "Compaction dropped" not in host.slash() and "missing now" not in host.slash()
    assert all(rule in str(host.sent()[-1]["messages"]) for rule in ("Never round", "Tag it first"))


def test_lost_values_lead_right_after_compact_and_say_where_they_were(host):
    host.turn(text="Hello.")
    write = ToolCall("write", {"file_path": "notes/plan.md", "content": "Plan.\n"})
    host.turn(write, "Order 48213 is noted.", text="Refund 1,249.50 for order 48213.")
    compact(host)
    text = host.slash()
    assert first_line(text).startswith("The last summary lost 2 of 2 values that you typed.")
    assert "your message in turn 2: 2 numbers" in text and "write in turn 2: 1 edited path" in text
    assert "48213" not in text


def test_a_value_that_was_corrected_in_chinese_is_stale(host):
    host.turn(text="服务跑在端口 8080")
    host.turn(text="端口改为9090")
    compact(host, "服务跑在端口 8080。")
    assert "has 1 old value that you had corrected" in host.slash()


def test_plan_mode_is_the_hosts_doing(host):
    host.turn()
    host.slash("/plan")
    host.turn()
    text = host.slash()
    assert first_line(text).startswith("Switching /plan") and "keep the system prompt fixed" not in text
    assert "such as the history or files" not in text


def test_a_summary_that_lost_nothing_is_the_first_line_right_after_compact(host):
    host.turn(text="Refund order 48213.")
    compact(host, "Refunding order 48213.")
    assert first_line(host.slash()) == "The last summary kept 1 of 1 user value. [Estimated]"
    host.turn()
    assert first_line(host.slash()).endswith(".") and "..." not in first_line(host.slash())


def test_a_default_install_reports_skills_plugins_and_projections(host):
    report = report_of(host.turn())
    assert [skill.name for skill in report.skills.entries.value] == ["deploy"]
    assert len(report.plugins.entries.value) > 50
    assert report.tokens.toolsTokens.value > 1_000 and "can load 1 skill" in host.slash()


@pytest.mark.skipif(not CURRENT, reason="only 0.2 can resume a session")
def test_what_was_lost_survives_a_restart(host):
    host.turn(read("billing/refund.py"), ToolCall("skill", {"name": "deploy"}), text="Refund order 48213.")
    compact(host, "Refunding in billing/refund.py.")
    for asks_first in (True, False):  # right after the compaction, and a request later
        host.harness.close()
        host.start(MODELS[1], [NO_TITLES]).harness.resume_session(host.session)
        assert not asks_first or first_line(host.slash()).startswith("The last summary lost 1 of 1 value")
        kinds = {each.value.kind for each in report_of(host.turn()).findings}
        assert "summary_lossy" in kinds and ("compacted" in kinds) == asks_first
        for told in ("your message in turn 1: 1 number", "1 instruction file is missing", "the skill deploy"):
            assert told in host.slash()
