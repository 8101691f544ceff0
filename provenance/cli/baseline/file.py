"""Reads a saved summary. It may come from another version or another person, so its names are filtered again."""

import json
from functools import partial
from typing import Any

from pydantic import ValidationError

from ...report.schema import Account, Summary
from ...safety.names import MODEL, NAME, safe_name
from .. import CommandError

_MAX_MEGABYTES = 8  # a summary has under 0.2
_LARGEST_NUMBER = 1e18  # no count or cost comes near it, and sums of such numbers stay finite
_NAME_FIELDS = ("name", "names", "before", "after", "agent", "sections", "added", "removed", "dropped")
_HOW_TO_SAVE = "Save one with `provenance run --json FILE` or `provenance explain --summary --json > FILE`."


def read_summary(path: str, names: bool) -> Summary:
    try:
        with open(path, "rb") as file:
            content = file.read((_MAX_MEGABYTES << 20) + 1)
    except OSError as error:
        raise CommandError(f"the baseline {path} cannot be read ({error.strerror}). {_HOW_TO_SAVE}") from None
    try:
        return _summary(content, names)
    except ValueError as error:
        raise CommandError(f"the baseline {path} is no summary. {error} {_HOW_TO_SAVE}") from None


def _summary(content: bytes, names: bool) -> Summary:
    data = _parsed(content, names)
    first = data[0] if isinstance(data, list) and data else data
    if isinstance(first, dict) and first.get("scope") == "requesting-agent":
        raise ValueError("It has reports of single conversations.")
    if not isinstance(data, dict) or data.get("scope") != "process":
        raise ValueError("It is JSON of another kind.")
    try:
        summary = Summary.model_validate(data, extra="ignore")  # a later version may have added fields
    except ValidationError as error:
        field = error.errors()[0]["loc"][0]
        raise ValueError(f"Its field `{field}` is damaged, or is that of another version.") from None
    if not summary.requests.value:
        raise ValueError("It counts no request.")
    if isinstance(summary.account, Account) and not _adds_up(summary, summary.account):
        raise ValueError("Its counts of tokens do not add up.")
    return summary


def _parsed(content: bytes, names: bool) -> Any:
    if not content.strip():
        raise ValueError("It is empty.")
    if len(content) > _MAX_MEGABYTES << 20:
        raise ValueError(f"It is larger than {_MAX_MEGABYTES} MB.")
    hook = partial(_with_shown_names, allowed=names)
    try:
        return json.loads(content, object_hook=hook, parse_int=_whole, parse_float=_number, parse_constant=_number)
    except json.JSONDecodeError as error:
        raise ValueError(f"It is not one JSON value: see line {error.lineno}, column {error.colno}.") from None
    except UnicodeDecodeError:
        raise ValueError("It is not UTF-8 text.") from None
    except RecursionError:
        raise ValueError("It is nested too deeply.") from None


def _number(text: str) -> float:
    if not abs(float(text)) < _LARGEST_NUMBER:
        raise ValueError("It has a number that no count or cost can be.")
    return float(text)


def _whole(text: str) -> int:
    _number(text)
    return int(text)


def _with_shown_names(fields: dict[str, Any], allowed: bool) -> dict[str, Any]:
    def shown(value: Any) -> Any:
        if isinstance(value, list):
            return [shown(each) for each in value]
        if isinstance(value, str):
            return safe_name(value, allowed, NAME if NAME.fullmatch(value) else MODEL)
        return value

    fields |= {key: shown(fields[key]) for key in _NAME_FIELDS if key in fields}
    match fields:
        case {"models": {"value": dict(requests)} as models}:
            models["value"] = {shown(model): count for model, count in requests.items()}
    return fields


def _adds_up(summary: Summary, account: Account) -> bool:
    parts = [account.readTokens.value, account.newTokens.value, *(row.tokens for row in account.paidAgain.value)]
    least = min(*parts, *summary.unjudgedTokens.value.values())
    return account.requests.value > 0 and least >= 0 and 0 < sum(parts) == account.promptTokens.value
