import pytest

from provenance.cli import main

from ...builders.bodies import user
from ...simulator import PrefixCache
from ..explain.logs import RULES, gpt, lines, served

TEMPLATE = {"app/PRIVATE_prompt.py": 'A = 1\nP = f"Shop.\\nThe PRIVATE time is {now}."'}


def clock(turn):
    return f"Shop.\nThe PRIVATE time is 09:1{turn}.\n{RULES}"


@pytest.fixture
def explain(write, capsys):
    def run(bodies, *flags, cache=PrefixCache):
        write(TEMPLATE | {"log.jsonl": lines(served(bodies, cache()))})
        status = main(["explain", "log.jsonl", *flags])
        return status, "".join(capsys.readouterr())

    return run


def line_of(start, output):
    return next(line.strip() for line in output.splitlines() if line.strip().startswith(start))


def test_the_source_is_named_and_no_text_is_printed(explain):
    _, output = explain([gpt(turn, clock(turn)) for turn in range(4)], "--source", "app")
    assert line_of("Where:", output) == "Where: app/PRIVATE_prompt.py:2"
    assert "PRIVATE" not in output.replace("PRIVATE_prompt.py", "")


@pytest.mark.parametrize("flags", [("--json",), ("--json", "--summary"), ("--html", "page.html")])
def test_no_path_reaches_json_or_the_page(explain, tmp_path, flags):
    _, output = explain([gpt(turn, clock(turn)) for turn in range(4)], "--source", "app", *flags)
    written = output if "--json" in flags else (tmp_path / "page.html").read_text()
    assert "paid" in written.lower()
    assert "PRIVATE" not in written
    assert "log.jsonl" not in written


def test_a_source_that_is_no_folder_is_an_error(explain):
    assert explain([gpt(0)], "--source", "ap") == (1, "provenance: --source takes a folder, and ap is not one\n")


def changed(body, change):
    change(body)
    return body


@pytest.mark.parametrize(
    ("change", "path"),
    [
        (lambda body: body["messages"][0].update(content=clock(1)), "messages[0].content"),
        (lambda body: body["messages"][1].update(content="Another question."), "messages[1].content"),
        (lambda body: body["messages"].insert(2, user("A memory.")), "messages[2]"),
        (lambda body: body["tools"][0]["function"].update(description="Other."), "tools[0].function"),
        (lambda body: body.update(model="gpt-4.1"), "model"),
    ],
)
def test_both_records_and_the_json_path_are_given(explain, change, path):
    _, output = explain([gpt(6), gpt(7), changed(gpt(8), change)], "--summary")
    assert line_of("Records:", output).startswith(f"Records: log.jsonl:2, then log.jsonl:3, at {path}")
