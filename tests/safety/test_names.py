import random
import string

import pytest

from provenance import Observer
from provenance.safety.names import CREDENTIALS, MODEL, NAME, PLUGIN, WITHHELD, safe_in_any_script, safe_name

MODELS = """meta-llama/Llama-3.1-8B gpt-4.1 llama3:8b openrouter/anthropic/claude-3.5 @cf/meta/llama-3-8b claude-x[1m]
    claude-x@20250101 us.anthropic.claude-x-v2:0 openai/gpt-oss-20b:free gpt-4.1-2025-04-14 gpt-4-0125-preview
    global.anthropic.claude-sonnet-4-5-20250929-v1:0 us.meta.llama3-1-405b-instruct-v1:0 amazon.nova-pro-v1:0
    gemini-2.5-flash-preview-05-20 models/gemini-2.0-flash-001 Qwen/Qwen3-235B-A22B-Instruct-2507-FP8
    qwen2.5:72b-instruct-q4_K_M mistralai/Mixtral-8x22B-Instruct-v0.1 doubao-seed-1-6-250615""".split()
TOOLS = """web_search_20250305 text_editor_20250728 str_replace_based_edit_tool mcp__context7__get-library-docs
    mcp__github__create_pull_request_review hf_model_search_v2 pk_lookup_customer_by_name pypi-search-packages-by-name
    ec2DescribeIpv6Pools base64ToSha256Hex getOAuth2JWKSUrl GITHUB_LIST_REPOSITORY_ISSUES chaxunzhanghuyue
    report_2024__add add_face_a_b app:clock""".split()
PLACES = [
    *("/srv/m", "./m", "~/m", "C:\\m", "C:m", "models/m.gguf", "a/b/c", "https://example.com/m", "example.com/m"),
    *("arn:aws:bedrock:x:123456789012:m", "ft:gpt-x:org::id", "gpt-x.ft-0b1", "tunedModels/m", "llm.example.ai/v1"),
    *("gpu1.example.de:8080", "clients/merger.docx", "azure/ft:gpt-x", "a@example.com"),
]
NO_NAMES = ["use this model", "m\n", "m\x1b[2J", "模型", "m" * 129, 7]
KEYS = [
    *("sk-abc123", "sk-abc1", "sk-my-master-key-for-the-proxy", "xoxb-team-bot-token-for-staging"),
    *(f"{start}Ab12Cd34Ef56Gh78" for start in (*CREDENTIALS, "sk_live_", "xoxs-", "a/sk-")),
]
ADDRESSES = """10.0.3.17 ssh_10_0_3_17 ip-192-168-1-20 mcp__db-172.16.0.9__query host192_168_0_1 ping_fe80__1
    2001_db8_0_0_0_0_2_1a to_2001-db8-85a3--8a2e-370-7334 2001:db8:85a3:0:0:8a2e:370:7334 fd12_3456__1
    wake_00-1A-2B-3C-4D-5E get_123e4567-e89b-12d3-a456-426614174000""".split()
NUMBERS = """charge_4111111111111111 card_4111_1111_1111_1111 amex-3782-822463-10005 ssn_078-05-1120 ssn078051120
    id_11010519491231002X call_555-867-5309 cpf_529.982.247-25 pay_DE89370400440532013000 dni_12345678Z
    born_19850412-1234""".split()


@pytest.mark.parametrize(("names", "form"), [(MODELS, MODEL), (TOOLS, NAME)])
def test_usual_names_are_shown(names, form):
    assert [safe_name(name, True, form) for name in names] == names
    assert {safe_name(name, False, form) for name in names} == {WITHHELD}


@pytest.mark.parametrize("names", [PLACES, NO_NAMES, KEYS, ADDRESSES, NUMBERS])
@pytest.mark.parametrize("form", [MODEL, NAME])
def test_other_names_are_withheld(names, form):
    assert [name for name in names if safe_name(name, True, form) != WITHHELD] == []


@pytest.mark.parametrize(
    ("alphabet", "length", "least"),
    [
        (string.ascii_letters + string.digits, 20, 97),
        (string.ascii_letters + string.digits, 32, 100),
        (string.ascii_letters + string.digits + "-_", 32, 99),
        (string.ascii_lowercase + string.digits, 24, 98),
        (string.ascii_uppercase + "234567", 32, 99),
        (string.hexdigits[:16], 16, 100),
        (string.ascii_lowercase, 32, 95),
    ],
    ids=range(7),
)
def test_random_strings_are_withheld(alphabet, length, least):
    chance = random.Random(0)
    names = [f"fetch_{''.join(chance.choices(alphabet, k=length))}" for _ in range(500)]
    assert sum(safe_name(name, True) == WITHHELD for name in names) >= least * 5


def test_no_name_of_a_priced_model_is_taken_for_a_secret():
    providers = pytest.importorskip("genai_prices.data").providers
    names = {model.id for provider in providers for model in provider.models}
    plain = [name for name in names if MODEL.fullmatch(name) and not name.startswith(("ft:", "accounts/"))]
    assert len(plain) > 1000
    assert [name for name in plain if safe_name(name, True, MODEL) != name] == []


def test_a_change_between_withheld_names_is_still_seen():
    observer = Observer()
    for name in ("ssh_10_0_3_17", "ssh_10_0_3_18"):
        observer.observe("c", {"model": name, "messages": [], "tools": [{"name": name}]}, "anthropic")
    report = observer.report("c")
    assert report.requests.comparison.modelChanged.value is report.requests.comparison.toolCatalogChanged.value is True
    assert "ssh" not in report.model_dump_json() + str(report)


def test_a_plugin_may_declare_a_name_in_any_script():
    shown = ["每轮提醒", "memory:长期记忆", "напоминание-каждый-ход", "अनुस्मारक", "リマインダー", "@acme/dsh-时钟"]
    assert [safe_in_any_script(name, True, PLUGIN) for name in shown] == shown
    hidden = [
        "请在每一轮回答之前先检查用户的所有订单记录",
        "每轮 提醒",
        "提醒。",
        "报告.docx",
        "文档/提醒",
        "提醒\u202e",
    ]
    hidden += ["张三13800138000", "张三１３８００１３８０００", "密钥sk-abc123", *PLACES, *KEYS]
    assert {safe_in_any_script(name, True, PLUGIN) for name in hidden} == {WITHHELD}
    assert safe_in_any_script(shown[0], False) == WITHHELD
