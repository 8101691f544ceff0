"""What a finding says beyond its kind, and the findings on the rest of the bill."""

import gc
import random

import pytest

from provenance import Observer
from provenance.formats import HostFacts
from provenance.model.price import Price
from provenance.testing import assert_paid_again_at_most
from tests.simulator.texts import written

from ..builders.bodies import assistant, body, chat, tool_step, usage, user
from ..simulator import PrefixCache

CHAT = "openai-chat"


def text(seed, characters, kind="prose"):
    return written(random.Random(seed), kind, characters)


PROMPT = text("prompt", 9_000)


def served(*requests, gap=10, **options):
    observer, caches = Observer(**options), {}
    for number, request in enumerate(requests):
        cache = caches.setdefault(request["model"], PrefixCache(latency=0))
        observer.observe("c", request, CHAT, at=number * gap).usage(cache.serve(request, number * gap))
    return observer


def found(view, kind):
    (value,) = [each.value for each in view.findings if each.value.kind == kind]
    return value


def tokens(*messages):
    return PrefixCache().serve(body(CHAT, list(messages), "", ()))["prompt_tokens"]


def test_a_change_says_how_much_its_part_grew_and_whose_it_was():
    call, result = tool_step(CHAT)
    result["content"], persona = text("file", 8_000, "code"), text("persona", 3_000)
    before = body(CHAT, [user("Look."), call, result, *chat(2, 1)], f"{PROMPT}\n{persona}")
    after = body(CHAT, [user("Look."), call, result | {"content": "(cleared)"}, *chat(4, 1)], f"{PROMPT}\n")
    summary = served(before, after).summary()
    system, message = found(summary, "system_changed"), found(summary, "message_changed")
    assert system.grown == pytest.approx(-tokens(user(persona)), rel=0.25)
    assert message.grown == pytest.approx(-tokens(user(result["content"])), rel=0.25)
    assert (message.origin, message.name) == ("tool_results", "read")


@pytest.mark.parametrize("kind", ["prose", "chinese", "code"])
def test_a_change_is_placed_by_block_and_line(kind):
    lines = text("lines", 9_000, kind).splitlines()

    def blocks(step):
        ticking = "\n".join([*lines[:41], f"Step {step}", *lines[41:]])
        return [{"type": "text", "text": "Be brief."}, {"type": "text", "text": ticking}]

    observer = Observer()
    for step in range(3):
        history = [*chat(2), user(blocks(step)), *chat(2 + 2 * step, 3)]
        call = observer.observe("c", body("anthropic", history, blocks(step)), "anthropic")
    places = [(each.kind, each.block, each.line) for each in call.changes if each.kind != "content_repeated"]
    assert places == [("system_changed", 1, 42), ("message_changed", 1, 42)]


def test_text_that_was_replaced_is_new_and_text_that_moved_is_not():
    documents = [text(f"document {number}", 20_000) for number in range(2)]
    for prompts, paid_again in (
        ([f"{PROMPT}\n{each}" for each in documents], 0),
        ([f"{PROMPT}\n{documents[0]}", f"{PROMPT}\nNew rule.\n{documents[0]}"], tokens(user(documents[0]))),
    ):
        rows = (
            served(*(body(CHAT, [user("Why?")], each, model="gpt-5") for each in prompts)).summary().account.paidAgain
        )
        assert sum(row.tokens for row in rows.value if not row.is_harmless) == pytest.approx(paid_again, rel=0.1)


def test_a_merged_row_and_finding_name_the_dearest_switch_and_never_an_expiry():
    models = ["gpt-5", "gpt-4.1", "gpt-5", "gpt-4o"]
    sizes = [41, 43, 45, 3]
    requests = [body(CHAT, chat(size), PROMPT, model=model) for size, model in zip(sizes, models, strict=True)]
    observer = served(*requests, gap=50_000)
    for view in (observer.summary(), observer.report("c")):
        (row,) = [row for row in view.account.paidAgain.value if row.by and row.by.kind == "model_changed"]
        assert (row.by.after, row.dearest.request, found(view, "model_changed").after) == ("gpt-4.1", 2, "gpt-4.1")


def test_changes_that_each_stop_the_read_are_named_together():
    first = body(CHAT, chat(41), PROMPT, ["read", "to_billing"], model="gpt-5")
    second = body(CHAT, chat(43), f"You do billing. {PROMPT}", ["read", "to_triage"], model="gpt-5")
    summary = served(first, second).summary()
    (row,) = summary.account.paidAgain.value
    assert {each.kind for each in (row.by, *row.also)} == {"tool_removed", "tool_added", "system_changed"}
    assert "fixing one saves little" in str(summary)


def test_a_miss_after_a_change_is_never_unexplained():
    observer = Observer()
    for size, read, settings in ((5, 0, {}), (7, 3_900, {}), (9, 0, {"cache_salt": "b"})):
        request = body(CHAT, chat(size), PROMPT, model="gpt-5", **settings)
        observer.observe("c", request, CHAT).usage(usage(CHAT, 3_500 + 100 * size, read))
    top = observer.summary().account.paidAgain.value[0]
    assert (top.cause, top.by.kind) == ("changed", "setting_changed")


def test_the_bill_has_the_answers():
    observer = Observer(price=lambda *_: Price(input=2, read=0.5, output=10))
    observer.observe("c", body(CHAT), CHAT).usage(usage(CHAT, 1_000_000, 0) | {"completion_tokens": 50_000})
    account = observer.summary().account
    assert (account.outputTokens.value, account.outputCost.value, account.bill) == (50_000, 0.5, 2.5)


@pytest.mark.parametrize("conversation", ["job", None])
@pytest.mark.parametrize("outcome", ["answered", "failed", "no answer"])
def test_a_request_that_is_sent_again_and_again(conversation, outcome):
    observer, request = Observer(), body(CHAT, [user(text("long", 9_000))], PROMPT, model="gpt-5")
    observer.observe("other", body(CHAT, [user("hi")], "Be brief.", ()), CHAT).usage(usage(CHAT, 20, 0))
    for number in range(6):
        assert ("request_repeated" in observer.summary().findingCounts.value) == (number >= 5)
        call = observer.observe(conversation, request, CHAT, at=30 * number)
        if outcome == "answered":
            call.usage(usage(CHAT, 4_000, 3_968 * bool(number)))
        elif outcome == "failed":
            call.no_usage("failed")
    summary = observer.summary()
    assert found(summary, "request_repeated").count == 6
    assert bool(summary.unjudgedTokens.value) == (outcome == "no answer")
    assert ("unanswered" in summary.unjudgedTokens.value) == (outcome == "no answer" and conversation is not None)


@pytest.mark.parametrize(("answers", "is_full"), [((130, 83, 36), True), ((130, 130, 130), False)])
def test_answers_that_are_cut_at_one_total(answers, is_full):
    observer = Observer()
    for step, answer in enumerate(answers):
        counts = {"prompt_tokens": 32_637 + 47 * step, "completion_tokens": answer}
        observer.observe("c", body(CHAT, chat(1 + 2 * step)), CHAT).usage(counts)
    assert ("window_full" in observer.report("c").findingCounts.value) == is_full


def test_a_refusal_as_too_long():
    heard = []
    Observer(on_finding=heard.append).observe("c", body(CHAT), CHAT).no_usage("too_long")
    assert [(each.value.kind, each.status) for each in heard] == [("window_full", "Observed")]


@pytest.mark.parametrize(("characters", "is_true"), [(9_000, False), (5_000_000, True)])
def test_a_count_that_cannot_be_true_stays_out_of_the_account(characters, is_true):
    observer = Observer()
    observer.observe("c", body(CHAT, [user("word " * (characters // 5))]), CHAT).usage(usage(CHAT, 1_200_000, 0))
    summary = observer.summary()
    assert ("count_implausible" not in summary.findingCounts.value) == is_true == hasattr(summary.account, "requests")


def test_a_tool_name_that_only_the_model_wrote_is_withheld():
    call, result = tool_step(CHAT)
    call["tool_calls"][0]["function"]["name"] = result["name"] = "notify_ann_flu"
    result["content"], entries = text("large", 60_000), []
    histories = [[user("Go.")], [user("Go."), call, result], [user("Go."), call, result | {"content": "(cleared)"}]]
    observer = served(*(body(CHAT, each, PROMPT) for each in histories), on_request=entries.append)
    views = [observer.summary(), observer.report("c"), *entries]
    assert "large_addition" in views[0].findingCounts.value
    assert not [view for view in views if "ann_flu" in view.model_dump_json() + str(view)]


def test_a_marker_on_a_tool_result_may_turn_its_text_into_a_block():
    observer, history = Observer(), [user("Go.")]
    for step in range(3):
        history += tool_step("anthropic", f"call_{step}")
        (result,) = history[-1]["content"]
        marked = {"content": [{"type": "text", "text": result["content"]}], "cache_control": {"type": "ephemeral"}}
        observer.observe("c", body("anthropic", [*history[:-1], user([result | marked])]), "anthropic")
    assert observer.report("c").findings == []


def test_a_deferred_tool_that_is_loaded_is_no_change():
    before = body("anthropic")
    late = {"name": "fetch", "description": "Fetches.", "input_schema": {"type": "object"}, "defer_loading": True}
    observer = Observer()
    for request in (before, before | {"tools": [late, *before["tools"]]}):
        observer.observe("c", request, "anthropic")
    assert observer.report("c").findings == []


def test_requests_one_after_the_other_are_not_concurrent():
    observer = Observer()
    for number in range(3):
        call = observer.observe(number, body(CHAT, [user(f"Row {number}")], PROMPT, model="gpt-5"), CHAT)
        call.usage(usage(CHAT, 2_500, 0)) if number else call.no_usage("closed_early")
    assert "concurrent" not in {row.cause for row in observer.summary().account.paidAgain.value}


def test_a_call_keeps_its_observer():
    call = Observer().observe("c", body(CHAT), CHAT, host=HostFacts())
    gc.collect()
    assert call.report().requests.current.ordinal.value == 1


def test_without_usage_the_repeated_content_behind_a_break_is_estimated():
    observer, history = Observer(), [user(text("long", 20_000)), assistant("Yes.")]
    for step in range(3):
        observer.observe("c", body(CHAT, [*history, *chat(1 + 2 * step)], f"It is 9:0{step}."), CHAT)
    summary = observer.summary()
    assert summary.behindBreakTokens.value == pytest.approx(2 * tokens(*history), rel=0.3)
    assert "come after a change" in str(summary).splitlines()[0]
    with pytest.raises(AssertionError, match="Cannot tell"):
        assert_paid_again_at_most(observer, 100)


def test_on_request_can_be_spared_the_uneventful():
    entries = []
    requests = [body(CHAT, chat(41 + 2 * step), f"{step // 2} {PROMPT}", model="gpt-5") for step in range(4)]
    served(*requests, on_request=entries.append, every_request=False)
    assert [entry.request for entry in entries] == [3]


def test_after_a_window_all_but_a_short_new_turn_was_sent_before():
    observer = Observer()
    long, short = [user(text("old", 2_000)), assistant("So.")], [user("And then?"), assistant("This."), user("Why?")]
    for history, counts in ((long + short[:1], (4_000, 0)), (short, (4_100, 2_500))):
        call = observer.observe("c", body(CHAT, history, PROMPT[:3_800], (), model="gpt-5"), CHAT)
        call.usage(usage(CHAT, *counts))
    assert call.report().cache.verdict.value == "broken"
