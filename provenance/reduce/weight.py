"""Stands in for a tokenizer. A weight only says how the provider's own count is to be split between parts.

It is the text's UTF-8 bytes, plus 3 for each ASCII byte that is neither a letter nor a space: tokenizers give digits
and punctuation far more tokens than letters. Indentation and ruled lines are the exception, as they have long tokens.
"""

from zlib import adler32

MEDIA_WEIGHT = 6_400  # of an image or file, whose encoded length says nothing about its tokens
KEY_WEIGHT = 12  # of the quotes and punctuation around a key in JSON, which models read too
_EXTRA = 3
_IS_DEAR = bytes(byte < 128 and not chr(byte).isalpha() and byte != ord(" ") for byte in range(256))
_SAMPLE_FROM = 16_384  # bytes, beyond which a sample is as good as a count
_SAMPLE_EVERY, _LARGEST_SAMPLE = 7, 60_000  # an odd stride, so that it keeps no step with indentation
_RUNS_FROM = 200  # bytes, below which runs are not worth looking for
_INDENT, _INDENT_DISCOUNT = b"    ", 3
_MOST_BYTES_A_UNIT = 4  # of weight: even a text that is all ruled lines has tokens
_RULES, _RULE_DISCOUNT = (b"--------", b"========", b"********"), 29


def weigh(encoded: bytes) -> int:
    size = len(encoded)
    every = 1 if size < _SAMPLE_FROM else max(_SAMPLE_EVERY, (size // _LARGEST_SAMPLE + 1) | 1)
    # The low half of this checksum is the sum of the bytes, up to 65,520. It takes a quarter of the time of `count`.
    dear = adler32(encoded[::every].translate(_IS_DEAR), 0) & 0xFFFF
    weight = size + _EXTRA * every * dear
    if size < _RUNS_FROM:
        return weight
    weight -= _INDENT_DISCOUNT * encoded.count(_INDENT)
    for rule in _RULES:
        if rule[0] in encoded:  # far quicker than the search that it may save
            weight -= _RULE_DISCOUNT * encoded.count(rule)
    return max(weight, size // _MOST_BYTES_A_UNIT)


def utf8(text: str) -> bytes:
    """Real messages contain lone surrogates."""
    return text.encode("utf-8", "surrogatepass")
