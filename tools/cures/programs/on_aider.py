"""Makes a small repository, and chats about it with the `aider` command."""

import subprocess
from pathlib import Path

from shop import CLAUDE, CONVERSATIONS, POLICY, VARIANT

Path("repository").mkdir()
names = [f"part_{number}.py" for number in range(12)]
for number, name in enumerate(names):
    steps = "".join(f"def step_{number}_{n}(order):\n    return step_{n}_{number}(order)\n\n" for n in range(12))
    Path("repository", name).write_text(steps)
Path("repository/policy.py").write_text(f'POLICY = """{POLICY}"""\n')
if VARIANT == "reminder":
    Path("repository/.aider.model.settings.yml").write_text(
        "- {name: openai/gpt-4.1, edit_format: diff, reminder: sys}"
    )
for step in ("init -q", "config user.name test", "config user.email test@example.invalid", "add .", "commit -qm Start"):
    subprocess.run(["git", *step.split()], cwd="repository", check=True)

command = [
    *f"aider --model {CLAUDE if VARIANT == 'claude' else 'openai/gpt-4.1'}".split(),
    *"--yes-always --no-gitignore --no-pretty --no-fancy-input --no-show-model-warnings --no-detect-urls".split(),
    *([] if VARIANT in ("claude", "stream") else ["--no-stream"]),
    *(["--no-auto-lint", "--file", "part_0.py"] if VARIANT == "edits" else []),
    *["--map-tokens", "2048" if VARIANT == "map" else "0"],
    *["--file", "policy.py"],
    # aider
]
for questions in CONVERSATIONS:
    lines = [" ".join(text.split()) for text in questions]
    if VARIANT == "map":  # a file that joins the chat leaves the map
        lines = [f"/add {name}\n{line}" for name, line in zip(names, lines, strict=False)]
    subprocess.run(command, input="\n".join([*lines, "/exit\n"]), text=True, cwd="repository", check=True)
