"""A text in, the fingerprints of its lines out. `model/lines.py` says what they are for."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import pairwise
from zlib import crc32

from ..model.lines import TELLING, Lines
from ..model.reuse import Passages
from ..model.text import Text
from ..safety.fingerprint import DigestArray, array_of, line_numbers, tag_of

# After 48 bytes, a run ends at a byte that comes about every 40 in prose, in code and in other scripts.
_RUN = re.compile(rb"[^\n]{1,48}+[^\n.,;y\x82]{0,200}+[.,;y\x82]?+\n?+|\n")
_SAMPLE = 32  # runs at most, on average. The share that two texts have in common is then right to about a tenth
_SAMPLED_BYTES = 131_072  # from the start of a text
_PASSAGE_BYTES = 1_500  # and on to the end of the line. Shorter ones cost more to look up than they save
_WHOLE_BYTES = 1_000_000  # a longer text keeps only a sample


def all_lines(blocks: Sequence[bytes], earlier: Text | None = None) -> tuple[Lines, Passages]:
    """No run crosses a newline, so a passage that `earlier` had too has the same runs."""
    size = sum(map(len, blocks))
    if size > _WHOLE_BYTES:
        return Lines.of_sample(sample_of(b"\n".join(blocks))), Passages(array_of(), array("I"))
    known = _runs_by_passage(earlier) if earlier else {}
    runs, tags, starts, block_ends = array_of(typecode="I"), array_of(), array("I", [0]), []
    for block in blocks:
        for passage in _passages(block):
            tag = tag_of(passage)
            runs += known.get(tag) or line_numbers(_RUN.findall(passage))
            tags.append(tag)
            starts.append(len(runs))
        block_ends.append(len(runs))
    return Lines(runs, size, 0, tuple(block_ends)), Passages(tags, starts)


def sample_of(text: bytes) -> DigestArray:
    """As `Lines.of_sample` reads it."""
    every = _RUN.findall(text, 0, _SAMPLED_BYTES)
    runs = {run for run in every if len(run) >= TELLING} or set(every)
    halvings = (len(runs) // _SAMPLE).bit_length()
    # The checksum only chooses the runs, in the same way for every text. What is kept are their fingerprints.
    mask = (1 << halvings) - 1
    return line_numbers([run for run in runs if not crc32(run) & mask], len(text), halvings)


def _passages(block: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(block):
        end = block.find(b"\n", start + _PASSAGE_BYTES) + 1 or len(block)
        yield block[start:end]
        start = end


def _runs_by_passage(text: Text) -> dict[int, "array[int]"]:
    passages, runs = text.reuse.passages, text.lines.runs
    return {tag: runs[start:end] for tag, (start, end) in zip(passages.tags, pairwise(passages.starts), strict=True)}
