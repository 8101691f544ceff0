import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from provenance import Observer
from provenance.cli import CommandError, baseline

from .runs import RELEASED
from .test_comparison import tool_loop

SAVED = Path(RELEASED).read_text()


def read(tmp_path, content, names=True):
    file = tmp_path / "before.json"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return baseline.read(str(file), names=names)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_may_be_saved_as_windows_does(tmp_path, encoding):
    pretty = json.dumps(json.loads(SAVED), indent=2).replace("\n", "\r\n")
    assert read(tmp_path, pretty.encode(encoding)) == read(tmp_path, SAVED)


def test_fields_of_a_later_version_are_passed_over(tmp_path):
    assert read(tmp_path, SAVED.replace('"tokens":', '"later":1,"tokens":')) == read(tmp_path, SAVED)


BAD = {
    "It is empty": " \n",
    "not one JSON value: see line 2": '{"messages": []}\n{"messages": []}',
    "not one JSON value: see line 1": SAVED[:900],
    "not UTF-8": b"\x1f\x8b\x08\x08\xff",
    "JSON of another kind": '{"messages": []}',
    "reports of single conversations": f"[{Observer().report('a').model_dump_json()}]",
    "counts no request": Observer().summary().model_dump_json(),
    "`schemaVersion` is damaged, or is that of another version": SAVED.replace('Version":3', 'Version":4'),
    "`account` is damaged": SAVED.replace('"readTokens"', '"read"'),
    "do not add up": SAVED.replace("242416", "0"),
    "no count or cost can be": SAVED.replace("0.222944", "NaN"),
    "a number that no count": SAVED.replace("242416", "9" * 5_000),
    "nested too deeply": "[" * 200_000,
    "larger than 8 MB": SAVED + " " * (8 << 20),
}


@pytest.mark.parametrize("why", BAD)
def test_what_is_no_summary_is_refused_with_the_cause_and_the_cure(tmp_path, why):
    with pytest.raises(CommandError, match=f"before.json is no summary.*{why}.*Save one with"):
        read(tmp_path, BAD[why])


@pytest.mark.parametrize("name", ["missing.json", "."])
def test_a_file_that_cannot_be_read_is_refused(tmp_path, name):
    with pytest.raises(CommandError, match="cannot be read"):
        baseline.read(str(tmp_path / name), names=True)


def test_its_names_pass_the_filter_again(tmp_path):
    now, saved = tool_loop("read", model="gpt-5"), tool_loop("read", "search").model_dump_json()
    shown = baseline.text(read(tmp_path, saved), now)
    assert "search" in shown
    assert "gpt-4.1" in shown
    for name in ("search", "gpt-4.1"):
        assert name not in baseline.text(read(tmp_path, saved, names=False), now)
        for other in ("\\u001b[2Jplanted", "/home/planted/a.py"):
            assert "planted" not in baseline.text(read(tmp_path, saved.replace(name, other)), now)


def places(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in items:
        yield value, key
        yield from places(inner)


@pytest.fixture(scope="module")
def today():
    return tool_loop("read", "search")


@settings(max_examples=150)
@given(st.integers(0, 999), st.sampled_from([0, -1, 10**17, 0.5, None, "", "a", [], {}]))
def test_a_damaged_value_is_refused_or_compared(tmp_path_factory, today, at, value):
    data = today.model_dump(mode="json")
    every = list(places(data))
    holder, key = every[at % len(every)]
    holder[key] = value
    try:
        text = baseline.text(read(tmp_path_factory.getbasetemp(), json.dumps(data)), today)
    except CommandError as error:
        text = str(error)
    assert "baseline" in text
