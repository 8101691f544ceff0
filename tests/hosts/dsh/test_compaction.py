import json

import pytest

from provenance.cli.demo.model import ToolCall
from provenance.compaction import VERBATIM_RULE

from .host import ADVISORY, CURRENT, MODELS, Host, read

TASK = "Refund 1,249.50 for order 48213 through apply_refund. Use retry_limit = 30."
FAITHFUL = "Edited billing/refund.py. Refund 1,249.50 for order 48213 through apply_refund. retry_limit = 45."
LOSSY = "Edited some billing code. Refund about 1,250 for order 148213 through applyRefund. retry_limit = 45."
STALE = FAITHFUL.replace("45", "30")


def small_window(model):
    basic = {"retainTokens": 1_500, "maxTokens": 1_000} | ({"headroomTokens": 1_000} if CURRENT else {})
    return [
        {"id": "llm-deepseek", "config": {"maxTokens": 1_000, "models": [{"id": model, "contextWindow": 36_000}]}},
        {"id": "compaction-basic", "config": basic},
    ]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("host")) as host:
        host.write("long.txt", "a line of plain words that fills the window\n" * 600)
        host.install("--with-inspect-tool")
        yield host.start(MODELS[0], small_window(MODELS[0]))


def work(host):
    (host.workspace / "billing/refund.py").unlink(missing_ok=True)
    path = str(host.workspace / "billing/refund.py")
    host.turn(ToolCall("write", {"file_path": path, "content": "pass\n"}), text=TASK)
    host.turn("Noted. " * 600, text="Now retry_limit = 45.")
    host.turn()


@pytest.fixture
def host(running, request):
    running.session = "".join(filter(str.isalnum, request.node.name))
    running.model.replies.pop("compaction", None)
    work(running)
    return running


def compact(host, how, *summaries):
    host.model.script("compaction", *summaries)
    before = len(host.sent("compaction"))
    if how == "manual":
        host.slash("/compact")
    for _ in range(12):
        if len(host.sent("compaction")) == before:
            host.turn(text="more plain words " * 700)
    host.turn()
    return host.report(section="compaction")["compaction"]


def grades(section, name):
    return {grade: count for grade, count in section["last"][name]["value"].items() if count}


def changes(host):
    return {each["kind"] for each in host.findings()} - {"cache_missed", *ADVISORY}


def ledger(section):
    counts = section["ledger"]["value"]
    assert counts["started"] == counts["summarized"] + counts["failed"] + counts["open"]
    return counts["summarized"], counts["failed"], counts["open"]


each_way = pytest.mark.parametrize("how", ["manual", "automatic"])


@each_way
def test_a_faithful_summary(host, how):
    section = compact(host, how, FAITHFUL)
    assert ledger(section) == (1, 0, 0)
    assert grades(section, "editedPaths") == {"total": 1, "shortened": 1}
    assert grades(section, "numbers") == {"total": 3, "verbatim": 3}
    assert grades(section, "identifiers") == {"total": 2, "verbatim": 2}
    assert (section["last"]["stale"]["value"], section["last"]["locators"]["value"]) == (0, [])
    # After an automatic compaction, the 0.1 hosts send one request without their runtime context.
    went_without = any("Current runtime context" not in json.dumps(body["messages"]) for body in host.sent())
    assert changes(host) == ({"compacted", "context_changed"} if went_without else {"compacted"})
    assert "summary_lossy" not in str(host.findings())
    assert section["ledger"]["value"]["freedTokens"] > 0 and section["summariser"]["value"]["calls"] == 1


@each_way
def test_a_lossy_summary_and_its_locators(host, how):
    section = compact(host, how, LOSSY)
    assert grades(section, "editedPaths") == {"total": 1, "lost": 1}
    assert grades(section, "numbers") == {"total": 3, "verbatim": 1, "lost": 2}
    assert grades(section, "identifiers") == {"total": 2, "verbatim": 1, "altered": 1}
    assert section["last"]["recoverable"]["value"] == 4
    log = host.run("return (await ctx.get('sessionQuery').readSession(agent.session.id)).events")
    events = {event["seq"]: json.dumps(event["data"]) for event in log}
    holds = {"editedPaths": ["billing/refund.py"], "numbers": ["1,249.50", "48213"], "identifiers": ["apply_refund"]}
    locators = section["last"]["locators"]["value"]
    assert (locators[0]["class"], {each["class"] for each in locators}) == ("editedPaths", set(holds))
    assert all(value in events[each["at"]] for each in locators for value in holds[each["class"]])
    assert "summary_lossy" in [each["kind"] for each in host.findings()]
    assert "kept 0 of 1 edited path" in host.slash() and "kept 0 of 1 edited path" in host.ask("explain")


@each_way
def test_a_stale_summary(host, how):
    assert compact(host, how, STALE)["last"]["stale"]["value"] == 1


@each_way
@pytest.mark.parametrize("reply", ["no smaller " * 20_000, 400], ids=["refused", "error"])
def test_a_failed_compaction(host, how, reply):
    section = compact(host, how, *[reply] * 20)
    summarized, failed, still_open = ledger(section)
    assert (summarized, still_open, section["last"]["status"]) == (0, 0, "Unavailable")
    assert failed == 1 if how == "manual" else failed >= 1
    assert section["ledger"]["value"]["providerErrors" if reply == 400 else "refused"] == failed
    if reply != 400:  # a summary that was refused was paid for all the same
        assert section["summariser"]["value"]["calls"] == failed
    assert "compacted" not in [each["kind"] for each in host.findings()]


@each_way
def test_two_in_a_row(host, how):
    compact(host, how, FAITHFUL)
    host.turn("Noted. " * 600)
    host.turn()
    section = compact(host, how, LOSSY)
    assert ledger(section) == (2, 0, 0)
    assert grades(section, "numbers") == {"total": 3, "verbatim": 1, "lost": 2}


def test_pruning(host):
    for _ in range(5):
        host.turn(read("long.txt"))
    assert changes(host) - {"compacted"} == {"pruned"}
    assert "The pruner shortened old tool results" in host.slash() and "thresholdChars" in host.slash()


def test_keep_verbatim_adds_its_rule_to_the_compaction_request_alone(tmp_path):
    from .test_promises import conversation

    without, with_rule = (conversation(tmp_path, flags) for flags in ([], ["--keep-verbatim"]))
    assert [route for route, _ in with_rule].count("compaction") == 1
    for (route, before), (_, after) in zip(without, with_rule, strict=True):
        assert after.count(VERBATIM_RULE) == (route == "compaction")
        assert (before == after) == (route != "compaction")
