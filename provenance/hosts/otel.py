"""Publishes the summary's totals as OpenTelemetry metrics. It never sees text, and no attribute is a name.

The instruments are observable, so a request costs nothing more: the summary is read when the metrics are collected.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, get_args

from ..model.evidence import Unavailable
from ..model.usage import NoUsage
from ..observer import Observer
from ..report.schema import Summary
from ..safety.guard import contained
from .adapter import Adapter

try:
    from opentelemetry import metrics
except ImportError as error:
    raise ImportError("provenance.hosts.otel needs OpenTelemetry: pip install opentelemetry-api") from error

__all__ = ["publish_metrics"]

# Each counter's name after "provenance.", its unit, its one attribute, and its description.
_COUNTERS = {
    "requests": ("{request}", None, "Model requests"),
    "requests.without_usage": ("{request}", "reason", "Requests without usage"),
    "findings": ("{finding}", "kind", "Findings"),
    "prompt.tokens": ("{token}", "part", "Prompt tokens: read, new or paid again"),
    "prompt.cost": ("{USD}", None, "Estimated cost of the prompts"),
    "paid_again.tokens": ("{token}", "cause", "Estimated tokens paid again"),
    "paid_again.cost": ("{USD}", "cause", "Their cost above the read price"),
    "origin.tokens": ("{token}", "origin", "Estimated prompt tokens by origin"),
}
# A retry that succeeds takes a request out again. A backend would take a plain counter that falls for a restarted one.
_MAY_FALL = "requests.without_usage"


def publish_metrics(observer: Observer, meter_provider: metrics.MeterProvider | None = None) -> Adapter:
    """Uses the global meter provider by default. Call it once for a provider; `detach()` on the result ends it."""
    adapter = Adapter(observer)
    meter = metrics.get_meter("provenance", meter_provider=meter_provider)
    for name, (unit, attribute, description) in _COUNTERS.items():
        callbacks = [partial(_collect, adapter, name, attribute)]
        if name == _MAY_FALL:
            meter.create_observable_up_down_counter(f"provenance.{name}", callbacks, unit, description)
        else:
            meter.create_observable_counter(f"provenance.{name}", callbacks, unit, description)
    return adapter


def _collect(adapter: Adapter, name: str, attribute: str | None, _options: object) -> list[metrics.Observation]:
    """Rows that differ only in what the attribute leaves out are added up."""
    totals = Counter[str]()
    with contained():
        for counter, word, value in _figures(adapter.observer.summary()) if adapter.attached else ():
            if counter == name and value is not None:
                totals[word] += value
    return [metrics.Observation(value, {attribute: word} if attribute else {}) for word, value in totals.items()]


def _figures(summary: Summary) -> Iterator[tuple[str, str, Any]]:
    """A counter, the word of its attribute, and a figure, which is None if it is not known."""
    yield "requests", "", summary.requests.value
    for reason in get_args(NoUsage):
        yield "requests.without_usage", reason, summary.withoutUsage.value.get(reason, 0)
    for kind, count in summary.findingCounts.value.items():
        yield "findings", kind, count
    if not isinstance(summary.origins, Unavailable):
        for origin in summary.origins.value:
            yield "origin.tokens", origin.origin, origin.tokens
    account = summary.account
    if not isinstance(account, Unavailable):
        yield "prompt.tokens", "read", account.readTokens.value
        yield "prompt.tokens", "new", account.newTokens.value
        yield "prompt.tokens", "paid_again", sum(row.tokens for row in account.paidAgain.value)
        yield "prompt.cost", "", None if isinstance(account.cost, Unavailable) else account.cost.value
        for row in account.paidAgain.value:
            yield "paid_again.tokens", row.cause, row.tokens
            yield "paid_again.cost", row.cause, row.cost
