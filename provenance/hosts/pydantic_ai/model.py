"""The wrapper that sees each request to the model, and its usage."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any

from pydantic_ai.models import Model, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel

from ...analysis.providers import rules_for
from ...formats import HostFacts, as_response
from ...formats.response import service_tier
from ...observer import Call
from ...safety.guard import contained
from .._frameworks import beta_header, describe_route, why_failed
from ..adapter import Adapter, Claim
from .body import read_request
from .runs import Run
from .settings import FAMILIES, read_settings

SOURCE = "Model.request"
_COUNTS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens", "output_tokens")
_WIRE_FORMATS = {"anthropic": "anthropic", "bedrock": "bedrock-converse", "google": "gemini"}


class ObservedModel(WrapperModel):
    def __init__(self, wrapped: Model, adapter: Adapter, run: Run) -> None:
        super().__init__(wrapped)
        self._adapter, self._run = adapter, run

    async def request(self, messages: Any, model_settings: Any, model_request_parameters: Any) -> Any:
        request = messages, model_settings, model_request_parameters
        exchange = _Exchange(self.wrapped, self._adapter, self._run, request)
        with exchange.sending():
            response = await self.wrapped.request(*request)
        exchange.answered_by(response)
        exchange.give_usage(response, complete=True)
        return response

    @asynccontextmanager
    async def request_stream(
        self, messages: Any, model_settings: Any, model_request_parameters: Any, run_context: Any = None
    ) -> AsyncIterator[Any]:
        request = messages, model_settings, model_request_parameters
        exchange = _Exchange(self.wrapped, self._adapter, self._run, request)
        async with AsyncExitStack() as stack:
            with exchange.sending():
                response = await stack.enter_async_context(self.wrapped.request_stream(*request, run_context))
            exchange.answered_by(response)
            try:
                yield response
            finally:
                exchange.give_usage(response, complete=getattr(response, "finish_reason", None) is not None)


class _Exchange:
    """One request and its response. A FallbackModel's request is observed once the response says which model served."""

    def __init__(self, model: Model, adapter: Adapter, run: Run, request: tuple[Any, Any, Any]) -> None:
        self._model, self._adapter, self._run, self._request = model, adapter, run, request
        self._call: Call | None = None
        self._zero_left_out = False

    @contextmanager
    def sending(self) -> Iterator[None]:
        if not self._adapter.attached:
            yield
            return
        with contained():
            if not self._model.system.startswith("fallback:"):
                self._observe(None)
        try:
            with Claim(self._adapter.observer):
                yield
        except BaseException as error:
            if self._call:
                self._call.no_usage(why_failed(error))
            raise

    def answered_by(self, response: Any) -> None:
        if self._call is None and self._adapter.attached:
            with contained():
                self._observe(response)

    def give_usage(self, response: Any, complete: bool) -> None:
        if self._call is None or not self._adapter.attached:
            return
        with contained():
            given = vars(response.usage)  # a count that the provider left out is 0 only on the class
            if not given.get("input_tokens"):
                if not complete:
                    self._call.no_usage("closed_early")
                return
            counts = {key: given.get(key) for key in _COUNTS}
            if self._zero_left_out:
                counts["cache_read_tokens"] = counts["cache_read_tokens"] or 0
            if not complete:  # the count so far is no more than a stream's opening says
                counts["output_tokens"] = None
            details = response.provider_details or {}
            fields = {
                "id": response.provider_response_id,
                "finish_reason": response.finish_reason,
                "provider": details.get("downstream_provider"),
                "service_tier": service_tier(*map(details.get, ("speed", "service_tier", "traffic_type"))),
                "input_transformations": details.get("input_transformations"),
            }
            parts: Any = response.get().parts if isinstance(response, StreamedResponse) else response.parts
            called = [(part.tool_name, part.tool_call_id) for part in parts if part.part_kind.endswith("tool-call")]
            self._call.usage(counts, response=fields | as_response(called))

    def _observe(self, response: Any) -> None:
        observer, run = self._adapter.observer, self._run
        host = HostFacts(source=SOURCE, branch=run.branch, agent=run.agent, may_be_subagent=True, on_wire=False)
        with contained() as guard:
            body, format = self._read(response, host)
        if guard.reason:
            self._call = observer.not_observed(run.conversation, guard.reason, host=host)
        else:
            self._call = observer.observe(run.conversation, body, format, host=host)

    def _read(self, response: Any, host: HostFacts) -> tuple[dict[str, Any], str]:
        model, (messages, own_settings, parameters) = self._model, self._request
        if response is None:
            name, family = model.model_name, _family_of_class(model)
            describe_route(host, model.system, model.base_url)
            host.context_window = model.context_window
        else:
            name, family = response.model_name, _family(str(response.provider_name))
            describe_route(host, response.provider_name, response.provider_url)
        rules = rules_for(host.provider, name, _WIRE_FORMATS.get(family, "openai-chat"))
        self._zero_left_out = rules.zero_left_out

        given = {**(model.settings or {}), **(own_settings or {})}
        if family == "anthropic":
            host.betas = beta_header(given.get("anthropic_betas"), given.get("extra_headers"))
        retentions = model.profile.get("supported_cache_retentions", ()) if response is None else ()
        settings, markers = read_settings(given, parameters, family, rules, retentions)
        body = settings | read_request(messages, parameters, markers, host) | {"model": name}
        return body, "anthropic" if family == "anthropic" else "openai-chat"


def _family(name: str) -> str:
    return next((family for family in FAMILIES if family in name), "openai")


def _family_of_class(model: Model) -> str:
    """The class decides which settings are read, whichever provider it is pointed at."""
    while isinstance(model, WrapperModel):
        model = model.wrapped
    modules = [each.__module__.split(".") for each in type(model).__mro__]
    own = [parts[2] for parts in modules if parts[:2] == ["pydantic_ai", "models"] and len(parts) > 2]
    return next((family for name in own for family in FAMILIES if name.startswith(family)), "openai")
