"""Anthropic Messages, also as Vertex and Bedrock's InvokeModel take it."""

from ..model.usage import Usage
from .counts import JUNK, count, excluding_cached, ran_server_tools, usage_fields, with_hour_writes
from .format import (
    NOT_SETTINGS,
    Body,
    Format,
    Json,
    Vocabulary,
    fields_of,
    first_objects,
    path,
    required_list,
    take_apart,
)
from .request import LazyList, Request

_NOT_SETTINGS = NOT_SETTINGS | {"messages", "system", "thread", "fallback_credit_token"}
_BILLING_BLOCK = "x-anthropic-billing-header:"
_OWN_KEYS = {"system", "stop_sequences", "anthropic_version", "output_config", "mcp_servers"}
_INPUT_KEYS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_OWN_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document")


def _read(body: Body) -> Request:
    thread = fields_of(body.get("thread"))
    continued = thread.get("previous_message_id", thread) if thread.get("type") == "continue" else None
    request = take_apart(body, required_list(body.get("messages")), body.get("system"), _NOT_SETTINGS, continued)
    model = body.get("model")
    if "metadata" in body and type(model) is str and "deepseek" in model:  # which has a cache for each user
        request.settings["user_id"] = fields_of(body["metadata"]).get("user_id")
    return request


def drop_billing_block(request: Request) -> None:
    """Claude Code opens its system prompt with a block that differs in each request, which Anthropic's own API strips.

    Any other server takes it as part of the prompt, so it stays for another maker's model.
    """
    model = request.settings.get("model")
    if not (request.system and type(model) is str and model.startswith("claude")):
        return
    if isinstance(request.system, LazyList) and not request.system.may_open_with(_BILLING_BLOCK):
        return
    blocks = fields_of(request.system[0]).get("content", [])
    text = fields_of(blocks[0]).get("text") if type(blocks) is list and blocks else None
    if type(text) is str and text.startswith(_BILLING_BLOCK):
        request.system = [{"content": blocks[1:]}, *request.system[1:]]


def _fits(body: Json) -> bool:
    if not _OWN_KEYS.isdisjoint(body):
        return True
    if any("name" in tool or "mcp_server_name" in tool for tool in first_objects(body.get("tools"))):
        return True
    blocks = [
        block for message in first_objects(body.get("messages")) for block in first_objects(message.get("content"))
    ]
    return any(block.get("type") in _OWN_BLOCKS for block in blocks)


def _read_usage(given: Body) -> Usage | None:
    """With server-side tools, the counts are sums over rounds. Only the first had just the request for its prompt.

    A server-side compaction comes ahead of that round, and is missing from the sums.
    """
    iterations = list(map(usage_fields, given["iterations"])) if type(given.get("iterations")) is list else []
    rounds = [each for each in iterations if each.get("type") == "message"]
    compactions = [each for each in iterations if each.get("type") == "compaction"]
    if not compactions and not (rounds and len(iterations) > 1):
        usage = _counts(given)
        if usage:
            usage.sums_rounds = not rounds and ran_server_tools(given)
        return usage
    usage = _counts(_together([*compactions, *rounds[:1]]))
    if usage:
        usage.edited_by_server = bool(compactions)  # the model got a summary in place of the history
        usage.also_billed = tuple(filter(None, map(_counts, rounds[1:])))
        usage.output = max(0, _sum([given, *compactions], "output_tokens") or 0)
    return usage


def as_rounds(first: Body, sums: Body) -> list[Body] | None:
    """The `iterations` of a stream that lists none. It opens with the first round's counts, and closes with sums."""
    later = {key: max(0, (count(sums.get(key)) or 0) - (count(first.get(key)) or 0)) for key in _INPUT_KEYS}
    return [{**each, "type": "message"} for each in (first, later)] if any(later.values()) else None


def _counts(given: Body) -> Usage | None:
    cached, written = given.get("cache_read_input_tokens"), given.get("cache_creation_input_tokens")
    usage = excluding_cached(given.get("input_tokens"), cached, written)
    return with_hour_writes(usage, usage_fields(given.get("cache_creation")).get("ephemeral_1h_input_tokens"))


def _together(parts: list[Body]) -> Body:
    for_an_hour = _sum([usage_fields(each.get("cache_creation")) for each in parts], "ephemeral_1h_input_tokens")
    sums = {key: _sum(parts, key) for key in _INPUT_KEYS}
    return sums | {"cache_creation": {"ephemeral_1h_input_tokens": for_an_hour}}


def _sum(parts: list[Body], key: str) -> int | None:
    counts = [found for each in parts if (found := count(each.get(key))) is not None]
    if JUNK in counts:
        return JUNK
    return sum(counts) if counts else None


FORMAT = Format(
    name="anthropic",
    history_key="messages",
    read=_read,
    fits=_fits,
    read_usage=_read_usage,
    prompt_keys=("system",),
    paths=(
        path(r"/v1/messages/?$"),
        path(r"/messages/?$", "model"),
        path(r"/anthropic/models/(?!count-tokens)([^/]+):(?:streamR|r)awPredict$"),
        path(r"/model/(.+)/invoke(?:-with-response-stream)?$", "anthropic_version"),
    ),
    vocabulary=Vocabulary(
        text=["text"],
        media=["image", "document"],
        reasoning=["thinking", "redacted_thinking"],
        calls=["tool_use", "server_tool_use", "mcp_tool_use"],
        results="""tool_result mcp_tool_result web_search_tool_result web_fetch_tool_result advisor_tool_result
            code_execution_tool_result bash_code_execution_tool_result text_editor_code_execution_tool_result
            tool_search_tool_result""".split(),
        id_keys=["id"],
        result_id_keys=["tool_use_id"],
        block_keys=["content", "source", "tool_references"],
        marker_keys=["cache_control"],
        settings="""stop_sequences context_management container mcp_servers inference_geo betas anthropic_beta
            anthropic-beta output_format compaction fallbacks resumption billing_policy server_timeout_minutes
            workspace_id""".split(),
        flags="""temperature top_p top_k max_tokens speed service_tier thinking thinking.type thinking.budget_tokens
            output_config.effort tool_choice.type""".split(),
    ),
)
