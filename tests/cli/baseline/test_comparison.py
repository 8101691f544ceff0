import re
from dataclasses import replace

import pytest

from provenance import Observer
from provenance.cli import baseline
from provenance.cli.baseline.comparison import compare
from provenance.cli.baseline.rows import money_row
from provenance.model.evidence import Known, Unavailable
from provenance.model.price import Price
from tests.cli.page.runs import new_traffic, observed
from tests.simulator.traffic import Agent
from tests.simulator.wire import Message

from .runs import RELEASED, chat

PRICE = Price(input=2, read=0.5, output=8)


def summary_of(traffic, **options):
    return observed(traffic, **{"price": lambda *_: PRICE} | options)[0]


def rows_of(before, after):
    sections = compare(before, after).sections
    return {row.label: (row.before, row.after) for section in sections for row in section.rows}


def fates(before, after):
    return [label for label in rows_of(before, after) if label.startswith(("Gone", "Still there", "New"))]


def true_bill(traffic, output=True):
    served = traffic.cache.log
    prompts = sum(PRICE.input * (each.prompt - each.read) + PRICE.read * each.read for each in served)
    answers = sum(PRICE.output * each.usage["completion_tokens"] for each in traffic.exchanges)
    return (prompts + answers * output) / 1e6


def tool_loop(*names, requests=6, model=None, **options):
    traffic = new_traffic("gpt chat")
    traffic.platform = replace(traffic.platform, model=model or traffic.platform.model)
    agent = Agent(traffic, loops=False, thinks=False, sees=False)
    agent.tools = tuple((name, "Does a thing. " * 60, {"type": "object"}) for name in names)
    agent.run(requests)
    return summary_of(traffic, **options)


@pytest.fixture(scope="module")
def whole():
    return summary_of(chat())


def test_a_fix_that_raises_the_bill_is_shown_as_that(whole):
    old, new = true_bill(chat(window=5)), true_bill(chat())
    first = baseline.text(summary_of(chat(window=5)), whole).splitlines()[0]
    bill = f"Against the baseline, the bill rose from ${old:.2f} to ${new:.2f} ({new / old - 1:+.0%})"
    assert re.fullmatch(rf"{re.escape(bill)}; paid twice fell from 1\d% to 0%\. \[Estimated]", first)


def test_a_summary_of_the_first_release_is_compared_by_its_prompts_alone(whole):
    assert isinstance(whole.account.outputCost, Known)
    text = baseline.text(baseline.read(RELEASED, names=True), whole)
    assert f"the bill rose from $0.22 to ${true_bill(chat(), output=False):.2f} " in text
    assert "both bills are those of the prompts alone" in text
    assert "does not list its models" in text
    assert "Gone: 2 messages were removed" in text
    assert "  output tokens" not in text


def test_the_first_line_says_when_other_rules_judged_the_baseline():
    now = summary_of(chat(turns=8, clock=True))
    assert "An earlier version" in compare(baseline.read(RELEASED, names=True), now).headline
    assert "An earlier version" not in baseline.text(summary_of(chat(turns=8)), now)


def test_a_run_differs_in_nothing_from_itself():
    summary = summary_of(chat(turns=8, clock=True))
    text = baseline.text(summary, summary)
    assert re.match(r"Against the baseline, the bill stayed at \$[\d.]+; paid twice stayed at \d+%\.", text)
    assert not re.search(r"[+-]\d+%|went:|came:|added|removed", text)


def test_causes_went_stayed_or_came():
    window, clock = summary_of(chat(window=5, turns=12)), summary_of(chat(turns=12, clock=True))
    came, went = fates(window, clock)
    assert came.startswith("New: The system prompt changed")
    assert went.startswith("Gone: 2 messages were removed")
    [stayed] = fates(window, summary_of(chat(window=7, turns=12)))
    assert stayed.startswith("Still there: 2 messages were removed")


def test_fixing_one_of_two_changes_that_stop_the_read_leaves_the_cause():
    def handoff(changes_system):
        traffic = new_traffic()
        agent, other = (Agent(traffic, loops=True, thinks=False, sees=False) for _ in range(2))
        agent.run(6)
        agent.send(agent.prompt(tools=agent.tools[::-1], system=other.system if changes_system else agent.system))
        return summary_of(traffic)

    for pair in ((True, False), (False, True)):
        [stayed] = fates(*map(handoff, pair))
        assert stayed.startswith("Still there:")


def test_a_shorter_run_is_no_saving_in_the_first_line():
    long, short = chat(turns=12, clock=True), chat(turns=3, clock=True)
    each = money_row("", true_bill(long) / 12, true_bill(short) / 3)
    first = compare(summary_of(long), summary_of(short)).headline
    assert f"Requests went from 12 to 3, and the average for one request from {each.before} to {each.after}" in first


@pytest.mark.parametrize("unpriced", [0, 1])
def test_without_a_price_tokens_are_compared(unpriced):
    runs = [summary_of(chat(turns=4)), summary_of(chat(turns=5))]
    runs[unpriced] = summary_of(chat(turns=4 + unpriced), price=None)
    text = baseline.text(*runs)
    assert text.startswith("Against the baseline, the prompts grew from")
    assert "$" not in text


def test_a_bill_that_leaves_a_model_out_is_not_compared(whole):
    account = whole.account.model_copy(update={"unpricedTokens": whole.account.readTokens})
    assert "$" not in baseline.text(whole, whole.model_copy(update={"account": account}))


def test_without_counts_nothing_is_said_to_have_gone(whole):
    uncounted = whole.model_copy(update={"account": Unavailable(source="usage", note="None.")})
    assert baseline.text(whole, uncounted).startswith("This run has no cache counts")
    assert baseline.text(uncounted, whole).startswith("The baseline has no cache counts")
    assert rows_of(whole, uncounted) == {}


def test_lost_usage_is_not_taken_for_a_fix():
    lossy = chat(turns=12, clock=True)
    for exchange in lossy.exchanges[2:]:
        exchange.usage = None
    first = compare(summary_of(chat(turns=12, clock=True)), summary_of(lossy)).headline
    assert re.search(r"paid twice was \d+% and is now \d+-\d+%", first)
    assert first.endswith("Some requests are left out of these figures.")


@pytest.mark.parametrize("reason", ["failed", "too_long"])
def test_a_refused_request_is_no_gap(reason):
    observer, body = Observer(), {"model": "gpt-4.1", "messages": [{"role": "user", "content": "Hi"}]}
    observer.observe("a", body, "openai-chat").no_usage(reason)
    observer.observe("b", body, "openai-chat").usage(
        {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 0}}
    )
    assert "left out" not in compare(observer.summary(), observer.summary()).headline


def test_models_tools_and_origins_that_differ_are_named():
    before, after = tool_loop("read", "search"), tool_loop("read", "mcp__wiki__a", "mcp__wiki__b", model="gpt-5")
    text = baseline.text(before, after)
    assert "Requests by model went from gpt-4.1 (6) to gpt-5 (6)." in text
    assert "Tools added: mcp__wiki." in text
    assert "Tools removed: search." in text
    rows = rows_of(before, after)
    assert rows["tool definitions (search)"][1] == "0"
    assert "tools (read)" not in rows
    assert "system" not in rows


def test_a_tool_that_a_summary_does_not_name_is_not_said_to_be_gone():
    many = [f"tool_{letter}" for letter in "abcdefghijkl"]
    assert "Tools " not in baseline.text(tool_loop(*many), tool_loop(*reversed(many)))
    server = [f"mcp__wiki__{name}" for name in many]
    assert "Tools added, or much larger: mcp__wiki." in baseline.text(tool_loop(*many), tool_loop(*many, *server))
    assert "Tools " not in baseline.text(tool_loop("read"), tool_loop("read", names=False))
    assert "by model" not in baseline.text(tool_loop("read"), tool_loop("read", names=False))


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (0.16, 0.18, ("$0.16", "$0.18", "+12%")),
        (0.161, 0.164, ("$0.161", "$0.164", "+2%")),
        (0.0044, 0.002, ("$0.0044", "$0.0020", "-55%")),
        (1_200, 1_201, ("$1,200.00", "$1,201.00", "")),
        (0, 0.5, ("$0.00", "$0.50", "")),
        (0, 0, ("$0.00", "$0.00", "")),
    ],
)
def test_amounts_have_the_decimals_that_tell_them_apart(before, after, shown):
    row = money_row("bill", before, after)
    assert (row.before, row.after, row.change) == shown


def test_repeated_content_that_went_is_shown_though_it_was_read_from_the_cache():
    def with_copies(count):
        traffic = new_traffic("gpt chat")
        agent = Agent(traffic, loops=False, thinks=False, sees=False)
        memory = Message("user", traffic.text("prose", 4_000, 5_000))
        for turn in range(4):
            agent.history += (memory,) * (turn < count)
            agent.run(1)
        return summary_of(traffic)

    label = "prompt tokens in extra copies of repeated content"
    before, after = rows_of(with_copies(4), with_copies(1))[label]
    assert int(before.replace(",", "")) > 3_000 and after == "0"
    assert label not in rows_of(with_copies(1), with_copies(1))
