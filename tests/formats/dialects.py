"""Writes one conversation in each of the five formats, and hands it over in each way that callers do."""

import json

from anthropic import types as anthropic
from google.genai import types as gemini
from openai.types import chat, responses

from provenance import Observer
from provenance.formats import FORMATS
from provenance.reduce.reuse.json_spans import read_request

SYSTEM = "You keep each change small, and report what failed. " * 80
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}}
MARKER = {"cache_control": {"type": "ephemeral"}}


class Anthropic:
    name = "anthropic"

    def user(self, text, image=None):
        blocks = [{"type": "text", "text": text}]
        if image:
            blocks.append({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": image}})
        return {"role": "user", "content": blocks}

    def answer(self, text, reasoning=None):
        blocks = [{"type": "thinking", "thinking": reasoning, "signature": "c2ln"}] if reasoning else []
        return [{"role": "assistant", "content": [*blocks, {"type": "text", "text": text}]}]

    def call(self, id, name, arguments):
        return {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": arguments}]}

    def result(self, id, name, text):
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": text}]}

    def tool(self, name, description, schema):
        return {"name": name, "description": description, "input_schema": schema}

    def body(self, system, tools, history, temperature):
        return {"system": system, "tools": tools, "messages": history, "temperature": temperature}

    def usage(self, prompt, read):
        return {"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": prompt - read}

    def with_objects(self, body):
        kinds = {"text": anthropic.TextBlock, "thinking": anthropic.ThinkingBlock, "tool_use": anthropic.ToolUseBlock}
        for message in body["messages"]:
            if message["role"] == "assistant":
                message["content"] = [kinds[block["type"]](**block) for block in message["content"]]
        return body


class Chat:
    name = "openai-chat"

    def user(self, text, image=None):
        blocks = [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}}] if image else []
        return {"role": "user", "content": [{"type": "text", "text": text}, *blocks]}

    def answer(self, text, reasoning=None):
        return [{"role": "assistant", "content": text} | ({"reasoning_content": reasoning} if reasoning else {})]

    def call(self, id, name, arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}

    def result(self, id, name, text):
        return {"role": "tool", "tool_call_id": id, "content": text}

    def tool(self, name, description, schema):
        return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}

    def body(self, system, tools, history, temperature):
        messages = [{"role": "system", "content": system}, *history]
        return {"tools": tools, "messages": messages, "temperature": temperature}

    def usage(self, prompt, read):
        return {"prompt_tokens": prompt, "prompt_tokens_details": {"cached_tokens": read}}

    def with_objects(self, body):
        messages = body["messages"]
        objects = [chat.ChatCompletionMessage(**each) if each["role"] == "assistant" else each for each in messages]
        return body | {"messages": objects}


class Responses:
    name = "openai-responses"

    def user(self, text, image=None):
        blocks = [{"type": "input_image", "image_url": f"data:image/png;base64,{image}"}] if image else []
        return {"role": "user", "content": [{"type": "input_text", "text": text}, *blocks]}

    def answer(self, text, reasoning=None):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "id": "msg_1", "status": "completed", "role": "assistant", "content": content}
        if not reasoning:
            return [message]
        encrypted = reasoning + "=" * (len(reasoning) // 3)
        return [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": encrypted}, message]

    def call(self, id, name, arguments):
        return {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(arguments)}

    def result(self, id, name, text):
        return {"type": "function_call_output", "call_id": id, "output": text}

    def tool(self, name, description, schema):
        return {"type": "function", "name": name, "description": description, "parameters": schema}

    def body(self, system, tools, history, temperature):
        return {"instructions": system, "tools": tools, "input": history, "temperature": temperature}

    def usage(self, prompt, read):
        return {"input_tokens": prompt, "input_tokens_details": {"cached_tokens": read}}

    def with_objects(self, body):
        kinds = {
            "message": responses.ResponseOutputMessage,
            "reasoning": responses.ResponseReasoningItem,
            "function_call": responses.ResponseFunctionToolCall,
        }
        return body | {"input": [kinds.get(item.get("type"), dict)(**item) for item in body["input"]]}


class Gemini:
    name = "gemini"

    def user(self, text, image=None):
        parts = [{"inlineData": {"mimeType": "image/png", "data": image}}] if image else []
        return {"role": "user", "parts": [{"text": text}, *parts]}

    def answer(self, text, reasoning=None):
        parts = [{"text": reasoning, "thought": True}] if reasoning else []
        return [{"role": "model", "parts": [*parts, {"text": text}]}]

    def call(self, id, name, arguments):
        return {"role": "model", "parts": [{"functionCall": {"id": id, "name": name, "args": arguments}}]}

    def result(self, id, name, text):
        return {"role": "user", "parts": [{"functionResponse": {"id": id, "name": name, "response": {"out": text}}}]}

    def tool(self, name, description, schema):
        return {"name": name, "description": description, "parametersJsonSchema": schema}

    def body(self, system, tools, history, temperature):
        return {
            "systemInstruction": {"parts": [{"text": system}]},
            "tools": [{"functionDeclarations": tools}],
            "contents": history,
            "generationConfig": {"temperature": temperature},
        }

    def usage(self, prompt, read):
        return {"promptTokenCount": prompt} | ({"cachedContentTokenCount": read} if read else {})

    def with_objects(self, body):
        """As the arguments of `generate_content`."""
        config = gemini.GenerateContentConfig(
            system_instruction=gemini.Content(**body["systemInstruction"]),
            tools=[gemini.Tool(**entry) for entry in body["tools"]],
            **body["generationConfig"],
        )
        contents = [gemini.Content(**turn) for turn in body["contents"]]
        return {"model": body["model"], "contents": contents, "config": config}


class Converse:
    name = "bedrock-converse"

    def user(self, text, image=None):
        blocks = [{"image": {"format": "png", "source": {"bytes": image}}}] if image else []
        return {"role": "user", "content": [{"text": text}, *blocks]}

    def answer(self, text, reasoning=None):
        thought = {"reasoningContent": {"reasoningText": {"text": reasoning, "signature": "c2ln"}}}
        return [{"role": "assistant", "content": [thought, {"text": text}] if reasoning else [{"text": text}]}]

    def call(self, id, name, arguments):
        return {"role": "assistant", "content": [{"toolUse": {"toolUseId": id, "name": name, "input": arguments}}]}

    def result(self, id, name, text):
        return {"role": "user", "content": [{"toolResult": {"toolUseId": id, "content": [{"text": text}]}}]}

    def tool(self, name, description, schema):
        return {"toolSpec": {"name": name, "description": description, "inputSchema": {"json": schema}}}

    def body(self, system, tools, history, temperature):
        return {
            "system": [{"text": system}],
            "toolConfig": {"tools": tools},
            "messages": history,
            "inferenceConfig": {"temperature": temperature},
        }

    def usage(self, prompt, read):
        return {"inputTokens": 0, "cacheReadInputTokens": read, "cacheWriteInputTokens": prompt - read}

    def with_objects(self, body):
        """boto3 takes dicts, in which a picture is bytes."""
        for block in (block for message in body["messages"] for block in message["content"] if "image" in block):
            block["image"]["source"]["bytes"] = block["image"]["source"]["bytes"].encode()
        return body


DIALECTS = {each.name: each for each in (Anthropic(), Chat(), Responses(), Gemini(), Converse())}
WAYS = ["dicts", "json", "objects"]


def request(
    format,
    *,
    system=SYSTEM,
    tools=("read", "search", "write"),
    description="Does a thing.",
    schema=SCHEMA,
    temperature=0.5,
    model="model-1",
    question="Why does the build fail? " * 20,
    image="aW1hZ2U=",
    call_id="call_1",
    arguments=(("path", "a.py"), ("limit", 5)),
    result="A line of the file. " * 400,
    reasoning="It may be the import. " * 50,
    dropped=(),
    appended=0,
):
    """Its history is: a question, a call, its result, a question with a picture and an answer."""
    dialect = DIALECTS[format]
    history = [dialect.user(question), dialect.call(call_id, "read", dict(arguments))]
    history += [dialect.result(call_id, "read", result), dialect.user("And this?", image)]
    history += dialect.answer("The import is wrong. " * 30, reasoning)
    for number in range(appended):
        history += [dialect.call(f"later_{number}", "search", {}), dialect.result(f"later_{number}", "search", "None.")]
    history = [message for index, message in enumerate(history) if index not in dropped]
    declared = [dialect.tool(name, "Does a thing.", SCHEMA) for name in tools[1:]]
    declared.insert(0, dialect.tool(tools[0], description, schema))
    key = "modelId" if format == "bedrock-converse" else "model"
    return {key: model} | dialect.body(system, declared, history, temperature)


def handed_over(format, way, body):
    encoded = json.dumps(body).encode()
    if way == "json":
        return read_request(encoded, FORMATS[format])
    return DIALECTS[format].with_objects(json.loads(encoded)) if way == "objects" else body


def report_of(format, *bodies, prompt=None):
    observer = Observer()
    for body in bodies:
        call = observer.observe("c", body, format)
        if prompt:
            call.usage(DIALECTS[format].usage(prompt, 0))
    return call.report()


def findings(format, *bodies):
    """What each says. Where in a text it happened is left out."""
    keys = {"kind", "name", "detail", "index", "count", "reason"}
    return [each.value.model_dump(include=keys) for each in report_of(format, *bodies).findings]


def origins(format, body, prompt=10_000):
    return {(row.origin, row.name): row for row in report_of(format, body, prompt=prompt).origins.value}
