"""The real host in a scratch folder, with no key and no outside network."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from .. import CommandError
from .model import Reply, ScriptedModel

_OUTSIDE = ("session-telemetry-otel", "tool-web")  # rows that would reach other hosts


class Stage(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.home, self.workspace = folder / "home", folder / "workspace"
        self.profile = self.home / ".dsh" / "profiles" / "sdk"
        (self.workspace / ".git").mkdir(parents=True, exist_ok=True)  # marks the project's root
        self.profile.parent.mkdir(parents=True, exist_ok=True)
        self.environment = {"HOME": str(self.home), "USERPROFILE": str(self.home), "DSH_HOME": str(self.home / ".dsh")}
        self.environment |= {"DSH_TELEMETRY_MODE": "DISABLED", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        self.model = self.enter_context(ScriptedModel())
        self.callback(self.model.shutdown)

    def write(self, path: str, text: str) -> None:
        (self.workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (self.workspace / path).write_text(text, encoding="utf-8")

    def install(self, *flags: str) -> None:
        command = [sys.executable, "-m", "provenance", "dsh", "install", *flags]
        environment = os.environ | {"DSH_HOME": self.environment["DSH_HOME"]}
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        if result.returncode:
            raise CommandError(result.stderr.strip().removeprefix("provenance: "))

    def start(self, model: str, patches: list[Any] | None = None, driver: str = "driver.mjs", **options: Any) -> None:
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(60)
        folder = self.profile / "driver"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "package.json").write_text("{}")
        shutil.copy(Path(__file__).with_name("driver.mjs"), folder)
        row = {"id": "driver", "name": f"./{driver}", "config": {"port": listener.getsockname()[1]}}
        rows = [*({"id": name, "disabled": True} for name in _OUTSIDE), *(patches or ()), {"insert": [row]}]
        (folder / "patch.yml").write_text(json.dumps(rows))
        self.harness = import_module("deepseek_harness").DeepSeekHarness(
            dsh_home=self.environment["DSH_HOME"],
            cwd=str(self.workspace),
            env=self.environment,
            model=model,
            base_url=self.model.url,
            api_key="unused",
            patches=(str(folder / "patch.yml"),),
            **options,
        )
        self.enter_context(self.harness)
        connection = self.enter_context(listener.accept()[0])
        connection.settimeout(120)
        self._driver = self.enter_context(connection.makefile("rw", encoding="utf-8"))

    def say(self, text: str, *replies: Reply, session: str = "main") -> Any:
        """One turn, in which the model gives these replies and then says that it is done."""
        self.model.script(session, *replies)
        return self.harness.run(text, session_id=session)

    def act(self, action: str, **arguments: object) -> Any:
        print(json.dumps({"action": action, **arguments}), file=self._driver, flush=True)
        reply = json.loads(self._driver.readline() or '{"error": "it has stopped"}')
        if "error" in reply:
            raise CommandError(f"the host could not run {action}: {reply['error']}")
        return reply.get("value")

    def command(self, line: str, session: str = "main") -> str:
        return str(self.act("command", session=session, line=line))
