import os
import sys

import pytest

from provenance import Observer
from provenance.cli import CommandError, page
from provenance.cli.page.recorder import Recorder


def test_the_check_changes_nothing(tmp_path):
    (tmp_path / "old.html").write_text("old")
    (tmp_path / "link.html").symlink_to(tmp_path / "target.html")
    for name in ("old.html", "new.html", "link.html", "no-suffix"):
        page.check(str(tmp_path / name))
    assert sorted(os.listdir(tmp_path)) == ["link.html", "old.html"]
    assert (tmp_path / "old.html").read_text() == "old"


@pytest.mark.parametrize("name", ["missing/page.html", ".", "log.jsonl/page.html", "x" * 300])
def test_a_file_that_cannot_be_written_is_refused_with_the_cure(tmp_path, name):
    (tmp_path / "log.jsonl").write_text("{}")
    path = str(tmp_path / name)
    with pytest.raises(CommandError, match="give --html another file"):
        page.check(path)
    with pytest.raises(CommandError, match="give --html another file"):
        page.write_page(path, Observer().summary(), Recorder())


def test_a_log_is_not_overwritten(tmp_path):
    (tmp_path / "log.jsonl").write_text("{}")
    with pytest.raises(CommandError, match="would overwrite"):
        page.check(str(tmp_path / "log.jsonl"))


def test_an_empty_name_is_refused():
    with pytest.raises(CommandError, match="needs the name of a file"):
        page.check("")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "drawsvg", None)
    with pytest.raises(CommandError, match=r'extra `html`.*uv tool install "\.\[html,logs,prices]".*pip install'):
        page.check(str(tmp_path / "page.html"))
