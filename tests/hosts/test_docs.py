"""Runs the examples in docs/reference/python-hosts.md, and checks what importing an adapter does."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/reference/python-hosts.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(example, model, monkeypatch, capsys):
    """A comment after a `print` is part of what it prints."""
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_BASE_URL", model.url)
        monkeypatch.setenv(f"{provider}_API_KEY", "x")
    monkeypatch.delenv("OPENAI_API_BASE", raising=False)
    names = {"__name__": "example"}
    exec(example, names)
    tests = [value() for name, value in names.items() if name.startswith("test_")]
    promised, printed = re.findall(r"print\(.*\)  # (.*)", example), capsys.readouterr().out
    assert tests or promised
    assert all(text in printed for text in promised), printed


@pytest.mark.parametrize("adapter", ["langchain", "pydantic_ai"])
def test_a_missing_framework_names_its_extra(adapter):
    code = "import sys; sys.modules.update(langchain_core=None, pydantic_ai=None)\n"
    run = subprocess.run(
        [sys.executable, "-c", f"{code}import provenance.hosts.{adapter}"], capture_output=True, text=True
    )
    assert f'pip install ".[{adapter.replace("_", "-")}]"' in run.stderr.splitlines()[-1]
