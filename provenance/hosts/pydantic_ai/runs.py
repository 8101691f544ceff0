"""Says which conversation a run belongs to.

pydantic-ai gives a run the `conversation_id` of its history, so users who are seeded from one history all get one id.
Such an inherited id therefore names a run only if its history has the conversation's latest run. Any other is a fork,
which may be another user's, and is unnamed. From then on the id has no report: it would be one user's shown to another,
or else stand still while a regenerated conversation goes on.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import RLock
from traceback import walk_stack
from typing import Any
from weakref import WeakKeyDictionary

from ...observer import Observer
from ...safety.fingerprint import Sealed, fingerprint
from ...safety.limits import MAX_BRANCHES
from .._frameworks import as_id


@dataclass(slots=True, repr=False)
class _Turn(Sealed):
    """The fingerprints of an agent's latest run in a conversation."""

    run: bytes
    asked: bytes  # its prompt, and the run that it followed
    failed: bool = False


@dataclass(slots=True, repr=False)
class Run:
    observer: Observer
    id: str | None = None
    given_id: object = None  # the framework's own `conversation_id`
    conversation: object = None
    branch: str | None = None
    agent: str | None = None
    turn: _Turn | None = None


_enclosing = ContextVar[tuple[Run, ...]]("provenance_runs", default=())
_named_by_caller = ContextVar[str | None]("provenance_named_run", default=None)  # the run that is starting, if so
# What a `with` named where each run was started. `locate` runs in another task, beyond a generator's block.
_names = ContextVar[dict[tuple[Observer, str], object]]("provenance_run_names")
# A lock, and the turns by the fingerprint of their agent's name, the latest last. They go with their conversation.
_turns = WeakKeyDictionary[object, tuple[Any, dict[bytes, _Turn]]]()


def note_start(observer: Observer, run_id: str) -> None:
    """Notes whether the caller passed `conversation_id=`. No hook is told, so this looks at `Agent.iter`'s arguments.

    If they cannot be found, the id counts as inherited, which never mixes two users.
    """
    _names.set(_names.get({}) | {(observer, run_id): observer.current_conversation})
    for frame, _ in walk_stack(sys._getframe(1)):
        if frame.f_code.co_name == "iter" and frame.f_globals.get("__name__") == "pydantic_ai.agent":
            arguments = frame.f_locals
            if arguments.get("conversation_id") and arguments.get("conversation") is None:
                _named_by_caller.set(run_id)
            return


def locate(observer: Observer, ctx: Any) -> Run:
    name = _names.get({}).pop((observer, ctx.run_id), observer.current_conversation)
    given_id = as_id(ctx.conversation_id)
    run = Run(observer, ctx.run_id, given_id, name, agent=getattr(ctx.agent, "name", None))
    for outer in reversed(_enclosing.get()):
        if outer.observer is observer and outer.id != run.id and _is_subagent(run, outer):
            run.conversation, run.branch = outer.conversation, run.id
            return run
    if name is not None or given_id is None:
        return run
    if _takes_turn(run, ctx):
        run.conversation = given_id
    else:
        observer.note_shared(given_id)
    return run


@contextmanager
def inside(run: Run) -> Iterator[None]:
    outer = _enclosing.get()
    _enclosing.set((*outer, run))
    try:
        yield
    except BaseException:
        if run.turn:
            run.turn.failed = True
        raise
    finally:
        _enclosing.set(outer)


def running(observer: Observer, run_id: str | None) -> Run | None:
    return next((run for run in _enclosing.get() if run.observer is observer and run.id == run_id), None)


def _is_subagent(run: Run, outer: Run) -> bool:
    """A run inside another run of the same conversation."""
    if run.conversation is None:
        return run.given_id is not None and run.given_id == outer.given_id
    if type(run.conversation) in (str, int):
        return run.conversation == outer.conversation
    return run.conversation is outer.conversation


def _takes_turn(run: Run, ctx: Any) -> bool:
    """Whether the framework's id is this run's own. If so, it becomes the conversation's latest run."""
    earlier = [*dict.fromkeys(message.run_id for message in ctx.messages)]
    inherited = _named_by_caller.get() != run.id and any(each.conversation_id == run.given_id for each in ctx.messages)
    history = {fingerprint(each) for each in earlier}
    agent = fingerprint(run.agent)
    prompt = ctx.prompt if type(ctx.prompt) is str else None
    turn = _Turn(fingerprint(run.id), fingerprint((earlier[-1:], prompt)))
    lock, turns = _turns.setdefault(run.observer.lifetime(run.given_id), (RLock(), {}))
    with lock:
        # An agent goes on from its own last run, so that a side run, such as one for a title, does not end its line.
        last = turns.get(agent) or next(reversed(turns.values()), None)
        if inherited and last and not _follows(turn, history, last):
            return False
        for other in [each for each in turns if each == agent or turns[each].run not in history]:
            del turns[other]
        if len(turns) >= MAX_BRANCHES:
            del turns[next(iter(turns))]
        turns[agent] = run.turn = turn
    return True


def _follows(turn: _Turn, history: set[bytes], last: _Turn) -> bool:
    is_retry = last.failed and last.asked == turn.asked
    return is_retry or last.run in history or last.run == turn.run
