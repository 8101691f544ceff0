import pytest

from provenance import Observer
from provenance.model.price import Price
from provenance.report.account_text import row_lines
from provenance.report.schema import PaidAgain
from provenance.report.text import origins_text

from ..builders.bodies import MARKER, SYSTEM, body, chat, explained, text, tool_step, usage, user
from ..simulator import MarkerCache

FORMAT = "openai-chat"


def told(*requests, reads, **options):
    usages = [usage(FORMAT, 4_000 + 100 * step, read) for step, read in enumerate(reads)]
    return str(explained(FORMAT, *requests, usages=usages, times=range(len(reads)), **options)).splitlines()


def test_a_break_gives_its_cause_place_count_cost_and_cure():
    requests = [body(FORMAT, chat(5 + step), f"{SYSTEM[:2000]} 9:0{step} {SYSTEM[2000:]}") for step in range(4)]
    change = "the system prompt changed after character 1,792 (only digits: a clock or counter?)"
    lines = told(*requests, reads=[0, 1_400, 1_400, 1_400])
    assert lines[:3] == [
        f"49% of 16,600 prompt tokens were paid again, since {change}. [Estimated]",
        f"  8,100  requests 2-4, 3 times: {change}",
        "         Do: move what ticks to the end of the latest message, and leave it there in later requests.",
    ]
    assert lines[3].startswith("  Request 4 has 4,300 tokens, 100 more: system ")
    cells = [cell for cell in lines[4].partition("]")[0] if cell in "=.X"]
    assert "X" in cells and cells.count("=") == pytest.approx(len(cells) * 1_400 / 4_300, abs=2)


@pytest.mark.parametrize(
    ("later", "read", "first_line"),
    [
        ({}, 4_000, "Nothing changed in request 2: it added 100 tokens, most in "),
        ({}, 0, "49% of 8,100 prompt tokens were paid again, since the cache missed for no visible reason."),
        ({"top_p": 1}, 4_000, "In request 2, setting top_p changed. The cache was still reused."),
        (
            {"max_tokens": 1, "verbosity": "low"},
            0,
            "49% of 8,100 prompt tokens were paid again, since setting verbosity",
        ),
        ({"model": "m"}, 4_000, "In request 2, the model changed from model-1 to m."),
    ],
)
def test_the_first_line_is_the_answer(later, read, first_line):
    assert told(body(FORMAT), body(FORMAT, chat(7), **later), reads=[0, read])[0].startswith(first_line)


@pytest.mark.parametrize("findings", [0, 32])
def test_an_old_cost_is_still_the_answer(findings):
    requests = [body(FORMAT), *(body(FORMAT, chat(count), verbosity="low") for count in (7, 9))]
    cause = "setting verbosity changed" if findings else "the prefix changed"
    assert told(*requests, reads=[0, 0, 4_100], findings=findings)[0] == (
        f"33% of 12,300 prompt tokens were paid again, since {cause}. [Estimated]"
    )


def test_without_cache_counts_there_is_no_all_clear():
    observer = Observer()
    for count in (5, 7):
        observer.observe("c", body(FORMAT, chat(count)), FORMAT).no_usage("not_requested")
    assert str(observer.report("c")).startswith(
        "Nothing changed in request 2. Whether the cache was reused is unknown."
    )
    assert "include_usage" in str(observer.report("c"))
    assert str(observer.summary()).startswith("What 2 requests paid for twice is unknown. A Chat stream has usage only")


def test_counts_for_only_some_requests_give_no_all_clear():
    observer = Observer()
    for count, counts in ((5, usage(FORMAT, 4_000, 0)), (7, {"prompt_tokens": 4_100})):
        observer.observe("c", body(FORMAT, chat(count)), FORMAT).usage(counts)
    assert str(observer.summary()).startswith("What was paid for twice is partly unknown. It is between 0% and 50%.")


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
    assert " more: tool results " in str(report)
    lines = origins_text(report).splitlines()
    assert any(line.endswith("mcp__jira, never called") for line in lines)
    assert any(line.endswith("read, 3 calls") for line in lines)


def test_the_summary_fits_one_screen_however_much_is_wrong():
    observer = Observer()
    for name in range(30):
        for step in range(4):
            request = body(FORMAT, [user(SYSTEM)] * (step + 1), tools=[f"tool_{name}_{step}"], model="gpt-5", **MARKER)
            observer.observe(name, request, FORMAT).usage(usage(FORMAT, 9_000 * (step + 1), 0))
    lines = str(observer.summary()).splitlines()
    assert "paid again" in lines[0] and len(lines) <= 24


def summary_after(*requests, prompt=40_000, read=40_000):
    observer = Observer()
    for request in requests:
        observer.observe("c", request, FORMAT).usage(usage(FORMAT, prompt, read))
    return str(observer.summary())


def test_the_summary_gives_no_all_clear_over_a_repeat_or_an_unobserved_request():
    assert summary_after(body(FORMAT), body(FORMAT, chat(7))).startswith("Nothing avoidable was paid again")
    assert (
        summary_after(body(FORMAT), body(FORMAT, chat(7)), None).count("Requests that could not be observed: 1.") == 1
    )
    repeated = body(FORMAT, [*chat(6), *[user("A hook says this. " * 200)] * 3])
    assert summary_after(body(FORMAT), repeated).startswith(
        "No avoidable cache miss in 80,000 prompt tokens, but the same content is in the prompt 3 times"
    )


def test_prompts_that_are_too_short_to_cache_are_named_in_the_totals():
    short = body(FORMAT, model="gpt-5")
    assert "50% repeated in prompts too short to cache" in summary_after(short, short, prompt=900, read=0)


def test_the_summary_says_when_its_origins_leave_prompts_out():
    observer, format = Observer(), "openai-responses"
    for name, more in (("a", {}), ("b", {"previous_response_id": "resp_1"})):
        observer.observe(name, body(format, **more), format).usage(usage(format, 4_000, 0))
    assert "came from, for the 4,000 tokens of those that were seen whole" in str(observer.summary())


def test_a_repeat_that_is_no_longer_among_the_findings_still_bars_the_all_clear():
    observer = Observer(findings=0)
    for request in (body(FORMAT), body(FORMAT, [*chat(6), *[user("A hook says this. " * 200)] * 3])):
        observer.observe("c", request, FORMAT).usage(usage(FORMAT, 40_000, 40_000))
    assert str(observer.summary()).startswith(
        "No avoidable cache miss in 80,000 prompt tokens, but a content_repeated finding is no longer kept."
    )


def test_one_cause_beyond_those_shown():
    rows = [PaidAgain(cause="unexplained", tokens=700, times=1)] * 2
    assert row_lines(rows, 1, None)[-1] == "and 700 tokens for 1 smaller cause"
