"""Builds the same request in each format, and reads reports."""

import json

from provenance import Observer
from provenance.model.change import HISTORY_KINDS

FORMATS = ["anthropic", "openai-chat", "openai-responses"]
SYSTEM = "You keep each change small, and report what failed. " * 80
MARKER = {"cache_control": {"type": "ephemeral"}}


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def text(words, **more):
    return {"type": "text", "text": words, **more}


def chat(count, start=0):
    return [(assistant if index % 2 else user)(f"Message {index}. " * 20) for index in range(start, start + count)]


def tool(format, name, description="Does a thing.", schema=None):
    schema = schema or {"type": "object", "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}}
    if format == "anthropic":
        return {"name": name, "description": description, "input_schema": schema}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function} if format == "openai-chat" else {"type": "function", **function}


def tool_step(format, call="call_1", arguments=None, result="42 lines"):
    arguments = arguments or {"path": "a.py", "limit": 5}
    if format == "anthropic":
        return [
            assistant([{"type": "tool_use", "id": call, "name": "read", "input": arguments}]),
            user([{"type": "tool_result", "tool_use_id": call, "content": result}]),
        ]
    function = {"name": "read", "arguments": json.dumps(arguments)}
    if format == "openai-chat":
        asked = assistant(None) | {"tool_calls": [{"id": call, "type": "function", "function": function}]}
        return [asked, {"role": "tool", "tool_call_id": call, "content": result}]
    output = {"type": "function_call_output", "call_id": call, "output": result}
    return [{"type": "function_call", "call_id": call, **function}, output]


def body(format, messages=None, system=SYSTEM, tools=("read", "search", "write"), **settings):
    messages = chat(5) if messages is None else messages
    made = {"model": "model-1", "tools": [tool(format, each) if isinstance(each, str) else each for each in tools]}
    if format == "anthropic":
        return made | {"system": system, "messages": messages} | settings
    if format == "openai-chat":
        return made | {"messages": [{"role": "system", "content": system}][: bool(system)] + messages} | settings
    return made | {"instructions": system, "input": messages} | settings


def lead(format):
    """How far a leading system message shifts indices."""
    return int(format == "openai-chat")


def usage(format, prompt, read):
    if format == "anthropic":
        return {"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": prompt - read}
    name = "prompt_tokens" if format == "openai-chat" else "input_tokens"
    return {name: prompt, f"{name}_details": {"cached_tokens": read}}


def explained(format, *requests, usages=(), times=(), **options):
    observer = Observer(**options)
    for index, request in enumerate(requests):
        call = observer.observe("c", request, format, at=times[index] if times else None)
        call.usage(usages[index] if usages else usage(format, 4_000, 4_000))
    return call.report()


def values(findings):
    """Findings without their counters, and without the labels that tests/analysis/test_labels.py checks."""
    left_out = {"request", "firstRequest", "times", "conversation", "grown", "block", "line", "pattern"}
    return [
        each.value.model_dump(exclude=left_out | ({"origin", "name"} if each.value.kind in HISTORY_KINDS else set()))
        for each in findings
    ]


def changes(format, *requests, **options):
    found = values(explained(format, *requests, **options).requests.comparison.changes)
    return [each for each in found if each["kind"] != "cache_missed"]
