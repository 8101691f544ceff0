"""Brings the Chinese catalogue up to date: `python -m tools.catalogue`. A new sentence gets an empty msgstr to fill in.

xgettext cannot read the page's template or know what `counted` makes, so the sentences are collected here.
"""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from provenance import translation
from provenance.cli.cures.table import CURES
from provenance.cli.page.colours import LABELS
from provenance.cli.run.missed import SENTENCES
from provenance.model import kinds

PACKAGE = Path(translation.__file__).parents[1]
CATALOGUE = PACKAGE / "translation" / "zh.po"
_HEADER = r"""# Simplified Chinese, translated by a model. `python -m tools.catalogue` adds and removes sentences.
msgid ""
msgstr ""
"Language: zh_CN\n"
"Content-Type: text/plain; charset=UTF-8\n"
"""
_ARGUMENT = {"tr": 0, "msgid": 0, "trn": 1, "counted": 1}  # that is looked up
_IN_A_TEMPLATE = re.compile(r'\btr\(\s*"([^"]*)"')


def sentences() -> dict[str, str]:
    """Each sentence that is marked for translation, with the first file that has it."""
    found: dict[str, str] = {}
    for path in sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.html")]):
        source = path.read_text(encoding="utf-8")
        for sentence in _IN_A_TEMPLATE.findall(source) if path.suffix == ".html" else _in_python(source, path):
            found.setdefault(sentence, path.relative_to(PACKAGE).as_posix())
    found |= dict.fromkeys(LABELS.values(), "cli/page/colours.py")
    found |= {cure.text: "cli/cures/table.py" for cure in CURES}  # these tables build their sentences
    return found | dict.fromkeys(SENTENCES.values(), "cli/run/missed.py")


def _in_python(source: str, path: Path) -> Iterator[str]:
    if path.samefile(kinds.__file__):  # its tables hold nothing but sentences, so they are not marked
        for table in (kinds.KINDS, kinds.DETAILS, kinds.CAUSES, kinds.PATTERNS, kinds.VARIANTS):
            for words in table.values():
                yield from filter(None, (words.sentence, words.cure, words.several))
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda each: (each.lineno, each.col_offset)):
        name = getattr(call.func, "id", "")
        if name not in _ARGUMENT or isinstance(call.args[0], ast.Starred) or len(call.args) <= _ARGUMENT[name]:
            continue
        given = call.args[_ARGUMENT[name]]
        if isinstance(given, ast.Constant):
            yield f"{{n:,}} {given.value!s}s" if name == "counted" else str(given.value)
        elif path.name != "phrases.py" and _has_a_literal(given):
            raise ValueError(f"{path}:{call.lineno}: {name} takes one literal sentence, or one that msgid marked")


def _has_a_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.IfExp):
        return _has_a_literal(node.body) or _has_a_literal(node.orelse)
    return isinstance(node, ast.JoinedStr | ast.BinOp | ast.Constant)


def write(translated: Mapping[str, str]) -> None:
    entries = [
        f"#: {file}\nmsgid {_quoted(sentence)}\nmsgstr {_quoted(translated.get(sentence, ''))}\n"
        for sentence, file in sentences().items()
    ]
    CATALOGUE.write_text("\n".join([_HEADER, *entries]), encoding="utf-8")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


if __name__ == "__main__":
    write(translation.install().entries)
