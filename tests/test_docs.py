import json
import re
import tomllib
from pathlib import Path
from typing import get_args

import jsonschema
import pytest

from provenance import Observer, Report
from provenance.cli import main
from provenance.model.change import Cause, Detail, Kind, Origin
from provenance.model.kinds import CAUSES, DETAILS, KINDS
from provenance.report.schema import Summary
from provenance.safety.limits import Reason

from .builders.bodies import body, usage

ROOT = Path(__file__).parents[1]
MODELS = {"report": Report, "summary": Summary}
SCHEMAS = {
    name: {"$schema": "https://json-schema.org/draft/2020-12/schema"} | model.model_json_schema(mode="serialization")
    for name, model in MODELS.items()
}


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def quoted(name):
    return set(re.findall(r"`(\w+)`", page(name)))


@pytest.mark.parametrize("name", MODELS)
def test_the_published_schema_is_the_models(name):
    """To renew them: python -m tests.test_docs"""
    published = json.loads(page(f"docs/{name}.schema.json"))
    assert published["$defs"].keys() == SCHEMAS[name]["$defs"].keys() and published == SCHEMAS[name]
    observer = Observer()
    for request in (body("anthropic"), body("anthropic", tools=[], system="!")):
        observer.observe("c", request, "anthropic").usage(usage("anthropic", 4_000, 0))
    answer = observer.report("c") if name == "report" else observer.summary()
    jsonschema.validate(answer.model_dump(mode="json"), published)
    assert MODELS[name].model_validate_json(answer.model_dump_json()) == answer


def test_privacy_lists_every_field():
    models = [model for schema in SCHEMAS.values() for model in (schema, *schema["$defs"].values())]
    fields = {name for model in models for name in model.get("properties", ())}
    assert len(fields) > 90 and fields - quoted("docs/reference/fields.md") == set()


def test_every_fixed_word_is_explained():
    assert {*get_args(Kind), *get_args(Detail), *get_args(Reason)} - quoted("docs/reference/findings.md") == set()
    assert set(get_args(Cause)) - quoted("docs/reference/cache.md") == set()
    assert set(get_args(Origin)) - quoted("docs/reference/origins.md") == set()


@pytest.mark.parametrize(
    ("words", "table", "name"), [(Kind, KINDS, "findings"), (Detail, DETAILS, "findings"), (Cause, CAUSES, "cache")]
)
def test_the_docs_give_the_cures_of_the_tables(words, table, name):
    assert table.keys() == set(get_args(words))
    lines = page(f"docs/reference/{name}.md").lower().splitlines()
    for word, row in table.items():
        if row.cure and word not in ("cache_missed", "not_observed"):
            assert any(
                line.startswith(f"| `{word}` |") and line.endswith(f"| {row.cure.lower()[:-1]} |") for line in lines
            )


@pytest.mark.parametrize("name", ["docs/reference/api.md", "docs/ci.md"])
def test_examples_print_what_they_say(name, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", page(name), re.S)
    exec(code, {})
    assert capsys.readouterr().out.splitlines()[0] == re.search(r"print\(.*  # (.*)", code)[1]


@pytest.mark.parametrize(
    ("command", "name"),
    [("run", "run"), ("explain", "logs"), ("dsh install", "dsh"), ("dsh history", "dsh")],
)
def test_every_option_is_in_the_reference(command, name, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    options = set(re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.M))
    assert options and options <= set(re.findall(r"`(--[\w-]+)", page(f"docs/reference/{name}.md")))


def test_the_reference_lists_its_pages():
    listed = set(re.findall(r"\]\(([\w-]+\.md)\)", page("docs/reference/README.md")))
    assert {path.name for path in ROOT.glob("docs/reference/*.md")} == listed | {"README.md"}


def test_the_source_names_only_pages_that_exist():
    sources = [path for folder in ("provenance", "bench", "tools") for path in ROOT.glob(f"{folder}/**/*.py")]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", page(path))}
    assert {name for name in named if not (ROOT / name).exists()} == {"docs/refunds.md"}  # the demo's agent writes it


def test_one_version_is_given():
    version = tomllib.loads(page("pyproject.toml"))["project"]["version"]
    assert json.loads(page("provenance/hosts/dsh/package.json"))["version"] == version
    assert re.search(r"^## (.*)", page("CHANGELOG.md"), re.M)[1] == version


def test_links_lead_somewhere():
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target, anchor in re.findall(r"\]\((?!https:)([\w./-]*)#?([\w-]*)\)", page(path)):
            assert (path.parent / target).exists(), (path.name, target)
            if not anchor:
                continue
            text = page(path.parent / target if target else path)
            titles = {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"# (.*)", text)}
            assert anchor in titles, (path.name, target, anchor)


if __name__ == "__main__":
    for name, schema in SCHEMAS.items():
        (ROOT / f"docs/{name}.schema.json").write_text(json.dumps(schema, indent=1) + "\n")
