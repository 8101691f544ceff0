"""Who is named by `with observer.conversation(...)`, wherever the block stands."""

import asyncio
import contextvars
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from provenance import Observer

observer = Observer()


def who():
    return observer.current_conversation


async def who_later():
    await asyncio.sleep(0)
    return who()


def who_in_thread():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(contextvars.copy_context().run, who).result()


@contextmanager
def wrapped(user):
    with observer.conversation(user):
        yield


@contextmanager
def delegating(user):
    def inner():
        with wrapped(user):
            yield

    yield from inner()


def stacked(user):
    stack = ExitStack()
    stack.enter_context(wrapped(user))
    return stack


class Session:
    def __init__(self, user):
        self.block = observer.conversation(user)

    def __enter__(self):
        self.block.__enter__()

    def __exit__(self, *error):
        self.block.__exit__(*error)


@asynccontextmanager
async def wrapped_async(user):
    await asyncio.sleep(0)
    with observer.conversation(user):
        yield


WAYS = [observer.conversation, wrapped, delegating, stacked, Session]
ways = pytest.mark.parametrize("enter", WAYS)


def stream(user, enter=observer.conversation, ask=who):
    with enter(user):
        while True:
            yield ask()


async def stream_async(user, ask=who_later):
    async with wrapped_async(user):
        while True:
            yield await ask()


@ways
def test_a_block_names_its_body_and_what_that_starts(enter):
    with observer.conversation("outer"):
        with enter("a"):
            assert (who(), who_in_thread(), asyncio.run(who_later())) == ("a", "a", "a")
        assert (who(), who_in_thread()) == ("outer", "outer")
    assert who() is None


@ways
def test_interleaved_generators(enter):
    a, b = stream("a", enter), stream("b", enter)
    assert [next(a), who(), next(b), who(), next(a), next(b)] == ["a", None, "b", None, "a", "b"]
    with observer.conversation("c"):
        assert [who(), next(a), who()] == ["c", "a", "c"]
        a.close()
        del b  # finalised inside another's block
        assert (who(), who_in_thread()) == ("c", "c")
    assert (who(), who_in_thread()) == (None, None)


def test_a_functions_block_under_a_generator_is_an_ordinary_one():
    def ask():
        with observer.conversation("inner"):
            return who(), who_in_thread()

    assert next(stream("a", ask=ask)) == ("inner", "inner")
    assert list(ask() for _ in "1") == [("inner", "inner")]  # noqa: C400


def test_nested_generators_and_blocks():
    def outer():
        inner = stream("inner")
        with observer.conversation("a"):
            yield next(inner), who()
            with observer.conversation("b"):
                yield next(inner), who()
            yield who()

    assert list(outer()) == [("inner", "a"), ("inner", "b"), "a"]


def test_a_generator_resumed_in_other_threads_and_contexts():
    """As Starlette streams a synchronous generator."""
    a, b = stream("a"), stream("b")
    with ThreadPoolExecutor(2) as pool:
        seen = [pool.submit(contextvars.Context().run, next, each).result() for each in (a, b, a, b)]
    assert seen == ["a", "b", "a", "b"]


def test_a_generators_event_loop_may_run_anyones_tasks_so_they_are_unnamed():
    async def two():
        return await asyncio.gather(who_later(), who_later())

    a, b = (stream(user, ask=lambda: asyncio.run(two())) for user in "ab")
    assert [next(a), next(b), next(a)] == [[None, None]] * 3
    assert asyncio.run(two()) == [None, None]


async def by_task():
    return await asyncio.create_task(who_later())


async def by_gather():
    return (await asyncio.gather(by_task(), by_task()))[1]


async def by_wait():
    done, _ = await asyncio.wait([asyncio.create_task(who_later())])
    return done.pop().result()


async def by_group():
    async with asyncio.TaskGroup() as group:
        task = group.create_task(who_later())
    return task.result()


async def by_thread():
    return await asyncio.to_thread(who)


async def by_anyio_thread():
    return await anyio.to_thread.run_sync(who)


HANDED_OFF = [by_task, by_gather, by_wait, by_group, by_thread, by_anyio_thread]


def test_async_generators_name_what_they_await():
    async def main():
        a, b = stream_async("a"), stream_async("b")
        seen = [await anext(a), who(), await anext(b), await anext(a, None)]
        with observer.conversation("c"):
            seen += [who(), await anext(b)]
            await b.aclose()
            seen.append(who())
        await a.aclose()
        return [*seen, who()]

    assert asyncio.run(main()) == ["a", None, "b", "a", "c", "b", "c", None]


@pytest.mark.parametrize("ask", HANDED_OFF)
def test_work_that_is_handed_off_is_unnamed_while_a_generators_block_is_open(ask):
    async def main():
        with observer.conversation("caller"):
            a = stream_async("a", ask)
            seen = [await ask(), await anext(a), await ask(), await anext(a)]
            await a.aclose()
            return [*seen, await ask()]

    assert asyncio.run(main()) == ["caller", None, None, None, "caller"]


@pytest.mark.parametrize("ask", HANDED_OFF)
def test_a_functions_block_names_work_that_it_hands_off_for_a_generator(ask):
    async def named(user):
        with observer.conversation(user):
            return await ask()

    async def generator(user):
        while True:
            yield await named(user)

    async def main():
        a, b = generator("a"), generator("b")
        return [await anext(a), await anext(b), await ask(), await anext(a)]

    assert asyncio.run(main()) == ["a", "b", None, "a"]


def test_a_loops_callback_is_named_by_the_block_that_scheduled_it():
    async def main():
        answer = asyncio.get_running_loop().create_future()
        with observer.conversation("a"):
            answer.get_loop().call_soon(lambda: answer.set_result(who()))
            return await answer

    assert asyncio.run(main()) == "a"


def test_a_background_task_that_may_be_anyones_is_unnamed():
    async def main():
        with observer.conversation("driver"):
            a = stream_async("a")
            await anext(a)
            task = asyncio.create_task(who_later())
            assert await anext(a) == "a"
            assert await task is None

    asyncio.run(main())


def test_an_ended_block_names_nothing_in_a_task_that_outlives_it():
    async def late(ended):
        before = who()
        await ended.wait()
        with observer.conversation("own"):
            inside = who()
        return before, inside, who()

    async def main():
        ended = asyncio.Event()
        with observer.conversation("outer"):
            async with AsyncExitStack() as stack:
                await stack.enter_async_context(wrapped_async("a"))
                task = asyncio.create_task(late(ended))
                await asyncio.sleep(0)
            ended.set()
            return await task

    assert asyncio.run(main()) == ("a", "own", None)


def test_an_abandoned_async_generator():
    async def main():
        with observer.conversation("outer"):
            async for _ in stream_async("a"):
                break
            seen = [who(), await by_task()]
            await asyncio.sleep(0)  # the loop finalises it, in a task of its own
            return [*seen, who(), await by_task()]

    assert asyncio.run(main()) == ["outer", None, "outer", None]


@pytest.fixture
def named_by_fixture():
    with observer.conversation("fixture"):
        yield


@pytest.fixture
def named_by_stack():
    with ExitStack() as stack:
        stack.enter_context(wrapped("stack"))
        yield


def test_a_fixture_names_its_test(named_by_fixture):
    assert (who(), who_in_thread()) == ("fixture", "fixture")


def test_a_fixture_with_a_stack_names_its_test(named_by_stack):
    assert (who(), who_in_thread()) == ("stack", "stack")


def test_an_empty_id_is_no_id():
    with observer.conversation("a"), observer.conversation(""):
        assert who() is None


def test_an_ended_block_keeps_nothing_alive():
    class Owner:
        pass

    owner = Owner()
    reference, generator = weakref.ref(owner), stream(owner)
    next(generator)
    context = contextvars.copy_context()
    del owner, generator
    gc.collect()
    assert reference() is None
    assert context.run(who) is None


STEPS = st.tuples(st.sampled_from(["sync", "async", "close", "block", "background", "nobody"]), st.integers(0, 5))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(STEPS, max_size=30))
def test_nobody_is_named_for_another(steps):
    async def main():
        streams, async_streams, background = {}, {}, []
        for step, user in steps:
            if step == "sync":
                assert next(streams.setdefault(user, stream(user, WAYS[user % len(WAYS)]))) == user
            elif step == "async":
                assert await anext(async_streams.setdefault(user, stream_async(user, HANDED_OFF[user]))) is None
            elif step == "close":
                streams.pop(user, None)
                async_streams.pop(user, None)
            elif step == "block":
                with observer.conversation(user):
                    assert who() == user
                    assert {who_in_thread(), await HANDED_OFF[user]()} <= {user, None}
            elif step == "background":
                background.append(asyncio.create_task(HANDED_OFF[user]()))
            else:
                assert (who(), who_in_thread(), await HANDED_OFF[user]()) == (None, None, None)
        assert not any(name is not None for name in await asyncio.gather(*background))

    asyncio.run(main())
