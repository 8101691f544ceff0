"""A scripted model on loopback with the simulator's caches: Claude's on Anthropic's API, and GPT's on OpenAI's."""

import json
import random
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import takewhile

from tests.hosts.loopback import BUILDERS, PATHS, Reply, history
from tests.simulator import MarkerCache, PrefixCache
from tests.simulator.texts import written

_MOST_MARKERS = 4  # Anthropic refuses more
_GPT_LIFETIMES = {None: 1_800, "30m": 1_800, "12h": 12 * 3_600}


def agent_script(body, prose):
    """Calls `lookup` after each question if there is such a tool, and then answers in the form that is asked for."""
    tools = {(tool.get("function") or tool).get("name") for tool in body.get("tools") or []}
    last = json.dumps(list(takewhile(_is_not_the_models, reversed(history(body))))[::-1])
    has_result = re.search(r'"tool_result"|"role": "tool"|function_call_output', last)
    if "final_answer" in tools:  # smolagents, which sends results as text
        has_result = last.rfind("Observation:") > last.rfind("New task:")
    if "lookup" in tools and not has_result:
        return Reply("", [("lookup", {"order": prose[:20]})])
    if "final_answer" in tools:
        return Reply("", [("final_answer", {"answer": prose})])
    if "<answer>" in last:  # DSPy
        return Reply(f"<answer>\n{prose}\n</answer>")
    return Reply(prose)


def _is_not_the_models(item):
    return item.get("role") != "assistant" and item.get("type") != "function_call"


def long_task_script(body, prose):
    """Four calls of `lookup` before each answer."""
    if len(history(body)) < 2 * 4:
        return Reply("", [("lookup", {"order": prose[:20]})])
    return Reply(prose)


def editing_script(body, prose):
    """Has aider add a line to a file, and gives it a commit message."""
    if "SEARCH/REPLACE" not in json.dumps(body):
        return Reply("Add a note")
    return Reply(f"{prose}\n\npart_0.py\n```python\n<<<<<<< SEARCH\n=======\n# {prose[:30]}\n>>>>>>> REPLACE\n```\n")


class Model(HTTPServer):
    """`script(body, prose)` gives a `Reply`. The caches' clock moves by `gap` seconds a request; nobody waits."""

    def __init__(self, script=agent_script, gap=5):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.gap = script, gap
        self.served = []  # the simulator's truth about each request
        self.exchanges = []  # format, body, the usage that was sent if any, and time
        self.refused = []
        self._claude = MarkerCache(preamble_lines=25, log=self.served)
        self._gpt = PrefixCache(preamble_lines=4, log=self.served)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def paid_again(self):
        """The true share of the prompt tokens, in percent."""
        return 100 * sum(each.paid_again for each in self.served) / sum(each.prompt for each in self.served)

    @property
    def bill(self):
        """For the prompts, in tokens at the plain input price."""
        return sum(each.bill for each in self.served)

    def answer(self, format, body):
        """The whole response, and the same as events."""
        serial = len(self.served)
        at = serial * self.gap
        self._gpt.lifetime = _GPT_LIFETIMES[(body.get("prompt_cache_options") or {}).get("ttl")]
        usage = (self._claude if format == "anthropic" else self._gpt).serve(body, at, format=format)
        reply = self.script(body, written(random.Random(serial), "prose", 600))
        calls = [(f"call_{serial}_{index}", *call) for index, call in enumerate(reply.calls)]
        whole, events = BUILDERS[format](reply.text, calls, 0, None, serial)
        whole["usage"].update(usage)  # the events share it
        for part in (whole, *events, *(event.get("message") or event.get("response") or {} for event in events)):
            if "model" in part:
                part["model"] = body["model"]
        if format == "openai-chat" and body.get("stream") and not body.get("stream_options", {}).get("include_usage"):
            events, usage = events[:-1], None
        self.exchanges.append((format, body, usage, at))
        return whole, events


def _refusal(body):
    """What Anthropic's API checks of markers, so that a cure that it would refuse does not pass here."""
    in_order = json.dumps([body.get("tools"), body.get("system"), body["messages"]])
    markers = re.findall(r'"cache_control": (\{.*?\})', in_order)
    if body.get("cache_control"):
        markers.append(json.dumps(body["cache_control"]))
    is_long = ["1h" in marker for marker in markers]
    if len(markers) > _MOST_MARKERS:
        return f"{len(markers)} cache markers"
    if is_long != sorted(is_long, reverse=True):
        return "a one-hour marker after a five-minute one"
    return None


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        if path.endswith("/count_tokens"):
            return self._send(200, "application/json", json.dumps({"input_tokens": len(json.dumps(body)) // 4}))
        format = next((name for end, name in PATHS.items() if path.endswith(end)), None)
        refusal = f"no such path as {path}" if format is None else format == "anthropic" and _refusal(body)
        if refusal:
            self.server.refused.append(refusal)
            return self._send(400, "application/json", json.dumps({"error": {"message": refusal}}))
        whole, events = self.server.answer(format, body)
        if not body.get("stream"):
            return self._send(200, "application/json", json.dumps(whole))
        if format == "openai-chat":
            lines = [f"data: {json.dumps(event)}\n\n" for event in events] + ["data: [DONE]\n\n"]
        else:
            lines = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
        return self._send(200, "text/event-stream", "".join(lines))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())
