"""The caches. Each takes a body and a time in seconds, and gives usage."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from operator import eq

from .render import Block, format_of, render
from .tokens import tokenize
from .truth import Served, repeated, units_of
from .usage import usage_of

READ_PRICE = 0.1  # as shares of the plain input price
WRITE_PRICES = {300: 1.25, 1_800: 1.25, 3_600: 2.0, 43_200: 2.0}
_PREAMBLE_LINE = "You may call the functions below, by name and with JSON arguments.\n"
_ANSWER_BEGINS = Block("assistant", "<assistant>", "answer")
_REMEMBERED = 4  # requests of a conversation that a new one may continue


@dataclass(kw_only=True)
class Cache:
    minimum: int = 1_024
    latency: float = 1.0  # seconds until the response begins, and with it what was written can be read
    system_first: bool = False
    strips_reasoning: bool = False  # a new user turn drops all reasoning before it
    preamble_lines: int = 12  # with which the provider explains tools, 14 tokens each
    zeros_left_out: bool = False
    shape: str | None = None  # of the usage, if not the format's own: "deepseek"
    tokenize: object = tokenize
    log: list = field(default_factory=list)

    def serve(self, body, at=0.0, *, format=None, headers=None, conversation=None):
        format = format or format_of(body)
        blocks = self._blocks(body, format)
        tokens = [self._tokens(block) for block in blocks]
        read, writes = self._look_up(blocks, tokens, at, body, headers or {})

        origins = Counter()
        for block, each in zip(blocks, tokens, strict=True):
            origins[block.origin] += len(each)
        prompt, written = origins.total(), sum((writes or {}).values())
        bill = prompt - read - written + read * READ_PRICE
        bill += sum(count * WRITE_PRICES[lifetime] for lifetime, count in (writes or {}).items())
        served = Served(conversation, units_of(blocks, tokens), origins, prompt, read, written, bill)
        earlier = [each for each in self.log if each.conversation == conversation]
        served.repeated = repeated(served, earlier[-_REMEMBERED:])
        self.log.append(served)
        return usage_of(self.shape or format, prompt, None if self.zeros_left_out and not read else read, writes)

    @property
    def paid_again(self):
        return sum(each.paid_again for each in self.log)

    @property
    def bill(self):
        return sum(each.bill for each in self.log)

    def _blocks(self, body, format):
        tools, system, history = render(body, format)
        if tools:
            tools = [Block("tools", _PREAMBLE_LINE * self.preamble_lines, "preamble"), *tools]
        if self.strips_reasoning:
            turn = max((at for at, block in enumerate(history) if block.origin == "user"), default=0)
            history = [block for at, block in enumerate(history) if block.origin != "reasoning" or at > turn]
        return [*self._ordered(tools, system, history), _ANSWER_BEGINS]

    def _ordered(self, tools, system, history):
        return system + tools + history if self.system_first else tools + system + history

    def _tokens(self, block):
        return (block.text,) * block.opaque or tuple(self.tokenize(block.text))


@dataclass(kw_only=True)
class MarkerCache(Cache):
    """Claude's: an entry at each marker, found only from a marker of the new request, a few blocks back at most."""

    look_back: int = 20
    honours_markers: bool = True
    _entries: dict = field(default_factory=dict)  # a prefix's hash: (readable from, last used, lifetime)

    def _look_up(self, blocks, tokens, at, body, headers):
        ends = list(accumulate(map(len, tokens)))
        prefixes = self._prefixes(blocks, body, headers)
        markers = [index for index, block in enumerate(blocks) if block.lifetime and ends[index] >= self.minimum]
        if not self.honours_markers:
            markers = []
        searched = {index for marker in markers for index in range(max(0, marker - self.look_back + 1), marker + 1)}
        hit = max((index for index in searched if self._is_live(prefixes[index], at)), default=None)

        read = 0
        if hit is not None:
            read = ends[hit]
            ready, _, lifetime = self._entries[prefixes[hit]]
            self._entries[prefixes[hit]] = ready, at, lifetime
        writes, covered = Counter(), read
        for marker in markers:
            lifetime = blocks[marker].lifetime
            writes[lifetime] += max(0, ends[marker] - covered)
            covered = max(covered, ends[marker])
            ready = at if ends[marker] <= read else at + self.latency
            self._entries[prefixes[marker]] = ready, at, lifetime
        return read, writes

    def _is_live(self, prefix, at):
        ready, used, lifetime = self._entries.get(prefix, (math.inf, 0, 0))
        return ready <= at <= used + lifetime

    def _prefixes(self, blocks, body, headers):
        flags = frozenset(flag.strip() for flag in headers.get("anthropic-beta", "").split(","))
        choice = body.get("tool_choice") or body.get("toolConfig", {}).get("toolChoice")
        of_history = repr((choice, body.get("thinking") or body.get("additionalModelRequestFields")))
        of_history += str(any(block.origin == "media" for block in blocks))
        prefix, prefixes = hash((body.get("model"), body.get("modelId"), flags)), []
        for block in blocks:
            prefix = hash((prefix, block.text, isinstance(block.unit, int) and of_history))
            prefixes.append(prefix)
        return prefixes


@dataclass
class _Stored:
    key: str
    tokens: list
    ready: float
    used: float


@dataclass(kw_only=True)
class PrefixCache(Cache):
    """Everyone else's: the longest start shared with a stored prompt, in whole steps. With no slots it is off."""

    step: int = 128
    lifetime: float = math.inf
    slots: int = 200
    keeps_answers: bool = False  # what the model wrote is stored too, so a read can exceed the previous prompt
    whole_units: bool = False  # a stored prompt is read whole or not at all
    reports_writes: bool = False
    instructions_last: bool = False  # the system prompt follows the history, and is never stored
    _stored: list = field(default_factory=list)

    def forget(self):
        self._stored.clear()

    def _ordered(self, tools, system, history):
        return tools + history + system if self.instructions_last else super()._ordered(tools, system, history)

    def _look_up(self, blocks, tokens, at, body, headers):
        key = repr([body.get(name) for name in ("model", "prompt_cache_key", "reasoning_effort", "reasoning")])
        live = [each for each in self._stored if each.key == key and each.ready <= at <= each.used + self.lifetime]
        shared = max([self._shared(each.tokens, blocks, tokens) for each in live], default=0)
        read = self._whole_steps(shared)

        kept = tokens[:-1]
        if self.instructions_last:
            kept = [each for block, each in zip(blocks[:-1], kept, strict=True) if block.unit != "system"]
        self._stored.append(_Stored(key, kept, at + self.latency, at))
        del self._stored[: max(0, len(self._stored) - self.slots)]
        if not self.reports_writes:
            return read, None
        return read, {1_800: max(0, self._whole_steps(sum(map(len, kept))) - read)}

    def _whole_steps(self, tokens):
        whole = tokens // self.step * self.step
        return whole if whole >= self.minimum else 0

    def _shared(self, stored, blocks, tokens):
        total = 0
        for before, after in zip(stored, tokens, strict=False):
            if before != after and self.whole_units:
                return 0
            if before != after:
                return total + len(list(takewhile(bool, map(eq, before, after))))
            total += len(before)
        if self.keeps_answers:
            rest = zip(blocks[len(stored) : -1], tokens[len(stored) : -1], strict=True)
            answer = takewhile(lambda pair: pair[0].origin in ("assistant", "reasoning"), rest)
            total += sum(len(each) for _, each in answer)
        return total


class Router:
    """Several hosts behind one address, each with its own cache. Set `host` to choose who serves next."""

    def __init__(self, **hosts):
        self.hosts, self.host, self.log = hosts, next(iter(hosts)), []
        for cache in hosts.values():
            cache.log = self.log

    def serve(self, body, at=0.0, **details):
        return self.hosts[self.host].serve(body, at, **details)
