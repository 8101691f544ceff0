"""Puts a sentence into the person's language. Only text is translated, so JSON is the same in every language.

The core opens no file and reads no variable: `provenance/translation/` does both, and hands its result to `use`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_in_english = ContextVar("in_english", default=False)
_look_up: Callable[[str], str] = str


def use(look_up: Callable[[str], str]) -> None:
    global _look_up
    _look_up = look_up


def tr(sentence: str, /, **values: object) -> str:
    """Translates it, and fills in its braces if there are values."""
    translated = sentence if _in_english.get() else _look_up(sentence)
    return translated.format_map(values) if values else translated


def trn(one: str, several: str, n: int, /, **values: object) -> str:
    """For a sentence that depends on a number, which is its `{n}`. Chinese has one form, that of `several`."""
    is_translated = tr(several) != several
    return tr(one if n == 1 and not is_translated else several, n=n, **values)


def msgid(sentence: str) -> str:
    """Marks a sentence for the catalogue where it is defined, as in a table. `tr` translates it where it is shown."""
    return sentence


@contextmanager
def english() -> Iterator[None]:
    """For sentences that go into JSON."""
    token = _in_english.set(True)
    try:
        yield
    finally:
        _in_english.reset(token)
