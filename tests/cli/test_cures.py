"""That the cures work is shown by `python -m tools.cures`, which needs the frameworks. These check which is named."""

import re

import pytest

from provenance import Observer
from provenance.cli.cures import Cures
from provenance.cli.cures.frameworks import FRAMEWORKS, Caller, caller_of
from provenance.cli.cures.table import CURES
from provenance.report.schema import FindingValue, PaidAgain
from tools.cures.stage import PACKAGES
from tools.cures.trials import TRIALS

NO_MARKER = PaidAgain(cause="no_marker", tokens=9_000, times=3)


def files(stack):
    """From words, the innermost first: `app` is the user's, `asyncio` is standard, and others are installed."""
    known = {"app": "/srv/agents/app.py", "asyncio": "/usr/lib/python3.11/asyncio/events.py"}
    return [known.get(word, f"/srv/.venv/lib/python3.11/site-packages/{word}/base.py") for word in stack.split()]


def seen(*stacks, format="anthropic", keys=()):
    cures = Cures()
    for stack in stacks:
        cures.see(keys, format, [(file, 1) for file in files(stack)])
    return cures


def changed(kind, detail=None):
    by = FindingValue(kind=kind, detail=detail, request=2, firstRequest=2, times=1)
    return PaidAgain(cause="changed", tokens=9_000, times=1, by=by)


@pytest.mark.parametrize(
    ("stack", "caller"),
    [
        ("httpx anthropic app", Caller("anthropic", "anthropic")),
        ("httpx openai litellm tenacity litellm app", Caller("litellm", "litellm")),
        ("httpx litellm smolagents app", Caller("smolagents", "litellm")),
        ("httpx anthropic tenacity llama_index asyncio", Caller("llamaindex", "anthropic")),
        ("httpx anthropic langchain_anthropic app langchain app", Caller("langchain", "anthropic")),
        ("httpx anthropic app agno app", Caller("anthropic", "anthropic")),
        ("httpx anthropic autogen_ext app", None),
        ("httpx anthropic asyncio app", None),
        ("httpx anthropic asyncio", None),
        ("httpx app agno app", None),
        ("httpx anthropic agents_extra app", None),
        ("", None),
    ],
)
def test_the_caller_is_whoever_has_the_settings(stack, caller):
    assert caller_of(files(stack)) == caller


def test_the_ai_sdk_is_found_also_where_pnpm_puts_it():
    sdk = "/app/node_modules/.pnpm/ai@6.0.1/node_modules/ai/dist/index.mjs"
    assert caller_of(["node:internal/deps/undici/undici", sdk, "/app/main.mjs"]) == Caller("ai-sdk", None)


def test_the_setting_is_named_with_the_version_that_it_was_tried_with():
    cure = seen("anthropic agno app").cure(NO_MARKER)
    assert "cache_system_prompt=True" in cure
    assert cure.endswith("(Tried with Agno 3.1.)")


@pytest.mark.parametrize(
    "cures",
    [
        seen(),
        seen("anthropic agno app", "anthropic app"),
        seen("anthropic agno app", "httpx app"),
        seen("litellm agno app"),
        seen("botocore agno app", format="bedrock-converse"),
        seen("anthropic app", keys={"anthropic_version"}),
    ],
)
def test_the_general_advice_stays_where_the_setting_may_be_another(cures):
    assert cures.cure(NO_MARKER) is None


def test_calls_to_another_api_do_not_hide_the_setting():
    cures = seen("anthropic agno app")
    cures.see((), "openai-chat", [(file, 1) for file in files("openai app")])
    assert "Agno" in cures.cure(NO_MARKER)


@pytest.mark.parametrize(("saves", "is_named"), [(0.5, True), (-0.5, False)])
def test_a_longer_lifetime_is_named_only_where_it_pays(saves, is_named):
    figures = {"longerLifetimeSeconds": 3_600, "longerLifetimeSavesTokens": 100, "longerLifetimeSavesCost": saves}
    cure = seen("anthropic pydantic_ai app").cure(PaidAgain(cause="expired", tokens=9_000, times=1, **figures))
    assert bool(cure) == is_named
    assert not cure or ("$0.50" in cure and '"1h"' in cure)


def test_only_a_clock_gets_the_cure_for_a_clock():
    cures = seen("openai agno app", format="openai-chat")
    assert "add_datetime_to_context=False" in cures.cure(changed("system_changed", "digits"))
    assert "add_datetime_to_context" not in cures.cure(changed("system_changed", "text"))
    assert cures.cure(changed("message_changed", "digits")) is None
    assert cures.cure(changed("system_changed", "digits").by) is None


def test_each_of_several_changes_gets_its_cure():
    also = [changed("messages_removed").by, changed("tools_reordered").by]
    row = changed("system_changed", "date").model_copy(update={"also": also})
    cure = seen("openai agno app", format="openai-chat").cure(row)
    assert re.search("add_datetime_to_context=False.*num_history_runs.*sort the tools", cure)
    assert ".." not in cure


def test_streams_without_usage_get_a_note():
    observer, cures = Observer(), seen("openai langchain_openai app", format="openai-chat")
    call = observer.observe(None, {"model": "gpt-5", "messages": [{"role": "user", "content": "Hi"}]}, "openai-chat")
    assert cures.notes(observer.summary()) == []
    call.no_usage("not_requested")
    [note] = cures.notes(observer.summary())
    assert "stream_usage=True" in note


@pytest.mark.parametrize("cure", CURES, ids=lambda cure: f"{cure.framework}:{cure.problem}")
def test_all_code_that_a_cure_gives_is_applied_in_a_trial(cure):
    trials = [each for each in TRIALS if each.framework == cure.framework and each.problem == cure.problem]
    assert trials
    applied = "\n".join(trial.sources()[1] for trial in trials)
    for code in re.findall("`(.*?)`", cure.text):
        assert all(part in applied for part in code.split("...")), code


def test_each_framework_has_a_cure_and_is_tried_at_the_version_that_is_named():
    assert {cure.framework for cure in CURES} == FRAMEWORKS.keys() == PACKAGES.keys()
    for name, framework in FRAMEWORKS.items():
        assert re.match(rf"\S+(==|@){framework.tried.split()[-1]}\.", PACKAGES[name])


@pytest.mark.parametrize(
    ("stack", "setting"),
    [("openai agno app", "add_session_state_to_context=False"), ("openai llama_index app", "SimpleChatEngine")],
)
def test_text_that_a_framework_puts_in_the_system_prompt_gets_its_setting(stack, setting):
    assert setting in seen(stack, format="openai-chat").cure(changed("system_changed", "text"))


def test_a_cure_for_missing_markers_is_translated(monkeypatch):
    monkeypatch.setattr("provenance.cli.cures.tr", lambda text, **_: "translated.")
    assert seen("anthropic app").cure(NO_MARKER) == "translated. translated."
