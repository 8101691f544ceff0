import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from provenance.cli.page import recorder as module
from provenance.cli.page.recorder import Recorder, dearest_first
from provenance.cli.page.tracks import MAX_BARS, MAX_REASONS
from provenance.report.account_text import costly_rows
from provenance.report.schema import FindingValue, PaidAgain

from .runs import coding_day, entry, observed


def recorded(entries):
    recorder = Recorder()
    for each in entries:
        recorder(each)
    return recorder


def test_the_bars_add_up_to_the_account():
    summary, recorder = observed(coding_day())
    account = summary.account
    totals = [track.total() for track in recorder.tracks.values()]
    assert [total.requests for total in totals] == [64, 27, 6]
    for parts in (totals, [recorder.everything.total()]):
        assert sum(part.prompt for part in parts) == account.promptTokens.value
        assert sum(part.read for part in parts) == account.readTokens.value
        assert sum(part.new for part in parts) == account.newTokens.value
        assert sum(sum(part.paid.values()) for part in parts) == sum(row.tokens for row in costly_rows(account))
        assert sum(part.cost for part in parts) == pytest.approx(account.cost.value, abs=1e-4)


def test_a_long_conversation_is_merged_and_keeps_its_one_miss():
    entries = (entry(1, number, paid=7_000 * (number == 777)) for number in range(1, 3_001))
    [track] = recorded(entries).tracks.values()
    assert MAX_BARS // 2 < len(track.bars) <= MAX_BARS
    assert [bar.first for bar in track.bars[1:]] == [bar.last + 1 for bar in track.bars[:-1]]
    [miss] = [bar for bar in track.bars if bar.paid]
    assert miss.first <= 777 <= miss.last
    assert miss.paid == {"unexplained": 7_000}


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(1, 80), st.integers(1, 30), st.integers(0, 3)), min_size=40, max_size=90))
def test_it_stays_in_bounds_and_owns_up_to_every_request(runs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "MAX_TRACKS", 16)
        patch.setattr(module, "MAX_BARS_IN_ALL", 320)
        patch.setattr(module, "_DEAREST_KEPT", 1)
        entries = [entry(serial, at + 1, paid=paid) for serial, count, paid in runs for at in range(count)]
        recorder = recorded(entries)
    bars = [bar for track in recorder.tracks.values() for bar in track.bars]
    assert len(recorder.tracks) <= 16
    assert len(bars) <= 320
    assert sum(bar.requests for bar in bars) + recorder.dropped_requests == len(entries)
    assert recorder.everything.total().prompt == sum(each.promptTokens for each in entries)


def test_the_bound_on_bars_can_always_be_met():
    least = module._DEAREST_KEPT * MAX_BARS + module.MAX_TRACKS * module._FEW_BARS
    assert least < module.MAX_BARS_IN_ALL * 3 // 4


def test_an_early_dear_conversation_and_a_young_one_outlive_the_cheap():
    recorder = recorded(entry(1, number, paid=50_000) for number in range(1, 101))
    for serial in range(3, 5_000):
        recorder(entry(serial, 1, paid=100))
        if serial % 500 == 0:
            recorder(entry(2, serial // 500, read=0, new=1))
    assert recorder.dropped_requests > 0
    bars = {track.conversation: len(track.bars) for track in recorder.tracks.values()}
    assert (bars[1], bars[2]) == (100, 9)


def test_causes_past_the_bound_are_added_up():
    def changed(number):
        by = FindingValue(kind="tool_changed", name=f"tool{number}", request=number, firstRequest=number, times=1)
        return entry(1, number, paid=10, paidAgain=[PaidAgain(cause="changed", tokens=10, times=1, by=by)])

    [track] = recorded(map(changed, range(1, 101))).tracks.values()
    assert len(track.reasons) == MAX_REASONS + 1
    assert sum(reason.tokens for reason in track.reasons.values()) == 1_000


@pytest.mark.parametrize(("cost", "order"), [(0.1, [2, 1, 3]), (None, [1, 2, 3])])
def test_rank_is_by_money_only_if_all_has_a_price(cost, order):
    def paying(serial, tokens, cost):
        row = PaidAgain(cause="expired", tokens=tokens, times=1, cost=cost)
        return entry(serial, 1, paid=tokens, paidAgain=[row])

    tracks = recorded([entry(3, 1, read=10**6), paying(1, 9_000, cost), paying(2, 2_000, 0.5)]).tracks.values()
    assert [track.conversation for track in dearest_first(tracks)] == order


@pytest.mark.parametrize(("read", "mark"), [(2_000, "history_cut"), (8_000, "messages_removed")])
def test_only_a_large_removal_passes_for_a_compaction(read, mark):
    entries = [entry(1, 1), entry(1, 2, read=read, changes=["messages_removed", "cache_missed"])]
    assert recorded(entries).tracks[1].bars[1].changes == {mark: 1}


def test_a_cause_is_told_by_its_dearest_occurrence():
    def switch(number, before, after, cost):
        by = FindingValue(kind="model_changed", before=before, after=after, request=number, firstRequest=2, times=1)
        return entry(1, number, paid=10, paidAgain=[PaidAgain(cause="changed", tokens=10, times=1, by=by, cost=cost)])

    [track] = recorded([switch(2, "small", "large", 0.5), switch(3, "large", "small", 0.1)]).tracks.values()
    assert [reason.row().by.after for reason in track.reasons.values()] == ["large"]
