"""The shortcuts in comparing lines give what the plain definitions do."""

from collections import Counter
from itertools import takewhile

from hypothesis import given
from hypothesis import strategies as st

from provenance.model.lines import LENGTH, TELLING, common_length, in_one_order
from provenance.reduce.lines import all_lines

LINES = st.lists(
    st.sampled_from([b"\n", b"short\n", *(b"A line that is long enough to tell: %d\n" % n for n in range(6))])
)


@given(LINES, LINES, LINES)
def test_texts_that_begin_alike(start, mine, theirs):
    first, second = (all_lines([b"".join(start + rest)])[0] for rest in (mine, theirs))
    same = len(start) + len([*takewhile(lambda pair: pair[0] == pair[1], zip(mine, theirs, strict=False))])
    assert common_length(first.runs, second.runs) == same
    if mine != theirs and start + mine:
        assert first.parting(second) == (0, 1 + min(same, len(start + mine) - 1))

    counted = [run for run in first.runs if run & LENGTH >= TELLING] or first.runs
    share = sum(run & LENGTH for run in counted if run in second.runs) / max(1, sum(run & LENGTH for run in counted))
    assert first.share_in(second) == min(share * first.size, second.size) / max(1, first.size)

    once = {run for run in counted if Counter(first.runs)[run] == 1 == Counter(second.runs)[run]}
    orders = [[run for run in each.runs if run in once and run & LENGTH >= TELLING] for each in (first, second)]
    assert in_one_order(first.runs, second.runs) == (orders[0] == orders[1])
