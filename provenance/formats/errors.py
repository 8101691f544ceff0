"""Tells why a provider refused a request. An error's body is searched for a fixed list of phrases, and that is all."""

import re
from typing import Literal

MAX_ERROR = 8_192  # bytes or characters at the start of an error that are searched

# Gateways pass these on with any status, and a stream's error event comes with 200.
_TOO_LONG = (
    r"context[_ ](?:length|window|size)[_ ]?(?:has been )?exceeded",  # OpenAI, Groq, Cerebras, LiteLLM
    r"maximum (?:context|prompt|model) length",  # OpenAI, DeepSeek, OpenRouter, Mistral, xAI, vLLM
    r"exceeds? (?:the )?(?:model's |available )?context (?:window|limit|size|length)",  # Responses, Claude, llama.cpp
    r"(?:greater|longer) than the (?:model's )?context length",  # LM Studio, SGLang
    r"(?:prompt|input) (?:is )?too long",  # Anthropic, Bedrock, Ollama
    r"input token count.{0,40} exceeds the maximum",  # Gemini
    r"input tokens exceed the configured limit",  # OpenAI
    r"model_max_prompt_tokens_exceeded",  # GitHub Copilot
    r"exceeded model token limit",  # Kimi
    r"context window exceeds limit",  # MiniMax
    r"range of input length should be",  # Qwen
    r"prompt exceeds max length",  # GLM
    r"reduce the length of the messages",  # Groq
    r"request_too_large",  # Anthropic, for the body's bytes
)
_PHRASES = re.compile("|".join(_TOO_LONG), re.IGNORECASE)
_RATE_LIMIT = re.compile(r"rate.?limit", re.IGNORECASE)
_PAYLOAD_TOO_LARGE, _TOO_MANY_REQUESTS = 413, 429


def failure_of(status: object, body: object) -> Literal["too_long", "failed"]:
    """`body` is bytes, text, parsed JSON or a client's exception. `status` is None where it is not known."""
    text = body[:MAX_ERROR].decode(errors="replace") if isinstance(body, bytes | bytearray) else str(body)[:MAX_ERROR]
    if status == _TOO_MANY_REQUESTS or _RATE_LIMIT.search(text):  # Groq gives 413 for its limit on tokens a minute
        return "failed"
    return "too_long" if status == _PAYLOAD_TOO_LARGE or _PHRASES.search(text) else "failed"
