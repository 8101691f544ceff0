import pytest

from provenance.cli import main
from provenance.cli.source.changes import new_index
from provenance.report.schema import FindingValue

from ...builders.bodies import user
from ...simulator import MarkerCache, PrefixCache
from ..explain.logs import RULES, claude, gpt, lines, served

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


@pytest.mark.parametrize(
    ("make", "cache", "path"),
    [(gpt, PrefixCache, "messages[0].content, line 2"), (claude, MarkerCache, "system[0], line 2")],
)
def test_a_change_that_comes_again_is_placed_by_block_and_line(explain, make, cache, path):
    _, output = explain([make(turn, clock(turn)) for turn in range(4)], "--summary", cache=cache)
    assert line_of("Records:", output) == f"Records: log.jsonl:3, then log.jsonl:4, at {path}"


def test_two_bodies_without_usage_get_both_lines(write, capsys):
    write(TEMPLATE | {f"{turn}.json": lines([gpt(turn, clock(turn))]) for turn in range(2)})
    main(["explain", "0.json", "1.json", "--source", "app"])
    output = capsys.readouterr().out
    assert line_of("Where:", output) == "Where: app/PRIVATE_prompt.py:2"
    assert line_of("Records:", output).startswith("Records: 0.json:1, then 1.json:1, at messages[0].content")


def test_a_path_counts_in_the_later_request():
    found = [("messages_removed", 1, 2), ("messages_inserted", 5, 3), ("message_changed", 5, 1)]
    changes = [FindingValue(kind=k, index=i, count=n, request=2, firstRequest=2, times=1) for k, i, n in found]
    assert [new_index(change, changes) for change in changes] == [1, 3, 6]
