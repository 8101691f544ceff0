"""Of first requests that are sent at once, one has to be cold, whichever the server takes first."""

from itertools import permutations

import pytest

from provenance import Observer

from ..builders.bodies import SYSTEM, body, usage, user

CHAT = "openai-chat"
PROMPT, WARM = 3_000, 2_944


def send(observer, name):
    return observer.observe(name, body(CHAT, [user(f"I am {name}.")], SYSTEM * 3, ()), CHAT)


def race(observer, reads, order):
    calls = [send(observer, f"user {number}") for number in range(len(reads))]
    for number in order:
        calls[number].usage(usage(CHAT, PROMPT, reads[number]))
    account = observer.summary().account
    rows = account.paidAgain.value
    total = account.readTokens.value + account.newTokens.value + sum(row.tokens for row in rows)
    assert total == account.promptTokens.value
    return {row.cause: row.times for row in rows}


@pytest.mark.parametrize("cold", [1, 2, 3])
def test_all_but_one_cold_request_paid_again_in_any_order(cold):
    for reads in set(permutations([0] * cold + [WARM] * (4 - cold))):
        for order in permutations(range(4)):
            assert race(Observer(), reads, order) == ({"concurrent": cold - 1} if cold > 1 else {}), (reads, order)


def test_none_had_to_be_cold_if_an_earlier_conversation_had_filled_the_cache():
    observer = Observer()
    send(observer, "early").usage(usage(CHAT, PROMPT, 0))
    assert sum(race(observer, [WARM, 0], [0, 1]).values()) == 1


def test_entries_are_never_taken_back():
    entries = []
    observer = Observer(on_request=entries.append)
    assert race(observer, [WARM, 0, 0], [1, 2, 0]) == {"concurrent": 1}
    assert [len(entry.paidAgain) for entry in entries] == [0, 1, 0]


def test_a_request_that_was_sent_after_the_first_answer_cannot_have_overtaken_it():
    observer = Observer()
    first, second = send(observer, "first"), send(observer, "second")
    first.usage(usage(CHAT, PROMPT, WARM))
    late = send(observer, "late")
    second.usage(usage(CHAT, PROMPT, WARM))
    late.usage(usage(CHAT, PROMPT, 0))
    assert observer.summary().account.paid_again_share() > 30


@pytest.mark.parametrize("fails_first", [True, False])
def test_a_request_that_failed_left_nothing_to_read(fails_first):
    observer = Observer()
    refused = send(observer, "refused")
    if fails_first:
        refused.no_usage("failed")
    retry = send(observer, "again")
    refused.no_usage("failed")
    retry.usage(usage(CHAT, PROMPT, 0))
    assert observer.summary().account.paidAgain.value == []
