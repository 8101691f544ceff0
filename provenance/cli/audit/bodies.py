"""A request in each format, with a marker in every channel. Each of them changes at every step."""

import json
from collections.abc import Callable
from typing import Any

from .markers import mark, name, prose

Json = dict[str, Any]
Way = Callable[["Sample"], object]  # sends one step's request through one of the ways into the observer
MODEL, TOOL = name("model"), name("tool")
# The channels that carry long texts, each with a fault at which it is used.
PROSE = dict.fromkeys(("system", "user_text", "answer", "tool_result", "tool_description", "response"))
PROSE |= {"error": "refused", "garbled": "bad_request"}
HUGE = 300_000  # characters
_LONG_STEP, _LONG_LINES = 2, 200  # some code runs only for texts of several kilobytes


class Sample:
    """`fault` is what goes wrong, from `http.FAULTS`. `huge` is a channel whose text is `HUGE`."""

    def __init__(self, number: int, fault: str | None = None, huge: str | None = None) -> None:
        self.number, self.fault, self.huge = number, fault, huge
        lines = _LONG_LINES if number == _LONG_STEP else 10 + number % 6 // 2  # every other step adds one
        self._prose = {channel: prose(channel, number, lines, HUGE if channel == huge else 0) for channel in PROSE}
        self.arguments = {mark("argument_key"): self.text("argument_value")}
        self.result = self.text("tool_result")
        # A tool's own data, in the shape of a call.
        self.record = {"name": mark("record_name"), "function": self.text("record_field"), "output": self.result}
        self.schema = {"type": "object", "properties": {mark("schema_key"): {"enum": [self.text("schema_value")]}}}
        names = TOOL, f"{name('unused_tool')}_{number}", f"/{mark('tool_path')}"
        self.tools = [{"name": each, "description": self.text("tool_description")} for each in names]
        self.settings = {"model": MODEL, "user": self.text("user_id"), mark("setting_key"): self.text("setting_value")}
        self.settings |= {key: self.text(key) for key in ("stop", "tool_choice", "prompt_cache_key")}
        self.user = {"role": "user", "content": self.text("user_text"), "name": self.text("speaker")}

    def text(self, channel: str) -> str:
        return self._prose.get(channel) or f"{mark(channel)}_{self.number}"

    def body(self, format: str = "anthropic") -> Json:
        return self.settings | FORMATS[format](self)

    def usage(self) -> Json:
        """Nothing is ever read, so each change has its price. The first answer makes the prompt much longer."""
        prompt = 5_000 if self.number == 0 else 20_000
        counts = {"input_tokens": 0, "cache_read_input_tokens": 0, "cache_creation_input_tokens": prompt}
        return counts | {mark("usage_key"): mark("usage_value")}

    def response(self) -> Json:
        edits = [{"type": mark("server_edit")}] if self.number == 3 else []
        return {
            "id": mark("response_id"),
            "content": self.text("response"),
            "provider": mark("serving_host"),
            "context_management": {"applied_edits": edits},
            "input_transformations": [{"type": mark("transformation")}],
            "usage": self.usage(),
        }

    def _anthropic(self) -> Json:
        text = self.text
        answer = [
            {"type": "thinking", "thinking": text("reasoning"), "signature": text("signature")},
            {"type": "text", "text": text("answer")},
            {"type": "tool_use", "id": text("call_id"), "name": TOOL, "input": self.arguments},
        ]
        result = {"type": "tool_result", "tool_use_id": text("call_id"), "content": self.result}
        image = {"type": "image", "source": {"data": text("image")}, "cache_control": {"ttl": text("cache_marker")}}
        messages = [self.user, {"role": "assistant", "content": answer}]
        messages += [{"role": "user", "content": [result, result, result, image]}]
        tools = [tool | {"input_schema": self.schema} for tool in self.tools]
        return {"system": text("system"), "tools": tools, "messages": messages}

    def _chat(self) -> Json:
        text = self.text
        function = {"name": mark("undeclared_tool"), "arguments": json.dumps(self.arguments)}
        calls = [{"id": text("call_id"), "type": "function", "function": function}]
        messages: list[Json] = [{"role": "system", "content": text("system")}, self.user]
        messages += [{"role": text("role"), "content": text("answer"), "tool_calls": calls}]
        messages += [{"role": "tool", "tool_call_id": text("call_id"), "content": self.result}]
        messages += [{"role": role, "content": [self.record]} for role in ("tool", "user")]
        return {"messages": messages, "tools": [{"function": tool} for tool in self.tools]}

    def _responses(self) -> Json:
        text = self.text
        call = {"type": "function_call", "name": TOOL, "arguments": json.dumps(self.arguments)}
        items: list[Json] = [self.user, call, {"type": f"{text('item_type')}_output", "output": self.result}]
        items += [{"type": f"{name('built_in_tool')}_call", "call_id": text("call_id")}]
        items += [{"type": kind, "output": [self.record]} for kind in ("function_call_output", "mcp_call")]
        return {"instructions": text("system"), "input": items, "tools": self.tools}

    def _gemini(self) -> Json:
        text = self.text
        question = {"role": "user", "parts": [{"text": text("user_text")}]}
        answer = [
            {"text": text("reasoning"), "thought": True},
            {"functionCall": {"name": TOOL, "args": self.arguments}, "thoughtSignature": text("signature")},
        ]
        results = [
            {"functionResponse": {"name": TOOL, "response": {mark("result_key"): self.result}}},
            {"fileData": {"fileUri": text("file_uri")}},
        ]
        return {
            "systemInstruction": {"parts": [{"text": text("system")}]},
            "contents": [question, {"role": "model", "parts": answer}, {"role": "user", "parts": results}],
            "tools": [{"functionDeclarations": self.tools}, {"fileSearch": {"stores": [text("store")]}}],
            "cachedContent": mark("cached_content"),
            "generationConfig": {"thinkingConfig": {"thinkingLevel": text("thinking_level")}},
            "labels": {mark("label_key"): text("label_value")},
        }

    def _interactions(self) -> Json:
        text = self.text
        steps = [
            {"type": "user_input", "content": [{"type": "text", "text": text("user_text")}]},
            {"type": "thought", "signature": text("signature")},
            {"type": "function_call", "id": text("call_id"), "name": TOOL, "arguments": self.arguments},
            {"type": "function_result", "call_id": text("call_id"), "result": {mark("result_key"): self.result}},
            {"type": "model_output", "content": [{"type": "text", "text": text("answer")}]},
        ]
        return {"system_instruction": text("system"), "input": steps, "tools": self.tools, "agent": text("agent_id")}

    def _converse(self) -> Json:
        text = self.text
        cache_point = {"cachePoint": {"type": text("cache_marker")}}
        answer = [
            {"reasoningContent": {"reasoningText": {"text": text("reasoning"), "signature": text("signature")}}},
            {"toolUse": {"toolUseId": text("call_id"), "name": TOOL, "input": self.arguments}},
        ]
        results = [
            {"toolResult": {"toolUseId": text("call_id"), "content": [{"json": [self.result]}]}},
            {"document": {"name": text("document_name"), "source": {"text": text("document")}}},
            cache_point,
        ]
        return {
            "modelId": f"arn:aws:bedrock:{mark('account')}",
            "system": [{"text": text("system")}, {"guardContent": {"text": {"text": text("guarded")}}}, cache_point],
            "messages": [self.user, {"role": "assistant", "content": answer}, {"role": "user", "content": results}],
            "toolConfig": {"tools": [*({"toolSpec": tool} for tool in self.tools), cache_point]},
            "guardrailConfig": {"guardrailIdentifier": text("guardrail")},
            "requestMetadata": {mark("label_key"): text("label_value")},
        }


FORMATS = {
    "anthropic": Sample._anthropic,
    "openai-chat": Sample._chat,
    "openai-responses": Sample._responses,
    "gemini": Sample._gemini,
    "gemini-interactions": Sample._interactions,
    "bedrock-converse": Sample._converse,
}
