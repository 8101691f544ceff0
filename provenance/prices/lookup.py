"""Finds a model in the catalogue. The library does the matching; this only says whom to ask it about."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from .library import load

if TYPE_CHECKING:
    from genai_prices import data, data_snapshot, types
else:
    data, data_snapshot, types = load("data", "data_snapshot", "types")

__all__ = ["find_model", "types"]

# These name a client library as often as a seller, so the model may be anybody's.
_PROTOCOLS = ("openai", "anthropic")
_SELF_HOSTED = re.compile(r"ollama|vllm|sglang|llama.?cpp|lm.?studio|local")
_BEDROCK_NAME = re.compile(r"arn:aws[\w-]*:bedrock:|(?:[a-z-]+\.)?(?:anthropic|amazon)\.")
_WINDOW = re.compile(r"\[\d+[km]\]\Z")  # as in claude-sonnet-4-5[1m]
_OWN_WEIGHTS = re.compile(r"distill|(?<=[-:])\d+(?:\.\d+)?b\b")  # or a count of parameters, such as 70b
_ANY_SELLER = "litellm"  # the library then goes by the name: its `seller/` prefix, or else the model's maker


def find_model(name: str, provider: str | None) -> types.ModelInfo | None:
    # A snapshot keeps every name that it is asked for, so it serves one look-up.
    snapshot = data_snapshot.DataSnapshot(data.providers, from_auto_update=False)
    name = _WINDOW.sub("", name.lower()).removeprefix("models/")
    for seller, model in _places(name, (provider or "").lower()):
        with suppress(LookupError):
            found = snapshot.find_provider_model(model, None, seller, None)[1]
            if not _is_namesake(model, found):
                return found
    return None


def _is_namesake(name: str, found: types.ModelInfo) -> bool:
    """The library takes `deepseek-r1-distill-qwen-7b` for `deepseek-r1`, since it starts with that."""
    listed = f"{found.id} {found.match}".lower()
    return any(word not in listed for word in _OWN_WEIGHTS.findall(name))


def _places(name: str, provider: str) -> Iterator[tuple[str, str]]:
    """Who may have sold the model, and under which name; the likeliest first."""
    if _SELF_HOSTED.match(provider):
        return
    if provider == "huggingface":  # whose router takes `model:seller`, and otherwise does not say who served
        name, _, host = name.partition(":")
        yield f"huggingface_{host}", name
        return
    seller = data_snapshot.find_provider_by_id(data.providers, provider)
    if seller:
        yield seller.id, name
        yield seller.id, name.partition("/")[2]
    if seller is None or seller.id in _PROTOCOLS:
        yield "aws" if _BEDROCK_NAME.match(name) else _ANY_SELLER, name
    if seller is None and name.startswith("ft:"):
        yield "openai", name


# Lets the library finish loading now, so that pricing opens no file. A version that cannot be read fails here.
find_model("gpt-5", None)
