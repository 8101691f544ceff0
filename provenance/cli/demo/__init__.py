"""`provenance demo`: makes real changes in the real host, and prints what `/provenance` says.

Only the model is made up: `model.py` answers from a script, and `cache.py` counts its tokens as a prefix cache would.
The tests of this host use the same stage.
"""

import re
import tempfile
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from ...model.language import tr
from .. import CommandError
from ..extras import how_to_install
from .model import ToolCall
from .stage import Stage

_FIGURES = re.compile(r"<?\$?\d[\d.,]*| ?\[\w+]")  # and labels, which a block gives only once
_TASK = "Refund 1,249.50 for order 48213: fix apply_refund in billing/refund.py, and note it in docs/refunds.md."
_SUMMARY = "Fixed apply_refund in billing/refund.py, to refund about 1,250 for order 48213."


def demo(_: Namespace) -> int:
    if not find_spec("deepseek_harness"):
        raise CommandError(f"the demo needs DeepSeek Harness. {how_to_install('dsh')}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, Stage(Path(scratch)) as stage:
        _step(tr("[1/7] Installing the plugin in a scratch DeepSeek Harness"))
        stage.write("AGENTS.md", "Run the tests before you finish.\n")
        stage.write("billing/AGENTS.md", "Never round an amount.\n")
        stage.write("billing/refund.py", "def apply_refund(order):\n" + "    # Check the order, then pay.\n" * 120)
        stage.install()

        _step(tr("[2/7] Starting it against a scripted local model, which simulates a prompt cache"))
        stage.start("deepseek-v4-flash")
        stage.act("section", name="app:clock", text="The time is 09:15.")
        stage.say("Hello.")
        stage.say("Are you ready?")
        _ask(stage)

        _step(tr("[3/7] A clock ticks in the system prompt"))
        for minute in (16, 17, 18):
            stage.act("section", name="app:clock", text=f"The time is 09:{minute}.")
            stage.say("What time is it?")
        answer = _ask(stage)

        _step(tr("[4/7] A plugin adds a tool, and AGENTS.md is edited"))
        stage.act("tool", name="deploy", description="Deploys the service.")
        stage.write("AGENTS.md", "Run the tests and the linter before you finish.\n")
        stage.say("Can you deploy?")
        answer = _ask(stage, earlier=answer)

        _step(tr("[5/7] The agent edits files under a nested AGENTS.md, then a lossy summary replaces its history"))
        file = {"file_path": "billing/refund.py"}
        edit = ToolCall("edit", file | {"old_string": "(order)", "new_string": "(order, amount)"})
        note = ToolCall("write", {"file_path": "docs/refunds.md", "content": "Refunds are exact.\n"})
        stage.say(_TASK, ToolCall("read", file), edit, note)
        stage.say("Thanks.")
        stage.model.script("compaction", _SUMMARY)
        stage.command("/compact")
        stage.say("Go on.")
        _ask(stage, earlier=answer)

        _step(tr("[6/7] Where the tokens of the latest request come from"))
        stage.say("Read it once more.", ToolCall("read", file))
        _ask(stage, "/provenance origins")

        _step(tr("[7/7] The account of the whole session: what was paid for twice, why, and what to do"))
        _ask(stage)
    return 0


def _step(text: str) -> None:
    print(text, flush=True)


def _ask(stage: Stage, command: str = "/provenance", earlier: str = "") -> str:
    """Prints the lines that say something which the `earlier` answer did not, and returns the whole answer."""
    answer = stage.command(command)
    known = _FIGURES.sub("", earlier).splitlines()
    lines = [line for line in answer.splitlines() if _FIGURES.sub("", line) not in known]
    print(f"\n> {command}", *lines, "", sep="\n", flush=True)
    return answer
