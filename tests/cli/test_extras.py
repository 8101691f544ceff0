import sys

from provenance.cli.explain.cassette import load_cassette
from provenance.cli.extras import how_to_install
from provenance.cli.money import NO_PRICES


def test_a_hint_keeps_the_usual_extras_which_uv_would_remove():
    assert 'uv tool install ".[dsh,html,logs,prices]"' in how_to_install("dsh")


def test_the_hints_serve_both_ways_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    for hint in (load_cassette(b"interactions: []"), NO_PRICES):
        assert how_to_install("logs").removesuffix(".") in hint
