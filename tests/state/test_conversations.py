import asyncio
import copy
import functools
import gc
import os
import pickle
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from provenance import Observer
from provenance.formats import HostFacts
from provenance.state import registry
from provenance.testing import assert_stable_prefix

from ..builders.bodies import MARKER, assistant, body, chat, text, usage, user, values

FORMAT = "anthropic"


class Agent:
    __hash__ = None


def send(observer, conversation, messages=None, host=None, **settings):
    call = observer.observe(conversation, body(FORMAT, messages, **settings), FORMAT, host=host or HostFacts())
    call.usage(usage(FORMAT, 2_000, 2_000))
    return call


def own(name, count):
    return [(assistant if index % 2 else user)(f"{name} {index}") for index in range(count)]


def test_state_goes_with_its_owner_and_a_call_pins_nothing():
    observer, agent = Observer(), Agent()
    call = send(observer, agent)
    assert observer.report(agent) == call.report() == observer.reports()[0]
    del agent
    call.usage(usage(FORMAT, 1, 1))
    assert observer.reports() == []
    assert call.report().requests.current.status == "Unavailable"


def test_no_reference_to_the_request_survives():
    class Body(dict):
        pass

    request, observer = Body(body(FORMAT)), Observer()
    reference = weakref.ref(request)
    gc.disable()
    try:
        calls = [observer.observe("c", request, format) for format in (FORMAT, "unknown", "openai-responses")]
        del request
        assert reference() is None and calls
    finally:
        gc.enable()


def test_what_a_new_conversation_borrows_does_not_keep_the_lender_alive():
    observer, lender = Observer(), Agent()
    send(observer, lender)
    lent = weakref.ref(observer._registry.find(observer._ids.key(lender)).main.current.observation)
    send(observer, "new", own("new", 3))
    assert observer._registry.find(observer._ids.key("new")).main.current.observation.tools is lent().tools
    del lender
    assert lent() is None
    assert observer.report("new").requests.current.messageCount.value == 3


def test_close_forgets_everything():
    observer = Observer()
    call = send(observer, "c")
    observer.close()
    assert observer.reports() == [] and call.report().conversation is None


def test_a_retry_does_not_move_the_pair_but_an_answered_repeat_does():
    observer = Observer()
    send(observer, "c")
    observer.observe("c", body(FORMAT, tools=[]), FORMAT)
    report = send(observer, "c", tools=[]).report()
    assert (report.requests.current.ordinal.value, len(report.requests.comparison.changes)) == (2, 3)
    assert report.cache.verdict.value == "reused"
    assert send(observer, "c", tools=[]).report().requests.current.ordinal.value == 3


def test_a_time_out_after_a_refusal_may_have_been_billed():
    observer, long = Observer(), {"model": "gpt-4o", "messages": [{"role": "user", "content": "word " * 5000}]}
    observer.observe("c", long, "openai-chat").no_usage("failed")
    observer.observe("c", long, "openai-chat")
    observer.observe("c", long, "openai-chat").usage({"prompt_tokens": 5000, "cached_tokens": 0})
    assert "got no answer and were sent again" in str(observer.summary())


def test_a_gap_makes_every_comparison_unavailable():
    observer = Observer()
    for step in (1, 3):
        send(observer, "c", chat(step))
    for call in (lambda: observer.observe("c", None, FORMAT), lambda: send(observer, "c", chat(5), model="m")):
        report = call().report()
        assert {field["status"] for field in report.requests.comparison.model_dump().values()} == {"Unavailable"}
        assert report.cache.verdict.status == "Unavailable"
        assert "Nothing" not in str(report)
    assert report.requests.current.ordinal.value == 4
    assert [(each.value.kind, each.status) for each in report.findings] == [
        ("not_observed", "Observed"),
        ("model_changed", "Estimated"),
    ]


def test_the_least_recently_used_id_is_dropped_and_says_so_on_return(monkeypatch):
    monkeypatch.setattr(registry, "MAX_CONVERSATIONS", 2)
    heard = []
    observer = Observer(on_finding=heard.append)
    for name in "abac":
        send(observer, name)
    assert [report.conversation for report in observer.reports()] == [1, 3]
    assert (
        values(send(observer, "b").report().findings)
        == values(heard)
        == [{"kind": "not_observed", "reason": "forgotten"}]
    )


def test_unnamed_requests_join_the_history_they_share_most_of():
    observer = Observer()
    for count in (1, 3, 5):
        for name in range(600):
            send(observer, None, [user("Hello"), *own(name, count)[1:]])
    reports = observer.reports()
    assert len(reports) == 600
    assert all(report.requests.current.ordinal.value == 3 and not report.findings for report in reports)
    trimmed = send(observer, None, own(7, 7)[3:]).report()
    assert values(trimmed.findings) == [{"kind": "messages_removed", "index": 0, "count": 3}]
    assert trimmed.findings[0].status == trimmed.requests.comparison.historyRewritten.status == "Estimated"
    assert send(observer, None, own("stranger", 3)).report().requests.current.ordinal.value == 1


def test_dropped_unnamed_conversations_leave_the_index(monkeypatch):
    monkeypatch.setattr(registry, "MAX_CONVERSATIONS", 2)
    observer = Observer()
    for name in range(50):
        for count in (1, 3):
            send(observer, None, [user("Hello"), *own(name, count)[1:]])
    pool = observer._registry.unnamed
    assert (len(pool.by_request), len(pool.by_history), len(pool.by_message)) == (2, 2, 5)


def test_a_hook_that_mixes_agents_keeps_a_subagent_apart():
    observer, agent, mixed = Observer(), Agent(), HostFacts(may_be_subagent=True)
    for count in (1, 3):
        send(observer, agent, own("main", count), mixed)
        send(observer, agent, own("sub", count), mixed, system="You are a helper.", tools=["read"])
    assert [(each.requests.current.ordinal.value, each.findings) for each in observer.reports()] == [(2, [])] * 2
    del agent
    assert observer.reports() == []


def test_names_never_mix_across_threads_and_tasks():
    observer = Observer()

    def in_thread(name):
        with observer.conversation(f"thread {name}"):
            for count in range(1, 12, 2):
                send(observer, None, own(name, count))
                assert observer.report().requests.current.messageCount.value == count

    async def in_task(name):
        with observer.conversation(f"task {name}"):
            for count in range(1, 12, 2):
                send(observer, None, own(name, count))
                await asyncio.sleep(0)

    async def tasks():
        await asyncio.gather(*map(in_task, range(100)))

    with ThreadPoolExecutor(16) as pool:
        running = pool.map(in_thread, range(100))
        asyncio.run(tasks())
        list(running)
    assert [(each.requests.current.ordinal.value, each.findings) for each in observer.reports()] == [(6, [])] * 200


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_in_the_middle_of_observing_starts_afresh():
    observer, locked, done = Observer(), threading.Event(), threading.Event()
    send(observer, "c")
    children = []

    def hold_the_lock():
        with observer._registry.lock:
            locked.set()
            done.wait()

    class Forks(dict):
        def items(self):
            if not children:
                children.append(os.fork())
            return super().items()

    observer.observe("c", body(FORMAT, [Forks(user("A"))]), FORMAT)
    if children[0] == 0:
        os._exit(len(observer.reports()))
    threading.Thread(target=hold_the_lock).start()
    locked.wait()
    children.append(os.fork())
    if children[1] == 0:
        os._exit(int(send(observer, "c").report().requests.current.ordinal.value != 1))
    done.set()
    assert [os.waitpid(child, 0)[1] for child in children] == [0, 0]


def test_on_finding_hears_each_finding_and_may_raise_or_ask():
    heard = []

    def listen(finding):
        heard.append((finding.value.kind, len(observer.reports())))
        raise RuntimeError

    observer = Observer(on_finding=listen)
    send(observer, "c")
    observer.observe("c", body(FORMAT, model="m"), FORMAT).usage(usage(FORMAT, 2_000, 0))
    assert heard == [("model_changed", 1), ("cache_missed", 1)]


def test_a_host_may_copy_or_pickle_its_configuration():
    observer = Observer()
    send(observer, "c")
    assert copy.deepcopy(observer) is observer
    assert pickle.loads(pickle.dumps(observer)).reports() == []


@pytest.mark.parametrize("findings", [0, 32])
def test_assert_stable_prefix(findings):
    observer = Observer(findings=findings)
    with pytest.raises(AssertionError, match="Nothing was observed"):
        assert_stable_prefix(observer)
    send(observer, "c", system="At 9:00")
    with pytest.raises(AssertionError, match="nothing was compared"):
        assert_stable_prefix(observer)
    send(observer, "c", chat(7), system="At 9:00")
    assert_stable_prefix(observer)
    send(observer, "c", chat(9), system="At 9:01")
    with pytest.raises(AssertionError, match="Only digits"):
        assert_stable_prefix(observer)


def test_items_without_text_do_not_join_strangers():
    observer = Observer()
    for name in "abc":
        items = [user(name), {"type": "reasoning", "id": name}, {"type": "item_reference", "id": name}, user(name * 2)]
        for count in (1, 4):
            observer.observe(None, body("openai-responses", items[:count]), "openai-responses")
    assert [(each.requests.current.ordinal.value, each.findings) for each in observer.reports()] == [(2, [])] * 3


def test_an_edit_after_the_marker_is_no_break_in_an_unnamed_conversation_either():
    observer = Observer()
    for note, more in (("a", []), ("b", chat(2, 5))):
        call = send(observer, None, [*chat(4), user([text("Fixed", **MARKER), text(note)]), *more])
        send(observer, None, own(note, 1))
    assert call.report().cache.firstBreak.value is None


@pytest.mark.parametrize("tools", [["read"], []])
def test_a_guardrail_that_comes_first_does_not_become_the_main_agent(tools):
    observer, mixed = Observer(), HostFacts(may_be_subagent=True)
    for count in (1, 3, 5):
        guard = observer.observe("c", body(FORMAT, chat(count), "Is it safe?", []), FORMAT, host=mixed)
        main = observer.observe("c", body(FORMAT, chat(count), tools=tools), FORMAT, host=mixed)
        guard.usage(usage(FORMAT, 50, 0))
        main.usage(usage(FORMAT, 2_000, 2_000))
    assert [(each.requests.current.ordinal.value, each.findings) for each in observer.reports()] == [(3, [])] * 2
    assert observer.report("c").cache.promptTokens.value == 2_000


def test_a_repeat_keeps_the_weaker_label():
    observer = Observer()
    send(observer, "c")
    observer.observe("c", None, FORMAT)
    for model in "ab":
        report = send(observer, "c", model=model).report()
    assert (report.findings[-1].value.times, report.findings[-1].status) == (2, "Estimated")


def test_asking_about_a_dead_proxy_raises_nothing():
    assert Observer().report(weakref.proxy(Agent())).conversation is None


def test_forget_drops_one_conversation_and_its_numbers_stay_in_the_summary():
    observer, agent = Observer(), Agent()
    for owner in ("a", "b", agent):
        send(observer, owner)
    observer.forget("a")
    observer.forget(agent)
    observer.forget("unknown")
    assert [observer.knows(each) for each in ("a", "b", agent)] == [False, True, False]
    assert send(observer, "a", model="m").report().findings == []
    assert observer.summary().account.requests.value == 4


@pytest.mark.parametrize("make_id", [str, lambda _: None, lambda _: Agent()], ids=["ids", "no ids", "objects"])
def test_past_the_bound_on_memory_the_least_recently_used_go(monkeypatch, make_id):
    monkeypatch.setattr(registry, "MAX_MEMORY", 2_000_000)
    dropped, owners = [], [make_id(number) for number in range(40)]
    observer = Observer(on_forget=lambda report: dropped.append(report.conversation))
    send(observer, "warm-up")
    tracemalloc.start()
    for number, owner in enumerate(owners):
        history = [
            (assistant if index % 2 else user)([text(f"{number} {index}")] * (1 + index % 3)) for index in range(201)
        ]
        send(observer, owner, history[:-2])
        send(observer, owner, history)
    del history
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 600_000 < held < 2_000_000
    assert dropped + [report.conversation for report in observer.reports()] == list(range(1, 42))
    if owners[0] is not None:
        assert values(send(observer, owners[0]).report().findings) == [{"kind": "not_observed", "reason": "forgotten"}]


def test_an_empty_id_is_no_id():
    observer = Observer()
    for name in "ab":
        report = send(observer, "", own(name, 1)).report()
    assert (report.findings, len(observer.reports())) == ([], 2)
    assert str(observer.report("")) == "An empty id names no conversation."


@pytest.mark.parametrize("unusable", [("user", 7), b"id", 1.5, {}, True])
def test_a_report_says_that_an_id_is_unusable(unusable):
    assert str(Observer().report(unusable)).startswith("That is no conversation id")


def test_a_callback_that_would_never_be_awaited_is_refused():
    async def listen(finding):
        raise AssertionError

    class Listener:
        __call__ = listen

    for callback in (listen, functools.partial(listen), Listener()):
        with pytest.raises(TypeError, match="never awaited"):
            Observer(on_finding=callback)
