"""A text in, the fingerprints of its lines out. `model/lines.py` says what they are for."""

import re
from array import array
from collections.abc import Iterator, Sequence
from zlib import crc32

from ..model.lines import TELLING, Lines
from ..model.reuse import Passages
from ..model.text import Text
from ..safety.fingerprint import SIZE, DigestArray, array_of, digest, joined, line_numbers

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
        return Lines.of_sample(sample_of(b"\n".join(blocks))), Passages(b"", array("I"))
    runs, digests, starts, block_ends = array_of(typecode="I"), [], array("I", [0]), []
    for block in blocks:
        for passage in _passages(block):
            digests.append(digest(passage))
            runs.extend(_known_runs(digests[-1], earlier) or line_numbers(_RUN.findall(passage)))
            starts.append(len(runs))
        block_ends.append(len(runs))
    return Lines(runs, size, 0, tuple(block_ends)), Passages(joined(digests), starts)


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


def _known_runs(found: bytes, earlier: Text | None) -> DigestArray | None:
    if earlier is None:
        return None
    passages = earlier.reuse.passages
    number, rest = divmod(passages.digests.find(found), SIZE)
    return None if rest else earlier.lines.runs.part(*passages.starts[number : number + 2])
