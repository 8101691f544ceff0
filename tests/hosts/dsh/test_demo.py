import os
import re
import subprocess
import sys


def test_the_demo_ends_on_the_account_of_the_whole_session(tmp_path):
    command = [sys.executable, "-m", "provenance", "demo"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Nothing changed" in said and "tool results" in said.partition("> /provenance origins")[2]
    last = said.rpartition("> /provenance\n")[2]
    assert re.search(r"Plugin \S+: \d+% of prompt tokens were paid twice", last)
    for expected in ("app:clock", "Do: ", "deploy was added", "dropped", "1 of 2 edited", "freed"):
        assert expected in last


def test_the_host_answers_in_the_locales_chinese(tmp_path):
    command = [sys.executable, "-m", "provenance", "demo"]
    environment = os.environ | {"PROVENANCE_LANG": "", "LC_ALL": "zh_CN.UTF-8", "PYTHONUTF8": "1"}
    said = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True).stdout.decode()
    answers = [part.partition("\n")[2].partition("\n[")[0] for part in said.split("> /provenance")[1:]]
    assert len(answers) == 6 and all(re.search("[一-龥]", answer) for answer in answers)
    assert "对策：" in answers[-1] and not re.search(r"\b(the|of|was|were)\b", said)
