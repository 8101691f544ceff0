"""The catalogue is whole, the language is chosen as documented, and only text depends on it."""

import gettext
import re
import shutil
import subprocess
import sys

import pytest

from provenance import Observer, translation
from provenance.model.language import english, tr, trn
from provenance.model.price import Price
from provenance.report.summary_text import summary_text
from provenance.report.text import origins_text, report_text
from tools.catalogue import CATALOGUE, sentences

from ..builders.bodies import SYSTEM, body, chat, usage

FORMAT = "openai-chat"
ENTRIES = {source: target for source, target in translation.install().entries.items() if source}
BLANK_CODE_OR_LABEL = re.compile(r"`[^`]*`|\{[^{}]*\}|\[(?:Observed|Estimated|Unavailable)\]")
NAMES = {"token", "model", "id", "read", "write", "deploy", "Observed", "Estimated", "X"}


@pytest.fixture
def chinese(monkeypatch):
    monkeypatch.setenv("PROVENANCE_LANG", "zh")


def test_no_sentence_is_missing_or_left_over():
    """To add and remove them: python -m tools.catalogue"""
    assert len(ENTRIES) > 500
    assert {source for source, target in ENTRIES.items() if target} == sentences().keys()


def test_a_translation_has_the_same_blanks_code_and_labels():
    for source, target in ENTRIES.items():
        assert sorted(BLANK_CODE_OR_LABEL.findall(source)) == sorted(BLANK_CODE_OR_LABEL.findall(target)), source


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs GNU gettext")
def test_gnu_gettext_reads_the_catalogue_as_we_do(tmp_path):
    subprocess.run(["msgfmt", "-o", tmp_path / "zh.mo", CATALOGUE], check=True)
    with (tmp_path / "zh.mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)
    assert {source: compiled.gettext(source) for source in ENTRIES} == ENTRIES


@pytest.mark.parametrize(
    ("variables", "is_chinese"),
    [
        ({}, False),
        ({"LANG": "zh_CN.UTF-8"}, True),
        ({"LANG": "de_DE.UTF-8"}, False),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, False),
        ({"LANG": "en_US.UTF-8", "LC_ALL": "", "LC_MESSAGES": "zh_CN"}, True),
        ({"LC_ALL": "C", "PROVENANCE_LANG": "zh"}, True),
        ({"LANG": "zh_CN.UTF-8", "PROVENANCE_LANG": "en"}, False),
    ],
)
def test_the_language_is_our_variables_or_else_the_locales(monkeypatch, variables, is_chinese):
    for name in translation.VARIABLES:
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert str(Observer().summary()) == ("还没有请求。" if is_chinese else "No request yet.")


def test_one_and_several_and_what_the_catalogue_lacks(chinese):
    assert trn("{n:,} request", "{n:,} requests", 1) == "1 次请求"
    assert trn("{n} oddity", "{n} oddities", 1) == "1 oddity" and tr("") == ""
    with english():
        assert trn("{n:,} request", "{n:,} requests", 1) == "1 request"


def a_wasteful_run():
    observer = Observer(price=lambda *_: Price(input=0.1, read=0.01, output=1))
    for step in range(5):
        tools = ["read", "write", *["deploy"] * (step > 2)]
        request = body(FORMAT, chat(5 + 2 * step)[2 * (step > 3) :], f"9:0{step} {SYSTEM}", tools=tools)
        observer.observe("c", request, FORMAT, at=step).usage(usage(FORMAT, 4_000 + 100 * step, 0))
    observer.observe("d", None, FORMAT)
    observer.observe(None, body(FORMAT), FORMAT, at=9).no_usage("closed_early")
    return observer


def test_no_english_is_left_in_the_text(chinese):
    observer = a_wasteful_run()
    texts = [summary_text(observer.summary(), everything=True)]
    for report in observer.reports():
        texts += [report_text(report, everything=True), origins_text(report)]
    assert texts[0].startswith("重复付费：")
    assert set(re.findall("[A-Za-z]+", " ".join(texts))) <= {*NAMES, "Unavailable"}


def test_json_is_the_same_in_both(monkeypatch):
    dumps = []
    for language in ("en", "zh"):
        monkeypatch.setenv("PROVENANCE_LANG", language)
        observer = a_wasteful_run()
        dumps.append([each.model_dump_json() for each in (observer.summary(), *observer.reports())])
    assert dumps[0] == dumps[1]


@pytest.mark.slow
def test_no_file_is_opened_for_the_first_chinese_sentence(chinese):
    program = """
import sys
from provenance import Observer
summary, opened = Observer().summary(), []
sys.addaudithook(lambda event, details: event in ("open", "import") and opened.append(details[0]))
assert (str(summary), opened) == ("\\u8fd8\\u6ca1\\u6709\\u8bf7\\u6c42\\u3002", []), opened
"""
    subprocess.run([sys.executable, "-c", program], check=True)
