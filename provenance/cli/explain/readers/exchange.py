"""From an HTTP request and its response to a call. Every log of traffic comes through here."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import SplitResult, urlsplit

from .... import formats
from ....formats import HostFacts
from ....hosts.http.retries import is_retry
from ....hosts.http.sent import is_for_other_service
from .answers import decompressed, is_error, read_answer
from .call import CONTINUES, NOT_A_MODEL_CALL, PassedOver, RecordedCall, Unreadable, UnreadTraffic
from .values import header, mapping, number, parsed, sequence, text

# These take a body like a model call's, and bill no prompt that a cache could serve.
_OTHER_CALLS = re.compile(r"(?i:count.?tokens|input_tokens|embeddings|embedContents?|moderations|cachedContents)/?\Z")
_OTHER_MODELS = re.compile(r"\A(?!ft:).*(?:embed|moderation|rerank|\btts\b)")
_OTHER_METHODS = ("GET", "HEAD", "OPTIONS", "CONNECT", "PUT", "PATCH", "DELETE", "TRACE")
_SWITCHING_PROTOCOLS = 101  # the status that opens a WebSocket
_WITH_INPUT = ("model", "agent", "instructions", "system_instruction", "conversation", "tools", *CONTINUES)
_SELLERS = {"bedrock": "aws", "bedrock_converse": "aws", "az": "azure", "azure_ai": "azure"}
_SELLERS |= dict.fromkeys(("gcp", "gemini", "vertex_ai", "vertex_ai_beta"), "google")
NO_REQUEST = 'not a request: it has no history under "messages", "input" or "contents"'


@dataclass(slots=True, repr=False)
class LoggedExchange:
    """Each field as the log has it. Bodies may be data, text or bytes."""

    body: object
    url: object = None
    method: object = None
    headers: object = None
    status: object = None
    response: object = None
    response_headers: object = None
    usage: object = None  # wins over the response's


def is_request(body: object) -> bool:
    """Whether this has the shape of a request's body, in any of the formats."""
    body = mapping(body)
    if "messages" in body:
        return _has_items_with("role", body["messages"])
    if "contents" in body:
        return _has_items_with("parts", body["contents"]) or isinstance(body["contents"], str)
    given = body.get("input")
    if isinstance(given, str) or sequence(given) is given:
        return len(body) == 1 or any(key in body for key in _WITH_INPUT)
    if "type" in mapping(given):  # one block, in Gemini's Interactions API
        return "model" in body or "agent" in body
    return given is None and (any(text(body.get(key)) for key in CONTINUES) or "id" in mapping(body, "prompt"))


def _has_items_with(key: str, items: Any) -> bool:
    return sequence(items) is items and (not items or key in mapping(items[0]))


def from_traffic(exchange: LoggedExchange) -> RecordedCall:
    """For a log of all of a program's requests, most of which may be for something else."""
    method, path, status = str(exchange.method).upper(), split_url(exchange.url).path, number(exchange.status)
    if status == _SWITCHING_PROTOCOLS and (api := formats.unread_api("GET", path)):
        raise UnreadTraffic(api)
    if method in _OTHER_METHODS or 300 <= status < 400:
        raise PassedOver(NOT_A_MODEL_CALL)  # a redirected request is logged again
    route = formats.route(path)
    content, exchange.body = exchange.body, parsed(exchange.body)
    if isinstance(content, str) and exchange.body is None:
        content = content.encode(errors="replace")
    is_other = route is None or is_for_other_service(route, exchange.body or content)
    if route and not route.required_keys and not is_other:
        return to_call(exchange)
    if is_other and (api := formats.unread_api("POST", path, mapping(exchange.body))):
        raise UnreadTraffic(api)
    if is_request(exchange.body):
        call = to_call(exchange)
        if call.usage or not exchange.url or not is_other:
            return call
    if not exchange.url:
        raise Unreadable(NO_REQUEST)
    raise PassedOver(NOT_A_MODEL_CALL)


def to_call(exchange: LoggedExchange) -> RecordedCall:
    url = split_url(exchange.url)
    body = parsed(exchange.body)
    if _OTHER_CALLS.search(url.path) or _is_for_other_model(mapping(body)):
        raise PassedOver(NOT_A_MODEL_CALL)
    if not is_request(body):
        raise Unreadable(NO_REQUEST if isinstance(body, dict) else "the request's body is missing, or is not JSON")

    answer = decompressed(exchange.response, header(exchange.response_headers, "content-encoding"))
    usage, response = read_answer(answer)
    usage = usage if exchange.usage is None else parsed(exchange.usage) or exchange.usage
    route = formats.route(url.path) if url.path else None
    host = host_facts(url, exchange.headers)
    host.model = route.model if route else None
    # A HAR file has status 0 where no response came. A stream that fails has 200, and a log may have no status.
    status = number(exchange.status)
    failure = formats.failure_of(status, answer) if not usage and (status >= 300 or is_error(answer)) else None
    format = route.format if route and _may_be(route.format, body) else formats.recognise(body, usage)
    return RecordedCall(body, format, host, usage=usage, response=response, failure=failure)


def _is_for_other_model(body: dict[str, Any]) -> bool:
    """Embeddings, moderation and speech take an `input` too. A chat model may have any name, such as `watts-bot`."""
    if "messages" in body or "contents" in body:
        return False
    return _OTHER_MODELS.search(text(body.get("model")) or "") is not None


def _may_be(format: str, body: dict[str, Any]) -> bool:
    """A gateway may take a Chat body under another format's path. Only Chat's can open with a system message."""
    messages = sequence(body.get("messages"))
    if messages and mapping(messages[0]).get("role") in ("system", "developer"):
        return format == "openai-chat"
    return formats.FORMATS[format].history_key in body


def split_url(url: object) -> SplitResult:
    try:
        return urlsplit(text(url) or "")
    except ValueError:
        return urlsplit("")


def seller_of(by_address: str | None, named: str | None) -> str | None:
    """An address that we know says more than a log's name for the provider, such as `aws.bedrock`."""
    if named is None or by_address not in (None, "other"):
        return by_address
    maker = named.lower().partition(".")[0]
    return _SELLERS.get(maker, maker)


def host_facts(url: SplitResult, headers: object = None) -> HostFacts:
    facts = HostFacts(may_be_subagent=True)  # as on the wire, where one id can stand for a session and its subagents
    if url.netloc and url.hostname:
        facts.provider = formats.provider_of(url.hostname)
        facts.endpoint = url.netloc.rpartition("@")[2].lower()
    if headers:
        facts.betas = header(headers, "anthropic-beta")
        facts.retry = is_retry(lambda name: header(headers, name))
    return facts
