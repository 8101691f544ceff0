"""`provenance run` on whole programs: what it reports, and what it leaves alone."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hosts.loopback import Reply
from tests.hosts.process import apps

JSON = ("--json", "summary.json")
CLOCK = "The system prompt changed"


@pytest.mark.parametrize("app", ["openai_chat", "anthropic_messages", "genai_on_aiohttp", "boto3_converse"])
def test_an_unchanged_program_has_its_clock_named(run, truthful, app):
    result = run(*JSON, sys.executable, apps.__file__, app, truthful.url, "clock")
    assert (result.returncode, result.stdout) == (0, "") and CLOCK in result.stderr
    truthful.assert_agrees(run.summary(), fault=True)
    assert "zebra" not in result.stderr + json.dumps(run.summary())


def test_openai_agents_with_a_handoff(run, truthful):
    truthful.script = lambda body: Reply("", [("transfer_to_refunds", {})]) if body["tools"] else Reply()
    result = run(*JSON, sys.executable, apps.__file__, "agents_with_handoff", truthful.url, "clock")
    assert len(truthful.sent) == 4, result.stderr
    truthful.assert_agrees(run.summary(), fault=True)


def test_arguments_streams_status_and_the_users_sitecustomize_stay(run):
    (run.folder / "site").mkdir()
    (run.folder / "site" / "sitecustomize.py").write_text("OWNER = 'user'")
    run.environment["PYTHONPATH"] = str(run.folder / "site")
    program = run.program("""
        import sitecustomize
        handlers = [str(signal.getsignal(number)) for number in range(1, 32)]
        print(sys.argv, sys.stdin.read(), sitecustomize.OWNER, sys.path, handlers, signal.pthread_sigmask(0, []))
        print(sorted({"pydantic", "httpx", "httpx2", "provenance.observer"} & set(sys.modules)))
        sys.exit(7)
    """)
    command = [*program, "--json", "--", "-h", "two words"]
    options = {"cwd": run.folder, "env": run.environment, "capture_output": True, "text": True}
    alone, observed = subprocess.run(command, input="typed", **options), run(*command, given="typed")
    assert (observed.returncode, observed.stdout) == (7, alone.stdout) and alone.returncode == 7
    assert "no model request was seen" in observed.stderr


def test_pytest_as_a_console_script_with_a_gate_and_a_page(run):
    run.program("def test_talk(): talk()", "test_app.py")
    result = run("--fail-over", "5", "--html", "page.html", Path(sys.executable).with_name("pytest"), "test_app.py")
    assert (result.returncode, "1 passed" in result.stdout) == (3, True)
    assert CLOCK in result.stderr and "--fail-over allows 5%" in result.stderr.splitlines()[-1]
    assert CLOCK in (run.folder / "page.html").read_text()


def test_a_module_passes_the_gate_with_own_prices_and_no_names(run):
    run.program("talk()")
    (run.folder / "prices.json").write_text('{"gpt-4.1": {"input": 1000000, "read": 0}}')
    result = run(*JSON, "--fail-over", "99", "--prices", "prices.json", "--no-names", "--", sys.executable, "-m", "app")
    account = run.summary()["account"]
    assert result.returncode == 0 and "gpt" not in result.stderr + json.dumps(run.summary())
    assert account["cost"]["value"] == account["promptTokens"]["value"] - account["readTokens"]["value"]


def test_a_gate_fails_if_nothing_was_seen_and_a_programs_failure_comes_first(run):
    assert run("--fail-over", "5", sys.executable, "-c", "pass").returncode == 3
    assert run("--fail-over", "5", sys.executable, "-c", "exit(9)").returncode == 9


def test_forked_spawned_and_started_children_make_one_summary(run, truthful):
    program = run.program("""
        import multiprocessing, subprocess
        if __name__ == "__main__" and sys.argv[1:]:
            talk()
        elif __name__ == "__main__":
            talk()
            for method in ("fork", "spawn"):
                child = multiprocessing.get_context(method).Process(target=talk)
                child.start()
                child.join()
            subprocess.run([sys.executable, __file__, "child"], cwd="/")
    """)
    assert run(*JSON, *program).stderr.count("Paid twice: ") == 1
    summary = run.summary()
    assert (summary["requests"]["value"], summary["conversations"]["value"]) == (12, 4)
    assert summary["account"]["promptTokens"]["value"] == sum(each.prompt for each in truthful.cache.log)


@pytest.mark.parametrize("ending", ["os._exit(0)", "os.kill(os.getpid(), 9)"])
def test_nothing_is_lost_however_a_process_ends(run, ending):
    result = run(*JSON, *run.program(f"talk(); {ending}"))
    assert run.summary()["account"]["requests"]["value"] == 3 and "provenance:" not in result.stderr


def test_nothing_is_opened_after_the_first_request_and_a_daemons_files_are_safe(run):
    program = run.program("""
        import httpx
        client = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200, json={})))
        def send(model): client.post("http://127.0.0.1/v1/messages", json={"model": model, "messages": []})
        send("a")
        opened = []
        sys.addaudithook(lambda event, arguments: event == "open" and opened.append(arguments[0]))
        send("b")
        print(opened)
        os.closerange(3, 100)
        own = [open("own", "a") for _ in range(5)]
        send("c")
    """)
    assert run(*JSON, *program).stdout == "[]\n"
    assert ((run.folder / "own").read_text(), run.summary()["requests"]["value"]) == ("", 3)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 1, "give the program"),
        (["app.py"], 127, "provenance run python app.py"),
        (["./app.py"], 126, "Permission denied"),
        (["--json", "nowhere/summary.json", "true"], 1, "cannot be written"),
        (["--json", "app.py", "true"], 1, "would overwrite"),
    ],
    ids=range(5),
)
def test_a_wrong_command_is_refused_before_anything_runs(run, arguments, status, message):
    run.program("")
    result = run(*arguments)
    assert result.returncode == status and message in result.stderr


def test_the_gate_and_the_status_outlast_closed_streams(run):
    process = run.start("--fail-over", "5", *run.program("talk()"))
    process.stderr.close()  # as `2>&1 | head` does
    assert process.wait() == 3
    command = [sys.executable, "-m", "provenance", "run", sys.executable, "-c", "exit(7)"]
    assert subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *command], env=run.environment).returncode == 7


def test_prices_are_found_after_a_change_of_folder_and_an_unknown_library_is_named(run):
    (run.folder / "prices.json").write_text('{"gpt-4.1": {"input": 1000000, "read": 0}}')
    (run.folder / "requests.py").touch()  # which cannot be hooked
    run.environment["PROVENANCE_PRICES"] = "prices.json"
    result = run(*JSON, *run.program("import requests; os.chdir('/'); talk()"))
    assert run.summary()["account"]["cost"]["value"] > 1000 and "requests could not be hooked" in result.stderr
    assert run.summary()["missing"]["value"] == {"connection": 1}
