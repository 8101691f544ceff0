"""The variables that make each Python and Node of the program load the hook."""

import json
import os

from ...hosts.hook.sent import ENDINGS, HEADERS, PARTS
from .inside.children import as_executed, runtime_of
from .inside.protocol import BOOT, MAX_FRAMES, MAX_PAYLOAD, NODE_HOOK, PATIENCE, SET_ASIDE, VARIABLE

RULES = f"{VARIABLE}_RULES"  # what the Node hook shares with the Python one


def hooked(command: list[str], address: str) -> tuple[list[str], dict[str, str]]:
    """The command to start, and its environment."""
    environment = dict(os.environ)
    _put_first(environment, VARIABLE, address, "\n")
    _put_first(environment, "PYTHONPATH", BOOT, os.pathsep)
    _put_first(environment, "NODE_OPTIONS", f"--require {json.dumps(NODE_HOOK, ensure_ascii=False)}", " ")
    limits = {"largest": MAX_PAYLOAD, "frames": MAX_FRAMES, "patience": PATIENCE}
    environment[RULES] = json.dumps({"endings": ENDINGS, "parts": PARTS, "headers": HEADERS, **limits})

    whole = as_executed(command, environment)
    if runtime_of(whole[0]) == "python" and whole[1:2] == ["-E"]:
        return [whole[0], *whole[2:]], _as_if_ignored(environment)
    return command, environment


def _put_first(environment: dict[str, str], name: str, value: str, separator: str) -> None:
    environment[name] = separator.join(filter(None, [value, environment.get(name)]))


def _as_if_ignored(environment: dict[str, str]) -> dict[str, str]:
    """pipx's scripts start Python with -E, which ignores its variables, ours too.

    In place of that option, the others are hidden until Python has started. Its children get them as they were.
    """
    hidden = {SET_ASIDE + name if name.startswith("PYTHON") else name: value for name, value in environment.items()}
    return hidden | {"PYTHONPATH": BOOT}
