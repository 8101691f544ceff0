"""Sends the markers through each client library, to a server in this process that answers well or badly."""

import gzip
import json
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from http.client import parse_headers

from .bodies import MODEL, Sample
from .clients import PATIENCE, Post
from .markers import mark

_PATHS = {
    "anthropic": "v1/messages",
    "openai-chat": "v1/chat/completions",
    "openai-responses": "v1/responses",
    "gemini": "v1beta/tunedModels/{}:generateContent",
    "bedrock-converse": f"model/{MODEL}/converse",
}
_FORMATS = ["anthropic", *_PATHS]  # by the step's number
_USAGES = {
    "gemini": {"usageMetadata": {"promptTokenCount": 5_000}},
    "bedrock-converse": {"usage": {"inputTokens": 5_000, "cacheReadInputTokens": 0}},
}
_STATUSES = {"refused": 400, "too_long": 400, "limited": 429, "gateway": 502}
FAULTS = (*_STATUSES, "error_event", "bad_request", "bad_response", "bad_gzip", "cut_off", "no_answer", "other_path")


def exchange(server: socket.socket, client: Callable[[Post], object], step: Sample) -> tuple[object, object]:
    """What reached the server, and what the caller got back."""
    format = _FORMATS[step.number % len(_FORMATS)]
    path = "v1/files" if step.fault == "other_path" else _PATHS[format].format(mark("tuned_model"))
    url = f"http://{mark('host')}.invalid/{mark('url_path')}/{path}?key={mark('query')}"
    headers = {"authorization": mark("header"), "anthropic-beta": step.text("beta_header")}
    is_streamed = step.number % 2 == 1 and format != "bedrock-converse"
    body = json.dumps(step.body(format) | {"stream": is_streamed}).encode()
    if step.fault == "bad_request":
        body = b'{"model": "%b", "messages": [%b' % (MODEL.encode(), step.text("garbled").encode())
    with ThreadPoolExecutor(1) as thread:
        arrived = thread.submit(_serve, server, _response(step, format, is_streamed))
        try:
            received = client(Post(f"http://127.0.0.1:{server.getsockname()[1]}", url, headers, body, is_streamed))
        except Exception as error:
            received = type(error)
    return arrived.result(), received


def _serve(server: socket.socket, response: bytes) -> object:
    server.settimeout(PATIENCE)
    with server.accept()[0] as connection, connection.makefile("rb") as request:
        first_line, headers = request.readline(), parse_headers(request)
        body = request.read(int(headers["content-length"]))
        connection.sendall(response)
    return first_line, headers.items(), sha256(body).digest()


def _response(step: Sample, format: str, is_streamed: bool) -> bytes:
    if step.fault == "no_answer":
        return b""
    status = _STATUSES.get(step.fault or "", 200)
    body = _content(step, format).encode()
    headers = {"connection": "close", "content-type": "application/json", "request-id": mark("response_header")}
    if is_streamed and status == 200:
        headers["content-type"] = "text/event-stream"
        body = b'data: {"delta": {"text": "%b"}}\n\ndata: %b\n\n' % (mark("delta").encode(), body)
    if step.fault == "bad_gzip" or step.number % 3 == 2:
        headers["content-encoding"] = "gzip"
        body = body if step.fault == "bad_gzip" else gzip.compress(body)
    headers["content-length"] = str(len(body))
    head = "".join(f"{key}: {value}\r\n" for key, value in headers.items())
    sent = body[: len(body) // 2] if step.fault == "cut_off" else body
    return f"HTTP/1.1 {status} {mark('status_line')}\r\n{head}\r\n".encode() + sent


def _content(step: Sample, format: str) -> str:
    if step.fault in ("gateway", "bad_response"):
        return f'{{"usage": {{{step.text("garbled")}}}}}'
    if step.fault in (*_STATUSES, "error_event"):
        said = "prompt is too long: " if step.fault == "too_long" else ""
        error = {"type": mark("error_type"), "code": mark("error_code"), "message": said + step.text("error")}
        return json.dumps({"type": "error", "error": error})
    return json.dumps(step.response() | _USAGES.get(format, {}))
