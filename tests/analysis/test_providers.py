import pytest

from provenance.analysis.providers import rules_for


@pytest.mark.parametrize(
    ("model", "minimum"),
    [
        ("claude-sonnet-5-5", 512),
        ("claude-opus-5", 512),
        ("claude-fable-5-1", 512),
        ("claude-mythos-preview", 2_048),
        ("claude-sonnet-5", 1_024),
        ("claude-opus-4-8", 1_024),
        ("claude-opus-4-20250514", 1_024),
        ("claude-opus-4-1-20250805", 1_024),
        ("claude-3-7-sonnet-latest", 1_024),
        ("claude-3-5-sonnet-20241022", 1_024),
        ("claude-opus-4-7", 2_048),
        ("anthropic/claude-opus-4.6", 4_096),
        ("claude-opus-4-5@20251101", 4_096),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 4_096),
        ("claude-3-5-haiku-20241022", 2_048),
        ("models/gemini-2.5-flash", 2_048),
        ("gemini-3.1-pro-preview", 4_096),
    ],
)
def test_the_minimum_follows_the_model_however_it_is_spelled(model, minimum):
    assert rules_for(None, model, "openai-chat").minimum == minimum


@pytest.mark.parametrize(
    ("provider", "format"),
    [("openrouter", "openai-chat"), ("amazon_bedrock", "bedrock-converse"), ("google", "anthropic"), (None, "dsh")],
)
def test_claude_needs_markers_wherever_it_is_served(provider, format):
    rules = rules_for(provider, "anthropic.claude-sonnet-4-5", format)
    assert (rules.needs_markers, rules.lifetime, rules.longer_lifetime, rules.look_back) == (True, 300, 3_600, 20)
    assert rules.invalidates["anthropic-beta"] == "all"


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("gpt-4o-mini", "gpt"),
        ("o3", "gpt"),
        ("gpt-5-2025-08-07", "gpt-24h"),
        ("gpt-5.4-mini", "gpt"),
        ("openai/gpt-5.5", "gpt-5.5"),
        ("gpt-5.6-sol", "gpt-5.6"),
        ("gpt-6.1", "gpt-5.6"),
        ("gpt-6.2", "gpt-6.2"),
        ("openai/gpt-oss-120b", "open-system-first"),
        ("DeepSeek-R1-Distill-Qwen-7B", "open-system-first"),
        ("zai-org/GLM-4.6", "open-tools-first"),
        ("us.amazon.nova-pro-v1:0", "nova"),
        ("my-deployment", "unknown"),
    ],
)
def test_rows(model, name):
    assert rules_for("other", model, "openai-chat").name == name


@pytest.mark.parametrize("provider", ["deepseek", "deepseek-official"])
def test_deepseek_serves_its_own_model_under_any_name(provider):
    rules = rules_for(provider, "claude-sonnet-4-5", "anthropic")
    assert (rules.needs_markers, rules.ignores_markers, rules.system_first) == (False, True, True)


def test_an_unknown_model_is_promised_nothing():
    rules = rules_for("openai", "local", "openai-chat")  # frameworks call every compatible server "openai"
    assert (rules.increment, rules.lifetime, rules.needs_markers, rules.zero_left_out) == (None, None, False, False)
    assert rules_for(None, None, "anthropic").needs_markers


@pytest.mark.parametrize(
    ("provider", "model", "format", "left_out"),
    [
        (None, None, "gemini", True),
        ("google_genai", "gemini-2.5-pro", "openai-chat", True),
        ("other", "gemini-2.5-pro", "openai-chat", False),
        ("aws", "claude-sonnet-4-6", "bedrock-converse", True),
        ("aws", "meta.llama3-70b", "bedrock-converse", False),
        ("gateway", "gpt-5", "dsh", True),
        ("gateway", "local", "dsh", False),
    ],
)
def test_a_missing_count_is_zero_only_where_reads_are_known_to_be_reported(provider, model, format, left_out):
    assert rules_for(provider, model, format).zero_left_out is left_out


def test_no_name_is_kept():
    assert "secret" not in repr(rules_for("secret-host", "secret-claude" + "x" * 100_000, "anthropic"))


@pytest.mark.parametrize(
    ("provider", "model", "longer"),
    [
        *(
            ("openai", model, None)
            for model in ("gpt-4o", "o3", "gpt-5-mini", "gpt-4.1-nano", "gpt-5.4-mini", "gpt-5.5")
        ),
        *(("azure", model, 86_400) for model in ("gpt-4.1", "gpt-5-2025-08-07", "gpt-5.1-codex-mini", "gpt-5.4")),
        ("openai", "gpt-6.2-sol", 43_200),
        ("azure", "gpt-5.6-sol", None),
        ("aws", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3_600),
        ("aws", "us.anthropic.claude-sonnet-4-20250514-v1:0", None),
        ("aws", "us.anthropic.claude-opus-4-1-20250805-v1:0", None),
        ("aws", "us.anthropic.claude-3-7-sonnet-20250219-v1:0", None),
        ("moonshotai", "kimi-k3", 3_600),
        ("moonshotai", "kimi-k2.6", None),
        ("together", "moonshotai/Kimi-K3", None),
    ],
)
def test_a_longer_lifetime_only_where_the_request_would_be_accepted(provider, model, longer):
    assert rules_for(provider, model, "openai-chat").longer_lifetime == longer


def test_bedrock_caches_only_what_is_marked():
    profile = "arn:aws:bedrock:us-east-1:1:application-inference-profile/a1b2c3"
    assert rules_for("aws", profile, "bedrock-converse").needs_markers
    assert not rules_for("aws", "meta.llama3-70b", "bedrock-converse").needs_markers  # which refuses a marker
    assert rules_for("aws", "us.amazon.nova-lite-v1:0", "bedrock-converse").invalidates["toolConfig"] == "all"
