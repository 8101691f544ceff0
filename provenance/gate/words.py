"""The fixed words: the only plain strings that pass the gate.

They are gathered once, when the package is imported. No request has been seen by then, so none can be a user's text.
"""

from types import ModuleType
from typing import Literal, get_args, get_origin

from ..analysis.providers import ROWS
from ..formats import FORMATS, dsh
from ..formats.request import SOURCES
from ..formats.table import VOCABULARY
from ..model import cache_rules, change, compaction, evidence, message, usage
from ..reduce.settings import FLAG_WORDS, SETTINGS
from ..safety.names import WITHHELD

NOT_AUDITED = evidence.Unavailable(source=compaction.AUDIT_SOURCE, note="Not audited.")

# As `compaction/limits.py` has them. That folder is slow to import, and most programs never need it.
_PAST_A_CAP = [
    *("16,000,000 characters", "5,000,000 characters to search", "200,000 characters of summary"),
    *("60,000 candidate values", "120,000 candidate values", "20,000 typed statements"),
    *("64 levels of nesting", "150,000 blocks and items"),
]
_NOTES_ON_AUDITS = [
    *(f"Not audited: more than {what}." for what in _PAST_A_CAP),
    *(f"Not audited: the {what} has no readable text." for what in ("history", "summary")),
    "Not audited: reading the input raised an exception.",
    "The summary was not shown with what it replaced.",
    "The messages left the state. A checkpointer may still hold them.",
    NOT_AUDITED.note,
    compaction.AUDIT_SOURCE,
    compaction.AT_INDEX,
    compaction.AT_LOG_EVENT,
    compaction.AT_POSITION,
]


def _literals(*modules: ModuleType) -> list[str]:
    types = [value for module in modules for value in vars(module).values() if get_origin(value) is Literal]
    return [word for each in types for word in get_args(each)]


WORDS = frozenset(
    [
        *_literals(cache_rules, change, compaction, evidence, message, usage),
        *("", WITHHELD, "Unavailable", "dsh", "plugin", "compaction", "anthropic-beta"),
        *SOURCES,
        *FORMATS,
        *SETTINGS,
        *VOCABULARY.flags,
        *FLAG_WORDS,
        *(word for row in ROWS for word in (row.name, *row.invalidates)),
        *(key for keys in dsh._PROJECTIONS.values() for key in keys),
        *_NOTES_ON_AUDITS,
    ]
)
