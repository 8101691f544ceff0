"""A scripted model on loopback. It speaks both of the host's wire formats, and simulates a prefix cache."""

import json
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

Json = dict[str, Any]


@dataclass
class ToolCall:
    name: str
    arguments: Json


Reply = str | ToolCall | int  # text, a tool call, or an HTTP error status


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies: dict[str, deque[Reply]] = {}  # by session id, "subagent" or "compaction"
        self.requests: deque[tuple[str, Json]] = deque()
        self._cached: dict[tuple[str, str], str] = {}
        self._calls = 0
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, route: str, *replies: Reply) -> None:
        self.replies.setdefault(route, deque()).extend(replies)

    def answer(self, route: str, body: Json, anthropic: bool) -> int | list[Json]:
        self.requests.append((route, body))
        queue = (
            self.replies.get(route, self.replies.get("subagent"))
            if route == "compaction" or body.get("tools")
            else None
        )
        reply = queue.popleft() if queue else "Done."
        if isinstance(reply, int):
            return reply
        tools = [tool for tool in body.get("tools", ()) if not tool.get("defer_loading")]
        prompt = json.dumps([tools, body.get("system"), body["messages"]])
        key = route if tools else "side call", body["model"]
        cached = self._cached.get(key, "")
        shared = bisect_left(range(len(cached)), True, key=lambda at: not prompt.startswith(cached[: at + 1]))
        self._cached[key] = prompt
        self._calls += 1
        events = _anthropic if anthropic else _openai
        return events(reply, f"call_{self._calls}", len(prompt) // 4, shared // 4 // 64 * 64)


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        session = self.headers.get("x-deepseek-harness-session-id", "")
        route = "compaction" if self.headers.get("x-deepseek-harness-compact") else session
        anthropic = self.path.endswith("/messages")
        events = self.server.answer(route, body, anthropic)
        if isinstance(events, int):
            self.send_error(events)
            return
        lines = [(f"event: {e['type']}\n" if anthropic else "") + f"data: {json.dumps(e)}\n\n" for e in events]
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(lines if anthropic else [*lines, "data: [DONE]\n\n"]).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def _anthropic(reply: str | ToolCall, call: str, prompt: int, read: int) -> list[Json]:
    if isinstance(reply, str):
        block: Json = {"type": "text", "text": ""}
        delta, stop = {"type": "text_delta", "text": reply}, "end_turn"
    else:
        block = {"type": "tool_use", "id": call, "name": reply.name, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}, "tool_use"
    usage = {"input_tokens": prompt - read, "cache_read_input_tokens": read, "output_tokens": 1}
    return [
        {"type": "message_start", "message": {"id": call, "role": "assistant", "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]


def _openai(reply: str | ToolCall, call: str, prompt: int, read: int) -> list[Json]:
    if isinstance(reply, str):
        delta: Json = {"content": reply}
    else:
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": call, "type": "function", "function": function}]}
    stop = "stop" if isinstance(reply, str) else "tool_calls"
    usage = {"prompt_tokens": prompt, "completion_tokens": 5, "prompt_cache_hit_tokens": read}
    return [
        {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
    ]
