"""Reads the gettext catalogue, once, and chooses the language. The .po file is read as it is, so none can go stale."""

import gettext
import json
import os
import re
from functools import cache, cached_property
from pkgutil import get_data

from ..model import language

# The first that is set decides. After our own come the locale's, in POSIX's order.
VARIABLES = ("PROVENANCE_LANG", "LC_ALL", "LC_MESSAGES", "LANG")
_ENTRY = re.compile(r'^msgid ((?:".*"\r?\n)+)msgstr ((?:".*"\r?\n)+)', re.MULTILINE)


class Sentences(gettext.NullTranslations):
    def __init__(self, po: bytes) -> None:
        super().__init__()
        self._po = po

    @cached_property
    def entries(self) -> dict[str, str]:
        return {_unquoted(source): _unquoted(target) for source, target in _ENTRY.findall(self._po.decode())}

    def gettext(self, message: str) -> str:
        return (message and self.entries.get(message)) or message  # the empty id holds the file's header


def _unquoted(lines: str) -> str:
    return "".join(map(json.loads, lines.splitlines()))


def is_chinese() -> bool:
    return next(filter(None, map(os.environ.get, VARIABLES)), "").lower().startswith("zh")


@cache
def install() -> Sentences:
    """Called as the package, a command or a host's plugin starts, so that no file is opened while observing."""
    chinese = Sentences(get_data(__name__, "zh.po") or b"")
    language.use(lambda sentence: chinese.gettext(sentence) if is_chinese() else sentence)
    return chinese
