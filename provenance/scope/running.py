"""What the interpreter shows of the code that is running: its frames, and its task or thread.

A generator has no context of its own, so a context variable that it sets stays set for its caller after a `yield`.
Only the frames say whose code is running. They are compared by identity, and the program's variables are never read.
"""

import sys
from collections.abc import Iterator
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from opcode import opmap
from threading import current_thread
from types import FrameType

_YIELDS = CO_GENERATOR | CO_ASYNC_GENERATOR
_ASYNC = CO_COROUTINE | CO_ASYNC_GENERATOR
_ENTERING = ("__enter__", "__aenter__")
# Modules that run a generator up to its `yield` as a fixture, or a wrapper, for other code.
_TEST_RUNNERS = ("_pytest.fixtures", "pytest_asyncio", "pluggy", "behave.fixture")
_ANYIO_FIXTURES = "_run_tests_and_fixtures"


def runner() -> object:
    """The running task, or else the thread. A loop's plain callback belongs to neither, so the loop stands for it."""
    asyncio = sys.modules.get("asyncio")  # slow to import, and a program that has not done so has no tasks
    try:
        return (asyncio.current_task() or asyncio.get_running_loop()) if asyncio else current_thread()
    except RuntimeError:  # no loop runs in this thread
        return current_thread()


def frames() -> Iterator[FrameType]:
    """Those of the running task or thread, innermost first."""
    return _up_to_task(sys._getframe(1))


def enclosing_generator() -> FrameType | None:
    """Call from an `__enter__`: the generator that may yield while this block is open, if there is one."""
    by_statement = True  # a `with` statement ends the block before its function returns
    for frame in _up_to_task(sys._getframe(2)):
        code = frame.f_code
        if code.co_flags & _YIELDS:
            driver = _driver(frame)
            if driver and _is_test_runner(driver):
                return None
            if not (driver and _is_context_manager(driver)):
                return frame
        elif code.co_name in _ENTERING:
            continue
        elif _module(frame) == "contextlib" or any(name in code.co_names for name in _ENTERING):
            by_statement = False  # an ExitStack, or a call by hand
        elif by_statement:
            return None
    return None


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _up_to_task(frame: FrameType | None) -> Iterator[FrameType]:
    """Stops below the event loop, whose own callers are not those of the task."""
    in_task = hasattr(runner(), "get_coro")
    while frame is not None:
        yield frame
        caller = frame.f_back
        if in_task and caller and frame.f_code.co_flags & _ASYNC and not caller.f_code.co_flags & (_ASYNC | _YIELDS):
            return
        frame = caller


def _driver(generator: FrameType) -> FrameType | None:
    """The code that receives what a generator yields, through any `yield from`."""
    for frame in _stack(generator.f_back):
        if not (frame.f_code.co_flags & CO_GENERATOR and _instruction(frame) == opmap["SEND"]):
            return frame
    return None


def _instruction(frame: FrameType) -> int:
    code, at = frame.f_code.co_code, frame.f_lasti
    while at > 0 and code[at] == opmap["CACHE"]:
        at -= 2
    return code[at]


def _is_context_manager(driver: FrameType) -> bool:
    return driver.f_code.co_name in _ENTERING and _module(driver) == "contextlib"


def _is_test_runner(driver: FrameType) -> bool:
    return _module(driver).startswith(_TEST_RUNNERS) or driver.f_code.co_name == _ANYIO_FIXTURES


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
