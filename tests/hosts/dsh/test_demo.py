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
