"""PRIVACY.md says of every file whether to read it. To renew its sizes: python -m tests.gate.test_reading_list"""

import ast
import gc
import re
import sys
from functools import cache
from pathlib import Path

import pytest

from provenance import Observer
from provenance.cli.audit import ways, workload
from provenance.cli.audit.bodies import FORMATS, Sample
from provenance.cli.audit.dsh import Glue
from provenance.cli.audit.markers import channels_in, respell
from provenance.cli.audit.outcome import Outcome
from provenance.cli.audit.reach import reachable
from provenance.gate import Gate
from provenance.model.observation import Observation

PACKAGE = Path(__file__).parents[2] / "provenance"
PAGE = PACKAGE.parent / "PRIVACY.md"
ROW = re.compile(r"^(\| `[^|\n]* \| )([\d,]+)( \|)", re.M)
MAKERS = {"Digest", "Joined", "DigestArray", "Name"}
EMITTERS = {"logging", "warnings", "print", "open", "sys", "os", "cache", "lru_cache", "__import__", "eval", "exec"}


def rows(text):
    """Each row's paths, and its stated lines."""
    return [(re.findall("`(.*?)`", start), int(lines.replace(",", ""))) for start, lines, _ in ROW.findall(text)]


@cache
def files_by_path():
    """A file counts for the longest path that names it."""
    found = {path: [] for paths, _ in rows(PAGE.read_text(encoding="utf-8")) for path in paths}
    for file in PACKAGE.rglob("*"):
        if file.suffix in (".py", ".mjs", ".cjs"):
            name = file.relative_to(PACKAGE).as_posix()
            covering = [path for path in found if name.startswith(path)]
            assert covering, f"PRIVACY.md does not say whether to read {name}"
            found[max(covering, key=len)].append(file)
    return found


def files_in(start):
    """Those of the row that has `start`; or of the whole table, if that is in its heading."""
    page = PAGE.read_text(encoding="utf-8")
    line = page.rindex("\n", 0, page.index(start)) + 1
    listed = rows(page[line:].split("\n" if page[line:].startswith("| `") else "\n\n")[0])
    return [file for paths, _ in listed for path in paths for file in files_by_path()[path]]


@cache
def tree(file):
    return ast.parse(file.read_text(encoding="utf-8"))


def lines_of_code(files):
    count = 0
    for file in files:
        lines = [line.strip() for line in file.read_text(encoding="utf-8").splitlines()]
        for node in ast.walk(tree(file)) if file.suffix == ".py" else ():
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                lines[node.lineno - 1 : node.end_lineno] = [""] * (node.end_lineno - node.lineno + 1)
        count += sum(bool(line) and not line.startswith(("#", "//", "/*", "* ", "*/")) for line in lines)
    return count


def size_of(paths):
    return lines_of_code(file for path in paths for file in files_by_path()[path])


def use_everything():
    """Sends the audit's markers by each way that needs no library."""
    outcome = Outcome(observers=[observer := Observer(on_finding=id, on_request=id, on_forget=id)])
    glue = Glue(outcome, names=True)
    for step in (Sample(7, "bad_request"), *map(Sample, range(5))):
        glue.request(step)
        for format in FORMATS:
            ways._observe(outcome, observer, format, step)
    glue.all_else()
    glue.ask()
    for part in (workload._conversations, workload._hostile, workload._compaction):
        part(outcome, observer)
    workload._ask(outcome)
    glue.close()
    return observer


def test_every_file_is_in_a_row_of_about_the_stated_size():
    for paths, stated in rows(PAGE.read_text(encoding="utf-8")):
        assert all(files_by_path()[path] for path in paths), paths
        assert size_of(paths) == pytest.approx(stated, rel=0.15), paths


def test_the_lists_can_be_read_in_an_afternoon():
    assert 1_000 < lines_of_code(files_in("| The core |")) <= 1_800
    assert 500 < lines_of_code(files_in("| DeepSeek Harness |")) <= 1_200


def text_behind_the_gate():
    files = files_in("never gets text |") + files_in("| For how long |") + files_in("kept of a request |")
    behind = set(map(str, files))
    entered, leaks = set(), set()

    def watch(frame, event, _):
        name = frame.f_code.co_filename
        if event == "call" and name in behind and frame.f_back.f_code.co_filename not in behind:
            entered.add(name)
            # The state's own objects hold only what earlier calls brought.
            given = [each for each in frame.f_locals.values() if ".state." not in type(each).__module__]
            leaks.update((name, frame.f_code.co_name, channel) for channel in channels_in(reachable(*given)))

    sys.setprofile(watch)
    try:
        use_everything()
    finally:
        sys.setprofile(None)
    assert len(entered) > 10
    return leaks


def test_the_files_behind_the_gate_never_get_text():
    assert text_behind_the_gate() == set()


def test_a_raw_id_would_be_seen_there(monkeypatch):
    monkeypatch.setattr("provenance.observer.branch_key", lambda name: name)
    assert {channel for _, _, channel in text_behind_the_gate()} >= {"branch"}


def test_the_files_ahead_of_the_gate_keep_and_emit_nothing():
    ahead = files_in("keep and emit nothing |")
    for file in ahead:
        nodes = list(ast.walk(tree(file)))
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        used |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
        used |= {node.name for node in nodes if isinstance(node, ast.alias)}
        assert not used & EMITTERS and not any(isinstance(node, ast.Global) for node in nodes), file

    modules = [each for each in sys.modules.copy().values() if Path(getattr(each, "__file__", None) or "") in ahead]

    def held():
        gc.collect()
        values = [value for module in modules for key, value in vars(module).items() if not key.startswith("__")]
        return {each for each in reachable(*values, classes=True) if isinstance(each, str | bytes | int)}

    use_everything()  # libraries fill tables of their own at first use
    before = held()
    respell(True)
    try:
        use_everything()
    finally:
        respell(False)
    assert len(modules) > 40 and held() - before == set() and not channels_in(before)


def test_no_record_is_changed_after_it_has_passed():
    kept = [each for each in reachable(use_everything()) if isinstance(each, Observation)]
    assert len(Gate(names=True).admit(kept)) > 20


def test_only_safety_makes_fingerprints_and_names_and_only_the_gate_stamps():
    for file in PACKAGE.rglob("*.py"):
        folder = file.relative_to(PACKAGE).parts[0]
        nodes = list(ast.walk(tree(file)))
        ours = {each.name for node in nodes if "safety" in (getattr(node, "module", "") or "") for each in node.names}
        called = {node.func.id for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)}
        assert not called & ours & MAKERS, file
        assert folder == "gate" or all(getattr(node, "attr", None) != "admitted" for node in nodes), file


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    sizes = iter([round(size_of(paths), -1) for paths, _ in rows(page)])
    PAGE.write_text(ROW.sub(lambda row: f"{row[1]}{next(sizes):,}{row[3]}", page), encoding="utf-8")
