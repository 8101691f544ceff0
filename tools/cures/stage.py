"""Installs a framework, and runs a program on it in a scratch home, with dummy keys and only loopback within reach."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

from tests.heavy import only_loopback
from tests.simulator.texts import written

PROGRAMS = Path(__file__).with_name("programs")
PACKAGES = {
    "anthropic": "anthropic==2.25.0",
    "openai": "openai==3.77.0",
    "litellm": "litellm==1.115.1",
    "langchain": "langchain==1.7.1 langchain-anthropic langchain-openai",
    "pydantic-ai": "pydantic-ai-slim[anthropic,openai]==2.85.0",
    "openai-agents": "openai-agents[litellm]==0.30.0",
    "smolagents": "smolagents[litellm,openai]==1.26.0",
    "google-adk": "google-adk==2.17.1 anthropic litellm",
    "agno": "agno==3.1.10 anthropic openai sqlalchemy",
    "crewai": "crewai[anthropic,litellm]==1.15.44",
    "dspy": "dspy==3.5.1",
    "llamaindex": "llama-index-core==0.14.26 llama-index-llms-anthropic llama-index-llms-openai anthropic<1",
    "aider": "aider-chat==0.86.2",
    "ai-sdk": "ai@6.0.347 @ai-sdk/anthropic@3 @ai-sdk/openai-compatible@2 zod",
}
# No telemetry, and no look-up of prices, versions, beta flags, tokenizers or credentials.
_OFFLINE = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # DSPy reads it too
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_RUST": "false",  # its Rust client would pass by the guard
    "LITELLM_MODE": "PRODUCTION",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OTEL_SDK_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "AGNO_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_TRACKING": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "CREWAI_TESTING": "true",  # or a first run collects traces to upload
    "AIDER_ANALYTICS": "false",
    "AIDER_CHECK_UPDATE": "false",
    "AIDER_SHOW_RELEASE_NOTES": "false",
}
# `provenance run` has a socket file of its own, in the scratch folder. It may reach that through a link.
_PYTHON_GUARD = """
import sys

def guard(event, arguments):
    address = arguments[1] if event in WITH_SOCKET else None
    is_file = isinstance(address, str) and os.path.isabs(address)
    is_ours = is_file and os.path.realpath(address).startswith(os.path.realpath(os.environ["TMPDIR"]) + os.sep)
    if not is_ours and not (event in WITH_SOCKET and address is None):
        end_unless_loopback(event, arguments)

sys.addaudithook(guard)
"""
_NODE_GUARD = """
require("node:diagnostics_channel").subscribe("undici:client:beforeConnect", ({ connectParams }) => {
  if (connectParams.hostname !== "127.0.0.1") process.exit(99);
});
"""


def install(name, environments):
    """Needs uv, and npm for the AI SDK. An environment that is there is used as it is."""
    folder, packages = environments / name, PACKAGES[name].split()
    if folder.exists():
        return
    try:
        if name == "ai-sdk":
            subprocess.run(["npm", "install", "--no-audit", "--no-fund", "--prefix", folder, *packages], check=True)
        else:
            subprocess.run(["uv", "venv", "-q", "--python", "3.11", folder], check=True)
            subprocess.run(["uv", "pip", "install", "-q", "--python", folder / "bin/python", *packages], check=True)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def prepare(scratch, environment, url, shape="chat"):
    """Fills `scratch/work`, in which the program is to run, and gives the variables to run it with."""
    for name in ("work", "guard", "tmp", "home/.aider/caches"):
        (scratch / name).mkdir(parents=True, exist_ok=True)
    (scratch / "guard/sitecustomize.py").write_text(Path(only_loopback.__file__).read_text() + _PYTHON_GUARD)
    (scratch / "guard/guard.cjs").write_text(_NODE_GUARD)
    # Unless it has a fresh list of prices, aider fetches one.
    (scratch / "home/.aider/caches/model_prices_and_context_window.json").write_text('{"none": {}}')
    (scratch / "work/shop.json").write_text(json.dumps(_shop(shape)))
    shutil.copy(PROGRAMS / "shop.py", scratch / "work")
    if (environment / "node_modules").exists() and not (scratch / "work/node_modules").exists():
        (scratch / "work/node_modules").symlink_to(environment / "node_modules")
    return _OFFLINE | {
        "PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(scratch / "home"),
        "TMPDIR": str(scratch / "tmp"),
        "LANG": "C.UTF-8",
        "PYTHONPATH": str(scratch / "guard"),
        "NODE_OPTIONS": f"--require {scratch / 'guard/guard.cjs'}",
        "MODEL_URL": url,
        **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), "dummy"),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"), url),
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{url}/v1"),
    }


def _shop(shape):
    """A "chat" is one conversation of six questions, and a "batch" six conversations of one."""
    rng = random.Random(0)
    questions = [written(rng, "prose", 300) for _ in range(6)]
    return {
        "policy": written(rng, "prose", 9_000),
        "record": written(rng, "json", 900),
        "conversations": [questions] if shape == "chat" else [[question] for question in questions],
    }


def program_of(name):
    return next(PROGRAMS.glob(f"on_{name.replace('-', '_')}.*"))


def run(name, environment, scratch, model, *, variant="claude", shape="chat", source=None, under=()):
    """Runs the framework's program, or `source` in its place. `under` is a command to run it with."""
    variables, program = prepare(scratch, environment, model.url, shape), program_of(name)
    app = f"app{program.suffix}"
    (scratch / "work" / app).write_text(source or program.read_text())
    command = [*under, "node" if program.suffix == ".mjs" else "python", app, variant]
    return subprocess.run(
        command, cwd=scratch / "work", env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
