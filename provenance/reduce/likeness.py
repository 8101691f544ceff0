"""Fingerprints by which two texts are seen to be related, though they differ."""

import re
from heapq import nsmallest
from zlib import crc32

from ..model.text import SHORT, Likeness
from ..safety.fingerprint import digest, joined

_DAYS = "Mon(?:day)?|Tue(?:sday)?|Wed(?:nesday)?|Thu(?:rsday)?|Fri(?:day)?|Sat(?:urday)?|Sun(?:day)?"
_MONTHS = (
    "Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:tember|t)?|Oct(?:ober)?"
    "|Nov(?:ember)?|Dec(?:ember)?"
)
_DATE_WORDS = re.compile(f"(?:{_DAYS}|{_MONTHS}|AM|PM)(?:st|nd|rd|th)?".encode())
_CHINESE_DAYS = re.compile("(?:星期|周)(?:一|二|三|四|五|六|日|天)".encode())
_HEX_LETTERS = b"abcdefABCDEF-"
_START_LENGTHS = (4, 8, 12, 24, 48, 96)
# A stretch starts at a byte that is common in prose, code or other scripts, so an insertion moves no later one.
_STRETCH = re.compile(rb"[e.,\x80\x82\xb0].{47}", re.DOTALL)
_SAMPLES = 16  # enough to tell whether half of a text is in another
_LOOKED_AT = 200_000  # bytes, for the samples


def likeness_of(letters: bytes, rest: bytes) -> Likeness:
    """`letters` is the text without whitespace and digits. `rest` stands for what is not text."""
    dateless = _DATE_WORDS.sub(b"", letters)
    if not dateless.isascii():
        dateless = _CHINESE_DAYS.sub(b"", dateless)
    # The checksum only chooses the stretches, in the same way for every text. What is kept are their fingerprints.
    stretches = nsmallest(_SAMPLES, set(_STRETCH.findall(letters, 0, _LOOKED_AT)), key=crc32)
    return Likeness(
        ignoring_dates=digest(dateless + rest),
        ignoring_hex=digest(dateless.translate(None, _HEX_LETTERS) + rest),
        starts=joined([digest(letters[:length])[:SHORT] for length in _START_LENGTHS if length <= len(letters)]),
        samples=joined([digest(each)[:SHORT] for each in stretches]),
    )
