"""The Python side on its own, given the glue's messages: cases that take the real host too long to reach."""

import json
import time

import pytest

from provenance.hosts.dsh import answers, plugin

SYSTEM = {"role": "system", "content": "Be brief. " * 2_000}


@pytest.fixture
def send(monkeypatch):
    monkeypatch.setattr(plugin, "_agents", {})
    return lambda op, **fields: json.loads(plugin.handle(json.dumps({"op": op, "agent": 1, **fields})))["answer"]


def step(send, system=SYSTEM, **more):
    send("observe", settings={"model": "m"}, header={}, messages=[system, {"role": "user", "content": "Go."}], **more)


def test_a_request_that_was_not_observed_has_its_own_time(send):
    step(send)
    later = time.time() + 3 * 86_400
    send("skip", reason="busy", at=later)
    minute = time.strftime("%Y-%m-%d %H:%M", time.localtime(later))
    assert send("command").startswith(f"Request 2 ({minute}): A request was not observed")


def test_a_gap_is_told_once_though_no_finding_is_kept(send):
    step(send, options={"findings": 0})
    assert send("notice") is None
    send("skip", reason="busy", at=time.time())
    assert [send("notice"), send("notice")] == ["provenance: A request was not observed.", None]


def test_a_notice_has_each_row_of_a_new_cause(send):
    for start in ("At 09:10. ", "At 09:11. ", "It is late. "):
        step(send, SYSTEM | {"content": start + SYSTEM["content"]})
        send("usage", usage={"inputTokens": 5_000, "cacheReadTokens": 0})
    rows = send("result")["account"]["paidAgain"]["value"]
    assert len(rows) == 2
    assert send("notice").count("provenance: 33% ") == 2
    assert "Paid twice: 67% of 15,000 prompt tokens" in send("command")
    assert send("notice") is None


def test_an_answer_that_is_cut_keeps_the_latest_findings(send, monkeypatch):
    for number in range(8):
        send("observe", settings={}, header={"tools": [{"name": f"tool_{number}"}]}, messages=[SYSTEM])
    whole = send("report", input={"section": "findings"})["findings"]
    monkeypatch.setattr(answers, "_MAX_CHARACTERS", 3_000)
    cut = send("report", input={"section": "findings"})["findings"]
    assert 0 < len(cut) < len(whole) and cut == whole[-len(cut) :]
