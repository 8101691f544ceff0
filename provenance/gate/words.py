"""The fixed words: the only plain strings that pass the gate.

They are gathered once, when the package is imported. No request has been seen by then, so none can be a user's text.
"""

from types import ModuleType
from typing import Literal, get_args, get_origin

from ..analysis.providers import ROWS
from ..compaction import limits as caps
from ..formats import FORMATS, dsh
from ..formats.request import SOURCES
from ..formats.table import VOCABULARY
from ..model import cache_rules, change, compaction, evidence, message, usage
from ..reduce.settings import FLAG_WORDS, SETTINGS
from ..safety.names import WITHHELD

NOT_AUDITED = evidence.Unavailable(source=compaction.AUDIT_SOURCE, note="Not audited.")

_PAST_A_CAP = {
    "characters": [caps.MAX_CHARACTERS],
    "characters to search": [caps.MAX_SEARCHED],
    "characters of summary": [caps.MAX_SUMMARY],
    "candidate values": [caps.MAX_CANDIDATES, 2 * caps.MAX_CANDIDATES],
    "levels of nesting": [caps.MAX_DEPTH],
    "blocks and items": [caps.MAX_PARTS],
    "typed statements": [caps.MAX_STATEMENTS],
}
_NOTES_ON_AUDITS = [
    *(f"Not audited: more than {cap:,} {what}." for what, each in _PAST_A_CAP.items() for cap in each),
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
