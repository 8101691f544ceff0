"""What is printed: the bill, the ranking and the gate."""

import json
import os
import subprocess
import sys

import pytest

from provenance import prices
from provenance.safety.limits import MAX_CONVERSATIONS

from ...simulator import MarkerCache, PrefixCache
from .logs import RULES, START, SUMMARY, claude, clock, clock_log, gpt, lines, served, without

HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


def two_lifetimes(turn, system):
    body = claude(turn, system)
    body["system"][0] |= HOUR
    return body


@pytest.mark.parametrize(
    ("make", "cache", "dollars"), [(two_lifetimes, MarkerCache, 3), (claude, MarkerCache, 3), (gpt, PrefixCache, 1.25)]
)
@pytest.mark.parametrize("gap", [10, 900])
def test_a_simulated_bill_is_matched(explain, make, cache, dollars, gap):
    cache = cache()
    log = served([make(turn, clock(turn // 4)) for turn in range(10)], cache, gap)
    account = explain(lines(log), flags=SUMMARY).json["account"]
    assert account["cost"]["value"] == pytest.approx(cache.bill * dollars / 1e6, rel=0.01)


def test_a_rows_cost_is_what_the_fix_would_save(explain):
    ticking, steady = MarkerCache(), MarkerCache()
    served([claude(turn, clock(0)) for turn in range(8)], steady)
    log = served([claude(turn, clock(turn)) for turn in range(8)], ticking)
    dearest, *_ = explain(lines(log), flags=SUMMARY).json["account"]["paidAgain"]["value"]
    assert dearest["cost"] == pytest.approx((ticking.bill - steady.bill) * 3e-6, rel=0.01)


def test_an_unknown_model_has_no_cost_until_it_is_given_one(explain, tmp_path):
    log = lines(item | {"request": item["request"] | {"model": "mine"}} for item in clock_log(gpt))
    assert explain(log, flags=SUMMARY).json["account"]["cost"]["status"] == "Unavailable"
    (tmp_path / "prices").write_text('{"mine": {"input": 1000, "read": 1000}}')
    account = explain(log, flags=[*SUMMARY, "--prices", tmp_path / "prices"]).json["account"]
    assert account["cost"]["value"] == pytest.approx(account["promptTokens"]["value"] / 1_000)
    result = explain(log, flags=["--prices", tmp_path / "none"])
    assert result.status == 1 and result.errors.startswith("provenance: the price file none cannot be read")


def test_a_missing_extra_is_named(explain, monkeypatch):
    monkeypatch.setattr(prices, "installed", lambda: None)
    result = explain(lines(clock_log()), flags=())
    assert result.status == 0 and "`prices`" in result.errors and "$" not in result.out


def many_conversations():
    """The third and the sixth have a clock. The third is shorter, and its model dearer."""
    log = []
    for number in range(1, 11):
        systems = [f"{number} " + (clock(turn) if number in (3, 6) else RULES) for turn in range(4)]
        bodies = [claude(turn, system, str(number)) for turn, system in enumerate(systems)]
        if number == 3:
            bodies = [body | {"model": "claude-opus-4-1"} for body in bodies[:3]]
        log += served(bodies, MarkerCache(), conversation=number, start=START + 1_000 * number)
    return lines(log)


def test_the_summary_comes_first_and_then_the_dearest(explain):
    log = many_conversations()
    summary = explain(log, flags=["--summary"]).out
    ranked, everything = explain(log, flags=()).out, explain(log, flags=["--all"]).out
    titles = [line for line in ranked.splitlines() if line.startswith("Conversation ") or "not shown" in line]
    assert titles == [
        "Conversation 3, from 0.json:9",
        "Conversation 6, from 0.json:20",
        "8 conversations are not shown. --all prints everything.",
    ]
    assert ranked.startswith(summary) and "figures and advice can differ" in ranked
    assert everything.startswith(summary.partition("\n")[0]) and everything.count(", from 0.json:") == 10


def test_no_conversation_is_lost_when_there_are_too_many_to_keep(explain):
    count = MAX_CONVERSATIONS + 5
    log = lines({"model": "m", "input": f"Question {number}", "conversation": number} for number in range(count))
    assert sorted(report["conversation"] for report in explain(log).json) == list(range(1, count + 1))


def test_the_page_is_that_of_the_clean_log(explain, tmp_path):
    pages = []
    for log in (clock_log(), clock_log()[::-1]):
        assert explain(lines(log), flags=["--html", tmp_path / "page.html"]).status == 0
        pages.append((tmp_path / "page.html").read_text())
    assert pages[0] == pages[1] and "system prompt changed" in pages[0] and "PRIVATE" not in pages[0]


def test_the_gate(explain):
    healthy = lines(served([claude(turn) for turn in range(4)], MarkerCache()))
    assert explain(healthy, flags=["--fail-over", "0"]).status == 0
    assert explain(lines(clock_log()), flags=["--fail-over", "90%"]).status == 0
    failed = explain(lines(clock_log()), flags=["--fail-over", "5", "--json"])
    assert failed.status == 3 and failed.errors.endswith("were paid twice, and --fail-over allows 5%.\n")
    assert len(json.loads(failed.out)) == 1
    unmeasured = explain(lines(without("usage", clock_log())), flags=["--fail-over", "5"])
    assert unmeasured.status == 3 and "cannot tell what was paid twice" in unmeasured.errors
    partly = explain(lines(clock_log()[:1] + without("usage", clock_log()[1:])), flags=["--fail-over", "5"])
    assert partly.status == 3 and "repeated in requests without cache counts" in partly.errors


def test_the_gate_holds_though_nobody_reads_the_output():
    unread, output = os.pipe()
    os.close(unread)
    command = [sys.executable, "-m", "provenance", "explain", "--fail-over", "5"]
    assert subprocess.run(command, input=lines(clock_log()).encode(), stdout=output).returncode == 3


@pytest.mark.parametrize("limit", ["nan", "101", "five"])
def test_the_gate_takes_a_percentage(explain, limit):
    with pytest.raises(SystemExit, match="2"):
        explain("", flags=["--fail-over", limit])


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_colour_only_on_a_terminal(explain):
    assert "\x1b" not in explain(lines(clock_log()), flags=()).out
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "provenance", "explain", "--summary"]
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    subprocess.run(command, input=lines(clock_log()).encode(), stdout=terminal, check=True, env=environment)
    assert b"\x1b[33m[Estimated]" in os.read(screen, 9_999)


def test_help_does_not_load_the_core():
    command = [sys.executable, "-X", "importtime", "-m", "provenance", "--help"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "explain" in result.stdout and "pydantic" not in result.stderr


def test_the_gate_holds_when_nobody_reads_the_remarks(tmp_path):
    (tmp_path / "log").write_text(lines(clock_log()) + "damaged\n")
    command = [sys.executable, "-m", "provenance", "explain", tmp_path / "log", "--fail-over", "5"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 3


def test_names_can_be_withheld(explain, tmp_path):
    page = tmp_path / "page.html"
    for flags in ((), ("--json",), SUMMARY):
        assert "claude-sonnet" not in explain(lines(clock_log()), flags=[*flags, "--no-names", "--html", page]).out
    assert "claude-sonnet" not in page.read_text() and "claude-sonnet" in explain(lines(clock_log())).out


@pytest.mark.parametrize("bad", ["{broken", '{"request": {}, "conversation": "c"}'])
def test_a_record_that_could_not_be_read_fails_the_gate(explain, bad):
    healthy = lines(served([claude(turn) for turn in range(9)], MarkerCache()))
    assert explain(healthy, flags=["--fail-over", 50]).status == 0
    assert explain(f"{healthy}{bad}\n", flags=["--fail-over", 50]).status == 3
