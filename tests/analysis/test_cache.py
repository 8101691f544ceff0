from types import SimpleNamespace

import pytest

from provenance import Observer
from provenance.formats import HostFacts

from ..builders.bodies import FORMATS, MARKER, SYSTEM, body, chat, explained, lead, text, tool, usage, user, values


def cache(format, first, second, read=0, prompt=4_000, pause=5):
    usages = [usage(format, prompt, 0), usage(format, prompt + 100, read)]
    return explained(format, first, second, usages=usages, times=[0, pause]).cache


def place(section):
    return section.firstBreak.value and section.firstBreak.value.model_dump()


@pytest.mark.parametrize(
    ("given", "counts"),
    [
        ({"input_tokens": 4, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 6}, (100, 90, 6)),
        ({"input_tokens": 100, "cache_read_input_tokens": None}, (100, None, None)),
        ({"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 90}}, (100, 90, None)),
        ({"prompt_tokens": 100, "prompt_tokens_details": None}, (100, None, None)),
        ({"prompt_tokens": 100, "prompt_cache_hit_tokens": 90, "prompt_cache_miss_tokens": 10}, (100, 90, None)),
        ({"prompt_tokens": 100, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 6}, (100, 90, 6)),
        ({"input_tokens": 100, "input_tokens_details": {"cached_tokens": 90, "cache_write_tokens": 6}}, (100, 90, 6)),
        ({"input_tokens": 100, "input_token_details": {"cache_read": 90, "cache_creation": 6}}, (100, 90, 6)),
        ({"input_tokens": 100, "cache_read_tokens": 90, "cache_write_tokens": 6}, (100, 90, 6)),
        ({"inputTokens": 10, "cacheReadTokens": 90}, (100, 90, None)),
        (
            SimpleNamespace(prompt_tokens=100.0, prompt_tokens_details=SimpleNamespace(cached_tokens=90)),
            (100, 90, None),
        ),
        ({"prompt_tokens": 100, "prompt_cache_hit_tokens": 101}, (100, None, None)),
        ({"prompt_tokens": 100, "prompt_cache_hit_tokens": True}, (100, None, None)),
        ({"input_tokens": 4, "cache_read_input_tokens": "90"}, (None, None, None)),
        *[({"prompt_tokens": junk}, (None, None, None)) for junk in (-1, 0, float("nan"), 10**400, "100", [1])],
        *[(junk, (None, None, None)) for junk in ("usage", 7, [], object())],
    ],
    ids=lambda _: "",
)
def test_usage_is_read_by_its_shape(given, counts):
    section = explained("openai-chat", body("openai-chat"), usages=[given]).cache
    found = section.promptTokens, section.readTokens, section.writeTokens
    assert tuple(getattr(each, "value", None) for each in found) == counts


@pytest.mark.parametrize("format", FORMATS)
def test_verdicts(format):
    model = "claude-sonnet-4-5" if format == "anthropic" else "gpt-5"
    first, same = body(format, model=model, **MARKER), body(format, chat(7), model=model, **MARKER)
    edited = body(format, chat(7), system="!" + SYSTEM, model=model, **MARKER)
    assert cache(format, first, same, read=3_744).verdict.value == "reused"
    assert cache(format, first, same, read=3_743).verdict.value == "unexplained"
    assert cache(format, first, same, read=95_000, prompt=100_000).verdict.value == "unexplained"
    assert cache(format, first, edited, read=4_000).verdict.value == "reused"
    assert cache(format, first, edited).verdict.value == "broken"
    assert cache(format, first, edited, pause=9_999).verdict.value == "expired"
    assert explained(format, first, usages=[usage(format, 4_000, 0)]).cache.verdict.value == "cold"
    assert explained(format, first, same, usages=[None, usage(format, 4_000, 0)]).cache.verdict.status == "Unavailable"


def test_a_prompt_below_the_minimum_is_cold_and_no_finding():
    requests = [body("openai-chat", chat(count), "Be brief.", model="gpt-5") for count in (5, 7)]
    report = explained("openai-chat", *requests, usages=[usage("openai-chat", size, 0) for size in (900, 1_100)])
    assert (report.cache.verdict.value, report.findings) == ("cold", [])
    assert [(row.cause, row.tokens) for row in report.account.paidAgain.value] == [("below_minimum", 900)]


@pytest.mark.parametrize(
    ("format", "settings", "lifetime"),
    [
        ("anthropic", MARKER, 300),
        ("anthropic", {"cache_control": {"type": "ephemeral", "ttl": "1h"}}, 3_600),
        ("anthropic", {"system": [text(SYSTEM, cache_control={"type": "ephemeral", "ttl": "1h"})]}, 3_600),
        ("openai-chat", {"model": "gpt-5.5"}, 1_800),
        ("openai-chat", {"prompt_cache_retention": "in_memory"}, 300),
        ("openai-responses", {"prompt_cache_options": {"ttl": "12h"}}, 43_200),
    ],
)
def test_lifetimes(format, settings, lifetime):
    pair = body(format, **settings), body(format, chat(7), **settings)
    assert [cache(format, *pair, pause=lifetime + more).verdict.value for more in (0, 1)] == ["unexplained", "expired"]


@pytest.mark.parametrize("format", FORMATS)
def test_first_break_and_expected_tokens(format):
    def after(**edit):
        return cache(format, body(format), body(format, **edit))

    edits = [{"model": "m"}, {"tools": ["read", "write"]}, {"system": SYSTEM + "!"}, {"messages": chat(4)}, {}]
    found = [after(**edit) for edit in edits]
    assert [place(each) for each in found] == [
        {"part": "route"},
        {"part": "tools", "index": 1},
        {"part": "system"},
        {"part": "messages", "index": 4 + lead(format)},
        None,
    ]
    expected = [each.expectedTokens.value for each in found]
    assert expected == sorted(set(expected)) and (expected[0], expected[-1]) == (0, 3_968)
    assert all(tokens % 64 == 0 for tokens in expected)


def test_only_some_settings_break_the_cache():
    def after(format, **edit):
        return cache(format, body(format), body(format, **edit))

    assert place(after("anthropic", max_tokens=9)) is None
    assert place(after("openai-chat", tool_choice="none")) is None
    assert place(after("openai-chat", reasoning_effort="high")) == {"part": "settings"}
    assert place(after("anthropic", tool_choice={"type": "any"}, system="!")) == {"part": "system"}
    section = after("anthropic", tool_choice={"type": "any"})
    assert place(section) == {"part": "settings"} and section.expectedTokens.value > 2_500


def test_a_change_after_the_last_marker_is_no_break():
    def request(note, *more, marked=True, fixed="Fixed"):
        return body("anthropic", [*chat(4), user([text(fixed, **(MARKER if marked else {})), text(note * 500)]), *more])

    assert place(cache("anthropic", request("a"), request("b"))) is None
    assert place(cache("anthropic", request("a"), request("b", *chat(2, 5), marked=False))) is None
    assert place(cache("anthropic", request("a"), request("a", fixed="Other"))) == {"part": "messages", "index": 4}
    assert cache("anthropic", request("a"), request("a")).expectedTokens.value < 3_800

    first, second = (body("anthropic", system=[text(SYSTEM, **MARKER), text(f"Now {n}")]) for n in (1, 2))
    assert place(cache("anthropic", first, second)) is None
    assert place(cache("anthropic", first | MARKER, second | MARKER)) == {"part": "system"}


def test_anthropic_caches_nothing_without_a_marker():
    nothing = {"input_tokens": 4_000, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    section = explained("anthropic", body("anthropic"), body("anthropic", system="!"), usages=[nothing] * 2).cache
    assert (section.verdict.value, section.expectedTokens.value) == ("uncached", 0)


def test_a_deferred_tool_is_outside_the_prefix():
    late = tool("anthropic", "late") | {"defer_loading": True}
    assert (
        place(cache("anthropic", body("anthropic"), body("anthropic", tools=[late, "read", "search", "write"]))) is None
    )


def test_the_first_image_explains_an_anthropic_miss():
    later = body("anthropic", [*chat(6), user([{"type": "image", "source": {}}])])
    assert place(cache("anthropic", body("anthropic"), later, read=2_000)) == {"part": "messages", "index": 0}
    assert place(cache("anthropic", body("anthropic"), later, read=4_000)) is None


@pytest.mark.parametrize(("before", "after"), [(None, True), (True, None), (None, False), (True, True)])
def test_turning_citations_on_or_off_breaks_from_the_system_prompt(before, after):
    def asked(enabled, title):
        document = {"type": "document", "source": {}, "title": title, "citations": {"enabled": enabled}}
        return [] if enabled is None else [user([document])]

    old = [*chat(4), *asked(before, "First")]
    new = [*(old if after else chat(4)), *asked(after, "Second")]
    requests = body("anthropic", old), body("anthropic", new)
    report = explained("anthropic", *requests, usages=[usage("anthropic", 4_000, 0)] * 2)
    assert (place(report.cache) == {"part": "system"}) == (bool(before) != bool(after)) == ("Citations" in str(report))
    assert place(cache("anthropic", *requests, read=4_000)) != {"part": "system"}


def test_a_retry_keeps_an_edit_after_the_marker_free():
    observer = Observer()
    for at, asked, answered in ((0, "One?", True), (900, "Two?", False), (901, "Two?", True)):
        request = body("anthropic", [user([text(SYSTEM, **MARKER), text(asked)])])
        call = observer.observe("c", request, "anthropic", at=at)
        call.usage(usage("anthropic", 4_000, 0) if answered else None)
    assert (call.report().cache.verdict.value, place(call.report().cache)) == ("expired", None)


def test_an_append_that_shrinks_the_prompt_says_why_it_has_no_verdict():
    usages = [usage("openai-chat", 9_000, 0), usage("openai-chat", 4_100, 4_000)]
    report = explained("openai-chat", *(body("openai-chat", chat(count)) for count in (5, 7)), usages=usages)
    assert "several rounds" in report.cache.verdict.note


@pytest.mark.parametrize(
    ("provider", "pause", "verdict"),
    [
        ("anthropic", 600, "expired"),
        ("gateway", 60, "unexplained"),
        ("deepseek-official", 9_000, "expired"),
        ("deepseek-official", 3_600, "unexplained"),
    ],
)
def test_in_deepseek_harness_the_provider_decides_the_rules(provider, pause, verdict):
    observer = Observer()
    for step in range(2):
        request = {"settings": {}, "header": {"system": SYSTEM * 4}, "messages": chat(step + 1)}
        call = observer.observe("c", request, "dsh", at=step * pause, host=HostFacts(provider=provider))
        call.usage({"inputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 4_000 + 50 * step})
    assert call.report().cache.verdict.value == verdict


def test_a_miss_is_one_finding_however_often_usage_comes():
    observer = Observer()
    for step in range(3):
        call = observer.observe("c", body("openai-chat", chat(step + 1), model="gpt-5"), "openai-chat")
        call.usage(usage("openai-chat", 2_000 * (step + 1), 0))
        call.usage(usage("openai-chat", 2_000 * (step + 1), 0))
    findings = call.report().findings
    assert values(findings) == [
        {
            "kind": "cache_missed",
            "verdict": "unexplained",
            "cause": "unexplained",
            "tokens": 4_000,
            "totalTokens": 6_000,
        }
    ]
    assert (findings[0].value.times, findings[0].status) == (2, "Estimated")


def test_counts_summed_over_a_server_tools_rounds_are_no_miss():
    one = {"type": "message"} | usage("anthropic", 10_000, 10_000)
    summed, pair = usage("anthropic", 30_000, 30_000), [body("anthropic", chat(count), **MARKER) for count in (5, 7)]
    later = usage("anthropic", 10_900, 10_000)
    assert (
        explained("anthropic", *pair, usages=[summed | {"iterations": [one] * 3}, later]).cache.verdict.value
        == "reused"
    )
    assert explained("anthropic", *pair, usages=[summed, later]).cache.verdict.status == "Unavailable"


def test_a_break_after_a_failed_request_still_has_its_cost():
    requests = [body("openai-chat"), body("openai-chat", chat(7)), body("openai-chat", chat(7), verbosity="low")]
    usages = [usage("openai-chat", 4_000, 0), None, usage("openai-chat", 4_100, 0)]
    assert explained("openai-chat", *requests, usages=usages).findings[-1].value.tokens == 4_000


def test_key_order_counts_on_its_own_side_of_the_marker():
    def request(before, after):
        return body("anthropic", [user([before | MARKER, after])])

    plain, turned = text("A"), {"text": "A", "type": "text"}
    assert place(cache("anthropic", request(plain, plain), request(plain, turned))) is None
    assert place(cache("anthropic", request(plain, plain), request(turned, text("B")))) == {
        "part": "messages",
        "index": 0,
    }


def test_text_documents_count_as_text_and_generated_images_do_not():
    def expected(format, item):
        return cache(format, *(body(format, [item, user(words * 4_000)]) for words in "ab")).expectedTokens.value

    document = user([{"type": "document", "source": {"type": "text", "data": "x" * 200_000}}])
    assert expected("anthropic", document) > 3_800
    assert expected("openai-responses", {"type": "image_generation_call", "result": "x" * 200_000}) < 3_000


def test_anthropics_web_search_invalidates_from_the_system_prompt_on():
    tools = [{"type": "web_search_20250305", "name": "web_search"}, "read", "search", "write"]
    section = cache("anthropic", body("anthropic"), body("anthropic", tools=tools))
    assert section.cause.value.name == "web_search"
    assert section.layout.value.beforeBreak == pytest.approx(section.layout.value.tools, abs=1)


def test_openai_shows_a_deferred_tools_name_and_description():
    def broken(before, after):
        return bool(
            place(cache("openai-responses", *(body("openai-responses", tools=[each]) for each in (before, after))))
        )

    late = tool("openai-responses", "late") | {"defer_loading": True}
    space = {"type": "namespace", "name": "crm", "tools": []}
    assert broken(late, late | {"description": "Other."})
    assert not broken(late, late | {"parameters": {}})
    assert not broken(space, space | {"tools": [late]})
