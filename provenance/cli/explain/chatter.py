"""Tells a program's other output from a request that is damaged, in a log that holds both.

In a file of records alone, any line that cannot be read is an error. In a program's log most lines are like that, so
only those with a request's keys are.
"""

import re

_LOG_LINE = re.compile(rb'^[^{"\n]{0,200}?(?:\b(?:DEBUG|INFO|WARNING|WARN|ERROR)\b|\d\d:\d\d:\d\d)', re.MULTILINE)
_HISTORY = re.compile(rb"""["'](?:messages|contents)\\*+["']: ?\[|"(?:gen_ai|llm)\.""")
_MODEL = re.compile(rb"""["']model\\*+["']:""")
_PROMPT = re.compile(rb"""["'](?:request|input|system|instructions|tools)\\*+["']:""")


def is_in(head: bytes) -> bool:
    """Whether some line starts with a level or a time."""
    return _LOG_LINE.search(head) is not None


def fits(line: bytes) -> bool:
    return bool(line) and not _HISTORY.search(line) and not (_MODEL.search(line) and _PROMPT.search(line))
