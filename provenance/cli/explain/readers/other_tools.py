"""Logs of known tools that are not read. Each is named, with what to do instead.

A record is looked up here only when no reader can take it, so a few keys are enough to tell it by.
"""

from typing import Any

from .values import mapping, sequence

_RUN = "Run the program under `provenance run`"
_SPANS = "Export the program's OpenTelemetry or OpenInference spans as OTLP JSON, or run it under `provenance run`"
_HAR = "Record its requests as a HAR file, with a proxy such as mitmproxy"
_UPGRADE = "Upgrade it, so that it writes gen_ai.input.messages"
_LANGFUSE = "an export from Langfuse", _SPANS
_RENAME = 'Rename its "request_body" and "response_body" to "request" and "response"'

# By the keys that a record has, or a span's attributes: what it is, and what to do instead.
_LOGS = {
    "traceId type": _LANGFUSE,
    "trace_id type project_id": _LANGFUSE,
    "usageDetails": _LANGFUSE,
    "observations": _LANGFUSE,
    "htmlPath": _LANGFUSE,
    "langfuse.observation.model.name": _LANGFUSE,
    "run_type inputs": ("an export from LangSmith", _SPANS),
    "dotted_order": ("an export from LangSmith", _SPANS),
    "root_span_id span_attributes": ("an export from Braintrust", _SPANS),
    "op_name inputs": ("an export from Weave", _SPANS),
    "project_id last_updated_at input": ("an export from Opik", _SPANS),
    "info data": ("a trace from MLflow", _SPANS),
    "mlflow.chat.tokenUsage": ("a trace from MLflow", _SPANS),
    "context.span_id": ("a table of spans from Phoenix", _SPANS),
    "traceID spans": ("a trace from Jaeger", _SPANS),
    "traceId localEndpoint": ("a trace from Zipkin", _SPANS),
    "span_data": ("a trace from the OpenAI Agents SDK", _RUN),
    "workflow_name object": ("a trace from the OpenAI Agents SDK", _RUN),
    "ai.prompt.messages": ("a span in the AI SDK's own attributes", _RUN),
    "gen_ai.prompt.0.role": ("a span of an older OpenLLMetry", _UPGRADE),
    "request_body response_body": ("an export from Helicone", _RENAME),
    "request_id spend call_type": ("a spend log of LiteLLM's", "Give its standard logging payloads"),
    "timestamp type payload": ("a session of Codex", _HAR),
    "sessionId projectHash": ("a chat of Gemini CLI", _RUN),
    "type session_id uuid": ("Claude Code's printed output", "Give its transcripts, in ~/.claude/projects"),
    "schemaVersion account": ("the output of `--json`", "To compare with a summary, give it to --baseline"),
}


def problem_with(record: dict[str, Any]) -> str | None:
    """Also takes a page of an API, whose records are listed under `data`."""
    listed = sequence(record.get("data"))
    keys = record.keys() | (mapping(listed[0]).keys() if listed else ())
    for sign, (log, instead) in _LOGS.items():
        if keys.issuperset(sign.split()):
            return f"this is {log}, which is not read. {instead}"
    return None
