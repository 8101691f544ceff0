"""The route and the top-level settings. Only names that a format lists, and the words listed here, can be shown."""

import re
from typing import Any

from ..analysis.providers import rules_for
from ..formats import HostFacts
from ..formats.response import service_tier
from ..formats.table import VOCABULARY
from ..formats.tool_calls import must_call
from ..model.observation import Settings
from ..safety.fingerprint import fingerprint, joined
from ..safety.limits import Budget
from .data import DataSplitter, Json
from .markers import lifetime, read_marker
from .reuse.names import NameFilter
from .reuse.raw_digest import raw_digest

Flags = dict[str, bool | int | float | str]

SETTINGS = {*VOCABULARY.settings, *(flag.partition(".")[0] for flag in VOCABULARY.flags)}
# Models read the key order of these.
_SCHEMAS = {"response_format", "text", "output_config", "output_format", "responseSchema", "responseJsonSchema"}
FLAG_WORDS = frozenset(
    """none off minimal low medium high xhigh max auto any required tool function allowed_tools enabled disabled
    adaptive between_tools default flex scale priority standard standard_only fast ultrafast concise detailed text
    json_object json_schema in_memory 24h""".split()
)
# Clients and gateways add keys of their own to trace a request, such as Codex's `client_metadata`. No model sees them.
_TRACING = re.compile(
    r"meta(?:data)?$|trac(?:e|ing)|telemetry|tags$|labels$|headers$|timestamp|nonce|idempotency"
    r"|(?:request|turn|call|run|span|event|message|generation|correlation)[_-]?id$",
    re.IGNORECASE,
)
_TIER_FLAGS = ("speed", "service_tier", "serviceTier", "serviceTier.type")
_LARGEST_FLAG = 100_000_000  # a longer number could be a secret


def reduce_settings(given: Json, format: str, host: HostFacts, earlier: Settings | None, names: NameFilter) -> Settings:
    facts, raw = raw_digest((given, format, host.provider, host.endpoint, host.owners, host.betas))
    if earlier and earlier.reuse == raw:
        return earlier
    given, _, provider, endpoint, owners, betas = facts

    given = dict(given)
    model = given.pop("model", None)
    mark = read_marker("cache_control", given.pop("cache_control", None))
    cache_options = _cache_options(given.get("prompt_cache_options"))
    given["prompt_cache_options"] = cache_options or None
    if betas:
        given["anthropic-beta"] = sorted({flag.strip() for flag in betas.split(",")})
    values, flags = _values_and_flags(given)
    provider_identity = fingerprint((provider, endpoint))
    model_identity = fingerprint(DataSplitter(Budget()).data(model, 0))
    rules = rules_for(_if_text(provider), _if_text(model), format)
    retention = None if rules.breakpoints else given.get("prompt_cache_retention")  # those models ignore it
    return Settings(
        provider=None if provider is None else names.safe(provider),
        provider_identity=provider_identity,
        model=None if model is None else names.safe_model(model),
        model_identity=model_identity,
        route=joined([provider_identity, model_identity]),
        rules=rules,
        values=values,
        flags=flags,
        owners={names.safe(tool): names.safe(owner) for tool, owner in owners.items()} if owners else None,
        mark=mark,
        lifetime=lifetime(cache_options.get("ttl") or retention),
        markers_only=cache_options.get("mode") == "explicit",
        service_tier=service_tier(*map(flags.get, _TIER_FLAGS)),
        must_call=must_call(given),
        reuse=raw,
    )


def _if_text(value: object) -> str | None:
    return value if type(value) is str else None


def _cache_options(given: object) -> Json:
    """The other keys only ask for diagnostics, and change at every request."""
    if type(given) is not dict:
        return {}
    return {key: given[key] for key in ("mode", "ttl") if key in given}


def _values_and_flags(given: Json) -> tuple[dict[str, bytes], Flags]:
    budget = Budget()
    values: dict[str, bytes] = {}
    flags: Flags = {}
    unknown = []
    for key, value in given.items():
        if value is None:
            continue
        if type(value) is float and value.is_integer():
            value = int(value)
        splitter = DataSplitter(budget)
        content = splitter.data(value, 0)
        if key in SETTINGS:
            values[key] = fingerprint((content, splitter.key_order if key in _SCHEMAS else None))
            flags |= _flags(key, content)
        elif not _TRACING.search(str(key)):
            unknown.append(fingerprint((key, content)))
    if unknown:
        values["other"] = fingerprint(sorted(unknown))
    return values, flags


def _flags(key: str, value: Any) -> Flags:
    candidates = {key: value}
    if type(value) is dict:
        candidates = {f"{key}.{name}": item for name, item in value.items()}
    return {name: item for name, item in candidates.items() if name in VOCABULARY.flags and _is_flag(item)}


def _is_flag(value: object) -> bool:
    if isinstance(value, int | float):
        return abs(value) < _LARGEST_FLAG  # also keeps out NaN
    return type(value) is str and value in FLAG_WORDS
