"""Tool definitions in, their names, fingerprints and weights out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..model.message import Tool
from ..model.observation import Toolset
from ..safety.fingerprint import fingerprint, number_of
from ..safety.limits import MAX_TOOLS, Budget, Refused
from .data import DataSplitter, Json
from .markers import is_only_marker, marker_of, unmarked
from .reuse.names import NameFilter
from .reuse.toolset import reduce_toolset

_WRAPPERS = ("function", "custom", "toolSpec", "systemTool")  # Chat and Converse put a tool's fields one level down
_NAME_KEYS = ("name", "server_label", "mcp_server_name")
_USERS_TYPES = (None, "function", "custom", "namespace", "mcp", "mcp_toolset")
_DESCRIBED_IN_SYSTEM = ("web_search_20", "web_fetch_20")  # Anthropic's
_NO_TOOL = Tool("", identity=0, exact=b"", description=0, schema=0, prefix=None, weight=0, marks=(), in_system=False)


def reduce_tools(tools: Sequence[Any], earlier: Toolset | None, names: NameFilter, budget: Budget) -> Toolset:
    if len(tools) > MAX_TOOLS:
        raise Refused("too_many_tools")
    reduced = reduce_toolset(tools, earlier, partial(_reduce_tool, names, budget))
    if reduced is not earlier and not reduced.known.named_apart:
        _fold_markers(reduced)
    return reduced


def _fold_markers(tools: Toolset) -> None:
    """Moves each marker that stands alone, as Converse's do, onto the tool before it."""
    folded: list[Tool] = []
    for tool in tools.items:
        if tool.identity:
            folded.append(tool)
        elif folded and tool.marks:
            folded[-1] = replace(folded[-1], marks=(replace(tool.marks[0], weight=folded[-1].weight),))
    tools.items = folded
    tools.marked = tuple([index for index, tool in enumerate(folded) if tool.marks])


def _reduce_tool(names: NameFilter, budget: Budget, given: Any) -> Tool:
    if type(given) is not dict:
        raise Refused("malformed")
    mark = marker_of(given)
    if is_only_marker(given):
        return replace(_NO_TOOL, marks=(mark,) if mark else ())
    wrapper = next((key for key in _WRAPPERS if type(given.get(key)) is dict), None)
    tool = own = unmarked(given)
    if wrapper:
        mark = mark or marker_of(given[wrapper])
        own = tool[wrapper] = unmarked(given[wrapper])
    name = next(filter(None, map(own.get, _NAME_KEYS)), tool.get("type"))

    splitter = DataSplitter(budget)
    content = splitter.data(tool, 0)
    exact = fingerprint((content, splitter.key_order))
    description = (content[wrapper] if wrapper else content).pop("description", None)
    prefix: bytes | None = exact
    if _is_hidden(tool):
        prefix = None
    elif _is_deferred(tool) or _is_deferred(own) or tool.get("type") == "namespace":
        splitter = DataSplitter(budget)
        prefix = fingerprint((splitter.data([name, own.get("description"), _loaded(tool)], 0), splitter.key_order))
    weight = splitter.take_weight() if prefix else 0
    if mark:
        mark.weight = weight
    return Tool(
        name=names.safe(name),
        identity=number_of(DataSplitter(budget).data(name, 0)),
        exact=exact,
        description=number_of(description),
        schema=number_of(content),
        prefix=prefix,
        weight=weight,
        marks=(mark,) if mark else (),
        in_system=_is_in_system(tool),
        is_providers=wrapper == "systemTool" or tool.get("type") not in _USERS_TYPES,
    )


def _is_hidden(tool: Json) -> bool:
    """Of a tool that is loaded on demand, Anthropic shows nothing, and OpenAI its name and description."""
    if _is_in_system(tool):
        return True
    is_openais = "input_schema" not in tool and tool.get("type") in ("function", "custom", "mcp")
    return _is_deferred(tool) and not is_openais


def _is_in_system(tool: Json) -> bool:
    kind = tool.get("type")
    return type(kind) is str and kind.startswith(_DESCRIBED_IN_SYSTEM) and "name" in tool


def _is_deferred(tool: object) -> bool:
    return type(tool) is dict and tool.get("defer_loading") is True


def _loaded(namespace: Json) -> object:
    tools = namespace.get("tools")
    if type(tools) is not list:
        return tools
    return [tool for tool in tools if not _is_deferred(tool)]
