"""Long sessions assembled from Python's own library, whose code and sentences nobody wrote for this audit.

Its comments stand for what a person types, its docstrings for the assistant's words, and its code is read, searched,
pasted and edited. `python -m tests.compaction.test_sessions COUNT [SEED]` prints the figures.
"""

import json
import random
import re
import statistics
import sys
import sysconfig
from collections import Counter
from pathlib import Path

from provenance.compaction import audit_compaction

SOURCES = [path for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")) if path.stat().st_size > 20_000]
CORRECTIONS = [
    ("Start it with PORT={}.", "now PORT={}"),
    ("The budget is {} for this run.", "Sorry, change the budget to {}."),
    ("Use batch_size = {} here.", "That was too slow. Set batch_size to {} and try again."),
    ("Refund order {}.", "My mistake, it's {1}, not {0}."),
    ("端口：{}", "把端口改成{}"),
]


class Session:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.history, self.edited, self.notes = [], set(), []
        for path in self.random.sample(SOURCES, 8):
            for _ in range(3):
                self.turn(f"/srv/app/lib/{path.name}", path.read_text(encoding="utf-8"))

    def say(self, role, text):
        self.history.append({"role": role, "content": text})

    def use(self, tool, output, **arguments):
        self.history.append({"role": "assistant", "tool_calls": [{"name": tool, "arguments": json.dumps(arguments)}]})
        self.say("tool", output)

    def turn(self, path, source):
        pick, lines = self.random.choice, source.split("\n")
        start = self.random.randrange(len(lines) - 80)
        old, new = "\n".join(lines[start : start + 6]), "\n".join(lines[start + 30 : start + 38])
        request = " ".join(pick(re.findall(r"(?:^ *# .*\n)+", source, re.M) or ["Go on."]).replace("#", "").split())
        answer = " ".join(pick(re.findall(r'"""(.*?)"""', source, re.S) or ["Done."]).split())
        log = "\n".join(f"12:{n}:07 INFO done elapsed_ms={self.random.randrange(999)}" for n in range(10, 16))
        self.say("user", request[:400] + pick(["", "", f"\n\n{new}", f"\n```\n{new}\n```", f"\n{log}"]))
        hits = [f"{path}:{number}:{line}" for number, line in enumerate(lines) if "def " in line]
        self.use("grep", "\n".join(hits[: pick([1, 5, 40])]), pattern="def ", output_mode="content", head_limit=40)
        self.use("bash", f"-rw-r--r-- 1 app app {len(source)} May 14 12:30 {path}", command=f"ls -l {path}")
        self.use("read", "\n".join(lines[start : start + 80]), file_path=path, offset=start, limit=80)
        self.use("edit", f"The file {path} has been updated.", file_path=path, old_string=old, new_string=new)
        self.say("assistant", answer)
        self.edited.add(path)
        self.notes += [f'- The user said: "{request[:400]}"', pick([answer[:300], f"```\n{old}\n```", log[:33]])]

    def summary(self, files):
        """It quotes every request, and some of the rest, as real summaries do."""
        return "\n".join([*self.notes, *(f"- {path.removeprefix('/srv/app/')}" for path in files)])

    def audit(self, summary):
        return audit_compaction(self.history, summary, format="openai-chat", cwd="/srv/app")


def measure(seeds):
    totals, lost, typed_lost = Counter(), [], []
    for seed in seeds:
        session = Session(seed)
        named = sorted(session.edited)[: seed % 9]
        audit = session.audit(session.summary(named))
        edited = audit.editedPaths.value
        files = set(re.findall(r"[\w-]+\.py\b", session.summary(named)))  # a quoted comment may name one too
        mentioned = sum(Path(path).name in files for path in session.edited)
        totals["edited paths counted and graded right"] += (edited.total, edited.shortened) == (8, mentioned)
        totals["with a false stale"] += audit.stale.value > 0
        lost.append(audit.recoverable.value)
        typed_lost.append(audit.userValues.value.lost)

        first, correction = CORRECTIONS[seed % len(CORRECTIONS)]
        old, new = 84_310 + seed, 97_620 + seed
        session.history.insert(11, {"role": "user", "content": first.format(old)})
        session.say("user", correction.format(*([old, new] if "{1}" in correction else [new])))
        stale = session.audit(f"{session.summary(named)}\nIt is {old}.").stale.value
        totals["planted corrections found"] += stale == audit.stale.value + 1
    return {**totals, "median lost": statistics.median(lost), "median user values lost": statistics.median(typed_lost)}


def test_long_sessions():
    figures = measure(range(15))
    assert figures["with a false stale"] == 0
    assert figures["planted corrections found"] == 15
    assert figures["edited paths counted and graded right"] == 15
    # Each version of Python has another library, and so other sessions.
    assert figures["median user values lost"] <= (2 if sys.version_info[:2] == (3, 12) else 1)


if __name__ == "__main__":
    count, start = [*map(int, sys.argv[1:]), 0][:2]
    print(json.dumps(measure(range(start, start + count)), indent=2))
