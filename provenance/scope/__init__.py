"""Which conversation `with observer.conversation(id)` has named for the code that is running.

A block in a function names what runs inside it, and the tasks started there, until it ends. A context variable carries
that. A block in a generator stays open while the generator's caller runs, so it names only the code that the generator
itself is running. A task or thread that was started while it was open may be the caller's or the generator's, and is
unnamed.

This code holds the ids as they were given, each until its block ends.
"""

import weakref
from collections.abc import Sequence
from contextvars import ContextVar
from types import FrameType

from . import running


class Scopes:
    """One observer's blocks."""

    def __init__(self) -> None:
        self._entered = ContextVar[tuple[Block, ...]]("provenance", default=())  # oldest first
        # Not in the context, since a server may resume a generator in another one each time.
        self._in_generators: dict[FrameType, tuple[Block, ...]] = {}

    def block(self, conversation: object) -> "Block":
        is_empty = isinstance(conversation, str) and not conversation
        return Block(self, None if is_empty else conversation)

    def current(self) -> object:
        entered = self._entered.get()
        if self._in_generators or any(each.in_generator or not each.is_open for each in entered):
            block = self._find(entered)
            return block.conversation if block else None
        return entered[-1].conversation if entered else None

    def _find(self, entered: Sequence["Block"]) -> "Block | None":
        runner, in_generator = running.runner(), self._running_generator()
        own = [each for each in entered if each.is_open and not each.in_generator and each.runner() is runner]
        if own and (in_generator is None or own[-1].within is in_generator):
            return own[-1]
        if in_generator:
            return in_generator
        # This runner's other blocks have ended, or their generators are suspended.
        return _inherited([each for each in entered if each.runner() is not runner])

    def _running_generator(self) -> "Block | None":
        """The block of the innermost generator that is running here and has one open."""
        if self._in_generators:
            for frame in running.frames():
                if blocks := self._in_generators.get(frame):
                    return blocks[-1]
        return None

    def _enter(self, block: "Block") -> None:
        if block.generator:
            self._in_generators[block.generator] = (*self._in_generators.get(block.generator, ()), block)
        else:
            block.within = self._running_generator()
        self._entered.set((*self._still_relevant(block.runner()), block))

    def _exit(self, block: "Block") -> None:
        if block.generator:
            others = tuple(each for each in self._in_generators.pop(block.generator) if each is not block)
            if others:
                self._in_generators[block.generator] = others
        # Not `reset`: a generator may be finalised in another task, or inside someone else's block.
        runner = running.runner()
        if block.runner() is runner:
            self._entered.set(self._still_relevant(runner))

    def _still_relevant(self, runner: object) -> tuple["Block", ...]:
        """Leaves out the runner's own ended blocks. An inherited one stays, and hides those around it."""
        kept: list[Block] = []
        for block in self._entered.get():
            if block.is_open:
                kept.append(block)
            elif block.runner() is not runner:
                kept = [*(each for each in kept if each.runner() is runner), block]
        return tuple(kept)


class Block:
    """One `with observer.conversation(...)`. Once it has ended it holds neither the id nor a frame."""

    __slots__ = ("_scopes", "conversation", "generator", "in_generator", "is_open", "runner", "within")

    def __init__(self, scopes: Scopes, conversation: object) -> None:
        self._scopes, self.conversation = scopes, conversation
        self.is_open = self.in_generator = False
        self.generator: FrameType | None = None
        self.within: Block | None = None  # the generator's block under which this function's block was entered

    def __enter__(self) -> None:
        if hasattr(self, "runner"):
            raise RuntimeError("call observer.conversation(...) again for each `with`")
        self.runner = weakref.ref(running.runner())  # the task or thread that entered it
        self.generator = running.enclosing_generator()
        self.in_generator = self.generator is not None
        self.is_open = True
        self._scopes._enter(self)

    def __exit__(self, *_: object) -> None:
        self.is_open = False
        self._scopes._exit(self)
        self.conversation = self.generator = self.within = None


def _inherited(entered: Sequence[Block]) -> Block | None:
    """The block in which this task or thread was started, unless one of its starter's generators may have done that."""
    if not entered or not entered[-1].is_open:
        return None
    last = entered[-1]
    generators = [each for each in entered if each.in_generator and each.runner() is last.runner()]
    if all(each is last.within for each in generators):
        return last
    return None
