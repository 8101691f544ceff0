"""Sends the markers through LangChain and pydantic-ai, each with a model that is only a function, and reads metrics."""

import asyncio
from contextlib import suppress
from typing import Any

from ...observer import Observer
from .bodies import MODEL, TOOL, Sample
from .markers import mark


def _answer(step: Sample) -> str:
    if step.fault:
        raise ConnectionError(step.text("error"))
    return step.text("response")


def langchain(adapters: list[Any], observer: Observer, step: Sample) -> None:
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage, ToolMessage
    from langchain_core.runnables import RunnablePassthrough
    from langsmith import tracing_context

    from ...hosts.langchain import ProvenanceCallback

    usage: Any = {"input_tokens": 5_000, "output_tokens": 1, "total_tokens": 5_001}
    usage["input_token_details"] = {"cache_read": 0}
    model = GenericFakeChatModel(messages=(AIMessage(_answer(each), usage_metadata=usage) for each in [step]))
    call = {"name": TOOL, "args": step.arguments, "id": mark("call_id")}
    messages: Any = [("system", step.text("system")), step.user, AIMessage(step.text("answer"), tool_calls=[call])]
    messages += [ToolMessage(step.result, tool_call_id=mark("call_id"))]
    adapters.append(ProvenanceCallback(observer))
    metadata = {"thread_id": mark("thread_id"), mark("metadata_key"): mark("metadata_value")}
    with suppress(ConnectionError), tracing_context(enabled=False):
        chain = RunnablePassthrough[Any]() | model.bind(tools=step.tools)
        send = chain.stream if step.number == 1 else chain.invoke
        list(send(messages, {"callbacks": adapters[-1:], "metadata": metadata}))


def pydantic_ai(adapters: list[Any], observer: Observer, step: Sample) -> None:
    from pydantic_ai import Agent, RequestUsage, Tool, messages
    from pydantic_ai.models.function import FunctionModel

    from ...hosts.pydantic_ai import ProvenanceCapability

    async def respond(*_: object) -> Any:
        return messages.ModelResponse([messages.TextPart(_answer(step))], usage=usage)

    async def stream(*_: object) -> Any:
        yield _answer(step)

    async def ignore_events(*_: object) -> None:
        """To have a handler turns streaming on."""

    usage = RequestUsage(input_tokens=5_000, cache_read_tokens=0)
    call = messages.ToolCallPart(TOOL, step.arguments, mark("call_id"))
    history: Any = [messages.ModelResponse([messages.TextPart(step.text("answer")), call])]
    history += [messages.ModelRequest([messages.ToolReturnPart(TOOL, step.result, mark("call_id"))])]
    tool = Tool.from_schema(print, TOOL, step.text("tool_description"), step.schema)
    adapters.append(ProvenanceCapability(observer))
    model = FunctionModel(respond, stream_function=stream, model_name=MODEL)
    agent = Agent(model, instructions=step.text("system"), tools=[tool], capabilities=adapters[-1:])
    handler = ignore_events if step.number == 1 else None
    options: Any = {"conversation_id": mark("run_id"), "event_stream_handler": handler}
    with suppress(ConnectionError):
        asyncio.run(agent.run(step.text("user_text"), message_history=history, **options))


def metrics(observer: Observer) -> str:
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import InMemoryMetricReader

    from ...hosts.otel import publish_metrics

    reader = InMemoryMetricReader()
    publish_metrics(observer, MeterProvider([reader], shutdown_on_exit=False))
    collected: Any = reader.get_metrics_data()
    published = collected.resource_metrics[0].scope_metrics[0].metrics if collected else []
    return "\n".join(
        f"{metric.name} {metric.description} {point.attributes} {point.value}"
        for metric in published
        for point in metric.data.data_points
    )


FRAMEWORKS = {"LangChain": langchain, "pydantic-ai": pydantic_ai}
