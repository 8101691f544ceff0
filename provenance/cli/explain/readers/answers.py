"""Takes the usage from a logged response, with the code that the HTTP hooks use.

That code is loaded only for a response that needs it, as most logs give their usage as data.
"""

import json
import re

from ....safety.guard import contained
from .values import mapping

_ERROR = re.compile(r'"error"\s*:\s*\{')
_ERROR_WITHIN = 200  # characters. An error that comes later is in an answer that had begun, and so was billed


def read_answer(response: object) -> tuple[object, object]:
    """The usage, and what the observer reads of the rest. Takes a body, a stream, or a list of a stream's events."""
    if isinstance(response, dict):
        return response.get("usage") or response.get("usageMetadata"), response
    if isinstance(response, list):
        response = "".join(f"data: {json.dumps(event, skipkeys=True, default=str)}\n\n" for event in response)
    if isinstance(response, str | bytes):
        from ....hosts.http.scan import read_response

        with contained():
            if answer := read_response(response):
                return answer.usage, answer.response
    return None, None


def problems_in(usage: object) -> list[str]:
    """A log that has been through a spreadsheet or a database may have its numbers as text."""
    is_text = any(isinstance(count, str) and count.isdigit() for count in mapping(usage).values())
    return ["the response's usage has counts that are text, not numbers, so they were left out"] if is_text else []


def is_error(response: object) -> bool:
    """Whether a body, or a stream's first event, is the provider's error."""
    if isinstance(response, dict):
        return bool(response.get("error"))
    return _ERROR.search(str(response)[:_ERROR_WITHIN]) is not None


def decompressed(content: object, encoding: str | None) -> object:
    """Some tools decompress a body and keep its header, so one that cannot be decompressed stays as it is."""
    if not (isinstance(content, bytes) and encoding):
        return content
    from ....hosts.http.decompress import decompressing

    parts: list[bytes] = []
    with contained():
        decompressing(encoding, parts.append)(content)
    return b"".join(parts) or content
