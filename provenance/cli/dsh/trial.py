"""Boots the user's own profile once. The host says what it loaded, so nothing here reads its YAML."""

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .bundle import GLUE, write_json
from .host import failure, run_dsh
from .profile import BUNDLE, Profile

# Rows that would start work or send data on their own. A patch for a row that the profile lacks is ignored.
_HELD = ("headless-startup", "headless-runner", "schedule", "session-telemetry-otel", "tool-web")
_UNSEEN = (
    {"id": "webserver", "config": {"host": "127.0.0.1", "port": 0}},  # the user's own host may hold the usual port
    {"id": "web-runtime", "config": {"openBrowser": False, "printUrl": False}},
)
_PREFIX = "trial: "


@dataclass(frozen=True)
class Boot:
    modules: list[str]  # of the enabled rows
    app: str  # sdk, headless, acp, or other
    enabled: bool  # our own row
    off: str | None = None  # why the plugin does not work, if it does not


def boot(profile: Profile, what_if_not: str) -> Boot:
    """Raises `what_if_not` with the host's own error, unless the profile boots."""
    with tempfile.TemporaryDirectory() as scratch:
        finished = run_dsh(profile.home, f"--profile={profile.name}", f"--patch={_write_overlay(Path(scratch))}")
    reports = [line for line in finished.stdout.splitlines() if line.startswith(_PREFIX)]
    if not reports or finished.returncode:
        raise failure(what_if_not, finished)
    return Boot(**json.loads(reports[-1].removeprefix(_PREFIX)))


def _write_overlay(folder: Path) -> Path:
    for source in (Path(__file__).with_name("trial.mjs"), GLUE / "apps.mjs"):
        shutil.copy(source, folder)
    row = {"id": f"{BUNDLE}-trial", "name": (folder / "trial.mjs").as_uri(), "config": {"held": _HELD}}
    held = [{"id": name, "disabled": True} for name in _HELD]
    write_json(folder / "patch.yml", [*held, *_UNSEEN, {"insert": [row]}])
    return folder / "patch.yml"
