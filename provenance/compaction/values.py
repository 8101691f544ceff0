"""Finds paths, numbers and identifiers in prepared text. Each distinct word is looked at once."""

import re
from itertools import chain, filterfalse
from typing import Literal

from ..safety.names import CREDENTIALS
from . import words
from .limits import MAX_CANDIDATES, MAX_SEARCHED, check
from .text import CALL, PATHLIKE, detach, split

ValueKind = Literal["paths", "numbers", "identifiers"]
Values = dict[str, ValueKind]
MAX_LENGTH, MAX_WORDS = 260, 6  # of one value
MAX_WORD_LENGTH = 1000  # a longer word is encoded data

NUMBER = (  # a time, thousands or plain digits; then any decimals, the rest of a date or version, and an exponent
    r"(?:[0-9]{1,2}+(?::[0-5][0-9]){1,2}+(?![0-9])|[0-9]{1,3}+(?:,[0-9]{3}(?![0-9]))++|[0-9]++)"
    r"(?:(?:[-./]|e-)[0-9]++)*+"
)
TERM = re.compile(  # a UUID or a hash
    r"(?=[0-9a-f]{7})([0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}|(?![0-9]++[a-f]?\b)(?=[a-f]{0,9}+[0-9])[0-9a-f]{7,40}+)\b"
    rf"|[vV]?({NUMBER})(?:T(?=[0-9])|\w*+)"  # a number, less its unit
    rf"|((?:(?<![\w-])--)?[A-Za-z_]\w*+(?:(?:[-.]|::)\w++)*+{CALL}?)",  # a name or an option
    re.ASCII,
)
RATIO = re.compile(r"[0-9][/-][0-9]|24/7")
CHINESE_DATE = re.compile(r"[0-9]{4}年[0-9]{1,2}月[0-9]{1,2}[日号](?![\w-]{0,20}+\.[a-z])")

CODE_SPAN = re.compile(r"`([^`\n]{1,260}+)`")
CODE_LIKE = re.compile(rf"[_{CALL}]|[a-z][0-9]*+[A-Z]|[A-Z]{{2}}[a-z]{{3}}|\w\w(?:\.|::)[A-Za-z]\w|^--\w")
SERIAL = re.compile(r"[A-Z]-[0-9]{2}|[A-Za-z][0-9]{4}")
HYPHENS_AND_DIGITS = re.compile(r"(?=.*[0-9])[a-z0-9]++(?:-[a-z0-9]++)++")  # eu-west-1, unlike "read-only"
PRODUCT = re.compile(r"[A-Z][A-Za-z]{1,12}[a-z](?:SQL|DB|SSL|SSH|VPN|JDK|JS|OS|AI|ML|MQ|CI|CD|GL)|OpenAPI")
RANDOM = re.compile(r"(?=.{24})(?=.*[A-Z])(?>.*?[0-9][A-Za-z]){3}")  # a key, or base64
TELLING = re.compile(r"([!-`{-~](?<![.,](?= ))[^ ]*+)")  # any ASCII but small letters and a sentence's punctuation
URL = re.compile(r"://[!#-&*-;=?-Z_a-z~]*+")
ADDRESS_OR_CREDENTIAL = re.compile(
    rf"(?:{'|'.join(CREDENTIALS)})(?=.{{8}})(?:(?<=-)|[a-z_-]*+[0-9A-Z])"
    r"|[^:@]*+.*?(?:://|(?<=\w)@[\w-]{1,63}+\.[A-Za-z])"
)

DOTFILE = re.compile(r"\.(?:env\..+|[\w-]*(?:\w\wrc|ignore|\wconfig|attributes|keep|-version|-format|_Store|_profile))")
ROOTED = re.compile(r"(?:[A-Za-z]:|~|\.\.?|%\w++%|\$[A-Z]\w*+|\\)[/\\]|\.\w")
MAY_HOLD_PATH = re.compile(rf"/|\\|\.[A-Za-z7](?!\w*+{CALL}$)|file|CODEOWNERS")
PATH_PART = re.compile(r"(?<![^:, ])(?:[A-Za-z]:(?=[/\\]))?[^:, ]*[^:, .]")  # of a word such as a.py:12,b.py
WINDOWS_PATH = re.compile(  # outside backticks, only a drive letter tells where a path with spaces starts
    r"[A-Za-z]:\\(?:[\w.$-]{1,99}+(?: [A-Z0-9(][\w()-]{0,40}+){0,3}+\\){1,20}+[A-Za-z0-9_.-]{0,99}+"
)


def is_path(word: str) -> bool:
    directory, slash, name = word.replace("\\", "/").rpartition("/")
    if "//" in directory[1:] or CALL in word:  # response.json() is a call
        return False
    stem, _, extension = name.rpartition(".")
    if stem and extension.lower() in words.EXTENSIONS:
        return word.lower() not in words.COMMON_NAMES and word.partition(".")[0] not in ("self", "this")
    if name in words.FILE_NAMES or (len(name) < 30 and DOTFILE.fullmatch(name)):
        return True
    suffixed = bool(stem) and extension.isalpha() and extension.islower()
    return bool(slash) and any(map(str.isalpha, word)) and is_slashed_path(word, suffixed)


def is_slashed_path(word: str, suffixed: bool) -> bool:
    """Tells `infra/envs/prod` from "and/or"."""
    if word[0] == "/":  # one part alone is more often a command, as in /help, or the end of a tag
        return word in words.ROOTS or ("/" in word[1:-1] and not word.startswith(("//", "/dev/")))
    if ROOTED.match(word):
        return True
    first, *middle, name = word.replace("\\", "/").split("/")
    if first in words.DIRECTORIES or (not name and len(first) > 1 and word.isascii()):
        return True
    known = words.DIRECTORIES.intersection([*middle, name]) - {"test", "build"}  # as in lint/test/build
    nested = bool(middle) and ("_" in word or bool(known))
    return "." not in first and (suffixed or nested)


def is_identifier(name: str) -> bool:
    if "_" in name and "." not in name:
        return len(name) > 2 and bool(name.strip("_"))
    is_domain = "." in name and name.rpartition(".")[2] in words.DOMAINS
    if is_domain or RANDOM.match(name) or name.lower() in words.COMMON_NAMES or PRODUCT.fullmatch(name):
        return False
    return bool(CODE_LIKE.search(name) or SERIAL.search(name) or HYPHENS_AND_DIGITS.fullmatch(name))


def find(text: str) -> Values:
    """The distinct values of a text, as it spells them. Each step takes its values out, and leaves the rest."""
    check(len(text), MAX_SEARCHED, "characters to search")
    values: Values = {}
    text = CODE_SPAN.sub(lambda span: take_code_span(values, span), text)
    if "年" in text:
        values.update(dict.fromkeys(CHINESE_DATE.findall(text), "numbers"))
        text = CHINESE_DATE.sub(" ", text)
    if ":\\" in text:
        values.update({path.rstrip("."): "paths" for path in WINDOWS_PATH.findall(text) if " " in path})
        text = WINDOWS_PATH.sub(lambda path: " " if " " in path[0] else path[0], text)
    found = candidates(text)
    pathlike = set(filter(MAY_HOLD_PATH.search, found))
    paths = set(filter(is_path, PATH_PART.findall(" ".join(pathlike))))
    values.update(dict.fromkeys(paths, "paths"))
    rest = PATH_PART.sub(lambda part: " " if part[0] in paths else part[0], " ".join(pathlike - paths))
    for digest, number, name in set(TERM.findall(" ".join([rest, *(found - pathlike)]))):
        if len(number) > 1 and (number.isdigit() or not RATIO.fullmatch(number)):
            values[number] = "numbers"
        elif digest or (name and is_identifier(name)):
            values.setdefault(digest or name.rstrip(CALL), "identifiers")
    return {value: category for value, category in values.items() if len(value) <= MAX_LENGTH}


def candidates(text: str) -> set[str]:
    """The distinct words that are not plain prose, addresses or credentials."""
    # Searching for telling characters, and then going back to the word's start, is faster than reading every word.
    cut = TELLING.split(text.replace("，", " ").replace("。", " ").replace("\n", " "))
    text = " ".join({before.rpartition(" ")[2] + rest for before, rest in zip(cut[::2], cut[1::2], strict=False)})
    text = URL.sub("://", text).replace("()", f"{CALL} ").replace("</", " ")
    found = {word for word in split(text) if len(word) < MAX_WORD_LENGTH}
    check(len(found), 2 * MAX_CANDIDATES, "candidate values")
    wide = set(filter(PATHLIKE.search, filterfalse(str.isascii, found)))  # only a path keeps letters beyond ASCII
    narrow = split(" ".join(found - wide).encode("ascii", "replace").decode())
    parts = {part.rstrip(".,").lstrip("@") for part in chain(narrow, *map(detach, wide))}
    check(len(parts), MAX_CANDIDATES, "candidate values")
    return set(filterfalse(ADDRESS_OR_CREDENTIAL.match, parts))


def take_code_span(values: Values, found: re.Match[str]) -> str:
    """A name, a short command or a path with spaces, in backticks."""
    span, name = found[1], found[1].partition("(")[0]
    if span in values:
        return " "
    if ADDRESS_OR_CREDENTIAL.match(span) or name in words.FILE_NAMES:
        return found[0]
    if name.isidentifier() and name.isascii() and 1 < len(name) < 24:
        values[name] = "identifiers"
        return f" {span[len(name) :]} "
    parts = span.split(" ")
    if name.isidentifier() or len(parts) > MAX_WORDS or parts != split(span):
        return found[0]
    is_phrase = (" " in span or "-" in span) and span[0].isalpha() and span.isascii() and len(span) < 60
    if len(parts) > 1 and is_path(span) and "." not in parts[0] and PATHLIKE.search(parts[0]):
        values[span] = "paths"
    elif is_phrase and not PATHLIKE.search(span):
        values[span] = "identifiers"
    return " " if span in values else found[0]
