import re

import pytest

from provenance import Observer
from provenance.model.price import Price
from provenance.report.phrases import duration
from provenance.report.schema import Summary
from provenance.report.summary_text import summary_text
from provenance.report.text import origins_text, report_text

from ..builders.bodies import MARKER, SYSTEM, body, chat, explained, text, tool_step, usage, user
from ..simulator import MarkerCache

FORMAT = "openai-chat"


def told(*requests, reads, **options):
    usages = [usage(FORMAT, 4_000 + 100 * step, read) for step, read in enumerate(reads)]
    return str(explained(FORMAT, *requests, usages=usages, times=range(len(reads)), **options)).splitlines()


def test_a_break_gives_its_cause_place_count_cost_and_cure():
    requests = [body(FORMAT, chat(5 + step), f"{SYSTEM[:2000]} 9:0{step} {SYSTEM[2000:]}") for step in range(4)]
    assert told(*requests, reads=[0, 1_400, 1_400, 1_400])[:9] == [
        "Paid twice: 49% of 16,600 prompt tokens. [Estimated]",
        "",
        "1. The system prompt changed (after character 1,792). "
        "Only digits differ, so it is probably a clock or counter.",
        "   8,100 tokens, requests 2-4",
        "   Do: move the time or counter to the end of the latest message, and leave it there in later requests.",
        "",
        "4 requests had 16,600 prompt tokens, of which 25% were read from the cache. [Observed]",
        "The latest is request 4, to model-1. It read 1,400 of its 4,300 tokens from the cache.",
        "26% of all prompt tokens were new. [Estimated]",
    ]


def test_the_bar_and_both_times_of_a_range_are_there_only_with_everything():
    requests = [body(FORMAT, chat(5 + step), f"{SYSTEM[:2000]} 9:0{step} {SYSTEM[2000:]}") for step in range(4)]
    usages = [usage(FORMAT, 4_000 + 100 * step, 1_400 if step else 0) for step in range(4)]
    report = explained(FORMAT, *requests, usages=usages, times=range(4))
    short, full = (report_text(report, when="{0} (9:0{0})".format, everything=each) for each in (False, True))
    assert "requests 2-4 (9:04)" in short and "= read" not in short
    assert "requests 2 (9:02)-4 (9:04)" in full
    cells = [cell for cell in full.splitlines()[-1].partition("]")[0] if cell in "=.X"]
    assert "X" in cells and cells.count("=") == pytest.approx(len(cells) * 1_400 / 4_300, abs=2)


@pytest.mark.parametrize(
    ("later", "read", "start"),
    [
        ({}, 4_000, "Nothing changed in request 2. It added 100 tokens, mostly "),
        ({}, 0, "Paid twice: 49% of 8,100 prompt tokens. [Estimated]\n\n1. The cache missed, though"),
        ({"top_p": 1}, 4_000, "Request 2: The setting top_p changed. The cache was still reused."),
        (
            {"max_tokens": 1, "verbosity": "low"},
            0,
            "Paid twice: 49% of 8,100 prompt tokens. [Estimated]\n\n1. The setting verbosity",
        ),
        ({"model": "m"}, 4_000, "Request 2: The model changed (from model-1 to m)."),
    ],
)
def test_the_first_line_is_the_answer(later, read, start):
    assert "\n".join(told(body(FORMAT), body(FORMAT, chat(7), **later), reads=[0, read])).startswith(start)


@pytest.mark.parametrize("findings", [0, 32])
def test_an_old_cost_is_still_the_answer(findings):
    requests = [body(FORMAT), *(body(FORMAT, chat(count), verbosity="low") for count in (7, 9))]
    cause = "The setting verbosity changed." if findings else "The start of the prompt changed."
    assert told(*requests, reads=[0, 0, 4_100], findings=findings)[:3] == [
        "Paid twice: 33% of 12,300 prompt tokens. [Estimated]",
        "",
        f"1. {cause}",
    ]


def test_without_cache_counts_there_is_no_all_clear():
    observer = Observer()
    for count in (5, 7):
        observer.observe("c", body(FORMAT, chat(count)), FORMAT).no_usage("not_requested")
    assert str(observer.report("c")).startswith(
        "Nothing changed in request 2. Whether the cache was reused is unknown."
    )
    assert "include_usage" in str(observer.report("c"))
    assert str(observer.summary()).startswith(
        "How much was paid twice in 2 requests is unknown. A Chat stream has usage only"
    )


def test_counts_for_only_some_requests_give_no_all_clear():
    observer = Observer()
    for count, counts in ((5, usage(FORMAT, 4_000, 0)), (7, {"prompt_tokens": 4_100})):
        observer.observe("c", body(FORMAT, chat(count)), FORMAT).usage(counts)
    assert str(observer.summary()).startswith(
        "How much was paid twice is partly unknown. It is between 0% and 50% of the prompt tokens."
    )


def test_a_first_request_that_was_not_observed_with_no_findings_kept():
    assert str(explained("anthropic", {}, findings=0)) == "Request 1 could not be observed."


def test_nothing_observed_is_not_nothing_changed():
    assert str(Observer().report("c")) == str(Observer().summary()) == "No request yet."
    assert told(body(FORMAT), reads=[0])[0].startswith("Request 1 has no comparison.")


def claude_session(pauses, lifetime="5m", observer=None, name="c"):
    observer = observer or Observer(price=lambda *_: Price(input=3, read=0.3, write=3.75, write_for_an_hour=6))
    cache, history, at = MarkerCache(), [user(f"Fix it, {name}.")], 0
    marker = {"cache_control": {"type": "ephemeral", "ttl": lifetime}}
    for step, pause in enumerate(pauses):
        history = history + tool_step("anthropic", f"call_{step}", result=f"line {step} of the file " * 300)
        tools = ["read", "mcp__jira__search", "mcp__jira__create"]
        request = body("anthropic", history, [text(SYSTEM * 2, **marker)], tools, model="claude-sonnet-4-5", **marker)
        at += pause
        observer.observe(name, request, "anthropic", at=at).usage(cache.serve(request, at))
    return observer


@pytest.mark.parametrize("pauses", [[0, 400, 900, 10, 600], [0, 400, *[10] * 20], [0, 10, 5_000]])
def test_an_expiry_says_what_the_longer_lifetime_would_really_have_saved(pauses):
    short, long = (claude_session(pauses, lifetime).report("c") for lifetime in ("5m", "1h"))
    saved = short.account.cost.value - long.account.cost.value
    row = short.account.paidAgain.value[0]
    assert (row.cause, row.pauseSeconds, row.lifetimeSeconds) == ("expired", max(pauses), 300)
    assert row.longerLifetimeSavesCost == pytest.approx(saved, rel=0.01)
    assert ("Do: ask for the one-hour lifetime" in str(short)) == (saved > 0)


def test_origins_in_words():
    report = claude_session([0, 5, 5]).report("c")
    assert "The largest parts of the latest request are: tool results " in str(report)
    lines = origins_text(report).splitlines()
    assert any(line.endswith("mcp__jira, never called") for line in lines)
    assert any(line.endswith("read, 3 calls") for line in lines)


@pytest.mark.parametrize("everything", [False, True])
def test_the_rows_of_an_origin_add_up_though_some_are_left_out(everything):
    observer = Observer()
    request = body(FORMAT, tools=["workflow", "subagent", "mcp__jira__search"])
    observer.observe("c", request, FORMAT).usage(usage(FORMAT, 4_000, 0))
    lines = origins_text(observer.report("c"), everything).splitlines()
    whole, *parts = (int(line.split()[1]) for line in lines if re.search("tool definitions|called|the rest", line))
    assert whole == sum(parts) and len(parts) == (3 if everything else 2)


def test_the_summary_stays_short_however_much_is_wrong():
    observer = Observer()
    for name in range(30):
        for step in range(4):
            request = body(FORMAT, [user(SYSTEM)] * (step + 1), tools=[f"tool_{name}_{step}"], model="gpt-5", **MARKER)
            observer.observe(name, request, FORMAT).usage(usage(FORMAT, 9_000 * (step + 1), 0))
    lines = str(observer.summary()).splitlines()
    assert "Paid twice" in lines[0] and len(lines) <= 32
    assert "smaller causes" in "".join(lines[:24])  # the causes fit the first screen


def summary_after(*requests, prompt=40_000, read=40_000):
    observer = Observer()
    for request in requests:
        observer.observe("c", request, FORMAT).usage(usage(FORMAT, prompt, read))
    return str(observer.summary())


def test_the_summary_gives_no_all_clear_over_a_repeat_or_an_unobserved_request():
    assert summary_after(body(FORMAT), body(FORMAT, chat(7))).startswith("Nothing avoidable was paid twice")
    assert (
        summary_after(body(FORMAT), body(FORMAT, chat(7)), None).count("Requests that could not be observed: 1.") == 1
    )
    repeated = body(FORMAT, [*chat(6), *[user("A hook says this. " * 200)] * 3])
    assert summary_after(body(FORMAT), repeated).startswith(
        "No avoidable cache miss in 80,000 prompt tokens, but there is another problem. "
        "The same content is in the prompt 3 times"
    )


def test_prompts_that_are_too_short_to_cache_are_named_in_the_totals():
    short = body(FORMAT, model="gpt-5")
    assert "50% were repeated in prompts too short to cache" in summary_after(short, short, prompt=900, read=0)


def test_the_summary_says_when_its_origins_leave_prompts_out():
    observer, format = Observer(), "openai-responses"
    for name, more in (("a", {}), ("b", {"previous_response_id": "resp_1"})):
        observer.observe(name, body(format, **more), format).usage(usage(format, 4_000, 0))
    assert "This covers the 4,000 tokens of the prompts that were seen whole." in str(observer.summary())


def test_a_repeat_that_is_no_longer_among_the_findings_still_bars_the_all_clear():
    observer = Observer(findings=0)
    for request in (body(FORMAT), body(FORMAT, [*chat(6), *[user("A hook says this. " * 200)] * 3])):
        observer.observe("c", request, FORMAT).usage(usage(FORMAT, 40_000, 40_000))
    assert str(observer.summary()).startswith(
        "No avoidable cache miss in 80,000 prompt tokens, but there is another problem. A content_repeated finding"
    )


def summary_with(*rows, cost=None):
    """A summary of 100,000 prompt tokens that has these rows of the account."""
    observer = Observer(price=lambda *_: cost and Price(input=cost, read=cost, output=cost))
    for count in (5, 7):
        observer.observe("c", body(FORMAT, chat(count)), FORMAT).usage(usage(FORMAT, 50_000, 50_000))
    fields = observer.summary().model_dump()
    fields["account"]["paidAgain"]["value"] = [{"cause": "unexplained", "times": 1} | row for row in rows]
    return Summary.model_validate(fields)


@pytest.mark.parametrize(
    ("tokens", "shown", "rest"),
    [
        ([9_000, 8_000, 7_000, 6_000], 3, "1 smaller cause took 6,000 tokens."),
        ([9_000, 900, 800], 1, "2 smaller causes took 1,700 tokens."),
        ([900, 800], 1, "1 smaller cause took 800 tokens."),
    ],
)
def test_the_first_screen_has_at_most_three_causes_and_no_small_one_but_the_dearest(tokens, shown, rest):
    summary = summary_with(*({"tokens": each} for each in tokens))
    assert str(summary).count("Do: ") == shown and rest in str(summary)
    assert summary_text(summary, everything=True).count("Do: ") == len(tokens)


def test_few_tokens_that_cost_much_are_shown():
    summary = summary_with({"tokens": 9_000, "cost": 0.09}, {"tokens": 900, "cost": 0.02}, cost=10)
    assert str(summary).startswith("Paid twice: 10% of 100,000 prompt tokens ($0.11 of $1.00). [Estimated]")
    assert str(summary).count("Do: ") == 2


def test_an_amount_under_a_cent_is_also_given_for_a_thousand_runs():
    lines = str(summary_with({"tokens": 9_000, "cost": 0.0004}, cost=0.05)).splitlines()
    assert lines[0].endswith("($0.0004 of $0.0050). In 1,000 such runs, that is $0.40. [Estimated]")
    assert "$0.0004 ($0.40 for 1,000 such runs)" in lines[3]
    assert any(
        line.endswith("The prompts cost $0.0050. 1,000 such runs would cost $5.00. [Estimated]") for line in lines
    )


def test_changes_that_each_break_the_cache_stand_together():
    later = body(FORMAT, chat(7), f"Now review. {SYSTEM}", tools=["deploy"])
    lines = told(body(FORMAT, tools=[]), later, reads=[0, 0])
    assert lines[2].endswith("so fixing one saves little.")
    assert lines[3] == "   - The tool deploy was added." and lines[4].startswith("   - The system prompt changed")


def test_findings_have_their_label_once():
    requests = [body(FORMAT), body(FORMAT, chat(7), top_p=1), body(FORMAT, chat(9), top_p=1, temperature=1)]
    lines = told(*requests, reads=[0, 4_000, 4_100])
    assert lines[2:5] == [
        "Findings [Observed]",
        "- Request 2: The setting top_p changed.",
        "- Request 3: The setting temperature changed.",
    ]


@pytest.mark.parametrize(("own", "is_a_host"), [(["workflow", "subagent"], True), (["workflow", "planner"], False)])
def test_a_hosts_own_tools_that_were_never_called_are_left_out(own, is_a_host):
    observer = Observer()
    for count in (5, 7):
        request = body(FORMAT, chat(count), tools=[*own, "bash", "mcp__jira__search"])
        observer.observe("c", request, FORMAT).usage(usage(FORMAT, 4_000, 4_000))
    for said in (str(observer.summary()), origins_text(observer.report("c"), everything=False)):
        assert "mcp__jira" in said and ("workflow" not in said) == ("bash" not in said) == is_a_host
    assert "workflow" in summary_text(observer.summary(), everything=True)


def test_a_report_without_an_id_says_why_the_summary_may_differ():
    observer = Observer()
    observer.observe(None, body(FORMAT), FORMAT).usage(usage(FORMAT, 4_000, 0))
    assert "The summary may join them with others" in str(observer.reports()[0])
    assert "1 conversation used model-1." in str(observer.summary())


def test_a_handoff_is_not_told_to_connect_its_tools_earlier():
    lines = told(body(FORMAT, tools=["to_fixer"]), body(FORMAT, chat(7), tools=["to_reviewer"]), reads=[0, 0])
    assert "   Do: keep the list of tools fixed, and refuse a call instead of hiding its tool." in lines


def test_tools_that_only_another_conversation_has_were_not_removed():
    observer = Observer()
    for at, tools in enumerate((["deploy", "read"], ["read"])):
        request = body(FORMAT, [user(f"Task {at}.")], SYSTEM * 3, tools=tools)
        observer.observe(at, request, FORMAT, at=60 * at).usage(usage(FORMAT, 9_000, 0))
    said = str(observer.summary())
    assert "1. Conversations differ in their tools, so the " in said and "Only some of them have deploy." in said
    assert "Do: give them all the same tools" in said


def test_the_longer_lifetime_comes_with_its_setting():
    assert 'The setting is `"ttl": "1h"`.' in str(claude_session([0, 400, 900]).report("c"))


def test_a_name_that_is_a_whole_origin_does_not_repeat_its_share():
    lines = str(claude_session([0, 5, 5]).summary()).splitlines()
    assert any(line.endswith("tool results: read") for line in lines)
    assert any(re.search(r"tool definitions: mcp__jira at \d+%, never called", line) for line in lines)


def test_a_habit_that_cost_nothing_is_not_said_to_miss_the_cache():
    requests = [
        body(FORMAT, chat(5), "\n".join(f"Line {n} of the notes." for n in range(50 * step))) for step in (1, 2, 3)
    ]
    first = told(*requests, reads=[0, 4_000, 4_100])[0]
    assert "is rebuilt each time" in first and first.count("cache") == 1
    assert first.endswith("The cache was still reused.")


def test_an_unknown_key_is_not_called_the_setting_other():
    lines = told(body(FORMAT, my_key=1), body(FORMAT, chat(7), my_key=2), reads=[0, 0])
    assert lines[2] == "1. A top-level key of the request changed. It is no known setting, so it is not named."


@pytest.mark.parametrize(("seconds", "words"), [(7_200, "2 hours"), (7_300, "2.03 hours"), (87_000, "24.2 hours")])
def test_a_pause_just_past_a_lifetime_does_not_seem_to_equal_it(seconds, words):
    assert duration(seconds) == words


def test_a_saved_row_that_happened_no_times_is_still_put_into_words():
    by = {"kind": "system_changed", "request": 1, "firstRequest": 1, "times": 1}
    summary = summary_with({"cause": "not_shared", "tokens": 9_000, "times": 0, "by": by})
    assert "so the 9,000 tokens after that are not shared" in str(summary)
