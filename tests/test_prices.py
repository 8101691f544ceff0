import gc
import json
import math
import pickle
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price

from provenance import prices
from provenance.prices import Price, catalogue

NO_TIME = math.nan


def at(hour, day="2026-12-01"):
    return datetime.fromisoformat(f"{day}T{hour:02}:30:00Z").timestamp()


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("claude-sonnet-4-5-20250929", "anthropic"),
        ("claude-sonnet-4-5@20250929", "google"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "aws"),
        ("gpt-5", "openai"),
        ("gpt-5.6-sol", "azure"),
        ("gpt-4o-2024-05-13", "openai"),
        ("ft:gpt-4o-2024-08-06:acme::abc", "openai"),
        ("gemini-2.5-pro", "google"),
        ("deepseek-v4-pro", "deepseek"),
    ],
)
@pytest.mark.parametrize("fresh", [1_000, 300_000])
@pytest.mark.parametrize("when", [at(2), at(14), at(14, "2026-05-01")])
def test_a_bill_is_the_librarys_own(model, provider, fresh, when):
    price = prices.installed()(model, provider, when).for_prompt(fresh + 9_000)
    write = price.write or price.input
    bill = fresh * price.input + 4_000 * price.read + 3_000 * write + 2_000 * (price.write_for_an_hour or write)
    usage = Usage(
        output_tokens=700,
        input_tokens=fresh + 9_000,
        cache_read_tokens=4_000,
        cache_write_tokens=5_000,
        cache_write_1h_tokens=2_000,
    )
    theirs = calc_price(usage, model, provider_id=provider, genai_request_timestamp=datetime.fromtimestamp(when, UTC))
    assert bill / 1e6 == pytest.approx(float(theirs.input_price))
    assert 700 * price.output / 1e6 == pytest.approx(float(theirs.output_price))


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("claude-sonnet-4-5", None),
        ("claude-sonnet-4-5", "other"),
        ("Claude-Sonnet-4-5[1m]", "openai"),
        ("anthropic/claude-sonnet-4.5", "openrouter"),
        ("openrouter/anthropic/claude-sonnet-4.5", None),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-sonnet-4-5-20250929-v1:0", None),
    ],
)
def test_one_model_under_its_many_names(model, provider):
    price = prices.installed()(model, provider, at(9))
    assert (price.input, price.read, price.write, price.output) == (3, 0.3, 3.75, 15)


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("my-deployment", "azure"),
        ("deepseek-r1", "ollama"),
        ("gpt-5", "groq"),
        ("/home/me/claude-sonnet-4-5", None),
        ("", ""),
        ("\ud800", None),
        ("claude-sonnet-4-5" + "-0101" * 100_000, None),
    ],
    ids=range(7),
)
def test_a_model_that_the_seller_does_not_list_has_no_price(model, provider):
    assert prices.installed()(model, provider, at(9)) is None


@pytest.mark.parametrize("provider", [None, "other", "openai", "azure"])
@pytest.mark.parametrize("model", ["DeepSeek-R1-Distill-Llama-70B", "deepseek-r1-0528-qwen3-8b", "deepseek-r1:1.5b"])
def test_a_smaller_model_does_not_get_its_namesakes_price(model, provider):
    price = prices.installed()
    assert price(model, provider, at(9)) is None
    assert price("deepseek-r1-0528", provider, at(9))
    assert price("deepseek-r1-distill-llama-70b", "groq", at(9)).input == 0.75


@pytest.mark.parametrize("when", [NO_TIME, 30.0, math.inf, -1e14])
def test_without_a_date_there_is_no_off_peak_discount(when):
    price = prices.installed()
    peak, off_peak = (price("deepseek-v4-pro", None, at(hour)).input for hour in (2, 14))
    assert price("deepseek-v4-pro", None, when).input == peak == 2 * off_peak


def test_a_price_is_made_once_and_changes_with_the_minute_that_its_discount_begins():
    price = catalogue.Catalogue()
    by_minute = [price("deepseek-v4-pro", None, at(0) + 60 * minute) for minute in range(2 * 24 * 60)]
    assert 2 <= len(set(map(id, by_minute))) <= 4  # one for each part of the day
    for minute in range(0, len(by_minute), 15):
        for near in (minute - 1, minute):
            when = datetime.fromtimestamp(at(0) + 60 * max(0, near), UTC)
            listed = calc_price(Usage(input_tokens=1_000), "deepseek-v4-pro", genai_request_timestamp=when)
            assert by_minute[max(0, near)].input == pytest.approx(1_000 * float(listed.input_price))


def test_the_memo_is_bounded_and_holds_no_name(monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_MODELS", 8)
    price = catalogue.Catalogue()
    for number in range(20):
        assert price(f"ft:gpt-4o-2024-08-06:PRIVATE-{number}", None, at(9))
    assert len(price._tariffs) <= 8
    held = gc.get_referents(*gc.get_objects(), *gc.get_referents(price._tariffs), price._tariffs)
    assert not [each for each in held if type(each) is str and "private-" + str(19) in each.lower()]
    assert pickle.loads(pickle.dumps(price))._tariffs == {}


def test_own_prices_come_first(tmp_path, monkeypatch):
    path = tmp_path / "prices.json"
    long = {"input": 4, "read": 2}
    own = {"gpt-5": {"input": 2, "read": 1, "tiers": {"1000": long}}, "azure/gpt-5": {"input": 9, "read": 1}}
    path.write_text(json.dumps(own), encoding="utf-8-sig")
    monkeypatch.setenv("PROVENANCE_PRICES", str(path))
    price = prices.installed()
    assert price("gpt-5", "openai", NO_TIME) == Price(2, 1, tiers=((1_000, Price(4, 2)),))
    assert price("gpt-5", "azure", NO_TIME).input == 9
    assert price("claude-sonnet-4-5", None, NO_TIME).input == 3


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("{", "not valid JSON"),
        ('{"m":\n {"input": 1 "read": 1}}', "not valid JSON at line 2, column 14"),
        ("[]", "should be an object"),
        ('{"m": {"input": 1}}', "'m.read': Field required"),
        ('{"m": {"input": NaN, "read": 1}}', "'m.input'"),
        ('{"m": {"input": "1", "read": 1}}', "'m.input'"),
        ('{"m": {"input": 1, "read": 1, "wirte": 1}}', "'m.wirte'"),
    ],
)
def test_a_bad_file_gives_no_prices_and_says_why(tmp_path, monkeypatch, caplog, content, problem):
    (tmp_path / "prices.json").write_text(content)
    monkeypatch.setenv("PROVENANCE_PRICES", str(tmp_path / "prices.json"))
    assert prices.installed() is None
    assert problem in caplog.text


@pytest.mark.slow
def test_no_client_is_loaded_and_pricing_opens_nothing():
    program = """
import sys
from provenance import prices
assert "genai_prices" not in sys.modules
price = prices.installed()
seen = []
sys.addaudithook(lambda event, _: seen.append(event) if event.startswith(("open", "import", "socket")) else None)
assert price("deepseek-v4-pro", None, 1.79e9) and price("gemini-2.5-pro", "google", 0) and not price("x", None, 0)
assert not seen, seen

for module in sys.modules.values():  # as `assertWarns` does; it fails if that imports anything
    getattr(module, "__warningregistry__", None)
assert not [name for name in sys.modules if name.startswith(("httpx", "genai_prices"))]
from genai_prices import *  # the program can still use all of the library
assert calc_price(Usage(input_tokens=1_000_000), "gpt-5").input_price == 1.25 and UpdatePrices
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
def test_without_the_extra_there_are_only_own_prices():
    program = """
import sys
sys.modules["genai_prices"] = None
from provenance import prices
assert prices.installed() is None
price = prices.own_first({"m": prices.Price(1, 0.1)})
assert price("m", None, 0).input == 1 and price("gpt-5", None, 0) is None
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
def test_a_version_of_the_library_that_cannot_be_read_costs_only_the_prices(tmp_path):
    (tmp_path / "genai_prices").mkdir()
    for name in ("__init__", "data", "data_snapshot", "types"):
        (tmp_path / "genai_prices" / f"{name}.py").touch()
    program = "import provenance; assert provenance.init().price is None"
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)
