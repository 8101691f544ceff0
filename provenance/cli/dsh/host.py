"""Runs the host's own executable."""

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from .. import CommandError


def run_dsh(home: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"DSH_HOME": str(home), "DSH_TELEMETRY_MODE": "DISABLED"}
    try:
        return subprocess.run(
            [*_executable(), *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=120,
        )
    except subprocess.TimeoutExpired:
        raise CommandError("dsh did not finish in two minutes. Check that it starts on its own.") from None


def enabled_rows(home: Path, profile: str) -> dict[str, str]:
    """The id and module of each top-level row that the profile does not disable, even on a condition."""
    result = run_dsh(home, f"--profile={profile}", "--dump-config")
    if result.returncode:
        command = f"dsh --profile {profile} --dump-config"
        raise CommandError(f"the host cannot read profile {profile}. To see why, run: {command}")
    rows = [
        dict(re.findall(r"^(?:  )?(id|name|disabled): '?(.*?)'?$", row, re.M)) for row in result.stdout.split("\n- ")
    ]
    return {row["id"]: row.get("name", "") for row in rows if "id" in row and row.get("disabled", "false") == "false"}


def _executable() -> list[str]:
    if find_spec("deepseek_harness_runtime"):
        return list(import_module("deepseek_harness_runtime").resolve_bundled_launch_args())
    if found := shutil.which("dsh"):
        return [found]
    raise CommandError(
        f"no dsh was found. Put it on PATH, or run: {sys.executable} -m pip install deepseek-harness-sdk==0.2.1rc2"
    )
