import re
from html import unescape

import pytest

from provenance import Observer
from provenance.cli.page import recorder as bounds
from provenance.cli.page.document import document
from provenance.cli.page.recorder import Recorder
from provenance.model.price import Price
from provenance.report.account_text import costly_rows
from provenance.report.wording import row_cure
from tests.simulator.faults import FAULTS
from tests.simulator.healthy import HEALTHY
from tests.simulator.platforms import PLATFORMS
from tests.simulator.traffic import Agent

from .runs import coding_day, entry, new_traffic, observed


def page_of(summary, recorder):
    return document(summary, recorder)


def words(page):
    """What a reader sees above the footer, which repeats the text report."""
    body = page.partition("<body>")[2].partition("<footer>")[0]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


@pytest.fixture(scope="module")
def day():
    return observed(coding_day())


def test_the_answer_and_the_cures_come_before_any_chart(day):
    summary, _ = day
    top = words(page_of(*day).partition("<svg")[0])
    assert top.startswith(f"Context provenance {str(summary).splitlines()[0].removesuffix(' [Estimated]')} Estimated")
    places = [top.index(f"Do: {row_cure(row)}") for row in costly_rows(summary.account)]
    assert len(places) >= 3
    assert places == sorted(places)
    assert ".." not in words(page_of(*day))
    assert "Do: move the time or counter" in top


def test_the_chinese_page_has_no_english_but_names_and_labels(day, monkeypatch):
    monkeypatch.setenv("PROVENANCE_LANG", "zh")
    summary, recorder = day
    page = document(summary, recorder, baseline=summary)
    names = set(re.findall("[A-Za-z]+", summary.model_dump_json()))
    common = {"the", "of", "and", "in", "request", "requests", "changed", "new", "paid", "times"}
    left = set(re.findall("[A-Za-z]{2,}", words(page)))
    assert '<html lang="zh-CN">' in page and "对策：" in page
    assert left - names <= {"Context", "provenance", "token", "Token"} and not left & common


def test_changes_pauses_and_compactions_are_marked(day):
    labels = re.findall('class="lane">([^<]*)', page_of(*day))
    assert {"system prompt changed, 12 times", "pauses of up to 21 minutes", "tool added"} <= set(labels)
    assert "history cut (compacted?)" in labels


@pytest.mark.parametrize("fault", {fault.cause: fault for fault in FAULTS}.values(), ids=lambda fault: fault.cause)
def test_each_cause_leads_to_its_cure_and_to_a_chart(fault):
    traffic = new_traffic(next(name for name, platform in PLATFORMS.items() if fault.where(platform)))
    fault.plant(traffic)
    summary, recorder = observed(traffic)
    page = page_of(summary, recorder)
    assert "Prompt tokens, request by request" in page
    for row in costly_rows(summary.account):
        assert f"Do: {row_cure(row)}" in words(page)
    links = set(re.findall('href="#([^"]*)', page))
    assert bool(links) == bool(costly_rows(summary.account))
    assert links <= set(re.findall('<article id="([^"]*)', page))


@pytest.mark.parametrize("scenario", HEALTHY, ids=lambda scenario: scenario.__name__)
def test_healthy_traffic_raises_no_alarm(scenario):
    traffic = new_traffic("sonnet")
    scenario(traffic)
    summary, recorder = observed(traffic)
    text = words(page_of(summary, recorder))
    assert "paid twice:" not in text
    if summary.requests.value == summary.account.requests.value and scenario.__name__ != "retries":
        assert "Not drawn" not in text


def test_without_usage_it_says_why_there_is_no_chart_and_still_gives_the_cure():
    traffic = coding_day()
    del traffic.exchanges[8:]
    for exchange in traffic.exchanges:
        exchange.usage = None
    text = words(page_of(*observed(traffic)))
    assert "There are no charts: they need each request's usage" in text
    assert "Do: move the time or counter" in text
    assert "Nothing avoidable" not in text


def test_with_no_request_it_says_so():
    assert words(page_of(Observer().summary(), Recorder())) == "Context provenance No request yet."


def test_what_is_left_out_is_said_under_the_answer():
    traffic = new_traffic()
    Agent(traffic).run(5)
    traffic.exchanges[2].usage = None
    page = page_of(*observed(traffic))
    top = words(page.partition("</header>")[0])
    assert "1 request without cache counts is left out." in top
    assert "Not drawn: 1 request" in words(page)


def test_the_first_line_gives_both_bounds_and_what_is_missing():
    traffic = new_traffic()
    Agent(traffic).run(8)
    for exchange in traffic.exchanges[4:]:
        exchange.usage = None
    summary, recorder = observed(traffic)
    summary = summary.model_copy(update={"missing": summary.missing.model_copy(update={"value": {"process": 2}})})
    page = page_of(summary, recorder)
    first = words(page.partition("</h1>")[0])
    assert re.search(r"between 0% and [1-9]\d%.* Processes that were not observed: 2\. Estimated", first)
    assert "avoidable" not in words(page)


def test_the_bill_is_that_of_the_prompts_and_the_output():
    traffic = new_traffic("gpt chat")
    Agent(traffic).run(5)
    text = words(page_of(*observed(traffic, price=lambda *_: Price(input=100, read=100, output=10_000))))
    prompts = sum(each.prompt for each in traffic.cache.log) / 10_000
    assert f"200 output tokens ${prompts + 2:.2f} the whole bill" in text
    assert f"${prompts:.2f} for the prompts and $2.00 for " in text


def test_without_prices_there_is_no_money():
    text = words(page_of(*observed(coding_day(), price=None)))
    assert "The cost is Unavailable." in text
    assert "$" not in text


def test_it_says_what_was_merged_and_dropped(day, monkeypatch):
    monkeypatch.setattr(bounds, "MAX_TRACKS", 8)
    recorder = Recorder()
    for number in range(1, 501):
        recorder(entry(1, number, paid=100))
    for serial in range(2, 12):
        recorder(entry(serial, 1))
    text = words(page_of(day[0], recorder))
    assert "a bar is the mean of up to 4." in text
    assert "the cheapest conversations were dropped (4 requests)" in text
    assert "All requests 510 requests" in text


@pytest.mark.parametrize("names", [True, False])
def test_each_conversations_card_names_its_model_unless_names_are_withheld(names):
    page = page_of(*observed(coding_day(), names=names))
    cards = re.findall(r'<article id="conversation-.*?</p>', page, re.DOTALL)
    assert [PLATFORMS["opus"].model in card for card in cards] == [names] * 3
