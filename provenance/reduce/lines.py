"""A text in, the fingerprints of its lines out. `model/lines.py` says what they are for."""

import re
from collections.abc import Sequence
from itertools import accumulate, chain
from zlib import crc32

from ..model.lines import TELLING, Lines
from ..safety.fingerprint import line_numbers

# After 48 bytes, a run ends at a byte that comes about every 40 in prose, in code and in other scripts.
_RUN = re.compile(rb"(?s:(?=.))[^\n]{0,48}+[^\n.,;y\x82]{0,200}+[.,;y\x82]?\n?")
_SAMPLE = 32  # runs at most, on average. The share that two texts have in common is then right to about a tenth
_SAMPLED_BYTES = 131_072  # from the start of a text
_WHOLE_BYTES = 1_000_000  # a longer text keeps only a sample


def all_lines(blocks: Sequence[bytes]) -> Lines:
    size = sum(map(len, blocks))
    if size > _WHOLE_BYTES:
        return sampled_lines(b"\n".join(blocks))
    by_block = list(map(_RUN.findall, blocks))
    return Lines(line_numbers(list(chain.from_iterable(by_block))), size, 0, tuple(accumulate(map(len, by_block))))


def sampled_lines(text: bytes) -> Lines:
    every = _RUN.findall(text, 0, _SAMPLED_BYTES)
    runs = {run for run in every if len(run) >= TELLING} or set(every)
    halvings = (len(runs) // _SAMPLE).bit_length()
    # The checksum only chooses the runs, in the same way for every text. What is kept are their fingerprints.
    mask = (1 << halvings) - 1
    return Lines(line_numbers([run for run in runs if not crc32(run) & mask]), len(text), halvings)
