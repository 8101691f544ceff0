"""Finds paths, numbers and identifiers in prepared text. Each distinct word is looked at once."""

import re
from typing import Literal

from provenance.compaction.limits import check
from provenance.compaction.text import HAN_RUN, PATHLIKE, detach, split

Kind = Literal["paths", "numbers", "identifiers"]
Values = dict[str, Kind]
MAX_LENGTH, MAX_WORDS = 260, 6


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
    "nuxt.js express.js three.js d3.js chart.js asp.net utf-8 utf-16 sha-256 iso-8601 console.log process.env"
)
# A hyphenated word is English ("read-only") unless it has a digit or one of these parts.
RESOURCE_PARTS = wordset(
    "api svc service db prod staging dev worker server gateway cluster bucket queue job cron nightly sync backup "
    "deploy config cache redis proxy app web cli sdk ingress pod primary replica migrate lint canary runner"
)
ENGLISH_PARTS = wordset("side based only level wide specific related facing friendly ready in on to of re non per pre")

NUMBER = r"(?:[0-9]{1,3}+(?:,[0-9]{3})++(?![0-9])|[0-9]++)(?:[-./:][0-9]++)*+"
TERM = re.compile(
    r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?![0-9]++[a-f]?\b)(?=[a-f]{0,9}+[0-9])[0-9a-f]{7,40}+\b)"  # hash
    rf"|[vV]?({NUMBER})(?:T(?=[0-9])|\w*+)"  # a number, less its unit
    r"|((?:--)?[A-Za-z_]\w*+(?:(?:[-.]|::)\w++)*+\x01?)",
    re.ASCII,
)
CODE_LIKE = re.compile(r"[a-z][0-9]*+[A-Z]|[A-Z]{2}[a-z]{3}|[A-Za-z0-9]_|_[A-Za-z]|\w\w(?:\.|::)[A-Za-z]\w|^--\w|\x01")
SERIAL = re.compile(r"[A-Z]-[0-9]{2}|[A-Za-z][0-9]{4}")
# Addresses, and credentials that are known by their form.
IGNORED = re.compile(
    r"://|\w@[\w-]{1,63}+\.[A-Za-z]|^www\.|\b(?:[spr]k[-_][\w-]{8}|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|A[KS]IA\w{12}"
    r"|AIza|eyJ|hf_\w{20}|whsec_)"
)
LETTER = re.compile(r"[^\W\d]")
RANDOM = re.compile(r"[0-9][A-Za-z]")
ROOTED = re.compile(r"(?:[A-Za-z]:|~|\.\.?|%\w++%|\$\w++|\\)[/\\]|\.\w")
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
    if ROOTED.match(word) or ("\\" not in word and (first in DIRECTORIES or (not name and word.isascii()))):
        return True
    if "." in first or "\\" in word:
        return False
    return bool(stem and extension.isalpha() and extension.islower()) or ("/" in directory and "_" in word)


def is_identifier(name: str) -> bool:
    if name.lower() in NOT_VALUES or name.rpartition(".")[2] in DOMAINS:
        return False
    if len(name) > 23 and len(RANDOM.findall(name)) > 2 and not name.islower():  # a key, or base64
        return False
    if CODE_LIKE.search(name) or SERIAL.search(name):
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
        if span.isidentifier() and span.isascii() and span not in FILES:
            if 1 < len(span) < 24 and not IGNORED.search(span):
                values[span] = "identifiers"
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
    text = "`".join(parts)

    def quoted(found: re.Match[str]) -> str:
        if not is_path(found[2]) or "." in found[2].partition(" ")[0][1:]:  # a script with its arguments
            return found[0]
        values[found[2]] = "paths"
        return " "

    def windows(found: re.Match[str]) -> str:
        drive = found.string[found.start() - 1]
        if " " not in found[0] or not drive.isalpha():
            return found[0]
        values[drive + detach(found[0].replace(" ", "\0"))[0].replace("\0", " ").rstrip(".")] = "paths"
        return " "

    return WINDOWS_PATH.sub(windows, SPACED_PATH.sub(quoted, text))


def find(text: str) -> Values:
    """The distinct values of a text, as it spells them."""
    values: Values = {}
    words = set(split(find_spans(text, values).replace("()", "\1 ").replace("</", " ")))
    candidates = [
        word for word in words if not (word.isalpha() and (word[1:].islower() or word.upper() == word.lower()))
    ]
    check(len(candidates))
    words = {word for word in candidates if word.isascii()}
    for word in candidates:
        if not word.isascii():
            words.update(detach(word) if HAN_RUN.search(word) else [word])
    check(len(words))
    rest = []
    for word in words:
        if word.isdigit() or word.isalpha():
            rest.append(word)
        elif not IGNORED.search(word):
            parts = PATH_PART.split(word) if PATHLIKE.search(word) else [word]
            for index in range(1, len(parts), 2):
                path = parts[index].rstrip(".").lstrip("@")
                if is_path(path):
                    values[path] = "paths"
                    parts[index] = " "
            rest.append("".join(parts))
    terms = set(TERM.findall(" ".join(rest)))
    check(len(terms))
    for digest, number, name in terms:
        if len(number) > 1:
            values[number] = "numbers"
        elif digest or (name and is_identifier(name)):
            values.setdefault(digest or name.rstrip("\1"), "identifiers")
    return {value: kind for value, kind in values.items() if len(value) <= MAX_LENGTH}
