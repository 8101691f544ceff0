"""Lists the formats, and finds the one that a name, a URL path or a recorded body stands for."""

import re
from dataclasses import fields

from ..safety.limits import Refused
from . import anthropic, bedrock_converse, dsh, gemini, gemini_interactions, openai_chat, openai_responses
from .builtin import members
from .format import Format, Json, Route, Vocabulary, fields_of
from .request import Request

# In the order in which a recorded body is tried: the most distinctive first.
_ALL: list[Format] = [
    each.FORMAT for each in (gemini, bedrock_converse, gemini_interactions, openai_responses, openai_chat, anthropic)
]
FORMATS = {format.name: format for format in _ALL}

_ESCAPED = re.compile("%(3A|2F)", re.IGNORECASE)
# Each seller's domains, under the word that genai-prices has for it. The first that fits decides.
_PROVIDERS = {
    "anthropic": "api.anthropic.com claude.googleapis.com",
    "arcee": "api.arcee.ai",
    "avian": "api.avian.io",
    "aws": "amazonaws.com api.aws",
    "azure": "azure.com azure-api.net",
    "baseten": "inference.baseten.co",
    "cerebras": "api.cerebras.ai",
    "cloudflare": "api.cloudflare.com",
    "cohere": "api.cohere.ai api.cohere.com",
    "cursor": "api.cursor.com",
    "databricks": "databricks.com azuredatabricks.net",
    "deepseek": "api.deepseek.com",
    "doubleword": "api.doubleword.ai",
    "fireworks": "api.fireworks.ai",
    "github-copilot": "githubcopilot.com",
    "google": "googleapis.com",
    "groq": "api.groq.com",
    "huggingface": "router.huggingface.co",
    "meta": "api.meta.ai",
    "minimax": "api.minimax.io api.minimax.com api.minimaxi.com",
    "mistral": "api.mistral.ai",
    "modal": "modal.run modal.direct",
    "moonshotai": "api.moonshot.ai api.moonshot.cn",
    "novita": "api.novita.ai",
    "openai": "api.openai.com",
    "openrouter": "openrouter.ai",
    "ovhcloud": "ai.cloud.ovh.net",
    "perplexity": "api.perplexity.ai",
    "quicksilverpro": "api.quicksilverpro.io",
    "together": "api.together.xyz api.together.ai",
    "x-ai": "api.x.ai",
    "zai": "api.z.ai",
    "zhipuai": "open.bigmodel.cn",
}
_DOMAINS = {f".{domain}": word for word, domains in _PROVIDERS.items() for domain in domains.split()}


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
    for domain, word in _DOMAINS.items():
        if dotted.endswith(domain):
            return word
    return "other"


def recognise(body: Json, usage: object = None) -> str:
    """The format of a recorded body."""
    if "total_input_tokens" in fields_of(usage):  # its simplest body is also one of OpenAI Responses
        return gemini_interactions.FORMAT.name
    if "input" in body and "messages" not in body and "input_tokens_details" in fields_of(usage):
        return openai_responses.FORMAT.name  # which saves looking at its items
    for format in _ALL:
        if format.fits(body):
            return format.name
    # It fits both Anthropic Messages and OpenAI Chat, which then differ only in their cache rules.
    if "cache_control" in body or "input_tokens" in fields_of(usage):
        return "anthropic"
    return "openai-chat"
