"""The real host, with what the tests need on top of the demo's stage."""

import json
import shutil
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

from provenance.cli.demo.model import ToolCall
from provenance.cli.demo.stage import Stage
from provenance.model.kinds import KINDS

VERSION = version("deepseek-harness-sdk")
CURRENT = VERSION.startswith("0.2")
MODELS = ["deepseek-flash", "deepseek-v4-flash"]
PYTHON = "(await globalThis[Symbol.for('context-provenance.python')])"


ADVISORY = [kind for kind, row in KINDS.items() if row.advisory]
NO_TITLES = {"id": "session-title-llm", "disabled": True}


@cache
def _installed(profile, flags):
    """One real install of each kind serves every test, as each takes two boots of the host."""
    scratch = tempfile.TemporaryDirectory()
    with Stage(Path(scratch.name), profile) as stage:
        # The pip builds of 0.1 cannot import this row, so their `web` and `headless` do not boot with it.
        (stage.home / ".dsh" / "cordis.patch.yml").write_text(json.dumps([NO_TITLES]))
        said = stage.install(*flags)
    return scratch, stage.profile, said


class Host(Stage):
    session = "main"

    def install(self, *flags):
        _, installed, self.said = _installed(self.profile.name, flags)
        shutil.copytree(installed / "node_modules" / "context-provenance", self.plugin.parent, dirs_exist_ok=True)
        shutil.copy(installed / "package.json", self.profile)
        return self

    @property
    def plugin(self):
        return self.profile / "node_modules" / "context-provenance" / "plugin"

    @property
    def pid(self):
        return self.harness.client._proc.pid

    def add_driver(self, entry=None):
        patch = super().add_driver("scripting.mjs")
        shutil.copy(Path(__file__).with_name("scripting.mjs"), self.profile / "driver")
        return patch

    def start(self, model=MODELS[1], patches=(), **options):
        super().start(model, list(patches), request_timeout_seconds=60, **options)
        return self

    def turn(self, *replies, text="Go on."):
        result = self.say(text, *replies, session=self.session)
        assert result.finish_reason == "completed", result.events[-3:]
        return result

    def run(self, code):
        return self.act("run", code=code, session=self.session)

    def slash(self, line="/provenance"):
        return self.command(line, self.session)

    def sent(self, route=None):
        return [body for each, body in self.model.requests if each == (route or self.session) and body.get("tools")]

    def ask(self, method="report", **given):
        """Has the model call the inspect tool, and returns the text that it is then sent."""
        query = {"platform": "host", "provider": "ContextProvenance", "method": method}
        self.turn(ToolCall("cordis_inspect_query", query | ({"input": given} if given else {})), text="What changed?")
        return tool_results(self.sent()[-1])[-1]

    def report(self, method="report", **given):
        return json.loads(self.ask(method, **given))["data"]

    def query(self, method, **given):
        """Asks the inspect service directly, for answers too long for the host to pass on whole."""
        asked = f"'host', 'ContextProvenance', '{method}', {json.dumps(given)}, agent, new AbortController().signal"
        return self.run(f"return ctx.get('cordisInspect').query({asked})")

    def reload(self):
        entry = "[...ctx.get('loader').entries()].find((each) => each.options.id === 'context-provenance')"
        self.run(f"await {entry}.fiber.restart()")

    def findings(self):
        return [each["value"] for each in self.report(section="findings")["findings"]]

    def edit_record(self, **changes):
        path = self.plugin / "python.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def tool_results(body):
    """In either wire format."""
    blocks = [block for each in body["messages"] if isinstance(each["content"], list) for block in each["content"]]
    results = [each["content"] for each in body["messages"] if each["role"] == "tool"]
    return results + ["".join(part["text"] for part in b["content"]) for b in blocks if b["type"] == "tool_result"]


def read(path):
    return ToolCall("read", {"file_path": path})


def first_line(text):
    """It has to fit the web page."""
    line = text.splitlines()[0]
    assert len(line) <= 90, line
    return line
