from ..builders.bodies import assistant, body, explained, text, usage, user

OUTPUT = "total 12 drwxr-xr-x " * 200


def rows(format, messages, tools):
    report = explained(format, body(format, messages, "Be brief.", tools), usages=[usage(format, 3_000, 0)])
    return {(row.origin, row.name): row for row in report.origins.value}


def test_a_providers_own_tools_are_named_and_count_as_called():
    items = [
        user("Look."),
        {"type": "shell_call", "call_id": "1", "action": {"commands": ["ls"]}},
        {"type": "shell_call_output", "call_id": "1", "output": [{"stdout": OUTPUT}]},
        {"type": "mcp_call", "id": "2", "server_label": "wiki", "name": "ask", "arguments": "{}", "output": OUTPUT},
    ]
    found = rows("openai-responses", items, [{"type": "shell"}, {"type": "mcp", "server_label": "wiki"}])
    for name in ("shell", "wiki"):
        assert found["tools", name].calls == 1 and found["tool_results", name].tokens > 1_300


def test_anthropics_compaction_block_is_a_summary():
    found = rows("anthropic", [assistant([{"type": "compaction", "content": OUTPUT}, text("Done.")]), user("Go")], [])
    assert found["summary", None].tokens > 2_900


def test_the_blocks_of_a_system_prompt_are_rows():
    request = body("anthropic", [user("Go")], [text("Be brief."), text(OUTPUT), text(OUTPUT * 2)], [])
    report = explained("anthropic", request, usages=[usage("anthropic", 3_000, 0)])
    tokens = {row.name: row.tokens for row in report.origins.value if row.origin == "system"}
    assert list(tokens) == ["block 2", "block 1", "block 0"] and 1_950 < tokens["block 2"] < 2_050
