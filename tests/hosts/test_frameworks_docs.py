"""Runs the examples in docs/reference/frameworks.md."""

import re
from pathlib import Path

import pytest

EXAMPLES = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/reference/frameworks.md").read_text(), re.DOTALL
)


@pytest.mark.parametrize("example", EXAMPLES, ids=["langchain", "pydantic-ai", "inspect"])
def test_an_example_prints_what_its_last_comment_says(example, model, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_BASE", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    exec(example, {"__name__": "example"})
    assert example.rpartition("  # ")[2].strip() in capsys.readouterr().out
