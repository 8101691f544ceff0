"""Each case is a source file, and the requests that such a source sends."""

import json
import os

import pytest

from provenance.cli.source.files import Disk

from ...builders.bodies import assistant, user
from ..explain.logs import RULES, gpt, history

CLOCK = "You work for a shop.\nThe current time is @.\nAnswer in few words."
CHINESE = "你是商店的助手。\n当前时间：@，请据此回答。"
LIBRARY = ".venv/lib/python3.11/site-packages"
NOTES = ["likes green tea in the morning", "lives by the harbour", "has two parcels open", "pays by invoice"]


def clock(prompt=CLOCK):
    return [gpt(turn, f"{prompt.replace('@', f'2027-03-04 09:1{turn}:07')}\n{RULES}") for turn in range(4)]


def with_tool(turn, description, name="search_orders"):
    tool = {"type": "function", "function": {"name": name, "description": description, "parameters": {}}}
    body = gpt(turn)
    return body | {"tools": [tool, *body["tools"]]}


@pytest.mark.parametrize(
    ("name", "source", "line"),
    [
        ("a.py", 'P = f"""You work for a shop.\nThe current time is {now}.\nAnswer in few words."""', 2),
        ("a.py", 'P = (\n  "You work for a shop.\\n"\n  "The current "\n  f"time is {now}.\\n"\n)', 4),
        ("a.py", 'P = "You work for a shop.\\n"\nP += "The current time is " + str(now) + ".\\n"', 2),
        ("a.py", "A = 'You work for a shop.'\n\n\nB = 'The current time is %s.' % now", 4),
        ("a.py", 'A = "You work for a shop."\nLABEL = "The current time is"\nP = f"{A}\\n{LABEL} {now}."', 2),
        ("a.py", b'\xef\xbb\xbf# caf\xe9\r\nP = """You work for a shop.\r\nThe current time is {}.\r\n"""', 3),
        ("a.py", "A = 1\nP = f\"The current time is {' '.join(parts)}.\"", 2),
        ("a.py", 'P = ("The current time is "\n  f"{now}.")', 2),
        ("a.j2", "{# rules #}\nYou work for a shop.\nThe current time is {{ now | iso }}.\nAnswer in few words.", 3),
        ("a.yaml", "agent:\n  prompt: >\n    You work for a shop.\n    The current\n    time is {{now}}.\n", 5),
        ("a.yaml", "role: You work for a shop.\nclock: The current time is {now}.\n", 2),
        ("a.md", "You work for a shop.\nThe current time is $now.\nAnswer in few words.\n", 2),
        ("a.txt", "You work for a shop.\nThe current time is __NOW__.\n", 2),
        ("a.json", json.dumps({"model": "m", "prompt": CLOCK.replace("@", "{now}")}, indent=1), 3),
        ("a.mjs", "const p = `You work for a shop.\n${on ? `The current time is ${now()}.` : ''}`;", 2),
        ("a.go", 'package a\nvar p = fmt.Sprintf("You work for a shop.\\nThe current time is %v.", now)', 2),
        ("a.rb", "P = <<~TEXT\n  You work for a shop.\n  The current time is #{Time.now}.\nTEXT", 3),
    ],
)
def test_a_clock_is_found_however_its_template_is_written(hints, name, source, line):
    assert hints({name: source}, clock()) == [f"Where: {name}:{line}"]


@pytest.mark.parametrize(
    "source",
    [
        'A = "你是商店的助手。"\nB = f"当前时间：{now}，请据此回答。"',
        json.dumps({"prompt": CHINESE.replace("@", "{now}")}, indent=1),
    ],
)
def test_a_template_may_be_chinese(hints, source):
    assert hints({"a.py": source}, clock(CHINESE)) == ["Where: a.py:2"]


def test_a_label_of_one_word_is_enough_in_ones_own_code(hints):
    source = 'A = "You work for a shop.\\n"\nprint(f"Now: {now}")\nB = A + f"Now: {now}"\nC = {"Now": 1}'
    assert hints({"a.py": source}, clock("You work for a shop.\nNow: @")) == ["Where: a.py:3"]


def test_a_value_at_the_very_start_is_placed_by_the_text_after_it(hints):
    source = 'import time\nP = f"[{now}] You work for a shop."'
    assert hints({"a.py": source}, clock("[@] You work for a shop.")) == ["Where: a.py:2"]


def test_a_long_value_is_placed_at_its_template_and_not_at_its_data(hints):
    files = {
        "notes.py": f"NOTES = {json.dumps(NOTES, indent=1)}",
        "prompt.py": 'A = 1\nP = "What you know of the customer:\\n" + "\\n".join(notes)',
    } | {f"other_{number}.py": "A = 1" for number in range(40)}
    known = "What you know of the customer:\n" + "An earlier note, from the database.\n" * 40
    bodies = [gpt(turn, f"Shop.\n{known}" + "\n".join(NOTES[: turn + 1]) + f"\n{RULES}") for turn in range(4)]
    assert hints(files, bodies) == ["Where: prompt.py:2"]


def test_retrieved_pages_are_not_taken_for_the_template(hints):
    pages = {f"kb/{number}.md": f"This customer {note}.\n" * 5 for number, note in enumerate(NOTES)}
    bodies = [gpt(turn, f"Shop.\nSources\n{pages['kb/0.md']}{pages[f'kb/{turn + 1}.md']}{RULES}") for turn in range(3)]
    assert hints(pages | {"prompt.txt": "Shop.\nSources\n$pages"}, bodies) == ["Where: prompt.txt:3"]


def test_a_prompt_that_is_swapped_for_another_is_placed_at_the_new_one(hints):
    plan, act = "You are planning, so change nothing yet.", "You are now carrying out the plan."
    bodies = [gpt(turn, f"{plan if turn < 2 else act}\n{RULES}") for turn in range(4)]
    assert hints({"a.py": f"PLAN = {plan!r}\nACT = {act!r}"}, bodies) == ["Where: a.py:2"]


def test_a_reminder_that_moves_to_each_last_message_is_found(hints):
    bodies = [gpt(turn) for turn in range(5)]
    for body in bodies:
        body["messages"][-1]["content"] += "\nRemember to cite the order number."
    source = 'A = 1\nlast["content"] += "\\nRemember to cite the order number."'
    assert hints({"a.py": source}, bodies, kind="message_changed") == ["Where: a.py:2"]


def test_context_that_is_put_ahead_of_each_last_message_is_found(hints):
    bodies = [gpt(turn) for turn in range(5)]
    questions = json.dumps([body["messages"][-1]["content"] for body in bodies])
    for body in bodies:
        body["messages"][-1]["content"] = f"Open on the customer's screen:\nA page.\n{body['messages'][-1]['content']}"
    files = {"questions.json": questions, "a.py": 'P = f"Open on the customer\'s screen:\\n{page}\\n{question}"'}
    assert hints(files, bodies, kind="message_changed") == ["Where: a.py:1"]


def test_a_template_may_have_quotes_of_its_own(hints):
    prompt = 'Each of the customers\' `orders` is "open" until @.'
    assert hints({"a.py": f"A = 1\nP = {prompt.replace('@', '{now}')!r}"}, clock(prompt)) == ["Where: a.py:2"]


def test_a_message_that_is_put_into_the_history_is_found(hints):
    bodies = [gpt(turn) for turn in range(1, 5)]
    for turn, body in enumerate(bodies):
        body["messages"][1:1] = [user(f"Recalled from memory: {note}") for note in reversed(NOTES[: turn + 1])]
    source = 'A = 1\nmessages.insert(1, user(f"Recalled from memory: {note}"))'
    assert hints({"a.py": source}, bodies, kind="messages_inserted") == ["Where: a.py:2"]


def test_a_tool_that_changed_is_placed_at_its_text_and_its_definition(hints):
    source = 'A = 1\nTOOL = {"name": "search_orders",\n  "description": f"Searches the {count} open orders."}'
    bodies = [with_tool(turn, f"Searches the {turn + 7} open orders.") for turn in range(4)]
    assert hints({"a.py": source}, bodies) == ["Where: a.py:3, a.py:2"]


def test_a_tool_that_was_added_is_told_from_its_namesakes_by_its_description(hints):
    files = {"db.py": "def search(rows): ...", "tools.py": '@tool\ndef search(query):\n    """Searches open orders."""'}
    bodies = [gpt(0), gpt(1), with_tool(2, "Searches open orders.", "search")]
    assert hints(files, bodies) == ["Where: tools.py:2"]
    assert hints({"tools.py": ""}, bodies) == []


def test_a_large_result_is_placed_at_its_tool(hints):
    call = {"id": "c1", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "c1", "content": "A row of the table. " * 4_000}
    later = gpt(0)
    later["messages"] += [{"role": "assistant", "tool_calls": [call]}, result]
    assert hints({"a.py": "A = 1\ndef read(path): ..."}, [gpt(0), later], kind="large_addition") == ["Where: a.py:2"]


def test_repeated_content_is_placed_at_its_template(hints):
    copy = user("Here is the handbook again:\n" + "A rule of the house. " * 400)
    bodies = [gpt(0) | {"messages": [*history(0), *[assistant("Yes."), copy] * turn]} for turn in range(1, 4)]
    source = 'A = 1\nP = f"Here is the handbook again:\\n{handbook}"'
    assert hints({"a.py": source}, bodies, kind="content_repeated") == ["Where: a.py:2"]


TEMPLATE = 'P = f"The current time is {now}."'


def test_what_was_loaded_and_is_near_the_stack_comes_first(hints):
    names = [f"{LIBRARY}/kit/{name}.py" for name in ("agent/run", "team/prompt", "agent/prompt", "unused")]
    files = dict.fromkeys([*names[1:], "old_app.py"], TEMPLATE) | {names[0]: "", "app.py": ""}
    found = hints(files, clock(), loaded=[*names[:3], "app.py"], stack=[(names[0], 9), ("app.py", 14), ("app.py", 30)])
    assert found == ["Where: kit/agent/prompt.py:1", "Sent from: app.py:14"]


def test_a_folder_named_lib_may_be_ones_own(hints):
    found = hints({"Lib/app.py": TEMPLATE}, clock(), loaded=["Lib/app.py"], stack=[("Lib/app.py", 14)])
    assert found == ["Where: Lib/app.py:1", "Sent from: Lib/app.py:14"]


def test_a_loaded_package_brings_its_template_files(hints):
    files = {f"{LIBRARY}/kit/__init__.py": "", f"{LIBRARY}/kit/prompts/a.yaml": TEMPLATE}
    files[f"{LIBRARY}/not_loaded/a.yaml"] = TEMPLATE
    assert hints(files, clock(), loaded=[f"{LIBRARY}/kit/__init__.py"]) == ["Where: kit/prompts/a.yaml:1"]


def test_a_nearer_template_in_a_library_comes_before_ones_own(hints):
    files = {"app.py": 'P = "You work for a shop.\\n" + kit.clock()', f"{LIBRARY}/kit/clock.py": TEMPLATE}
    assert hints(files, clock(), loaded=list(files)) == ["Where: kit/clock.py:1"]


def test_changes_that_stop_the_read_together_each_get_a_place(hints):
    files = {"a.py": "def search_orders(): 'Searches.'", "b.py": 'P = "You are now the refunds desk."'}
    handed_off = with_tool(2, "Searches.")
    handed_off["messages"][0]["content"] = "You are now the refunds desk.\n" + RULES
    assert hints(files, [gpt(0), gpt(1), handed_off]) in (["Where: a.py:1, b.py:1"], ["Where: b.py:1, a.py:1"])


def test_a_node_package_on_the_stack_counts_as_loaded(hints):
    files = {"node_modules/@a/kit/send.js": "", "node_modules/@a/kit/prompt.js": "`The current time is ${now}.`"}
    found = hints(files, clock(), loaded=[], stack=[("node_modules/@a/kit/send.js", 1)], runtime="node")
    assert found == ["Where: @a/kit/prompt.js:1"]


def test_typescript_comes_before_the_script_that_was_compiled_from_it(hints):
    files = dict.fromkeys(["dist/a.js", "src/a.ts"], "`The current time is ${now}.`")
    found = hints(files, clock(), loaded=["dist/a.js"], stack=[("dist/a.js", 9)], runtime="node")
    assert found[0] == "Where: src/a.ts:1"


def test_of_two_like_lines_the_one_whose_neighbours_were_sent_comes_first(hints):
    agents = (
        "billing: |\n  You handle the invoices.\n  Trace: {id}\nsupport: |\n  You handle complaints.\n  Trace: {id}\n"
    )
    assert hints({"a.yml": agents}, clock("You handle complaints.\nTrace: @")) == ["Where: a.yml:6"]


def test_what_the_program_writes_while_it_runs_is_no_source(tmp_path):
    path = tmp_path / "prompt.txt"
    path.write_text(CLOCK)
    os.utime(path, (2_000, 2_000))
    assert Disk([], started=1_000).read(str(path)) == b""
    assert Disk([], started=3_000).read(str(path)) == CLOCK.encode()


def test_a_line_in_a_large_bundle_keeps_its_number(hints):
    filler = "var a = b(`some ${other} text`);\n" * 20_000
    assert hints({"cli.js": f"{filler}`The current time is ${{now}}.`;\n{filler}"}, clock()) == ["Where: cli.js:20001"]


def test_tests_and_documentation_come_last(hints):
    files = dict.fromkeys(["README.md", "tests/prompts.py", "docs/a.md", "src/a.py"], TEMPLATE)
    assert hints(files, clock()) == ["Where: src/a.py:1"]


@pytest.mark.parametrize(
    "files",
    [
        {"saved.txt": CLOCK.replace("@", "2027-03-04 09:11:07"), "older.json": json.dumps(clock()[2])},
        {"a.py": '# such as "The current time is {now}."\nlog.info(f"The current time is {now}.")'},
        {"a.py": 'P = "The current time is not known to you."\nQ = {"time": 1, "shop": 2}'},
        {"a.py": 'P = f"The current time is {now} in the warehouse."'},
        {"a.py": '"""The `{"error": 1}` shape."""\nQ = "You" + "(or Your)"\nR = f"Answer {number} failed"'},
        {f"copy_{number}.py": TEMPLATE for number in range(5)},
        {"a.bin": TEMPLATE, "b.py": "\0" + TEMPLATE, ".secret/a.py": TEMPLATE, "env/pyvenv.cfg": "", "env/a": TEMPLATE},
    ],
)
def test_no_place_is_better_than_a_wrong_one(hints, files):
    assert hints(files, clock()) == []


def test_code_that_the_prompt_quotes_is_no_template(hints):
    code = 'def greet(name):\n    """Says hello to the customer."""\n    return f"Welcome to our shop, {name}"\nN = @'
    assert hints({"shop.py": code.replace("@", "1")}, clock(code)) == []


def test_no_link_is_followed_and_no_pipe_is_read(hints, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "a.py").write_text(TEMPLATE)
    (tmp_path / "folder").symlink_to(outside)
    (tmp_path / "file.py").symlink_to(outside / "a.py")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.py")
    assert hints({}, clock(), loaded=["pipe.py", "gone.py"]) == []


def test_a_files_name_cannot_drive_the_terminal(hints):
    assert hints({"a\x1b[2J.py": TEMPLATE}, clock()) == ["Where: a\\x1b[2J.py:1"]
