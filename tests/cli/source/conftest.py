import pytest

from provenance import Observer
from provenance.cli.source.files import Program
from provenance.cli.source.finder import Finder
from provenance.report.account_text import costly_rows

from ...simulator import PrefixCache


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files, by their paths from the working folder."""
    monkeypatch.chdir(tmp_path)

    def write_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write_files


@pytest.fixture
def hints(tmp_path, write):
    """The lines under the dearest cause, or under the finding of this `kind`. With `loaded`, as `run` has them."""

    def lines(files, bodies, *, loaded=None, stack=(), runtime="python", kind=None):
        write(files)
        frames = [(str(tmp_path / name), line) for name, line in stack]
        running = [str(tmp_path / name) for name in loaded or ()], frames, None if loaded is None else runtime
        finder, cache = Finder(), PrefixCache()
        observer = Observer(on_request=finder.count)
        for at, body in enumerate(bodies):
            call = observer.observe("c", body, "openai-chat", at=at * 10)
            finder.see(call, body, "openai-chat", Program([str(tmp_path)], *running))
            call.usage(cache.serve(body, at * 10))
        summary = observer.summary()
        if kind:
            return finder.lines(next(each.value for each in summary.findings if each.value.kind == kind))
        return finder.lines(costly_rows(summary.account)[0])

    return lines
