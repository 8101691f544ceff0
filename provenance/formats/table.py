"""Lists the formats, and finds the one that a name, a URL path or a recorded body stands for."""

import re
from dataclasses import fields

from ..safety.limits import Refused
from . import anthropic, bedrock_converse, dsh, gemini, openai_chat, openai_responses
from .builtin import members
from .format import Format, Json, Route, Vocabulary, fields_of
from .request import Request

# In the order in which a recorded body is tried: the most distinctive first.
_ALL = (gemini.FORMAT, bedrock_converse.FORMAT, openai_responses.FORMAT, openai_chat.FORMAT, anthropic.FORMAT)
FORMATS = {format.name: format for format in _ALL}

_ESCAPED = re.compile("%(3A|2F)", re.IGNORECASE)
_PROVIDERS = {
    ".api.openai.com": "openai",
    ".api.anthropic.com": "anthropic",
    ".api.deepseek.com": "deepseek",
    ".openrouter.ai": "openrouter",
    ".api.groq.com": "groq",
    ".azure.com": "azure",
    ".googleapis.com": "google",
    ".amazonaws.com": "aws",
}


def _together(vocabularies: list[Vocabulary]) -> Vocabulary:
    return Vocabulary(
        *(frozenset().union(*(getattr(each, field.name) for each in vocabularies)) for field in fields(Vocabulary))
    )


VOCABULARY = _together([dsh.VOCABULARY, *(format.vocabulary for format in _ALL)])


def format_named(name: object) -> Format:
    if type(name) is not str or name not in FORMATS:
        raise Refused("unknown_format")
    return FORMATS[name]


def read_body(body: object, format: Format, provider: str | None = None) -> Request:
    given = body if type(body) is dict else members(body)
    if given is None:
        raise Refused("malformed")
    if "extra_body" in given:
        given = {**given, **fields_of(given["extra_body"])}
    request = format.read(given)
    if format is anthropic.FORMAT and provider in ("anthropic", None):
        anthropic.drop_billing_block(request)
    return request


def route(path: str) -> Route | None:
    """None unless a model's requests go to this URL path."""
    if "%" in path:  # clients escape these two in a model's name
        path = _ESCAPED.sub(lambda escape: chr(int(escape[1], 16)), path)
    for format in _ALL:
        for each in format.paths:
            if found := each.pattern.search(path):
                model = found[1] if found.lastindex else None
                return Route(format.name, model, each.required_keys)
    return None


def provider_of(hostname: str) -> str:
    """A fixed word, as a host's own name may be private."""
    dotted = f".{hostname}"
    for domain, word in _PROVIDERS.items():
        if dotted.endswith(domain):
            return word
    return "other"


def recognise(body: Json, usage: object = None) -> str:
    """The format of a recorded body."""
    for format in _ALL:
        if format.fits(body):
            return format.name
    # It fits both Anthropic Messages and OpenAI Chat, which then differ only in their cache rules.
    if "cache_control" in body or "input_tokens" in fields_of(usage):
        return "anthropic"
    return "openai-chat"
