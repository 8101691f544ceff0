"""Agents that talk to a platform. What they send and get is recorded, beside the truth."""

import base64
import copy
from dataclasses import dataclass, field, replace

from .texts import KINDS, written
from .truth import Served
from .wire import Message, Prompt, body_of

_TOOLS = ("read", "search", "edit", "shell", "fetch", "mcp__jira__find", "mcp__jira__open", "mcp__git__log", "plan")


@dataclass
class Exchange:
    conversation: str
    body: dict
    at: float
    usage: dict | None
    truth: Served | None
    faulty: bool = False  # a planted fault may have cost this request something
    headers: dict = field(default_factory=dict)
    response: dict | None = None


class Traffic:
    def __init__(self, rng, platform, write=written, **cache):
        self.rng, self.platform, self.write = rng, platform, write
        self.cache = platform.cache(**cache)
        self.now = 1_000.0
        self.named = True  # the conversations' ids are given to the observer
        self.exchanges = []

    @property
    def cache_is_silent(self):
        """It leaves zeros out and never read anything, so it cannot be told from a server that does not count."""
        return self.platform.options.get("zeros_left_out") and not any(each.read for each in self.cache.log)

    def text(self, kind, least, most):
        return self.write(self.rng, kind, self.rng.randint(least, most))

    def send(self, conversation, prompt, *, pause=None, faulty=False, headers=None, served=None, fails=False):
        """`served` is what the server makes of the prompt, if it edits it."""
        self.now += self.rng.uniform(2, 12) if pause is None else pause
        format = self.platform.format
        exchange = Exchange(conversation, body_of(prompt, format), self.now, None, None, faulty, headers or {})
        if not fails:
            body = body_of(served, format) if served else exchange.body
            exchange.usage = self.cache.serve(body, self.now, format=format, headers=headers, conversation=conversation)
            exchange.truth = self.cache.log[-1]
        self.exchanges.append(exchange)
        return exchange


class Agent:
    """A chat or a tool loop, with a temperament drawn at random. Left alone, it wastes nothing."""

    def __init__(self, traffic, name="main", *, loops=None, thinks=None, sees=None):
        rng = self.rng = traffic.rng
        self.traffic, self.name = traffic, name
        self.loops = rng.random() < 0.65 if loops is None else loops
        self.thinks = rng.random() < 0.4 if thinks is None else thinks
        self.sees = rng.random() < 0.2 if sees is None else sees
        self.language = rng.choice(["prose", "prose", "prose", "chinese"])
        self.outputs = rng.sample(KINDS, rng.randint(1, 3))
        # Where old reasoning is dropped, a user's turn after a tool loop is a loss of its own.
        self.turns = 0 if self.thinks and traffic.platform.options.get("strips_reasoning") else 0.2
        self.ttl = None
        self.marks_system, self.marked_messages = True, rng.choice([1, 2])
        self.system = (traffic.text(self.language, 3_000, 14_000), traffic.text("prose", 200, 2_000))
        self.tools = tuple(map(self.tool, rng.sample(_TOOLS, rng.randint(3, 9) if self.loops else rng.choice([0, 2]))))
        self.history = (self._question(self.sees),)

    def another_user(self, name):
        other = copy.copy(self)
        other.name, other.history = name, (self._question(self.sees),)
        return other

    def tool(self, name):
        fields = {key: {"type": "string", "description": self.traffic.text("prose", 20, 90)} for key in ("path", "why")}
        return name, self.traffic.text("prose", 100, 900), {"type": "object", "properties": fields}

    def prompt(self, **changes):
        prompt = Prompt(self.traffic.platform.model, self.system, self.tools, self.history, ttl=self.ttl)
        prompt = replace(prompt, **changes)
        if not self.traffic.platform.markers or "marked" in changes:
            return prompt
        asked = [("message", at) for at, each in enumerate(prompt.history) if each.role != "assistant"]
        marked = asked[::-1][: self.marked_messages] + [("system", len(prompt.system) - 1)] * self.marks_system
        return replace(prompt, marked=frozenset(marked))

    def send(self, prompt=None, **details):
        return self.traffic.send(self.name, prompt or self.prompt(), **details)

    def run(self, requests):
        for _ in range(requests):
            self.send()
            self.advance()

    def advance(self):
        if self.loops and self.rng.random() >= self.turns:
            self.call_tools(self.rng.choice([1, 1, 1, 2, 4]))
        else:
            self.take_turn(self.sees and self.rng.random() < 0.4)

    def call_tools(self, count, most=5_000):
        calls = tuple(
            (f"call_{self.rng.getrandbits(64):x}", self.rng.choice(self.tools)[0], {"path": self._path()})
            for _ in range(count)
        )
        results = tuple(
            (call, tool, self.traffic.text(self.rng.choice(self.outputs), 200, most)) for call, tool, _ in calls
        )
        said = self.traffic.text(self.language, 30, 200) if self.rng.random() < 0.5 else ""
        self.history += (Message("assistant", said, self._thought(), calls=calls), Message("tool", results=results))

    def call_for(self, argument, result, call=None):
        """One call of its first tool, which another user's model may make too."""
        call = call or f"call_{self.rng.getrandbits(64):x}", self.tools[0][0]
        self.history += (
            Message("assistant", calls=((*call, {"path": argument}),)),
            Message("tool", results=((*call, result),)),
        )

    def take_turn(self, with_image=False):
        answer = Message("assistant", self.traffic.text(self.language, 400, 4_000), self._thought())
        self.history += (answer, self._question(with_image))

    def _question(self, with_image):
        image = base64.b64encode(self.rng.randbytes(self.rng.randint(500, 9_000))).decode() if with_image else ""
        return Message("user", self.traffic.text(self.language, 40, 700), image=image)

    def _thought(self):
        return self.traffic.text(self.language, 200, 3_000) if self.thinks else ""

    def _path(self):
        return f"src/part_{self.rng.randrange(999)}.py"
