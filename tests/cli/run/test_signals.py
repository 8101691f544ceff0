"""A signal reaches the program once, ends the command as it ends the program, and never costs the summary."""

import os
import signal
import subprocess
import sys

import pytest

CLOCK = "The system prompt changed"


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_the_summary_comes_after_a_fatal_signal(run, send, number):
    process = run.when_ready("talk(); ready(); time.sleep(100)")
    send(process.pid, number)
    result = run.finish(process)
    assert result.returncode == -number and CLOCK in result.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_the_programs_own_handler_runs_once(run, send, number):
    process = run.when_ready(f"""
        signal.signal({int(number)}, lambda *_: os.write(1, b"handled\\n"))
        signal.signal(signal.SIGWINCH, lambda *_: os._exit(4))
        ready()
        time.sleep(100)
    """)
    send(process.pid, number)
    assert process.stdout.readline() == "handled\n"
    os.kill(process.pid, signal.SIGWINCH)  # taken after the first signal, and after any second delivery of it
    assert (process.stdout.read(), run.finish(process).returncode) == ("", 4)


def test_uvicorn_gives_its_summary_on_request_and_after_sigterm(run):
    process = run.when_ready("""
        import uvicorn
        async def app(scope, receive, send):
            await receive()
            talk()
            await send({"type": "lifespan.startup.complete"})
            ready()
            await receive()
            print("shut down", flush=True)
            await send({"type": "lifespan.shutdown.complete"})
        uvicorn.run(app, host="127.0.0.1", port=0, log_level="error")
    """)
    process.send_signal(signal.SIGUSR1)
    assert any(CLOCK in line for line in iter(process.stderr.readline, ""))
    process.terminate()
    assert process.stdout.read() == "shut down\n"
    assert "Paid twice: " in process.stderr.read()
    assert process.wait() == -signal.SIGTERM


def test_killing_the_command_kills_the_program(run):
    process = run.when_ready("ready(); time.sleep(100); print('survived')")
    process.kill()
    assert run.finish(process).stdout == ""  # the pipes close only when every process has ended


def test_a_program_that_is_no_python_keeps_its_default_for_a_broken_pipe(run):
    assert run("sh", "-c", "kill -PIPE $$").returncode == -signal.SIGPIPE


def test_a_program_that_leaves_the_group_still_gets_its_signals(run):
    process = run.when_ready("os.setsid(); ready(); time.sleep(20)")
    os.killpg(process.pid, signal.SIGTERM)
    assert run.finish(process).returncode == -signal.SIGTERM


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_program_that_suspends_itself_gives_the_shell_back(run, send):
    command = [sys.executable, "-m", "provenance", "run", "sh", "-c", "kill -TSTP $$; exit 7"]
    with subprocess.Popen(command, env=run.environment, process_group=0, stderr=subprocess.DEVNULL) as process:
        assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        send(process.pid, signal.SIGCONT)
        assert process.wait() == 7
