"""SEES TEXT, and keeps none. What each provider's requests and usage look like.

A format is one file that ends in a `Format`: where its parts stand, what its blocks are called, which URL paths take
it, and how its usage is counted. `table.py` lists them. A reader only points into the caller's data; `reduce/` does
the reading.
"""

from .anthropic import as_rounds
from .errors import failure_of
from .format import Format, Route
from .request import HostFacts, Request
from .response import response_fields
from .table import FORMATS, provider_of, read_body, recognise, route
from .tool_calls import ToolCall, as_response, by_tool, tools_called
from .unread import unread_api
from .usage import read_usage

__all__ = [
    "FORMATS",
    "Format",
    "HostFacts",
    "Request",
    "Route",
    "ToolCall",
    "as_response",
    "as_rounds",
    "by_tool",
    "failure_of",
    "provider_of",
    "read_body",
    "read_usage",
    "recognise",
    "response_fields",
    "route",
    "tools_called",
    "unread_api",
]
