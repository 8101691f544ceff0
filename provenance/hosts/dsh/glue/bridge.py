"""The first code to run in the host's Python. It moves all work to one thread that has a large stack.

The host's foreign calls run on a stack too small for Python's own recursion limit.
"""

import _thread
import gc
import sys
from _queue import Empty, SimpleQueue

_START_SECONDS = 30
_CALL_SECONDS = 2
_requests: "SimpleQueue[str]" = SimpleQueue()
_replies: "SimpleQueue[str]" = SimpleQueue()
_seconds = _START_SECONDS
_late = False  # the thread had not answered the last call in time


def call(text: str) -> str:
    """A string in, a string out. The first is the installation's record; the rest go to `plugin.handle`."""
    global _late, _seconds
    if _late:
        if _replies.empty():
            return '{"failed": "busy"}'
        _replies.get()  # nobody waits for that one any more
        _late = False
    seconds = _seconds
    _seconds = _CALL_SECONDS  # only the first call, which imports the package, may take long
    _requests.put(text)
    try:
        return _replies.get(timeout=seconds)
    except Empty:
        _late = True
        return '{"late": true}'


def _work() -> None:
    try:
        gc.disable()  # what loading makes stays for good, so no collection need go through it, now or later
        import json
        import os

        record = json.loads(_requests.get())
        sys.path += record["paths"]
        # Only this interpreter's copy: it drops the host's secrets.
        os.environ = record["environment"]  # noqa: B003
        from provenance.hosts.dsh.plugin import handle, start

        hello = start(record["protocol"])
        gc.freeze()
        gc.enable()
        _replies.put(hello)
    except BaseException as error:
        _replies.put(f'{{"off": "the package could not be imported ({type(error).__name__})"}}')
        return
    while True:
        try:
            _replies.put(handle(_requests.get()))
        except BaseException:
            _replies.put('{"failed": "error"}')


if __name__ == "__main__":
    sys.stdin = sys.stdout = sys.stderr = None  # the host's own protocol may run on these
    _thread.stack_size(64 * 1024 * 1024)
    _thread.start_new_thread(_work, ())
