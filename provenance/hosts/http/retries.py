"""Reads the headers in which a client counts its attempts, for live requests and for logged ones."""

import re
from collections.abc import Callable

_NOT_ZERO = re.compile(r"\s*0*[1-9]")
_LATER_AWS_ATTEMPT = re.compile(r"attempt=0*(?:[2-9]|1\d)")


def is_retry(header: Callable[[str], str | None]) -> bool:
    """Whether the client says that it has sent this request before. `header` takes a name in lower case."""
    count = header("x-stainless-retry-count")  # OpenAI's and Anthropic's libraries
    if count:
        return _NOT_ZERO.match(count) is not None
    return _LATER_AWS_ATTEMPT.search(header("amz-sdk-request") or "") is not None
