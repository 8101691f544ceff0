"""Seeded conversations in each format, which grow by two messages a step."""

import base64
import json
import random
import re
from typing import Any

Body = dict[str, Any]
FORMATS = ("anthropic", "openai-chat", "openai-responses")
ALL_FORMATS = (*FORMATS, "gemini", "bedrock-converse")
# characters of system prompt, tools, messages, characters of a message on average
SIZES = {
    "small": (4_000, 10, 10, 500),
    "typical": (20_000, 40, 200, 1_700),
    "large": (100_000, 200, 2_000, 1_800),
    "huge": (1_000_000, 2_000, 20_000, 1_800),
}
VARIANTS = ("plain", "parsed", "chinese", "images", "clock", "window", "shuffled", "marker")
USAGE: dict[str, Body] = {
    "anthropic": {"input_tokens": 4, "cache_read_input_tokens": 9_000, "cache_creation_input_tokens": 90},
    "openai-chat": {"prompt_tokens": 9_100, "prompt_tokens_details": {"cached_tokens": 9_000}},
    "openai-responses": {"input_tokens": 9_100, "input_tokens_details": {"cached_tokens": 9_000}},
}
_IMAGE = re.compile(rb"[A-Za-z0-9+/]{50000,}")
_ENGLISH = ["the", "build", "failed", "so", "read", "each", '"file"', "and", "run", "src/app.py", "again,", "then"]
_ENGLISH += ["report", "42", "changes.\n"]
_CHINESE = ["构建", "失败，", "请读取", "每个文件", "并重新运行", "src/app.py", "然后", "报告", "所有改动。\n"]


def conversation(format: str, size: str, seed: int, variant: str = "plain", steps: int = 6) -> list[Body]:
    """Requests whose history is, on average, as long as the size says."""
    rng = random.Random(seed)
    system_size, tool_count, message_count, message_size = SIZES[size]
    words = _CHINESE if variant == "chinese" else _ENGLISH

    def text(length: int) -> str:
        return " ".join(rng.choices(words, k=length // 4 + 1))[:length]

    system = text(system_size)
    tools = [tool(format, f"tool_{index}", text(200), [text(40) for _ in range(4)]) for index in range(tool_count)]
    first = max(1, message_count - steps + 1) | 1
    history: list[Body] = [said(format, "user", text(message_size))]
    while len(history) < first + 2 * steps:
        length = rng.randint(message_size // 2, message_size * 3 // 2)
        if len(history) % 8 == 7:
            image = rng.randbytes(75_000) if variant == "images" and len(history) % 40 == 7 else None
            history += [said(format, "assistant", text(length)), question(format, text(length), image)]
        else:
            history += _tool_step(format, f"call_{rng.getrandbits(64):x}", text(length // 8), text(length * 15 // 8))

    bodies = []
    for step in range(steps):
        messages = history[2 * step if variant == "window" else 0 :][: first + (0 if variant == "window" else 2 * step)]
        if variant == "marker":
            messages[-1] = _marked(format, messages[-1])
        prompt = f"Now: 09:{step:02}. {system}" if variant == "clock" else system
        body = _body(format, prompt, rng.sample(tools, len(tools)) if variant == "shuffled" else tools, messages)
        bodies.append(json.loads(json.dumps(body)) if variant == "parsed" else body)
    return bodies


def usages(format: str, bodies: list[Body], variant: str = "plain") -> list[Body]:
    """What a cache would report for each: all of the request before is read, unless the variant changes its start."""
    prompts = [len(_IMAGE.sub(b"." * 4_000, json.dumps(body, ensure_ascii=False).encode())) // 4 for body in bodies]
    reads = [0, *prompts[:-1]]
    if variant in ("clock", "shuffled"):
        reads = [0] * len(bodies)
    if variant == "window":
        reads = [read // 10 for read in reads]
    return [_usage(format, prompt, read) for prompt, read in zip(prompts, reads, strict=True)]


def _usage(format: str, prompt: int, read: int) -> Body:
    rest = prompt - read - 4
    shapes: dict[str, Body] = {
        "anthropic": {"input_tokens": 4, "cache_read_input_tokens": read, "cache_creation_input_tokens": rest},
        "openai-chat": {"prompt_tokens": prompt, "prompt_tokens_details": {"cached_tokens": read}},
        "openai-responses": {"input_tokens": prompt, "input_tokens_details": {"cached_tokens": read}},
        "gemini": {"promptTokenCount": prompt, "cachedContentTokenCount": read},
        "bedrock-converse": {"inputTokens": 4, "cacheReadInputTokens": read, "cacheWriteInputTokens": rest},
    }
    return shapes[format]


def said(format: str, role: str, text: str) -> Body:
    if format == "gemini":
        return {"role": "model" if role == "assistant" else role, "parts": [{"text": text}]}
    return {"role": role, "content": [{"text": text}] if format == "bedrock-converse" else text}


def _body(format: str, system: str, tools: list[Body], messages: list[Body]) -> Body:
    if format == "gemini":
        prompt = {"parts": [{"text": system}]}
        return {
            "model": "gemini-x",
            "systemInstruction": prompt,
            "tools": [{"functionDeclarations": tools}],
            "contents": messages,
        }
    if format == "bedrock-converse":
        return {
            "modelId": "claude-x",
            "system": [{"text": system}],
            "toolConfig": {"tools": tools},
            "messages": messages,
        }
    if format == "anthropic":
        return {"model": "claude-x", "max_tokens": 1024, "system": system, "tools": tools, "messages": messages}
    if format == "openai-chat":
        return {"model": "gpt-x", "tools": tools, "messages": [{"role": "system", "content": system}, *messages]}
    return {"model": "gpt-x", "instructions": system, "tools": tools, "input": messages}


def tool(format: str, name: str, description: str, notes: list[str]) -> Body:
    properties = {f"option_{index}": {"type": "string", "description": note} for index, note in enumerate(notes)}
    schema = {"type": "object", "properties": properties, "required": ["option_0"]}
    if format == "anthropic":
        return {"name": name, "description": description, "input_schema": schema}
    if format == "bedrock-converse":
        return {"toolSpec": {"name": name, "description": description, "inputSchema": {"json": schema}}}
    function = {"name": name, "description": description, "parameters": schema}
    if format == "gemini":
        return function
    return {"type": "function", "function": function} if format == "openai-chat" else {"type": "function", **function}


def _tool_step(format: str, call: str, argument: str, result: str) -> list[Body]:
    arguments = {"option_0": argument}
    if format == "anthropic":
        return [
            {"role": "assistant", "content": [{"type": "tool_use", "id": call, "name": "tool_0", "input": arguments}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": result}]},
        ]
    if format == "gemini":
        return [
            {"role": "model", "parts": [{"functionCall": {"id": call, "name": "tool_0", "args": arguments}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"id": call, "name": "tool_0", "response": {"output": result}}}],
            },
        ]
    if format == "bedrock-converse":
        return [
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": call, "name": "tool_0", "input": arguments}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": call, "content": [{"text": result}]}}]},
        ]
    function = {"name": "tool_0", "arguments": json.dumps(arguments)}
    if format == "openai-chat":
        calls = [{"id": call, "type": "function", "function": function}]
        return [
            {"role": "assistant", "content": None, "tool_calls": calls},
            {"role": "tool", "tool_call_id": call, "content": result},
        ]
    return [
        {"type": "function_call", "call_id": call, **function},
        {"type": "function_call_output", "call_id": call, "output": result},
    ]


def question(format: str, text: str, image: bytes | None) -> Body:
    if image is None:
        return said(format, "user", text)
    data = base64.b64encode(image).decode()
    if format == "gemini":
        return {"role": "user", "parts": [{"text": text}, {"inlineData": {"mimeType": "image/png", "data": data}}]}
    if format == "bedrock-converse":
        return {"role": "user", "content": [{"text": text}, {"image": {"format": "png", "source": {"bytes": data}}}]}
    url = f"data:image/png;base64,{data}"
    blocks: dict[str, Body] = {
        "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}},
        "openai-chat": {"type": "image_url", "image_url": {"url": url}},
        "openai-responses": {"type": "input_image", "image_url": url},
    }
    kind = "input_text" if format == "openai-responses" else "text"
    return {"role": "user", "content": [{"type": kind, "text": text}, blocks[format]]}


def _marked(format: str, message: Body) -> Body:
    if format == "gemini":  # it has no markers
        return message
    if format == "bedrock-converse":
        return message | {"content": [*message["content"], {"cachePoint": {"type": "default"}}]}
    key = "output" if "output" in message else "content"
    blocks = [{"type": "text", "text": message[key]}] if isinstance(message[key], str) else message[key]
    return message | {key: [*blocks[:-1], blocks[-1] | {"cache_control": {"type": "ephemeral"}}]}
