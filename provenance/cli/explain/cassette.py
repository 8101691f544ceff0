"""Loads a VCR cassette, which is YAML and so cannot be streamed."""

from typing import Any

from ..extras import how_to_install

MAX_BYTES = 64_000_000
_MAX_DEPTH = 100


def load_cassette(content: bytes) -> dict[str, Any] | str:
    """The document, or what is wrong with it."""
    try:
        import yaml
    except ImportError:
        return f"YAML needs the extra `logs`. {how_to_install('logs').removesuffix('.')}"
    if len(content) > MAX_BYTES:
        return f"YAML of more than {MAX_BYTES // 1_000_000} MB cannot be read"

    loader = _loader(yaml)
    try:
        if _too_deep(yaml, content, loader):
            return "nested too deeply"
        document = yaml.load(content, loader)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:  # any, for a bad scalar
        mark = getattr(error, "problem_mark", None)  # the error's own message quotes the file
        return f"not valid YAML, at line {mark.line + 1}" if mark else "not valid YAML"
    if isinstance(document, dict) and isinstance(document.get("interactions"), list):
        return {"interactions": document["interactions"]}
    return 'YAML, but not a VCR cassette: it has no "interactions"'


def _loader(yaml: Any) -> Any:
    """The safe loader, without merge keys, which can take exponential time. Python objects load as null."""
    safe = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    loader: Any = type("CassetteLoader", (safe,), {"flatten_mapping": lambda *_: None})
    for name in ("str", "unicode"):
        loader.add_constructor(f"tag:yaml.org,2002:python/{name}", safe.construct_scalar)
    loader.add_multi_constructor("tag:yaml.org,2002:python/", lambda *_: None)
    return loader


def _too_deep(yaml: Any, content: bytes, loader: Any) -> bool:
    """The C loader recurses with no limit, and would crash. Its events come without recursion."""
    depth = 0
    for event in yaml.parse(content, loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            return True
    return False
