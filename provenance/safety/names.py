"""Names are the only strings of the user's that a report may show, and only in the usual form of their kind.

A name must match its kind's form, and then not look like a place, an address, a person's number or a random string.
"""

import re
import unicodedata

from .randomness import looks_random

WITHHELD = "<withheld>"
MAX_LENGTH = 128
_MAX_WIDE = 16  # Chinese needs no spaces, so only its length tells a sentence from a name

_WORD = r"[A-Za-z0-9_][A-Za-z0-9_.+-]*+"
NAME = re.compile(rf"{_WORD}(?::{_WORD})*+")  # tools, skills, providers, owners, prompt sections
PLUGIN = re.compile(rf"(?:@{_WORD}/)?{_WORD}(?::{_WORD})*+")  # also an npm package with its scope
_ROUTER = r"(?:openrouter|@cf|@hf|huggingface|together_ai|deepinfra|groq|nvidia_nim)/"
MODEL = re.compile(rf"(?:{_ROUTER})?(?:{_WORD}/)?{_WORD}(?::{_WORD})?(?:@(?:\d++|latest|default)|\[\d+[km]\])?")

# How well-known credentials start. This finds those that are too short, or too much like words, to look random.
CREDENTIALS = tuple(
    """sk- sk_ pk_ rk_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox hf_ whsec_ AKIA AIza eyJ ya29.
    pypi-""".split()
)
_WORDS = r"(?=hf_|[prs]k_|pypi-)[a-z]++(?:[_-][a-z]{1,14}\d?)++$"  # tools start so too: hf_model_search_v2
_CREDENTIAL = re.compile(rf"(?:^|[/:])(?!{_WORDS})(?i:{'|'.join(map(re.escape, CREDENTIALS))})(?=.*\d|.{{16}})")
_PLACE = re.compile(
    r"""
      (?:^|/)(?:arn|ft|file|https?|mailto|[a-z]): | (?:^|[./:])ft-[a-z]*\d      # an ARN, fine-tune, URL or drive
    | ^(?:tunedModels|accounts|projects|home|Users|tmp|secrets|checkpoints?|outputs?)/
    | \.(?:gguf|ggml|bin|safetensors|pt|pth|ckpt|onnx|llamafile|md|txt|py|js|ts|json|ya?ml|csv|pdf|env|pem|docx?|xlsx?)$
    | \.[a-z]{2,}(?:/|:\d{2,5}$) | \.(?:com|net|org|io|cn|internal)$ | ^localhost\b                        # a host
    """,
    re.VERBOSE | re.IGNORECASE,
)

# Tool names allow no dot or colon, so programs write addresses with _ or - in their place.
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_HEX = "[0-9a-f]"
_ADDRESS = re.compile(
    rf"""
      (?<!\d){_OCTET}([._-]){_OCTET}\1{_OCTET}\1{_OCTET}(?!\d|[bk]\b)               # IPv4, but not gemma-1-1-2-9b
    | (?<![0-9a-z]){_HEX}{{1,4}}([:_-])(?:{_HEX}{{1,4}}\2){{4,}}{_HEX}{{2,4}}(?![0-9a-z])  # IPv6 in full, or a MAC
    | (?<![0-9])(?:200[1-3]|2[4-9a-c]{_HEX}{{2}}|fe80|f[cd]{_HEX}{{2}})([_-])
      (?:{_HEX}{{1,4}}\3)*+\3{_HEX}{{1,4}}(?![0-9a-z])                               # IPv6 with its zeros left out
    | {_HEX}{{8}}(?:[_-]{_HEX}{{4}}){{3}} | {_HEX}{{16}}                                  # a UUID, or a hash
    """,
    re.VERBOSE | re.IGNORECASE,
)

_MONTH, _DAY = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_RELEASE_DATE = re.compile(rf"(?<!\d)20[23]\d([_-]?){_MONTH}\1{_DAY}(?!\d)")
_NUMBER = re.compile(r"\d{2,}(?:[._-]\d{2,})*")
_DIGIT = re.compile(r"\d")


class Name(str):
    """One that may be shown. Only this file makes them, which is how the gate tells one from text."""

    __slots__ = ()


def _is_private(name: str) -> bool:
    if _PLACE.search(name) or _CREDENTIAL.search(name):
        return True
    undated = _RELEASE_DATE.sub("on", name)
    if _DIGIT.search(undated) and (_ADDRESS.search(undated) or _has_personal_number(undated)):
        return True
    return looks_random(undated)


def _has_personal_number(name: str) -> bool:
    """Card, account, phone and identity numbers have seven digits in a row, or nine in groups of two or more."""
    for number in _NUMBER.findall(name):
        groups = [len(group) for group in re.split("[._-]", number)]
        if max(groups) >= 7 or sum(groups) >= 9:
            return True
    return False


def safe_name(name: object, allowed: bool, form: re.Pattern[str] = NAME) -> str:
    """The name itself, or `<withheld>`."""
    if allowed and type(name) is str and len(name) <= MAX_LENGTH and form.fullmatch(name) and not _is_private(name):
        return Name(name)  # a copy, so that nothing of the request is referred to
    return WITHHELD


def safe_in_any_script(name: object, allowed: bool, form: re.Pattern[str] = NAME) -> str:
    """For what a plugin declares: its own name, and those of its sections. The rules see each foreign letter as `_`."""
    if type(name) is not str or name.isascii() or len(name) > MAX_LENGTH:
        return safe_name(name, allowed, form)
    stand_in = "".join("_" if not char.isascii() and unicodedata.category(char)[0] in "LM" else char for char in name)
    is_sentence = sum(unicodedata.east_asian_width(char) == "W" for char in name) > _MAX_WIDE
    hides_private = any(map(_is_private, re.findall(r"[!-~]++", name)))
    if is_sentence or hides_private or safe_name(stand_in, allowed, form) == WITHHELD:
        return WITHHELD
    return Name(name)
