"""What the core makes of the host's messages on rules and injected context. test_rules.py has the real host."""

import pytest

from provenance import Observer
from provenance.formats import HostFacts

SYSTEM = {"role": "system", "content": "Be brief. " * 200}
ASK, ANSWER = {"role": "user", "content": "Go."}, {"role": "assistant", "content": "Done."}


def sourced(text, role="user", **source):
    return {"role": role, "content": [{"type": "text", "text": text}], "source": source}


def rules(*paths, over=None, **more):
    changes = [{"action": "set", "path": path, "digest": "1"} for path in paths]
    text = f"<system-reminder>\nWorkspace instruction budget 900 bytes: {over}\n\nRules." if over else "Rules."
    return sourced(text, kind="agent-instructions", changes=changes, **more)


def reports(*histories):
    observer, before = Observer(), 0
    for history in histories:
        request = {"settings": {"model": "m"}, "header": {}, "messages": [SYSTEM, *history]}
        tokens = sum(len(str(message["content"])) for message in request["messages"]) // 4
        read = min(before, tokens)
        observer.observe("c", request, "dsh").usage({"inputTokens": tokens - read, "cacheReadTokens": read})
        before = tokens
        yield observer.report("c")


def missing(report):
    return [(each.action, each.category, each.keptBytes) for each in report.requests.current.missingInstructions.value]


def test_files_over_the_budget_are_found_in_the_first_request_and_until_it_is_raised():
    over = "omitted $DSH_HOME/AGENTS.md, a, b/AGENTS.md; truncated AGENTS.md from 2000 to 700 bytes"
    start = [ASK, rules("AGENTS.md", over=over, baseline=True)]
    first, second, raised = reports(start, [*start, ANSWER], [*start, ANSWER, rules("AGENTS.md", baseline=True)])
    cut = [("truncated", "workspace-root", 700), ("omitted", "outside-workspace", None)]
    assert missing(first) == missing(second) == [*cut, ("omitted", "workspace-nested", None)]
    assert [(each.value.request, each.value.times) for each in second.findings] == [(1, 1)] * 3
    assert "was cut from 2,000 to 700 bytes" in str(first) and missing(raised) == []


def test_a_dropped_file_is_missing_until_it_is_back():
    summary = sourced("So far.", kind="compact-checkpoint")
    histories = [ASK, rules("a/AGENTS.md")], [summary], [summary, ASK], [summary, ASK, rules("a/AGENTS.md")]
    assert [len(missing(each)) for each in reports(*histories)] == [0, 1, 1, 0]


@pytest.mark.parametrize(("listed", "shown"), [("deploy", "deploy"), ("other", "<withheld>")])
def test_a_skill_whose_text_is_gone_is_named_if_the_catalog_has_it(listed, shown):
    catalog = sourced("Skills.", kind="skill-catalog", entries=[{"name": listed}])
    skill = sourced('<skill_content name="deploy">\nSteps.', "tool", kind="tool")
    _, dropped, back = reports([ASK, catalog, skill], [ASK, catalog], [ASK, catalog, skill])
    assert [each.value.dropped for each in dropped.findings if each.value.kind == "skills_changed"] == [[shown]]
    assert (dropped.requests.current.droppedSkills.value, back.requests.current.droppedSkills.value) == ([shown], [])


def test_a_snapshot_is_put_down_to_the_section_that_changed():
    def snapshot(step):
        texts = {"sandbox:policy": "Stay inside. " * 50, "回忆": f"Note {step}. " * 200}
        sections = [{"name": name, "text": text} for name, text in texts.items()]
        return [ANSWER, sourced("".join(texts.values()), kind="runtime-context", sections=sections)]

    job = sourced("A job ended. " * 50, kind="tool-jobs", form="notice")
    history = [ASK, *snapshot(0), *snapshot(1), *snapshot(2), job]
    *_, report = reports(history[:3], history[:5], history)
    (row,) = report.account.overhead.value
    assert (row.kind, row.name, row.times) == ("injected", "回忆", 2) and row.tokens == pytest.approx(1_125, rel=0.1)


def test_a_plugins_own_call_is_in_the_account_and_is_no_step():
    observer = Observer()
    observer.observe("c", {"settings": {}, "header": {}, "messages": [ASK]}, "dsh")
    for _ in range(2):
        facts = HostFacts(branch="plugins", purpose="plugin")
        call = observer.observe("c", {"settings": {}, "header": {}, "messages": []}, "dsh", host=facts)
        call.usage({"inputTokens": 3_000, "cacheReadTokens": 500})
    report = observer.report("c")
    (row,) = report.account.overhead.value
    assert (row.kind, row.tokens, row.times, report.account.promptTokens.value) == ("plugin_calls", 6_000, 2, 7_000)
    assert report.findings == [] and report.requests.current.ordinal.value == 1
