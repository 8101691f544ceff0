"""A prefix cache like DeepSeek's, for the scripted model. It keeps its own record of what was sent twice.

It sees only the wire, and shares no code with the observer, so that the observer's account can be held against it.
"""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

_CHARACTERS_PER_TOKEN = 4
_BLOCK = 64 * _CHARACTERS_PER_TOKEN  # only whole blocks of 64 tokens are stored


@dataclass(frozen=True)
class WirePart:
    kind: str  # system, tool or message
    text: str


@dataclass(frozen=True)
class Served:
    """One request, in tokens."""

    session: str
    prompt: int
    read: int
    paid_again: int  # had been sent before, and was not read


class PrefixCache:
    def __init__(self) -> None:
        self.record: list[Served] = []
        self._blocks: set[int] = set()  # each is a hash of a block and of all that came before it
        self._latest: dict[str, list[WirePart]] = {}

    def evict(self) -> None:
        self._blocks.clear()

    def serve(self, session: str, body: Json, side_call: bool = False) -> Served:
        """A side call, such as the summariser's, is not what the session's next request continues."""
        parts = _render(body)
        prompt = "".join(part.text for part in parts)
        read = self._read_and_store(body["model"], prompt)
        paid_again = _repeated_past(read, parts, self._latest.get(session, []))
        if not side_call:
            self._latest[session] = parts
        served = Served(session, *(size // _CHARACTERS_PER_TOKEN for size in (len(prompt), read, paid_again)))
        self.record.append(served)
        return served

    def _read_and_store(self, model: str, prompt: str) -> int:
        read, chain = 0, hash(model)
        for end in range(_BLOCK, len(prompt) + 1, _BLOCK):
            chain = hash((chain, prompt[end - _BLOCK : end]))
            if chain in self._blocks:
                read = end
            self._blocks.add(chain)
        return read


def _render(body: Json) -> list[WirePart]:
    """The system prompt, the tools, then the history. A deferred tool stands where the history announces it."""
    messages, system = body["messages"], body.get("system")
    if messages[0]["role"] in ("system", "developer"):
        system, messages = messages[0]["content"], messages[1:]
    tools = body.get("tools", ())
    deferred = {tool["name"]: tool for tool in tools if tool.get("defer_loading")}
    parts = [WirePart("system", _text(block)) for block in _blocks_of(system)]
    parts += [WirePart("tool", _text(tool)) for tool in tools if not tool.get("defer_loading")]
    for message in messages:
        for block in _blocks_of(message.get("content")) + message.get("tool_calls", []):
            parts.append(_history_part(message["role"], block, deferred))
    return parts


def _history_part(role: str, block: Json, deferred: dict[str, Json]) -> WirePart:
    if block["type"] == "tool_addition":
        return WirePart("tool", _text(deferred.get(block["tool"]["name"], block)))
    if role == "system" and block["type"] == "text":
        return WirePart("system", _text(block))
    return WirePart("message", f"<{role}>{_text(block)}")


def _blocks_of(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return list(content or ())


def _text(block: Json) -> str:
    return json.dumps({key: value for key, value in block.items() if key not in ("cache_control", "defer_loading")})


def _repeated_past(read: int, parts: list[WirePart], earlier: list[WirePart]) -> int:
    """Characters after the read that the earlier request had. A new system prompt repeats the last, up to its size."""
    unmatched = Counter(earlier)
    old_prompts = [len(part.text) for part in earlier if part.kind == "system"] or [0]
    start = total = 0
    for part in parts:
        repeated = 0
        if unmatched[part]:
            unmatched[part] -= 1
            repeated = len(part.text)
        elif part.kind == "system":
            repeated = min(len(part.text), old_prompts[-1])
        total += max(0, start + repeated - max(start, read))
        start += len(part.text)
    return total
