"""The few fields of a response that are read besides its usage. Formats differ in what they call them."""

from typing import Any

from ..model.cache_rules import SHORTEST_LIFETIME
from ..model.usage import ServiceTier, Usage
from ..safety.fingerprint import fingerprint
from .counts import usage_fields
from .format import Body

# Each field's names in a body, a stream's event, an SDK's object or a framework's metadata.
_NAMES = {
    "id": ("id",),
    "finish_reason": ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason"),
    "service_tier": ("service_tier",),
    "prompt_cache_retention": ("prompt_cache_retention",),
    "provider": ("provider",),
    "context_management": ("context_management",),
    "input_transformations": ("input_transformations",),
}
_CUT = {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"}
_TIERS: dict[str, ServiceTier] = {
    **dict.fromkeys(("default", "standard", "on_demand"), "standard"),
    **dict.fromkeys(("flex", "on_demand_flex"), "flex"),
    **dict.fromkeys(("priority", "on_demand_priority"), "priority"),
    "batch": "batch",
    "fast": "fast",
    "ultrafast": "ultrafast",
}


def response_fields(response: object) -> dict[str, Any]:
    """Those that a body or one event has, by their first names. A stream's are its events', merged in order."""
    whole = usage_fields(response)
    places = [whole, *(usage_fields(whole.get(key)) for key in ("response", "message", "interaction", "delta"))]
    places += [_first(whole.get("choices")), _first(whole.get("candidates"))]
    found: dict[str, Any] = {}
    for place in filter(None, places):
        for field, names in _NAMES.items():
            for name in names:
                if place.get(name):
                    found.setdefault(field, place[name])
        if (
            place.get("incomplete_details") or place.get("status") == "incomplete"
        ):  # Gemini's Interactions give no reason
            found["finish_reason"] = usage_fields(place.get("incomplete_details")).get("reason", "length")
        if tier := usage_fields(place.get("serviceTier")).get("type"):
            found["service_tier"] = tier
    return found


def add_response(usage: Usage, response: object) -> None:
    fields = response_fields(response)
    if type(fields.get("id")) is str:
        usage.response_id = fingerprint(fields["id"])
    if type(fields.get("provider")) is str:  # a router names the host that served
        usage.serving_host = fingerprint(fields["provider"])
    usage.cut_by_length = _word(fields.get("finish_reason")) in _CUT
    usage.service_tier = service_tier(usage.service_tier, fields.get("service_tier"))
    # Its other word, "24h", says nothing: models that ignore it echo it too.
    if fields.get("prompt_cache_retention") in ("in_memory", "in-memory"):
        usage.lifetime = SHORTEST_LIFETIME
    edits = usage_fields(fields.get("context_management")).get("applied_edits")
    if (isinstance(edits, list) and edits) or _dropped_thinking(fields.get("input_transformations")):
        usage.edited_by_server = True


def service_tier(*words: object) -> ServiceTier | None:
    """The first of these that is not the standard tier, or else that one if it is named."""
    found = None
    for word in words:
        if word is not None and found in (None, "standard"):
            found = _TIERS.get(_word(word), found)
    return found


def _word(value: object) -> str:
    """Gemini writes in capitals, and its client makes enums of them."""
    return str.lower(value) if isinstance(value, str) else ""


def _first(values: object) -> Body:
    return usage_fields(values[0]) if type(values) is list and values else {}


def _dropped_thinking(transformations: object) -> bool:
    if not isinstance(transformations, list):
        return False
    return any(usage_fields(each).get("type") == "thinking_dropped" for each in transformations)
