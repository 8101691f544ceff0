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
    """A home, a workspace and a scripted model. Leaving it stops whatever was started."""

    def __init__(self, folder: Path, profile: str = "sdk") -> None:
        super().__init__()
        self.home, self.workspace = folder / "home", folder / "workspace"
        self.profile = self.home / ".dsh" / "profiles" / profile
        (self.workspace / ".git").mkdir(parents=True, exist_ok=True)  # marks the project's root
        self.profile.parent.mkdir(parents=True, exist_ok=True)
        self.environment = {"HOME": str(self.home), "USERPROFILE": str(self.home), "DSH_HOME": str(self.home / ".dsh")}
        self.environment |= {"DSH_TELEMETRY_MODE": "DISABLED", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        self.model = self.enter_context(ScriptedModel())
        self.callback(self.model.shutdown)

    def write(self, path: str, text: str) -> None:
        (self.workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (self.workspace / path).write_text(text, encoding="utf-8")

    def install(self, *flags: str) -> str:
        """Runs the real command, and returns what it printed."""
        command = [sys.executable, "-m", "provenance", "dsh", "install", f"--profile={self.profile.name}", *flags]
        environment = os.environ | {"DSH_HOME": self.environment["DSH_HOME"]}
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        if result.returncode:
            reason, *details = result.stderr.removeprefix("provenance: ").splitlines() or ["the install failed"]
            error = CommandError(reason)
            error.__notes__ = details
            raise error
        return result.stdout

    def write_patch(self, patches: list[Any]) -> Path:
        """A patch file that also keeps the host from reaching out."""
        path = self.home / "patch.yml"
        path.write_text(json.dumps([*({"id": name, "disabled": True} for name in _OUTSIDE), *patches]))
        return path

    def add_driver(self, entry: str = "driver.mjs") -> dict[str, Any]:
        """Returns the patch that loads the driver. Call `await_driver` once the host has been started with it."""
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._listener.settimeout(60)
        folder = self.profile / "driver"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "package.json").write_text("{}")
        shutil.copy(Path(__file__).with_name("driver.mjs"), folder)
        config = {"port": self._listener.getsockname()[1]}
        return {"insert": [{"id": "driver", "name": (folder / entry).as_uri(), "config": config}]}

    def await_driver(self) -> None:
        connection = self.enter_context(self._listener.accept()[0])
        connection.settimeout(120)
        self._driver = self.enter_context(connection.makefile("rw", encoding="utf-8"))

    def start(self, model: str, patches: list[Any] | None = None, **options: Any) -> None:
        """Starts the host through its Python SDK."""
        patch = self.write_patch([*(patches or ()), self.add_driver()])
        self.harness = import_module("deepseek_harness").DeepSeekHarness(
            dsh_home=self.environment["DSH_HOME"],
            profile=self.profile.name,
            cwd=str(self.workspace),
            env=self.environment,
            model=model,
            base_url=self.model.url,
            api_key="unused",
            patches=(str(patch),),
            **options,
        )
        self.enter_context(self.harness)
        self.await_driver()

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
