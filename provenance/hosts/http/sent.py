"""Tells a model's request from that of another service which uses the same path."""

import re

from ...formats import Route

# Services for text messages and surveys have `/v1/messages` and `/v1/responses` too. They take a form, or other keys.
_SHARED_FORMATS = ("anthropic", "openai-responses")
_MODEL_KEYS = ("model", "messages", "input", "previous_response_id", "prompt")
_FORM = re.compile(rb"--|[\w.%\[\]-]++=")


def is_for_other_service(route: Route, body: object) -> bool:
    """Takes the body's object, or else what could not be parsed. A model's request that is damaged gives False."""
    if route.required_keys:
        return not (isinstance(body, dict) and any(key in body for key in route.required_keys))
    if route.model or route.format not in _SHARED_FORMATS:
        return False
    if isinstance(body, dict):
        return not any(key in body for key in _MODEL_KEYS)
    return isinstance(body, bytes) and _FORM.match(body) is not None
