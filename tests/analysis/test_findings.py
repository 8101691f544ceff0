import copy
from enum import Enum

import pytest
from pydantic import BaseModel

from provenance import Observer

from ..builders.bodies import (
    FORMATS,
    MARKER,
    SYSTEM,
    assistant,
    body,
    changes,
    chat,
    explained,
    lead,
    text,
    tool,
    tool_step,
    user,
    values,
)

each_format = pytest.mark.parametrize("format", FORMATS)
IMAGE = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}


@each_format
def test_appending_and_keys_that_do_not_shape_the_answer_are_no_finding(format):
    later = body(format, chat(7), stream=True, stream_options={}, metadata={"a": 1}, user="u", temperature=None)
    assert changes(format, body(format), later) == []


@each_format
@pytest.mark.parametrize(
    ("before", "after", "detail", "offset"),
    [
        ("Now 9:59. " + SYSTEM, "Now 10:00. " + SYSTEM, "digits", 0),
        (SYSTEM + "Turn 1", SYSTEM + "Turn 2", "digits", 4096),
        (SYSTEM, SYSTEM + "\n", "whitespace", 4096),
        ("好" * 600 + " 的", "好" * 600 + "\u3000的", "whitespace", 512),
        (SYSTEM, [text(SYSTEM)], "shape", 0),
        ([text(SYSTEM)], [text(SYSTEM[:99]), text(SYSTEM[99:])], "shape", 0),
        (SYSTEM, SYSTEM[:300] + "!" + SYSTEM[300:], "text", 256),
        (SYSTEM, None, "text", 0),
        (None, "7", "text", 0),
    ],
    ids=range(9),
)
def test_system_prompt(format, before, after, detail, offset):
    found = changes(format, body(format, system=before), body(format, system=after))
    assert found == [{"kind": "system_changed", "detail": detail, "offset": offset}]


@each_format
def test_tools(format):
    def after(*tools):
        return changes(format, body(format), body(format, tools=tools))

    def changed(detail):
        return {"kind": "tool_changed", "name": "search", "detail": detail}

    reordered = {"type": "object", "properties": {"limit": {"type": "integer"}, "path": {"type": "string"}}}
    assert after("new", "read", "search", "write") == [{"kind": "tool_added", "name": "new"}]
    assert after("search", "write") == [{"kind": "tool_removed", "name": "read"}]
    assert after("read", "write", "search") == [{"kind": "tools_reordered", "index": 1}]
    assert after("read", tool(format, "search", "Other."), "write") == [changed("description")]
    assert after("read", tool(format, "search", schema={"type": "object"}), "write") == [changed("schema")]
    assert after("read", tool(format, "search", schema=reordered), "write") == [changed("key_order")]
    assert after("read", "search", "write", "read") == [{"kind": "tool_added", "name": "read"}]
    assert after("read", "search", tool(format, "write") | MARKER) == []


@each_format
def test_keys_inside_arguments_and_schemas_are_content(format):
    for key in ("cache_control", "id", "reasoning"):
        first, second = (
            body(
                format,
                [user("Go"), *tool_step(format, arguments={key: {"type": value}})],
                tools=[tool(format, "t", schema={key: value})],
            )
            for value in ("a", "b")
        )
        assert [each["detail"] for each in changes(format, first, second)] == ["schema", "text"]


@each_format
def test_tool_calls(format):
    def after(**edit):
        return changes(
            format,
            body(format, [user("Go"), *tool_step(format)]),
            body(format, [user("Go"), *tool_step(format, **edit)]),
        )

    def changed(index, count, detail):
        return [{"kind": "message_changed", "index": index + lead(format), "count": count, "detail": detail}]

    assert after(call="call_9") == changed(1, 2, "ids")
    assert after(arguments={"limit": 5, "path": "a.py"}) == changed(1, 1, "key_order")
    assert after(arguments={"path": "a.py", "limit": 6}) == changed(1, 1, "text")
    assert after(result=[text("42 lines")]) == changed(2, 1, "shape")


@each_format
@pytest.mark.parametrize(
    ("before", "after", "detail"),
    [
        (assistant("Hi"), {"content": "Hi", "role": "assistant"}, "key_order"),
        (assistant("Hi"), assistant([text("Hi")]), "shape"),
        (
            assistant("Hi"),
            {"type": "message"} | assistant([{"type": "output_text", "text": "Hi", "annotations": []}]),
            "shape",
        ),
        (assistant("Hi") | {"refusal": None}, assistant("Hi"), "shape"),
        (assistant([{"type": "thinking", "thinking": "Hm"}, text("Hi")]), assistant("Hi"), "reasoning"),
        (assistant("Hi") | {"reasoning_content": "Hm"}, assistant("Hi"), "reasoning"),
        (assistant([text("Hi"), IMAGE]), assistant([text("Hi")]), "media"),
        (assistant([text("Hi"), IMAGE]), assistant([text("Hi"), text("[removed]")]), "media"),
        (assistant([IMAGE]), assistant([IMAGE | {"source": {"data": "BBBB"}}]), "media"),
        (assistant("Hi 1"), assistant("Hi 2"), "text"),
    ],
)
def test_message_ladder(format, before, after, detail):
    found = changes(format, body(format, [user("A"), before, user("B")]), body(format, [user("A"), after, user("B")]))
    assert found == [{"kind": "message_changed", "index": 1 + lead(format), "count": 1, "detail": detail}]


@each_format
def test_a_sliding_window_is_one_removal_also_when_messages_repeat(format):
    history = [message if index % 2 else user("Go on.") for index, message in enumerate(chat(405))]
    found = changes(format, body(format, history[:401]), body(format, history[4:]))
    assert [(each["kind"], each["count"]) for each in found] == [("messages_removed", 4)]


def test_an_edit_among_identical_messages_is_an_edit():
    history = [user("Go on."), assistant("OK.")] * 1_000
    edited = [*history[:1000], user("Stop."), *history[1001:], *history[:2]]
    found = changes("anthropic", body("anthropic", history), body("anthropic", edited))
    assert found == [{"kind": "message_changed", "index": 1000, "count": 1, "detail": "text"}]


def test_a_window_that_slides_while_ids_are_regenerated():
    def steps(numbers, prefix):
        return [m for n in numbers for m in tool_step("anthropic", f"{prefix}{n}", {"n": n}, f"result {n}")]

    assert changes(
        "anthropic", body("anthropic", steps(range(5), "a")), body("anthropic", steps(range(1, 6), "b"))
    ) == [
        {"kind": "messages_removed", "index": 0, "count": 2},
        {"kind": "message_changed", "index": 2, "count": 8, "detail": "ids"},
    ]


@each_format
def test_all_causes_come_at_once_in_prefix_order(format):
    old = chat(11)
    new = [user("A summary."), *old[3:6], user("Note."), *old[6:8], *old[10:], *chat(2, 11)]
    later = body(format, new, "Be brief.", ["read", "write", "new"], model="model-2", temperature=1, secret_sauce=1)
    shift = lead(format)
    assert changes(format, body(format, old), later) == [
        {"kind": "model_changed", "before": "model-1", "after": "model-2"},
        {"kind": "setting_changed", "name": "other"},
        {"kind": "setting_changed", "name": "temperature"},
        {"kind": "tool_removed", "name": "search"},
        {"kind": "tool_added", "name": "new"},
        {"kind": "system_changed", "detail": "text", "offset": 0},
        {"kind": "message_changed", "index": shift, "count": 1, "detail": "text", "offset": 0},
        {"kind": "messages_removed", "index": 1 + shift, "count": 2},
        {"kind": "messages_inserted", "index": 6 + shift, "count": 1},
        {"kind": "messages_removed", "index": 8 + shift, "count": 2},
    ]


def test_a_compaction_item_is_a_compaction():
    later = [{"type": "compaction", "encrypted_content": "x"}, *chat(3, 4)]
    found = changes("openai-responses", body("openai-responses"), body("openai-responses", later))
    assert found == [{"kind": "compacted", "index": 0, "count": 4}]


def test_history_that_the_provider_holds_is_not_compared():
    first = {"model": "m", "input": [{"role": "developer", "content": SYSTEM}, user("A")]}
    comparison = explained(
        "openai-responses", first, {"model": "m", "input": "B", "previous_response_id": "r"}
    ).requests.comparison
    assert comparison.changes == []
    assert comparison.historyRewritten.status == comparison.systemChanged.status == "Unavailable"


def test_repeats_share_a_slot_and_the_log_is_bounded():
    clock = [body("anthropic", system=f"{SYSTEM[: 300 * step]} {step}") for step in range(5)]
    (finding,) = explained("anthropic", *clock).findings
    assert finding.value.model_dump() == {
        "kind": "system_changed", "request": 5, "firstRequest": 2, "times": 4, "conversation": 1, "detail": "text",
        "offset": 0, "block": 0, "line": 1, "grown": finding.value.grown,  # the first's, as none is known to be dearer
    }  # fmt: skip
    tools = [body("anthropic", tools=[f"t{n}" for n in range(count)]) for count in range(41)]
    assert [each["name"] for each in values(explained("anthropic", *tools).findings)] == [f"t{n}" for n in range(8, 40)]


def test_the_strictest_form_keeps_no_name_and_no_finding():
    report = explained("anthropic", body("anthropic"), body("anthropic", tools=["read"]), findings=0, names=False)
    assert report.findings == []
    assert values(report.requests.comparison.changes) == [{"kind": "tool_removed", "name": "<withheld>"}] * 2
    assert "search" not in report.model_dump_json() and "model-1" not in report.model_dump_json()


@pytest.mark.parametrize(
    "name",
    [
        "meta-llama/Llama-3.1-8B",
        "gpt-4.1",
        "llama3:8b",
        "openrouter/anthropic/claude-3.5",
        "@cf/meta/llama-3-8b",
        "claude-x[1m]",
        "claude-x@20250101",
        "us.anthropic.claude-x-v2:0",
        "openai/gpt-oss-20b:free",
    ],
)
def test_usual_model_names_are_shown(name):
    assert explained("anthropic", body("anthropic", model=name)).requests.current.model.value == name


@pytest.mark.parametrize(
    "name",
    [
        *("/srv/m", "./m", "~/m", "C:\\m", "C:m", "models/m.gguf", "a/b/c", "https://example.com/m", "example.com/m"),
        *(
            "arn:aws:bedrock:x:123456789012:m",
            "ft:gpt-x:org::id",
            "gpt-x.ft-0b1",
            "tunedModels/m",
            "llm.example.ai/v1",
            "gpu1.example.de:8080",
            "clients/merger.docx",
            "azure/ft:gpt-x",
            "a@example.com",
        ),
        *("use this model", "m\n", "m\x1b[2J", "模型", "m" * 129, "sk-abc123", 7),
        *("sk-abc1", "sk-my-master-key-for-the-proxy", "xoxb-team-bot-token-for-staging"),
        *(f"{start}Ab12Cd34Ef56Gh78" for start in ("ghp_", "AKIA", "sk_live_", "xoxs-", "a/sk-")),
    ],
)
def test_other_model_names_are_withheld_but_a_change_is_seen(name):
    report = explained("anthropic", body("anthropic", model="/other"), body("anthropic", model=name))
    assert report.requests.current.model.value == "<withheld>"
    assert report.requests.comparison.modelChanged.value is True


def test_tool_names_that_only_start_like_credentials_are_shown():
    names = ["hf_model_search_v2", "pk_lookup_customer_by_name", "pypi-search-packages-by-name"]
    assert explained("anthropic", body("anthropic", tools=names)).requests.current.toolNames.value == names


def test_withheld_changes_of_one_request_are_still_counted():
    report = explained("anthropic", body("anthropic", tools=[]), body("anthropic"), body("anthropic"), names=False)
    assert values(report.findings) == [
        {"kind": "tool_added", "name": "<withheld>", "names": ["<withheld>"], "count": 3}
    ]
    assert "3 tools were added: <withheld>." in str(report)


def test_a_window_is_one_removal_among_messages_that_differ_only_in_shape():
    history = [user([text("go")]), assistant("Done."), user("go"), *chat(8, start=1)]
    requests = [body("anthropic", part) for part in (history[:7], history[:9], history[2:])]
    assert changes("anthropic", *requests) == [{"kind": "messages_removed", "index": 0, "count": 2}]


def test_an_empty_block_of_text_is_content():
    requests = [body("anthropic", [user(content), assistant("Hm.")]) for content in ([text("")], [])]
    assert [each["detail"] for each in changes("anthropic", *requests)] == ["text"]


def test_flags_are_only_known_settings_with_plain_values():
    settings = {"temperature": 0.2, "top_p": float("nan"), "tool_choice": "a secret", "seed": 4, "stop": ["x"]}
    report = explained("openai-responses", body("openai-responses", reasoning={"effort": "low"}, **settings))
    assert report.requests.current.flags.value == {"temperature": 0.2, "reasoning.effort": "low"}


def test_models_enums_subclasses_and_tuples_read_as_the_data_they_send():
    class Role(str, Enum):  # noqa: UP042
        USER = "user"

    class Words(str):
        pass

    class Block(BaseModel):
        type: str
        text: str
        citations: None = None

    fancy = ({"role": Role.USER, "content": Words("A")}, assistant((Block(type="text", text="B"),)))
    plain = [user("A"), assistant([text("B")])]
    assert changes("anthropic", body("anthropic", fancy), body("anthropic", plain)) == []

    observer, request = Observer(), body("anthropic", fancy)
    observer.observe("c", request, "anthropic")
    fancy[1]["content"][0].text = "C"
    assert values(observer.observe("c", request, "anthropic").report().findings)[0]["detail"] == "text"


def test_sdk_objects_and_omitted_arguments():
    anthropic, openai = pytest.importorskip("anthropic"), pytest.importorskip("openai")
    block = anthropic.types.ToolUseBlock(id="a", input={"n": 1}, name="read", type="tool_use")
    first = body("anthropic", [user("A"), assistant([block])], system=anthropic.omit, temperature=anthropic.NOT_GIVEN)
    assert changes("anthropic", first, body("anthropic", [user("A"), assistant([block.to_dict()])], system=None)) == []
    message = openai.types.chat.ChatCompletionMessage(content="B", role="assistant")
    first, second = (body("openai-chat", [user("A"), each]) for each in (message, copy.deepcopy(message.to_dict())))
    assert changes("openai-chat", first | {"timeout": openai.Timeout(1)}, second) == []


def test_instructions_are_compared_also_when_the_provider_holds_the_history():
    first = {"model": "m", "instructions": "A", "input": [{"role": "developer", "content": SYSTEM}, user("A")]}
    later = {"model": "m", "instructions": "B", "input": "B", "previous_response_id": "r"}
    assert [each["kind"] for each in changes("openai-responses", first, later)] == ["system_changed"]
    assert changes("openai-responses", first, later | {"instructions": "A"}) == []


def test_another_formats_keys_hide_nothing():
    first, later = (body("openai-chat", system=words, conversation="c") for words in "AB")
    assert [each["kind"] for each in changes("openai-chat", first, later)] == ["system_changed"]


def test_an_edit_before_a_compaction_item_is_an_edit():
    later = [*chat(2), user("Other"), {"type": "compaction"}, *chat(2, 3)]
    found = changes("openai-responses", body("openai-responses", chat(3)), body("openai-responses", later))
    assert found == [{"kind": "message_changed", "index": 2, "count": 1, "detail": "text"}]


def test_removals_in_two_places_are_not_one_range():
    old = chat(20)
    report = explained("anthropic", body("anthropic", old), body("anthropic", old[:2] + old[4:14] + old[16:]))
    assert values(report.findings) == [{"kind": "messages_removed", "index": 2, "count": 4, "places": 2}]
    assert "4 messages were removed from the history (in 2 places, from index 2)" in str(report)


@pytest.mark.parametrize(
    "make",
    [
        lambda mark: [user([{"type": "document", "source": {"type": "content", "content": [text("A", **mark)]}}])],
        lambda mark: [user([{"type": "result", "content": {"tool_references": [{"tool_name": "a", **mark}]}}])],
        lambda mark: [
            user(
                [
                    {"type": "tool_result", "content": [text("A", **mark)]}
                    if mark
                    else {"type": "tool_result", "content": "A", **MARKER}
                ]
            )
        ],
        lambda mark: [
            {"role": "system", "content": [text(words, **MARKER)] if (words == "A") == bool(mark) else words}
            for words in "AB"
        ],
    ],
)
def test_a_marker_may_move_wherever_it_can_stand(make):
    assert changes("openai-chat", *(body("openai-chat", make(mark), system=None) for mark in (MARKER, {}))) == []


def test_a_whole_number_is_the_same_setting_as_its_float():
    assert changes("anthropic", body("anthropic", temperature=1), body("anthropic", temperature=1.0)) == []


def test_many_added_tools_take_one_slot_and_are_named_by_server():
    jira = [f"mcp__jira__action_{number}" for number in range(37)]
    requests = (
        body("anthropic"),
        body("anthropic", top_k=1),
        body("anthropic", tools=["read", "search", "write", *jira], top_k=1),
    )
    report = explained("anthropic", *requests)
    assert values(report.findings) == [
        {"kind": "setting_changed", "name": "top_k"},
        {"kind": "tool_added", "name": "mcp__jira", "names": ["mcp__jira"], "count": 37},
    ]
    assert report.requests.comparison.addedTools.value == jira


HINTS = [
    ("It is 09:14.", "It is 10:03.", "digits"),
    ("Today is Monday, March 31st.", "Today is Tuesday, April 1st.", "date"),
    ("Now: Fri 11:59 PM.", "Now: Sat 12:00 AM.", "date"),
    ("今天是5月4日，星期一。", "今天是5月5日，星期二。", "date"),
    ("Session 4be1c07f-1d2e-4a6b-9c3d-aa01fe22b7c9.", "Session d39e2a10-77c0-4bfe-8e11-03cd9f6e5a42.", "tag"),
    ("Build 4be1c, on Monday.", "Build a07fd, on Friday.", "tag"),
    ("The dog is bad.", "The dog is fed.", "text"),
]


@each_format
@pytest.mark.parametrize(("before", "after", "detail"), HINTS)
def test_a_prompt_and_a_first_message_get_the_same_hint_and_offset(format, before, after, detail):
    old, new = (f"{SYSTEM[:600]} {each} {SYSTEM[:600]}" for each in (before, after))
    assert changes(format, body(format, system=old), body(format, system=new)) == [
        {"kind": "system_changed", "detail": detail, "offset": 512}
    ]
    requests = [body(format, [user([text(each), text("Hello")]), *chat(4, 1)]) for each in (old, new)]
    assert changes(format, *requests) == [
        {"kind": "message_changed", "detail": detail, "offset": 512, "index": lead(format), "count": 1}
    ]
