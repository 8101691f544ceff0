"""Runs a Python under the hook of `provenance run`, and looks at all that crosses to the command."""

import json
import os
import socket
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from ...observer import Observer
from .bodies import Sample
from .markers import channels_in, mark
from .reach import held

# Sends one request with urllib, over a connection that is only memory, and prints each file that it opened meanwhile.
_PROGRAM = r"""
import http.client, io, json, sys, types, urllib.request
url, headers, body, answer = json.load(sys.stdin)
response = io.BytesIO(b"HTTP/1.1 200 OK\r\n\r\n" + answer.encode())

class Connection(http.client.HTTPConnection):
    def connect(self):
        self.sock = types.SimpleNamespace(sendall=len, close=int, makefile=lambda mode: response)

request = urllib.request.Request(url, body.encode(), headers)
request.timeout = None
sys.addaudithook(lambda event, arguments: event == "open" and print(arguments[0]))
with urllib.request.AbstractHTTPHandler().do_open(Connection, request) as received:
    assert received.read() == answer.encode()
"""
_SECRETS = {"run_header", "run_query", "run_environment"}


def breaches() -> Iterator[str]:
    if os.name != "posix":
        return
    from ..run.listener import Listener, private_folder

    with private_folder() as folder, closing(Listener(folder)) as listener:
        if stat.S_IMODE(os.stat(folder).st_mode) != stat.S_IRWXU:
            yield "other users can reach the socket of `run`"
        yield from _send(listener.address)
        if not all(path.is_socket() for path in Path(folder).iterdir()):
            yield "`run` left a file beside its socket"
        yield from _receive(_all_sent_to(listener.server))

        os.unlink(listener.path)
        with socket.socket(socket.AF_UNIX) as impostor:
            impostor.bind(listener.path)
            impostor.listen()
            yield from _send(listener.address)
            if _all_sent_to(impostor):
                yield "the hook of `run` wrote to a socket that had taken the command's place"


def _send(address: str) -> Iterator[str]:
    from ..run.environment import hooked
    from ..run.inside.protocol import VARIABLE

    step = Sample(0)
    url = f"http://model.invalid/v1/messages?key={mark('run_query')}"
    headers = dict.fromkeys(("authorization", "x-api-key", "cookie"), mark("run_header"))
    case = [url, headers, json.dumps(step.body()), json.dumps(step.response())]
    command, environment = hooked([sys.executable, "-P", "-c", _PROGRAM], address)
    environment |= {VARIABLE: address, "API_KEY": mark("run_environment")}  # nothing goes to a `run` around the audit
    done = subprocess.run(command, input=json.dumps(case), env=environment, capture_output=True, text=True)
    if done.returncode or done.stderr:
        yield "the hook of `run` disturbed its program"
    if done.stdout:
        yield "the hook of `run` opened a file"


def _all_sent_to(server: socket.socket) -> bytes:
    server.setblocking(False)
    received = b""
    with suppress(BlockingIOError):
        while True:
            with server.accept()[0] as connection, connection.makefile("rb") as stream:
                connection.setblocking(True)
                received += stream.read()
    return received


def _receive(data: bytes) -> Iterator[str]:
    from ..run.listener import Cutter
    from ..run.missed import Missed
    from ..run.receiver import Receiver

    for channel in channels_in([data]) & _SECRETS:
        yield f"{channel} crossed to the command"
    receiver = Receiver(Observer(), Missed())
    for message in Cutter(1).take(memoryview(data)):
        receiver.take(message)
    summary = receiver.observer.summary()
    if summary.requests.value != 1:
        yield "no request crossed to the command of `run`, so nothing could be checked"
    for channel in channels_in([*held(receiver), str(summary), summary.model_dump_json()]):
        yield f"{channel} is still held by the command of `run`, or came out"
