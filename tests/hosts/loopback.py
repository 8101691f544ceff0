"""A scripted model on loopback that speaks the three APIs, and has a prefix cache."""

import gzip
import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATHS = {"/chat/completions": "openai-chat", "/responses": "openai-responses", "/messages": "anthropic"}


@dataclass
class Reply:
    text: str = "Done."
    calls: list = field(default_factory=list)  # name and arguments
    status: int = 200
    location: str = ""
    cache_counts: bool = True
    gzip: bool = False
    hold: threading.Event | None = None  # the stream stops after its first event until this is set


def history(body):
    items = body.get("messages") or body.get("input") or []
    return items if isinstance(items, list) else [{"role": "user", "content": items}]


def answers(body):
    """How many times the model has spoken in this request's history."""
    return sum(item.get("role") == "assistant" or item.get("type") == "function_call" for item in history(body))


def tool_then_text(body):
    """Calls `lookup` after each question, and answers after its result."""
    last = json.dumps(history(body)[-1])
    answered = '"tool_result"' in last or '"role": "tool"' in last or "function_call_output" in last
    return Reply(f"Answer {answers(body)}.") if answered else Reply("", [("lookup", {"key": "k"})])


def respond(format, reply, prompt, read, serial=0):
    """The whole response, and the same as a list of server-sent events."""
    calls = [(f"call_{serial}_{index}", name, arguments) for index, (name, arguments) in enumerate(reply.calls)]
    whole, events = BUILDERS[format](reply.text, calls, prompt, read if reply.cache_counts else None, serial)
    if format == "openai-chat":
        lines = [f"data: {json.dumps(event)}\n\n" for event in events] + ["data: [DONE]\n\n"]
    else:
        lines = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
    return whole, [line.encode() for line in lines]


def _chat(text, calls, prompt, read, serial):
    usage = {"prompt_tokens": prompt, "completion_tokens": 2, "total_tokens": prompt + 2}
    if read is not None:
        usage["prompt_tokens_details"] = {"cached_tokens": read}
    message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
            for index, (id, name, given) in enumerate(calls)
        ]
    base = {"id": f"chat_{serial}", "created": 1, "model": "gpt-x", "object": "chat.completion.chunk", "usage": None}
    end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    events = [
        base | {"choices": [{"index": 0, "delta": message}]},
        base | {"choices": [end | {"delta": {}}]},
        base | {"choices": [], "usage": usage},
    ]
    return base | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}, events


def _responses(text, calls, prompt, read, serial):
    usage = {"input_tokens": prompt, "output_tokens": 2, "total_tokens": prompt + 2}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    if read is not None:
        usage["input_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": 0}
    output = [
        {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": json.dumps(given)}
        for id, name, given in calls
    ]
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output = [
            {"type": "message", "id": f"msg_{serial}", "role": "assistant", "status": "completed", "content": content}
        ]
    whole = {"id": f"resp_{serial}", "object": "response", "created_at": 1, "model": "gpt-x", "status": "completed"}
    whole |= {"output": output, "parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "usage": usage}
    events = [{"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}]
    for index, item in enumerate(output):
        place = {"output_index": index, "item_id": item["id"]}
        events.append(place | {"type": "response.output_item.added", "item": item | ({"content": []} if text else {})})
        if text:
            events.append(place | {"type": "response.output_text.delta", "content_index": 0, "delta": text})
        events.append(place | {"type": "response.output_item.done", "item": item})
    events.append({"type": "response.completed", "response": whole})
    return whole, [event | {"sequence_number": index} for index, event in enumerate(events)]


def _anthropic(text, calls, prompt, read, serial):
    usage = {"input_tokens": prompt, "output_tokens": 2}
    if read is not None:
        usage |= {"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": prompt - read}
    blocks = [{"type": "text", "text": text}] if text else []
    blocks += [{"type": "tool_use", "id": id, "name": name, "input": given} for id, name, given in calls]
    stop = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    whole = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": "claude-x", "usage": usage}
    events = [{"type": "message_start", "message": whole | {"content": []}}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": text}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return whole | stop | {"content": blocks}, events


BUILDERS = {"openai-chat": _chat, "openai-responses": _responses, "anthropic": _anthropic}


class Model(ThreadingHTTPServer):
    """`script` takes a request body and gives a `Reply`. `sent` has the bytes of each request."""

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = lambda body: Reply()
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def reset(self):
        self.sent, self.prompts = [], []

    def stop(self):
        self.shutdown()
        self.server_close()

    def tokens(self, body):
        """The prompt's tokens, and how many of them an earlier prompt began with."""
        parts = [body.get("tools"), body.get("system") or body.get("instructions"), *history(body)]
        prompt = json.dumps(parts).replace(', "cache_control": {"type": "ephemeral", "ttl": "5m"}', "")
        read = max((len(os.path.commonprefix([prompt, old])) for old in self.prompts[-8:]), default=0)  # noqa: RUF071
        self.prompts.append(prompt)
        return len(prompt) // 4, read // 4


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        model, raw = self.server, self.rfile.read(int(self.headers["content-length"]))
        model.sent.append(raw)
        body = json.loads(raw)
        reply = model.script(body)
        kind, chunks = "application/json", [b'{"error": {"type": "api_error", "message": "Scripted."}}']
        if reply.status == 200:
            format = next(name for end, name in PATHS.items() if self.path.partition("?")[0].endswith(end))
            whole, events = respond(format, reply, *model.tokens(body), len(model.sent))
            kind, chunks = ("text/event-stream", events) if body.get("stream") else (kind, [json.dumps(whole).encode()])
        headers = {"content-type": kind, "retry-after-ms": "1", "location": reply.location}
        if reply.gzip:
            chunks, headers["content-encoding"] = [gzip.compress(b"".join(chunks))], "gzip"
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in (headers | {"content-length": str(sum(map(len, chunks)))}).items():
                if value:
                    self.send_header(name, value)
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk)
                if reply.hold:
                    reply.hold.wait(20)
