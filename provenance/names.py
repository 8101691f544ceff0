"""Names are the only strings of the user's that a report may show, and only in the usual form of their kind."""

import re

WITHHELD = "<withheld>"
MAX_LENGTH = 128

_WORD = r"[A-Za-z0-9_][A-Za-z0-9_.+-]*+"
NAME = re.compile(rf"{_WORD}(?::{_WORD})*+")  # tools, skills, providers, owners, prompt sections
MODEL = re.compile(rf"(?:{_WORD}/)?{_WORD}(?::{_WORD})?(?:@(?:\d++|latest|default))?")
_PRIVATE = re.compile(
    r"""
      ^(?:arn|ft|file|https?|mailto|[a-z]):                                  # an ARN, fine-tune, URL or drive
    | [.:]ft- | ^ft-
    | ^(?:tunedModels|accounts|projects|home|Users|tmp|checkpoints?|outputs?)/
    | \.(?:gguf|ggml|bin|safetensors|pt|pth|ckpt|onnx|llamafile|md|txt|py|js|ts|json|ya?ml|csv|pdf|env|pem)$
    | \.(?:com|net|org|io|cn|internal|local)(?:[:/]|$) | ^localhost | ^\d+\.\d+\.\d+\.\d+     # a host
    | (?:^|[/:])(?:sk-|gh[pousr]_|github_pat_|xox[abp]-|hf_[a-z0-9]{20}|AKIA|AIza|eyJ) | [0-9a-f]{32}  # a credential
    """,
    re.VERBOSE | re.IGNORECASE,
)


def shown(name: object, allowed: bool, form: re.Pattern[str] = NAME) -> str:
    """The name itself, or `<withheld>`."""
    if allowed and type(name) is str and len(name) <= MAX_LENGTH and form.fullmatch(name) and not _PRIVATE.search(name):
        return name.encode().decode()  # a copy, so that nothing of the request is referred to
    return WITHHELD
