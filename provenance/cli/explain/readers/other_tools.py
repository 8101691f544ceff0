"""Logs of known tools that are not read. Each is named, with what to do instead.

A record is looked up here only when no reader can take it, so a few keys are enough to tell it by.
"""

from typing import Any, NamedTuple

from .values import mapping, sequence

_RUN = "Run the program under `provenance run`"
_SPANS = "Export the program's OpenTelemetry or OpenInference spans as OTLP JSON, or run it under `provenance run`"
_HAR = "Record its requests as a HAR file, with a proxy such as mitmproxy"


class Tool(NamedTuple):
    log: str
    instead: str
    signs: tuple[str, ...]  # a record, or a span's attributes, has all the keys of one of these


_TOOLS = (
    Tool(
        "an export from Langfuse",
        _SPANS,
        (
            "traceId type",
            "trace_id type project_id",
            "usageDetails",
            "observations",
            "htmlPath",
            "langfuse.observation.model.name",
        ),
    ),
    Tool("an export from LangSmith", _SPANS, ("run_type inputs", "dotted_order")),
    Tool("an export from Braintrust", _SPANS, ("root_span_id span_attributes",)),
    Tool("an export from Weave", _SPANS, ("op_name inputs",)),
    Tool("an export from Opik", _SPANS, ("project_id last_updated_at input",)),
    Tool("a trace from MLflow", _SPANS, ("info data", "mlflow.chat.tokenUsage")),
    Tool("a table of spans from Phoenix", _SPANS, ("context.span_id",)),
    Tool("a trace from Jaeger", _SPANS, ("traceID spans",)),
    Tool("a trace from Zipkin", _SPANS, ("traceId localEndpoint",)),
    Tool("a trace from the OpenAI Agents SDK", _RUN, ("span_data", "workflow_name object")),
    Tool("a span in the AI SDK's own attributes", _RUN, ("ai.prompt.messages",)),
    Tool(
        "a span of an older OpenLLMetry",
        "Upgrade it, so that it writes gen_ai.input.messages",
        ("gen_ai.prompt.0.role",),
    ),
    Tool(
        "an export from Helicone",
        'Rename its "request_body" and "response_body" to "request" and "response"',
        ("request_body response_body",),
    ),
    Tool("a spend log of LiteLLM's", "Give its standard logging payloads", ("request_id spend call_type",)),
    Tool("a session of Codex", _HAR, ("timestamp type payload",)),
    Tool("a chat of Gemini CLI", _RUN, ("sessionId projectHash",)),
    Tool("Claude Code's printed output", "Give its transcripts, in ~/.claude/projects", ("type session_id uuid",)),
    Tool("the output of `--json`", "To compare with a summary, give it to --baseline", ("schemaVersion account",)),
)


def problem_with(record: dict[str, Any]) -> str | None:
    """Also takes a page of an API, whose records are listed under `data`."""
    listed = sequence(record.get("data"))
    keys = record.keys() | (mapping(listed[0]).keys() if listed else ())
    for tool in _TOOLS:
        if any(keys.issuperset(sign.split()) for sign in tool.signs):
            return f"this is {tool.log}, which is not read. {tool.instead}"
    return None
