"""The way from a hook to the command: what crosses, to whom, and that the program goes on whatever the command does."""

import os
import signal
import socket
import stat
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from provenance.cli.run.environment import hooked
from provenance.cli.run.inside.protocol import END, MAX_PAYLOAD, START, opening
from provenance.cli.run.listener import Cutter, Listener

from .conftest import AGENT, BARE, GATE, JSON, NODE_AGENT, needs_node

PROGRAMS = [[BARE, AGENT], pytest.param(["node", NODE_AGENT, "fetch"], marks=needs_node)]


@pytest.fixture
def listener():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        made = Listener(folder)
        yield made
        made.close()


def start(run, command, address):
    command, environment = hooked(command, address)
    environment["MODEL_URL"] = run.environment["MODEL_URL"]
    return subprocess.Popen(command, env=environment, cwd=run.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def all_sent_to(server):
    received = b""
    server.setblocking(False)
    with suppress(BlockingIOError):
        while True:
            with server.accept()[0] as connection, connection.makefile("rb") as file:
                received += file.read()
    return received


@pytest.mark.parametrize("command", PROGRAMS)
def test_the_body_crosses_and_no_key_or_query(run, truthful, listener, command):
    start(run, command, listener.address).communicate()
    received = all_sent_to(listener.server)
    assert all(body in received for body in truthful.sent) and len(truthful.sent) == 3
    assert b"secret-" not in received


@pytest.mark.parametrize("command", PROGRAMS)
def test_a_socket_in_the_commands_place_gets_nothing(run, truthful, listener, command):
    listener.close()
    os.unlink(listener.path)
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(listener.path)
        other.listen()
        process = start(run, command, listener.address)
        process.communicate()
        assert (process.returncode, len(truthful.sent), all_sent_to(other)) == (0, 3, b"")


def test_a_program_that_would_die_of_sigpipe_outlives_the_command(run, truthful, listener):
    code = "signal.signal(signal.SIGPIPE, signal.SIG_DFL); agent.ask(); ready(); input(); agent.main()"
    process = start(run, run.program(code), listener.address)
    process.stdout.readline()
    listener.server.accept()[0].close()
    process.communicate(b"\n")
    assert (process.returncode, len(truthful.sent), all_sent_to(listener.server)) == (0, 4, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_command_has_only_a_private_local_socket_and_no_file(run):
    process = run.start(*run.program("agent.main(); print(os.environ['PROVENANCE_RUN'], flush=True); input()"))
    folder = Path(process.stdout.readline().strip().split(" ", 1)[1]).parent
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700 and [path.is_socket() for path in folder.iterdir()] == [True]
    opened = [os.path.realpath(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
    inodes = {name.partition("socket:[")[2].rstrip("]") for name in opened if "socket:[" in name}
    assert inodes and inodes <= set(Path("/proc/net/unix").read_text().split())
    run.finish(process, "\n")
    assert not folder.exists()


def test_a_stopped_command_costs_only_copies_and_each_is_counted(run):
    code = """
        import httpx
        client = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(500)))
        def send(text): client.post("http://127.0.0.1/v1/messages", json=dict(messages=[dict(content=text)]))
        ready()
        input()
        for _ in range(4):
            send("x" * 9_000_000)
        ready()
        input()
        time.sleep(0.5)
        agent.ask()
    """
    process = run.when_ready(code, *JSON, *GATE)
    process.send_signal(signal.SIGSTOP)
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGCONT)
    result = run.finish(process, "\n")
    assert result.returncode == 3 and "were dropped" in result.stderr
    summary = run.summary()
    assert summary["missing"]["value"]["record"] >= 4 and summary["requests"]["value"] <= 1


def test_mocked_clocks_are_not_used_up(run):
    program = run.program("""
        from unittest import mock
        with mock.patch("time.monotonic") as monotonic, mock.patch("time.time") as wall:
            with mock.patch("os.getcwd") as folder:
                agent.ask()
        print(monotonic.called, wall.called, folder.called)
    """)
    assert (run(*JSON, *program).stdout, run.summary()["requests"]["value"]) == ("False False False\n", 1)


def message(number):
    payload = b"\xff" * number + b"body"
    return opening(("chunk", 1, number), len(payload)) + payload + END


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.one_of(
        st.binary(min_size=1).filter(lambda junk: START not in junk),
        st.integers(1, len(message(9)) - 1).map(lambda size: message(9)[:size]),
        st.just(opening(("chunk", 1, 9), MAX_PAYLOAD + 1) + b"x" * 99),
        st.just(opening(("chunk", "no time"), 0) + END),
    ),
    st.integers(1, 200),
)
def test_a_bad_message_costs_only_itself(bad, size):
    data = message(1) + bad + message(2) + message(3)
    connection = Cutter(1)
    pieces = [data[at : at + size] for at in range(0, len(data), size)] + [b""]
    found = [(each.kind, *each.fields) for piece in pieces for each in connection.take(memoryview(piece))]
    assert found == [("chunk", "1"), ("garbled",), ("chunk", "2"), ("chunk", "3"), ("closed",)]


@pytest.mark.parametrize(
    ("head", "count"), [(("request", 1, "too few fields"), 1), (("dropped", 1, 10**13), 10**6)], ids=range(2)
)
def test_a_message_that_makes_no_sense_is_counted(run, head, count):
    program = run.program(f"""
        import socket
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(os.environ["PROVENANCE_RUN"].split(" ", 1)[1])
            connection.sendall({opening(head, 0) + END!r})
        agent.ask()
    """)
    assert run(*JSON, *GATE, *program).returncode == 3
    assert (run.summary()["missing"]["value"], run.summary()["requests"]["value"]) == ({"record": count}, 1)
