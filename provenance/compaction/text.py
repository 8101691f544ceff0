"""Prepares text for the finder: undoes escapes, removes credentials, and cuts it into words.

Every pattern in this package is linear: a repeat is bounded, or possessive and entered once for each run.
"""

import json
import re
from collections.abc import Iterable
from itertools import islice

from .limits import Budget

SECRET_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase|code)|secret|token|credentials?|(?:api|access|secret|private)[_-]?key"
    r"|cookie|authorization)$"
)
# Matched against lower case. Without "=" or ":" the next word is a secret only if it looks like one.
# "token", "secret" and "api key" are entered at a rare letter, which halves the time.
SECRET = re.compile(
    r"(pass(?:word|wd|phrase|code|(?==(?![0-9]{1,3}\b)))|ken(?<=token)|cret(?<=secret)(?:_key)?"
    r"|key(?:(?<=apikey)|(?<=api[ _-]key)|(?<=access[_-]key)|(?<=private[_-]key))"
    r"|bearer|密码|密钥|口令|令牌)[\"'`*]{0,3}+"
    r"(?: {0,3}+([=:：])| is now| is| was| to| from \S{1,99}+ to|是|为|改[为成]| )[ \"'`*]{0,4}+([!#-&(-+\--_a-~]++)"
)
DIGITS = frozenset("0123456789")
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}KEY-----[\w\s+/=]*+")
ESCAPE = re.compile(r"(\\u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*+)")
LINE_NUMBER = re.compile(r"\n[ #]{0,8}+(?:[0-9]{1,3}+(?:[.):] |、)|[0-9]{1,6}+[\t→])")

WORD_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte in b"_./\\-:,~@%$\1" else 32 for byte in range(256)
)
HAN = r"[^\x00-\u052f]"  # with the punctuation gone: scripts that may put no space between words
WIDE_PUNCTUATION = re.compile(
    r"[\x80-\xbf\u2000-\u27ff\u3000-\u3004\u3008-\u303f\ufe0f\uff00-\uff65\U0001f000-\U0001faff]"
)
HAN_RUN = re.compile(f"({HAN}{HAN}*+)")
EXTENSION_END = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,11}+$")
# Where a Chinese file name starts or ends is a guess: these words usually stand next to one, not inside it.
HAN_STOP = re.compile(
    "[读写改][取入动好成]?|[把将在到至是的了和与及或从给为按里跟叫即]|(?<!意)见|看(?!板)|(?<!申)请(?!求)|"
    "(?<![费应信通])用(?![户例])|[位对基]于|需要|还有|打开|保存|运行|执行|删除|创建|新建|生成|编辑|检查|更新"
    "|导出|导入|上传|下载|核对|参考|处理|分析|整理|一下|这个|那个|文件夹?|目录|路径|附件|脚本|[下上]面|底下|[之当]中|(?<=..)[下中内]$"
)
PATHLIKE = re.compile(r"[/\\]|\.(?:[A-Za-z]|7z)")
ROOTS = ("/home", "/usr", "/etc", "/var", "/tmp", "/opt", "/srv", "/mnt", "/data", "/work", "/Users", "/root", "/app")


def matches(pattern: re.Pattern[str], text: str, budget: Budget, steps: int) -> list[re.Match[str]]:
    """Pays `steps` for each match as it goes, so that a text with too many is refused early."""
    found: list[re.Match[str]] = []
    rest = pattern.finditer(text)
    while batch := list(islice(rest, 1000)):
        budget.spend(steps * len(batch))
        found += batch
    return found


def lower(text: str) -> str:
    """Keeps every offset: only this one letter grows in lower case."""
    return text.replace("İ", "i").lower()


def unescape(text: str, budget: Budget) -> str:
    """Undoes JSON's escapes in text that need not be JSON."""
    if "\\" not in text:
        return text
    parts = ESCAPE.split(text)
    if runs := parts[1::2]:
        budget.spend(2 + len(runs) // 2)
        parts[1::2] = json.loads('["' + '","'.join(runs) + '"]')
        text = "".join(parts)
    return text.replace(" \\\\", " \\\\\\\\").replace("\\\\", "\\").replace("\\/", "/")  # \\server keeps both


def tidy(text: str) -> str:
    """Without list numbering. Of equal lines only the last stays."""
    lines = dict.fromkeys(reversed(text.split("\n")))
    return LINE_NUMBER.sub("\n", "\n".join(["", *reversed(lines), ""]))


def prepare(texts: Iterable[str], budget: Budget) -> str:
    """One tidy text without credentials."""
    text = tidy(PRIVATE_KEY.sub(" ", "\n".join(texts)))
    parts, start = [], 0
    for found in matches(SECRET, lower(text), budget, 2):
        value = found[3].rstrip(".:)")
        if found[2] or (len(value) > 5 and "/" not in value and not DIGITS.isdisjoint(value)):
            parts.append(text[start : found.end(1)])
            start = found.end()
    return "\n".join([*parts, text[start:]])


def rough_split(text: str) -> list[str]:
    """Cuts at ASCII punctuation only, which is much faster."""
    return text.encode(errors="replace").translate(WORD_BYTES).decode().split()


def split(text: str) -> list[str]:
    """Runs of the characters that a value can hold, in order."""
    return rough_split(text if text.isascii() else WIDE_PUNCTUATION.sub(" ", text))


def detach(word: str, budget: Budget) -> list[str]:
    """Parts a word from the Chinese sentence around it. Chinese stays only where it may be part of a path."""
    parts = HAN_RUN.split(word)
    budget.spend(len(parts) // 2 + 1)
    if not PATHLIKE.search(word):
        return parts[::2]
    for index in range(1, len(parts), 2):
        before, run, after = parts[index - 1 : index + 2]
        if before.endswith(("/", "\\")):
            if not after:
                parts[index] = HAN_STOP.split(run, maxsplit=1)[0]
        elif not after or (after[0].isalpha() and not after[1:2].isdigit()) or after.startswith(("./", "../", *ROOTS)):
            parts[index] = " "
        else:
            *sentence, name = HAN_STOP.split(run)
            if after.startswith(("~", "%", "$", "--")) or (after[0] == "/" and len(name) > 4):
                parts[index] = " "
            elif sentence or EXTENSION_END.search(before[-13:]):
                parts[index] = " " + name
    return "".join(parts).split()
