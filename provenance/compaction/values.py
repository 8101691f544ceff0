"""Finds paths, numbers and identifiers in prepared text. Each distinct word is looked at once."""

import re
from typing import Literal

from provenance.compaction.limits import MAX_CANDIDATES, check
from provenance.compaction.text import PATHLIKE, detach, split

Kind = Literal["paths", "numbers", "identifiers"]
Values = dict[str, Kind]
MAX_LENGTH, MAX_WORDS = 260, 6  # of one value
MAX_SPACED = 5000  # paths with spaces, or Chinese dates; later ones are found in parts
BLOB = 1000  # a longer word is encoded data


def wordset(text: str) -> frozenset[str]:
    return frozenset(text.split())


EXTENSIONS = wordset(
    "py pyi ipynb js mjs cjs jsx ts tsx vue svelte java kt scala go rs c h cc cpp hpp cs rb php swift dart lua sh "
    "bash zsh ps1 bat sql html htm css scss less md mdx rst txt tex json jsonl yaml yml toml ini cfg conf env xml "
    "properties gradle lock mod proto graphql tf tfvars tfstate csv tsv parquet xls xlsx doc docx ppt pptx pdf log "
    "png jpg jpeg gif svg webp ico mp3 mp4 wav zip tar gz tgz xz whl jar apk exe dll so bin db sqlite sqlite3 bak pem "
    "crt pt pth ckpt pkl npy npz h5 onnx safetensors service plist csproj sln patch wxml wxss prisma dump eml j2"
)
FILES = wordset("Makefile Dockerfile Jenkinsfile Gemfile .env .gitignore .dockerignore .npmrc .bashrc .zshrc")
DIRECTORIES = wordset("src lib app apps test tests docs bin scripts config packages build dist data logs cmd pkg tools")
DOMAINS = wordset("com org net io dev cn edu gov ai co uk de")
NOT_VALUES = wordset(
    "github gitlab postgresql mysql mongodb javascript typescript paypal youtube linkedin wechat iphone ipad macos "
    "ios openai deepseek fastapi pytorch tensorflow numpy graphql powershell powerpoint sharepoint onedrive wordpress "
    "dynamodb bigquery clickhouse cloudflare cloudwatch cloudfront rabbitmq langchain websocket devops oauth grpc "
    "quickbooks hubspot pagerduty fedex dingtalk ebay intellij xgboost lightgbm node.js next.js vue.js react.js "
    "nuxt.js express.js three.js d3.js chart.js asp.net utf-8 utf-16 sha-256 iso-8601 console.log "
    "process.env import.meta.env kb kib mib gib tib kwh"
)
# A hyphenated word is English ("read-only") unless it has a digit or one of these parts.
RESOURCE_PARTS = wordset(
    "api svc service db prod staging dev worker server gateway cluster bucket queue job cron nightly sync backup "
    "deploy config cache redis proxy app web cli sdk ingress pod primary replica migrate lint canary runner "
    "log logs build test ci release auth admin prd stg bot agent controller operator"
)
ENGLISH_PARTS = wordset("side based only level wide specific related facing friendly ready in on to of re non per pre")

NUMBER = (  # a time, thousands or plain digits; then any decimals, the rest of a date or version, and an exponent
    r"(?:[0-9]{1,2}+(?::[0-5][0-9]){1,2}+(?![0-9])|[0-9]{1,3}+(?:,[0-9]{3}(?![0-9]))++|[0-9]++)"
    r"(?:(?:[-./]|e-)[0-9]++)*+"
)
TERM = re.compile(
    r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?![0-9]++[a-f]?\b)(?=[a-f]{0,9}+[0-9])[0-9a-f]{7,40}+\b)"  # hash
    rf"|[vV]?({NUMBER})(?:T(?=[0-9])|\w*+)"  # a number, less its unit
    r"|((?:(?<!-)--)?[A-Za-z_]\w*+(?:(?:[-.]|::)\w++)*+\x01?)",
    re.ASCII,
)
CODE_LIKE = re.compile(r"[a-z][0-9]*+[A-Z]|[A-Z]{2}[a-z]{3}|\w\w(?:\.|::)[A-Za-z]\w|^--\w|\x01")
SERIAL = re.compile(r"[A-Z]-[0-9]{2}|[A-Za-z][0-9]{4}")
# Addresses, and credentials that are known by how they start.
PREFIXES = tuple(wordset("sk- sk_ pk_ rk_ ghp_ gho_ ghs_ github_pat_ glpat- xox hf_ whsec_ AKIA AIza eyJ ya29. pypi-"))
IGNORED = re.compile(
    rf"://|\w@[\w-]{{1,63}}+\.[A-Za-z]|^(?:{'|'.join(PREFIXES)})(?=.{{8}})(?:(?<=-)|[a-z_-]*+[0-9A-Z])"
)
ALPHANUMERIC = re.compile(r"[A-Za-z0-9/]")
URL = re.compile(r"://[!#-&*-;=?-Z_a-z~]*+")
RATIO = re.compile(r"[0-9][/-][0-9]|24/7")
HAN_DATE = re.compile(r"年(?<=([0-9]{4})年)([0-9]{1,2}月[0-9]{1,2}[日号])(?![\w-]{0,20}+\.[a-z])")
LETTER = re.compile(r"[^\W\d]")
RANDOM = re.compile(r"[0-9][A-Za-z]")
ROOTED = re.compile(r"(?:[A-Za-z]:|~|\.\.?|%\w++%|\$[A-Z]\w*+|\\)[/\\]|\.\w")
PATH_PART = re.compile(r"((?:\b[A-Za-z]:(?=[/\\]))?[^:,\x01]++)")
CODE_SPAN = re.compile(r"`([^`\n]{1,260}+)`")
SPACED_PATH = re.compile(  # only quotes or a drive letter tell where a path with spaces starts
    r"([\"'])((?:~|\.\.?|[A-Za-z]:|[\w-]{1,30}+)?[/\\][\w./\\-]{1,200}+(?: [\w(][\w./\\()-]{0,99}+){1,5}+)\1"
)
WINDOWS_PATH = re.compile(r":\\(?:[\w.$-]{1,99}+(?: [A-Z0-9(][\w()-]{0,40}+){0,3}+\\){1,20}+[\w.-]{0,99}+")


def is_path(word: str) -> bool:
    directory, slash, name = word.replace("\\", "/").rpartition("/")
    stem, _, extension = name.rpartition(".")
    if (stem and extension.lower() in EXTENSIONS) or name in FILES or name.startswith(".env."):
        return word.lower() not in NOT_VALUES and "//" not in directory[1:]
    if not slash or not (directory or len(name) > 2) or not LETTER.search(word):
        return False
    if word[0] == "/":  # one part alone is more often a command, as in /help, or the end of a tag
        return "/" in word[1:-1] and word[1] != "/" and not word.startswith("/dev/")
    first = directory.partition("/")[0]
    if ROOTED.match(word) or (
        "\\" not in word and (first in DIRECTORIES or (not name and len(first) > 1 and word.isascii()))
    ):
        return True
    if "." in first or "\\" in word:
        return False
    return bool(stem and extension.isalpha() and extension.islower()) or ("/" in directory and "_" in word)


def is_identifier(name: str) -> bool:
    if name.lower() in NOT_VALUES or ("." in name and name.rpartition(".")[2] in DOMAINS):
        return False
    if len(name) > 23 and not name.islower() and "_" not in name and len(RANDOM.findall(name)) > 2:  # a key, or base64
        return False
    if ("_" in name and len(name) > 2 and name.strip("_")) or CODE_LIKE.search(name) or SERIAL.search(name):
        return True
    parts = name.split("-")
    if len(parts) < 2 or not name.islower() or not ENGLISH_PARTS.isdisjoint(parts):
        return False
    return not RESOURCE_PARTS.isdisjoint(parts) or not "".join(parts).isalpha()


def find_spans(text: str, values: Values) -> str:
    """Takes the values that their surroundings mark, and returns the remaining text."""
    parts = CODE_SPAN.split(text)
    spans = set(parts[1::2])
    check(len(spans))
    taken = set()
    for span in spans:
        name = span.partition("(")[0]
        if name.isidentifier() and name.isascii() and name not in FILES:
            if 1 < len(name) < 24 and not IGNORED.search(name):
                values[name] = "identifiers"
        elif " " in span or "-" in span:
            words = span.split(" ")
            if len(words) > MAX_WORDS or words != split(span) or IGNORED.search(span) or "" in words:
                continue
            if len(words) > 1 and is_path(span) and "." not in words[0] and PATHLIKE.search(words[0]):
                values[span] = "paths"
                taken.add(span)
            elif span[0].isalpha() and not PATHLIKE.search(span) and span.isascii() and len(span) < 60:
                values[span] = "identifiers"
                taken.add(span)
    parts[1::2] = ["" if span in taken else span for span in parts[1::2]]
    parts = HAN_DATE.split("`".join(parts), MAX_SPACED)
    values.update({f"{year}年{rest}": "numbers" for year, rest in zip(parts[1::3], parts[2::3], strict=True)})
    text = " ".join([*(part[:-4] for part in parts[:-1:3]), parts[-1]])

    def quoted(found: re.Match[str]) -> str:
        if not is_path(found[2]) or "." in found[2].partition(" ")[0][1:]:  # a script with its arguments
            return found[0]
        values[found[2]] = "paths"
        return " "

    def windows(found: re.Match[str]) -> str:
        drive = found.string[found.start() - 1]
        if " " not in found[0] or not drive.isalpha() or len(found[0]) > MAX_LENGTH:
            return found[0]
        values[drive + detach(found[0].replace(" ", "\0"))[0].replace("\0", " ").rstrip(".")] = "paths"
        return " "

    return WINDOWS_PATH.sub(windows, SPACED_PATH.sub(quoted, text, MAX_SPACED), MAX_SPACED)


def candidates(text: str) -> set[str]:
    """The distinct words that are not plain prose, addresses or credentials."""
    text = URL.sub("://", text).replace("()", "\1 ").replace("</", " ")
    words = set(split(text.replace(" a/", " ").replace(" b/", " ") if "--- a/" in text or "--git a/" in text else text))
    odd = [word for word in words if not (word.isalpha() and word[1:].islower() and word.isascii())]
    check(len(odd), 2 * MAX_CANDIDATES)
    found = {word for word in odd if word.isascii() and len(word) < BLOB} | (FILES & words)
    for word in odd:
        if not word.isascii() and len(word) < BLOB and ALPHANUMERIC.search(word):
            found.update(detach(word))
    check(len(found))
    return found - {
        word for word in found if ("@" in word or "://" in word or word.startswith(PREFIXES)) and IGNORED.search(word)
    }


def find(text: str) -> Values:
    """The distinct values of a text, as it spells them."""
    values: Values = {}
    rest = []
    for word in candidates(find_spans(text, values)):
        if word.isdigit():
            if len(word) > 1:
                values[word] = "numbers"
        elif "/" not in word and "\\" not in word and "." not in word and word not in FILES:
            rest.append(word)
        else:
            parts = PATH_PART.split(word) if ":" in word or "," in word or "\1" in word else ["", word, ""]
            for index in range(1, len(parts), 2):
                path = parts[index].rstrip(".").lstrip("@")
                if is_path(path) and parts[index + 1] != "\1":  # response.json() is a call
                    values[path] = "paths"
                    parts[index : index + 2] = "", " "
            rest.append("".join(parts))
    terms = set(TERM.findall(" ".join(rest)))
    check(len(terms))
    for digest, number, name in terms:
        if len(number) > 1 and not RATIO.fullmatch(number):
            values[number] = "numbers"
        elif digest or (name and is_identifier(name)):
            values.setdefault(digest or name.rstrip("\1"), "identifiers")
    return {value: kind for value, kind in values.items() if len(value) <= MAX_LENGTH}
