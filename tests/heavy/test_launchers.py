"""Servers, launchers and Node agents under `provenance run`. Each test is skipped unless its program is on the PATH.

pip install dspy gunicorn uvicorn celery pytest-xdist poetry uv opentelemetry-distro
npm install ai @ai-sdk/openai @qwen-code/qwen-code && export PATH="$PWD/node_modules/.bin:$PATH"
"""

import json
import os
import shutil
import socket
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from tests.cli.run.conftest import AGENT, GATE, JSON

from .test_frameworks import OFFLINE, ONLY_LOOPBACK

FILES = {
    "web.py": """
import agent
def wsgi(environment, start):
    agent.ask(int(environment["PATH_INFO"][1:]))
    start("200 OK", [])
    return []
async def asgi(scope, receive, send):
    agent.ask(int(scope["path"][1:]))
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body"})
""",
    "tasks.py": """
import agent, celery, os, time
os.makedirs("queue", exist_ok=True)
app = celery.Celery(broker="filesystem://")
app.conf.broker_transport_options = {"data_folder_in": "queue", "data_folder_out": "queue", "polling_interval": 0.1}
@app.task(name="ask")
def ask(turn): agent.ask(turn); os.mkdir(f"done{turn}")
if __name__ == "__main__":
    for turn in range(3):
        ask.delay(turn)
        while not os.path.exists(f"done{turn}"): time.sleep(0.1)
""",
    "test_agent.py": "import agent\ndef test_agent(): [agent.ask(turn) for turn in range(3)]",
    "pyproject.toml": "[tool.poetry]\npackage-mode = false",
    "on_dspy.py": f"""import sys
{ONLY_LOOPBACK}
import agent, asyncio, dspy
model = dspy.LM("openai/gpt-4.1", api_base=os.environ["MODEL_URL"] + "/v1", api_key="x", cache=False)
model(agent.RULES)
asyncio.run(model.acall(agent.RULES + " Go on."))
""",
    "sdk.mjs": """
import { createOpenAI } from '@ai-sdk/openai'
import { generateText, streamText } from 'ai'
const model = createOpenAI({ baseURL: `${process.env.MODEL_URL}/v1`, apiKey: 'x' })('gpt-4.1')
await generateText({ model, prompt: 'Hello' })
await streamText({ model, prompt: 'Go on.' }).text
""",
}
QWEN = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}


def prepare(run, program):
    """The folder of that program, which has its Python too."""
    found = shutil.which(program) or pytest.skip(f"needs {program}")
    shutil.copy(AGENT, run.folder)
    for name, text in FILES.items():
        (run.folder / name).write_text(text)
    run.environment = {name: value for name, value in run.environment.items() if "proxy" not in name.lower()}
    run.environment |= OFFLINE | {"HOME": str(run.folder), "UV_OFFLINE": "1"}
    return Path(found).parent


def assert_all_seen(run, truthful, result):
    assert truthful.sent and "provenance:" not in result.stderr, result.stderr
    assert run.summary()["account"]["promptTokens"]["value"] == sum(each.prompt for each in truthful.cache.log)


@pytest.mark.parametrize(
    ("program", "script"),
    [
        ("uv", "uv run --no-project agent.py"),
        ("poetry", "poetry run python agent.py"),
        ("opentelemetry-instrument", "opentelemetry-instrument python agent.py"),
        ("pytest", "pytest -n 2 test_agent.py"),
        ("celery", "celery -A tasks worker -c 2 --max-tasks-per-child 1 & python tasks.py; kill $!; wait"),
    ],
)
def test_a_launcher(run, truthful, program, script):
    prepare(run, program)
    assert_all_seen(run, truthful, run(*JSON, *GATE, "sh", "-c", script))
    truthful.assert_agrees(run.summary(), fault=True)


@pytest.mark.parametrize(
    "command",
    [
        "gunicorn -w 4 --max-requests 1 -b 127.0.0.1:{} web:wsgi",
        "uvicorn --workers 2 --lifespan off --port {} web:asgi",
    ],
)
def test_a_servers_workers_make_one_account(run, truthful, command):
    prepare(run, command.split()[0])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = run.start(*JSON, *command.format(port).split())
    while len(truthful.sent) < 6 and process.poll() is None:
        with suppress(OSError):
            urllib.request.urlopen(f"http://127.0.0.1:{port}/{len(truthful.sent)}").close()
        time.sleep(0.1)
    process.terminate()
    assert_all_seen(run, truthful, run.finish(process))
    assert run.summary()["conversations"]["value"] == 1


def test_dspy(run, truthful):
    prepare(run, "python")
    if os.system("python -c 'import importlib.util as u; exit(not u.find_spec(\"dspy\"))'"):
        pytest.skip("needs dspy")
    assert_all_seen(run, truthful, run(*JSON, "python", "on_dspy.py"))


def test_the_ai_sdk(run, truthful):
    (run.folder / "node_modules").symlink_to(prepare(run, "qwen").parent)
    assert_all_seen(run, truthful, run(*JSON, "node", "sdk.mjs"))


def test_qwen_code_which_bundles_its_own_undici(run, truthful):
    prepare(run, "qwen")
    (run.folder / ".qwen").mkdir()
    (run.folder / ".qwen" / "settings.json").write_text(json.dumps(QWEN))
    run.environment |= {"OPENAI_BASE_URL": f"{truthful.url}/v1", "OPENAI_API_KEY": "x", "OPENAI_MODEL": "gpt-4.1"}
    assert_all_seen(run, truthful, run(*JSON, "qwen", "--auth-type", "openai", "-p", "Hello", given=""))
