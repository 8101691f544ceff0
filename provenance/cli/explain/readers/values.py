"""Takes values out of a record, in which any field may be missing or of the wrong type."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from ....formats.request import LazyList
from ..records import parse_lazily, parse_leniently

_LATEST = 1e11  # the year 5138 in seconds, and 1973 in milliseconds


def mapping(value: object, *path: str) -> dict[str, Any]:
    """The object under these keys, or an empty one."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def first(members: dict[str, Any], *keys: str) -> Any:
    """For a value that tools or their versions give different names."""
    return next((members[key] for key in keys if members.get(key) not in (None, "")), None)


def below(attributes: dict[str, Any], prefix: str) -> dict[str, Any]:
    """A span's attributes that start with the prefix, without it."""
    return {key.removeprefix(prefix): value for key, value in attributes.items() if key.startswith(prefix)}


def sequence(value: object) -> Sequence[Any]:
    return value if isinstance(value, list | LazyList) else ()


def text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def number(value: object) -> float:
    """NaN for anything else."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return math.nan
    try:
        result = float(value)
    except (ValueError, OverflowError):
        return math.nan
    return result if math.isfinite(result) else math.nan


def parsed(value: object) -> Any:
    """JSON that was logged as a string, as data; None if it is not JSON. Other values stay as they are."""
    if not isinstance(value, str | bytes):
        return value
    try:
        # Half of an emoji cannot be encoded, and its escape is the one that JSON uses.
        content = value if isinstance(value, bytes) else value.encode(errors="backslashreplace")
        return parse_leniently(content, parse_lazily)
    except ValueError:
        return None


def seconds(value: object) -> float:
    """From seconds, milliseconds, microseconds or nanoseconds since 1970, or a date in ISO's or HTTP's form; or NaN."""
    count = number(value)
    if math.isnan(count):
        return _date(value) if isinstance(value, str) else math.nan
    for unit in (1, 1e3, 1e6, 1e9):
        if abs(count) < _LATEST * unit:
            return count / unit
    return math.nan


def _date(value: str) -> float:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            date = parse(value.strip().removesuffix(" UTC"))
            return date.replace(tzinfo=date.tzinfo or UTC).timestamp()  # local time would jump twice a year
        except (ValueError, OverflowError, IndexError, TypeError):
            continue
    return math.nan


def header(headers: object, name: str) -> str | None:
    """From an object, whose values may be lists, or from a list of names and values."""
    if not headers:
        return None
    pairs = [*mapping(headers).items(), *map(_pair, sequence(headers))]
    found = [value for key, value in pairs if isinstance(key, str) and key.lower() == name]
    values = [each for value in found for each in (value if isinstance(value, list) else [value])]
    texts = [each.decode("latin-1") if isinstance(each, bytes) else each for each in values]  # botocore's are bytes
    return ",".join(each for each in texts if isinstance(each, str)) or None


def _pair(item: object) -> tuple[object, object]:
    if isinstance(item, list) and len(item) == 2:
        return item[0], item[1]
    return mapping(item).get("name"), mapping(item).get("value")
