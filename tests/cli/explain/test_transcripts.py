"""Claude Code's transcripts give the account of the requests that were sent."""

import json
import tracemalloc

import pytest

from provenance.cli.explain.transcript import sessions
from provenance.cli.explain.transcript.store import canonical

from ...builders.bodies import tool
from .logs import SUMMARY, figures, found, lines
from .transcripts import Session, Wire


def day(requests=True):
    """A session with a subagent, a long pause and a fork."""
    wire = Wire()
    main = Session(wire, requests=requests).say("PRIVATE task").step().step()
    helper = Session(wire, agent="a1", requests=requests).say("PRIVATE errand").step().step()
    main.step().step(pause=900)
    fork = main.fork("s2").say("PRIVATE other idea").step()
    main.step()
    return wire, [main, helper, fork]


def causes(summary):
    return {cause for cause, *_ in figures(summary)[1]} - {"rounding"}


@pytest.mark.parametrize("joined", [False, True])
def test_sessions_give_the_account_of_the_wire(explain, joined):
    wire, agents = day()
    agents[0].remind("PRIVATE reminder")
    agents[0].shape["tools"].append(tool("anthropic", "Edit"))
    agents[0].step()
    files = [lines(each.records) for each in agents]
    result = explain(*(["".join(files)] if joined else files), flags=SUMMARY)
    expected = explain(lines(wire.sent), flags=SUMMARY).json
    assert result.status == 0 and figures(result.json) == figures(expected)
    assert causes(result.json) == {"expired", "changed"}
    assert result.json["account"]["outputTokens"]["value"] == 40 * len(wire.sent)
    assert "titles, side questions and compaction" in result.errors and "only usage" not in result.errors


def test_the_call_of_a_sessions_last_answer_counts(explain):
    session = Session(Wire()).say("PRIVATE task").step().step()
    origins = explain(lines(session.records), flags=SUMMARY).json["origins"]["value"]
    assert [row["calls"] for row in origins if (row["origin"], row.get("name")) == ("tools", "Read")] == [2]


def test_a_projects_folder_by_session_and_subagent(explain, tmp_path):
    _, (main, helper, _) = day()
    files = {"s1.jsonl": lines(main.records), "s1/subagents/agent-a1.jsonl": lines(helper.records)}
    others = ("sessions-index.json", "s1/subagents/agent-a1.meta.json", "s1/tool-results/1.json")
    for name, content in (files | dict.fromkeys(others, '{"PRIVATE": 1}')).items():
        (tmp_path / "projects" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "projects" / name).write_text(content)
    result = explain(flags=["--all", tmp_path / "projects"])
    assert result.status == 0 and "s1.jsonl:4" in result.out and "agent-a1.jsonl:4" in result.out
    assert "PRIVATE" not in result.out + result.errors
    assert "no conversation ids" not in result.out + explain(flags=[tmp_path / "projects"]).out


def test_older_versions_give_what_usage_and_times_show(explain):
    wire, agents = day(requests=False)
    result = explain(*(lines(each.records) for each in agents), flags=SUMMARY)
    expected = explain(lines(wire.sent), flags=SUMMARY).json
    assert result.status == 0 and figures(result.json) == figures(expected) and causes(expected) == {"expired"}
    assert "For 8 requests, the transcript has only usage" in result.errors
    assert result.json["origins"]["status"] == "Unavailable"


def test_a_rewind_in_an_older_transcript_leaves_the_abandoned_turns_out(explain):
    session = Session(Wire(), requests=False).say("PRIVATE task").step().step()
    session.parent, session.history = session.records[4]["uuid"], session.history[:3]
    session.say("PRIVATE second thoughts").step()
    assert explain(lines(session.records)).json[0]["requests"]["current"]["messageCount"]["value"] == 5


@pytest.mark.parametrize("requests", [True, False])
def test_a_compaction_is_called_one(explain, requests):
    session = Session(Wire(), requests=requests).say("PRIVATE task").step().step().compact().step()
    assert found(explain(lines(session.records)).json[0]) == [("compacted", 1)]


def test_a_refused_request_and_its_retry_are_one(explain):
    session = Session(Wire()).say("PRIVATE task").step()
    session.request()
    session.turn("system", subtype="api_error", error={"status": 529})
    result = explain(lines(session.step().records), flags=[*SUMMARY, "--fail-over", 1])
    assert result.status == 0 and result.json["account"]["requests"]["value"] == 2


@pytest.mark.parametrize(
    "change",
    [{"tail": {"new": 1}}, {"keep": 99}, {"shapeHash": "?"}, {"thread": {"type": "held"}}, {"type": "api-request-v2"}],
    ids=str,
)
def test_an_unknown_shape_is_named_and_its_usage_still_counts(explain, change):
    session = Session(Wire()).say("PRIVATE task").step().step().step()
    line = max(number for number, each in enumerate(session.records, 1) if each["type"] == "api-request")
    session.records[line - 1] |= change
    result = explain(lines(session.records), flags=SUMMARY)
    assert result.status == 1 and result.errors.startswith(f"0.json:{line}: ") and "unknown shape" in result.errors
    assert figures(result.json)[0][:3] == figures(explain(lines(session.wire.sent), flags=SUMMARY).json)[0][:3]


def test_a_missing_message_is_named_and_is_no_change(explain):
    session = Session(Wire()).say("PRIVATE task").step()
    session.remind("PRIVATE reminder")
    session.records.pop()
    result = explain(lines(session.step().step().records))
    assert result.status == 1 and "the transcript lacks" in result.errors and found(result.json[0]) == []


def test_a_type_that_is_new_is_counted(explain):
    session = Session(Wire()).say("PRIVATE task").step()
    session.write("PRIVATE-kind")
    result = explain(lines(session.records))
    assert result.status == 0 and "1 entry: a record of Claude Code's of an unknown type" in result.errors


def test_hashes_are_of_json_as_javascript_writes_it():
    written = '{"10":[1,0.00001,1e-7,1e+21,0.5],"9":"é\\n","😀":null,"\uffff":true}'
    assert canonical(dict(reversed(json.loads(written).items()))) == written


def test_memory_does_not_grow_with_a_sessions_requests(explain, tmp_path):
    wire = Wire()
    wire.cache.serve = lambda *_: {"input_tokens": 9}
    session = Session(wire).say("PRIVATE task. " * 30_000)
    for _ in range(100):
        session.step()
    (tmp_path / "long.jsonl").write_text(lines(session.records))
    explain(lines(session.records[:9]))  # loads the prices
    tracemalloc.start()
    result = explain(flags=[tmp_path / "long.jsonl", tmp_path / "long.jsonl", *SUMMARY])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.json["requests"]["value"] == 100 and peak < 15e6  # the requests have 55 MB


def test_sessions_that_are_forgotten_keep_their_reports(explain, monkeypatch):
    wire, files = Wire(), []
    for id in "abcd":
        main = Session(wire, id).say(f"PRIVATE task {id}").step()
        files += [lines(Session(wire, id, "a1").say(f"Errand {id}").step().records), lines(main.step().records)]
    kept = explain(*files).json, explain(*files, flags=SUMMARY).json
    monkeypatch.setattr(sessions, "_KEPT", 1)
    assert len(kept[0]) == 8 and (explain(*files).json, explain(*files, flags=SUMMARY).json) == kept


@pytest.mark.parametrize("flags", [["--summary"], ["--all"], []])
def test_a_miss_that_an_older_transcript_cannot_explain_blames_no_proxy(explain, flags):
    session = Session(Wire(), requests=False).say("PRIVATE task").step().step()
    session.shape["tools"].append(tool("anthropic", "Edit"))
    other = Session(Wire(), "b", requests=False).say("Another task").step()
    shown = explain(lines(session.step().records), lines(other.records), flags=flags).out
    assert "Do: update Claude Code" in shown and "proxy" not in shown


def test_a_request_that_sets_off_a_compaction_was_too_long(explain):
    session = Session(Wire()).say("PRIVATE task").step()
    session.request()
    assert ("window_full", 1) in found(explain(lines(session.compact().step().records)).json[0])


def test_answers_of_one_moment_without_ids(explain):
    session = Session(Wire(), requests=False).say("PRIVATE task. " * 500).step(0).step(0)
    for number, record in enumerate(each for each in session.records if each["type"] == "assistant"):
        record["requestId"] = number // 2
        del record["message"]["id"]
    assert explain(lines(session.records), flags=SUMMARY).json["requests"]["value"] == 2
