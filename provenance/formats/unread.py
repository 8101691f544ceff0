"""Model traffic in formats that are not read. It is counted under a fixed name, and bars an all-clear."""

import re
from collections.abc import Container
from typing import NamedTuple


class UnreadApi(NamedTuple):
    name: str  # may be shown
    path: str  # a pattern for the end of the URL's path
    keys: tuple[str, ...] = ()  # other services use the path too: a model's request has one of these
    method: str = "POST"  # a WebSocket opens with a GET


UNREAD = (
    UnreadApi("OpenAI Responses compaction", r"/responses/compact"),
    UnreadApi("OpenAI Responses over WebSocket", r"/(?:v1|codex)/responses", method="GET"),
    UnreadApi("OpenAI Realtime", r"/(?:v1|openai)/realtime", method="GET"),
    UnreadApi("OpenAI Assistants", r"/threads(?:/[^/]+)?/runs", ("assistant_id",)),
    UnreadApi("Text Completions", r"(?<!/chat)/completions?|/v1/complete", ("prompt",)),
    UnreadApi("Batches", r"/v1/messages/batches|:batchGenerateContent"),
    UnreadApi("Batches", r"/batches", ("input_file_id",)),
    UnreadApi("Gemini Live", r"[./]BidiGenerateContent\w*", method="GET"),
    UnreadApi("Vertex AI rawPredict", r"(?<!/count-tokens):(?:streamR|r)awPredict", ("messages", "prompt")),
    UnreadApi(
        "Bedrock InvokeModel",
        r"/model/(?!.*(?:stability|luma)\.).+/invoke(?:-with-response-stream)?",  # those two make images and video
        ("messages", "message", "prompt"),
    ),
    UnreadApi("SageMaker", r"/endpoints/[^/]+/invocations(?:-response-stream)?", ("messages",)),
    UnreadApi("Ollama", r"/api/(?:chat|generate)", ("model",)),
    UnreadApi("watsonx", r"/ml/v1/text/(?:chat|generation)(?:_stream)?"),
    UnreadApi("Cohere Chat", r"/v[12]/chat", ("model",)),
    UnreadApi("Mistral Conversations", r"/v1/conversations(?:/[^/]+)?", ("inputs",)),
    UnreadApi("DashScope", r"/aigc/(?:text|multimodal)-generation/generation"),
)


def unread_api(method: str, path: str, body: Container[str] | None = None) -> str | None:
    """The name of the model API that a request goes to, given that no format reads it.

    `path` has no query. `body` holds the top-level keys; without it, the answer is whether the path may be a model's.
    """
    for api in UNREAD:
        if method != api.method or not re.search(f"(?:{api.path})/?$", path):
            continue
        if body is None or not api.keys or any(key in body for key in api.keys):
            return api.name
    return None
