"""Prepares text for the finder: undoes escapes, removes credentials, and cuts it into words.

Every pattern in this package is linear: a repeat is bounded, or possessive and entered once for each run.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from provenance.compaction.limits import MAX_CANDIDATES, check

SECRET_NAMES = ("password", "passwd", "passphrase", "passcode", "secret", "token", "credential", "credentials")
SECRET_NAMES += ("apikey", "accesskey", "secretkey", "privatekey", "authorization", "cookie")
# Matched against lower case. Without "=" or ":" the next word is a secret only if it looks like one.
SECRET = re.compile(
    r"(?:pass(?:word|wd|phrase|code|\b(?==))|secret(?:_key)?|token|api[ _-]?key|access[_-]key|private[_-]key"
    r"|bearer|密码|密钥|口令|令牌)[\"'`*]{0,3}+"
    r"(?: {0,3}+([=:：])| is now| is| was| to|是|为|改[为成]| )[ \"'`*]{0,4}+([!#-&(-+\--_a-~]++)"
)
PRIVATE_KEY = re.compile(r"PRIVATE KEY-----[\w\s+/=]*+")
ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})++")
LINE_NUMBER = re.compile(r"\n[ #]{0,8}+[0-9]{1,6}+(?:[.):](?= |\n)|[\t、→])")

WORD_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte in b"_./\\-:,~@%$\1" else 32 for byte in range(256)
)
HAN = r"[^\x00-\u052f]"  # with the punctuation gone: scripts that may put no space between words
WIDE_PUNCTUATION = re.compile(r"[^\w\x00-\x7f\u0300-\u036f]++")
HAN_RUN = re.compile(f"({HAN}++)")
EXTENSION_END = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,7}+$")
# Where a Chinese file name starts or ends is a guess: these words usually stand next to one, not inside it.
HAN_STOP = re.compile(
    "[把将在到至是的了和与及或从给为于见看读写改用按请里跟叫即]|打开|保存|运行|执行|删除|创建|新建|生成|编辑|检查|更新"
    "|导出|导入|上传|下载|核对|参考|处理|分析|整理|一下|这个|那个|文件|目录|路径"
)
HAN_WORDS = re.compile("(?<=[读写改])[取入动好成]")
PATHLIKE = re.compile(r"[/\\]|\.[A-Za-z]")
ROOTS = ("/home", "/usr", "/etc", "/var", "/tmp", "/opt", "/srv", "/mnt", "/data", "/work", "/Users", "/root", "/app")


def is_secret_name(name: str) -> bool:
    return name.replace("-", "").endswith(SECRET_NAMES)


def matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    found = list(islice(pattern.finditer(text), MAX_CANDIDATES + 1))
    check(len(found))
    return iter(found)


def lower(text: str) -> str:
    """Keeps every offset: only this one letter grows in lower case."""
    return text.replace("İ", "i").lower()


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    check(text.count("\\u"), 10 * MAX_CANDIDATES)
    text = ESCAPE.sub(lambda found: bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", "replace"), text)
    return text.replace(" \\\\", " \\\\\\\\").replace("\\\\", "\\").replace("\\/", "/")  # \\server keeps both


def prepare(texts: Iterable[str]) -> str:
    """One text without escapes, credentials or list numbering. Of equal lines only the last stays."""
    lines = PRIVATE_KEY.sub(" ", "\n".join(texts)).split("\n")
    text = "\n".join(["", *reversed(dict.fromkeys(reversed(lines))), ""])
    text = LINE_NUMBER.sub("\n", unescape(text))
    parts, start = [], 0
    for found in matches(SECRET, lower(text)):
        value = found[2].rstrip(".:)")
        if found[1] or (len(value) > 5 and not value.replace("_", "").isalpha() and not PATHLIKE.search(value)):
            parts.append(text[start : found.start(2)])
            start = found.end()
    return "\n".join([*parts, text[start:]])


def split(text: str) -> list[str]:
    """Runs of the characters that a value can hold, in order."""
    if not text.isascii():
        text = WIDE_PUNCTUATION.sub(" ", text)
    return text.encode(errors="replace").translate(WORD_BYTES).decode().split()


def detach(word: str) -> list[str]:
    """Parts a word from the Chinese sentence around it. Chinese stays only where it may be part of a path."""
    parts = HAN_RUN.split(word)
    if not PATHLIKE.search(word) or len(parts) > 99:
        return parts[::2]
    for index in range(1, len(parts), 2):
        before, run, after = parts[index - 1 : index + 2]
        if before.endswith(("/", "\\")):
            if not after:
                parts[index] = HAN_STOP.split(run, maxsplit=1)[0]
        elif not after or (after[0].isalpha() and not after[1:2].isdigit()) or after.startswith(("./", "../", *ROOTS)):
            parts[index] = " "
        else:
            *sentence, name = HAN_STOP.split(HAN_WORDS.sub("", run))
            if after[0] in "~%$" or after[0:2] == "--" or (after[0] == "/" and len(name) > 4):
                parts[index] = " "
            elif sentence or EXTENSION_END.search(before[-9:]):
                parts[index] = " " + name
    return "".join(parts).split()
