"""A body that is still JSON gives what its data gives, and its head is parsed only once."""

import json

import pytest

from provenance import Observer
from provenance.formats import FORMATS
from provenance.reduce.reuse import document
from provenance.reduce.reuse.json_spans import read_request

from ..builders.workloads import conversation

TURN = [{"role": "user", "parts": [{"text": "Hi"}]}]
READ, WRITE = {"name": "read", "description": "Reads."}, {"name": "write", "description": "Writes."}


def on_the_wire(body, format):
    return read_request(json.dumps(body).encode(), FORMATS[format])


def assert_same_reports(bodies, format):
    as_json, as_data = Observer(), Observer()
    for body in bodies:
        call = as_json.observe("c", on_the_wire(body, format), format)
        assert call.observed and call.report() == as_data.observe("c", body, format).report()


@pytest.mark.parametrize("format", ["gemini", "bedrock-converse"])
@pytest.mark.parametrize("variant", ["plain", "clock", "shuffled"])
def test_reports_are_the_same(format, variant):
    assert_same_reports(conversation(format, "small", 1, variant, 4), format)


def test_geminis_tools_and_prompt_may_stand_in_any_of_their_forms():
    heads = [
        {"tools": [{"functionDeclarations": [READ, WRITE]}], "systemInstruction": {"parts": [{"text": "Be brief."}]}},
        {"tools": [{"function_declarations": [WRITE]}], "system_instruction": "Be brief."},
        {"tools": [{"functionDeclarations": [READ]}, {"functionDeclarations": [WRITE]}], "systemInstruction": None},
        {"tools": [{"functionDeclarations": [READ], "googleSearch": {}}], "systemInstruction": [{"text": "Be kind."}]},
        {"tools": {"functionDeclarations": [WRITE, READ]}, "systemInstruction": {}},
        {"tools": []},
    ]
    assert_same_reports([head | {"contents": TURN} for head in heads], "gemini")


@pytest.mark.parametrize("format", ["gemini", "bedrock-converse"])
def test_tools_and_a_prompt_that_were_seen_are_not_parsed_again(monkeypatch, format):
    observer, [body, *_] = Observer(), conversation(format, "typical", 1, "plain", 2)
    observer.observe("c", on_the_wire(body, format), format)
    decode, sizes = document._decode, []

    def counting(text, start):
        value, end = decode(text, start)
        sizes.append(end - start)
        return value, end

    monkeypatch.setattr(document, "_decode", counting)
    assert observer.observe("c", on_the_wire(body, format), format).observed
    assert sum(sizes) < 500
