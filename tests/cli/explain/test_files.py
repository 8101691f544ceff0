"""The forms in which a log may come, sound or damaged."""

import gzip
import json
import os
import random
import subprocess
import sys
import tracemalloc
from datetime import UTC, datetime
from itertools import count, product
from types import SimpleNamespace

import pytest

from provenance.cli import main
from provenance.cli.explain import records, spool, terminal

from ...simulator import MarkerCache, PrefixCache
from .logs import RULES, START, SUMMARY, claude, clock, clock_log, figures, found, gpt, lines, served, without

COMMAND = [sys.executable, "-m", "provenance", "explain"]


def timed(items, convert):
    return [item | {"at": convert(item["at"])} for item in items]


def flat(item):
    return item["request"] | {key: item[key] for key in ("usage", "at", "conversation")}


def behind(prefix, log, indent=None):
    """With the prefix on every line."""
    printed = "".join(json.dumps(item, indent=indent, ensure_ascii=False) + "\n" for item in log)
    return "".join(prefix + line for line in printed.splitlines(keepends=True))


def in_parts(log):
    return [line[at : at + 4_000] for line in behind("", log).splitlines(True) for at in range(0, len(line), 4_000)]


NOW = "2026-10-01T09:00:00.123456789Z"
FORMS = {
    "logging": lambda log: [behind("INFO:root:", log)],
    "logging, with a time": lambda log: [behind("2026-10-01 09:00:00,123 - app - INFO - sent: ", log)],
    "logging, in brackets": lambda log: [behind("[2026-10-01 09:00:00] {agent.py:12} [INFO] ", log)],
    "logging, pretty": lambda log: ["".join(f"DEBUG {json.dumps(item, indent=2)}\n" for item in log)],
    "Compose": lambda log: [behind("app-1  | INFO:root:", log)],
    "Compose, coloured and pretty": lambda log: [behind(f"\x1b[36mapp-1  | \x1b[0m{NOW} ", log, indent=2)],
    "kubectl": lambda log: [gzip.compress(behind(f"[pod/app-7f/app] {NOW} ", log).encode())],
    "a node's file": lambda log: [
        "".join(f"{NOW} stdout F {part}" if "\n" in part else f"{NOW} stdout P {part}\n" for part in in_parts(log))
    ],
    "Docker": lambda log: [lines({"log": part, "stream": "stdout", "time": NOW} for part in in_parts(log))],
    "Windows": lambda log: ["\ufeff" + lines(log).replace("\n", "\r\n\r\n")],
    "carriage returns": lambda log: [lines(log).replace("\n", "\r").rstrip()],
    "no line ends": lambda log: [lines(log).replace("\n", "")],
    "array": lambda log: [json.dumps(log)],
    "pretty array": lambda log: [json.dumps(log, indent=2, ensure_ascii=False)],
    "pretty records": lambda log: ["\n".join(json.dumps(item, indent=4) for item in log)],
    "a file each": lambda log: [json.dumps(item, indent=2) for item in log],
    "two files in turns": lambda log: [lines(log[1::2]), lines(log[::2])],
    "gzip": lambda log: [gzip.compress(lines(log).encode())],
    "body as a string": lambda log: [lines(item | {"request": json.dumps(item["request"])} for item in log)],
    "record as a string": lambda log: [lines(json.dumps(item) for item in log)],
    "beside the body": lambda log: [lines(map(flat, log))],
    "in the response": lambda log: [lines(i | {"usage": None, "response": {"usage": i["usage"]}} for i in log)],
    "usage wins": lambda log: [lines(item | {"response": {"usage": {"input_tokens": 1}}} for item in log)],
    "ISO": lambda log: [lines(timed(log, lambda at: datetime.fromtimestamp(at, UTC).isoformat()))],
    "timestamp": lambda log: [lines(item | {"at": None, "timestamp": item["at"]} for item in log)],
    "milliseconds": lambda log: [lines(timed(log, lambda at: at * 1_000))],
    "nanoseconds": lambda log: [lines(timed(log, lambda at: str(at * 10**9)))],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (0, 1, 3, 2), (2, 0, 3, 1)], ids=str)
def test_every_form_in_every_order_gives_the_clean_result(explain, form, order, monkeypatch):
    log = clock_log()
    clean = explain(lines(log))
    assert clean.status == 0 and ("system_changed", 3) in found(clean.json[0])
    monkeypatch.setattr(records, "_CHUNK", 700)
    monkeypatch.setattr(records, "_LONG", 11_000)  # so that both ways of parsing are used
    monkeypatch.setattr(spool, "IN_MEMORY", 100)
    assert explain(*FORMS[form]([log[index] for index in order])) == clean


@pytest.mark.parametrize("prefix", ["", "INFO:app:", "app-1  | "])
def test_a_programs_other_output_is_passed_over(explain, prefix):
    other = ["Starting", "INFO listening", 'INFO health {"ok": true}', "Traceback:", "  KeyError: {'a': 1}", "{", "x}"]
    content = "\n".join(other) + "\n" + behind(prefix, clock_log()) + '{"event": "done"}\n'
    result = explain(content)
    assert (result.status, result.errors) == (0, "Passed over 8 entries: the program's other output.\n")
    assert result.json == explain(lines(clock_log())).json


@pytest.mark.parametrize(
    "level", [{"level": 30}, {"event": "tick", "level": "info"}, {"levelname": "WARNING"}], ids=str
)
def test_a_json_loggers_other_lines_are_passed_over(explain, level):
    log = [level, *(level | item for item in clock_log()), level]
    result = explain(lines(log))
    assert (result.status, result.errors) == (0, "Passed over 2 entries: the program's other output.\n")
    assert result.json == explain(lines(clock_log())).json
    assert explain(lines([*log, level | {"body": {"messages": ["cut"]}}])).status == 1


def test_a_bad_record_that_docker_cut_up_is_named_by_its_first_line(explain):
    first, second = in_parts(clock_log()[:1]), in_parts(clock_log()[1:2])
    result = explain(lines({"log": part} for part in [*first, *second[:-1], "\n", *in_parts(clock_log()[2:])]))
    assert result.errors == f"0.json:{len(first) + 1}: not valid JSON, or cut short\n"


def test_interleaved_conversations_in_any_order(explain):
    cache = MarkerCache()
    calls = [(turn, topic) for turn in range(4) for topic in "abc"]
    log = served([claude(turn, clock(turn) if topic == "b" else RULES, topic) for turn, topic in calls], cache)
    log = without("conversation", log)
    clean = explain(lines(log), flags=SUMMARY)
    assert [len(report["findings"]) for report in explain(lines(log)).json] == [0, 2, 0]
    assert explain(lines(random.Random(1).sample(log, len(log))), flags=SUMMARY) == clean


def test_newest_first_with_equal_times_or_none(explain):
    log = timed(clock_log(), lambda at: at // 20 * 20)
    assert explain(lines(log[::-1])) == explain(lines(log))
    backwards = explain(lines(without("at", log)[::-1]))
    assert backwards.json == explain(lines(without("at", log))).json and "from the end" in backwards.errors


@pytest.mark.parametrize("has_time", list(product([False, True], repeat=4)), ids=str)
def test_newest_first_whichever_records_have_times(explain, has_time):
    log = [item if keep else item | {"at": None} for item, keep in zip(clock_log(), has_time, strict=True)]
    earlier = lines(served([gpt(0)], PrefixCache(), conversation="earlier", start=START - 99))
    forwards = explain(earlier, lines(log)).json
    assert ("system_changed", 3) in found(forwards[1])
    assert explain(earlier, lines(log[::-1])).json == forwards


def test_a_file_without_times_follows_one_that_runs_newest_first(explain):
    log = clock_log()
    rest = lines(without("at", log[3:]))
    assert explain(lines(log[2::-1]), rest).json == explain(lines(log[:3]), rest).json


@pytest.mark.parametrize("id", [None, 1])
@pytest.mark.parametrize("make", [claude, gpt])
@pytest.mark.parametrize("between", [[], [gpt(3, topic="b")]], ids=["neighbours", "apart"])
def test_two_requests_newest_first_without_times(explain, make, id, between):
    first, second = ({"request": make(turn, clock(turn)), "conversation": id} for turn in range(2))
    log = [first, *between, second]
    forwards, backwards = explain(lines(log)), explain(json.dumps(log[::-1]))
    assert found(forwards.json[0]) == [("system_changed", 1)] and not forwards.errors
    assert backwards.json == forwards.json and "from the end" in backwards.errors


@pytest.mark.parametrize("by_folder", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        "app.log.10 app.log.2 app.log.1 app.log",
        "app.log.10 app.log.3 app.log.2 app.log.1",
        "worker-1.10.log worker-1.2.log worker-1.1.log worker-1.log",
        "part.1.log part.2.log part.3.log part.4.log",
        "app.log.2025-12-31 app.log.2026-01-01 app.log.2026-01-01_13-05 app.log",
        "app.log-20251231 app.log-20260101 app.log-20260102 app.log",
        "app-2025-12-31.log app-2026-01-01.2.log app-2026-01-01.10.log app.log",
    ],
)
def test_rotated_files_without_times_are_read_oldest_first(explain, tmp_path, by_folder, names):
    log, folder = without("at", clock_log()), tmp_path / "logs"
    folder.mkdir()
    for name, record in zip(names.split(), log, strict=True):
        (folder / name).write_text(lines([record]))
    paths = [folder] if by_folder else sorted(folder.iterdir())
    assert explain(flags=[*paths, "--json"]).json == explain(lines(log)).json


def test_numbered_downloads_keep_their_order(explain, tmp_path):
    paths = [tmp_path / name for name in ("body.json", "body.json.1", "body.json.2")]
    for turns, path in enumerate(paths):
        path.write_text(json.dumps(gpt(turns)))
    assert [found(report) for report in explain(flags=[*paths, "--json"]).json] == [[]]


@pytest.mark.parametrize("id", [None, 1])
def test_one_undo_in_a_full_window_does_not_reverse_the_log(explain, id):
    bodies = [gpt(turns) for turns in (2, 3, 4, 5)]
    for turns, each in enumerate(bodies):
        del each["messages"][1 : 1 + 2 * turns]
    bodies.append(bodies[-1] | {"messages": bodies[-1]["messages"][:-2]})
    result = explain(lines({"request": body, "conversation": id} for body in bodies))
    assert not result.errors and {kind for report in result.json for kind, _ in found(report)} == {"messages_removed"}


def test_a_compaction_is_not_taken_for_newest_first(explain):
    compacted = gpt(5)
    del compacted["messages"][2:8]
    result = explain(lines({"request": body, "conversation": 1} for body in (gpt(5), compacted)))
    assert not result.errors and found(result.json[0]) == [("messages_removed", 1)]


def test_a_step_back_in_a_growing_conversation_is_not_taken_for_newest_first(explain):
    result = explain(lines({"request": gpt(turns), "conversation": 1} for turns in (4, 5, 2)))
    assert not result.errors and result.json[0]["requests"]["current"]["messageCount"]["value"] < 8


def test_a_record_logged_twice_counts_once(explain):
    twice = explain(lines(clock_log()), lines(clock_log()[1:]))
    assert twice.json == explain(lines(clock_log())).json
    assert (twice.status, twice.errors) == (0, "Passed over 3 entries: logged twice.\n")


def test_a_link_to_the_latest_log_is_not_read_again(explain, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/monday.log").write_text(lines(without("conversation", clock_log())))
    (tmp_path / "logs/latest.log").symlink_to("monday.log")
    assert explain(flags=[tmp_path / "logs", *SUMMARY]).json["requests"]["value"] == 4


def test_a_folder_is_read_by_number_and_its_bodies_are_compared_in_turn(explain, tmp_path):
    (tmp_path / "logs/deep").mkdir(parents=True)
    (tmp_path / "logs/deep/9.json").write_text(json.dumps(gpt(1, "One prompt.", "a")))
    (tmp_path / "logs/deep/10.json.gz").write_bytes(gzip.compress(json.dumps(gpt(3, "Another.", "b")).encode()))
    (tmp_path / "logs/notes.md").write_text("PRIVATE")
    result = explain(flags=["--json", tmp_path / "logs"])
    [report] = result.json
    assert ("system_changed", 1) in found(report) and report["requests"]["current"]["messageCount"]["value"] >= 7
    assert (result.status, result.errors) == (0, "Passed over 1 file: not named like a log.\n")


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        ('{"request": {"messages": [{"content": "SECRET', "not valid JSON"),
        ('{"SECRET": [', "not valid JSON"),
        ('SECRET"}, {"role": "user", "content": "x"}]}}', "not a JSON object"),
        ("[SECRET] words", "not a JSON object"),
        ("INFO {'model': 'm', 'messages': ['SECRET']}", "a Python dict"),
        ('INFO {"messages": [{"content": "SECRET', "not valid JSON"),
        ('{"SECRET": 1}', "not a request"),
        ('{"messages": ["SECRET"]}', "not a request"),
        ('{"input": "SECRET", "output": "x", "model": "m"}', 'not a known kind of log: no request has "output"'),
        ('{"request": "SECRET"}', "the request's body is missing"),
        ('{"request": {}, "conversation": "c"}', "not a request"),
        ('{"SECRET": ' + "[" * 100_000, "nested too deeply"),
        ('{"SECRET": ' + "1" * 9_000 + "}", "holds a number"),
    ],
    ids=range(13),
)
@pytest.mark.parametrize("step", [1, -1])
def test_a_bad_line_is_named_and_no_comparison_across_it_is_observed(explain, bad, problem, step):
    log = [lines([item]) for item in clock_log()]
    written = [*log[:3], f"{bad}\n", log[3]][::step]
    result = explain("".join(written))
    line = written.index(f"{bad}\n") + 1
    assert result.status == 1 and result.errors.startswith(f"0.json:{line}: {problem}")
    assert result.errors.count("\n") == 1 and "SECRET" not in result.errors + result.out
    [report] = result.json
    assert report["account"]["requests"]["value"] == 4
    assert report["requests"]["comparison"].get("systemChanged", {}).get("status") != "Observed"


def test_a_thousand_like_errors_are_one_message(explain):
    result = explain('{"event": "tick"}\n' * 1_000)
    assert result.status == 1 and not result.out
    assert result.errors.splitlines() == [
        "0.json:1: not a request, and not a record of a known kind of log "
        "(and 999 more like it, the last at 0.json:1000)",
        "provenance: no requests were found",
    ]


def test_a_bad_element_of_a_pretty_array_costs_only_itself(explain):
    text = json.dumps([{"messages": ["BAD"]}, *clock_log()], indent=2).replace('"BAD"', "BAD")
    result = explain(text)
    assert (result.status, result.errors) == (1, "0.json:4: not valid JSON, or cut short\n")
    assert result.json == explain(lines(clock_log())).json


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("{}\n".encode("utf-16"), "not UTF-8"),
        (gzip.compress(b"{}\n" * 9)[:-9], "compressed data is damaged"),
        (b"interactions:\n- a: 1\n\tb: SECRET", "not valid YAML, at line 3"),
        (b"interactions: " + b"[" * 200 + b"]" * 200, "nested too deeply"),
        (b"interactions: SECRET", "not a VCR cassette"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read_says_why(explain, content, problem):
    result = explain(content)
    assert result.status == 1 and problem in result.errors and "SECRET" not in result.errors


def test_two_files_that_are_slow_to_read_on_a_terminal(explain, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=count().__next__))
    result = explain(json.dumps(gpt(0)), json.dumps(gpt(1)))
    assert result.status == 0 and "Reading [" in result.errors


def test_a_missing_file_is_named_as_plain_text(capsys):
    assert main(["explain", "no\x1b[2Jfile"]) == 1
    assert capsys.readouterr().err.startswith("no\\x1b[2Jfile: ")


@pytest.mark.parametrize("field", [{"usage": {"input_tokens": "4"}}, {"at": "noon"}, {"at": True}])
def test_a_field_that_cannot_be_read_is_named_and_its_request_still_counts(explain, field):
    first, *rest = clock_log()
    result = explain(lines([first | field, *rest]))
    assert result.status == 1 and result.errors.startswith(f'0.json:1: "{next(iter(field))}"')
    assert ("system_changed", 3) in found(result.json[0])


def test_counts_that_were_saved_as_text_are_named(explain):
    result = explain(lines([{"request": gpt(0), "response": {"usage": {"prompt_tokens": "9"}}}]))
    assert result.status == 1 and "text, not numbers" in result.errors


@pytest.mark.parametrize("held", ["conv_1", {"id": "conv_1"}])
def test_a_conversation_that_the_provider_holds_is_one(explain, held):
    bodies = [{"model": "m", "conversation": held, "instructions": words, "input": words} for words in "AB"]
    assert [found(report) for report in explain(lines(bodies)).json] == [[("system_changed", 1)]]


@pytest.mark.parametrize("form", ["lines", "array", "piped"])
def test_memory_is_flat_though_the_log_runs_newest_first(form, tmp_path, capsys):
    main(["explain", os.devnull])  # loads the prices
    body = {"model": "m", "messages": [{"role": "user", "content": "x" * 100_000}]}
    log = [{"request": body, "usage": {"prompt_tokens": 9}, "conversation": 1, "at": START - n} for n in range(600)]
    path = tmp_path / "long.json"
    path.write_text(json.dumps(log) if form == "array" else lines(log))
    with subprocess.Popen(["cat", path if form == "piped" else os.devnull], stdout=subprocess.PIPE) as cat:
        tracemalloc.start()
        assert main(["explain", f"/dev/fd/{cat.stdout.fileno()}" if form == "piped" else str(path), "--json"]) == 0
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert json.loads(capsys.readouterr().out)[0]["requests"]["current"]["ordinal"]["value"] == 600
    assert peak < 12e6 < path.stat().st_size / 5


def test_standard_input_newest_first(explain):
    piped = subprocess.run([*COMMAND, *SUMMARY], input=lines(clock_log()[::-1]).encode(), capture_output=True)
    assert (piped.returncode, piped.stderr) == (0, b"")
    assert json.loads(piped.stdout) == explain(lines(clock_log()), flags=SUMMARY).json


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&-"])
def test_the_gate_holds_with_a_closed_stream(tmp_path, closed):
    (tmp_path / "log").write_text(lines(clock_log()))
    command = ["sh", "-c", f'"$@" {closed}', "sh", *COMMAND, tmp_path / "log", "--fail-over", "5"]
    assert subprocess.run(command, capture_output=True).returncode == 3


def test_no_text_reaches_the_temporary_file(monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 10)
    kept = spool.Spool()
    starts = [kept.add(b"PRIVATE" * count)[0] for count in (3, 100)]
    assert kept.read(starts[1] + 7, 14) == b"PRIVATE" * 2
    on_disk = os.pread(kept._file.fileno(), 9_999, 0)
    assert len(on_disk) == kept.size and b"PRIVATE" not in on_disk
    kept.close()


@pytest.mark.parametrize("at", [None, "2026-10-01"])
@pytest.mark.parametrize("make", [claude, gpt])
@pytest.mark.parametrize("turns", [2, 3])
def test_many_conversations_newest_first_with_no_ids_and_no_times_to_go_by(explain, make, at, turns):
    bodies = [make(turn, topic=topic) for topic in "abcd" for turn in range(turns)]
    log = [each | {"at": at} for each in served(bodies, MarkerCache() if make is claude else PrefixCache(), 10, None)]
    clean, backwards = (explain(lines(each), flags=SUMMARY) for each in (log, log[::-1]))
    assert (clean.errors, figures(backwards.json)) == ("", figures(clean.json))
    assert "from the end" in backwards.errors
