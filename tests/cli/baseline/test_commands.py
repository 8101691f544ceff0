import json
import subprocess
import sys

from provenance.cli import main
from tests.cli.page.runs import as_log

from .runs import RELEASED, chat


def test_explain_opens_with_the_comparison_and_keeps_its_json_clean(tmp_path, capsys):
    log, page = tmp_path / "log.jsonl", tmp_path / "page.html"
    log.write_text(as_log(chat(turns=4)))
    assert main(["explain", str(log), "--baseline", RELEASED, "--html", str(page)]) == 0
    assert capsys.readouterr().out.startswith("Against the baseline, the bill fell from $0.22")
    assert "Against the baseline, the bill fell from $0.22" in page.read_text()
    assert main(["explain", str(log), "--baseline", RELEASED, "--summary", "--json"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["requests"]["value"] == 4
    assert "Against the baseline" in printed.err


def test_run_refuses_a_bad_one_before_the_program_starts(tmp_path):
    (tmp_path / "log.json").write_text("{}")
    command = [sys.executable, "-m", "provenance", "run", "--baseline", "log.json", "touch", "started"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "the baseline log.json is no summary" in done.stderr
    assert not (tmp_path / "started").exists()
