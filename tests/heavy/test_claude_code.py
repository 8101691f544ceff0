"""The real Claude Code, from claude-agent-sdk, with a scripted model: its transcripts give the account of the wire."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from ..cli.explain.logs import found
from ..hosts.loopback import Model, Reply, answers

SWITCHES = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")


def explain(*arguments, given=None):
    command = [sys.executable, "-m", "provenance", "explain", "--json", *arguments]
    return json.loads(subprocess.run(command, input=given, capture_output=True, check=True).stdout)


def seen(report):
    """Without what takes usage, which the bodies alone lack."""
    changes = [each for each in found(report) if each[0] != "cache_missed"]
    return changes, report["requests"]["current"]["messageCount"]["value"]


def test_transcripts_hold_the_requests_that_were_sent(tmp_path):
    sdk = find_spec("claude_agent_sdk") or pytest.skip("claude-agent-sdk is not installed")
    (tmp_path / "notes.txt").write_text("PRIVATE 时间 😀\n" * 200)
    read = "Read", {"file_path": str(tmp_path / "notes.txt")}
    errand = "Agent", {"description": "Look", "prompt": "An errand", "run_in_background": False}

    def script(body):
        steps = [[read]] if "An errand" in json.dumps(body["messages"][0]) else [[read, read], [errand]]
        return Reply("Next.", steps[answers(body)]) if answers(body) < len(steps) else Reply()

    model = Model()
    model.script = script
    variables = {"PATH": os.defpath, "HOME": str(tmp_path), "ANTHROPIC_API_KEY": "x", "ANTHROPIC_BASE_URL": model.url}
    variables |= dict.fromkeys(SWITCHES, "1") | {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
    command = [Path(sdk.origin).parent / "_bundled/claude", "--allowedTools=Read,Agent", "--permission-mode=default"]
    for more in ([], ["--continue"]):
        subprocess.run(
            [*command, *more, "-p", "Go on"], cwd=tmp_path, env=variables, stdin=subprocess.DEVNULL, check=True
        )
    model.stop()

    stored, sent = explain(tmp_path / ".claude/projects"), explain(given=b"\n".join(model.sent))
    assert len(stored) == 2 and list(map(seen, stored)) == list(map(seen, sent))
    assert stored[0]["account"]["requests"]["value"] == len(model.sent) == 6
