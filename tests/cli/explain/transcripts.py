"""Writes transcripts as Claude Code does, and the same requests as they were sent."""

import copy
import json
from datetime import UTC, datetime
from hashlib import sha256
from itertools import count

from ...builders.bodies import text, tool
from ...simulator import MarkerCache
from .logs import RULES, START

_serial = count()


def hashed(value):
    return sha256(json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":")).encode()).hexdigest()


class Wire:
    """The provider, and the clock that all sessions share."""

    def __init__(self):
        self.cache, self.at, self.sent = MarkerCache(latency=0), START, []


class Session:
    """One agent. Without `requests`, as older versions write it."""

    def __init__(self, wire, id="s1", agent=None, requests=True):
        self.wire, self.requests = wire, requests
        self.keys = {"sessionId": id} | ({"agentId": agent} if agent else {})
        self.records = [{"type": "queue-operation", "operation": "enqueue", "sessionId": id}]
        self.shape = {"system": [text(RULES)], "tools": [tool("anthropic", "Read")]}
        self.history, self.parent, self.base = [], None, (None, [])

    def write(self, type, **fields):
        stamp = datetime.fromtimestamp(self.wire.at, UTC).isoformat()
        self.records.append({"type": type, **self.keys, "timestamp": stamp, **fields})

    def turn(self, type, **fields):
        parent, self.parent = self.parent, f"uuid-{next(_serial)}"
        self.write(type, uuid=self.parent, parentUuid=parent, **fields)

    def say(self, words):
        self.turn("user", message={"role": "user", "content": words})
        self.history.append({"role": "user", "content": [text(words)]})
        return self

    def remind(self, words):
        """A message that no record of the conversation spells out."""
        self.history.append({"role": "user", "content": [text(words)]})
        self.write("api-request-blob", hash=hashed(self.history[-1]), message={"role": "user", "content": words})

    def compact(self):
        self.parent, self.history = None, []
        self.turn("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
        return self.say("PRIVATE summary. " * 50)

    def request(self):
        id, names = f"request-{next(_serial)}", [hashed(message) for message in self.history]
        base, before = self.base if self.base[1] == names[: len(self.base[1])] else (None, [])
        self.base, marker = (id, names), {"type": "ephemeral"}
        body = {"model": "claude-sonnet-4-5", **copy.deepcopy(self.shape | {"messages": self.history})}
        body["system"][0]["cache_control"] = body["messages"][-1]["content"][0]["cache_control"] = marker
        paths = ["system", 0], ["messages", len(names) - 1, "content", 0]
        if self.requests:
            self.write("api-request-shape", shapeHash=hashed(self.shape), shape=copy.deepcopy(self.shape))
            self.write(
                "api-request",
                id=id,
                shapeHash=hashed(self.shape),
                params={"model": body["model"], "betas": ["PRIVATE"]},
                thread={"type": "none"},
                **({"base": base} if base else {}),
                keep=len(before),
                tail=names[len(before) :],
                cacheControl=[{"path": path, "value": marker} for path in paths],
            )
        return id, body

    def step(self, pause=10):
        """A request, and an answer in two records that reads a file."""
        self.wire.at += pause
        self.records[-1]["timestamp"] = datetime.fromtimestamp(self.wire.at, UTC).isoformat()
        id, body = self.request()
        usage = self.wire.cache.serve(body, self.wire.at) | {"output_tokens": 40}
        self.wire.sent.append({"request": body, "usage": usage, "at": self.wire.at, "conversation": str(self.keys)})
        blocks = [text("PRIVATE 时间 😀"), {"type": "tool_use", "id": id, "name": "Read", "input": {"b": 0.5, "a": 1}}]
        message = {"id": f"msg-{id}", "role": "assistant", "model": body["model"]}
        fields = {"requestRef": id} if self.requests else {}
        self.turn(
            "assistant", message=message | {"content": blocks[:1], "usage": usage | {"output_tokens": 1}}, **fields
        )
        message |= {"content": blocks[1:], "usage": usage, "stop_reason": "tool_use"}
        self.turn("assistant", message=message, **fields)
        result = {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": id, "content": f"{id} line. " * 200}],
        }
        self.turn("user", message=result)
        self.history += [{"role": "assistant", "content": blocks}, result]
        return self

    def fork(self, id):
        other = Session(self.wire, id, requests=self.requests)
        mark = {"requestSessionId": self.keys["sessionId"]} if self.requests else {}
        other.records += [each | other.keys | mark for each in self.records if "uuid" in each]
        other.history, other.parent = list(self.history), self.parent
        return other
